"""Finds strict cycles: lines in the spectrum that stand above their surroundings and keep their phase."""

import math
from typing import NamedTuple

import numpy as np

from cxkit._core.spectral.gaps import band_starts, with_gaps_filled
from cxkit._core.types import Array
from cxkit.series._cycles.waves import Comb, Fit, Record

MAX_CYCLES = 12
MAX_HARMONICS = 100
#: The fewest turns that a cycle makes in the record.
FEWEST_TURNS = 2.5
#: A line is compared with this many Fourier bins on each side. The nearest few show whether its phase wanders.
REACH, NEAR = 32, 4
#: Peaks that may fail before the search ends.
PATIENCE = 5


class Level(NamedTuple):
    """The power of the noise at some frequency, known as well as from the mean of so many `ordinates`."""

    power: float
    ordinates: float

    def chance(self, power: float) -> float:
        """That noise alone gives this much."""
        return math.exp(-self.ordinates * math.log1p(power / self.power / self.ordinates))


class Noise:
    """What a fit leaves. A filter of first order flattens it, or red noise would leak over the whole spectrum."""

    def __init__(self, record: Record, fit: Fit) -> None:
        from scipy import fft

        left = fit.residual
        self.record, self.fit = record, fit
        if len(record.gaps):
            left = with_gaps_filled(left, record.present) * np.abs(left).max()
        self.memory = max(float(np.einsum("i,i", left[1:], left[:-1]) / (np.einsum("i,i", left, left) or 1)), 0)
        self.flat = np.append(0, left[1:] - self.memory * left[:-1])
        self.flat[1:] -= self.flat[1:].mean()
        self.size = fft.next_fast_len(record.n, real=True) if record.n > 20_000 else record.n
        self.transform = fft.rfft(self.flat, self.size)
        self.power = self.transform.real**2 + self.transform.imag**2

    def response(self, frequency: Array | float) -> Array:
        return np.asarray(1 - self.memory * np.exp(-2j * np.pi * frequency))

    def level(self, frequency: float, beyond: float = 0) -> Level:
        """From a power law through the bins around, leaving out those that fitted lines have emptied."""
        centre, top = _folded(frequency) * self.size, (self.size - 1) // 2
        first = max(min(int(centre) - REACH, top - 2 * REACH), min(len(self.fit.polynomial) - 1, 2), 1)
        bins = np.arange(first, min(max(int(centre) + REACH, 3 * REACH // 2), top) + 1)
        lines = _folded(self.fit.lines) * self.size
        kept = 1 - (np.sinc(bins[:, None] - lines) ** 2).sum(axis=1)
        usable = (kept > 0.5) & (np.abs(bins - centre) > beyond)
        if usable.sum() < 4:
            return Level(math.inf, 1)
        power, weights = self.power[bins[usable]] / kept[usable] + 1e-22 * self.size, kept[usable]
        x = np.log(bins[usable] / centre)
        mean = np.average(x, weights=weights)
        levels = np.average(power * np.exp(-np.outer(slopes := np.linspace(-3, 3, 61), x - mean)), 1, weights)
        best = levels.argmin()
        # Far from zero frequency the slopes allowed are slight, and add no doubt.
        doubt = 1 / weights.sum() + mean**2 / (weights @ (x - mean) ** 2 + 1 / 3)
        return Level(float(levels[best] * np.exp(-slopes[best] * mean)), float(1 / doubt))

    def line_power(self, index: int) -> float:
        """What a fitted line would add to the spectrum."""
        amplitude = self.fit.amplitudes[index] * self.response(self.fit.lines[index])
        return float(abs(amplitude * self.record.count / 2) ** 2)

    def peaks(self) -> tuple[Array, Array]:
        """Frequencies worth a test, and their amplitudes. Differences of bins catch lines that fall between two."""
        between = np.abs(np.diff(self.transform, append=0)) ** 2 / 2
        height = np.maximum(self.power, between)
        starts = band_starts(len(height) - 1, 0.1, 24) + 1
        medians = [np.median(band[:: len(band) // 200 + 1]) for band in np.split(self.power, starts)[1:]]
        floor = np.repeat(medians, np.diff(starts, prepend=0, append=len(height))[1:]) / math.log(2)
        bins = 1 + np.flatnonzero(height[1:] > 6 * floor)
        bins = bins[height[bins] > (4 + np.minimum(np.log(4 * bins), math.log(self.size))) * floor[bins - 1]]
        bins = bins[
            (height[bins] >= height[bins - 1]) & (height[bins] >= height[np.minimum(bins + 1, len(height) - 1)])
        ]
        frequencies = np.minimum((bins + 0.5 * (between[bins] > self.power[bins])) / self.size, 0.5)
        return frequencies, np.sqrt(height[bins]) / np.abs(self.response(frequencies)) * 2 / self.record.count


def find_cycles(record: Record, fit: Fit, alpha: float) -> Fit:
    """Add cycles to `fit` while any passes. The chance that noise alone gives one is about `alpha`."""
    if record.count < 16:
        return fit
    failed: list[float] = []
    noise = Noise(record, fit)
    while len(failed) < PATIENCE and len(fit.combs) < MAX_CYCLES:
        frequency = _next_peak(noise, failed)
        if frequency is None:
            break
        found = _tested(noise, frequency, alpha)
        if found is None:
            failed.append(frequency)
        else:
            noise = _with_harmonics(found, alpha)
            fit = noise.fit
            # A peak may have failed only because this line was near.
            failed = [one for one in failed if np.abs(one - fit.lines).min() * record.n > REACH]
    return fit


def known_cycles(record: Record, fit: Fit, frequencies: list[float], alpha: float) -> Fit:
    """Add those of the given cycles that the record shows. With no search to pay for, weaker ones pass."""
    degree = len(fit.polynomial) - 1
    for frequency in sorted(frequencies, reverse=True):
        if frequency * record.n < 1.95 or record.count < 16 or (np.abs(fit.lines - frequency) * record.n < 1).any():
            continue
        noise = Noise(record, record.fit(degree, (*fit.combs, Comb(frequency, (1,), fixed=True)), fit))
        if noise.level(frequency).chance(noise.line_power(-1)) < alpha / len(frequencies):
            fit = _with_harmonics(noise, alpha).fit
    return fit


def _folded(frequency: Array | float) -> Array:
    return np.asarray(np.abs(frequency - np.round(frequency)))


def _next_peak(noise: Noise, failed: list[float]) -> float | None:
    """The slowest of the strongest, which is the likeliest to be a fundamental."""
    n, fit = noise.record.n, noise.fit
    frequencies, amplitudes = noise.peaks()
    # Below this lie the rounding errors and aliases of the cycles already found.
    tails = [2 * np.abs(part[-3:]).max() for part in fit.parts() if len(part) >= 20]
    least = max(1e-3 * np.abs(fit.amplitudes).max(initial=0), 1e-9, *tails)
    allowed = (frequencies * n >= FEWEST_TURNS - 0.5) & (amplitudes > least)
    for taken, distance in ((_folded(fit.lines), 1.2), (failed, NEAR)):
        for one in taken:
            allowed &= np.abs(frequencies - one) * n > distance
    if not allowed.any():
        return None
    return float(frequencies[allowed & (amplitudes >= 0.6 * amplitudes[allowed].max())].min())


def _added(noise: Noise, frequency: float) -> Fit:
    """The fit with a new line at the top of this peak."""
    record, fit = noise.record, noise.fit
    grid = np.minimum(frequency + np.linspace(-0.75, 0.75, 13) / record.n, 0.5)
    top = float(grid[np.abs(record.transform(noise.flat, grid)).argmax()])
    top = 0.5 if (0.5 - top) * record.n < 0.3 else top
    return record.fit(len(fit.polynomial) - 1, (*fit.combs, Comb(top, (1,))), fit, tune=True)


def _tested(before: Noise, frequency: float, alpha: float) -> Noise | None:
    record, index = before.record, len(before.fit.amplitudes)
    fit = _added(before, frequency)
    frequency = fit.combs[-1].frequency
    turns = frequency * record.n
    if turns < FEWEST_TURNS or (np.abs(_folded(fit.lines[:index]) - frequency) * record.n < 0.8).any():
        return None
    # Half of the risk is spread evenly over frequencies and half over octaves, since slow cycles are the commoner.
    # The search between the bins triples the number of tries.
    needed = alpha / 3 * (1 / record.n + 0.5 / (turns * math.log(record.n / 2 / FEWEST_TURNS)))
    noise = Noise(record, fit)
    judge, price = noise, 1
    if noise.level(frequency).chance(noise.line_power(index)) > needed and turns < REACH:
        # Its own harmonics may be what raises the level.
        numbers = tuple(range(1, int(min(2 * REACH / turns, 0.5 / frequency)) + 1))
        combs = (*fit.combs[:-1], Comb(frequency, numbers or (1,)))
        judge, price = Noise(record, record.fit(len(fit.polynomial) - 1, combs, fit, tune=True)), 30
    if judge.level(frequency).chance(judge.line_power(index)) * price > needed:
        return None
    if _is_oscillator(judge, index):
        return None
    return judge if _keeps_phase(judge, index) else _with_companions(noise, index)


def _keeps_phase(noise: Noise, index: int) -> bool:
    """A wandering phase leaves power beside the line, in quadrature with it. A changing amplitude does not."""
    from scipy.special import fdtrc

    record, frequency = noise.record, float(noise.fit.lines[index])
    turns = frequency * record.n
    if turns < NEAR + 2 or record.n / 2 - turns < NEAR + 1 or _follows_clock(frequency, record.n):
        return True
    offsets = np.arange(1.5, min(2 * NEAR, turns - 1, record.n / 2 - turns))
    upper, lower = _sidebands(noise, index, offsets, noise.flat)
    level, near = noise.level(frequency, beyond=2 * NEAR), NEAR - 1
    wander = np.mean(np.abs(upper - lower.conj())[:near] ** 2) / 2 / level.power
    hump = np.mean(np.abs([upper, lower]) ** 2) / level.power
    # On a hump in the spectrum, a line gets less benefit of the doubt.
    doubt = 0.1 if fdtrc(4 * len(offsets), 2 * level.ordinates, hump) < 0.001 else 0.002
    return bool(fdtrc(2 * near, 2 * level.ordinates, wander) > doubt)


def _is_oscillator(noise: Noise, index: int) -> bool:
    """Chaos can keep its phase for hundreds of turns, but its amplitude changes from each to the next.

    That gives sidebands in matched pairs, where noise that is only added gives unrelated ones.
    """
    record, frequency = noise.record, float(noise.fit.lines[index])
    reach = min(frequency / 2, 0.5 - frequency) * record.n
    if reach < 2 * NEAR or _follows_clock(frequency, record.n):
        return False
    offsets = np.linspace(2, reach, min(int(reach) - 1, 2 * REACH))
    tapered = noise.fit.residual * (1 - record.axis**2)
    upper, lower = _sidebands(noise, index, offsets, tapered, flattened=False)
    power = (np.abs(upper) ** 2 + np.abs(lower) ** 2) / 2 + 1e-300
    # The pairs' phase may turn with the offset, as it does if the period follows the amplitude after a delay.
    matched = np.abs(np.fft.fft(upper * lower / power, 8 * len(power))[np.arange(-16, 17)]).max() / len(power)
    share = power.mean() * 4 * reach / (record.n * np.einsum("i,i", tapered, tapered) + 1e-300)
    depth = np.median(power) * reach / abs(noise.fit.amplitudes[index] * record.count / 2) ** 2
    return bool(share > 0.1 and depth > 1e-5 and matched > max(0.35, min(2.4 / math.sqrt(len(offsets)), 0.85)))


def _follows_clock(frequency: float, n: int) -> bool:
    """A period this close to a whole number of samples is set by the clock that sets the sampling."""
    period = round(1 / frequency)
    return frequency * n > 50 and abs(1 / frequency - period) < 0.002 and abs(frequency - 1 / period) * n < 0.1


def _sidebands(noise: Noise, index: int, offsets: Array, values: Array, flattened: bool = True) -> Array:
    """The transform so many bins above and below a line, with phases measured from the line's."""
    frequency = float(noise.fit.lines[index])
    sides = noise.record.transform(values, frequency + np.concatenate([offsets, -offsets]) / noise.record.n)
    carrier = noise.fit.amplitudes[index] * (noise.response(frequency) if flattened else 1)
    return np.asarray(sides.reshape(2, -1) * np.exp(-1j * np.angle(carrier)))


def _with_companions(noise: Noise, index: int) -> Noise | None:
    """Lines close together look like one that wanders. Unlike a broad peak, they leave nothing once all are fitted."""
    record, frequency = noise.record, float(noise.fit.lines[index])
    for _ in range(2):
        bins = np.arange(-2 * NEAR, 2 * NEAR + 1) + round(frequency * noise.size)
        bins = bins[(bins > FEWEST_TURNS) & (bins < len(noise.power))]
        fit = _added(noise, bins[noise.power[bins].argmax()] / noise.size)
        if np.diff(np.sort(fit.lines[index:])).min() * record.n < 1.2:
            return None
        noise = Noise(record, fit)
        lines = range(index, len(fit.lines))
        if all(noise.line_power(k) > 100 * noise.level(fit.lines[k]).power and _keeps_phase(noise, k) for k in lines):
            return noise
    return None


def _with_harmonics(noise: Noise, alpha: float) -> Noise:
    """Settle the newest cycle's harmonics. Their frequencies are known, so they need less evidence than it did."""
    record, degree = noise.record, len(noise.fit.polynomial) - 1
    fit = _merged(noise.fit, record)
    noise = noise if fit is noise.fit else Noise(record, fit)
    for _ in range(8):
        comb = fit.combs[-1]
        numbers = _harmonics(noise, alpha)
        if numbers == comb.numbers:
            break
        fit = record.fit(degree, (*fit.combs[:-1], comb._replace(numbers=numbers)), fit, tune=True)
        noise = Noise(record, fit)
    return noise


def _harmonics(noise: Noise, alpha: float) -> tuple[int, ...]:
    """A run that ends at three misses in a row: a lone high multiple is a cycle of its own."""
    record, fit, comb = noise.record, noise.fit, noise.fit.combs[-1]
    first = len(fit.lines) - len(comb.numbers)
    taken, numbers, last = [0, *_folded(fit.lines[: first + 1])], [1], 1
    least = (1e-4 * abs(fit.amplitudes[first]) * record.count / 2) ** 2
    for number in range(2, MAX_HARMONICS + 1):
        if number > last + 3:
            break
        frequency = number * comb.frequency
        if np.abs(np.array(taken) - _folded(frequency)).min() * record.n < 1:
            last = number if frequency < 0.5 else last
            continue
        if number in comb.numbers:
            power = noise.line_power(first + comb.numbers.index(number))
        else:
            power = abs(record.transform(noise.flat, np.array([frequency]))[0]) ** 2
        if power > least * abs(noise.response(frequency)) ** 2 and noise.level(frequency, 1).chance(power) < alpha / 3:
            numbers.append(last := number)
            taken.append(_folded(frequency))
    return tuple(numbers)


def _merged(fit: Fit, record: Record) -> Fit:
    """A cycle found earlier may prove to be the second or third harmonic of the newest."""
    newest, others = fit.combs[-1], []
    numbers = set(newest.numbers)
    for comb in fit.combs[:-1]:
        multiple = round(comb.frequency / newest.frequency)
        if (
            multiple in (2, 3)
            and not (comb.fixed or newest.fixed)
            and abs(comb.frequency / multiple - newest.frequency) * record.n < 0.1
        ):
            numbers |= {multiple * number for number in comb.numbers}
            newest = Comb(comb.frequency / multiple, ())
        else:
            others.append(comb)
    if len(others) == len(fit.combs) - 1:
        return fit
    return record.fit(
        len(fit.polynomial) - 1, (*others, Comb(newest.frequency, tuple(sorted(numbers)))), fit, tune=True
    )
