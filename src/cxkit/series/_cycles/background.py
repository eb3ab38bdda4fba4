"""The spectrum of what a fit leaves, against which a line is tested. Distances in frequency are in Fourier bins."""

import math
from typing import NamedTuple

import numpy as np

from cxkit._core.spectral.gaps import band_starts, with_gaps_filled
from cxkit._core.types import Array
from cxkit.series._cycles.waves import Fit, Record

#: A line is compared with this many bins on each side, and needs the fewest to be tested at all.
REACH, FEWEST_BINS = 32, 4
#: A bin is left out if fitted lines have taken all but this fraction of its noise.
LEAST_KEPT = 0.5
#: The slopes that the background may have on log-log axes, and a prior precision for them: 1 over their variance.
SLOPES, SLOPE_PRECISION = np.linspace(-3, 3, 61), 1 / 3
#: A longer record is padded to a length that transforms quickly.
PADDED_FROM = 20_000
#: Peaks are sought above the median of bands this fraction of their frequency wide, and of at least this many bins.
BAND_WIDTH, BAND_BINS = 0.1, 24
#: Noise reaches ln(n) times its mean power in one of n bins. A peak is worth a test if it is this much higher still,
#: with n the bins up to two octaves above it. None under LOWEST_PEAK can pass, which is a quick first sieve.
PEAK_MARGIN, LOWEST_PEAK = 4, 6


class Level(NamedTuple):
    """The power of the noise at some frequency, known as well as from the mean of so many `ordinates`."""

    power: float
    ordinates: float

    def pvalue(self, power: float) -> float:
        """Of an ordinate with this power, by the F distribution."""
        return math.exp(-self.ordinates * math.log1p(power / self.power / self.ordinates))


class Background:
    """What a fit leaves. It is prewhitened by an AR(1) filter, or red noise would leak over the whole spectrum."""

    def __init__(self, record: Record, fit: Fit) -> None:
        from scipy import fft

        left = fit.residual
        self.record, self.fit = record, fit
        if len(record.gaps):
            left = with_gaps_filled(left, record.present) * np.abs(left).max()
        self.memory = max(float(np.einsum("i,i", left[1:], left[:-1]) / (np.einsum("i,i", left, left) or 1)), 0)
        self.whitened = np.append(0, left[1:] - self.memory * left[:-1])
        self.whitened[1:] -= self.whitened[1:].mean()
        self.size = fft.next_fast_len(record.n, real=True) if record.n > PADDED_FROM else record.n
        self.transform = fft.rfft(self.whitened, self.size)
        self.power = self.transform.real**2 + self.transform.imag**2

    def response(self, frequency: Array | float) -> Array:
        return np.asarray(1 - self.memory * np.exp(-2j * np.pi * frequency))

    def level(self, frequency: float, beyond: float = 0) -> Level:
        """From a power law through the bins around, leaving out those that a trend or fitted lines have emptied."""
        centre, top = folded(frequency) * self.size, (self.size - 1) // 2
        first = max(min(int(centre) - REACH, top - 2 * REACH), min(self.fit.degree, 2), 1)
        bins = np.arange(first, min(max(int(centre) + REACH, 3 * REACH // 2), top) + 1)
        kept = 1 - (np.sinc(bins[:, None] - folded(self.fit.lines) * self.size) ** 2).sum(axis=1)
        usable = (kept > LEAST_KEPT) & (np.abs(bins - centre) > beyond)
        if usable.sum() < FEWEST_BINS:
            return Level(math.inf, 1)
        power, weights = self.power[bins[usable]] / kept[usable] + 1e-22 * self.size, kept[usable]
        x = np.log(bins[usable] / centre)
        mean = np.average(x, weights=weights)
        levels = np.average(power * np.exp(-np.outer(SLOPES, x - mean)), 1, weights)
        best = levels.argmin()
        variance = 1 / weights.sum() + mean**2 / (weights @ (x - mean) ** 2 + SLOPE_PRECISION)
        return Level(float(levels[best] * np.exp(-SLOPES[best] * mean)), float(1 / variance))

    def line_power(self, index: int) -> float:
        """What a fitted line would add to the spectrum."""
        record, line = self.record, self.fit.lines[index]
        amplitude = self.fit.amplitudes[index] * self.response(line)
        size = abs(amplitude)
        if len(record.gaps):
            # Gaps that recur, as weekends do, turn slow noise into a line. The filled residual then holds its opposite.
            size = min(size, abs(amplitude + record.transform(self.whitened, np.array([line]))[0] * 2 / record.n))
        return float((size * record.count / 2) ** 2)

    def line_pvalue(self, index: int) -> float:
        return self.level(self.fit.lines[index]).pvalue(self.line_power(index))

    def peaks(self) -> tuple[Array, Array]:
        """Frequencies worth a test, and their amplitudes. Differences of bins catch lines that fall between two."""
        between = np.abs(np.diff(self.transform, append=0)) ** 2 / 2
        height = np.maximum(self.power, between)
        starts = band_starts(len(height) - 1, BAND_WIDTH, BAND_BINS) + 1
        medians = [np.median(band[:: len(band) // 200 + 1]) for band in np.split(self.power, starts)[1:]]
        means = np.repeat(medians, np.diff(starts, append=len(height))) / math.log(2)  # the power is exponential
        bins = 1 + np.flatnonzero(height[1:] > LOWEST_PEAK * means)
        bins = bins[height[bins] > (PEAK_MARGIN + np.log(np.minimum(4 * bins, self.size))) * means[bins - 1]]
        bins = bins[height[bins] >= np.maximum(height[bins - 1], height[np.minimum(bins + 1, len(height) - 1)])]
        frequencies = np.minimum((bins + 0.5 * (between[bins] > self.power[bins])) / self.size, 0.5)
        return frequencies, np.sqrt(height[bins]) / np.abs(self.response(frequencies)) * 2 / self.record.count


def folded(frequency: Array | float) -> Array:
    """The alias from 0 to 1/2."""
    return np.asarray(np.abs(frequency - np.round(frequency)))
