"""Ways to pair the samples of one variable afresh with those of the others.

The default depends on whether trials follow one stimulus from their starts, which would look like coupling.
"""

import math
import warnings

import numpy as np

from cxkit._core.data.clock import Clock
from cxkit._core.surrogates.rearranging import rearrangement, signals_of
from cxkit._core.types import Array

PAIRINGS = ("shift", "trials", "block", "shuffle")
#: One shift for all trials, which keeps whatever ties them to each other.
TOGETHER = "together"
#: Fewer trials have few permutations, and are shifted unless they show a stimulus.
ENOUGH_TRIALS = 6
#: Rotations that a stimulus must beat, which makes a test at the level 0.2%.
SHIFTS = 499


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
        return np.asarray(starts + (np.arange(self._n) - starts + shifts) % self._sizes[self._trial])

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
        return np.asarray(self._sample[np.where(position < self._lengths[trial], self._firsts[trial] + position, -1)])


def default_null(columns: list[Array], x: list[Array], clock: Clock, rng: np.random.Generator) -> str:
    """Permutes the trials if they are many or share a stimulus, and otherwise shifts. `x` is what moves."""
    count = np.count_nonzero(clock.lengths)
    if are_aligned(clock) and count >= ENOUGH_TRIALS:
        return "trials"
    if not _constant_in_trials(x, clock) and not follow_a_stimulus(columns, clock, rng):
        return "shift"
    if count < 4:
        warnings.warn(
            f"{count} trials that follow one stimulus, or each have one value, can be paired in only "
            f"{math.factorial(count)} ways, so the p-value cannot be small; record more trials",
            stacklevel=3,
        )
    return "trials"


def follow_a_stimulus(columns: list[Array], clock: Clock, rng: np.random.Generator) -> bool:
    """Whether, in some column, the trials agree better as they are than after any of many random rotations."""
    if sum(length >= 8 for length in clock.lengths) < 2:
        return False
    rotation = Pairing(clock, "shift", 1, 1, rng)
    trial, position = clock.places()
    trials_at, sizes = np.maximum(np.bincount(position), 1), np.maximum(np.bincount(trial), 1)

    def agreement(values: Array) -> float:
        return float(np.sum(np.bincount(position, values) ** 2 / trials_at))

    for signal in (signal for column in columns for signal in signals_of(column)):
        signal = signal - (np.bincount(trial, signal) / sizes)[trial]
        # Rotations that keep the trials in step tie with the data.
        observed = agreement(signal) * (1 + 1e-9)
        if observed > 1e-12 * signal @ signal and all(
            agreement(signal[rotation(number, rng)]) < observed for number in range(SHIFTS)
        ):
            return True
    return False


def _constant_in_trials(columns: list[Array], clock: Clock) -> bool:
    """Whether the columns change only from one trial to the next, so that rotating a trial changes nothing."""
    within = np.diff(clock.places()[0]) == 0
    return not within.all() and not any((c[1:] != c[:-1])[within].any() for c in columns)
