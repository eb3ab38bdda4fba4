"""The Hurst exponent, by any of seven methods."""

import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cxkit._core.data.series import Measured, as_measured, as_varying
from cxkit._core.data.trials import Trials
from cxkit._core.options import choice, wholes
from cxkit._core.results.style import readable
from cxkit._core.types import Array, Interval, NanPolicy, Seed, Series
from cxkit.persistence import _curves
from cxkit.persistence._exponents import convert_exponent
from cxkit.persistence._fitting import CurveFit, without_gaps
from cxkit.persistence._periodogram import differenced
from cxkit.persistence._plot import SpectralFit, plot_curve, plot_spectral_fit
from cxkit.persistence._whittle import REFUSED, Whittle
from cxkit.series import Scaling, decompose
from cxkit.series._spectral.spectrum import squared

if TYPE_CHECKING:
    from matplotlib.axes import Axes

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


@readable
@dataclass(frozen=True, eq=False)
class Hurst:
    """`value` is H for fractional noise, 1 + H for its running sum, and None if the data do not support one.

    `fit_range` holds the least and greatest scale used, in samples. `note` says what limits the result.
    """

    value: float | None
    interval: Interval | None
    method: str
    fit_range: tuple[int, int] | None
    note: str
    curve: Scaling | SpectralFit = field(repr=False)

    def to(self, exponent: str) -> float | None:
        """The value under another name, as for `convert_exponent`."""
        return None if self.value is None else float(convert_exponent(self.value, "hurst", exponent))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        if isinstance(self.curve, Scaling):
            return plot_curve(self.curve, CURVES[self.method].label, ax)
        return plot_spectral_fit(self.curve, ax)


def hurst(
    x: Series,
    *,
    method: str = "whittle",
    scales: Any = None,
    n_resamples: int = 200,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
) -> Hurst:
    """The Hurst exponent with a 95% interval: 0.5 without long memory, and 1.5 for a random walk.

    "whittle" fits the spectrum of fractional noise by likelihood. If that does not fit, it takes out any strict cycle
    or trend, and then keeps to the low frequencies. "dfa", "rs", "semivariogram", "spectral", "wavelet" and
    "autocorrelation" fit a curve over `scales`, and take their intervals from simulated fractional noise. All but
    "dfa" take their bias from it too.

    >>> from cxkit.persistence import fgn
    >>> print(f"{hurst(fgn(100_000, 0.8, rng=0)).value:.2f}")
    0.80
    """
    choice(method, "method", ("whittle", *CURVES))
    measured, _ = as_varying(x, "x", nan_policy)
    if method != "whittle":
        found, note = _by_curve(measured, method, scales, n_resamples, rng), ""
        # A cycle bends the curve, and its own steep slope is no exponent.
        if found.value is None or found.value > 1 or found.note or _falls_short(found):
            rest, note = irregular(measured)
            if rest is None:
                return Hurst(None, None, method, None, f"{note} Nothing is left.", found.curve)
            found = found if rest is measured else _by_curve(rest, method, scales, n_resamples, rng)
        return replace(found, note=f"{note} {found.note}".strip())
    if scales is not None:
        raise ValueError('the method "whittle" chooses its own frequencies; leave out scales, or choose another method')
    return _by_likelihood(measured)


def semivariogram(x: Series, lags: Any, *, nan_policy: NanPolicy = "raise") -> Array:
    """Half the mean square of x[t + k] - x[t] for each lag k, over the pairs within trials. NaN if there is none.

    >>> semivariogram([0, 1, 2, 3], [1, 2]).round(6).tolist()
    [0.5, 2.0]
    """
    measured, _, spread = as_measured(x, "x", nan_policy).standardized()
    stacks = measured.stacks()
    halves = (_curves.half_squares(stacks, lag) if lag else np.zeros(1) for lag in wholes(lags, "lags", 0))
    return np.array([one.mean() * squared(spread) if len(one) else math.nan for one in halves])


def irregular(measured: Measured) -> tuple[Measured | None, str]:
    """The series less its strict cycles and trend, or None if nothing is left; and a sentence on what went."""
    found = decompose(Trials(tuple(measured.trials)), nan_policy="omit")
    gone = ["a trend"] * bool(found.trends) + [f"a cycle of period {one.period:.4g}" for one in found.cycles[:3]]
    if not gone:
        return measured, ""
    rest, _, spread = Measured(np.concatenate(list(found.residual)), list(map(len, found.residual))).standardized()
    return rest if spread else None, f"Took out {' and '.join(gone)}{' and more' * (len(found.cycles) > 3)}."


def _by_likelihood(measured: Measured) -> Hurst:
    whittle, notes = Whittle(measured), []
    # A strong cycle or trend can pass for a motion, and a narrow line can hide in an octave.
    if whittle.whole.chance < 0.05 or whittle.whole.value > 1 or whittle.whole.has_line:
        rest, note = irregular(measured)
        if rest is None:
            return Hurst(None, None, "whittle", None, f"{note} Nothing is left.", whittle.whole.picture(None))
        if rest is not measured:
            whittle, notes = Whittle(rest), [note]
    fit = whittle.whole if whittle.whole.chance > REFUSED else whittle.slow()
    if fit is None or fit.pinned:
        notes.append(
            "No scaling range: the spectrum is not a power law at low frequencies."
            if fit is None
            else f"No estimate: the spectrum needs an exponent beyond {fit.value:.1f}, where the model ends."
        )
        return Hurst(None, None, "whittle", None, " ".join(notes), whittle.whole.picture(None))
    shortest, longest = (round(1 / one) for one in fit.bands.frequencies[[-1, 0]])
    if fit is not whittle.whole:
        notes.append(f"Periods under {shortest} samples follow another law, and are left out.")
    if fit.value > 1:
        notes.append(_motion(fit.value))
    picture = fit.picture(f"H = {fit.value:.2f}")
    return Hurst(fit.value, fit.interval(), "whittle", (shortest, longest), " ".join(notes), picture)


def _by_curve(measured: Measured, method: str, scales: Any, n_resamples: int, rng: Seed) -> Hurst:
    curve, measured, steps = CURVES[method], without_gaps(measured, rng), 0
    if curve.valid[1] <= 1:
        whittle = Whittle(measured)
        pilot = whittle.whole if whittle.whole.chance > REFUSED else whittle.slow() or whittle.whole
        if pilot.family.differences:
            measured, steps = differenced(measured).standardized()[0], 1
    fit = CurveFit.of(measured, curve, scales, n_resamples, rng)
    if not (fit.chosen and fit.fit_range) or fit.fit_range[1] * SHORTFALL < fit.scales[-1] or (fit.means < 0).any():
        return Hurst(None, None, method, None, "No scaling range reaches the largest scales.", fit.scaling)
    value, (low, high) = fit.unbiased(fit.chosen, invert=method != "dfa")
    if method == "dfa":
        value, (low, high) = fit.chosen.slope, fit.covering(fit.chosen)
    least, most = curve.valid[0], 1.95 if method == "dfa" else curve.valid[1]
    if not least + 0.01 < value < most + 0.1 * (most == 1) or not math.isfinite(low):
        note = f"No estimate: this method measures H from {least + steps:g} to {most + steps:g}."
        return Hurst(None, None, method, None, note, fit.scaling)
    notes = [f"Scales under {fit.fit_range[0]} follow another law, and are left out."] * (fit.chosen.start > 0)
    notes += [_motion(value + steps)] * (value + steps > 1)
    return Hurst(value + steps, (low + steps, high + steps), method, fit.fit_range, " ".join(notes), fit.scaling)


def _falls_short(found: Hurst) -> bool:
    return isinstance(found.curve, Scaling) and found.curve.ranges[-1].stop < len(found.curve.x)


def _motion(value: float) -> str:
    return f"Above 1 the series is not stationary; its steps have H = {value - 1:.2f}."
