"""Reads one measured series."""

import math
from typing import Any, NamedTuple

import numpy as np

from cxkit._core.data.arrays import as_numbers, as_samples, is_categorical
from cxkit._core.data.clock import Clock
from cxkit._core.data.trials import Trials
from cxkit._core.types import Array, NanPolicy, Series


class Measured(NamedTuple):
    """Floats, with the trials end to end and NaN at the gaps. `values` may be the user's array: never write to it."""

    values: Array
    lengths: list[int]

    @property
    def trials(self) -> list[Array]:
        """Those that are not empty."""
        return [part for part in np.split(self.values, np.cumsum(self.lengths)[:-1]) if len(part)]

    @property
    def has_gaps(self) -> bool:
        return bool(np.isnan(self.values).any())

    def stacks(self) -> list[Array]:
        """Trials within a factor of two in length, as the rows of one array. NaN pads the shorter ones."""
        if len(self.lengths) == 1:
            return [self.values[None]]
        lengths = np.array(self.lengths)
        starts, classes = np.cumsum(lengths) - lengths, np.frexp(lengths)[1]
        stacks = []
        for size in np.unique(classes[lengths > 0]):
            own = classes == size
            steps = np.arange(lengths[own].max())
            rows = self.values.take(starts[own, None] + steps, mode="clip")
            stacks.append(np.where(steps < lengths[own, None], rows, np.nan))
        return stacks


def as_measured(x: Series, name: str, nan_policy: NanPolicy) -> Measured:
    columns, lengths, missing = as_samples(x, name, nan_policy)
    if len(columns) != 1:
        raise ValueError(f"{name} has {len(columns)} columns, but must be one series; choose a column")
    if is_categorical(x):
        raise TypeError(f"{name} holds categories, but must hold numbers")
    if missing is None:
        return Measured(np.ascontiguousarray(as_numbers(columns[0], name)), lengths)
    if missing.all():
        raise ValueError(f"every sample of {name} is a gap")
    values = np.full(len(missing), np.nan)
    values[~missing] = as_numbers(columns[0][~missing], name)
    return Measured(values, lengths)


def standardized(measured: Measured) -> tuple[Measured, float, float]:
    """A copy with mean 0 and variance 1, its old mean and its old standard deviation. A constant becomes zeros.

    Estimators work on this, so that no unit overflows and no offset costs them digits.
    """
    values = measured.values
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if low == high:
        return Measured(values - low, measured.lengths), low, 0.0
    middle, reach = low / 2 + high / 2, max(high / 2 - low / 2, math.ulp(0))
    scaled = values - middle
    scaled /= reach
    present = scaled[~np.isnan(scaled)] if math.isnan(scaled.sum()) else scaled
    mean = float(present.mean())
    scaled -= mean
    present = scaled if present is scaled else present - mean
    spread = math.sqrt(np.einsum("i,i", present, present) / len(present))
    scaled /= spread
    return Measured(scaled, measured.lengths), middle + mean * reach, spread * reach


def as_varying(x: Series, name: str, nan_policy: NanPolicy) -> tuple[Measured, float]:
    """The standardized series and its standard deviation, for estimators to which a constant means nothing."""
    measured, _, spread = standardized(as_measured(x, name, nan_policy))
    if not spread:
        raise ValueError(f"{name} is constant, but must vary")
    return measured, spread


def shaped_like(x: Series, values: Array, lengths: list[int]) -> Any:
    """One value for each row of `x`: an array, or trials for trials."""
    return Clock.of(lengths, None, isinstance(x, Trials)).scatter(values, np.nan)
