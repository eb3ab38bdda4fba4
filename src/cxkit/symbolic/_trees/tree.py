"""Variable-length Markov models."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from cx_ext.symbolic import context_trees
from cxkit._core.data.symbols import Symbols
from cxkit._core.results.style import counted
from cxkit._core.types import Array
from cxkit.symbolic._machines.fitting import fitted_machine
from cxkit.symbolic._machines.machine import Machine
from cxkit.symbolic._model import SequenceModel, smoothing
from cxkit.symbolic._reconstruction.closure import Closure, close
from cxkit.symbolic._trees.contexts import Contexts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ENOUGH_STARTS = 5
MOST_FILTERED = 256


class ContextTree(SequenceModel):
    """A model that predicts from the longest of its words that the past ends with.

    `vlmm` and `markov_chain` build these. In a `pooled` tree, a node that lacks some children is a context too, which
    stands for all of them. Otherwise it lacks only those never seen, and only leaves are contexts. A most probable
    tree has its `posterior` probability, and lists among its contexts the leaves that were never seen.
    """

    def __init__(self, nodes: Contexts, alphabet: Array, pooled: bool = False, posterior: float | None = None) -> None:
        self._nodes, self.alphabet, self._pooled, self.posterior = nodes, alphabet, pooled, posterior
        self._is_context = np.diff(nodes.first_child) < (nodes.k if pooled else 1)
        # The kernels' two rows of weights: for a past that matches no child, and for one too short to tell.
        self._counts = np.stack((nodes.leftover_counts(1) if pooled else nodes.counts, nodes.counts))
        self._totals = np.add.reduceat(self._counts, nodes.row[:-1], axis=1)

    def __repr__(self) -> str:
        contexts = counted(int(self._is_context.sum() + self._unseen.sum()), "context")
        posterior = "" if self.posterior is None else f", posterior {self.posterior:.3g}"
        return f"<ContextTree: order {self.order}, {contexts}, {counted(len(self.alphabet), 'symbol')}{posterior}>"

    @property
    def order(self) -> int:
        """The length of the longest context."""
        return len(self._nodes.level_starts) - 2

    @cached_property
    def contexts(self) -> list[tuple[Any, ...]]:
        """The words that predict, each with its oldest symbol first, shortest first."""
        nodes, symbols, words = self._nodes, self.alphabet.tolist(), self._nodes.words()
        found = [words[node] for node in np.flatnonzero(self._is_context)]
        for node in np.flatnonzero(self._unseen):
            seen = nodes.symbol[nodes.first_child[node] : nodes.first_child[node + 1]]
            found += [(code, *words[node]) for code in np.setdiff1d(np.arange(nodes.k), seen).tolist()]
        found.sort(key=lambda word: (len(word), word[::-1]))
        return [tuple(symbols[code] for code in word) for word in found]

    @property
    def n_leaves(self) -> int:
        """The number of contexts that no longer one ends with."""
        return int((np.diff(self._nodes.first_child) == 0).sum() + self._unseen.sum())

    @property
    def n_parameters(self) -> int:
        return int(self._is_context.sum()) * (len(self.alphabet) - 1)

    def to_machine(self) -> Machine:
        """The same process as a machine, which has its entropy rate and, once minimised, its complexity."""
        return self._closed(close(self._nodes))[0]

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the tree, with the past running to the left; of a large tree, the commonest words."""
        from cxkit.symbolic._plot import plot_tree

        return plot_tree(self._nodes, self.alphabet, ax)

    def _closed(self, closure: Closure) -> tuple[Machine, Array]:
        """As `fitted_machine`, for the tree's closure."""
        nodes = self._nodes
        # A past that matches no child is most like the start of a trial, where there are enough of those to tell.
        counts = nodes.dense(self._counts[0] if self._pooled else nodes.leftover_counts(ENOUGH_STARTS))
        usage = (nodes.total - nodes.over_children(nodes.total))[closure.node]
        n = int(nodes.total[0])
        machine, states = fitted_machine(closure.graph, counts[closure.node], self.alphabet, n, closure.node, usage)
        if machine.evidence and machine.n_states > MOST_FILTERED:
            machine.evidence = replace(machine.evidence, tree=self)
        return machine, states

    @property
    def _unseen(self) -> Array:
        """How many of each node's children are contexts that have no data."""
        children = np.diff(self._nodes.first_child)
        return np.where((children > 0) & (self.posterior is not None), self._nodes.k - children, 0)

    @property
    def _tables(self) -> tuple[Array, Array, Array, Array]:
        return self._nodes.first_child, self._nodes.symbol, self._nodes.row, self._nodes.next_symbol

    @cached_property
    def _cumulative(self) -> Array:
        row = self._nodes.row
        running, before = np.cumsum(self._counts, axis=1), np.cumsum(self._totals, axis=1) - self._totals
        shares: Array = (running - np.repeat(before, np.diff(row), 1)) / np.repeat(self._totals, np.diff(row), 1)
        return shares

    def _probabilities(self, symbols: Symbols, smooth: bool) -> Array:
        k, out = len(self.alphabet), np.empty(len(symbols))
        extra = smoothing(k) if smooth else 0.0
        context_trees.predict(*self._tables, self._counts, self._totals, k, extra, symbols.codes, symbols.bounds, out)
        return out

    def _in_chunks(self, symbols: Symbols) -> Iterable[Array]:
        return (self._probabilities(part, True)[skip:] for part, skip in symbols.overlapping(self.order + 1))

    def _next(self, history: Symbols) -> Array:
        nodes = self._nodes
        node, short = context_trees.context_of(nodes.first_child, nodes.symbol, history.codes)
        entries = slice(nodes.row[node], nodes.row[node + 1])
        law = np.full(nodes.k, smoothing(nodes.k))
        law[nodes.next_symbol[entries]] += self._counts[short, entries]
        law /= law.sum()
        return law

    def _sample(self, n: int, dtype: Any, seed: Array) -> Array:
        warm_up = 100 * self.order  # the first symbols come from shorter contexts
        codes = np.empty(n + warm_up, dtype)
        context_trees.sample(*self._tables, self._cumulative, seed, codes)
        return codes[warm_up:]
