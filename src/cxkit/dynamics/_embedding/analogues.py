"""Forecasts from what followed similar states (Lorenz 1969)."""

from collections.abc import Iterable

import numpy as np

from cxkit._core.data.series import as_columns
from cxkit._core.embedding.analogues import MAX_HELD, Library
from cxkit._core.embedding.search import neighbors_among
from cxkit._core.embedding.vectors import required_rows
from cxkit._core.options import whole, wholes
from cxkit._core.parallel.jobs import progress
from cxkit._core.types import Array, NanPolicy, Series, Workers

#: The most vectors at which an error is measured.
MEASURED_VECTORS = 20_000
MAX_STEPS = 10**6
#: With gaps, so many times as many neighbours are found. The spare ones stand in for those whose future has a gap.
SPARE = 8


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
    model = Library(as_columns(x, "x", nan_policy), method, dimension, delay, k, workers)
    signal, m, k = model.signal, model.dimension, model.k(model.dimension)
    rows = required_rows(signal, m, model.delay)
    if rows[-1] != len(signal) - 1:
        raise ValueError("the last state of x has a gap, or its last trial is too short to hold one; end x earlier")
    now = signal.vectors(rows[-1:], m, model.delay)
    rows = required_rows(signal, m, model.delay, steps, k)
    points = signal.vectors(rows, m, model.delay)
    wanted = k if signal.count == len(signal) else min(SPARE * k, len(rows))
    if steps * max(wanted, k * m) * signal.width > MAX_HELD:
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
    model = Library(as_columns(x, "x", nan_policy), method, dimension, delay, k, workers)
    required_rows(model.signal, model.dimension, model.delay, 1, model.k(model.dimension) + 1)
    return np.array([model.error(model.dimension, steps, MEASURED_VECTORS) for steps in progress(ahead, "horizons")])
