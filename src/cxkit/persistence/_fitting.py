"""From a fluctuation curve to its scaling ranges, its exponent and an interval."""

import math
from collections.abc import Iterable, Sized
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from cxkit._core.data.series import Measured
from cxkit._core.options import whole, wholes
from cxkit._core.parallel.seeding import seed_word
from cxkit._core.results.intervals import relative_width
from cxkit._core.spectral.gaps import filled
from cxkit._core.types import Array, Interval, Seed
from cxkit.persistence._curves import LEAST_SCALES, Curve
from cxkit.persistence._simulation import Simulation
from cxkit.persistence._whittle import REFUSED, Whittle
from cxkit.series import Scaling, ScalingRange, scaling_ranges

MAX_DEFAULT_SCALES = 40
MAX_SCALES = 10_000
#: Fewer simulated series than the least give no usable standard error.
LEAST_REPLICATES, MAX_REPLICATES = 20, 10_000
#: How far a local slope may stray within a scaling range, beyond its noise.
TOLERANCE = 0.07
#: A scaling range covers at least this factor, or all the scales that there are.
LEAST_RANGE = 5
#: A fall in slope by this much from one octave to the next, beyond two standard errors, is a crossover.
LEAST_KNEE = 0.3
OCTAVE = math.log(2)
#: H is simulated at the middles of steps of this size, and the search for an unbiased H takes at most so many of them.
STEP, MOST_STEPS = 0.1, 5
#: The least change in a curve's slope for a unit of H. It bounds the correction where a method saturates.
LEAST_GAIN = 0.2
#: Standard errors on each side at 95%: a little over 1.96, because the error is itself simulated, and at a nearby H.
MARGIN = 2.05


def without_gaps(measured: Measured, rng: Seed) -> Measured:
    """Where fractional noise fits, it knows the slowest waves better than the gappy record shows them."""
    if not measured.has_gaps:
        return measured
    fit = Whittle(measured).whole
    return filled(measured, rng, fit.density if fit.pvalue > REFUSED else None)


def checked_scales(scales: Any, curve: Curve, lengths: Array) -> Array:
    longest = int(lengths.max())
    if scales is None:
        low, high = curve.default_range(int(lengths.sum()))
        high = min(high, longest // 2)
        if high < 2 * low or curve.per_octave * math.log2(high / low) < 2:
            raise ValueError(f"x is too short for a curve over scales: its longest stretch has {longest} samples")
        octaves = math.log2(high / low)
        if curve.per_octave == 1:
            return np.asarray(low << np.arange(int(octaves) + 1))
        count = min(round(curve.per_octave * octaves) + 1, MAX_DEFAULT_SCALES)
        return np.unique(np.geomspace(low, high, count).round().astype(int))
    if np.iterable(scales) and not isinstance(scales, str):
        if isinstance(scales, Sized) and len(scales) > MAX_SCALES:
            raise ValueError(f"scales has {len(scales):,} entries, past the limit of {MAX_SCALES:,}")
        scales = [int(s) if isinstance(s, float | np.floating) and float(s).is_integer() else s for s in scales]
    given = sorted(set(wholes(scales, "scales", curve.smallest)))
    if not given or given[-1] > longest:
        raise ValueError(f"scales must hold at least one scale, and none above the longest stretch of x, {longest:,}")
    return np.array(given)


def slope_weights(scales: Array) -> Array:
    """Their product with a log curve is its least-squares slope."""
    centred = (logs := np.log(scales)) - logs.sum() / len(logs)
    return np.asarray(centred / (centred @ centred))


def summary(terms: Array) -> tuple[float, float]:
    """The mean, and its relative standard error if the terms were independent."""
    mean = float(terms.sum()) / len(terms) if len(terms) else math.nan
    if not mean > 0:
        return mean, math.nan
    return mean, math.sqrt(max(float(np.einsum("i,i", terms, terms)) / len(terms) / mean / mean - 1, 0) / len(terms))


def _knee(x: Array, y: Array, errors: Array) -> list[float]:
    """Where the slope falls most from one octave to the next, if that is a crossover."""
    at = x[(x - OCTAVE >= x.min(initial=np.inf)) & (x + OCTAVE <= x.max(initial=0))]
    if not len(at):
        return []
    heights, noise = ([np.interp(at + side * OCTAVE, x, values) for side in (-1, 0, 1)] for values in (y, errors))
    falls = (2 * heights[1] - heights[0] - heights[2]) / OCTAVE
    clear = falls - 2 * np.sqrt(noise[0] ** 2 + 4 * noise[1] ** 2 + noise[2] ** 2) / OCTAVE > LEAST_KNEE
    return [float(at[np.where(clear, falls, 0).argmax()])] * bool(clear.any())


class CurveFit:
    """`chosen` is the straight range at the largest scales, which is where memory shows."""

    def __init__(
        self,
        curve: Curve,
        scales: Array,
        summaries: Iterable[tuple[float, float]],
        lengths: Array,
        n_resamples: int,
        rng: Seed,
    ) -> None:
        replicates = whole(n_resamples, "n_resamples", LEAST_REPLICATES, MAX_REPLICATES)
        self.means, scatter = np.array(list(summaries)).T
        self.curve, self.scales, self.heights = curve, scales, curve.heights(self.means, scales)
        self._simulated = cache(Simulation(curve, scales, lengths, replicates, seed_word(rng)).at)
        x, known = np.log(scales), ~np.isnan(self.heights)
        self.scaling, self.chosen, self._knee = Scaling((), (), x, self.heights), None, list[float]()
        if known.sum() < 2:
            return
        bend, departures = self._simulated(self._node(float(slope_weights(scales[known]) @ self.heights[known])))
        # Heavy tails scatter the terms more than Gaussian noise does.
        errors = np.maximum(departures.std(axis=0), curve.root * scatter) * curve.unshared
        span = min(math.log(LEAST_RANGE), float(np.ptp(x[known])))
        found = scaling_ranges(
            x,
            self.heights - bend,
            errors=errors,
            tolerance=TOLERANCE,
            min_span=span,
            min_points=min(LEAST_SCALES, known.sum()),
        )
        self._usable = np.isfinite(self.heights - bend + errors)
        self._knee = _knee(x[self._usable], (self.heights - bend)[self._usable], errors[self._usable])
        self.scaling = replace(found, ranges=tuple(map(self._plain, found.ranges)), y=self.heights)
        self.chosen = self.scaling.ranges[-1] if found.ranges else None

    @classmethod
    def of(cls, measured: Measured, curve: Curve, scales: Any, n_resamples: int, rng: Seed) -> "CurveFit":
        given, scales = scales is not None, checked_scales(scales, curve, measured.lengths)
        scales = scales if given else curve.measurable(measured, scales)
        return cls(curve, scales, map(summary, curve.terms(measured, scales)), measured.lengths, n_resamples, rng)

    @property
    def fit_range(self) -> tuple[int, int] | None:
        one = self.chosen
        return (int(self.scales[one.start]), int(self.scales[one.stop - 1])) if one else None

    @property
    def crossovers(self) -> tuple[float, ...]:
        """Between the ranges, and where they end over an octave short of the curve, which bends on from there.

        A sharp turn counts even with no straight part beside it, as a cycle gives.
        """
        found, x, ranges = list(self.scaling.crossovers), self.scaling.x, self.scaling.ranges
        if ranges:
            found = [ranges[0].low] * bool(ranges[0].low - x[0] > OCTAVE) + found
            found += [ranges[-1].high] * bool(x[-1] - ranges[-1].high > OCTAVE)
        found += [knee for knee in self._knee if all(abs(knee - one) > OCTAVE for one in found)]
        return tuple(float(f"{math.exp(one):.4g}") for one in sorted(found))

    def inside(self, one: ScalingRange) -> Array:
        return one.start + np.flatnonzero(self._usable[one.start : one.stop])

    def unbiased(self, one: ScalingRange, confidence_level: float, *, invert: bool) -> tuple[float, Interval]:
        """The H whose simulated curves have this slope on average, and its interval.

        The bias is taken from the nearest simulated H or, to `invert` a large one, from the two on either side.
        """
        inside = self.inside(one)
        weights = slope_weights(self.scales[inside])

        def simulated(hurst: float) -> tuple[float, float]:
            bend, departures = self._simulated(hurst)
            return hurst + weights @ bend[inside], float(np.std(departures[:, inside] @ weights, ddof=1))

        node = self._node(one.slope)
        mean, error = simulated(node)
        gain, step = 1.0, math.copysign(STEP, one.slope - mean)
        for _ in range(MOST_STEPS if invert else 0):
            edge = self._node(node + step) == node or (node + step > 1) != (node > 1) or 1 < node + step < 1 + STEP
            other = self._node(node - step if edge else node + step)
            other_mean, other_error = simulated(other)
            if not math.isfinite(other_mean + other_error):
                break
            gain = max((other_mean - mean) / (other - node), LEAST_GAIN)
            if edge or (other_mean - one.slope) * step >= 0:
                error = error if edge else (error + other_error) / 2
                break
            node, mean, error = other, other_mean, other_error
        value = float(node + (one.slope - mean) / gain)
        margin = float(MARGIN * relative_width(confidence_level) * error / gain)
        return value, (value - margin, value + margin)

    def covering(self, one: ScalingRange, confidence_level: float) -> Interval:
        """The interval for H, joined with the one about the plain slope, which may be biased."""
        value, (low, high) = self.unbiased(one, confidence_level, invert=False)
        margin = high - value
        return min(low, one.slope - margin), max(high, one.slope + margin)

    def _node(self, hurst: float) -> float:
        """The nearest H that is simulated: 0.05, 0.15, and so on."""
        low, high = self.curve.valid
        # A motion with H near 0 is mostly white noise, so a slope just above 1 is more like that of a noise.
        hurst = 1 - STEP / 2 if 1 <= hurst < 1 + STEP else hurst
        hurst = min(max(hurst, low + STEP / 2), min(high, 2) - STEP / 2)
        return round((math.floor(hurst / STEP) + 0.5) * STEP, 2)

    def _plain(self, one: ScalingRange) -> ScalingRange:
        """The range with the customary line: unweighted, and through the curve as it is."""
        inside = self.inside(one)
        slope = float(slope_weights(self.scales[inside]) @ self.heights[inside])
        return replace(
            one, slope=slope, intercept=float(np.mean(self.heights[inside] - slope * self.scaling.x[inside]))
        )
