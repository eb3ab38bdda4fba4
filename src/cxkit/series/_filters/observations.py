"""Reads a table of measurements in which single entries may be missing."""

from typing import Any, NamedTuple

import numpy as np

from cxkit._core.data.arrays import as_numbers, as_samples, categorical_columns
from cxkit._core.data.clock import Clock
from cxkit._core.data.trials import Trials, recordings_of
from cxkit._core.types import Array, NanPolicy, Series


class Observations(NamedTuple):
    """(samples, columns) floats, with the trials end to end and NaN where an entry is missing."""

    values: Array
    lengths: Array
    from_trials: bool = False

    @classmethod
    def single(cls, values: Array) -> "Observations":
        return cls(values, np.array([len(values)], np.int64))

    @property
    def starts(self) -> Array:
        return np.asarray(np.cumsum(self.lengths) - self.lengths)

    @property
    def positions(self) -> Array:
        """Each sample's place in its trial."""
        return np.asarray(np.arange(len(self.values)) - np.repeat(self.starts, self.lengths))

    def split(self, values: Array) -> list[Array]:
        """One array for each trial that is not empty."""
        return [part for part in np.split(values, self.starts[1:]) if len(part)]

    def shaped(self, values: Array) -> Any:
        """One row for each sample: an array, or trials for trials."""
        return Clock.of(self.lengths.tolist(), None, self.from_trials).scatter(values, np.nan)


def as_observations(y: Series, name: str, nan_policy: NanPolicy, *, wide: bool = False) -> Observations:
    columns, lengths, missing = as_samples(y, name, nan_policy, wide=wide)
    if any(categorical_columns(y, len(columns))):
        raise TypeError(f"{name} holds categories, but must hold numbers")
    values = np.empty((sum(lengths), len(columns)))
    if missing is None:
        for j, column in enumerate(columns):
            values[:, j] = as_numbers(column, name)
    else:
        masked = np.zeros(values.shape, bool)
        for one, end, length in zip(recordings_of(y), np.cumsum(lengths), lengths, strict=True):
            if length and np.ma.isMaskedArray(one):
                masked[end - length : end] = np.ma.getmaskarray(one).reshape(length, -1)
        for j, column in enumerate(columns):
            gaps = masked[:, j]
            if column.dtype.kind == "O":
                found = as_samples(np.ma.array(column, mask=gaps), name, "omit").missing
                gaps = gaps if found is None else found
            values[:, j] = as_numbers(np.where(gaps, 0, column) if gaps.any() else column, name)
            values[gaps, j] = np.nan
    return Observations(values, np.array(lengths, np.int64), isinstance(y, Trials))
