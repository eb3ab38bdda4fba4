"""Symbols or measurements as rows that can be rearranged, and handed back as the user gave them."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np

from cxkit._core.data.arrays import as_samples, is_categorical
from cxkit._core.data.series import Measured
from cxkit._core.data.trials import Trials, recordings_of
from cxkit._core.types import Array, NanPolicy, Series


class Table(Measured):
    """The container with `values` of any dtype, as (samples, columns). Only `present` tells the gaps."""

    def __init__(self, x: Series, name: str, nan_policy: NanPolicy) -> None:
        recordings = tuple(list(one) if isinstance(one, Iterator) else one for one in recordings_of(x))
        data = Trials(recordings) if isinstance(x, Trials) else recordings[0]
        self.columns, lengths, missing = as_samples(data, name, nan_policy)
        if missing is not None and missing.all():
            raise ValueError(f"{name} holds nothing but gaps")
        values = np.stack(self.columns, axis=1, dtype=_common_dtype(self.columns))
        super().__init__(values, lengths, isinstance(x, Trials))
        self.present = np.ones(len(values), bool) if missing is None else ~missing
        self.categorical, self.flat = is_categorical(x), self.width == 1 and not any(map(has_rows, recordings))
        self.masks = [np.ma.getmaskarray(one) if isinstance(one, np.ma.MaskedArray) else None for one in recordings]

    def numbers(self, method: str) -> Array:
        """`values` in a numeric dtype. As objects, they become floats with NaN for None."""
        if not self.categorical and self.values.dtype.kind in "biuf":
            return self.values
        types = set(map(type, self.values[self.present].ravel().tolist()))
        if self.categorical or not all(issubclass(each, Real | np.bool_) for each in types):
            raise TypeError(
                f'x holds symbols, but method="{method}" needs numbers; use "shuffle", "shift" or "block" for symbols'
            )
        floats = [float(item) if isinstance(item, Real | np.bool_) else np.nan for item in self.values.flat]
        return np.reshape(floats, self.values.shape)

    def restore(self, values: Array) -> Any:
        """`values` in the shape of the user's data, with its masks."""
        parts = np.split(values[:, 0] if self.flat else values, self.starts[1:])
        parts = [
            part if mask is None else np.ma.MaskedArray(part, mask.reshape(part.shape).copy())
            for part, mask in zip(parts, self.masks, strict=True)
        ]
        return Trials(tuple(parts)) if self.from_trials else parts[0]


def has_rows(recording: Any) -> bool:
    """Whether it is a table, if only of one column."""
    return np.ndim(recording[:1] if isinstance(recording, list | tuple) else recording) == 2


def _common_dtype(columns: list[Array]) -> Any:
    # NumPy would turn numbers into text, or round large integers, to find a common type.
    kinds = {column.dtype.kind for column in columns}
    if len(kinds) == 1:
        return None
    integers = [column for column in columns if column.dtype.kind in "iu"]
    exact = kinds <= set("biuf") and all(column.min() > -(2**53) and column.max() < 2**53 for column in integers)
    return None if exact else object
