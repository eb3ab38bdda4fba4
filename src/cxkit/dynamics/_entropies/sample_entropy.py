"""Sample entropy (Richman and Moorman 2000), and its profile over scales (Costa, Goldberger and Peng 2002)."""

import math
from collections.abc import Iterable

import numpy as np

from cxkit._core.data.series import Measured, as_measured
from cxkit._core.embedding.search import pair_counts
from cxkit._core.embedding.vectors import MAX_LAG, near_one, required_rows
from cxkit._core.neighbors import CHEBYSHEV
from cxkit._core.options import nats_per_unit, real, whole, wholes
from cxkit._core.parallel.jobs import progress
from cxkit._core.types import Array, NanPolicy, Series, Workers


def sample_entropy(
    x: Series,
    m: int = 2,
    r: float = 0.2,
    *,
    delay: int = 1,
    base: float = math.e,
    nan_policy: NanPolicy = "raise",
    workers: Workers = None,
) -> float:
    """Sample entropy, in nats: how often templates that match for `m` samples differ at the next.

    It is ``-ln(A / B)``, where B counts the pairs of templates of length `m` that lie within `r` standard deviations
    of each other, and A those of length ``m + 1``. Regular series score low.

    >>> sample_entropy([1, 2, 3] * 20)
    0.0
    """
    m, delay, unit = whole(m, "m", 1), whole(delay, "delay", 1, MAX_LAG), nats_per_unit(base)
    signal, radius = _with_radius(x, r, nan_policy)
    shorter, longer = _matches(signal, required_rows(signal, m + 1, delay, least=2), m, delay, radius, workers)
    if not longer:
        raise ValueError(
            f"no two stretches of x match for {m + 1} samples, so there is no estimate; "
            "use a longer series, a larger r or a smaller m"
        )
    return math.log(shorter / longer) / unit


def multiscale_entropy(
    x: Series,
    scales: Iterable[int] = range(1, 21),
    *,
    m: int = 2,
    r: float = 0.15,
    base: float = math.e,
    nan_policy: NanPolicy = "raise",
    workers: Workers = None,
) -> Array:
    """The sample entropy of the means of blocks of each of `scales` samples; NaN where nothing matches.

    `r` is in standard deviations of `x` itself, at every scale.
    """
    sizes, m, unit = wholes(scales, "scales", 1), whole(m, "m", 1), nats_per_unit(base)
    signal, radius = _with_radius(x, r, nan_policy)
    entropies = np.full(len(sizes), np.nan)
    for i, size in enumerate(progress(sizes, "scales")):
        if size <= len(signal) and len(rows := (coarse := _block_means(signal, size)).rows(m + 1, 1)) > 1:
            shorter, longer = _matches(coarse, rows, m, 1, radius, workers)
            entropies[i] = math.log(shorter / longer) / unit if longer else np.nan
    return entropies


def _with_radius(x: Series, r: float, nan_policy: NanPolicy) -> tuple[Measured, Array]:
    r = real(r, "r", above=0)
    signal = near_one(as_measured(x, "x", nan_policy))[0]
    return signal, np.array([r * signal.known.std()])


def _matches(signal: Measured, rows: Array, m: int, delay: int, radius: Array, workers: Workers) -> tuple[int, int]:
    points = signal.vectors(rows, m + 1, delay)
    shorter, longer = (pair_counts(points[:, :d], radius, CHEBYSHEV, (0, None), workers)[0] for d in (m, m + 1))
    return int(shorter), int(longer)


def _block_means(signal: Measured, size: int) -> Measured:
    blocks = signal.blocks(size)
    return blocks.having(blocks.values.mean(axis=1))
