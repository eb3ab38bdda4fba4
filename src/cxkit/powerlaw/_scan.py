"""Chooses xmin, and whether whole numbers need the discrete likelihood."""

import math
from typing import NamedTuple

import numpy as np

from cx_ext.powerlaw import xmin_scan
from cxkit._core.types import Array
from cxkit.powerlaw._input import log_ratio

#: The fewest values to which an exponent is fitted.
MIN_TAIL = 10


class Tally(NamedTuple):
    """Distinct values in rising order: their logarithms with any offset, their counts, and if discrete themselves."""

    logs: Array
    counts: Array
    values: Array | None

    @classmethod
    def of(cls, values: Array, counts: Array, discrete: bool) -> "Tally":
        # Every tail holds the largest value, so logarithms measured from it keep the digits of each.
        return cls(-log_ratio(values[-1], values), counts, values if discrete else None)


class Tail(NamedTuple):
    start: int
    slope: float
    distance: float
    size: int


def best_tail(tally: Tally, fixed: bool) -> Tail | None:
    """The tail nearest to its own fit, or with xmin `fixed` the whole tally. None if there is too little to fit."""
    found = xmin_scan.scan(*tally, fixed, MIN_TAIL)
    return found and Tail(*found)


def negligible_step(values: Array, tail: Tail) -> bool:
    """Whether a step of 1 is at most 1% of xmin, and ignoring it moves the exponent by under 0.1 standard errors."""
    xmin = float(values[tail.start])
    return xmin >= 100 and tail.slope / xmin / 2 * math.sqrt(tail.size) < 0.1


def all_whole(values: Array) -> bool:
    return bool(values[0].is_integer() and np.array_equal(values, np.floor(values)))
