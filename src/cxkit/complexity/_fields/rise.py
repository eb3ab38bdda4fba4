"""The change in complexity from early times to late ones, with its error."""

import math
from dataclasses import dataclass, replace

import numpy as np

from cxkit._core.options import nats_per_unit
from cxkit._core.results.estimate import Estimate
from cxkit._core.results.intervals import error_of_mean, symmetric_interval
from cxkit._core.results.style import unit_name
from cxkit._core.types import Array, Interval
from cxkit.complexity._fields.curve import entropy_curve
from cxkit.complexity._fields.local_states import LocalCausalStates

#: One run is cut into so many slabs of space, and the second half of its times into at least so many stretches.
SLABS, STRETCHES = 8, 3
#: Curves that agree but for rounding have this error, so that rounding is never a rise.
LEAST_ERROR = 1e-9


@dataclass(frozen=True, eq=False, repr=False)
class Rise(Estimate):
    """The mean of `curve` at the `late` times less that at the `early` ones. `error` is its standard error."""

    value: float
    interval: Interval
    error: float
    degrees_of_freedom: int
    curve: Array
    times: Array
    early: range
    late: range
    level: float
    base: float

    @property
    def pvalue(self) -> float:
        """The probability of so large a rise in a stationary field, by Student's t-test."""
        from scipy.special import stdtr

        return float(stdtr(self.degrees_of_freedom, -self.rise / self.error))

    @property
    def rise(self) -> float:
        return self.value

    @property
    def rises(self) -> bool:
        return self.pvalue <= self.level

    def summary(self) -> str:
        return f"{self.rise:+.2f} ± {self.error:.2g} {unit_name(self.base)} (p = {self.pvalue:.2g})"

    def _unit(self) -> str:
        return unit_name(self.base)

    def _details(self) -> list[str]:
        return [f"p = {self.pvalue:.2g}"]


def rise_of(states: LocalCausalStates, window: float, level: float, confidence_level: float) -> Rise:
    """Trials are cut to the shortest. Each has a curve of its own, and the result has their mean.

    The windows are alike because patterns at both ends of a run are seen less often, which shifts the curve there.
    """
    runs = states._momentary
    length = min(map(len, runs))

    def curve_of(labels: Array) -> Array:
        return entropy_curve(labels[:length], [length], states.n_states, states.resolution) / nats_per_unit(states.base)

    curves = [curve_of(run) for run in runs] if len(runs) > 1 else [states.complexity_curve]
    curve, times = np.mean(curves, axis=0), states.times[:length]
    known = np.flatnonzero(~np.isnan(curve))  # gaps may leave a time without labels
    if len(known) < (least := 2 * STRETCHES if len(runs) == 1 else 2):
        raise ValueError(f"the test needs {least} labelled times, but the field has {len(known)}; use a longer run")
    n = max(1, int(window * len(known)))
    early, late = known[:n], known[-n:]

    def change(curve: Array) -> float:
        return float(curve[late].mean() - curve[early].mean())

    if len(runs) > 1:
        error, freedom = _spread(list(map(change, curves)))
    else:
        # Stretches of time miss slow changes, and slabs miss changes that the whole field shares.
        axis = 1 + int(np.argmax(runs[0].shape[1:]))
        slabs = np.array_split(runs[0], min(SLABS, runs[0].shape[axis]), axis)
        changes = [value for slab in slabs if not math.isnan(value := change(curve_of(slab)))]
        errors = [_error_in_time(curve[known[len(known) // 2 :]], n), *([_spread(changes)] if len(changes) > 1 else [])]
        error, freedom = max(error for error, _ in errors), min(freedom for _, freedom in errors)
    first, last = (range(times[part[0]], times[part[-1]] + 1) for part in (early, late))
    interval = symmetric_interval(change(curve), error, confidence_level, freedom)
    evidence = error, freedom, curve, times, first, last, level, states.base
    return Rise(change(curve), interval, *evidence, confidence_level=confidence_level)


def rise_across_runs(runs: list[Rise], confidence_level: float) -> Rise:
    """The mean of independent runs."""
    if len({len(run.times) for run in runs}) > 1:
        raise ValueError("system returned fields of different lengths; make it run for a fixed number of steps")
    rises = [run.rise for run in runs]
    error, freedom = _spread(rises)
    curve = np.mean([run.curve for run in runs], axis=0)
    interval = symmetric_interval(value := float(np.mean(rises)), error, confidence_level, freedom)
    return replace(runs[0], value=value, interval=interval, error=error, degrees_of_freedom=freedom, curve=curve)


def _spread(values: list[float]) -> tuple[float, int]:
    """The standard error of their mean, and its degrees of freedom."""
    return max(float(error_of_mean(np.array(values))), LEAST_ERROR), len(values) - 1


def _error_in_time(curve: Array, window: int) -> tuple[float, int]:
    """In a stationary field, each of the two windows varies as much as any stretch of its length does."""
    stretches = np.array_split(curve, max(STRETCHES, len(curve) // window))
    error, freedom = _spread([float(stretch.mean()) for stretch in stretches])
    return error * math.sqrt(2 * len(stretches)), freedom
