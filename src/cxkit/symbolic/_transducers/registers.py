"""Candidate graphs for a transducer, whose state is the last few inputs together with some of the outputs' past.

A tree over pairs must split on input and output at every lag, so it cannot afford a long delay or a long dead time.
"""

import math
from collections.abc import Iterator

import numpy as np

from cx_ext.symbolic import transition_graphs, tree_pruning
from cxkit._core.data.symbols import Symbols
from cxkit._core.types import Array
from cxkit.symbolic._transducers.pairs import outputs_of
from cxkit.symbolic._trees.closure import close
from cxkit.symbolic._trees.coded_trees import PRIORS, CodedTrees

#: Each register takes a pass over the data and a table of its states times the pairs, which these keep small.
MOST_REGISTER_STATES, MOST_REGISTER_CELLS = 1 << 12, 1 << 24


def registers(pairs: Symbols, n_inputs: int) -> Iterator[tuple[Array, int]]:
    """Graphs over the pairs that the data are enough to fill, each with the number of steps that fix its state."""
    outputs = outputs_of(pairs, n_inputs)
    most = max(1, min(len(pairs) // (2 * n_inputs), MOST_REGISTER_STATES, MOST_REGISTER_CELLS // pairs.k))
    pasts = list(_shifts(outputs.k, most))
    if 1 < len(tree := CodedTrees(outputs).best()[1]) <= most:
        pasts.append((close(tree).graph, len(tree.level_starts) - 2))
    for past, reach in pasts:
        for shift, lag in _shifts(n_inputs, most // len(past)):
            yield (shift[:, None, :, None] * len(past) + past[None, :, None, :]).reshape(-1, pairs.k), max(reach, lag)


def _shifts(k: int, most: int) -> Iterator[tuple[Array, int]]:
    """The graphs that remember the last 0, 1, ... of k symbols, in up to `most` states."""
    for length in range(most.bit_length() if k > 1 else 1):
        if (size := k**length) <= most:
            yield np.arange(size * k, dtype=np.int32).reshape(size, k) % size, length


def path_of(graph: Array, reach: int, pairs: Symbols) -> Array:
    """The state before each step, or -1 for the first `reach` of a segment."""
    path = transition_graphs.follow(graph, np.arange(len(graph), dtype=np.int32), pairs.codes, pairs.bounds)
    for step in range(reach):
        path[np.minimum(pairs.bounds[:-1] + step, pairs.bounds[1:] - 1)] = -1
    return path


def counts_along(graph: Array, reach: int, pairs: Symbols) -> Array:
    """A row for each state, after one for the steps at which the state is unknown."""
    counts = np.zeros(graph.size + pairs.k, np.int64)
    for part in pairs.chunks():
        counts += np.bincount((path_of(graph, reach, part) + 1) * pairs.k + part.codes, minlength=len(counts))
    return counts.reshape(-1, pairs.k)


def register_length(counts: Array, n_inputs: int) -> float:
    """The nats that name a register by its two lengths, and then code the outputs given its states and the inputs."""
    table = counts.reshape(len(counts) * n_inputs, -1)
    rows, columns = np.nonzero(table)
    seen, row = table[rows, columns], np.flatnonzero(np.diff(rows, prepend=-1, append=-1))
    total = np.add.reduceat(seen, row[:-1])
    nats = float(total @ np.log(total) - seen @ np.log(seen))
    regret = min(tree_pruning.regrets(row, seen, total, table.shape[1], prior).sum() for prior in PRIORS)
    return nats + float(regret) + math.log(len(PRIORS)) + 2 * math.log(len(counts))
