"""What the methods on delay vectors share. They work on a `Measured` of shape (samples, columns).

A vector is named by its row, that of its newest sample.
"""

import math

import numpy as np

from cxkit._core.data.series import Measured, as_measured
from cxkit._core.options import whole
from cxkit._core.spectral.autocovariance import correlations
from cxkit._core.types import Array, NanPolicy, Series

#: The most coordinates in a delay vector.
MAX_DIMENSION = 64
#: The longest delay or window, in samples. It keeps their products within 64 bits.
MAX_LAG = 1 << 40
#: The time scale is the lag at which the autocorrelation has fallen to this (Rosenstein et al. 1993).
FALL = 1 - 1 / math.e
#: A default delay is at most one part in this many of the series, so that a slow series still has vectors.
DELAYS_IN_SERIES = 50


def as_one_column(x: Series, name: str, nan_policy: NanPolicy) -> Measured:
    measured = as_measured(x, name, nan_policy)
    return measured.having(measured.values[:, None])


def optional(value: int | None, name: str, least: int, most: float = MAX_LAG) -> int | None:
    return None if value is None else whole(value, name, least, most)


def required_rows(signal: Measured, dimension: int, delay: int, ahead: int = 0, least: int = 1) -> Array:
    rows = signal.rows(dimension, delay, ahead)
    if len(rows) < least:
        raise ValueError(
            f"x has {len(rows)} delay vectors of dimension {dimension} and delay {delay}, but needs {least}; "
            "use a longer series, or a smaller dimension or delay"
        )
    return rows


def spread_out(rows: Array, most: int) -> Array:
    """At most `most` of `rows`, from all over. Golden-ratio steps cannot fall in with a period of the data."""
    if len(rows) <= most:
        return rows
    turns = np.arange(most) * ((math.sqrt(5) - 1) / 2) % 1
    edges = np.arange(most + 1) * len(rows) // most
    return np.asarray(rows[edges[:-1] + (turns * np.diff(edges)).astype(np.int64)])


def time_scale(signal: Measured, level: float = FALL) -> int:
    """The first lag at which the columns' mean autocorrelation is at most `level`; else the last that can be seen."""
    scaled = (signal.column(j).standardized() for j in range(signal.width))
    varying = [column for column, _, spread in scaled if spread]
    longest = min(signal.longest - 1, len(signal) // 2)
    if not varying or not longest:
        return 1
    for max_lag in sorted({min(4, longest), min(40, longest), longest}):  # few lags are cheap, and mostly enough
        fallen = np.mean([correlations(column, column, max_lag) for column in varying], axis=0) <= level
        if fallen.any():
            return int(fallen.argmax())
    return longest


def default_delay(signal: Measured) -> int:
    return min(time_scale(signal), signal.count // DELAYS_IN_SERIES or 1)


def near_one(signal: Measured) -> tuple[Measured, int]:
    """Divided by a power of two, if squares would otherwise overflow or vanish; and that power. No digit changes."""
    size = max(-np.fmin.reduce(signal.values, axis=None), np.fmax.reduce(signal.values, axis=None))
    exponent = 0 if 1e-60 < size < 1e60 else math.frexp(size)[1]
    return signal.having(np.ldexp(signal.values, -exponent)) if exponent else signal, exponent
