"""Forecasts from what followed similar states (Lorenz 1969)."""

from collections.abc import Callable

import numpy as np

from cxkit._core.data.series import Measured
from cxkit._core.embedding.search import available, neighbors_within
from cxkit._core.embedding.vectors import MAX_DIMENSION, default_delay, optional, spread_out
from cxkit._core.limits import MAX_ENTRIES
from cxkit._core.options import choice
from cxkit._core.types import Array, Workers

#: Numbers in all the neighbourhoods that are held at once.
MAX_HELD = MAX_ENTRIES // 16
#: Dimensions are compared on this many vectors, up to this many coordinates.
COMPARED_VECTORS, MOST_COORDINATES = 3000, 10
#: A higher dimension must cut the error to this fraction, since smaller gains are sampling noise.
CLEAR_GAIN = 0.97
#: The ridge of a local plane, as a fraction of the neighbours' variance. Thinner directions hold only noise.
RIDGE = 1e-3


def simplex_weights(distances: Array) -> Array:
    """They fall exponentially with distance, in units of the nearest (Sugihara and May 1990)."""
    weights = np.exp(-np.minimum(distances / np.maximum(distances[:, :1], 1e-12), 700))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _constant(offsets: Array) -> Array:
    return np.full(offsets.shape[:2], 1 / offsets.shape[1])


def _simplex(offsets: Array) -> Array:
    return simplex_weights(np.linalg.norm(offsets, axis=2))


def _linear(offsets: Array) -> Array:
    """The weights that give a least-squares plane's value at the query (Farmer and Sidorowich 1987)."""
    mean = offsets.mean(axis=1, keepdims=True)
    centred = offsets - mean
    gram = centred.swapaxes(1, 2) @ centred
    gram += (RIDGE * np.trace(gram, axis1=1, axis2=2) + 1e-20)[:, None, None] * np.eye(offsets.shape[2])
    return np.asarray(_constant(offsets) - (centred @ np.linalg.solve(gram, mean.swapaxes(1, 2)))[..., 0])


#: Each method's weights, from (queries, k, coordinates) offsets of the neighbours; and its k in d dimensions.
METHODS: dict[str, tuple[Callable[[Array], Array], Callable[[int], int]]] = {
    "constant": (_constant, lambda d: d + 2),
    "simplex": (_simplex, lambda d: d + 1),
    "linear": (_linear, lambda d: 4 * d + 8),
}


class Library:
    """A standardized `signal`, the embedding in which its analogues are sought, and how to `weigh` them."""

    def __init__(
        self, signal: Measured, method: str, dimension: int | None, delay: int | None, k: int | None, workers: Workers
    ) -> None:
        choice(method, "method", METHODS)
        dimension, self.fixed_k = optional(dimension, "dimension", 1, MAX_DIMENSION), optional(k, "k", 1)
        self.signal, self.mean, self.spread = signal.standardized_columns()
        self.weigh, self.usual_k = METHODS[method]
        self.workers = workers
        self.delay = optional(delay, "delay", 1) or default_delay(self.signal)
        self.dimension = dimension or self._best_dimension()

    def k(self, dimension: int) -> int:
        return self.fixed_k or self.usual_k(dimension * self.signal.width)

    def error(self, dimension: int, horizon: int, most: int) -> float:
        """Each vector is forecast from others that share no sample with it or with its future."""
        rows, k = spread_out(self.signal.rows(dimension, self.delay, horizon), most), self.k(dimension)
        window = self.signal.window(rows, dimension * self.delay + horizon)
        if available(len(rows), window) < k:
            return np.nan
        if len(rows) * k * dimension * self.signal.width > MAX_HELD:
            raise ValueError(f"k is {k:,}, too many neighbours to hold for each vector; use fewer")
        points, targets = self.signal.vectors(rows, dimension, self.delay), self.signal.values[rows + horizon]
        partners = neighbors_within(points, k, window, self.workers)[1]
        forecasts = np.einsum("ij,ijc->ic", self.weigh(points[partners] - points[:, None]), targets[partners])
        return float(np.sqrt(np.mean((forecasts - targets) ** 2)))

    def _best_dimension(self) -> int:
        """The search ends after three dimensions in a row without a gain."""
        best, least = 1, np.inf
        for dimension in range(1, max(MOST_COORDINATES // self.signal.width, 1) + 1):
            if (error := self.error(dimension, self.delay, COMPARED_VECTORS)) < CLEAR_GAIN * least:
                best, least = dimension, error
            elif dimension > best + 2:
                break
        return best
