"""Where samples stand in time, once gaps and the starts of trials have been left out."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from cxkit._core.data.trials import split_into_trials
from cxkit._core.types import Array

#: A Theiler window, and the times that it applies to: None if these are just the samples' numbers.
Window: TypeAlias = tuple[int, Array | None]


@dataclass(frozen=True, eq=False)
class Clock:
    """The user's trials have these `lengths`. With them end to end, `kept` picks the rows that are samples."""

    lengths: list[int]
    kept: Array | slice
    from_trials: bool

    @classmethod
    def of(cls, lengths: list[int], missing: Array | None, from_trials: bool) -> "Clock":
        return cls(lengths, slice(0, sum(lengths)) if missing is None else np.flatnonzero(~missing), from_trials)

    def __len__(self) -> int:
        return self.kept.stop - self.kept.start if isinstance(self.kept, slice) else len(self.kept)

    def rows(self) -> Array:
        return np.arange(self.kept.start, self.kept.stop) if isinstance(self.kept, slice) else self.kept

    def places(self) -> tuple[Array, Array]:
        """Each sample's trial, and its position in that."""
        rows, ends = self.rows(), np.cumsum(self.lengths)
        trial = np.searchsorted(ends, rows, "right")
        return trial, rows - (ends - self.lengths)[trial]

    def window(self, theiler: int) -> Window:
        """Each trial's times begin over `theiler` after the last one's end."""
        theiler = min(theiler, max(self.lengths))
        if theiler == 0 or (len(self.lengths) == 1 and isinstance(self.kept, slice)):
            return theiler, None
        return theiler, self.rows() + self.places()[0] * float(theiler)

    def scatter(self, values: Array, fill: float) -> Any:
        """One value for each sample, in the shape of the user's data: `fill` elsewhere, and trials for trials."""
        if len(values) < sum(self.lengths):
            full = np.full((sum(self.lengths), *values.shape[1:]), fill, values.dtype)
            full[self.kept] = values
            values = full
        return split_into_trials(values, self.lengths) if self.from_trials else values


def in_window(n: int, window: Window) -> Array:
    """How many samples are inside each one's window, itself among them."""
    theiler, times = window
    if not theiler:
        return np.ones(n, np.int64)
    times = np.arange(n) if times is None else times
    return np.searchsorted(times, times + theiler, "right") - np.searchsorted(times, times - theiler)


def most_in_window(n: int, window: Window) -> int:
    return min(2 * window[0] + 1, n) if window[1] is None else int(in_window(n, window).max())
