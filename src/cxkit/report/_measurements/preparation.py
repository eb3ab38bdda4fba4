"""What comes before any claim: outliers are set aside, and the series is judged as it is or by its logarithm."""

import math
from collections.abc import Sequence

import numpy as np

from cxkit._core.data.outliers import outliers
from cxkit._core.data.series import Measured, as_measured
from cxkit.report._measurements.volatility import forecast_errors
from cxkit.series import Decomposition, decompose

#: So many spikes are part of the signal if the middle half of their intervals lie within this fraction of each other.
FEWEST_BEATS, BEAT_SCATTER = 6, 0.3
#: Logarithms suit values that span this ratio, without the twentieth at each end; or that wander, as prices do, with
#: this correlation at lag 1. Others, such as sea temperatures, often have an arbitrary zero.
WIDE_RANGE, WANDERING = 1.8, 0.97
#: Logarithms must gain this deviance if the level moves. If it does not, they only mend a skew, and must gain
#: SKEW_GAIN for each sample.
LOG_GAIN, SKEW_GAIN = 2, 0.1
#: The sizes of the steps are compared in so many groups by level, each of at least FEWEST_STEPS, and in all at most
#: MOST_STEPS.
GROUPS, FEWEST_STEPS, MOST_STEPS = 6, 5, 1 << 15
#: The log of the median of n absolute normal values has a standard error of this over sqrt(n).
MEDIAN_ERROR = 1.17
#: Logarithms are worth trying if the steps grow faster than this power of the level, by so many standard errors from 0.
LEAST_POWER, POWER_ERRORS = 0.4, 2


def prepared(series: Measured, periods: Sequence[float], is_tied: bool) -> tuple[Measured, Decomposition, bool]:
    """The series or its logarithm, without outliers; its trend and cycles; and whether it is the logarithm."""
    if _grows_with_level(series):
        logs = _without_outliers(series.having(np.log(series.values)), is_tied)
        wanders = logs.steps().known.var() < 2 * (1 - WANDERING) * logs.known.var()
        if wanders or np.ptp(np.quantile(logs.known, [0.05, 0.95])) > math.log(WIDE_RANGE):
            plain, parts = series.having(np.where(logs.present, series.values, np.nan)), decomposed(logs, periods)
            gain = _criterion(decomposed(plain, periods)) - _criterion(parts) - 2 * logs.known.sum()
            if gain > (LOG_GAIN if wanders or parts.share else SKEW_GAIN * logs.count):
                return logs, parts, True
    plain = _without_outliers(series, is_tied)
    return plain, decomposed(plain, periods), False


def decomposed(series: Measured, periods: Sequence[float]) -> Decomposition:
    return decompose(series.restore(series.values), periods=periods, nan_policy="omit")


def _criterion(parts: Decomposition) -> float:
    """BIC, with an autoregression for what these parts leave. A cycle's frequency counts thrice."""
    residual, _, size = as_measured(parts.residual, "x", "omit").standardized()
    if not size:
        return -math.inf
    error = math.log(size) + math.log(forecast_errors(residual).known.std() + 1e-300)
    terms = sum(trend.degree for trend in parts.trends)
    terms += sum(3 + 2 * len(cycle.harmonics) + cycle.envelope.degree() for cycle in parts.cycles)
    return 2 * residual.count * error + terms * math.log(residual.count)


def _without_outliers(series: Measured, is_tied: bool) -> Measured:
    """Spikes that beat, or that rise from a heap as rain does, are the signal itself."""
    wild = outliers(series)
    intervals = np.diff(wild)[np.diff(wild) > 1]
    if len(intervals) >= FEWEST_BEATS:
        low, high = np.quantile(intervals, [0.25, 0.75])
        if is_tied or high - low < BEAT_SCATTER * high:
            return series
    values = series.values.copy()
    values[wild] = np.nan
    return series.having(values)


def _grows_with_level(series: Measured) -> bool:
    """Whether the values are positive, and the steps between them are larger where they are higher."""
    before = series.delayed(series.values, 1)
    rows = np.flatnonzero(~np.isnan(before + series.values))
    if len(rows) < GROUPS * FEWEST_STEPS or series.known.min() <= 0:
        return False
    rows = rows[:: len(rows) // MOST_STEPS + 1]
    levels, sizes = before[rows] / 2 + series.values[rows] / 2, np.abs(series.values[rows] - before[rows])
    groups = np.array_split(levels.argsort(kind="stable"), GROUPS)
    medians = np.array([[np.median(levels[group]), np.median(sizes[group])] for group in groups])
    if not medians.all():
        return False
    x, y = (np.log(medians) - np.log(medians).mean(axis=0)).T
    error = MEDIAN_ERROR / math.sqrt(len(rows) / GROUPS)
    return bool(x @ y > max(LEAST_POWER * x @ x, POWER_ERRORS * error * math.sqrt(x @ x)))
