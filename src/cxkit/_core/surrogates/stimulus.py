"""Whether trials follow one stimulus from their starts, which would look like coupling between their variables."""

import math
import warnings

import numpy as np

from cxkit._core.data.clock import Clock
from cxkit._core.surrogates.pairings import Pairing, are_aligned
from cxkit._core.surrogates.rearranging import signals_of
from cxkit._core.types import Array

#: Fewer trials have few permutations, and are shifted unless they show a stimulus.
ENOUGH_TRIALS = 6
#: Rotations that a stimulus must beat, which makes a test at the level 0.2%.
SHIFTS = 499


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
