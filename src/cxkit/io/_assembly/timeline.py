"""Puts a table's rows in order, in trials, and on an even grid of times on which absent times are gaps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cxkit._core.data.step import Step
from cxkit._core.data.trials import Trials
from cxkit._core.results.style import counted
from cxkit._core.types import Array
from cxkit.io._assembly.grid import Grid, grid_of, restarts, without_clock_changes
from cxkit.io._assembly.times import Times
from cxkit.io._cells.column import Column
from cxkit.io._layout import Layout, ambiguous

#: Where gaps would make the grid this many times as long as the table, the long ones end trials instead.
_MOST_STRETCH = 20
#: Labels are a log of what happened, and no sampled series, unless this fraction of them follow at one step.
_SAMPLED = 0.6
#: The fraction of rows that may lack a time, if the others are in order.
_MOST_UNTIMED = 0.1


@dataclass(frozen=True, eq=False)
class Timeline:
    """The table's `rows`, in this order, go to these `slots` of trials with these `lengths`. None is all, in order.

    `times` are those of the rows. Without them the samples are `step` apart from each trial's `origins`.
    """

    lengths: list[int]
    step: Step
    rows: Array | None = None
    slots: Array | None = None
    times: Times | None = None
    origins: Sequence[float] | None = None

    def place(self, values: Array) -> Any:
        """One value for each row of the table, as an array or trials, masked at the gaps."""
        values = values if self.rows is None else values[self.rows]
        if self.slots is not None:
            grid = np.ma.MaskedArray(np.repeat(np.asarray(values)[:1], sum(self.lengths)), True)
            grid[self.slots] = values
            values = grid
        return self.split(values)

    def split(self, values: Array) -> Any:
        if len(self.lengths) == 1:
            return values
        ends = np.cumsum(self.lengths).tolist()
        return Trials(tuple(values[end - length : end] for end, length in zip(ends, self.lengths, strict=True)))

    def first_rows(self) -> Array:
        """The row of the table at which each trial begins."""
        starts: Array = np.cumsum(self.lengths) - self.lengths
        starts = starts if self.slots is None else np.searchsorted(self.slots, starts)
        return starts if self.rows is None else self.rows[starts]

    def sample_times(self) -> Any:
        """The time of each sample, gaps too, in the shape of the data."""
        if self.origins is not None:
            values = np.concatenate(
                [o + self.step.size * np.arange(n) for o, n in zip(self.origins, self.lengths, strict=True)]
            )
        elif self.times is None:
            return None
        else:
            slots = np.arange(sum(self.lengths))
            values = self.times.values if self.slots is None else np.interp(slots, self.slots, self.times.values)
        if self.times is None or self.times.unit != "dates":
            return self.split(values)
        dates = np.rint(values * 1e6).astype(np.int64).astype("M8[us]")
        if self.slots is not None and self.step.unit in ("month", "year", "business day"):
            absent = np.isin(slots, self.slots, invert=True)
            # Months differ in length, so a gap's date is put on the nearest first of a month if the others are.
            firsts = (dates[~absent] == dates[~absent].astype("M8[M]")).all()
            dates[absent] = (dates[absent] + np.timedelta64(15 * firsts, "D")).astype("M8[M]" if firsts else "M8[D]")
        return self.split(dates)


def untimed(lengths: list[int], trial: Array | None, step: Step | None) -> Timeline:
    """Rows in the order in which they stand: within each `trial`, or else in trials of these `lengths`."""
    rows = None if trial is None or (np.diff(trial) >= 0).all() else np.argsort(trial, kind="stable")
    lengths = lengths if trial is None else np.bincount(trial).tolist()
    return Timeline(lengths, step or Step(), rows, origins=step and [0.0] * len(lengths))


def timed(times: Times, trial: Array | None, values: list[Column], name: str, notes: list[str]) -> Timeline:
    """`name` is that of the times, and `values` tell a row that was pasted twice from another at the same time."""
    rows, times, inner = _in_order(times, trial, values, name, notes)
    n = len(times.values)
    opens = np.zeros(0, np.int64) if inner is None else np.flatnonzero(~inner) + 1
    grid = grid_of(times, inner)
    if grid and grid.steps is not None and all(column.is_words for column in values):
        single = (grid.steps == 1) & (np.diff(times.values) > 0)
        grid = grid if single[slice(None) if inner is None else inner].mean() >= _SAMPLED else None
    if grid is None:
        notes.append(f"The times in {name} are not evenly spaced, so each row is one step.")
        return Timeline(np.diff(opens, prepend=0, append=n).tolist(), Step(), rows, times=times)
    slots = None
    if grid.steps is not None:
        _check_ties(times, inner, grid, name)
        slots, opens = _slots(grid.steps, opens, notes)
    length = n if slots is None else int(slots[-1]) + 1
    if times.unit or length > n or grid.step.size != 1:
        gaps = f", with gaps at {counted(length - n, 'absent time')}" if length > n else ""
        notes.append(f"Took {name} as the time, in steps of {in_words(grid.step)}{gaps}.")
    if grid.closed:
        notes.append(f"{grid.closed} are no gaps.")
    lengths = np.diff(opens if slots is None else slots[opens], prepend=0, append=length).tolist()
    return Timeline(lengths, grid.step, rows, slots if length > n else None, times)


def in_words(step: Step) -> str:
    return f"{step.size:g} {step.unit}{'s' * (step.size != 1)}" if step.unit else f"{step.size:g}"


def runs_backwards(times: Array) -> bool:
    steps = np.diff(times[:10_000])
    return bool(np.count_nonzero(steps < 0) > 3 * np.count_nonzero(steps > 0))


def _in_order(
    times: Times, trial: Array | None, values: list[Column], name: str, notes: list[str]
) -> tuple[Array | None, Times, Array | None]:
    """The rows by trial and time, or None if they stand so; their times; and which intervals lie within a trial."""
    if trial is None and times.interval:
        return None, times, None
    rows = _with_times(times.values, values, name, notes)
    times = times.having(_interpolated(times, rows, trial, name, notes))
    if trial is not None:
        rows = rows[np.argsort(trial[rows], kind="stable")]
    if runs_backwards(times.values[rows]):
        notes.append(f"Reversed the rows, since the times in {name} run from newest to oldest.")
        rows = rows[::-1] if trial is None else rows[::-1][np.argsort(trial[rows[::-1]], kind="stable")]
    ordered, inner = times.values[rows], None if trial is None else np.diff(trial[rows]) == 0
    if times.local and times.unit == "dates":
        ordered, changes = without_clock_changes(ordered, inner)
        if changes:
            notes.append(f"Allowed for {counted(changes, 'change')} of the clocks.")
    if ((np.diff(ordered) > 0) | (False if inner is None else ~inner)).all():
        return rows, times.having(ordered), inner
    parts = np.zeros(len(rows), np.int64) if inner is None else np.cumsum(np.append(False, ~inner))
    kept = _without_copies(rows, parts, times.having(ordered), values)
    if len(kept) < len(rows):
        notes.append(f"Dropped {counted(len(rows) - len(kept), 'row')} that only repeated others.")
    rows, parts, ordered = rows[kept], parts[kept], ordered[kept]
    if len(starts := restarts(ordered, np.diff(parts) == 0)):
        parts = parts + np.cumsum(np.bincount(starts, minlength=len(parts)))
        notes.append(f"Cut the rows into {parts[-1] + 1:,} trials where the times in {name} start again.")
    order = np.lexsort((ordered, parts))
    if (np.diff(order) < 0).any():
        notes.append(f"Sorted the rows by {name}.")
    return rows[order], times.having(ordered[order]), np.diff(parts) == 0


def _with_times(times: Array, values: list[Column], name: str, notes: list[str]) -> Array:
    """The rows, but for those with neither a time nor a value."""
    if not (unknown := np.isnan(times)).any():
        return np.arange(len(times))
    empty = np.all([column.take(unknown).blank for column in values], axis=0)
    return np.delete(np.arange(len(times)), np.flatnonzero(unknown)[empty])


def _interpolated(given: Times, rows: Array, trial: Array | None, name: str, notes: list[str]) -> Array:
    """A row whose time cannot be read stays between its neighbours, which only makes sense if those are in order."""
    times = given.values
    readings = {} if given.dayfirst is None else {"to exchange day and month": Layout(dayfirst=not given.dayfirst)}
    known = rows[np.isfinite(times[rows])]
    if len(known) == len(rows):
        return times
    (first, last), steps = np.setdiff1d(rows, known)[[0, -1]], np.diff(times[known])
    in_order = min(np.sum(steps < 0), np.sum(steps > 0)) <= (0 if trial is None else trial.max())
    if len(known) < (1 - _MOST_UNTIMED) * len(rows) or not in_order or not known[0] < first <= last < known[-1]:
        cause = f"there is no time in {name} for {counted(len(rows) - len(known), 'row')}, first data row {first + 1:,}"
        raise ambiguous(cause, readings | {"to take the rows as they stand": Layout(time=())})
    notes.append(f"Left {counted(len(rows) - len(known), 'row')} with no time in place, first data row {first + 1:,}.")
    return np.interp(np.arange(len(times)), known, times[known])


def _without_copies(rows: Array, parts: Array, times: Times, values: list[Column]) -> Array:
    """The places of the rows that were not pasted twice. That shows only if each repeat of an even time is a copy."""
    everything = np.arange(len(rows))
    moments, first = times.moments(parts)
    repeats = np.flatnonzero(first[moments] != everything)
    if not len(repeats) or any(
        (c.codes[rows[repeats]] != c.codes[rows[first[moments[repeats]]]]).any() for c in values
    ):
        return everything
    order = first[np.lexsort((times.values[first], parts[first]))]
    grid = grid_of(times.take(order), np.diff(parts[order]) == 0)
    is_sampled = grid is not None and (grid.steps is None or np.mean(grid.steps == 1) >= _SAMPLED)
    # Whole trials of a few symbols may well be alike.
    telling = len(repeats) < len(rows) / 2 or any(column.n_distinct > len(first) / 10 for column in values)
    return first if is_sampled and telling else everything


def _check_ties(times: Times, inner: Array | None, grid: Grid, name: str) -> None:
    """Two values for one step of a grid: unless a fast clock was rounded, there is no telling which is right."""
    ties = np.flatnonzero((np.diff(times.values) == 0) & (True if inner is None else inner))
    if len(ties) and grid.step.unit in ("day", "business day", "week", "month", "year"):
        tie = times.values[ties[0]]
        when = str(np.datetime64(int(tie), "s")).removesuffix("T00:00:00") if times.unit == "dates" else f"{tie:g}"
        cause = f"different rows have the same time in {name}, first {when}; remove the wrong ones"
        raise ambiguous(cause, {"to take the rows as they stand": Layout(time=())})


def _slots(steps: Array, opens: Array, notes: list[str]) -> tuple[Array, Array]:
    """The slot of each row, and the rows at which trials begin."""
    steps[opens - 1] = 1
    if steps.sum() > _MOST_STRETCH * len(steps):
        opens = np.union1d(opens, np.flatnonzero(steps > _MOST_STRETCH) + 1)
        steps[opens - 1] = 1
        notes.append(f"Cut the rows into {len(opens) + 1:,} trials at long pauses.")
    return np.append(0, np.cumsum(steps)).astype(np.int64), opens
