"""An estimate in each of a row of windows, to show drift."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from cxkit._core.data.series import as_measured
from cxkit._core.options import whole
from cxkit._core.parallel.jobs import is_cluster, run_jobs
from cxkit._core.results.style import readable
from cxkit._core.types import Array, NanPolicy, Series, Workers
from cxkit.persistence._hurst import hurst
from cxkit.persistence._plot import plot_windowed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_WINDOWS = 10**6


@readable
@dataclass(frozen=True, eq=False)
class Windowed:
    """One entry for each window, NaN where there is no estimate. `centers` count samples with the trials end to end."""

    centers: Array
    values: Array
    low: Array = field(repr=False)
    high: Array = field(repr=False)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        return plot_windowed(self, ax)


def windowed(
    x: Series,
    window: int,
    *,
    step: int | None = None,
    estimator: Callable[..., Any] = hurst,
    nan_policy: NanPolicy = "raise",
    workers: Workers = None,
    **options: Any,
) -> Windowed:
    """``estimator(part, **options)`` for each `window` samples, moving on by `step` (half a window by default).

    The estimator returns a number, or a result with a `value` or an `exponent`. No window spans two trials. One that
    is constant, or more than half gaps, has no estimate.
    """
    if not callable(estimator):
        raise TypeError(f"estimator must be a function, such as cx.persistence.dfa, not {estimator!r}")
    measured = as_measured(x, "x", nan_policy)
    window = whole(window, "window", 2, measured.longest)
    step = window // 2 if step is None else whole(step, "step", 1)
    ends = np.cumsum(measured.lengths).tolist()
    rows = [
        range(end - length, end - window + 1, step) for end, length in zip(ends, measured.lengths.tolist(), strict=True)
    ]
    if sum(map(len, rows)) > MAX_WINDOWS:
        raise ValueError(f"{sum(map(len, rows)):,} windows are past the limit of {MAX_WINDOWS:,}; take a longer step")
    starts = [start for row in rows for start in row]
    job = partial(_estimate, estimator, options)
    if is_cluster(workers):  # it gets the series once, where an executor would get it with each window
        found = run_jobs(partial(_from, job, measured.values, window), starts, workers, job_size=0, label="windows")
    else:
        parts = [measured.values[start : start + window] for start in starts]
        found = run_jobs(job, parts, workers, job_size=window, label="windows")
    return Windowed(np.array(starts) + (window - 1) / 2, *np.array(found, float).T)


def _from(estimate: Callable[[Array], Any], values: Array, window: int, start: int) -> Any:
    return estimate(values[start : start + window])


def _estimate(estimator: Callable[..., Any], options: dict[str, Any], part: Array) -> tuple[Any, Any, Any]:
    gaps = np.isnan(part)
    if gaps.mean() > 0.5 or np.nanmin(part) == np.nanmax(part):
        return None, None, None
    result = estimator(np.ma.array(part, mask=gaps) if gaps.any() else part.copy(), **options)
    low, high = getattr(result, "interval", None) or (None, None)
    return getattr(result, "value", getattr(result, "exponent", result)), low, high
