"""A chain's communicating classes, their periods, and the distribution that satisfies detailed balance."""

from typing import Any, NamedTuple

import numpy as np

from cxkit._core.markov.escape import sources
from cxkit._core.markov.stationary import class_weights, greatest
from cxkit._core.types import Array

#: The most by which the logarithms of opposite flows may differ in a reversible chain.
BALANCE = 1e-10


class Classes(NamedTuple):
    """Classes are numbered in the order of their `first` states."""

    label: Array
    first: Array
    closed: Array

    def members(self) -> list[Array]:
        return np.split(np.argsort(self.label, kind="stable"), np.cumsum(np.bincount(self.label))[:-1])

    def recurrent(self) -> Array:
        return np.asarray(self.closed[self.label])


def find_classes(rates: Any) -> Classes:
    from scipy.sparse.csgraph import connected_components

    count, found = connected_components(rates, connection="strong")
    first = np.unique(found, return_index=True)[1]
    label = np.argsort(np.argsort(first))[found]
    start, closed = label[sources(rates)], np.ones(count, bool)
    closed[start[start != label[rates.indices]]] = False
    return Classes(label, np.sort(first), closed)


def parents(moves: Any, roots: Array) -> Array:
    """Each state's parent on a shortest path from one of the `roots`. It is n for those, and negative out of reach."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import breadth_first_order

    n, indices = moves.shape[0], np.append(moves.indices, roots).astype(np.int32)
    starts = np.append(moves.indptr, len(indices)).astype(np.int32)
    joined = csr_array((np.ones(len(indices)), indices, starts), (n + 1,) * 2)
    return np.asarray(breadth_first_order(joined, n)[1][:n])


def tree_sums(moves: Any, roots: Array, values: Array) -> Array:
    """The sum of the moves' `values` along a shortest path from the `roots` to each state."""
    n, parent = moves.shape[0], parents(moves, roots)
    tree, sums = parent[moves.indices] == sources(moves), np.zeros(n + 1, values.dtype)
    sums[moves.indices[tree]] = values[tree]
    parent = np.append(np.where(parent < 0, n, parent), n)
    while (parent < n).any():  # each round doubles the reach of the pointers
        sums, parent = sums + sums[parent], parent[parent]
    return sums[:n]


def depths(moves: Any, roots: Array) -> Array:
    return tree_sums(moves, roots, np.ones(moves.nnz, np.int64))


def within(moves: Any, keep: Array) -> Any:
    """The entries for which `keep` is true."""
    if keep.all():
        return moves
    moves = moves.copy()
    moves.data[~keep] = 0
    moves.eliminate_zeros()
    return moves


def find_periods(matrix: Any, classes: Classes) -> Array:
    """The greatest common divisor of the lengths of each class's cycles; 0 if it has none."""
    inner = within(matrix, classes.label[sources(matrix)] == classes.label[matrix.indices])
    depth, start = depths(inner, classes.first), sources(inner)
    periods = np.zeros(len(classes.first), np.int64)
    np.gcd.at(periods, classes.label[start], depth[start] + 1 - depth[inner.indices])
    return periods


def balanced_logs(rates: Any, classes: Classes) -> Array | None:
    """Logarithms of weights that balance each move in a closed class with its reverse, or None if there are none."""
    rates = within(rates, classes.recurrent()[sources(rates)])
    reverse = rates.T.tocsr()
    rates.sort_indices()
    if not (np.array_equal(rates.indptr, reverse.indptr) and np.array_equal(rates.indices, reverse.indices)):
        return None
    start, end, gain = sources(rates), rates.indices, np.log(rates.data) - np.log(reverse.data)
    logs = tree_sums(rates, classes.first, gain)
    if (np.abs(logs[start] + gain - logs[end]) > BALANCE + 1e-14 * np.abs(logs[start])).any():
        return None
    return logs


def stationary_weights(rates: Any, classes: Classes) -> Array:
    """Every closed class's stationary distribution, in one array."""
    label, logs = classes.label, balanced_logs(rates, classes)
    if logs is None:
        weights = class_weights(rates, label, classes.closed)
    else:
        weights = np.exp(logs - logs[greatest(logs, label)][label]) * classes.recurrent()
    return np.asarray(weights / np.where(classes.closed, np.bincount(label, weights), 1)[label])
