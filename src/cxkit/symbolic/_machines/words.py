"""Compares a machine's law of words with their frequencies in data."""

import numpy as np

from cxkit._core.data.symbols import Symbols, bounds_of
from cxkit._core.types import Array
from cxkit.symbolic._machines.filter import Filter
from cxkit.symbolic._machines.machine import Machine
from cxkit.symbolic._trees.contexts import Level, levels_of

_CHUNK = 1 << 14


def word_fit(machine: Machine, start: Array, symbols: Symbols, length: int) -> tuple[float, float]:
    """The relative entropy in bits, and the L1 distance, of the data's words from the machine's, started at `start`."""
    levels = levels_of(symbols, length - 1)
    for arrays in levels:
        level = Level(*arrays)
    ends = np.repeat(level.position, np.diff(level.row))
    tracker, model = Filter.exact(machine.next_state, machine.probabilities, start), []
    for i in range(0, len(ends), _CHUNK):
        words = levels.text[ends[i : i + _CHUNK, None] + np.arange(1 - length, 1)]
        words[:, -1] = level.next_symbol[i : i + _CHUNK]
        steps = tracker.probabilities(Symbols(words.ravel(), bounds_of([length] * len(words)), symbols.alphabet))
        model.append(steps.reshape(words.shape).prod(axis=1))
    p, q = level.counts / level.counts.sum(), np.concatenate(model)
    with np.errstate(divide="ignore"):
        divergence = float(p @ np.log2(p / q))
    return max(divergence, 0.0), float(np.abs(p - q).sum() + max(1 - q.sum(), 0))
