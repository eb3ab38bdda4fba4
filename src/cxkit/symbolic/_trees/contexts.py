"""The counted context tree, as flat arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cx_ext.common.context_counts import Levels
from cx_ext.symbolic import tree_pruning
from cxkit._core.data import stored
from cxkit._core.data.ranges import joined_ranges
from cxkit._core.data.symbols import Symbols
from cxkit._core.data.words import all_levels, flat_depth
from cxkit._core.types import Array
from cxkit.symbolic._trees.deepening import deepened_levels


class Level(NamedTuple):
    """The nodes of one depth, as `cx_ext.common.context_counts.Levels` yields them."""

    parent: Array
    symbol: Array
    row: Array
    next_symbol: Array
    counts: Array
    position: Array


def levels_of(symbols: Symbols, max_depth: int, min_count: int = 1, min_nats: float = -1) -> Levels:
    """With `min_nats` above 0 the tree is for a search, and of huge data it holds only promising contexts."""
    searched = min_nats > 0 and len(symbols) > stored.HUGE and max_depth > flat_depth(symbols.k)
    return (deepened_levels if searched else all_levels)(symbols, max_depth, min_count, min_nats)


@dataclass(frozen=True, eq=False)
class Contexts:
    """Nodes in breadth-first order, the root first. Node i is the word of node parent[i] with symbol[i] before it.

    It is followed counts[j] times by next_symbol[j], for j in row[i]:row[i + 1]. There are `k` symbols.
    """

    k: int
    parent: Array
    symbol: Array
    row: Array
    next_symbol: Array
    counts: Array

    @classmethod
    def stack(cls, levels: Iterable[tuple[Array, ...]], k: int) -> "Contexts":
        parents, symbols, rows, followers, counts = [], [], [np.zeros(1, np.int64)], [], []
        above = nodes = 0
        for level in map(Level._make, levels):
            parents.append(level.parent + above)
            rows.append(level.row[1:] + rows[-1][-1])
            symbols.append(level.symbol)
            followers.append(level.next_symbol)
            counts.append(level.counts)
            above, nodes = nodes, nodes + len(level.parent)
        return cls(k, *map(np.concatenate, (parents, symbols, rows, followers, counts)))

    def __len__(self) -> int:
        return len(self.parent)

    @cached_property
    def total(self) -> Array:
        return np.add.reduceat(self.counts, self.row[:-1])

    @cached_property
    def first_child(self) -> Array:
        """The children of node i are first_child[i]:first_child[i + 1]."""
        return np.concatenate(([1], 1 + np.cumsum(np.bincount(self.parent[1:], minlength=len(self)))))

    @cached_property
    def level_starts(self) -> list[int]:
        """The nodes of depth d are level_starts[d]:level_starts[d + 1]."""
        starts = [0]
        while starts[-1] < len(self):
            starts.append(int(self.first_child[starts[-1]]))
        return starts

    @cached_property
    def divergence(self) -> Array:
        """The log-likelihood that each node's data gain over its parent's frequencies."""
        return tree_pruning.divergences(self.parent, self.row, self.next_symbol, self.counts, self.total, self.k)

    @property
    def root_nats(self) -> float:
        """The length of the data coded with the frequencies of the symbols."""
        counts = self.counts[: self.row[1]]
        return float(counts @ np.log(self.total[0] / counts))

    def over_children(self, values: Array) -> Array:
        return np.bincount(self.parent[1:], values[1:], len(self))

    def subtree(self, keep: Array) -> "Contexts":
        nodes = np.flatnonzero(keep)
        sizes = self.row[nodes + 1] - self.row[nodes]
        row = np.concatenate(([0], np.cumsum(sizes)))
        entries = joined_ranges(self.row[nodes], sizes)
        parent = np.searchsorted(nodes, self.parent[nodes])
        return Contexts(self.k, parent, self.symbol[nodes], row, self.next_symbol[entries], self.counts[entries])

    @cached_property
    def entry_node(self) -> Array:
        return np.repeat(np.arange(len(self)), np.diff(self.row))

    def dense(self, counts: Array) -> Array:
        """Values in the layout of `counts` as a (nodes, symbols) table."""
        table = np.zeros((len(self), self.k), np.int64)
        table[self.entry_node, self.next_symbol] = counts
        return table

    def with_counts(self, table: Array) -> "Contexts":
        """The same nodes with the counts of a (nodes, symbols) table that has no empty row."""
        node, symbol = np.nonzero(table)
        row = np.searchsorted(node, np.arange(len(self) + 1))
        return Contexts(self.k, self.parent, self.symbol, row, symbol.astype(np.uint16), table[node, symbol])

    def leftover_counts(self, least: int) -> Array:
        """`counts` without the data of each node's children, except for nodes where that would leave under `least`."""
        keys, below = self.entry_node * self.k + self.next_symbol, slice(self.row[1], None)
        above = np.searchsorted(keys, self.parent[self.entry_node[below]] * self.k + self.next_symbol[below])
        left = self.counts.copy()
        np.subtract.at(left, above, self.counts[below])
        left = np.maximum(left, 0)
        return np.where(np.add.reduceat(left, self.row[:-1])[self.entry_node] >= least, left, self.counts)

    def words(self) -> list[tuple[int, ...]]:
        """Each node's word, the oldest symbol first."""
        words: list[tuple[int, ...]] = [()]
        for parent, symbol in zip(self.parent[1:].tolist(), self.symbol[1:].tolist(), strict=True):
            words.append((symbol, *words[parent]))
        return words
