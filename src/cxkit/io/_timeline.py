"""Puts a table's rows on an even grid of times, on which absent times are gaps."""

from typing import Any, NamedTuple

import numpy as np

from cxkit._core.data.labels import label
from cxkit._core.data.trials import Trials
from cxkit._core.results.style import counted
from cxkit._core.types import Array
from cxkit.io._clocks import restarts, trial_lengths
from cxkit.io._dates import Times, times_of
from cxkit.io._table import Table, name_key

_UNITS = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_MONTH = 365.25 * 86_400 / 12
#: Where gaps would make the grid this many times as long as the table, the long ones end trials instead.
_MOST_STRETCH = 20


class Step(NamedTuple):
    """The time between samples. The unit is "" for that of a column of plain numbers."""

    size: float = 1.0
    unit: str = "sample"


class Timeline(NamedTuple):
    """Row i goes to `slots[i]`, or stays if that is None, in trials of these `lengths`. `used` columns told this."""

    slots: Array | None
    lengths: list[int]
    step: Step
    used: list[int]

    def place(self, values: Array) -> Any:
        if self.slots is not None:
            grid = np.ma.MaskedArray(np.repeat(np.asarray(values)[:1], sum(self.lengths)), True)
            grid[self.slots] = values
            values = grid if grid.mask.any() else grid.data
        parts = np.split(values, np.cumsum(self.lengths)[:-1])
        return parts[0] if len(parts) == 1 else Trials(tuple(parts))


def timeline_of(table: Table, chosen: int | None, notes: list[str]) -> Timeline:
    times = times_of(table, chosen)
    clocks = [] if times is None else times.columns
    lengths, used = trial_lengths(table, [chosen, *clocks * (len(clocks) > 1)], notes)
    plain = Timeline(None, lengths, Step(), used + clocks)
    if times is None or (known := np.isfinite(times.values)).sum() < 3:
        return plain
    name, rows = " and ".join(repr(table.names[j]) for j in clocks), np.arange(len(known))
    times = times._replace(values=np.interp(rows, rows[known], times.values[known]))
    trial, remarks = np.repeat(np.arange(len(lengths)), lengths), []
    if len(lengths) == 1 and len(np.unique(times.values)) < 0.9 * len(rows):
        trial, by = _interleaved(table, times, chosen)
        used += by
        remarks += [f"Took the rows as {trial.max() + 1:,} trials, since their times repeat."] * bool(trial.max())
    order = np.lexsort((times.values, trial))
    opens = np.diff(trial[order]) > 0
    if (found := _steps(times.values[order], opens, times.dated)) is None:
        notes.append(f"The times in {name} are not evenly spaced, so the rows were taken as they stand.")
        return plain
    steps, step = found
    if (key := name_key(table.names[clocks[0]])) in ("year", "week", "day") and not times.dated:
        step = step._replace(unit=key)
    if steps.sum() > _MOST_STRETCH * len(rows):
        opens |= steps > _MOST_STRETCH
        remarks.append(f"Cut the rows into {opens.sum() + 1:,} trials at long pauses.")
    places = np.append(0, np.cumsum(np.where(opens, 1, steps))).astype(np.int64)
    slots = np.empty_like(places)
    slots[order] = places
    absent = int(places[-1]) + 1 - len(rows)
    if times.dated or absent:
        gaps = f", with gaps at {counted(absent, 'absent time')}" * bool(absent)
        remarks.append(f"Took {name} as the time, in steps of {f'{step.size:g} {step.unit}'.strip()}{gaps}.")
    notes += remarks
    lengths = np.diff(places[1:][opens], prepend=0, append=places[-1] + 1).tolist()
    return Timeline(None if np.array_equal(slots, rows) else slots, lengths, step, used + clocks)


def _interleaved(table: Table, times: Times, chosen: int | None) -> tuple[Array, list[int]]:
    """Each row's trial, where times repeat: by a column of labels that tells such rows apart, or by their restarts."""
    moments, distinct = label(times.values, "time")
    most = np.bincount(moments).max()
    for j, cells in enumerate(table.columns):
        if j != chosen and j not in times.columns:
            codes, labels = label(np.array(cells, object) if isinstance(cells, list) else cells.astype(str), "label")
            pairs = codes.astype(np.int64) * len(distinct) + moments
            if len(labels) <= 2 * most and len(np.unique(pairs)) == len(pairs):
                return codes.astype(np.int64), [j]
    lengths = restarts(times.values)
    return np.repeat(np.arange(len(lengths)), lengths), []


def _steps(times: Array, opens: Array, dated: bool) -> tuple[Array, Step] | None:
    """How many steps of the grid lie between each time and the next, unless they fit no grid."""
    spans = np.diff(times)
    if np.count_nonzero(spans[~opens]) <= 0.9 * np.count_nonzero(~opens):
        return None
    # The lower quartile is one step even if half of the times are absent.
    inner = spans[~opens & (spans > 0)]
    size = float(inner[np.abs(inner / np.quantile(inner, 0.25, method="lower") - 1) < 0.3].mean())
    steps = np.maximum(np.rint(spans / size), 1)
    if np.mean(np.abs(spans / size - steps)[~opens] > 0.15 + 0.01 * steps[~opens]) > 0.05:
        return None
    if not dated:
        return steps, Step(float(f"{size:.6g}"), "")
    if (months := round(size / _MONTH)) and abs(size / _MONTH - months) < 0.05:
        return steps, Step(months // 12, "year") if months % 12 == 0 else Step(months, "month")
    unit = next((unit for unit, seconds in _UNITS.items() if size > 0.99 * seconds), "second")
    return steps, Step(float(f"{size / _UNITS[unit]:.3g}"), unit)
