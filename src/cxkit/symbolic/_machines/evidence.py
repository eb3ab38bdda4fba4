"""A fitted machine as arrays: the recurrent part of a graph with counts, its merged states and its posterior."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cxkit._core.data.labels import label_rows
from cxkit._core.markov.stationary import stationary_laws
from cxkit._core.types import Array
from cxkit.symbolic._machines.structure import (
    equivalence_classes,
    heaviest_cycle,
    quotient,
    restricted,
    stationary_distribution,
)
from cxkit.symbolic._model import normalized
from cxkit.symbolic._trees.predictor import TreePredictor

#: Beyond this many states a leak would make filtering slow, and such machines come from histories of bounded length.
MOST_LEAKY_STATES = 64
#: A fit says so if more than this fraction of the data lies in states that do not recur.
NOTED_FRACTION = 0.2
#: Two probabilities count as one if they are within 3 standard errors of each other, and within ALIKE by 2 to spare.
ALIKE, AGREEING_ERRORS, SPARE_ERRORS = 0.055, 3, 2
#: Only so many of the commonest states are compared, since the work grows as their square.
MOST_COMPARED = 256


@dataclass(frozen=True, eq=False)
class Evidence:
    """A strongly connected machine, with the `counts` of its transitions in `n` symbols of data.

    States with the same number in `ties` share one estimate, and hold copies of one row of `counts`.
    `leak` is the fraction of belief that filtering gives up at each step, so that it can recover from a wrong state.
    `rivals` are other machines that code the data about as well. A large machine from a context tree keeps that
    `tree` to predict with, since filtering over all its states after each unseen transition would be slow.
    """

    next_state: Array
    counts: Array
    ties: Array
    n: int
    leak: float = 0.0
    notes: tuple[str, ...] = ()
    rivals: tuple["Evidence", ...] = ()
    tree: TreePredictor | None = None

    @property
    def n_states(self) -> int:
        return len(self.next_state)

    @property
    def probabilities(self) -> Array:
        return normalized(self.counts)

    @cached_property
    def stationary(self) -> Array:
        return stationary_distribution(self.next_state, self.probabilities, np.arange(self.n_states))

    def posterior(self, size: int, rng: "np.random.Generator") -> tuple[Array, Array]:
        """Draws, as rows, of the probability of each edge in ``np.nonzero(counts)`` and of the stationary distribution.

        They are Dirichlet(counts), and tied states get the same draw. With no prior added, the draws are biased about
        the estimate as it is about the truth, which `posterior_interval` undoes.
        """
        source, symbol = edges = np.nonzero(self.counts)
        _, first, tied = np.unique(
            self.ties[source] * self.counts.shape[1] + symbol, return_index=True, return_inverse=True
        )
        draws = rng.standard_gamma(self.counts[edges][first], (size, len(first)))[:, tied]
        draws /= np.add.reduceat(draws, np.searchsorted(source, np.arange(self.n_states)), axis=1)[:, source]
        return draws, stationary_laws(source, self.next_state[edges], draws, self.n_states)

    def merged(self, classes: Array, first: Array) -> "Evidence":
        """One state for each of `classes`, like its `first` member but with the counts of all."""
        if len(first) == self.n_states:
            return self
        counts = np.zeros_like(self.counts[first])
        distinct = label_rows([classes, self.ties])[1]  # the copies of a row must count once
        np.add.at(counts, classes[distinct], self.counts[distinct])
        ties = _renumbered(self.ties[first], untied=np.bincount(classes[distinct]) > 1)
        return replace(self, next_state=quotient(self.next_state, classes, first), counts=counts, ties=ties)

    def with_alike_merged(self) -> "Evidence":
        """The minimal machine, if those morphs (distributions of the next symbol) are equal that ample data show alike.

        A tree's code has no way to say that two of its leaves agree, so it keeps them apart however long the data.
        """
        morphs, total = self.probabilities, self.counts.sum(axis=1, keepdims=True)
        variance = (morphs * (1 - morphs) + 1 / total) / total
        waiting = np.flatnonzero(variance.max(axis=1) < (ALIKE / SPARE_ERRORS) ** 2)
        waiting = waiting[np.argsort(-total[waiting, 0], kind="stable")][:MOST_COMPARED]
        while len(waiting):
            commonest = waiting[0]
            gap, error = np.abs(morphs[waiting] - morphs[commonest]), np.sqrt(variance[waiting] + variance[commonest])
            same_edges = (morphs[waiting] > 0) == (morphs[commonest] > 0)
            close = gap <= np.minimum(AGREEING_ERRORS * error, ALIKE - SPARE_ERRORS * error)
            alike = (same_edges & close).all(axis=1)
            morphs[waiting[alike]] = morphs[commonest]
            waiting = waiting[1:][~alike[1:]]
        return self.merged(*equivalence_classes(self.next_state, morphs))


def leak_for(n_states: int, n: int) -> float:
    """About one slip of state in data as long as the n symbols that were fitted."""
    return 1 / n if 1 < n_states <= MOST_LEAKY_STATES else 0.0


def recurrent_part(
    graph: Array, counts: Array, n: int, ties: Array | None = None, usage: Array | None = None
) -> tuple[Evidence, Array]:
    """The strongly connected part of `graph` with the most data, and the states of `graph` that are in it.

    Edges without counts are dropped. A graph from a context tree has `ties`, and `usage` says how much of the data
    each state shares with those tied to it; it finds its state from the last few symbols, and so needs no leak.
    """
    graph = np.where(counts > 0, graph.astype(np.int32), -1)
    group = np.arange(len(graph)) if ties is None else ties
    usage = counts.sum(axis=1) if usage is None else usage / np.bincount(group)[group]
    states = heaviest_cycle(graph, usage)
    if not len(states):
        counts = np.ceil(usage / np.maximum(counts.sum(axis=1), 1) @ counts).astype(np.int64)[None]
        note = "No state recurs in the data, so the model keeps only the frequencies of the symbols."
        loops = np.where(counts > 0, 0, -1).astype(np.int32)
        return Evidence(loops, counts, np.zeros(1, np.int64), n, notes=(note,)), states
    kept, counts = restricted(graph, states), counts[states]
    leak = leak_for(len(states), n) if ties is None else 0.0
    ties = _renumbered(group[states], untied=np.count_nonzero(counts * (kept < 0), axis=1) > 0)
    outside = 1 - usage[np.isin(group, group[states])].sum() / usage.sum()
    note = f"The model leaves out {outside:.0%} of the data, which lie in states that do not recur."
    return Evidence(
        kept, np.where(kept >= 0, counts, 0), ties, n, leak, (note,) if outside > NOTED_FRACTION else ()
    ), states


def _renumbered(ties: Array, untied: Array) -> Array:
    """From 0, with a number of its own for each `untied` state."""
    return label_rows([np.where(untied, -1 - np.arange(len(ties)), ties)])[0]
