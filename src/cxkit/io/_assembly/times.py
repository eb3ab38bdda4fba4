"""The time of each row, from one column or from its parts in several."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cxkit._core.data.labels import label_rows
from cxkit._core.types import Array
from cxkit.io._assembly.roles import filled_down
from cxkit.io._cells import names
from cxkit.io._cells.column import Column
from cxkit.io._cells.dates import DAY, HOUR, month_number
from cxkit.io._table import listed

#: The largest value of each part below a year, and the parts that may come next.
PARTS = {
    "year": (9999, ("quarter", "month", "week", "day of the year")),
    "quarter": (4, ("month",)),
    "month": (12, ("day",)),
    "week": (53, ()),
    "day of the year": (366, ("hour",)),
    "day": (31, ("hour",)),
    "hour": (24, ("minute",)),
    "minute": (59, ("second",)),
    "second": (60, ()),
}
_SECONDS = {"week": 7 * DAY, "day of the year": DAY, "day": DAY, "hour": HOUR, "minute": 60, "second": 1}
#: Numbers called dates are a spreadsheet's, from 1927 to 2119, in this range. Its day 25,569 is 1 January 1970.
_SERIALS, _SERIAL_1970 = (10_000, 80_000), 25_569
#: Numbers called times are Unix's, from 1990 to 2065, in this range of seconds or of thousandths of them.
_UNIX = 6.3e8, 3e9
#: The step from December to January in digits, and from a year's last day to the next one's first.
_NEW_YEAR = 89, 635, 636
#: No clock counts so far, even in nanoseconds.
_LONGEST = 1e19
#: Times at once, few enough to stay in the cache.
_BLOCK = 1 << 14


@dataclass(frozen=True, eq=False)
class Times:
    """`values` are in `unit`, and NaN where a row has no time.

    "dates" are seconds from 1970, and "durations" seconds from anywhere. `local` dates may follow summer time. `weekly`
    dates come from the numbers of weeks.
    """

    values: Array
    unit: str = "dates"
    local: bool = False
    dayfirst: bool | None = None
    weekly: bool = False

    @cached_property
    def interval(self) -> float | None:
        """From each time to the next, if that is always the same and forward. Most tables need no more than this."""
        if len(self.values) < 3 or not (size := float(self.values[1] - self.values[0])) > 0:
            return None
        parts = (self.values[start : start + _BLOCK + 1] for start in range(0, len(self.values) - 1, _BLOCK))
        return size if all(np.abs(np.diff(part) - size).max() <= 1e-4 * size for part in parts) else None

    def moments(self, trial: Array | None) -> tuple[Array, Array]:
        """Numbers the distinct pairs of trial and time as they appear, and gives the first row of each."""
        return label_rows([(self.values + 0.0).view(np.int64), *([] if trial is None else [trial])])

    def having(self, values: Array) -> "Times":
        return replace(self, values=values)

    def take(self, rows: Array | slice) -> "Times":
        return self.having(self.values[rows])


def times_of(columns: list[Column], dayfirst: bool | None) -> Times:
    dated = [column for column in columns if is_dated(column)][:1]
    clocks = [column for column in columns if column.is_time_of_day][:1]
    rest = [column for column in columns if column not in dated + clocks]
    if len(rest) == len(columns) == 1 and rest[0].numbers is not None:
        return _numbers(rest[0], rest[0].numbers)
    if len(dated) == len(columns):
        seconds, local, dayfirst = dated[0].dates(dayfirst)
        return Times(seconds, local=local, dayfirst=dayfirst)
    parts = parts_of(rest, after="day" if dated else "year")
    if len(parts) < len(rest):
        raise ValueError(f"{listed(column.name for column in columns)} can be read neither as a time nor as its parts")
    seconds = _from_parts({part: part_numbers(column, part) for part, column in parts.items()}, len(columns[0]))
    for column in dated:
        found = column.dates(dayfirst)
        seconds, dayfirst = seconds + filled_down(found.seconds, ~np.isnan(found.seconds)), found.dayfirst
    for column in clocks:
        seconds = seconds + (
            column.dates(None).seconds if dated or rest else _past_midnight(column.dates(None).seconds)
        )
    unit = "dates" if dated or "year" in parts else "durations"
    return Times(seconds, unit, local=unit == "dates", dayfirst=dayfirst if dated else None, weekly="week" in parts)


def is_dated(column: Column) -> bool:
    """Six or seven digits are dates only if their name or their steps say so: 201912 is followed by 202001."""
    if column.is_dated or not column.is_dated_in_digits or column.numbers is None:
        return column.is_dated
    steps = np.abs(np.diff(column.numbers[:2000]))
    crosses_years = np.isin(steps, _NEW_YEAR).any() and np.median(steps) <= 1
    is_named = names.mentions_time(column.name) or names.suggests(column.name, "month")
    is_likely = len(column.sample[0]) >= 8 or crosses_years or is_named
    return bool(is_likely and np.isnan(column.dates(None).seconds).mean() < 0.02)


def parts_of(columns: list[Column], after: str) -> dict[str, Column]:
    """The part of a time that each column is: by its name, or else the next smaller one that holds its values."""
    parts = {part: column for column in columns if (part := names.time_part(column.name))}
    unnamed = [column for column in columns if column not in parts.values()]
    for column in unnamed:
        if is_month_names(column) or (after == "year" and is_year(column)):
            parts.setdefault("month" if is_month_names(column) else "year", column)
    for column in unnamed:
        if column not in parts.values() and (numbers := part_numbers(column, "month")) is not None:
            smallest = [part for part in PARTS if part in parts or part == after][-1]
            fitting = [part for part in PARTS[smallest][1] if np.nanmax(numbers) <= PARTS[part][0]]
            if fitting[:1] == ["quarter"] and (column is not unnamed[-1] or np.nanmax(numbers) < 4):
                fitting.remove("quarter")
            if fitting:
                parts[fitting[0]] = column
    if "day" in parts and "year" in parts and not {"month", "week"} & parts.keys():
        parts["day of the year"] = parts.pop("day")
    return {part: column for part, column in parts.items() if part_numbers(column, part) is not None}


def is_year(column: Column) -> bool:
    numbers = column.numbers if column.is_whole else None
    return numbers is not None and 1000 <= np.fmin.reduce(numbers) <= np.fmax.reduce(numbers) <= 2200


def is_month_names(column: Column) -> bool:
    return column.texts is not None and bool(column.sample) and all(map(month_number, column.sample))


def part_numbers(column: Column, part: str) -> Array | None:
    """The numbers of a part, which may be written as May, Q2 or W07. An empty cell repeats the one above."""
    numbers = column.numbers
    if numbers is None and column.texts is not None and part in ("month", "quarter", "week"):
        spelled = [
            month_number(text) or (text[1:].isdecimal() and text[0] in "QqWwMm" and int(text[1:9]))
            for text in column.texts
        ]
        if all(number or not text for number, text in zip(spelled, column.texts, strict=True)):
            numbers = np.array([number or np.nan for number in spelled], float)[column.cells]
    return None if numbers is None or column.is_empty else filled_down(numbers.astype(float), numbers == numbers)


def month_starts(years: Array, months: Array) -> Array:
    """In seconds, for months counted from 1. They may run past 12."""
    counts = (years - 1970) * 12 + months - 1
    valid = np.abs(counts) < 12e4
    seconds = np.where(valid, counts, 0).astype(np.int64).astype("M8[M]").astype("M8[s]").astype(np.int64)
    return np.where(valid, seconds, np.nan)


def _from_parts(parts: dict[str, Array | None], n: int) -> Array:
    known = {part: values for part, values in parts.items() if values is not None}
    seconds = np.zeros(n)
    if {"year", "month", "quarter"} & known.keys():
        months = known.get("month", 3 * known.get("quarter", np.ones(n)) - 2)
        # Without its year, a month that steps back is in the next one.
        years = known.get("year", 2001.0 + np.cumsum(np.diff(months, prepend=1) < -6))
        years = np.where(years < 100, 1969 + (years - 69) % 100, years) if np.nanmax(years) < 100 else years
        seconds = np.where((months >= 1) & (months <= 12), month_starts(years, months), np.nan)
    if "hour" in known and np.nanmax(known["hour"]) >= 100 and "minute" not in known:  # 1330 is half past one
        known["hour"], known["minute"] = np.divmod(known["hour"], 100)
    for part in known.keys() & _SECONDS:
        first = min(np.nanmin(known[part]), 1) if _SECONDS[part] >= DAY else 0
        seconds = seconds + (known[part] - first) * _SECONDS[part]
    return seconds


def _past_midnight(seconds: Array) -> Array:
    """Times of day with no date: the clock falls from late to early when the next day begins."""
    steps = np.diff(seconds, prepend=seconds[0])
    if (
        not np.fmax.reduce(seconds) <= DAY
        or not np.isfinite(steps[1:]).any()
        or min(np.mean(steps < 0), np.mean(steps > 0)) > 0.25
    ):
        return seconds
    direction = 1 if np.sum(steps > 0) >= np.sum(steps < 0) else -1
    usual = np.nanmedian(np.abs(steps))
    wraps = (direction * steps < -DAY / 2) & (DAY - np.abs(steps) <= max(20 * usual, HOUR))
    return np.asarray(seconds + direction * DAY * np.cumsum(wraps))


def _numbers(column: Column, numbers: Array) -> Times:
    values, words = np.asarray(numbers, float), set(names.words_of(column.name))
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if max(-low, high) > _LONGEST:
        raise ValueError(f"{column.name!r} holds {low if -low > high else high:g}, which is no time")
    # Under another name, a step such as 0.00694444, which is ten minutes, gives a spreadsheet's dates away.
    step = abs(values[1] - values[0]) if len(values) > 1 else 0
    is_in_days = 0 < step < 1 and abs(step * DAY - np.rint(step * DAY)) < 0.01 < abs(step * 1e4 - np.rint(step * 1e4))
    if (words & {"date", "datum", "datetime"} or is_in_days) and _SERIALS[0] < low <= high < _SERIALS[1]:
        return Times(np.round((values - _SERIAL_1970) * DAY, 1 if step * DAY > 10 else 3), local=True)
    if words & {"timestamp", "time", "date", "datetime", "unix", "epoch", "ts"}:
        for scale in (1, 1e3, 1e6, 1e9):
            if _UNIX[0] < low / scale <= high / scale < _UNIX[1]:
                return Times(values / scale)
    is_years = (
        1500 <= low <= high <= 2200
        and (not column.name or column.name.isdecimal() or "date" in words)
        and high - low >= 2
    )
    return Times(values, names.time_unit(column.unit) or names.time_unit(column.name) or "year" * bool(is_years))
