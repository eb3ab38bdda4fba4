"""Correlation sums of any order q, free of the bias of small counts (Grassberger 1988)."""

import numpy as np

from cxkit._core.embedding.search import index_of
from cxkit._core.embedding.vectors import (
    spread_out,
)
from cxkit._core.neighbors import EUCLIDEAN
from cxkit._core.types import Array, Workers
from cxkit.dynamics._dimensions.correlation import RADII, Sums, usable_rows
from cxkit.dynamics._reconstruction import Reconstruction

VECTORS, REFERENCES = 30_000, 1500
#: Up to order 1, the sum rests on the emptiest balls, so no more than this fraction may be empty.
MOST_EMPTY = 0.01
#: Past this sum the balls are as large as the attractor, and nothing scales.
LARGEST_SUM = 0.3


def moment_sums(space: Reconstruction, dimension: int, q: float, workers: Workers) -> Sums:
    """The mean, of order q - 1, of the fraction of vectors within each radius of a reference."""
    rows = usable_rows(space, dimension, VECTORS)
    points, chosen = space.vectors(rows, dimension), spread_out(np.arange(len(rows)), REFERENCES)
    (index, threads), queries = index_of(points, workers), index_of(points[chosen], workers)[0]
    inside, others = _inside_windows(space, rows, points, chosen, dimension)
    fractions, pairs = np.zeros((2, len(RADII)))
    for i, radius in enumerate(RADII):
        counts = np.maximum(index.count(queries, np.array(radius), EUCLIDEAN, False, threads) - inside[:, i], 0)
        if np.mean(counts == 0) <= MOST_EMPTY ** np.clip(2 - q, 0, 1):
            fractions[i], pairs[i] = _generalized_mean(counts, others, q), counts.sum() / max(q - 1, 1) ** 2
        if fractions[i] > LARGEST_SUM:
            break
    return Sums(fractions, pairs * (fractions > 0), len(rows))


def _inside_windows(
    space: Reconstruction, rows: Array, points: Array, chosen: Array, dimension: int
) -> tuple[Array, Array]:
    """For each reference, the vectors of its window that are within each radius, and the number outside the window."""
    theiler, times = space.window(rows, dimension)
    times = np.arange(len(rows)) if times is None else times
    starts, stops = np.searchsorted(times, times[chosen] - theiler), np.searchsorted(times, times[chosen] + theiler + 1)
    inside = [
        np.searchsorted(np.sort(np.linalg.norm(points[start:stop] - points[i], axis=1)), RADII, "right")
        for i, start, stop in zip(chosen, starts, stops, strict=True)
    ]
    return np.array(inside), np.maximum(len(rows) - (stops - starts), 1)


def _generalized_mean(counts: Array, others: Array, q: float) -> float:
    from scipy.special import digamma, poch

    if abs(q - 1) < 1e-6:
        return float(np.exp(np.mean(digamma(counts + 1) - np.log(others))))
    # For a Poisson count n, the mean of n! / (n + 1 - q)! is close to the expected count to the power q - 1.
    powers = np.where(counts + 2 > q, poch(np.maximum(counts + 2 - q, 1e-9), q - 1), 0)
    return float(np.mean(powers / others ** (q - 1.0)) ** (1 / (q - 1)))
