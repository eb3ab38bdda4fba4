"""Tables whose time runs across, or whose channels run down, brought to one row for each time."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cxkit._core.data.step import Step
from cxkit._core.limits import MAX_BINS
from cxkit._core.types import Array
from cxkit.io._assembly.grid import grid_of
from cxkit.io._assembly.times import Times, is_month_names, month_starts, part_numbers, times_of
from cxkit.io._cells.column import Column
from cxkit.io._cells.dates import DAY, is_date, month_number
from cxkit.io._table import Table

#: The words that begin and end a bout, or mark an instant.
STARTS = {"start", "started", "begin", "onset", "on", "point"}
STOPS = {"stop", "stopped", "end", "offset", "off", "complete"}
#: What an event log records of an activity besides its start and its end.
BETWEEN = {"schedule", "assign", "suspend", "resume"}


class Unfolded(NamedTuple):
    """The cells of the steps as one column, the row that each came from, and their times."""

    column: Column
    rows: Array
    times: Times | None


def stacked(columns: list[Column], name: str) -> Column:
    """The cells of several columns, row after row."""
    if all(column.texts is None for column in columns):
        cells = np.column_stack([column.cells for column in columns]).ravel()
        return replace(columns[0], name=name, cells=cells)
    index: dict[str, int] = {}
    parts = []
    for column in map(_as_text, columns):
        parts.append(np.array([index.setdefault(text, len(index)) for text in column.texts or ()])[column.cells])
    return Column(name, np.column_stack(parts).ravel(), list(index), decimal=columns[0].decimal)


def in_order(steps: list[Column]) -> list[Column]:
    """Steps in the order of their names, which may have been reversed or sorted as text. A year may start in May."""
    headings = Column.of_text("", [column.name for column in steps])
    if all(month_number(column.name) for column in steps):
        keys = np.array([month_number(column.name) for column in steps])
        if (np.diff(keys) % 12 == 1).all():
            return steps
    elif headings.is_dated:
        keys = headings.dates(None).seconds
    elif len({re.sub(r"\d+", "0", column.name, count=1) for column in steps}) == 1 and re.search(r"\d", steps[0].name):
        keys = np.array([float(re.findall(r"\d+", column.name)[0]) for column in steps])
    else:
        return steps
    return [steps[j] for j in np.argsort(keys, kind="stable")]


def as_trials(steps: list[Column]) -> Unfolded:
    """Each row is a trial, which ends at its last cell that is not empty."""
    column = stacked(steps, f"{steps[0].name}:{steps[-1].name}")
    filled = ~column.blank.reshape(-1, len(steps))
    kept = np.flatnonzero(np.logical_or.accumulate(filled[:, ::-1], axis=1)[:, ::-1])
    if not len(kept):
        raise ValueError("every value is empty or marked as missing")
    return Unfolded(column.take(kept), kept // len(steps), None)


def step_of_names(steps: list[Column]) -> Step | None:
    """The time between steps that are named by their dates."""
    headings = Column.of_text("", [column.name for column in steps])
    if is_month_names(headings):
        return Step(1, "month")
    if not all(is_date(column.name) or re.fullmatch(r"(1[5-9]|20)\d\d", column.name) for column in steps):
        return None
    grid = grid_of(times_of([headings], None))
    return grid and grid.step


def as_periods(steps: list[Column], time: list[Column], dayfirst: bool | None) -> Unfolded:
    """Each row is a year, month or day, which its steps part evenly; or the rows are months and the steps years."""
    column, count = stacked(steps, f"{steps[0].name}:{steps[-1].name}"), len(steps)
    rows, place = np.divmod(np.arange(len(column)), count)
    if (
        all(re.fullmatch(r"\d{4}", step.name) for step in steps)
        and (months := part_numbers(time[0], "month")) is not None
    ):
        years = np.array([float(step.name) for step in steps])
        order = np.lexsort((rows, place))
        return Unfolded(column.take(order), rows[order], Times(month_starts(years[place], months[rows])[order]))
    starts = times_of(time, dayfirst)
    if starts.unit != "dates":
        years = starts.values[rows]
        if 12 % count == 0:
            first = month_number(steps[0].name) or 1
            # A year that begins in autumn, as a water year does, has the number of the one in which it ends.
            return Unfolded(column, rows, Times(month_starts(years - (first > 8), first + place * (12 // count))))
        if count in (52, 53):
            kept = np.flatnonzero((place < 52) | ~column.blank)
            seconds = month_starts(years, np.ones(len(years))) + place * 7 * DAY
            return Unfolded(column.take(kept), rows[kept], Times(seconds[kept], weekly=True))
    intervals = np.abs(np.diff(starts.values))
    period = float(np.nanmedian(intervals[intervals > 0])) if (intervals > 0).any() else DAY
    if starts.unit == "dates" and count == 31 and period > 27 * DAY:
        seconds = starts.values[rows] + place * DAY
        in_month = (
            np.nan_to_num(np.stack([seconds, starts.values[rows]])).astype(np.int64).astype("M8[s]").astype("M8[M]")
        )
        kept = np.flatnonzero(in_month[0] == in_month[1])
        return Unfolded(column.take(kept), rows[kept], Times(seconds[kept]))
    return Unfolded(column, rows, replace(starts, values=starts.values[rows] + place * period / count, local=False))


def as_channels(
    values: Column, unit: Array, names: list[str], moments: tuple[Array, Array]
) -> tuple[list[Column], Array]:
    """A column for each unit, with a row for each of the `moments`; and the first row of each."""
    moment, first = moments
    if len(first) * len(names) > MAX_BINS:
        raise ValueError(f"{len(names):,} units at {len(first):,} times are past the limit of {MAX_BINS:,} values")
    rows = np.full((len(names), len(first)), len(values))
    rows[unit, moment] = np.arange(len(values))
    if np.count_nonzero(rows < len(values)) < len(values):
        raise ValueError("some unit has two values at one time; give the --trial that tells them apart")
    if values.texts is None:
        padded = replace(values, cells=np.append(values.cells, np.nan))
    else:
        padded = replace(values, cells=np.append(values.cells, len(values.texts)), texts=[*values.texts, ""])
    return [replace(padded.take(own), name=name) for name, own in zip(names, rows, strict=True)], first


def transposed(table: Table) -> Table:
    """A table whose rows were channels. A first column of words names them."""
    if table.lengths is not None:
        if len(set(table.lengths)) > 1:
            raise ValueError("its rows differ in length, so they are no channels")
        column, width, names = table.columns[0], table.lengths[0], None
    else:
        first, named = table.columns[0], table.columns[0].is_words and table.columns[0].n_distinct == len(table)
        column, width = stacked(table.columns[named:] or table.columns, ""), max(len(table.columns) - named, 1)
        names = [first.shown(row) for row in range(len(table))] if named else None
    starts = range(0, len(column), width)
    columns = [
        replace(column.take(slice(start, start + width)), name=names[j] if names else str(j + 1))
        for j, start in enumerate(starts)
    ]
    return Table(columns, "array", headed=bool(names))


def marked_as(status: Column, words: set[str]) -> Array:
    if status.texts is None:
        return np.zeros(len(status), bool)
    return np.array([text.casefold().removesuffix(".") in words for text in status.texts])[status.cells]


def bout_starts(status: Column, bout: Array) -> Array:
    """The rows at which something happens. A stop counts only if no start of the same `bout` comes just before it."""
    if not marked_as(status, STARTS).any():
        raise ValueError(f"{status.name!r} has no word that starts a bout, such as START")
    stops, between = marked_as(status, STOPS), marked_as(status, BETWEEN)
    rows = np.flatnonzero(~between)
    rows = rows[np.argsort(bout[rows], kind="stable")]
    closes = np.append(False, stops[rows[1:]] & ~stops[rows[:-1]] & (np.diff(bout[rows]) == 0))
    return np.sort(rows[~closes])


def _as_text(column: Column) -> Column:
    if column.texts is not None:
        return column
    distinct, codes = np.unique(column.cells, return_inverse=True)
    texts = ["" if cell != cell else str(cell).removesuffix(".0") for cell in distinct.tolist()]
    return Column(column.name, codes, [text.replace(".", column.decimal or ".") for text in texts])
