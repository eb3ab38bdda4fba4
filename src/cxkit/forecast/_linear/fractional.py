"""Differences of any real order (Hosking 1981)."""

from typing import Any

import numpy as np

from cxkit._core.data.series import as_measured
from cxkit._core.options import real
from cxkit._core.types import Array, NanPolicy, Series


def difference_weights(d: float, n: int) -> Array:
    """The first n terms of (1 - B)^d."""
    k = np.arange(1, n)
    return np.asarray(np.trim_zeros(np.cumprod(np.append(1.0, (k - 1 - d) / k)), "b"))


def convolve(x: Array, weights: Array) -> Array:
    """The causal filter, with zeros before the start."""
    if len(weights) <= 200:
        return np.convolve(x, weights)[: len(x)]
    from scipy import fft

    size = fft.next_fast_len(len(x) + len(weights), real=True)
    return np.asarray(fft.irfft(fft.rfft(x, size) * fft.rfft(weights, size), size)[: len(x)])


def fractional_difference(x: Series, d: float, *, nan_policy: NanPolicy = "raise") -> Any:
    """(1 - B)^d x, with zeros before each trial, so that -d undoes it. Take out the mean first, unless it is 0.

    A gap stays NaN, and a straight line across it stands in for later sums.

    >>> fractional_difference([1, 0, 0, 0], 0.5).tolist()
    [1.0, -0.5, -0.125, -0.0625]
    """
    d, measured, parts = real(d, "d", -10, 10), as_measured(x, "x", nan_policy), []
    for trial in measured.trials:
        rows = np.flatnonzero(~np.isnan(trial))
        filled = np.interp(np.arange(len(trial)), rows, trial[rows], left=0) if len(rows) else trial
        sums = max(-round(d), 0)  # growing weights would drown the early values in the transform's rounding
        result = convolve(filled, difference_weights(d + sums, len(trial)))
        for _ in range(sums):
            result = np.cumsum(result)
        parts.append(np.where(np.isnan(trial), np.nan, result))
    return measured.restore(np.concatenate(parts))
