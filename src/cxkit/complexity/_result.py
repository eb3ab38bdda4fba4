"""What every scalar measure returns."""

from dataclasses import dataclass
from typing import Any, Self

from cxkit._core.results.estimate import Estimate
from cxkit._core.results.style import unit_name
from cxkit._core.types import Interval


@dataclass(frozen=True, eq=False, repr=False)
class Measure(Estimate, float):
    """An estimate that is also a float, in the unit that goes with `base`."""

    value: float
    interval: Interval
    base: float

    def __new__(cls, value: float, *evidence: Any, **named: Any) -> Self:
        return float.__new__(cls, value)

    def __post_init__(self) -> None:
        vars(self).update(value=float(self.value), interval=(float(self.interval[0]), float(self.interval[1])))

    def __str__(self) -> str:
        return str(self.value)

    def _unit(self) -> str:
        return unit_name(self.base)
