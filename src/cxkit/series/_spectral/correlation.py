"""Correlations at a lag, and the times over which they die away."""

import math
from collections.abc import Iterator

import numpy as np

from cxkit._core.data.measurements import Measured, as_varying
from cxkit._core.options import real, whole
from cxkit._core.types import Array, NanPolicy, Series

#: Up to this many lags, a sum for each is quicker than Fourier transforms.
DIRECT_LAGS = 48
#: A record measures a time scale only if it is this many times as long. Any random walk seems to have a longer one.
RECORD_IN_TIMES = 20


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
    if first.lengths != second.lengths:
        raise ValueError(f"x and y must have equal lengths, not {first.lengths[:5]} and {second.lengths[:5]}")
    max_lag = _checked_lag(max_lag, first)
    return np.concatenate([correlations(second, first, max_lag)[:0:-1], correlations(first, second, max_lag)])


def partial_autocorrelation(x: Series, max_lag: int | None = None, *, nan_policy: NanPolicy = "raise") -> Array:
    """The correlation of x[t] with x[t + k] given the values between, by Durbin and Levinson's recursion.

    With gaps or trials, the autocorrelations may fit no process beyond some lag. From there on the result is NaN.
    """
    r = autocorrelation(x, max_lag, nan_policy=nan_policy)
    partial = np.full(len(r), np.nan)
    partial[0], weights, variance = 1, np.zeros(0), 1.0
    for k in range(1, len(r)):
        last = (r[k] - weights @ r[k - 1 : 0 : -1]) / variance
        if not abs(last) < 1:
            break
        partial[k], weights, variance = last, np.append(weights - last * weights[::-1], last), variance * (1 - last**2)
    return partial


def e_folding_time(x: Series, *, dt: float = 1.0, nan_policy: NanPolicy = "raise") -> float | None:
    """The time at which the autocorrelation first falls to 1/e, or None if the record is under 20 times that long."""
    dt = real(dt, "dt", above=0)
    measured, _ = as_varying(x, "x", nan_policy)
    for r in _ever_longer(measured):
        lags = np.flatnonzero(~np.isnan(r))
        below = np.flatnonzero(r[lags] <= 1 / math.e)
        if len(below):
            before, after = lags[below[0] - 1 : below[0] + 1]
            # Exact for an exponential decay, unless the correlation drops almost to 0 in one step.
            levels = np.array([r[before], 1 / math.e, r[after]])
            high, level, low = np.log(levels) if r[after] > 0.05 else levels
            return _supported(before + (after - before) * (high - level) / (high - low), measured, dt)
    return None


def correlation_time(x: Series, *, dt: float = 1.0, nan_policy: NanPolicy = "raise") -> float | None:
    """The integral of the autocorrelation over positive lags, 1/2 + r(1) + r(2) + ..., times `dt`.

    For a slow exponential decay it equals the e-folding time. A mean of n samples is as good as one of n / (2 time)
    independent samples. The sum stops at the first pair of lags that is not positive (Geyer 1992), so for an
    oscillation it covers the first lobe. The result is None if the record is under 20 times that long.
    """
    dt = real(dt, "dt", above=0)
    measured, _ = as_varying(x, "x", nan_policy)
    for r in _ever_longer(measured):
        lags = np.flatnonzero(~np.isnan(r))
        filled = np.interp(np.arange((lags[-1] + 1) // 2 * 2), lags, r[lags])
        pairs = filled[::2] + filled[1::2]
        ended = np.flatnonzero(pairs <= 0)
        if len(ended):
            return _supported(max(np.minimum.accumulate(pairs[: ended[0]]).sum() - 0.5, 0), measured, dt)
    return None


def correlations(x: Measured, y: Measured, max_lag: int) -> Array:
    """Of x[t] with y[t + k] for k from 0 to `max_lag`. Both are standardized."""
    sums, pairs = lagged_products(x, y, max_lag)
    means = np.divide(sums, pairs, out=np.full(max_lag + 1, np.nan), where=pairs > 0)
    if x is y:
        means /= means[0]
    shrunk: Array = np.clip(means * (1 - np.arange(max_lag + 1) / len(x.values)), -1, 1)
    return shrunk


def lagged_products(x: Measured, y: Measured, max_lag: int) -> tuple[Array, Array]:
    """The sums of x[t] y[t + k] for k from 0 to `max_lag`, and the number of terms in each."""
    sums, pairs = np.zeros((2, max_lag + 1))
    stacks = x.stacks()
    for a, b in zip(stacks, stacks if x is y else y.stacks(), strict=True):
        lags = min(max_lag + 1, a.shape[1])
        has_a, has_b = ~np.isnan(a), ~np.isnan(b)
        if has_a.all() and has_b.all():
            pairs[:lags] += len(a) * (a.shape[1] - np.arange(lags))
        else:
            pairs[:lags] += _products(has_a.astype(float), None if a is b else has_b.astype(float), lags).round()
            a, b = (np.where(has_a, a, 0),) * 2 if a is b else (np.where(has_a, a, 0), np.where(has_b, b, 0))
        sums[:lags] += _products(a, None if a is b else b, lags)
    return sums, pairs


def _products(a: Array, b: Array | None, lags: int) -> Array:
    n = a.shape[1]
    if lags <= DIRECT_LAGS:
        return np.array([np.einsum("ij,ij", a[:, : n - k], (a if b is None else b)[:, k:]) for k in range(lags)])
    from scipy import fft

    size = fft.next_fast_len(n + lags, real=True)
    first = fft.rfft(a, size)
    spectrum = (first.conj() * (first if b is None else fft.rfft(b, size))).sum(axis=0)
    return np.array(fft.irfft(spectrum, size)[:lags])


def _checked_lag(max_lag: int | None, measured: Measured) -> int:
    longest = max(measured.lengths) - 1
    if max_lag is None:
        return min(int(10 * math.log10(len(measured.values))), longest)
    return whole(max_lag, "max_lag", 0, longest)


def _ever_longer(measured: Measured) -> Iterator[Array]:
    """The autocorrelation at a few lags, which is cheap and mostly enough, and then at all that matter."""
    longest = min(max(measured.lengths) - 1, len(measured.values) // 2)
    for max_lag in sorted({min(DIRECT_LAGS // 2, longest), longest}):
        yield correlations(measured, measured, max_lag)


def _supported(time: float, measured: Measured, dt: float) -> float | None:
    return float(time * dt) if time * RECORD_IN_TIMES <= len(measured.values) else None
