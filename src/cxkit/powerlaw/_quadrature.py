"""Nodes on which any smooth density that resembles a tail can be summed or integrated."""

import math

import numpy as np

from cxkit._core.types import Array
from cxkit.powerlaw._distribution import PowerLaw

#: Whole numbers summed one by one. Past them a sum is an integral, to about one part in 10^6 of what remains.
_SUMMED = 1000


def nodes(model: PowerLaw, mean: float, deviation: float, top: float) -> tuple[Array, Array]:
    """Values of y = ln(x / xmin) in rising order, and the logarithms of their weights for a density in y.

    `mean`, `deviation` and `top` describe the data's y. The panels are narrow wherever a fit to them can bend: along
    the tail, around a peak, and near the largest value, where a cut-off would fall.
    """
    scale = max(mean, 1 / (model.alpha - 1))
    start = math.log1p((_SUMMED - 0.5) / model.xmin) if model.discrete else 0.0
    along, around = scale * np.arange(0, 61, 2.0), mean + deviation * np.arange(-20, 21)
    edges = np.concatenate((along, around, top + np.arange(-25, 11), top + scale * np.arange(-4, 5) / 4))
    edges = np.unique(np.append(np.maximum(edges, start), start))
    points, weights = np.polynomial.legendre.leggauss(8)
    halves = np.diff(edges)[:, None] / 2
    y = (edges[:-1, None] + halves * (1 + points)).ravel()
    log_weights = (np.log(halves) + np.log(weights)).ravel()
    if not model.discrete:
        return y, log_weights
    steps = np.log1p(np.arange(_SUMMED) / model.xmin)
    return np.append(steps, y), np.append(-steps - math.log(model.xmin), log_weights)
