"""Variable-length Markov models."""

from functools import cached_property
from typing import Any

import numpy as np

from cxkit._core.results.style import counted
from cxkit._core.types import Array, Axes
from cxkit.symbolic._machines.machine import Machine
from cxkit.symbolic._trees.closure import close, closed_machine
from cxkit.symbolic._trees.predictor import TreePredictor


class ContextTree(TreePredictor):
    """A model that predicts from the longest of its words that the past ends with.

    `vlmm` and `markov_chain` build these. In a `pooled` tree, a node that lacks some children is a context too, which
    stands for all of them. Otherwise it lacks only those never seen, and only leaves are contexts. A most probable
    tree has its `posterior` probability, and lists among its contexts the leaves that were never seen.
    """

    def __repr__(self) -> str:
        contexts = counted(int(self._is_context.sum() + self._unseen.sum()), "context")
        posterior = "" if self.posterior is None else f", posterior {self.posterior:.3g}"
        return f"<ContextTree: order {self.order}, {contexts}, {counted(len(self.alphabet), 'symbol')}{posterior}>"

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

    def to_machine(self) -> Machine:
        """The same process as a machine, which has its entropy rate and, once minimised, its complexity."""
        return Machine._fitted(closed_machine(self, close(self._nodes))[0], self.alphabet)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the tree, with the past running to the left; of a large tree, the commonest words."""
        from cxkit.symbolic._trees.plot import plot_tree

        return plot_tree(self._nodes, self.alphabet, ax)

    @property
    def _unseen(self) -> Array:
        """How many of each node's children are contexts that have no data."""
        children = np.diff(self._nodes.first_child)
        return np.where((children > 0) & (self.posterior is not None), self._nodes.k - children, 0)
