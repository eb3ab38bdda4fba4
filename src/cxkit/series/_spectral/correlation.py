"""Correlations at a lag, and the times over which they die away."""

import math
from collections.abc import Iterator

import numpy as np

from cxkit._core.data.series import Measured, as_varying
from cxkit._core.options import time_span, whole
from cxkit._core.spectral.autocovariance import DIRECT_LAGS, correlations, levinson
from cxkit._core.types import Array, NanPolicy, Series

#: A record measures a time scale only if it is this many times as long. Any random walk seems to have a longer one.
RECORD_IN_TIMES = 20
#: Interpolating logarithms is exact for an exponential decay, but unsafe if the correlation drops under this.
NEAR_ZERO = 0.05


def autocorrelation(x: Series, max_lag: int | None = None, *, nan_policy: NanPolicy = "raise") -> Array:
    """The correlation of x[t] with x[t + k], for k from 0 to `max_lag` (10 log10 n by default).

    This is the usual estimate, which shrinks lag k by 1 - k/n. Trials share one mean and variance. No pair spans two
    trials or has a gap at either end, and a lag that has no pair is NaN.

    >>> autocorrelation([1, 2, 3, 4], 2).round(2).tolist()
    [1.0, 0.25, -0.3]
    """
    measured, _ = as_varying(x, "x", nan_policy)
    return correlations(measured, measured, _checked_lag(max_lag, measured))


def cross_correlation(x: Series, y: Series, max_lag: int | None = None, *, nan_policy: NanPolicy = "raise") -> Array:
    """The correlation of x[t] with y[t + k], for k from -`max_lag` to `max_lag`. A peak at k > 0 means that x leads."""
    first, second = as_varying(x, "x", nan_policy)[0], as_varying(y, "y", nan_policy)[0]
    first.check_paired(second, "x and y")
    max_lag = _checked_lag(max_lag, first)
    return np.concatenate([correlations(second, first, max_lag)[:0:-1], correlations(first, second, max_lag)])


def partial_autocorrelation(x: Series, max_lag: int | None = None, *, nan_policy: NanPolicy = "raise") -> Array:
    """The correlation of x[t] with x[t + k] given the values between, by Durbin and Levinson's recursion.

    With gaps or trials, the autocorrelations may fit no process beyond some lag. From there on the result is NaN.
    """
    r = autocorrelation(x, max_lag, nan_policy=nan_policy)
    return np.array([coefficients[-1] if len(coefficients) else 1.0 for coefficients, _ in levinson(r)])


def e_folding_time(x: Series, *, dt: float = 1.0, nan_policy: NanPolicy = "raise") -> float | None:
    """The time at which the autocorrelation first falls to 1/e, or None if the record is under 20 times that long."""
    dt = time_span(dt, "dt")
    measured, _ = as_varying(x, "x", nan_policy)
    for r in _ever_longer(measured):
        lags = np.flatnonzero(~np.isnan(r))
        below = np.flatnonzero(r[lags] <= 1 / math.e)
        if len(below):
            before, after = lags[below[0] - 1 : below[0] + 1]
            levels = np.array([r[before], 1 / math.e, r[after]])
            high, level, low = np.log(levels) if r[after] > NEAR_ZERO else levels
            return _supported(before + (after - before) * (high - level) / (high - low), measured, dt)
    return None


def correlation_time(x: Series, *, dt: float = 1.0, nan_policy: NanPolicy = "raise") -> float | None:
    """The integral of the autocorrelation over positive lags, 1/2 + r(1) + r(2) + ..., times `dt`.

    For a slow exponential decay it equals the e-folding time. A mean of n samples is as good as one of n / (2 time)
    independent samples. The sum stops at the first pair of lags that is not positive (Geyer 1992), so for an
    oscillation it covers the first lobe. The result is None if the record is under 20 times that long.
    """
    dt = time_span(dt, "dt")
    measured, _ = as_varying(x, "x", nan_policy)
    for r in _ever_longer(measured):
        lags = np.flatnonzero(~np.isnan(r))
        filled = np.interp(np.arange((lags[-1] + 1) // 2 * 2), lags, r[lags])
        pairs = filled[::2] + filled[1::2]
        ended = np.flatnonzero(pairs <= 0)
        if len(ended):
            return _supported(max(np.minimum.accumulate(pairs[: ended[0]]).sum() - 0.5, 0), measured, dt)
    return None


def _checked_lag(max_lag: int | None, measured: Measured) -> int:
    longest = measured.longest - 1
    if max_lag is None:
        return min(int(10 * math.log10(len(measured))), longest)
    return whole(max_lag, "max_lag", 0, longest)


def _ever_longer(measured: Measured) -> Iterator[Array]:
    """The autocorrelation at a few lags, which is cheap and mostly enough, and then at all that matter."""
    longest = min(measured.longest - 1, len(measured) // 2)
    for max_lag in sorted({min(DIRECT_LAGS // 2, longest), longest}):
        yield correlations(measured, measured, max_lag)


def _supported(time: float, measured: Measured, dt: float) -> float | None:
    return float(time * dt) if time * RECORD_IN_TIMES <= len(measured) else None
