"""Finds the straight parts of a curve. Every fit of a scaling exponent goes through here."""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from cxkit._core.data.arrays import numeric_array
from cxkit._core.options import real, whole
from cxkit._core.results.style import readable
from cxkit._core.types import Array, Axes, Interval
from cxkit.series._plot import plot_scaling

#: The search is quadratic, so it sees a longer curve at this many evenly spread points.
MAX_POINTS = 400
#: Standard errors by which a local slope may stray. A curve has hundreds of local slopes.
NOISE = 3.0
LARGEST = 1e100
#: By default a range covers a quarter of the curve, and holds three of the chords that give its local slopes.
RANGES_IN_CURVE, CHORDS_IN_RANGE = 4, 3


@readable
@dataclass(frozen=True)
class ScalingRange:
    """Points ``start:stop`` of a curve, from x = `low` to `high`, and the line through them.

    `error` is the slope's standard error if the points are independent. Along most curves they are not, and the true
    error is larger.
    """

    slope: float
    low: float
    high: float
    start: int = field(repr=False)
    stop: int = field(repr=False)
    intercept: float = field(repr=False)
    error: float = field(repr=False)

    @property
    def span(self) -> float:
        return self.high - self.low


@readable
@dataclass(frozen=True, eq=False)
class Scaling:
    """The straight `ranges` of a curve from left to right, and the x at which each gives way to the next."""

    ranges: tuple[ScalingRange, ...]
    crossovers: tuple[float, ...]
    x: Array = field(repr=False)
    y: Array = field(repr=False)

    @property
    def widest(self) -> ScalingRange | None:
        return max(self.ranges, key=lambda one: one.span, default=None)

    def plot(self, ax: Axes | None = None, *, logarithms: bool = False) -> Axes:
        """If x and y are natural `logarithms`, the values behind them are drawn on logarithmic axes."""
        lines = [(one.low, one.high, one.slope, one.intercept) for one in self.ranges]
        return plot_scaling(self.x, self.y, lines, self.crossovers, logarithms, ax)


def scaling_ranges(
    x: Any,
    y: Any,
    *,
    errors: Any = None,
    tolerance: float = 0.1,
    relative: bool = False,
    min_span: float | None = None,
    min_points: int = 4,
    resolution: float | None = None,
    slopes: Interval = (-math.inf, math.inf),
) -> Scaling:
    """The parts of the curve y(x) that are straight: none, one or several. For a power law, pass logarithms.

    A range is straight if no local slope in it strays from its own slope by more than `tolerance`, plus three standard
    errors if y has `errors`. With `relative`, the tolerance is a fraction of the slope. A local slope is that of a
    chord at least `resolution` long (a third of `min_span` by default), so finer wiggles count only by their height.

    A range covers at least `min_span` of x (a quarter of the curve by default) and `min_points` points, and its slope
    lies within `slopes`. The widest is taken first. Points at which y or its error is not finite are left out.

    >>> x = np.arange(21.0)
    >>> found = scaling_ranges(x, np.minimum(1.5 * x, 8 + 0.5 * x))
    >>> [round(one.slope, 3) for one in found.ranges], round(found.crossovers[0], 3)
    ([1.5, 0.5], 8.0)
    """
    x, y, errors = _checked(x, y, errors)
    tolerance, min_points = real(tolerance, "tolerance", above=0), whole(min_points, "min_points", 2)
    min_span = None if min_span is None else real(min_span, "min_span", above=0)
    resolution = None if resolution is None else real(resolution, "resolution", above=0)
    bounds = numeric_array(slopes, "slopes")
    if bounds.shape != (2,) or not bounds[0] <= bounds[1]:
        raise ValueError(f"slopes must be the least and the greatest slope allowed, not {slopes!r}")
    kept = np.flatnonzero(np.isfinite(y) & np.isfinite(errors))
    if len(kept) > MAX_POINTS:
        kept = kept[np.linspace(0, len(kept) - 1, MAX_POINTS).round().astype(int)]
    if len(kept) < min_points:
        return Scaling((), (), x, y)
    min_span = min_span or float(np.ptp(x[kept])) / RANGES_IN_CURVE

    lines = _Lines(x[kept], y[kept], errors[kept])
    allowed = tolerance * np.abs(lines.slope) if relative else tolerance
    straight = (
        (lines.straying(resolution or min_span / CHORDS_IN_RANGE) <= allowed)
        & (lines.span >= min_span * (1 - 1e-9))
        & (lines.points >= min_points)
        & (bounds[0] <= lines.slope)
        & (lines.slope <= bounds[1])
    )
    ends = _settled(_widest_first(np.where(straight, lines.span, 0), 0, len(kept) - 1), straight, lines.misfit)
    ranges = tuple(lines.range(first, last, kept) for first, last in ends)
    return Scaling(ranges, tuple(_crossover(*pair) for pair in pairwise(ranges)), x, y)


def _checked(x: Any, y: Any, errors: Any) -> tuple[Array, Array, Array]:
    x, y = _floats(x, "x"), _floats(y, "y")
    if x.ndim != 1 or x.shape != y.shape:
        raise ValueError(f"x and y must be sequences of one length, but have shapes {x.shape} and {y.shape}")
    if not np.isfinite(x).all() or (np.diff(x) < 1 / LARGEST).any():
        raise ValueError("x must be finite and increasing, by steps of at least 1e-100")
    errors = _floats(0 if errors is None else errors, "errors")
    if errors.shape not in ((), x.shape) or (errors < 0).any():
        raise ValueError("errors must be one number, or one for each point, and not negative")
    return x, y, np.broadcast_to(errors, x.shape)


def _floats(values: Any, name: str) -> Array:
    try:
        array = np.array(values, float)
    except (ValueError, OverflowError):
        raise ValueError(f"{name} must be a sequence of numbers that a float can hold") from None
    if (np.abs(array[np.isfinite(array)]) > LARGEST).any():
        raise ValueError(f"{name} has values above {LARGEST:g}, whose squares would overflow; change its unit")
    return array


class _Lines:
    """The weighted least-squares line through every run of points. Entry [i, j] of a table is for points i to j."""

    def __init__(self, x: Array, y: Array, errors: Array) -> None:
        self.x, self.y, self.errors = x, y, errors
        self.span, self.rise = x - x[:, None], y - y[:, None]
        self.points = np.arange(len(x)) - np.arange(len(x))[:, None] + 1
        # The median keeps a few very precise points from setting the slope alone.
        floor = np.median(errors) or errors.max()
        self.weights = 1 / (1 + (errors / floor) ** 2) if floor else np.ones(len(x))
        weights = np.where(self.points > 0, self.weights, 0)
        u, v = self.span, self.rise
        w, su, sv, uu, uv, vv = (np.cumsum(weights * term, axis=1) for term in (1, u, v, u * u, u * v, v * v))
        with np.errstate(divide="ignore", invalid="ignore"):
            self.slope = (uv - su * sv / w) / (uu - su * su / w)
            self.misfit = vv - sv * sv / w - self.slope * (uv - su * sv / w)

    def straying(self, resolution: float) -> Array:
        """How far the worst chord within each run is from the run's slope, beyond its noise."""
        chords = self.span >= resolution * (1 - 1e-9)
        lengths = np.where(self.span > 0, self.span, 1)
        noise = NOISE * np.hypot(self.errors, self.errors[:, None])
        excess = []
        for sign in (1, -1):
            bound = np.where(chords, (sign * self.rise - noise) / lengths, -np.inf)
            within = np.maximum.accumulate(np.maximum.accumulate(bound, axis=1)[::-1], axis=0)[::-1]
            excess.append(within - sign * self.slope)
        worst: Array = np.maximum(*excess)
        return worst

    def range(self, first: int, last: int, positions: Array) -> ScalingRange:
        x, y, errors, weights = (one[first : last + 1] for one in (self.x, self.y, self.errors, self.weights))
        slope = float(self.slope[first, last])
        intercept = float(np.average(y - slope * x, weights=weights))
        centred = x - np.average(x, weights=weights)
        pull = weights * centred / (weights @ centred**2)
        scatter = np.sum((y - slope * x - intercept) ** 2) / max(len(x) - 2, 1)
        error = math.sqrt(pull**2 @ errors**2 if errors.any() else pull @ pull * scatter)
        start, stop = int(positions[first]), int(positions[last]) + 1
        return ScalingRange(slope, float(x[0]), float(x[-1]), start, stop, intercept, error)


def _widest_first(spans: Array, first: int, last: int) -> list[tuple[int, int]]:
    block = spans[first : last + 1, first : last + 1]
    if not block.any():
        return []
    i, j = (first + int(index) for index in np.unravel_index(block.argmax(), block.shape))
    return [*_widest_first(spans, first, i), (i, j), *_widest_first(spans, j, last)]


def _settled(ends: list[tuple[int, int]], straight: Array, misfit: Array) -> list[tuple[int, int]]:
    """The wider of two ranges that meet has taken all that noise allows. Move their joint to where they fit best."""
    for k in range(len(ends) - 1):
        (first, joint), (start, last) = ends[k : k + 2]
        if joint == start:
            both = straight[first] & straight[:, last]
            joint = int(np.where(both, misfit[first] + misfit[:, last], np.inf).argmin())
            ends[k : k + 2] = (first, joint), (joint, last)
    return ends


def _crossover(left: ScalingRange, right: ScalingRange) -> float:
    """Where the two lines meet, or half way between the ranges if that is far from both their ends."""
    turn = left.slope - right.slope
    meeting = (right.intercept - left.intercept) / turn if turn else math.inf
    near = left.high - left.span / 2 <= meeting <= right.low + right.span / 2
    return meeting if near else (left.high + right.low) / 2
