"""The variance of a series, scale by scale."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from cxkit._core.data.measurements import Measured, as_measured, standardized
from cxkit._core.options import real
from cxkit._core.results.style import readable
from cxkit._core.types import Array, NanPolicy, Seed, Series
from cxkit.series._plot import plot_wavelet_variance
from cxkit.series._spectral.gaps import filled
from cxkit.series._spectral.spectrum import chi_squared_interval, squared

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@readable
@dataclass(frozen=True, eq=False)
class WaveletVariance:
    """The part of the `variance` that lies at periods from each of the `scales` to twice that."""

    scales: Array
    variance: Array
    counts: Array = field(repr=False)

    @property
    def interval(self) -> tuple[Array, Array]:
        """At 95%, for each scale on its own, if the series is Gaussian."""
        return chi_squared_interval(self.variance, self.counts)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        return plot_wavelet_variance(self, ax)


def wavelet_variance(
    x: Series, *, wavelet: str = "db2", dt: float = 1.0, nan_policy: NanPolicy = "raise", rng: Seed = 0
) -> WaveletVariance:
    """The mean square of the wavelet coefficients at scales 2, 4, 8, ... (Percival 1995). It needs PyWavelets.

    Coefficients that reach past the end of a trial are left out. The default wavelet is blind to a linear trend.
    """
    dt = real(dt, "dt", above=0)
    measured, _, spread = standardized(as_measured(x, "x", nan_policy))
    levels = wavelet_details(filled(measured, rng), wavelet)
    if not levels:
        raise ValueError(f"x is too short for the wavelet {wavelet!r}")
    scales = 2.0 ** np.arange(1, len(levels) + 1)
    variance = np.array([np.mean(level**2) for level in levels]) / scales * squared(spread)
    return WaveletVariance(scales * dt, variance, np.array([len(level) for level in levels]))


def wavelet_details(measured: Measured, wavelet: str) -> list[Array]:
    """The coefficients of each level, finest first. Within a level, trials of one length keep their order."""
    pywt = _pywavelets()
    if wavelet not in pywt.wavelist(kind="discrete") or not pywt.Wavelet(wavelet).orthogonal:
        raise ValueError(f"wavelet must name an orthogonal wavelet, such as 'haar', 'db2' or 'sym4', not {wavelet!r}")
    taps = pywt.Wavelet(wavelet).dec_len
    levels: dict[int, list[Array]] = {}
    for smooth in measured.stacks():
        level = 0
        while smooth.shape[1] >= taps:
            inside = slice(taps // 2 - 1, smooth.shape[1] // 2)
            smooth, detail = (part[:, inside] for part in pywt.dwt(smooth, wavelet, "zero"))
            levels.setdefault(level := level + 1, []).append(detail[~np.isnan(detail)])
    return [joined for parts in levels.values() if len(joined := np.concatenate(parts))]


def _pywavelets() -> Any:
    try:
        return import_module("pywt")
    except ImportError:
        raise ImportError('wavelets need PyWavelets: pip install "cxkit[stats]"') from None
