"""Chooses xmin, and whether whole numbers need the discrete likelihood."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cx_ext.powerlaw import xmin_scan
from cxkit._core.results.estimate import Estimate
from cxkit._core.types import Array
from cxkit.powerlaw._distribution import PowerLaw, log_ratio

#: The fewest values to which an exponent is fitted.
MIN_TAIL = 10
#: With a shorter tail than this, the exponent is biased and the tests have little power.
ENOUGH = 50
#: Whole numbers count as continuous from this xmin up, if that moves the exponent by under so many standard errors.
CONTINUOUS_FROM, NEGLIGIBLE_SHIFT = 100, 0.1


@dataclass(frozen=True, eq=False, repr=False)
class FittedTail(Estimate):
    """The numbers of a `Fit`, from which its tests, intervals and comparisons are worked out."""

    value: float
    xmin: float
    n_tail: int
    ks_distance: float
    discrete: bool
    n: int
    n_zeros: int
    n_negative: int
    n_gaps: int
    scanned: bool
    values: Array
    counts: Array
    confidence_level: float = field(default=0.95, kw_only=True)

    @property
    def alpha(self) -> float:
        return self.value

    @property
    def law(self) -> PowerLaw:
        return PowerLaw(self.alpha, self.xmin, discrete=self.discrete)

    @property
    def tail(self) -> tuple[Array, Array]:
        """The part of `values` and `counts` from xmin up."""
        start = self.values.searchsorted(self.xmin)
        return self.values[start:], self.counts[start:]

    def _details(self) -> list[str]:
        kind = "discrete" if self.discrete else "continuous"
        return [f"the exponent of {self.n_tail:,} of {self.n:,} values from {self.xmin:,.6g} up", kind]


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
    xmin = float(values[tail.start])
    return xmin >= CONTINUOUS_FROM and tail.slope / xmin / 2 * math.sqrt(tail.size) < NEGLIGIBLE_SHIFT


def all_whole(values: Array) -> bool:
    return bool(values[0].is_integer() and np.array_equal(values, np.floor(values)))
