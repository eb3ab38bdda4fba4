"""Surrogates that put the samples of a recording in another order, whatever they hold."""

import math
from collections.abc import Iterator

import numpy as np

from cxkit._core.data.labels import label
from cxkit._core.data.ranks import mid_ranks
from cxkit._core.options import choice
from cxkit._core.spectral.autocovariance import lagged_sums
from cxkit._core.types import Array

REARRANGING = ("shuffle", "shift", "block")

#: A block lasts this many correlation times, so that few correlated pairs straddle a cut.
TIMES = 4
#: The correlation time is measured on at most this many samples.
PREFIX = 1 << 18
#: Symbols are pooled into this many classes, which bounds the number of transforms.
CLASSES = 8
#: Correlations are noise if their mean square is within this factor of what sampling error gives.
QUIET = 3


def rearrangement(method: str, length: int, block: int, rng: "np.random.Generator") -> Array:
    """The indices of one surrogate of a recording of `length` samples. Only ``"block"`` reads `block`."""
    choice(method, "method", REARRANGING)
    if method == "shuffle" or length < 2:
        return rng.permutation(length).astype(np.int64, copy=False)
    if method == "shift":
        return np.roll(np.arange(length, dtype=np.int64), rng.integers(1, length))
    # The recording is a circle, cut from a random place on; the last block takes what is left.
    block = min(block, length)
    starts = rng.permutation(math.ceil(length / block)).astype(np.int64, copy=False) * block
    indices = (starts[:, None] + np.arange(block)).ravel()
    indices = indices[indices < length] + rng.integers(length)
    indices[indices >= length] -= length
    return indices


def block_length(columns: list[Array]) -> int:
    """A few times the longest correlation time of any column, but no more than a quarter of the recording."""
    most = len(columns[0]) // 4
    if most <= 1:
        return 1
    time = max((_correlation_time(signal) for column in columns for signal in signals_of(column[:PREFIX])), default=1)
    return min(math.ceil(TIMES * time), most)


def signals_of(column: Array) -> Iterator[Array]:
    """Numbers whose correlations show the column's memory: of its level, of its spread, and of each symbol."""
    codes, alphabet = label(column, "x")
    counts = np.bincount(codes)
    # Ranks, so that neither outliers nor the labels of symbols matter.
    ranks = (mid_ranks(counts) - (len(codes) + 1) / 2)[codes]
    yield ranks
    if len(alphabet) > 2:
        yield np.abs(ranks)
    if 2 < len(alphabet) <= len(codes) // 4:
        classes = (np.argsort(np.argsort(-counts, kind="stable")) % CLASSES).astype(np.uint8)[codes]
        yield from (classes == each for each in range(min(len(alphabet), CLASSES)))


def _correlation_time(signal: Array) -> float:
    """1 + 2 sum |autocorrelation|, up to the first lag after which a window as long again holds only noise."""
    n = len(signal)
    if signal.min() == signal.max():
        return 1.0
    covariance = lagged_sums(signal - signal.mean(), n)
    correlation = covariance[1:] / covariance[0]
    squares = np.append(0, np.cumsum(correlation**2))
    lags = np.arange(n // 2)
    ends = np.minimum(2 * lags + 10, n - 1)
    # Bartlett's formula gives the variance of the correlations that are truly 0.
    quiet = (squares[ends] - squares[lags]) / (ends - lags) < QUIET * (1 + 2 * squares[lags]) / n
    last = quiet.argmax() if quiet.any() else n // 2
    return 1 + 2 * float(np.abs(correlation[:last]).sum())
