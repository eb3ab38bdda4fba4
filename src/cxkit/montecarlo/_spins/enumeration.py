"""Exact sums over all the states of a small model."""

import math
from dataclasses import dataclass

import numpy as np

from cxkit._core.types import Array
from cxkit.montecarlo._spins.fields import Equilibrium, as_model, magnetization_of
from cxkit.montecarlo._spins.spins import SpinModel

MAX_ENUMERATED = 1 << 25
BLOCK = 1 << 15


@dataclass(frozen=True, eq=False, repr=False)
class Enumeration(Equilibrium):
    """`probabilities` has an entry for each arrangement of the spins, with the first site as the slowest digit.

    The other quantities are defined as in `Scan`. `entropy` is in nats per site, and `ground_energy` per site.
    """

    probabilities: Array
    absolute_magnetization: float
    heat_capacity: float
    susceptibility: float
    binder: float
    entropy: float
    ground_energy: float


def exact(model: SpinModel) -> Enumeration:
    """The Boltzmann distribution of an `Ising` or `Potts` model with up to 2^25 arrangements.

    >>> from cxkit.montecarlo import Ising
    >>> print(f"{exact(Ising((4, 4), 2.0)).energy:.5f}")
    -1.75538
    """
    energy, n, q = as_model(model)._energy, model._sites.size, model.states
    if n * math.log2(q) > math.log2(MAX_ENUMERATED):
        raise ValueError(
            f"{q}^{n} arrangements are past the limit of {MAX_ENUMERATED:,}; sample them, or use belief_propagation"
        )
    weights, field = energy.bonds().matrix(), energy.each_field()
    # Sums over two halves of the sites, as rows and columns, are matrix products.
    left, right = slice(n // 2), slice(n // 2, n)
    a, b = _arrangements(n // 2, q), _arrangements(n - n // 2, q)
    own = [np.einsum("sia,sia->s", x, weights[part, part] @ x / 2 + field[part]) for x, part in ((a, left), (b, right))]
    pulls, spins = (weights[right, left] @ a).reshape(len(a), -1), -b.reshape(len(b), -1).T
    # One table holds the energies and then the probabilities. Blocks of its rows stay in the cache, and let Ctrl-C
    # through.
    p, step = np.empty((len(a), len(b))), BLOCK // len(b) + 1
    blocks = [slice(start, start + step) for start in range(0, len(a), step)]
    for block in blocks:
        p[block] = pulls[block] @ spins - own[0][block, None] - own[1]
    ground, rounding, moments = p.min(), 1e-14 * (np.abs(weights).sum() + np.abs(field).sum()), np.zeros(3)
    for block in blocks:
        excess = p[block] - ground
        excess[excess < rounding] = 0  # rounding must not split a level
        with np.errstate(over="ignore"):
            factors = np.exp(excess * -model._beta, out=p[block])
        moments += factors.sum(), np.vdot(factors, excess), np.vdot(factors, excess * excess)
    p /= (total := moments[0])
    mean, square = (moments[1:] / total).tolist()
    beta = model._beta if model.temperature else 0.0
    capacity = (square - mean * mean) * beta * beta / n
    marginals = np.concatenate([np.tensordot(p.sum(axis=1), a, 1), np.tensordot(p.sum(axis=0), b, 1)])
    m, probabilities = _magnetizations(model, a, b, p)
    order = m if np.ptp(field, axis=1).any() else np.abs(m)
    ground, m2 = float(ground + energy.offset), probabilities @ m**2
    return Enumeration(
        marginals.reshape(*model.shape, q),
        math.log(total) - (model._beta if model.temperature or not ground else math.inf) * ground,
        (ground + mean) / n,
        float(probabilities @ m),
        p.ravel(),
        float(probabilities @ np.abs(m)),
        capacity,
        n * beta * float(probabilities @ (order - probabilities @ order) ** 2),
        float(1 - probabilities @ m**4 / (3 * m2**2)) if m2**2 else math.nan,
        (math.log(total) + beta * mean) / n,
        ground / n,
    )


def _arrangements(sites: int, q: int) -> Array:
    """(q^sites, sites, q): 1 where a site is in a state."""
    return np.asarray(np.eye(q)[np.arange(q**sites)[:, None] // q ** np.arange(sites)[::-1] % q])


def _magnetizations(model: SpinModel, a: Array, b: Array, p: Array) -> tuple[Array, Array]:
    """The values that the magnetization takes, and their probabilities."""
    n, q = model._sites.size, model.states
    counts = [x.sum(axis=1).astype(np.int8) for x in (a, b)]
    probabilities = np.zeros(n + 1)
    for own, row in zip(counts[0], p, strict=True):
        probabilities += np.bincount(own[1] + counts[1][:, 1] if q == 2 else (own + counts[1]).max(axis=1), row, n + 1)
    return magnetization_of(model, np.tile(np.arange(n + 1) / n, (2, 1))), probabilities
