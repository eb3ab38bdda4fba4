"""Whether trials follow one stimulus from their starts, which would look like coupling between their variables."""

import numpy as np

from cxkit._core.data.clock import Clock
from cxkit._core.types import Array
from cxkit.inference._surrogates.rearranging import signals_of
from cxkit.info._significance.pairings import Pairing
from cxkit.info._variables import Variable

SHIFTS = 499


def follow_a_stimulus(columns: Variable, clock: Clock, rng: np.random.Generator) -> bool:
    """Whether, in some column, the trials agree better as they are than after any of many random rotations."""
    if sum(length >= 8 for length in clock.lengths) < 2:
        return False
    rotation = Pairing(clock, "shift", 1, 1, rng)
    trial, position = clock.places()
    trials_at, sizes = np.maximum(np.bincount(position), 1), np.maximum(np.bincount(trial), 1)

    def agreement(values: Array) -> float:
        return float(np.sum(np.bincount(position, values) ** 2 / trials_at))

    for signal in (signal for column in columns for signal in signals_of(column.values)):
        signal = signal - (np.bincount(trial, signal) / sizes)[trial]
        # Rotations that keep the trials in step tie with the data.
        observed = agreement(signal) * (1 + 1e-9)
        if observed > 1e-12 * signal @ signal and all(
            agreement(signal[rotation(number, rng)]) < observed for number in range(SHIFTS)
        ):
            return True
    return False


def label_trials(columns: Variable, clock: Clock) -> bool:
    """Whether the columns change only from one trial to the next, so that rotating a trial changes nothing."""
    within = np.diff(clock.places()[0]) == 0
    return not within.all() and not any((c.values[1:] != c.values[:-1])[within].any() for c in columns)
