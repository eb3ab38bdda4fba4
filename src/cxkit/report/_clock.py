"""Takes out of a series what follows the clock."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cxkit._core.data.rounding import cells_of
from cxkit._core.data.series import as_measured
from cxkit._core.data.step import Step
from cxkit._core.types import Series
from cxkit.io import Recording
from cxkit.series import Decomposition, decompose

#: In each unit of time, the length of a day, a week and a year.
CALENDAR = {
    "second": (86_400,),
    "minute": (1440, 10_080),
    "hour": (24, 168, 8766),
    "day": (7, 365.25),
    "week": (365.25 / 7,),
    "month": (12,),
}


def calendar_periods(step: Step, length: int, turns: float) -> list[float]:
    """Those that the samples resolve, and that fit into them at least so many times."""
    return [period for period in CALENDAR.get(step.unit, ()) if 2.5 < period / step.size < length / turns]


def irregular_part(x: Series, parts: Decomposition, periods: Sequence[float], rng: np.random.Generator) -> Any:
    if not parts.share or (scores := _untied(x, rng)) is x:
        return parts.residual
    return decompose(scores, dt=parts.dt, periods=periods, nan_policy="omit").residual


def for_links(column: Recording, irregular: Series | None, rng: np.random.Generator) -> Any:
    """`irregular` is known for measurements. Counts with few levels lose their trend and cycles too.

    The calendar's cycles go untested: one that is too weak or too short to prove could still link two columns.
    """
    try:
        measured = as_measured(column.data, "x", "omit")
    except TypeError:
        return column.data
    if irregular is None:
        periods = calendar_periods(column.step, measured.longest, 1.95)
        parts = decompose(column.data, dt=column.step.size, periods=periods, nan_policy="omit")
        irregular = irregular_part(column.data, parts, periods, rng) if parts.share else column.data
    if not (periods := calendar_periods(column.step, measured.longest, 0.25)):
        return irregular
    values = as_measured(_untied(irregular, rng), "x", "omit").values.copy()
    if np.nanmin(values) == np.nanmax(values):
        return irregular
    for trial in measured.split(values):
        rows = np.flatnonzero(np.isfinite(trial))
        angles = np.outer(rows * 2 * np.pi * column.step.size, [k / period for period in periods for k in (1, 2)])
        waves = np.column_stack([np.ones(len(rows)), np.cos(angles), np.sin(angles)])
        if len(rows) > 4 * waves.shape[1]:
            trial[rows] -= waves @ np.linalg.lstsq(waves, trial[rows], rcond=1e-6)[0]
    return measured.restore(values)


def _untied(x: Series, rng: np.random.Generator) -> Any:
    """Taking a cycle from few levels or a heap, such as dry days, would print it on them. These get random ranks."""
    from scipy.special import ndtri

    measured = as_measured(x, "x", "omit")
    values = measured.values
    present = np.flatnonzero(np.isfinite(values))
    levels, _, heaped = cells_of(values[present])
    if np.ptp(levels) == 0 or not (heaped.any() or len(np.unique(levels)) <= min(32, len(levels) / 4)):
        return x
    scores, order = values.copy(), present[np.lexsort((rng.random(len(present)), levels))]
    scores[order] = ndtri((np.arange(len(order)) + 0.5) / len(order))
    return measured.restore(scores)
