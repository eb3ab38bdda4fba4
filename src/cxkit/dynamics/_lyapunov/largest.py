"""The largest Lyapunov exponent of a recording."""

import math
from dataclasses import replace

import numpy as np

from cxkit._core.data.series import as_columns
from cxkit._core.options import choice, time_span
from cxkit._core.results.intervals import as_confidence_level
from cxkit._core.types import Array, NanPolicy, Series, Workers
from cxkit.dynamics._lyapunov.divergence import Separations, follow_neighbors, known_mean, mean_growth
from cxkit.dynamics._lyapunov.tangent import Fits, FittedMap, compare_dimensions, mean_and_margin
from cxkit.dynamics._reconstruction import Reconstruction, Unsupported, reconstruct
from cxkit.dynamics._results import Curve, Lyapunov
from cxkit.series import ScalingRange, scaling_ranges

#: How many neighbours of each point a method follows.
NEIGHBORS = {"jacobian": 1, "rosenstein": 1, "kantz": 6}
#: Distances must grow steadily by this many nats, at a rate that strays by no more than this fraction. Noise and
#: periodic motion give a jump or a ripple, but no such climb.
LEAST_RISE, TOLERANCE = 0.8, 0.25
#: In units of the mean time that LEAST_RISE takes: the shortest range, and the shortest chord for a local slope.
SHORTEST_RANGE, SHORTEST_CHORD = 0.75, 0.5
#: Linear dynamics cannot be chaotic, so a map must cut the linear model's error to this fraction of it.
NONLINEAR_ERROR = 0.85
#: A smooth map rounds off corners and jumps. The curve's slope is taken instead if neighbours forecast this many times
#: better, part steadily by this many nats, and fix the slope to within this fraction.
SHARPER, LONG_RISE, SHARP_MARGIN = 2, 3.0, 0.25
#: The fraction by which two embedding dimensions may disagree, and the factor by which the neighbours' rate may.
AGREEMENT, SUPPORT = 0.25, 2.5
#: Noise flattens a fitted map. The exponent's relative bias is taken as this many times the map's error, up to a limit.
BIAS_PER_ERROR, MOST_NOISE_BIAS = 2, 0.15
#: The neighbours' own rate shows the bias from rounded corners, up to this fraction. Beyond it, that rate is at fault.
MOST_CORNER_BIAS = 0.05


def lyapunov(
    x: Series,
    *,
    dt: float = 1.0,
    method: str = "jacobian",
    dimension: int | None = None,
    delay: int | None = None,
    theiler: int | None = None,
    confidence_level: float = 0.95,
    nan_policy: NanPolicy = "raise",
    workers: Workers = None,
) -> Lyapunov:
    """The largest Lyapunov exponent in nats per unit of time, for samples `dt` apart; None unless it is positive.

    Every method needs neighbouring states to part exponentially. ``"rosenstein"`` (Rosenstein et al. 1993) takes the
    rate at which nearest neighbours do, and ``"kantz"`` (Kantz 1994) that of whole neighbourhoods. Noise and the
    attractor's size bend those curves, so ``"jacobian"`` takes the rate from maps fitted in the three embedding
    dimensions that predict best, and keeps it if they agree with each other and with the curve. Where no smooth map
    fits but the curve is long and straight, as for a clean map with a corner, it takes the curve's.

    >>> from cxkit.dynamics import logistic
    >>> round(lyapunov(logistic(2000, rng=0)).value, 2)
    0.69
    """
    dt = time_span(dt, "dt")
    choice(method, "method", NEIGHBORS)
    signal, result = as_columns(x, "x", nan_policy), Lyapunov(confidence_level=as_confidence_level(confidence_level))
    try:
        space = reconstruct(signal, dimension, delay, theiler)
        result = replace(result, delay=space.delay, ranked=space.ranked)
        fits = compare_dimensions(space)
        m = fits.sufficient
        apart = follow_neighbors(space, m, NEIGHBORS[method], workers)
        logs = _log_distances(apart)
        growth, step = mean_growth(logs), space.delay * dt
        curve = Curve(np.arange(len(growth)) * step, growth + math.log(space.unit))
        result = replace(result, curve=curve, dimension=m, theiler=space.theiler(m), n_used=apart.searched)
        fits.check_determinism()
        line = _steady_growth(growth, apart.ceiling, m)
        fits.check_nonlinear(NONLINEAR_ERROR)
        value, margin = _from_curve(logs, growth, line, space.delay)
        sharper = fits.best > SHARPER * math.exp(growth[m]) and line.slope * line.span >= LONG_RISE
        if method == "jacobian" and not (sharper and margin < SHARP_MARGIN * value):
            value, margin = _from_maps(space, fits, value)
        if value <= margin:
            raise Unsupported("the exponent cannot be told from 0")
    except Unsupported as reason:
        return replace(result, reason=str(reason))
    return result._with_value(value / dt, margin / dt, (line.low * step, line.high * step))


def _log_distances(apart: Separations) -> Array:
    """For each reference, the log of the mean distance to its neighbours that began within a common radius."""
    start = apart.distances[..., :1]
    nearest = np.fmin.reduce(start, axis=1, keepdims=True)
    radius = np.median(start[~np.isnan(start)]) if np.isfinite(nearest).any() else 0
    # A reference with none so near keeps its nearest, or the attractor's thin parts would go unseen.
    return np.log(known_mean(np.where((start <= radius) | (start == nearest), apart.distances, np.nan), 1))


def _steady_growth(growth: Array, ceiling: float, dimension: int) -> ScalingRange:
    """It skips the start: while a vector holds samples by which its neighbour was chosen, even noise parts."""
    steps = np.arange(len(growth))
    usable = (steps >= dimension) & (np.fmax.accumulate(growth) <= ceiling) & ~np.isnan(growth)
    rise = float(np.ptp(growth[usable])) if usable.any() else 0
    if rise >= LEAST_RISE:
        # A flow's rate swings around each loop, so only chords that climb some way count.
        chord = max(np.count_nonzero(usable) * LEAST_RISE / rise, 1)
        found = scaling_ranges(
            steps,
            np.where(usable, growth, np.nan),
            tolerance=TOLERANCE,
            relative=True,
            min_span=max(chord * SHORTEST_RANGE, 2),
            min_points=3,
            resolution=chord * SHORTEST_CHORD,
        )
        line = max(found.ranges, key=lambda one: one.slope * one.span, default=None)
        if line is not None and line.slope * line.span >= LEAST_RISE:
            return line
    raise Unsupported("neighbouring states do not part at a steady exponential rate")


def _from_maps(space: Reconstruction, fits: Fits, seen: float) -> tuple[float, float]:
    """The rate and its 95% margin. `seen` is the rate at which neighbours part."""
    values, margins = np.array(
        [mean_and_margin(FittedMap(space, m, fits.jitter).stretches(1)[:, 0]) for m in fits.finalists]
    ).T
    middle = np.sort(values)[(len(values) - 1) // 2]
    agreeing = np.abs(values - middle) <= AGREEMENT * abs(middle)
    value = float(values[agreeing].mean())
    if not 1 / SUPPORT <= value / seen <= SUPPORT:
        raise Unsupported("the fitted maps do not stretch at the rate at which neighbours part")
    if np.count_nonzero(agreeing) < min(2, len(values)):
        raise Unsupported("the exponent changes with the embedding dimension")
    bias = max(
        min(BIAS_PER_ERROR * fits.best, MOST_NOISE_BIAS) * value, min(abs(value - seen), MOST_CORNER_BIAS * value)
    )
    margin = math.hypot(margins[agreeing].mean(), np.abs(values[agreeing] - value).max(), bias)
    return value, margin


def _from_curve(logs: Array, growth: Array, line: ScalingRange, delay: int) -> tuple[float, float]:
    """The rate and its 95% margin, from the scatter between references and the change of slope along the range."""
    first, last = line.start, line.stop - 1
    rates = (logs[:, last] - logs[:, first]) / line.span
    rates, middle = rates[~np.isnan(rates)], (first + last) // 2
    bend = (growth[last] - growth[middle]) / (last - middle) - (growth[middle] - growth[first]) / (middle - first)
    margin = math.hypot(mean_and_margin(rates)[1], np.nan_to_num(bend))
    return line.slope / delay, margin / delay
