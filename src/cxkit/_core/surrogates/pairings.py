"""Ways to pair the samples of one variable afresh with those of the others."""

import numpy as np

from cxkit._core.data.clock import Clock
from cxkit._core.surrogates.rearranging import rearrangement
from cxkit._core.types import Array

PAIRINGS = ("shift", "trials", "block", "shuffle")
#: One shift for all trials, which keeps whatever ties them to each other.
TOGETHER = "together"


def are_aligned(clock: Clock) -> bool:
    """Whether there are several trials of one length, which may then all follow one stimulus."""
    return len(clock.lengths) > 1 and len(set(clock.lengths)) == 1


class Pairing:
    """Draws permutations of the samples. The order that the data have can come up, as an exact test needs.

    A search over lags cannot have that, nor any order close to it: there, shifts keep a `margin` from 0.
    """

    def __init__(self, clock: Clock, null: str, block: int, margin: int, rng: np.random.Generator) -> None:
        self.null, self._block, self._n = null, block, len(clock)
        self._trial, self.position = clock.places()
        self._sizes = np.bincount(self._trial, minlength=len(clock.lengths))
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._margins = np.minimum(np.maximum(margin, self._sizes // 20), self._sizes // 4) * (margin > 0)
        if null == "trials":
            if len(clock.lengths) < 2:
                raise ValueError('null="trials" needs two or more trials')
            self._lengths = np.array(clock.lengths)
            self._firsts = np.cumsum(self._lengths) - self._lengths
            self._sample = np.full(self._lengths.sum() + 1, -1)
            self._sample[clock.rows()] = np.arange(self._n)
        elif null == "shift" and len(self._sizes) == 1:
            # No shift comes twice until all have come, and 0 comes last.
            shifts = np.append(1 + rng.permutation(self._n - 1), 0)
            self._shifts = shifts[np.minimum(shifts, self._n - shifts) >= self._margins[0]]

    def __call__(self, number: int, rng: np.random.Generator) -> Array:
        if self.null == "trials":
            return self._other_trials(rng.permutation(len(self._sizes)))
        if self.null not in ("shift", TOGETHER):
            parts = zip(self._starts, self._sizes, strict=True)
            return np.concatenate([a + rearrangement(self.null, size, self._block, rng) for a, size in parts if size])
        if len(self._sizes) == 1:
            shift = self._shifts[number % len(self._shifts)]
            return np.concatenate((np.arange(shift, self._n), np.arange(shift)))
        starts = self._starts[self._trial]
        shifts = rng.integers(self._margins, np.maximum(self._sizes - self._margins, 1))
        shifts = shifts[self._sizes.argmax() if self.null == TOGETHER else self._trial]
        rows: Array = starts + (np.arange(self._n) - starts + shifts) % self._sizes[self._trial]
        return rows

    def _other_trials(self, partner: Array) -> Array:
        """Each sample's partner at the same position. Where that trial has none, the partner's partner stands in."""
        trial = partner[self._trial]
        rows = self._at(trial, self.position)
        absent = np.flatnonzero(rows < 0)
        while len(absent):
            trial[absent] = partner[trial[absent]]
            rows[absent] = self._at(trial[absent], self.position[absent])
            absent = absent[rows[absent] < 0]
        return rows

    def _at(self, trial: Array, position: Array) -> Array:
        rows: Array = self._sample[np.where(position < self._lengths[trial], self._firsts[trial] + position, -1)]
        return rows
