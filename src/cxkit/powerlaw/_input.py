"""Reads sizes, whose order and trials do not matter, and takes their logarithms safely."""

from collections.abc import Sized, ValuesView
from numbers import Integral
from typing import Any

import numpy as np

from cxkit._core.data.arrays import as_numbers, as_samples, is_categorical
from cxkit._core.data.trials import recordings_of
from cxkit._core.types import Array, NanPolicy, Series

#: Values in one fit or one sample.
MAX_VALUES = 10**8
#: From here up, floats cannot tell one whole number from the next.
EXACT = 2.0**53


def as_sizes(x: Series, name: str, nan_policy: NanPolicy) -> tuple[Array, int]:
    """The values of all trials as floats, and the number of gaps. The array may be the user's: never write to it."""
    sized = [one for one in recordings_of(x) if isinstance(one, Sized) and getattr(one, "shape", None) != ()]
    if (n := sum(map(len, sized))) > MAX_VALUES:
        raise ValueError(f"{name} has {n:,} values, past the limit of {MAX_VALUES:,}; pass only the largest")
    columns, _, missing = as_samples(list(x) if isinstance(x, ValuesView) else x, name, nan_policy)
    if len(columns) != 1:
        raise ValueError(f"{name} has {len(columns)} columns, but must be one list of sizes; choose a column")
    if is_categorical(x):
        raise TypeError(f"{name} holds categories, but must hold numbers")
    column = columns[0] if missing is None else columns[0][~missing]
    # Heavy tails reach integers that floats round, which is harmless to a logarithm.
    try:
        if column.dtype.kind == "O":
            column = np.array([float(v) if isinstance(v, Integral) else v for v in column.tolist()], object)
        with np.errstate(over="raise"):
            sizes = column.astype(float) if column.dtype.kind in "iu" else as_numbers(column, name)
    except (OverflowError, FloatingPointError):
        raise ValueError(f"{name} has a number past the range of floats; divide by a larger unit") from None
    return sizes, len(columns[0]) - len(column)


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def log_ratio(high: Array | float, low: Array | float) -> Array:
    """ln(high / low), accurate both where they nearly agree and where the ratio would overflow."""
    with np.errstate(over="ignore"):
        logs: Array = np.log1p((high - low) / low)
    return logs if logs.max(initial=0) < np.inf else np.where(logs < np.inf, logs, np.log(high) - np.log(low))
