"""All the Lyapunov exponents, by keeping tangent vectors at right angles (Benettin et al. 1980)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cx_ext.dynamics.orbits import stretching
from cxkit._core.data.series import as_columns
from cxkit._core.options import time_span, whole
from cxkit._core.parallel.jobs import progress
from cxkit._core.results.intervals import as_confidence_level
from cxkit._core.results.style import readable
from cxkit._core.types import Array, Axes, NanPolicy, Series
from cxkit.dynamics import _plot
from cxkit.dynamics._lyapunov.tangent import FittedMap, compare_dimensions, mean_and_margin, tangent_frame
from cxkit.dynamics._reconstruction import Unsupported, reconstruct
from cxkit.dynamics._systems import as_state, finite, integrate

#: Numbers in all the Jacobians along one orbit.
MAX_JACOBIANS = 1 << 28
#: The relative step of a central difference.
NUDGE = 1e-5
#: A flow's tangent vectors part by about this many nats, at most, before they are set straight again.
MOST_SPREAD = 8.0
#: An orbit has at least this many steps, and runs for one part in this many more to settle first.
LEAST_STEPS, SETTLING = 100, 10
#: A whole spectrum needs a better map than the largest exponent does: one with this fraction of a linear model's error.
NONLINEAR_ERROR = 0.5
#: Each spare dimension adds a false exponent. So a lower one is taken if its error is within this factor of the best,
#: and its largest exponent agrees to this fraction.
TOLERABLE_ERROR, AGREEMENT = 4, 0.15

Rule = Callable[[Array], Any]


@readable
@dataclass(frozen=True, eq=False)
class LyapunovSpectrum:
    """`exponents`, the greatest first, in nats per unit of time; or None, and the `reason`.

    `intervals` has a row (low, high) for each, from their scatter along the orbit. `n_used` is the steps taken.
    """

    exponents: Array | None
    intervals: Array | None = field(default=None, repr=False)
    n_used: int = 0
    reason: str | None = None

    @property
    def kaplan_yorke(self) -> float | None:
        """The dimension of a volume that neither grows nor shrinks (Kaplan and Yorke 1979)."""
        if self.exponents is None:
            return None
        sums = np.cumsum(self.exponents)
        j = int(np.count_nonzero(sums >= 0))
        return j + float(sums[j - 1] / -self.exponents[j]) if 0 < j < len(sums) else float(j)

    def plot(self, ax: Axes | None = None) -> Axes:
        return _plot.spectrum(self.exponents, self.intervals, self.reason, ax)


def lyapunov_spectrum(
    x: Series,
    *,
    dt: float = 1.0,
    dimension: int | None = None,
    delay: int | None = None,
    confidence_level: float = 0.95,
    nan_policy: NanPolicy = "raise",
) -> LyapunovSpectrum:
    """The exponents of a smooth map fitted to the delay vectors of `x` (Eckmann et al. 1986; Brown et al. 1991).

    The default `dimension` is the least that predicts well. Any beyond the system's own adds an exponent that means
    nothing, and data seldom show how fast a strongly contracting direction shrinks.

    >>> from cxkit.dynamics import henon
    >>> lyapunov_spectrum(henon(5000, rng=0)[:, 0]).exponents.round(1).tolist()
    [0.4, -1.6]
    """
    confidence_level = as_confidence_level(confidence_level)
    dt, signal = time_span(dt, "dt"), as_columns(x, "x", nan_policy)
    try:
        space = reconstruct(signal, dimension, delay, None)
        fits = compare_dimensions(space)
        fits.check_determinism()
        fits.check_nonlinear(NONLINEAR_ERROR)
        rates = {
            m: FittedMap(space, m, fits.jitter).stretches(m * space.signal.width) / dt
            for m, error in fits.errors.items()
            if m == fits.sufficient or (m < fits.sufficient and error <= TOLERABLE_ERROR * fits.best)
        }
        largest = {m: float(one[:, 0].mean()) for m, one in rates.items()}
        lowest = min(m for m in rates if math.isclose(largest[m], largest[fits.sufficient], rel_tol=AGREEMENT))
        return _averaged(rates[lowest], confidence_level)
    except Unsupported as reason:
        return LyapunovSpectrum(None, reason=str(reason))


def map_spectrum(
    step: Rule, start: Any, n: int = 10_000, *, jacobian: Rule | None = None, confidence_level: float = 0.95
) -> LyapunovSpectrum:
    """The exponents of the map state -> ``step(state)``, over `n` steps after n / 10 to settle.

    Without a `jacobian`, a function of the state too, derivatives are central differences.

    >>> map_spectrum(lambda x: 4 * x * (1 - x), 0.3).exponents.round(2).tolist()
    [0.69]
    """
    confidence_level = as_confidence_level(confidence_level)
    state, n = as_state(start), whole(n, "n", LEAST_STEPS)
    step, derivative = _checked(step, "step", jacobian, state)
    jacobians = _room(n + n // SETTLING, len(state))
    with np.errstate(all="ignore"):
        for i in progress(range(len(jacobians)), "steps"):
            jacobians[i], state = derivative(state), finite(step(state))
    return _averaged(stretching(finite(jacobians), tangent_frame(len(state), len(state)))[-n:], confidence_level)


def flow_spectrum(
    velocity: Rule, start: Any, duration: float, *, jacobian: Rule | None = None, confidence_level: float = 0.95
) -> LyapunovSpectrum:
    """The exponents of d state / dt = ``velocity(state)``, over `duration` after a tenth as long to settle.

    >>> flow_spectrum(lambda v: [-v[0] + v[1], -3 * v[1]], [1, 1], 50).exponents.round(2).tolist()
    [-1.0, -3.0]
    """
    confidence_level = as_confidence_level(confidence_level)
    state, duration = as_state(start), time_span(duration, "duration")
    velocity, derivative = _checked(velocity, "velocity", jacobian, state)
    d = len(state)

    def both(joined: Array, _: float) -> Array:
        return np.concatenate([velocity(joined[:d]), (derivative(joined[:d]) @ joined[d:].reshape(d, d)).ravel()])

    with np.errstate(all="ignore"):
        orbit = integrate(lambda y, _: velocity(y), state, np.linspace(0, duration / SETTLING, 50))
        rates = np.linalg.eigvals(finite(np.array([derivative(one) for one in orbit[25:]]))).real
        spread = duration * np.mean(np.maximum(rates.max(axis=1), 0) - rates.min(axis=1))
        n = max(math.ceil(min(spread / MOST_SPREAD, MAX_JACOBIANS)), LEAST_STEPS)
        state, times, jacobians = orbit[-1], np.array([0, duration / n]), _room(n + n // SETTLING, d)
        for i in progress(range(len(jacobians)), "steps"):
            end = integrate(both, np.append(state, np.eye(d)), times, tolerance=1e-8)[-1]
            state, jacobians[i] = end[:d], end[d:].reshape(d, d)
    return _averaged(stretching(jacobians, tangent_frame(d, d))[-n:] / times[1], confidence_level)


def _checked(rule: Rule, name: str, jacobian: Rule | None, start: Array) -> tuple[Rule, Rule]:
    """The rule and its derivative, as functions that give arrays of the right shapes."""
    d = len(start)
    for function, label, size in ((rule, name, d), (jacobian, "jacobian", d * d)):
        if function is None and label == "jacobian":
            continue
        if not callable(function):
            raise TypeError(f"{label} must be a function of the state, not {function!r}")
        with np.errstate(all="ignore"):  # an orbit that escapes gets its own error later
            given = np.size(function(start.copy()))
        if given != size:
            raise ValueError(f"{label} gives {given} numbers, but a state of {d} needs {size}")

    def apply(state: Array) -> Array:
        return np.array(rule(state.copy()), float).reshape(d)

    def differences(state: Array) -> Array:
        size = NUDGE * (np.abs(state).max() or 1)
        return np.array([(apply(state + step) - apply(state - step)) / (2 * size) for step in size * np.eye(d)]).T

    return apply, differences if jacobian is None else lambda state: np.asarray(jacobian(state), float).reshape(d, d)


def _room(steps: int, d: int) -> Array:
    if steps * d * d > MAX_JACOBIANS:
        raise ValueError(
            f"{steps:,} Jacobians of size {d} are past the limit of {MAX_JACOBIANS:,} numbers; shorten the run"
        )
    return np.empty((steps, d, d))


def _averaged(rates: Array, confidence_level: float) -> LyapunovSpectrum:
    with np.errstate(invalid="ignore"):  # a singular Jacobian gives minus infinity
        means, margins = mean_and_margin(rates, confidence_level)
    order, margins = np.argsort(-means), np.nan_to_num(margins)
    return LyapunovSpectrum(means[order], np.stack([means - margins, means + margins], axis=1)[order], len(rates))
