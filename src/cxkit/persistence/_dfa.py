"""Detrended fluctuation analysis."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from cxkit._core.data.series import Measured, as_varying
from cxkit._core.options import choice, real, whole
from cxkit._core.results.estimate import Estimate
from cxkit._core.results.intervals import as_confidence_level
from cxkit._core.types import Array, Axes, NanPolicy, Seed, Series
from cxkit.persistence._curves import Detrended
from cxkit.persistence._fitting import CurveFit, slope_weights, without_gaps
from cxkit.persistence._plot import plot_curve
from cxkit.series import Scaling

MAX_ORDER = 10
#: `slope` measures at most this many scales.
SLOPE_SCALES = 64


class Source(NamedTuple):
    """What `slope` needs to measure further scales. `given` says that the user chose the scales."""

    measured: Measured
    curve: Detrended
    given: bool

    def between(self, low: float, high: float) -> tuple[Array, Array]:
        """Scales from `low` to `high`, and their fluctuations."""
        first, last = math.ceil(low), math.floor(high)
        if first < self.curve.smallest or last > self.measured.longest:
            possible = f"{self.curve.smallest} to {self.measured.longest:,}"
            raise ValueError(f"x has scales from {possible} only, so there is no slope from {low:g} to {high:g}")
        if last - first < SLOPE_SCALES:
            scales = np.arange(first, last + 1)
        else:
            scales = np.unique(np.geomspace(first, last, SLOPE_SCALES).round().astype(int))
        return scales, np.sqrt([terms.mean() for terms in self.curve.terms(self.measured, scales)])


@dataclass(frozen=True, eq=False, repr=False)
class Fluctuations(Estimate):
    """`value` is the slope over `fit_range`, the straight range at the largest scales, or None if there is none.

    `slopes` has that of every straight range, and `crossovers` the scales where one ends. `scaling` is in logarithms.
    """

    fit_range: tuple[int, int] | None
    slopes: tuple[float, ...]
    crossovers: tuple[float, ...]
    scales: Array
    fluctuations: Array
    scaling: Scaling
    _source: Source

    @property
    def exponent(self) -> float | None:
        """The scaling exponent, which is the `value`."""
        return self.value

    def _details(self) -> list[str]:
        scales = [f"over scales {self.fit_range[0]:,} to {self.fit_range[1]:,}"] if self.fit_range else []
        return scales + [f"crossover at {scale:g}" for scale in self.crossovers]

    def slope(self, low: float = 0, high: float = math.inf) -> float:
        """The least-squares slope from scale `low` to `high`, straight or not; by default the ends of `scales`.

        If scales were given and span that range, it uses those. Otherwise it measures the range itself: at every
        whole scale or, if there are over 64, at so many that are evenly spaced in the logarithm.
        """
        scales, fluctuations, everything = self.scales, self.fluctuations, low == 0 and high == math.inf
        low = scales[0] if low == 0 else real(low, "low", above=0)
        high = scales[-1] if high == math.inf else real(high, "high", above=0)
        spanned = everything or (self._source.given and scales[0] <= low and high <= scales[-1])
        if low < high and not spanned:
            scales, fluctuations = self._source.between(low, high)
        inside = (low <= scales) & (scales <= high) & (fluctuations > 0)
        if inside.sum() < 2:
            raise ValueError(f"fewer than two scales with a fluctuation lie from {low:g} to {high:g}")
        return float(slope_weights(scales[inside]) @ np.log(fluctuations[inside]))

    def plot(self, ax: Axes | None = None) -> Axes:
        return plot_curve(self.scaling, Detrended.label, ax)


def dfa(
    x: Series,
    *,
    scales: Any = None,
    order: int = 1,
    boxes: str = "both",
    n_resamples: int = 200,
    confidence_level: float = 0.95,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
) -> Fluctuations:
    """The root mean square of the running sum of x about a polynomial, in boxes of each size (Peng et al. 1994).

    Boxes are counted from "both" ends, or "forward" only. The default scales run from about 10 to an eighth of the
    record. The exponent is 0.5 for white noise, H for fractional noise and 1.5 for a random walk. Its interval comes
    from simulated fractional noise.
    """
    curve, confidence_level = detrended(order, boxes), as_confidence_level(confidence_level)
    measured, spread = as_varying(x, "x", nan_policy)
    source = Source(without_gaps(measured, rng), curve, scales is not None)
    fit = CurveFit.of(source.measured, curve, scales, n_resamples, rng)
    return fluctuations_of(fit, source, spread, confidence_level)


def detrended(order: int, boxes: str) -> Detrended:
    choice(boxes, "boxes", ("both", "forward"))
    return Detrended(whole(order, "order", 0, MAX_ORDER), boxes == "both")


def fluctuations_of(fit: CurveFit, source: Source, spread: float, confidence_level: float) -> Fluctuations:
    value, interval = (fit.chosen.slope, fit.covering(fit.chosen, confidence_level)) if fit.chosen else (None, None)
    unit = math.log(spread)
    ranges = tuple(replace(one, intercept=one.intercept + unit) for one in fit.scaling.ranges)
    scaling, slopes = replace(fit.scaling, ranges=ranges, y=fit.heights + unit), tuple(one.slope for one in ranges)
    heights = np.sqrt(fit.means) * spread
    evidence = fit.fit_range, slopes, fit.crossovers, fit.scales, heights, scaling, source
    reason = None if fit.chosen else "the fluctuations have no scaling range"
    return Fluctuations(value, interval, *evidence, confidence_level=confidence_level, reason=reason)
