"""Detrended fluctuation analysis."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cxkit._core.data.series import as_varying
from cxkit._core.options import choice, whole
from cxkit._core.results.estimate import Estimate
from cxkit._core.results.intervals import as_confidence_level
from cxkit._core.types import Array, Axes, NanPolicy, Seed, Series
from cxkit.persistence._curves import Detrended
from cxkit.persistence._fitting import CurveFit, slope_weights, without_gaps
from cxkit.persistence._plot import plot_curve
from cxkit.series import Scaling

MAX_ORDER = 10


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

    @property
    def exponent(self) -> float | None:
        """The scaling exponent, which is the `value`."""
        return self.value

    def _details(self) -> list[str]:
        scales = [f"over scales {self.fit_range[0]:,} to {self.fit_range[1]:,}"] if self.fit_range else []
        return scales + [f"crossover at {scale:g}" for scale in self.crossovers]

    def slope(self, low: float = 0, high: float = math.inf) -> float:
        """The least-squares slope over the scales from `low` to `high`, straight or not."""
        inside = (low <= self.scales) & (self.scales <= high) & (self.fluctuations > 0)
        if inside.sum() < 2:
            raise ValueError(f"fewer than two scales with a fluctuation lie from {low} to {high}")
        return float(slope_weights(self.scales[inside]) @ np.log(self.fluctuations[inside]))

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
    fit = CurveFit.of(without_gaps(measured, rng), curve, scales, n_resamples, rng)
    return fluctuations_of(fit, spread, confidence_level)


def detrended(order: int, boxes: str) -> Detrended:
    choice(boxes, "boxes", ("both", "forward"))
    return Detrended(whole(order, "order", 0, MAX_ORDER), boxes == "both")


def fluctuations_of(fit: CurveFit, spread: float, confidence_level: float) -> Fluctuations:
    value, interval = (fit.chosen.slope, fit.covering(fit.chosen, confidence_level)) if fit.chosen else (None, None)
    unit = math.log(spread)
    ranges = tuple(replace(one, intercept=one.intercept + unit) for one in fit.scaling.ranges)
    scaling, slopes = replace(fit.scaling, ranges=ranges, y=fit.heights + unit), tuple(one.slope for one in ranges)
    heights = np.sqrt(fit.means) * spread
    evidence = fit.fit_range, slopes, fit.crossovers, fit.scales, heights, scaling
    reason = None if fit.chosen else "the fluctuations have no scaling range"
    return Fluctuations(value, interval, *evidence, confidence_level=confidence_level, reason=reason)
