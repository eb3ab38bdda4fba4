"""Oscillations that drift in phase: the peaks of an autoregression's spectrum, sought an octave at a time."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cxkit._core.data.series import Measured
from cxkit._core.results.estimate import Estimate
from cxkit._core.results.intervals import symmetric_interval
from cxkit._core.types import Array
from cxkit.report._measurements.cosines import Bands, autocovariances, autoregressions, banded_products

BAND_WIDTH = 0.005
#: The spectrum is halved while this many cosines remain. A model's own is searched at so many frequencies.
FEWEST_COSINES, GRID = 48, 512
#: An oscillation turns this often in the longest trial, and is slower than a period of SHORTEST_PERIOD samples, below
#: which a series only alternates.
FEWEST_TURNS, SHORTEST_PERIOD = 4, 2.5
#: A peak is this many times as high as the spectrum on either side, and higher by so many standard errors.
PROMINENCE, PROMINENCE_ERRORS = 2.5, 3.5
#: A slow resonance rises little above the spectrum below it. Any peak counts if a model of at most SIMPLE_ORDER has a
#: pole of this modulus, whose angle is so many standard errors from 0.
SIMPLE_ORDER, RESONANT_MODULUS, ANGLE_ERRORS = 3, 0.9, 5
#: Frequencies within this fraction of each other, or of a multiple, are one oscillation and its harmonics.
SAME, HARMONIC = 0.25, 0.1
#: At most so many are named, and none with under this fraction of the power of the strongest.
MOST, LEAST_POWER = 3, 0.1


class Peak(NamedTuple):
    """A pole's `frequency` with its standard `error`, its `height`, the `power` around it, and its model's `order`."""

    frequency: float
    error: float
    height: float
    power: float
    order: int


class Spectrum(NamedTuple):
    """The periodogram in `bands`, and the `periods` of its oscillations in samples, the strongest first."""

    bands: Bands
    power: Array
    periods: list[Estimate]


def oscillations(residual: Measured) -> Spectrum:
    bands, products = banded_products(residual.having(residual.values[:, None]), BAND_WIDTH)
    power = products[:, 0, 0] / bands.counts
    observed = min(residual.count / bands.counts.sum(), 1)
    peaks: list[Peak] = []
    top = 0.5
    while size := int(np.searchsorted(bands.frequencies, top)):
        if top < 0.5 and (bands.counts[:size].sum() < FEWEST_COSINES or top * residual.longest < 2 * FEWEST_TURNS):
            break
        peaks += _peaks(bands.first(size), power[:size], observed, 2 * bands.edges[size])
        top /= 2
    peaks = [peak for peak in peaks if FEWEST_TURNS / residual.longest < peak.frequency < 1 / SHORTEST_PERIOD]
    peaks = [peak for peak in peaks if _tops_the_quicker_waves(peak, bands, power)]
    return Spectrum(bands, power, [_period(peak) for peak in _distinct(peaks)])


def _peaks(bands: Bands, power: Array, observed: float, scale: float) -> Iterator[Peak]:
    """Of the slowest bands. `scale` turns their frequencies back into cycles a sample."""
    n, covariances = bands.counts.sum() * observed, autocovariances(bands, power)
    padded, (order,) = autoregressions(covariances[None], n)
    if order < 2:
        return
    coefficients, lags = padded[0, :order], np.arange(1, order + 1)
    variance = covariances[0] - coefficients @ covariances[lags]
    uncertainty = np.linalg.pinv(covariances[np.abs(lags - lags[:, None])], hermitian=True) * abs(variance) / n

    def error(gradient: Array) -> float:
        return math.sqrt(abs(gradient @ uncertainty @ gradient))

    grid = np.linspace(0, 0.5, GRID)
    waves = np.exp(-2j * np.pi * np.outer(grid, lags))
    response = 1 - waves @ coefficients
    heights, gradients = -2 * np.log(np.abs(response)), 2 * (waves / response[:, None]).real
    polynomial = np.append(1, -coefficients)
    poles = np.roots(polynomial)
    for top in (1 + np.flatnonzero((heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:]))).tolist():
        pole = poles[np.abs(poles - np.exp(2j * np.pi * grid[top])).argmin()]
        angle = float(np.angle(pole))
        angle_error = error((pole ** (order - lags - 1) / np.polyval(np.polyder(polynomial), pole)).imag)
        stands_out = all(
            heights[top] - heights[base]
            > max(math.log(PROMINENCE), PROMINENCE_ERRORS * error(gradients[top] - gradients[base]))
            for base in _bases(heights, top)
        )
        resonates = order <= SIMPLE_ORDER and scale == 1 and abs(pole) > RESONANT_MODULUS
        if angle > ANGLE_ERRORS * angle_error and (stands_out or resonates):
            frequency = angle / (2 * np.pi)
            near = np.abs(bands.frequencies / frequency - 1) < SAME
            spread = math.hypot(angle_error / (2 * np.pi), BAND_WIDTH * frequency / math.sqrt(12))
            height = variance * math.exp(heights[top])
            yield Peak(frequency * scale, spread * scale, height, float(power[near] @ bands.counts[near]), order)


def _bases(heights: Array, top: int) -> Iterator[int]:
    """On each side of a peak, the lowest point before the spectrum rises above it again."""
    for side in (np.arange(top - 1, -1, -1), np.arange(top + 1, len(heights))):
        before = side[np.maximum.accumulate(heights[side]) <= heights[top]]
        yield int(before[heights[before].argmin()])


def _tops_the_quicker_waves(peak: Peak, bands: Bands, power: Array) -> bool:
    """A hump on a spectrum that rises with frequency shows as no rhythm in the series."""
    quicker = bands.frequencies > min((1 + SAME) * peak.frequency, bands.frequencies[-2])
    return bool(peak.height > PROMINENCE * np.average(power[quicker], weights=bands.counts[quicker]))


def _distinct(peaks: list[Peak]) -> list[Peak]:
    """Several octaves show one peak. The simplest model of it is kept, and then no harmonic of a stronger peak."""
    simplest: list[Peak] = []
    for peak in sorted(peaks, key=lambda one: one.order):
        if all(abs(math.log(peak.frequency / other.frequency)) > SAME for other in simplest):
            simplest.append(peak)
    kept: list[Peak] = []
    for peak in sorted(simplest, key=lambda one: -one.power):
        ratios = np.array([peak.frequency / other.frequency for other in kept])
        is_harmonic = (np.abs(ratios - ratios.round()) < HARMONIC * ratios.round()).any()
        if not kept or (peak.power > LEAST_POWER * kept[0].power and not is_harmonic):
            kept.append(peak)
    return kept[:MOST]


def _period(peak: Peak) -> Estimate:
    low, high = symmetric_interval(peak.frequency, peak.error, 0.95)
    return Estimate(1 / peak.frequency, (1 / high, 1 / low))
