"""The variance of a series, scale by scale."""

from dataclasses import dataclass, field

import numpy as np

from cxkit._core.data.series import as_measured, squared
from cxkit._core.options import time_span
from cxkit._core.results.intervals import as_confidence_level
from cxkit._core.results.style import readable
from cxkit._core.spectral.gaps import filled
from cxkit._core.spectral.wavelets import wavelet_details
from cxkit._core.types import Array, Axes, NanPolicy, Seed, Series
from cxkit.series._plot import plot_wavelets
from cxkit.series._spectral.spectrum import chi_squared_interval


@readable
@dataclass(frozen=True, eq=False)
class WaveletVariance:
    """The part of the `variance` that lies at periods from each of the `scales` to twice that."""

    scales: Array
    variance: Array
    counts: Array = field(repr=False)
    confidence_level: float = field(default=0.95, repr=False)

    @property
    def interval(self) -> tuple[Array, Array]:
        """For each scale on its own, if the series is Gaussian."""
        return chi_squared_interval(self.variance, self.counts, self.confidence_level)

    def plot(self, ax: Axes | None = None) -> Axes:
        return plot_wavelets(self.scales, self.variance, *self.interval, self.confidence_level, ax)


def wavelet_variance(
    x: Series,
    *,
    wavelet: str = "db2",
    dt: float = 1.0,
    confidence_level: float = 0.95,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
) -> WaveletVariance:
    """The mean square of the wavelet coefficients at scales 2, 4, 8, ... (Percival 1995). It needs PyWavelets.

    Coefficients that reach past the end of a trial are left out. The default wavelet is blind to a linear trend.
    """
    dt, confidence_level = time_span(dt, "dt"), as_confidence_level(confidence_level)
    measured, _, spread = as_measured(x, "x", nan_policy).standardized()
    levels = wavelet_details(filled(measured, rng), wavelet)
    if not levels:
        raise ValueError(f"x is too short for the wavelet {wavelet!r}")
    scales = 2.0 ** np.arange(1, len(levels) + 1)
    variance = np.array([np.mean(level**2) for level in levels]) / scales * squared(spread)
    return WaveletVariance(scales * dt, variance, np.array([len(level) for level in levels]), confidence_level)
