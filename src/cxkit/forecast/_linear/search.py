"""Chooses the orders of an ARMA or ARFIMA model, on conditional least squares, which is quick."""

import math
from itertools import count
from typing import NamedTuple

import numpy as np

from cx_ext.forecast.innovations import arma_means
from cxkit._core.data.series import Measured
from cxkit._core.options import whole
from cxkit._core.types import Array
from cxkit.forecast._linear.fractional import convolve, difference_weights
from cxkit.forecast._model import LEAST_VARIANCE

#: The most terms on each side of a model, and the most that a search tries.
MAX_TERMS, SEARCHED = 50, 5
#: The lags that a fractional model forecasts from.
FRACTIONAL_LAGS = 4096
#: The range of d: from nearly over-differenced noise to nearly two unit roots.
FRACTIONS = (-0.95, 1.95)
#: The search ends so many terms past the best model, or once each parameter has fewer samples than this.
PATIENCE, SAMPLES_PER_PARAMETER = 2, 5
#: A fit needs so many samples beyond its terms. The unscored opening is at most one part in so many of a trial.
SPARE_SAMPLES, OPENINGS_IN_TRIAL = 4, 10
#: A fit of d starts from a little long memory.
FIRST_FRACTION = 0.1


class Candidate(NamedTuple):
    """Each polynomial is held as its partial correlations. Any from -1 to 1 keep it stationary, or invertible."""

    score: float
    left: Array
    right: Array
    d: float
    variance: float

    @property
    def ar(self) -> Array:
        return polynomial(self.left)

    @property
    def ma(self) -> Array:
        return -polynomial(self.right)


def polynomial(partials: Array) -> Array:
    weights: list[float] = []
    for last in partials.tolist():
        weights = [*(a - last * b for a, b in zip(weights, reversed(weights), strict=True)), last]
    return np.array(weights)


def past_weights(ar: Array, d: float, lags: int) -> Array:
    """The weights on earlier samples in (1 - ar B ...) (1 - B)^d."""
    return np.asarray(-np.convolve(difference_weights(d, min(lags, FRACTIONAL_LAGS) + 1), [1, *-ar])[1:])


def one_step(z: Measured, ar: Array, ma: Array) -> Array:
    means = np.zeros(len(z))
    arma_means(np.ascontiguousarray(z.values[:, 0]), z.lengths, ar, ma, means)
    return means


def orders(order: object, size: int) -> list[int | None]:
    """`size` orders, in which None is one to choose."""
    if order is None:
        return [None] * size
    if not isinstance(order, tuple | list | np.ndarray) or len(order) != size:
        raise TypeError(f"order must be {'(p, q)' if size == 2 else '(p, d, q)'}, not {order!r}")
    return [None if one is None else whole(one, "each order", 0, MAX_TERMS) for one in order]


def search(z: Measured, p: int | None, q: int | None, d: float | None = 0.0) -> list[Candidate]:
    """Fits by increasing p + q, until two more terms bring nothing. The best by BIC come first. None is chosen."""
    present = z.present
    n, least = int(present.sum()), (p or 0) + (q or 0)
    if n < least + SPARE_SAMPLES:
        raise ValueError(f"this model needs at least {least + SPARE_SAMPLES} usable samples, but x has {n}")
    # An unknown past makes the first errors large, which would count against a slow model.
    scored = present & (np.cumsum(present) > 1) & (z.positions >= min(SEARCHED, z.longest // OPENINGS_IN_TRIAL))
    scored = scored if scored.sum() >= max(n / 2, least + SPARE_SAMPLES - 1) else present
    lefts, rights = ([given] if given is not None else range(SEARCHED + 1) for given in (p, q))
    found: dict[tuple[int, int], Candidate] = {}
    for total in count(least):
        pairs = [(i, total - i) for i in lefts if total - i in rights]
        best = min(found, key=lambda pair: found[pair].score, default=None)
        if best is not None and (not pairs or total > sum(best) + PATIENCE or SAMPLES_PER_PARAMETER * (total + 2) > n):
            break
        for i, j in pairs:
            nested = [found[pair] for pair in ((i - 1, j), (i, j - 1)) if pair in found]
            starts = [min(nested, key=lambda one: one.variance)] if nested else []
            if not nested or (i and j) or d is None:
                starts.append(Candidate(0, _partials(z, i), np.zeros(0), FIRST_FRACTION, 1))
            found[i, j] = min((_fit(z, scored, i, j, d, start) for start in starts), key=lambda one: one.score)
    return sorted(found.values(), key=lambda one: one.score)


def _partials(z: Measured, order: int) -> Array:
    """Burg's estimates, as a start."""
    forward = backward = z.values[:, 0]
    partials = np.zeros(order)
    for k in range(order):
        backward = z.delayed(backward, 1)
        power = np.nansum(forward**2 + backward**2)
        partials[k] = 2 * np.nansum(forward * backward) / power if power else 0
        forward, backward = forward - partials[k] * backward, backward - partials[k] * forward
    return partials


def _fit(z: Measured, scored: Array, p: int, q: int, d: float | None, start: Candidate) -> Candidate:
    from scipy.optimize import leastsq

    x, longest, (low, high) = z.values[:, 0], z.longest, FRACTIONS
    plain, kept = len(z.lengths) == 1 and not np.isnan(x).any(), {0.0: z}

    def candidate(free: Array) -> Candidate:
        bounded = np.sin(free) * (1 - 1e-6)
        own = d if d is not None else (high + low + (high - low) * float(bounded[-1])) / 2
        return Candidate(0, bounded[:p], bounded[p : p + q], own, 0)

    def errors(free: Array) -> Array:
        one = candidate(free)
        if one.d and not plain:
            return np.asarray((x - one_step(z, past_weights(one.ar, one.d, longest), one.ma))[scored])
        if one.d not in kept:
            kept.clear()
            weights = difference_weights(one.d, min(longest, FRACTIONAL_LAGS + 1))
            kept[one.d] = z.having(convolve(x, weights)[:, None])
        return np.asarray((kept[one.d].values[:, 0] - one_step(kept[one.d], one.ar, one.ma))[scored])

    first = np.zeros(p + q + (d is None))
    first[: len(start.left)], first[p : p + len(start.right)] = start.left, start.right
    first[p + q :] = (2 * start.d - high - low) / (high - low)
    free = np.arcsin(first.clip(-0.999, 0.999))
    if len(free):  # The shift by 2 pi keeps the solver's relative steps from vanishing at 0.
        free = leastsq(errors, free + 2 * np.pi, ftol=1e-6, maxfev=25 * (len(free) + 1), full_output=True)[0]
    n, variance = int(scored.sum()), max(float(np.mean(errors(free) ** 2)), LEAST_VARIANCE)
    score = n * math.log(variance) + math.log(n) * len(free) * n / max(n - len(free) - 1, 1)
    return candidate(free)._replace(score=score, variance=variance)
