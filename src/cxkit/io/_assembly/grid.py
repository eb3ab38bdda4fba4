"""Whether times lie on an even grid, once the calendar and the changing of clocks are allowed for."""

from typing import NamedTuple

import numpy as np

from cxkit._core.data.step import Step
from cxkit._core.types import Array
from cxkit.io._assembly.times import Times
from cxkit.io._cells.dates import DAY, HOUR

MONTH = 365.25 * DAY / 12
_UNITS = {"day": DAY, "hour": HOUR, "minute": 60, "second": 1}
#: A time may miss the grid by this fraction of a step, as the months do, and this fraction of the times by more.
_JITTER, _STRAYS = 0.15, 0.05
#: Fewer intervals than this could fit a grid by chance, unless they are all equal.
_FEWEST = 6
#: A calendar is judged from at least this many days. Longer closures than this many open days are outages.
_CALENDAR_DAYS, _LONGEST_HOLIDAY = 20, 6
#: No market has more holidays than this fraction of its days.
_MOST_HOLIDAYS = 0.1


class Grid(NamedTuple):
    """The `steps` from each time to the next, or None if that is always 1; and the days that are `closed`."""

    step: Step
    steps: Array | None = None
    closed: str = ""


def grid_of(times: Times, inner: Array | None = None) -> Grid | None:
    """None if the sorted times are uneven. `inner` marks the intervals that lie within a trial."""
    if inner is None and times.interval:
        return Grid(_step(float(times.values[-1] - times.values[0]) / (len(times.values) - 1), times))
    intervals = np.diff(times.values)
    own = intervals if inner is None else intervals[inner]
    if len(own) < 2:
        return None
    shortest, longest = float(own.min()), float(own.max())
    if len(own) < _FEWEST and longest > 1.01 * shortest and shortest < 28 * DAY:
        return None
    if shortest > 0 and longest < (1 + _JITTER) * shortest:
        return Grid(_step(float(own.mean()), times))
    if np.count_nonzero(own > 0) <= 0.9 * len(own):
        return None
    # The lower quartile is one step even if most of the times are absent.
    positive = own[own > 0]
    size = float(positive[np.abs(positive / np.quantile(positive, 0.25, method="lower") - 1) < 0.3].mean())
    multiples = np.rint(own / size)
    if np.mean(np.abs(own / size - multiples) > _JITTER + 0.01 * np.minimum(multiples, 20)) > _STRAYS:
        return None
    grid = Grid(_step(size, times), np.maximum(np.rint(intervals / size), 1))
    return _by_calendar(grid, times.values, inner) if times.unit == "dates" and grid.step == (1, "day") else grid


def _step(size: float, times: Times) -> Step:
    if times.unit == "year" and abs(size * 12 - round(size * 12)) < 0.02 and 0 < round(size * 12) < 12:
        return Step(round(size * 12), "month")
    if times.unit not in ("dates", "durations"):
        return Step(float(f"{size:.6g}"), times.unit)
    if times.weekly and size > 6 * DAY:
        return Step(round(size / 7 / DAY), "week")
    if (months := round(size / MONTH)) and abs(size / MONTH - months) < 0.05:
        return Step(months // 12, "year") if months % 12 == 0 else Step(months, "month")
    unit = next((unit for unit, seconds in _UNITS.items() if size > 0.99 * seconds), "second")
    count = size / _UNITS[unit]
    return Step(float(round(count) if abs(count - round(count)) < 0.005 * count else f"{count:.5g}"), unit)


def _by_calendar(grid: Grid, seconds: Array, inner: Array | None) -> Grid:
    """Days on which nothing is ever recorded are no gaps: weekends, with their holidays, or the 29th of February."""
    days = np.rint((seconds - seconds[0] % DAY) / DAY).astype(np.int64).astype("M8[D]")
    if len(days) < _CALENDAR_DAYS or grid.steps is None:
        return grid
    within = np.ones(len(grid.steps), bool) if inner is None else inner
    weekdays = np.bincount((days.astype(np.int64) + 3) % 7, minlength=7)  # 1 January 1970 was a Thursday
    is_open = weekdays > 0.02 * weekdays.max()
    if 4 <= is_open.sum() < 7 and weekdays[is_open].min() > weekdays.max() / 2:
        steps = np.maximum(np.busday_count(days[:-1], days[1:], weekmask=is_open.tolist()), 1)
        holidays = steps <= _LONGEST_HOLIDAY + 1
        if (steps - 1)[holidays & within].sum() <= _MOST_HOLIDAYS * len(days) + _LONGEST_HOLIDAY:
            return Grid(Step(1, "business day"), np.where(holidays, 1, steps), "Weekends and holidays")
        return Grid(Step(1, "business day"), steps, "Weekends")
    day_of_month = (days - days.astype("M8[M]")).astype(int) + 1
    in_february = days.astype("M8[M]").astype(int) % 12 == 1
    leaps = in_february[:-1] & (day_of_month[:-1] == 28) & (grid.steps == 2) & (day_of_month[1:] == 1) & within
    # One absent leap day is a calendar only if other days are hardly ever absent.
    by_chance = np.mean(grid.steps[within & ~leaps] > 1) ** leaps.sum()
    has_none = by_chance < 0.001 and not (in_february & (day_of_month == 29)).any()
    return Grid(grid.step, grid.steps - leaps, "Leap days") if has_none else grid


def without_clock_changes(seconds: Array, inner: Array | None) -> tuple[Array, int]:
    """Local times, in the order of their rows, as if the clocks had never changed; and how often they did.

    Clocks go back an hour between midnight and four, in autumn. They go forward on a Sunday at one or two, in spring.
    """
    intervals = np.diff(seconds)
    within = np.ones(len(intervals), bool) if inner is None else inner
    usual = float(np.median(intervals[within][:1000])) if within.any() else 0
    if not 0 < usual <= HOUR:
        return seconds, 0
    odd = np.flatnonzero(within & (np.abs(intervals - usual) > usual / 2))
    expected = (seconds[odd] + usual).astype(np.int64).astype("M8[s]")
    hour, jump = expected.astype(np.int64) % DAY // HOUR, intervals[odd] - usual
    in_season = np.isin(expected.astype("M8[M]").astype(int) % 12 + 1, (3, 4, 9, 10, 11))
    back = odd[in_season & (hour <= 4) & (intervals[odd] >= -HOUR) & (intervals[odd] <= (0 if usual == HOUR else -1))]
    on_sunday = (expected.astype("M8[D]").astype(np.int64) + 3) % 7 == 6
    forward = odd[in_season & on_sunday & np.isin(hour, (1, 2)) & (np.abs(jump - HOUR) < usual / 2)]
    if np.count_nonzero(within & (intervals < 0)) > len(back):  # the rows are not in order, so they show nothing
        return seconds, 0
    if not len(back) and len(forward) < np.count_nonzero(np.abs(jump - HOUR) < usual / 2):  # hours go absent anyway
        return seconds, 0
    shifts = np.zeros(len(seconds))
    shifts[back + 1], shifts[forward + 1] = HOUR, -HOUR
    total = np.cumsum(shifts)
    if inner is not None:  # each trial has its own clock
        starts = np.append(True, ~inner)
        total -= total[starts][np.cumsum(starts) - 1]
    return seconds + total, len(back) + len(forward)


def restarts(times: Array, inner: Array | None = None) -> Array:
    """The rows at which the times start again. Shuffled times, or files joined out of order, have none."""
    steps = np.diff(times)
    drops = np.flatnonzero(steps < 0 if inner is None else (steps < 0) & inner) + 1
    if not 0 < len(drops) <= len(times) / 3.5:
        return drops[:0]
    starts = np.union1d(drops, [0] if inner is None else np.flatnonzero(np.append(True, ~inner)))
    first, last = times[starts], times[np.append(starts[1:], len(times)) - 1]
    after = np.searchsorted(starts, drops)
    spans = np.stack([last[after] - first[after], last[after - 1] - first[after - 1]])
    overlaps = np.minimum(last[after], last[after - 1]) - np.maximum(first[after], first[after - 1])
    # A few rows added at the end, or a little out of place, are no trial.
    are_alike = (
        np.median(overlaps - spans.min(axis=0) / 2) >= 0 and (10 * spans.min(axis=0) > spans.max(axis=0)).mean() >= 0.5
    )
    are_far = (
        np.median(times[drops - 1] - times[drops]) >= np.ptp(times) / 3
        or np.median(first[after] - first[after - 1]) <= 0
    )
    return drops if are_alike and are_far else drops[:0]
