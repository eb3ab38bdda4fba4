"""The result of every estimator that gives one number with an interval."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from cxkit._core.types import Interval


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """A number with its confidence interval, or the reason why the data support none.

    Each estimator returns a subclass, which adds its evidence and a ``plot()``. A function that returns an Estimate
    can be used wherever one that returns a number can, as in ``cx.inference.bootstrap(x, cx.persistence.hurst)``.

    Attributes
    ----------
    value : float or None
        The point estimate. ``float(estimate)`` gives it too, and raises ValueError with the `reason` if it is None.
    interval : (float, float) or None
        The confidence interval. It is a single point if the value is exact.
    confidence_level : float or None
        The probability with which such intervals cover the truth. None for bounds with no stated confidence.
    notes : tuple of str
        Sentences on what limits the result.
    reason : str or None
        Why `value` or `interval` is None, or why the value is only a bound.

    Examples
    --------
    >>> estimate = Estimate(0.8, (0.75, 0.85))
    >>> estimate, float(estimate)
    (<Estimate: 0.8 (95% interval 0.75 to 0.85)>, 0.8)
    >>> Estimate(None, None, reason="nothing scales")
    <Estimate: none, because nothing scales>
    """

    value: float | None
    interval: Interval | None
    _: KW_ONLY
    confidence_level: float | None = 0.95
    notes: tuple[str, ...] = ()
    reason: str | None = None

    def __float__(self) -> float:
        if self.value is None:
            raise ValueError(f"this {type(self).__name__} has no value, because {self.reason}")
        return float(self.value)

    def __repr__(self) -> str:
        if self.value is None:
            return f"<{type(self).__name__}: none, because {self.reason}>"
        interval = vars(self).get("interval")  # printing does not set off one that is computed on first use
        digits = _digits(self.value, interval)
        summary = f"{_text(self.value, digits)} {self._unit()}".rstrip()
        if interval is not None:
            low, high = (_text(end, digits) for end in interval)
            kind = "bounds" if self.confidence_level is None else f"{100 * self.confidence_level:g}% interval"
            summary += f" ({kind} {low} to {high})" if low != high else ""
        elif self.reason is not None:
            summary += f" (no interval, because {self.reason})"
        return f"<{type(self).__name__}: {', '.join([summary, *self._details()])}>"

    def _unit(self) -> str:
        """What the repr prints after the value."""
        return ""

    def _details(self) -> list[str]:
        """Short phrases that end the repr."""
        return []


def _digits(value: Any, interval: Interval | None) -> int:
    """Four significant digits, or up to ten where it takes more to tell the ends of the interval apart."""
    if interval is None or np.ndim(value) or not 0 < (width := interval[1] - interval[0]) < abs(value) < math.inf:
        return 4
    return min(max(4, 2 + math.floor(math.log10(abs(value)) - math.log10(width))), 10)


def _text(number: Any, digits: int) -> str:
    if np.ndim(number):
        return np.array2string(np.asarray(number), precision=digits, threshold=20)
    return f"{number:,.0f}" if 10**digits <= abs(number) < 1e15 else f"{number + 0.0:,.{digits}g}"
