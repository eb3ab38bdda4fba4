"""Samples in the file's own time: the cycles of its calendar, and the words for its spans, rates and moments."""

from typing import Any, NamedTuple

import numpy as np

from cxkit._core.data.series import Measured
from cxkit._core.data.step import Step
from cxkit._core.types import Array

YEAR = 365.25 * 86_400
#: The length of each unit of time in seconds. There are five business days to a week.
SECONDS = {
    "nanosecond": 1e-9,
    "microsecond": 1e-6,
    "millisecond": 1e-3,
    "second": 1,
    "minute": 60,
    "hour": 3600,
    "day": 86_400,
    "business day": 7 * 86_400 / 5,
    "week": 7 * 86_400,
    "month": YEAR / 12,
    "quarter": YEAR / 4,
    "year": YEAR,
}
#: The calendar's cycles. Each is resolved if it lasts more than FEWEST_SAMPLES.
CALENDAR, FEWEST_SAMPLES = ("day", "week", "year"), 2.5
#: A long span is also given in the largest of these of which it holds just one, or over two.
LARGER_UNITS = ("year", "day", "hour", "minute", "second")
#: Quicker cycles than this many seconds are also given in hertz.
SLOWEST_IN_HERTZ = 100


class Clock(NamedTuple):
    """`times` has a date or a number for each sample of `series`, or is None."""

    step: Step
    series: Measured
    times: Array | None = None

    @property
    def seconds(self) -> float | None:
        """Between samples, if the unit is one of time."""
        return self.step.size * SECONDS[self.step.unit] if self.step.unit in SECONDS else None

    @property
    def unit(self) -> str:
        return self.step.unit or "time unit"

    def span(self, samples: float, interval: tuple[float, float] | None = None, digits: int = 3) -> str:
        """In the file's unit, and in a larger one if that is easier to grasp."""
        text = amount(samples * self.step.size, self.unit, digits)
        if interval is not None:
            text += " ({} to {})".format(*(number(end * self.step.size, digits) for end in interval))
        seconds = samples * (self.seconds or 0)
        for name in LARGER_UNITS:
            count = seconds / SECONDS[name]
            if (count > 2 or abs(count - 1) < 0.01) and SECONDS[name] > SECONDS[self.step.unit]:
                return f"{text}, or {amount(count, name, min(digits, 3))}"
        return text

    def period(self, samples: float, interval: tuple[float, float] | None = None, digits: int = 3) -> str:
        text = self.span(samples, interval, digits)
        if self.seconds is None or samples * self.seconds > SLOWEST_IN_HERTZ:
            return text
        return f"{text}, or {number(1 / (samples * self.seconds), digits)} Hz"

    def rate_unit(self) -> tuple[str, float]:
        """The unit in which to give a trend, and its length in samples. Records of years have yearly rates."""
        if self.seconds is not None and self.seconds * self.series.longest > 2 * YEAR:
            return "year", YEAR / self.seconds
        return self.unit, 1 / self.step.size

    def moment(self, position: int) -> str:
        """The time of a sample, without its unit or its trial."""
        if self.times is None:
            return f"{position - self.series.starts[self.series.trial[position]]:,}"
        time: Any = self.times[position]
        if self.times.dtype.kind != "M":
            return f"{time:.{max(int(np.ceil(-np.log10(self.step.size) - 1e-9)), 0)}f}"
        seconds = self.seconds or 1
        precisions = {"Y": YEAR, "M": YEAR / 12, "D": 86_400, "m": 60, "s": 1, "ms": 1e-3, "us": 0}
        precision: Any = next(name for name, length in precisions.items() if seconds > 0.99 * length)
        return str(np.datetime_as_string(time, precision)).replace("T", " ")

    def when(self, position: int) -> str:
        """The time of a sample, as it can follow "at" or "after"."""
        text = self.moment(position)
        if self.times is None:
            text = f"sample {text}"
        elif self.times.dtype.kind != "M" and self.step.unit != "year":
            text = f"{self.step.unit or 'time'} {text}"
        return f"{text} of trial {self.series.trial[position]:,}" if len(self.series.lengths) > 1 else text


def calendar_periods(step: Step, length: int, turns: float) -> list[float]:
    """In samples: those that are resolved, and that fit into `length` samples at least so many times."""
    periods = [SECONDS[name] / SECONDS[step.unit] / step.size for name in CALENDAR if step.unit in SECONDS]
    return [round(one, 9) for one in periods if FEWEST_SAMPLES < one < length / turns]


def listed(items: list[str], word: str) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} {word} {items[-1]}"


def number(value: float, digits: int = 3) -> str:
    """With no exponent in the range that people write out."""
    return f"{value:,.0f}" if 10**digits - 0.5 <= abs(value) < 1e12 else f"{value + 0.0:,.{digits}g}"


def amount(value: float, unit: str, digits: int = 3) -> str:
    text = number(value, digits)
    return f"{text} {unit}{'s' * (text != '1')}"
