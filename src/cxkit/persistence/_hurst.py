"""The Hurst exponent, by any of seven methods."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from cxkit._core.data.series import Measured, as_measured, as_varying, squared
from cxkit._core.options import choice, wholes
from cxkit._core.results.estimate import Estimate
from cxkit._core.results.intervals import as_confidence_level
from cxkit._core.types import Array, Axes, NanPolicy, Seed, Series
from cxkit.persistence import _curves
from cxkit.persistence._cleaning import irregular, split_at_steps, without_outliers
from cxkit.persistence._exponents import convert_exponent
from cxkit.persistence._fitting import CurveFit, without_gaps
from cxkit.persistence._periodogram import differenced
from cxkit.persistence._plot import SpectralFit, plot_curve, plot_spectral_fit
from cxkit.persistence._rivals import judged
from cxkit.persistence._whittle import DOUBTED, Whittle
from cxkit.series import Scaling

CURVES: dict[str, _curves.Curve] = {
    "dfa": _curves.Detrended(),
    "rs": _curves.RescaledRange(),
    "semivariogram": _curves.Semivariogram(),
    "spectral": _curves.Spectral(),
    "wavelet": _curves.Wavelet(),
    "autocorrelation": _curves.Autocorrelation(),
}
#: The scaling range must come within this factor of the largest scale.
SHORTFALL = 4
#: A value this near the lowest H that a method measures is a saturated one. DFA of order 1 saturates at 2.
LOW_MARGIN, DFA_LIMIT = 0.01, 1.95
#: A method for noises may overshoot 1 by this much through sampling error.
OVERSHOOT = 0.1
#: An H within this many standard errors of 0.5 needs no note that short memory could give it.
CLEAR_ERRORS = 2
NOTHING_LEFT = "nothing is left once the cycles and trend are out"


@dataclass(frozen=True, eq=False, repr=False)
class Hurst(Estimate):
    """`value` is H for fractional noise, 1 + H for its running sum, and None if the data do not support one.

    `fit_range` holds the least and greatest scale used, in samples.
    """

    method: str
    fit_range: tuple[int, int] | None
    curve: Scaling | SpectralFit

    @property
    def note(self) -> str:
        """The `notes` and any `reason`, as one text."""
        last = [f"{self.reason[0].upper()}{self.reason[1:]}."] if self.reason else []
        return " ".join([*self.notes, *last])

    def _details(self) -> list[str]:
        return (
            [f"by {self.method} over scales {self.fit_range[0]:,} to {self.fit_range[1]:,}"] if self.fit_range else []
        )

    def to(self, exponent: str) -> float | None:
        """The value under another name, as for `convert_exponent`."""
        return None if self.value is None else float(convert_exponent(self.value, "hurst", exponent))

    def plot(self, ax: Axes | None = None) -> Axes:
        if isinstance(self.curve, Scaling):
            return plot_curve(self.curve, CURVES[self.method].label, ax)
        return plot_spectral_fit(self.curve, ax)


def hurst(
    x: Series,
    *,
    method: str = "whittle",
    scales: Any = None,
    n_resamples: int = 200,
    confidence_level: float = 0.95,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
) -> Hurst:
    """The Hurst exponent with its interval: 0.5 without long memory, and 1.5 for a random walk.

    "whittle" fits the spectrum of fractional noise by likelihood, without outliers and steps. If that does not fit,
    it takes out any strict cycle or trend, and then keeps to the low frequencies. Its interval allows for short
    memory, and reaches 0.5 if that alone could give the series.

    "dfa", "rs", "semivariogram", "spectral", "wavelet" and
    "autocorrelation" fit a curve over `scales`, and take their intervals from simulated fractional noise. All but
    "dfa" take their bias from it too.

    >>> from cxkit.persistence import fgn
    >>> print(f"{hurst(fgn(100_000, 0.8, rng=0)).value:.2f}")
    0.80
    """
    choice(method, "method", ("whittle", *CURVES))
    confidence_level = as_confidence_level(confidence_level)
    measured, _ = as_varying(x, "x", nan_policy)
    if method != "whittle":
        estimate = partial(_by_curve, method, scales, n_resamples, confidence_level, rng)
        found = estimate(measured)
        # A cycle bends the curve, and its own steep slope is no exponent.
        if found.value is None or found.notes or _falls_short(found):
            rest, notes = irregular(measured)
            if rest is None:
                found = _no_estimate(method, NOTHING_LEFT, found.curve)
            elif rest is not measured:
                found = estimate(rest)
            found = replace(found, notes=notes + found.notes)
    elif scales is None:
        found = _by_likelihood(measured, confidence_level, rng)
    else:
        raise ValueError('the method "whittle" chooses its own frequencies; leave out scales, or choose another method')
    return replace(found, confidence_level=confidence_level)


def semivariogram(x: Series, lags: Any, *, nan_policy: NanPolicy = "raise") -> Array:
    """Half the mean square of x[t + k] - x[t] for each lag k, over the pairs within trials. NaN if there is none.

    >>> semivariogram([0, 1, 2, 3], [1, 2]).round(6).tolist()
    [0.5, 2.0]
    """
    measured, _, spread = as_measured(x, "x", nan_policy).standardized()
    stacks = measured.stacks()
    halves = (_curves.half_squares(stacks, lag) if lag else np.zeros(1) for lag in wholes(lags, "lags", 0))
    return np.array([one.mean() * squared(spread) if len(one) else math.nan for one in halves])


def _by_likelihood(measured: Measured, confidence_level: float, rng: Seed) -> Hurst:
    measured, notes = without_outliers(measured)
    whittle = Whittle(measured)
    # Steps raise H, and spoil the fit of a series that has little memory.
    if whittle.whole.value > 0.5 or whittle.whole.pvalue < DOUBTED:
        measured, steps = split_at_steps(measured)
        if steps and all(np.nanmin(trial) == np.nanmax(trial) for trial in measured.trials):
            return _no_estimate("whittle", "nothing is left once the steps are out", whittle.whole.picture(None), steps)
        whittle, notes = Whittle(measured) if steps else whittle, notes + steps
    # A strong cycle or trend can pass for a motion, and a narrow line can hide in an octave.
    if whittle.whole.pvalue < DOUBTED or whittle.whole.value > 1 or whittle.whole.has_line:
        rest, cycles = irregular(measured)
        notes += cycles
        if rest is None:
            return _no_estimate("whittle", NOTHING_LEFT, whittle.whole.picture(None), notes)
        whittle, measured = whittle if rest is measured else Whittle(rest), rest
    fit = whittle.best()
    if fit is None or fit.pinned:
        reason = (
            "the spectrum is not a power law at low frequencies"
            if fit is None
            else f"the spectrum needs an exponent beyond {fit.value:.1f}, where the model ends"
        )
        return _no_estimate("whittle", reason, whittle.whole.picture(None), notes)
    shortest, longest = (round(1 / one) for one in fit.bands.frequencies[[-1, 0]])
    if fit is not whittle.whole:
        notes += (f"Periods under {shortest} samples scale differently, and are left out.",)
    value, interval, short, spectrum = judged(fit, measured, confidence_level, rng)
    if short and value > 1:
        reason = "the series is too short to tell a motion from short memory that fades slowly"
        return _no_estimate("whittle", reason, fit.picture(None), notes)
    if spectrum is not None:
        notes += ("The estimate allows for short memory on top.",)
    elif short and abs(value - 0.5) > CLEAR_ERRORS * fit.standard_error():
        notes += ("Short memory alone could give this series, so the interval reaches 0.5.",)
    picture = fit.picture(f"H = {value:.2f}", spectrum)
    return Hurst(value, interval, "whittle", (shortest, longest), picture, notes=notes + _motion(value))


def _by_curve(
    method: str, scales: Any, n_resamples: int, confidence_level: float, rng: Seed, measured: Measured
) -> Hurst:
    curve, measured, steps = CURVES[method], without_gaps(measured, rng), 0
    least, most = curve.valid[0], DFA_LIMIT if method == "dfa" else curve.valid[1]
    if most <= 1:
        whittle = Whittle(measured)
        if (whittle.best() or whittle.whole).family.differences:
            measured, steps = differenced(measured).standardized()[0], 1
    fit = CurveFit.of(measured, curve, scales, n_resamples, rng)
    if not (fit.chosen and fit.fit_range) or fit.fit_range[1] * SHORTFALL < fit.scales[-1] or (fit.means < 0).any():
        return _no_estimate(method, "no scaling range reaches the largest scales", fit.scaling)
    if method == "dfa":
        value, (low, high) = fit.chosen.slope, fit.covering(fit.chosen, confidence_level)
    else:
        value, (low, high) = fit.unbiased(fit.chosen, confidence_level, invert=True)
    if not least + LOW_MARGIN < value < most + OVERSHOOT * (most == 1) or not math.isfinite(low):
        return _no_estimate(method, f"this method measures H from {least + steps:g} to {most + steps:g}", fit.scaling)
    notes = (f"Scales under {fit.fit_range[0]} have another slope, and are left out.",) if fit.chosen.start else ()
    value, interval = value + steps, (low + steps, high + steps)
    return Hurst(value, interval, method, fit.fit_range, fit.scaling, notes=notes + _motion(value))


def _no_estimate(method: str, reason: str, curve: Scaling | SpectralFit, notes: tuple[str, ...] = ()) -> Hurst:
    return Hurst(None, None, method, None, curve, notes=notes, reason=reason)


def _falls_short(found: Hurst) -> bool:
    return isinstance(found.curve, Scaling) and found.curve.ranges[-1].stop < len(found.curve.x)


def _motion(value: float) -> tuple[str, ...]:
    return (f"Above 1 the series is not stationary; its steps have H = {value - 1:.2f}.",) if value > 1 else ()
