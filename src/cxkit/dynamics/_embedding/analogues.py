"""Forecasts from what followed similar states (Lorenz 1969)."""

from collections.abc import Callable, Iterable

import numpy as np

from cxkit._core.limits import MAX_ENTRIES
from cxkit._core.options import choice, whole, wholes
from cxkit._core.parallel.jobs import progress
from cxkit._core.types import Array, NanPolicy, Series, Workers
from cxkit.dynamics._embedding.search import available, neighbors_among, neighbors_within
from cxkit.dynamics._reconstruction import MAX_DIMENSION, falling_lag
from cxkit.dynamics._signal import Signal, as_signal, optional, spread_out

#: The most vectors on which dimensions are compared, and the most at which an error is measured.
COMPARED, MEASURED = 3000, 20_000
MAX_STEPS = 10**6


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
    # Directions in which the neighbours hardly differ hold only noise.
    gram += (1e-3 * np.trace(gram, axis1=1, axis2=2) + 1e-20)[:, None, None] * np.eye(offsets.shape[2])
    return np.asarray(_constant(offsets) - (centred @ np.linalg.solve(gram, mean.swapaxes(1, 2)))[..., 0])


#: Each method's weights, from (queries, k, coordinates) offsets of the neighbours; and its k in d dimensions.
METHODS: dict[str, tuple[Callable[[Array], Array], Callable[[int], int]]] = {
    "constant": (_constant, lambda d: d + 2),
    "simplex": (_simplex, lambda d: d + 1),
    "linear": (_linear, lambda d: 4 * d + 8),
}


class _Forecaster:
    def __init__(
        self, signal: Signal, method: str, dimension: int | None, delay: int | None, k: int | None, workers: Workers
    ) -> None:
        choice(method, "method", METHODS)
        dimension, self.fixed_k = optional(dimension, "dimension", 1, MAX_DIMENSION), optional(k, "k", 1)
        self.signal, self.mean, self.spread = signal.standardized()
        self.weigh, self.usual_k, self.workers = *METHODS[method], workers
        self.delay = optional(delay, "delay", 1) or min(falling_lag(self.signal), signal.count // 50 or 1)
        self.dimension = dimension or self._best_dimension()

    def k(self, dimension: int) -> int:
        return self.fixed_k or self.usual_k(dimension * self.signal.width)

    def error(self, dimension: int, horizon: int, most: int) -> float:
        """Each vector is forecast from others that share no sample with it or with its future."""
        rows, k = spread_out(self.signal.rows(dimension, self.delay, horizon), most), self.k(dimension)
        window = self.signal.window(rows, dimension * self.delay + horizon)
        if available(len(rows), window) < k:
            return np.nan
        if len(rows) * k * dimension * self.signal.width > MAX_ENTRIES // 16:
            raise ValueError(f"k is {k:,}, too many neighbours to hold for each vector; use fewer")
        points, targets = self.signal.vectors(rows, dimension, self.delay), self.signal.values[rows + horizon]
        partners = neighbors_within(points, k, window, self.workers)[1]
        forecasts = np.einsum("ij,ijc->ic", self.weigh(points[partners] - points[:, None]), targets[partners])
        return float(np.sqrt(np.mean((forecasts - targets) ** 2)))

    def _best_dimension(self) -> int:
        best, least = 1, np.inf
        for dimension in range(1, max(10 // self.signal.width, 1) + 1):
            if (error := self.error(dimension, self.delay, COMPARED)) < 0.97 * least:
                best, least = dimension, error
            elif dimension > best + 2:
                break
        return best


def forecast(
    x: Series,
    steps: int = 1,
    *,
    method: str = "simplex",
    dimension: int | None = None,
    delay: int | None = None,
    k: int | None = None,
    nan_policy: NanPolicy = "raise",
    workers: Workers = None,
) -> Array:
    """The next `steps` values of `x`, or of its last trial, from what followed the `k` states most like its last.

    ``"constant"`` takes their mean, ``"simplex"`` weighs them by distance, and ``"linear"`` fits a plane. The default
    `dimension` is the one that forecasts `x` itself best.

    >>> forecast([1, 2, 3, 2] * 20, 3).round(6).tolist()
    [1.0, 2.0, 3.0]
    """
    steps = whole(steps, "steps", 1, MAX_STEPS)
    model = _Forecaster(as_signal(x, nan_policy), method, dimension, delay, k, workers)
    signal, m, k = model.signal, model.dimension, model.k(model.dimension)
    rows = signal.required_rows(m, model.delay)
    if rows[-1] != len(signal) - 1:
        raise ValueError("the last state of x has a gap, or its last trial is too short to hold one; end x earlier")
    now = signal.vectors(rows[-1:], m, model.delay)
    rows = signal.required_rows(m, model.delay, steps, k)
    points = signal.vectors(rows, m, model.delay)
    # Spare neighbours stand in for those that meet a gap.
    wanted = k if signal.count == len(signal) else min(8 * k, len(rows))
    if steps * max(wanted, k * m) * signal.width > MAX_ENTRIES // 16:
        raise ValueError(f"k is {k:,}, too many neighbours to hold for each of {steps:,} steps; use fewer")
    order = neighbors_among(points, now, wanted, workers)[1][0]
    futures = signal.values[rows[order] + np.arange(1, steps + 1)[:, None]]
    picks = np.isnan(futures[..., 0]).argsort(axis=1, kind="stable")[:, :k]
    weights = model.weigh(points[order[picks]] - now)
    values = np.einsum("ij,ijc->ic", weights, np.take_along_axis(futures, picks[..., None], 1))
    values = values * model.spread + model.mean
    return np.asarray(values[:, 0] if signal.width == 1 else values)


def forecast_error(
    x: Series,
    horizons: Iterable[int] = range(1, 11),
    *,
    method: str = "simplex",
    dimension: int | None = None,
    delay: int | None = None,
    k: int | None = None,
    nan_policy: NanPolicy = "raise",
    workers: Workers = None,
) -> Array:
    """The root-mean-square error of `forecast` at each of `horizons`, in standard deviations; NaN if `x` is too short.

    Each value is forecast from the rest of the series, thinned to 20,000 vectors. At 1 the mean would do as well.
    """
    ahead = wholes(horizons, "horizons", 1)
    model = _Forecaster(as_signal(x, nan_policy), method, dimension, delay, k, workers)
    model.signal.required_rows(model.dimension, model.delay, 1, model.k(model.dimension) + 1)
    return np.array([model.error(model.dimension, horizon, MEASURED) for horizon in progress(ahead, "horizons")])
