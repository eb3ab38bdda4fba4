"""Power spectra."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cxkit._core.data.series import Measured, as_measured, squared
from cxkit._core.options import choice, time_span, whole
from cxkit._core.results.intervals import as_confidence_level, tails
from cxkit._core.results.style import readable
from cxkit._core.spectral.gaps import filled
from cxkit._core.types import Array, Axes, NanPolicy, Seed, Series
from cxkit.series._plot import plot_spectrum

#: The fewest samples in a segment, and in a default one. The default is the longest power of two that fits so many
#: times into the record.
SHORTEST, SHORTEST_DEFAULT, SEGMENTS_IN_RECORD = 4, 16, 4


@readable
@dataclass(frozen=True, eq=False)
class Spectrum:
    """One-sided `power` per unit of frequency, whose integral is the variance. `peak` is the strongest frequency."""

    frequencies: Array = field(repr=False)
    power: Array = field(repr=False)
    peak: float | None
    segment: int
    degrees_of_freedom: float
    confidence_level: float = field(default=0.95, repr=False)

    @property
    def interval(self) -> tuple[Array, Array]:
        """For each frequency on its own."""
        return chi_squared_interval(self.power, self.degrees_of_freedom, self.confidence_level)

    def plot(self, ax: Axes | None = None) -> Axes:
        return plot_spectrum(self.frequencies, self.power, *self.interval, self.confidence_level, ax)


def spectrum(
    x: Series,
    *,
    dt: float = 1.0,
    method: str = "welch",
    window: Any = "hann",
    segment: int | None = None,
    confidence_level: float = 0.95,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
) -> Spectrum:
    """The power spectrum, averaged over half-overlapping segments (Welch 1967) or as one windowed "periodogram".

    `segment` is in samples, by default the power of two that gives 7 to 15 segments. `window` is any that
    `scipy.signal.get_window` knows. Trials are averaged, and those under a quarter of a segment are left out.
    """
    dt, confidence_level = time_span(dt, "dt"), as_confidence_level(confidence_level)
    choice(method, "method", ("welch", "periodogram"))
    measured, _, spread = as_measured(x, "x", nan_policy).standardized()
    measured = filled(measured, rng)
    segment = _segment(measured, method, segment)
    by_length: dict[int, list[Array]] = {}
    for trial in measured.trials:
        if len(trial) >= max(segment // 4, SHORTEST):
            by_length.setdefault(len(trial), []).append(trial)
    parts = [_averaged(np.array(trials), segment, window) for trials in by_length.values()]
    freedom = sum(degrees for _, degrees in parts)
    power = np.sum([power * degrees for power, degrees in parts], axis=0) / freedom
    power[1 : (segment + 1) // 2] *= 2
    frequencies = np.fft.rfftfreq(segment, dt)
    peak = float(frequencies[1 + power[1:].argmax()]) if spread else None
    return Spectrum(frequencies, power * squared(spread) * dt, peak, segment, freedom, confidence_level)


def chi_squared_interval(variance: Array, freedom: Any, confidence_level: float) -> tuple[Array, Array]:
    from scipy.special import chdtri

    low, high = (variance * freedom / chdtri(freedom, tail) for tail in tails(confidence_level))
    return low, high


def _segment(measured: Measured, method: str, segment: int | None) -> int:
    longest = measured.longest
    if longest < SHORTEST:
        raise ValueError(f"a spectrum needs at least {SHORTEST} samples in a row, but x has {longest}")
    if method == "periodogram":
        if segment is not None:
            raise ValueError('a periodogram has no segments; leave out segment, or pass method="welch"')
        return longest
    if segment is not None:
        return whole(segment, "segment", SHORTEST, longest)
    return min(longest, max(SHORTEST_DEFAULT, 1 << (len(measured) // SEGMENTS_IN_RECORD).bit_length() >> 1))


def _averaged(rows: Array, segment: int, window: Any) -> tuple[Array, float]:
    """The mean two-sided periodogram of the rows' segments, and its degrees of freedom."""
    from scipy import fft

    length = min(segment, rows.shape[1])
    if isinstance(window, str) and window == "hann":  # scipy.signal is slow to import
        taper = np.hanning(length + 1)[:-1]
    else:
        from scipy.signal import get_window

        with np.errstate(all="ignore"):
            taper = np.asarray(get_window(window, length), float)
        if not 0 < taper @ taper < np.inf:
            raise ValueError(f"window must give finite weights that are not all 0, but {window!r} does not")
    step = length - length // 2
    pieces = np.lib.stride_tricks.sliding_window_view(rows, length, axis=1)[:, ::step]
    transforms = fft.rfft((pieces - pieces.mean(axis=2, keepdims=True)) * taper, segment)
    energy, count = taper @ taper, pieces.shape[1]
    overlap = (taper[step:] @ taper[: length - step] / energy) ** 2
    freedom = 2 * len(rows) * count / (1 + 2 * overlap * (1 - 1 / count))
    return (transforms.real**2 + transforms.imag**2).mean(axis=(0, 1)) / energy, float(freedom)
