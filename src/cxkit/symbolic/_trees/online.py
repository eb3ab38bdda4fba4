"""Context-tree weighting one symbol at a time, on top of a tree that was counted in one go."""

import math
from dataclasses import dataclass, field

import numpy as np

from cxkit._core.types import Array
from cxkit.symbolic._trees.weighted import Weighted

#: The numbers that the copied nodes may hold, and those that each holds beside its counts.
MOST_COPIED, NODE_OVERHEAD = 1 << 23, 64


@dataclass(slots=True)
class Node:
    """`index` is the counted node with this word or, below a word that occurs once, that word's; or -1."""

    index: int
    counts: Array
    total: int
    log_odds: float
    children: dict[int, "Node"] = field(default_factory=dict)


class Learner:
    """Copies each node of `tree` when a context first reaches it, so a step costs as much as the depth."""

    def __init__(self, tree: Weighted) -> None:
        self.tree, self.n_nodes = tree, 0
        self.root = self._copied(0, float(tree.log_odds[0]))

    @property
    def is_full(self) -> bool:
        return self.n_nodes * (NODE_OVERHEAD + self.tree.nodes.k) > MOST_COPIED

    def next_distribution(self, history: Array) -> Array:
        path = self._path(history)
        mixture, left = np.zeros(self.tree.nodes.k), 1.0
        for node in path:
            weight = left if node is path[-1] else left / (1 + math.exp(min(node.log_odds, 100)))
            mixture += (node.counts + 0.5) * (weight / (node.total + len(mixture) / 2))
            left -= weight
        return mixture

    def learn(self, history: Array, symbol: int) -> None:
        """Count `symbol`, unless `history` is so short that it is context only."""
        if len(history) < self.tree.depth:
            return
        mixed = 0.0
        for node in reversed(self._path(history)):
            own = (int(node.counts[symbol]) + 0.5) / (node.total + len(node.counts) / 2)
            below, odds = mixed or own, math.exp(min(node.log_odds, 100))
            mixed = (own + odds * below) / (1 + odds)
            node.log_odds += math.log(below / own)
            node.counts[symbol] += 1
            node.total += 1

    def _path(self, history: Array) -> list[Node]:
        path = [self.root]
        for level, symbol in enumerate(history[: -self.tree.depth - 1 : -1].tolist()):
            children = path[-1].children
            if symbol not in children:
                children[symbol] = self._child(path[-1].index, level, symbol)
            path.append(children[symbol])
        return path

    def _child(self, index: int, level: int, symbol: int) -> Node:
        tree, prior = self.tree, self.tree.prior_log_odds
        if index < 0 or not tree.total[index]:
            return self._copied(-1, prior)
        first, last = tree.nodes.first_child[index : index + 2]
        if first == last:
            return self._copied(index if tree.text[tree.position[index] - level - 1] == symbol else -1, prior)
        child = int(first + np.searchsorted(tree.nodes.symbol[first:last], symbol))
        if child == last or tree.nodes.symbol[child] != symbol:
            return self._copied(-1, prior)
        return self._copied(child, float(tree.log_odds[child]))

    def _copied(self, index: int, log_odds: float) -> Node:
        nodes, counts = self.tree.nodes, np.zeros(self.tree.nodes.k, np.int64)
        if index >= 0:
            entries = slice(*nodes.row[index : index + 2])
            counts[nodes.next_symbol[entries]] = self.tree.counts[entries]
        self.n_nodes += 1
        return Node(index, counts, int(counts.sum()), log_odds)
