"""Measurements as this package works on them, and their delay vectors."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cxkit._core.data.arrays import as_numbers, as_samples, is_categorical
from cxkit._core.data.clock import Clock, Window
from cxkit._core.data.trials import Trials
from cxkit._core.limits import MAX_ENTRIES
from cxkit._core.options import whole
from cxkit._core.types import Array, NanPolicy, Series


@dataclass(frozen=True, eq=False)
class Signal:
    """`values` is (samples, columns), with the trials end to end and NaN at the gaps. Never write to it.

    A vector is named by its `row`, that of its newest sample. It exists if its own samples do, all in one trial.
    """

    values: Array
    lengths: list[int]
    from_trials: bool = False

    def __len__(self) -> int:
        return len(self.values)

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    @cached_property
    def present(self) -> Array:
        return np.asarray(~np.isnan(self.values[:, 0]))

    @cached_property
    def count(self) -> int:
        return int(np.count_nonzero(self.present))

    @property
    def known(self) -> Array:
        return self.values if self.count == len(self) else self.values[self.present]

    @cached_property
    def trial(self) -> Array:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def parts(self) -> list[Array]:
        return np.split(self.values, np.cumsum(self.lengths)[:-1])

    def column(self, j: int) -> Trials:
        return Trials(tuple(part[:, j] for part in self.parts()))

    def having(self, values: Array) -> "Signal":
        return replace(self, values=values)

    def rows(self, dimension: int, delay: int, ahead: int = 0) -> Array:
        """The rows that have a vector, and a sample `ahead` steps later."""
        back = (dimension - 1) * delay
        size = len(self) - back - ahead
        if size <= 0:
            return np.zeros(0, np.int64)
        if size * dimension * self.width > MAX_ENTRIES:
            raise ValueError(
                f"{size:,} vectors of dimension {dimension:,} are past the limit of {MAX_ENTRIES:,} numbers"
            )
        if self.count == len(self) and len(self.lengths) == 1:
            return np.arange(back, back + size)
        good = (self.trial[:size] == self.trial[-size:]) & self.present[-size:]
        for offset in range(0, back + 1, delay):
            good &= self.present[offset : offset + size]
        return np.flatnonzero(good) + back

    def required_rows(self, dimension: int, delay: int, ahead: int = 0, least: int = 1) -> Array:
        rows = self.rows(dimension, delay, ahead)
        if len(rows) < least:
            raise ValueError(
                f"x has {len(rows)} delay vectors of dimension {dimension} and delay {delay}, but needs {least}; "
                "use a longer series, or a smaller dimension or delay"
            )
        return rows

    def vectors(self, rows: Array, dimension: int, delay: int) -> Array:
        """(rows, dimension * columns), the oldest sample first."""
        places = rows[:, None] + delay * np.arange(1 - dimension, 1)
        return self.values.take(places, axis=0).reshape(len(rows), dimension * self.width)

    def window(self, rows: Array, theiler: int) -> Window:
        return Clock(self.lengths, rows, False).window(theiler)

    def restore(self, values: Array) -> Any:
        """One value or row for each sample, in the shape of the user's data."""
        return Clock.of(self.lengths, None, self.from_trials).scatter(
            values[:, 0] if values.shape[1] == 1 else values, np.nan
        )

    def head(self, size: int) -> "Signal":
        """The start of the signal, up to `size` samples that are not gaps."""
        if self.count <= size:
            return self
        stop = size if self.count == len(self) else int(np.flatnonzero(self.present)[size])
        lengths = np.diff(np.minimum(np.cumsum(self.lengths), stop), prepend=0)
        return Signal(self.values[:stop], lengths[lengths > 0].tolist())

    def every(self, step: int) -> "Signal":
        lengths = np.diff(-(-np.cumsum(self.lengths) // step), prepend=0)
        return Signal(self.values[::step], lengths[lengths > 0].tolist())

    def standardized(self) -> tuple["Signal", Array, Array]:
        """With mean 0 and variance 1, or all 0, in each column; and the means and standard deviations."""
        known = self.known
        low, high = known.min(axis=0), known.max(axis=0)
        # A power of two changes no digit, and keeps the squares in range.
        exponent = np.frexp(np.maximum(-low, high))[1]
        known = np.ldexp(known, -exponent)
        mean, spread = np.where(low < high, known.mean(axis=0), known[0]), known.std(axis=0) * (low < high)
        values = (np.ldexp(self.values, -exponent) - mean) / np.where(spread > 0, spread, 1)
        return self.having(values), np.ldexp(mean, exponent), np.ldexp(spread, exponent)

    def near_one(self) -> tuple["Signal", int]:
        """Divided by a power of two, if squares would otherwise overflow or vanish; and that power."""
        size = max(-np.fmin.reduce(self.values, axis=None), np.fmax.reduce(self.values, axis=None))
        exponent = 0 if 1e-60 < size < 1e60 else math.frexp(size)[1]
        return self.having(np.ldexp(self.values, -exponent)) if exponent else self, exponent

    def ranked(self) -> "Signal":
        """Each value's place in its column, from 0 to 1. Equal values share the middle of their places."""
        values = np.full(self.values.shape, np.nan)
        for column, known in zip(values.T, self.known.T, strict=True):
            _, which, ties = np.unique(known, return_inverse=True, return_counts=True)
            column[self.present] = ((np.cumsum(ties) - ties / 2) / len(known))[which]
        return self.having(values)


def as_signal(x: Series, nan_policy: NanPolicy, name: str = "x", *, single: bool = False) -> Signal:
    """Several columns are measurements of one state, unless there must be a `single` one."""
    columns, lengths, missing = as_samples(x, name, nan_policy)
    if single and len(columns) > 1:
        raise ValueError(f"{name} has {len(columns)} columns, but must be one series; choose a column")
    if is_categorical(x):
        raise TypeError(f"{name} holds categories, but must hold numbers")
    if missing is not None and missing.all():
        raise ValueError(f"every sample of {name} is a gap")
    kept = slice(None) if missing is None else ~missing
    values = np.full((sum(lengths), len(columns)), np.nan)
    for j, column in enumerate(columns):
        values[kept, j] = as_numbers(column[kept], name)
    return Signal(values, lengths, isinstance(x, Trials))


def spread_out(rows: Array, most: int) -> Array:
    """At most `most` of `rows`, from all over. Golden-ratio steps cannot fall in with a period of the data."""
    if len(rows) <= most:
        return rows
    turns = np.arange(most) * ((math.sqrt(5) - 1) / 2) % 1
    edges = np.arange(most + 1) * len(rows) // most
    return np.asarray(rows[edges[:-1] + (turns * np.diff(edges)).astype(np.int64)])


def optional(value: int | None, name: str, least: int, most: float = 1 << 40) -> int | None:
    return None if value is None else whole(value, name, least, most)


def embed(x: Series, dimension: int, delay: int = 1, *, nan_policy: NanPolicy = "raise") -> Array:
    """The delay vectors (x[i], x[i + delay], ...) of Takens (1981), one to a row.

    Those that would span two trials, or need a value in a gap, are left out.

    >>> embed([1, 2, 3, 4, 5], 2, 2).tolist()
    [[1.0, 3.0], [2.0, 4.0], [3.0, 5.0]]
    """
    dimension, delay = whole(dimension, "dimension", 1), whole(delay, "delay", 1, 1 << 40)
    signal = as_signal(x, nan_policy)
    return signal.vectors(signal.required_rows(dimension, delay), dimension, delay)
