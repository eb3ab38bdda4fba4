"""Entropies and divergences of known probabilities, in bits unless ``base`` says otherwise.

An array of any shape is one joint distribution. Its sum may miss 1 by rounding, and is then scaled to 1. Two dicts or
pandas objects are matched by label, and a label that one of them lacks has probability 0 there.
"""

import math
from numbers import Real

import numpy as np

from cxkit._core.data.distributions import Distribution, as_distribution, as_pair
from cxkit._core.options import nats_per_unit, real
from cxkit._core.types import Array

__all__ = [
    "cross_entropy",
    "entropy",
    "jensen_shannon_divergence",
    "kl_divergence",
    "renyi_divergence",
    "renyi_entropy",
]


def entropy(p: Distribution, *, base: float = 2) -> float:
    """The Shannon entropy, -sum p log p.

    >>> entropy([0.5, 0.25, 0.25, 0])
    1.5
    """
    return renyi_entropy(p, 1, base=base)


def renyi_entropy(p: Distribution, order: float, *, base: float = 2) -> float:
    """log(sum p^order) / (1 - order), for an order from 0 to infinity.

    Order 0 is the log of the number of possible outcomes, 1 is Shannon's entropy, and infinity is -log max p.

    >>> [renyi_entropy([0.5, 0.25, 0.125, 0.125], order) for order in (0, 1, float("inf"))]
    [2.0, 1.75, 1.0]
    """
    order, unit = _order(order), nats_per_unit(base)
    p = as_distribution(p, "p")
    p = p[p > 0]
    return _in_units(math.log(len(p)) if order == 0 else _exponential_mean(p, -_log(p), 1 - order), unit)


def cross_entropy(p: Distribution, q: Distribution, *, base: float = 2) -> float:
    """-sum p log q: the mean length of a code made for `q`, on outcomes from `p`. Infinite if `q` rules one out.

    >>> cross_entropy([0.5, 0.5, 0], [0.25, 0.25, 0.5])
    2.0
    """
    unit = nats_per_unit(base)
    p, q = as_pair(p, q)
    return _in_units(-np.sum(p[p > 0] * _log(q)[p > 0]), unit)


def kl_divergence(p: Distribution, q: Distribution, *, base: float = 2) -> float:
    """The Kullback-Leibler divergence, sum p log(p / q). Infinite if `q` rules out an outcome that `p` allows.

    >>> kl_divergence({"rain": 1.0}, {"sun": 0.75, "rain": 0.25})
    2.0
    """
    return renyi_divergence(p, q, 1, base=base)


def jensen_shannon_divergence(
    p: Distribution, q: Distribution, *, weights: Distribution = (0.5, 0.5), base: float = 2
) -> float:
    """What one outcome tells of whether `p` or `q` gave it, if they are picked with the probabilities `weights`.

    It is at most the entropy of `weights`. SciPy's ``jensenshannon`` is its square root.

    >>> jensen_shannon_divergence([1, 0], [0, 1])
    1.0
    """
    unit, weights = nats_per_unit(base), as_distribution(weights, "weights")
    if weights.shape != (2,):
        raise ValueError(f"weights has shape {weights.shape}; pass two numbers, one for p and one for q")
    p, q = as_pair(p, q)
    # Written so that p mixes with itself exactly, and that no possible outcome underflows to 0.
    mixture = np.where(p == q, p, np.maximum(weights[0] * p + weights[1] * q, math.ulp(0)))
    nats = sum(weight * _kl(part, mixture) for weight, part in zip(weights, (p, q), strict=True) if weight)
    return min(_in_units(nats, unit), entropy(weights, base=base))


def renyi_divergence(p: Distribution, q: Distribution, order: float, *, base: float = 2) -> float:
    """log(sum p^order q^(1 - order)) / (order - 1), for an order from 0 to infinity.

    Order 0 is -log q(p > 0), 1 is `kl_divergence`, and infinity is log max p / q. From order 1 up it is infinite if
    `q` rules out an outcome that `p` allows; below 1, only if it rules out all of them.

    >>> renyi_divergence([0.5, 0.5], [0.75, 0.25], float("inf"))
    1.0
    """
    order, unit = _order(order), nats_per_unit(base)
    p, q = as_pair(p, q)
    possible = p > 0
    if not (q[possible].any() if order < 1 else q[possible].all()):
        return math.inf
    if order == 0:
        return _in_units(-_log(np.array([q[possible].sum(), q[~possible].sum()]))[0], unit)
    if order == 1:
        return _in_units(_kl(p, q), unit)
    return _in_units(_exponential_mean(p[possible], _log_ratio(p, q), order - 1), unit)


def _order(order: float) -> float:
    if not isinstance(order, Real):
        raise TypeError(f"order must be a number, not {order!r}")
    if not 0 <= order <= math.inf:
        raise ValueError(f"order must be from 0 to infinity, not {order}")
    return math.inf if order == math.inf else real(order, "order")


def _in_units(nats: float, unit: float) -> float:
    return float(nats) / unit if nats > 0 else 0.0


def _log(p: Array) -> Array:
    """ln p. A probability near 1 has lost the digits that matter, but the sum of the others still has them."""
    with np.errstate(divide="ignore"):
        logs: Array = np.log(p)
    if p[top := p.argmax()] > 0.9:
        logs[top] = math.log1p(-(p[:top].sum() + p[top + 1 :].sum()))
    return logs


def _log_ratio(p: Array, q: Array) -> Array:
    """ln(p / q) where p > 0. The quotient could overflow, and the difference of the logs of close numbers cancels."""
    possible = p > 0
    ratios: Array = _log(p)[possible] - _log(q)[possible]
    p, q = p[possible], q[possible]
    close = (np.abs(ratios) < 0.5) & (p <= 0.9)
    ratios[close] = np.log1p((p[close] - q[close]) / q[close])
    return ratios


def _kl(p: Array, q: Array) -> float:
    # Adding q - p, whose sum is 0, leaves no term negative, so nothing cancels when p is close to q.
    possible, ratios = p > 0, _log_ratio(p, q)
    excess = np.where(np.abs(ratios) < 0.5, p[possible] * np.expm1(-ratios.clip(-1, 1)), (q - p)[possible])
    return float(np.sum(p[possible] * ratios + excess) + q[~possible].sum())


def _exponential_mean(p: Array, values: Array, t: float) -> float:
    """ln(sum p exp(t values)) / t, which runs from the least value, through the mean at t = 0, to the greatest."""
    if t == 0:
        return float(np.sum(p * values))
    extreme = float(values.max() if t > 0 else values.min())
    if math.isinf(t):
        return extreme
    with np.errstate(over="ignore"):
        # Near t = 0 the sum is nearly 1, and all that counts is how far it is from 1.
        excess = float(np.sum(p * np.expm1(t * values)))
        if -0.5 < excess < math.inf:
            return math.log1p(excess) / t
        terms = np.log(p) + t * (values - extreme)
    return extreme + float(terms.max() + np.log(np.exp(terms - terms.max()).sum())) / t
