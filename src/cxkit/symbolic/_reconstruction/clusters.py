"""Large candidate graphs, from clusters of edges that are followed by similar futures.

Among a hundred states no word is both frequent and sure of the state, so nothing can be grown from it. But the futures
after a word still lean towards its likeliest state. So edges are clustered by the direction in which their futures
depart from the average (spherical k-means), and each cluster is a state. The clusters label the data anew, now from one
more symbol of the past, and the labels grow purer from round to round.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from cxkit._core.data.labels import label_rows
from cxkit._core.data.symbols import Symbols
from cxkit._core.types import Array
from cxkit.symbolic._reconstruction.anchors import futures_of

#: An edge joins a cluster only if it leans that way by this many standard errors, and by the second number if there are
#: more than FEW_FUTURES. The graph that is handed on takes in rarer edges too. Set on random unifilar sources.
LEAN, WIDE_LEAN, FINAL_LEAN, FEW_FUTURES = 4.0, 6.0, 2.0, 150
#: A cluster is dropped if the next best would explain its edges within this much chi-squared, plus half of what noise
#: gives one edge. When room is short, this fraction of the weakest go too.
LEAST_WORTH, TURNOVER = 20.0, 0.05
#: Added to each edge's count, so that one seen a few times does not seem the purest.
PRIOR_COUNT = 10
#: Each future counts as at least this fraction of an even part, or a few rare ones would set every direction.
RAREST_FUTURE = 0.1
ROUNDS_PER_GRAPH, ROWS_AT_ONCE = 8, 2048


def horizon_for(k: int, most_futures: int) -> int:
    return max(1, int(math.log(most_futures + 0.5, k)))


def clustered_graphs(symbols: Symbols, horizon: int, room: int, path: Array | None) -> Iterator[Array]:
    """Ever better graphs of up to `room` states, without missing edges. State 0 stands for an unknown past.

    The first clusters are the states of `path`, if it is given.
    """
    from scipy.sparse import csr_array, vstack

    k, size = symbols.k, symbols.k**horizon
    futures = futures_of(symbols, horizon)[1:]
    places = np.argsort(futures, kind="stable")[: np.count_nonzero(futures < size)]  # so that rows come out sorted
    futures = futures[places].astype(np.int32)
    average = (np.bincount(futures, minlength=size) / max(len(futures), 1)).astype(np.float32)
    ones, least_lean = np.ones(len(places), np.float32), LEAN if size <= FEW_FUTURES else WIDE_LEAN
    # What follows a symbol after an unknown past is what follows it anywhere.
    after_symbol = csr_array((ones, (symbols.codes[places], futures)), shape=(k, size))
    directions, labels = np.zeros((0, size), np.float32), np.zeros(len(symbols), np.int32)
    if path is not None:
        labels = np.minimum(label_rows([path])[0] + 1, room - 1).astype(np.int32)
        states = _Edges(csr_array((ones, (labels[places + 1], futures)), shape=(room, size)), average)
        each = np.arange(len(states.totals))
        directions = states.directions(each, each, len(each))
    while len(places):
        for left in reversed(range(ROUNDS_PER_GRAPH)):
            edge_at = labels * k + symbols.codes
            counts = csr_array((ones, (edge_at[places], futures)), shape=(room * k, size))
            edges = _Edges(vstack((after_symbol, counts[k:]), format="csr"), average)
            if left:  # the last round keeps the clusters, so that edges leave and enter the same states
                directions = _improved(directions, edges, room - 1, least_lean)
            nearest, lean, _ = edges.leanings(directions)
            labels[1:] = _graph(edges.numbers, nearest, lean > least_lean, room, k).ravel()[edge_at[:-1]]
            labels[symbols.bounds[:-1]] = 0
        yield _graph(edges.numbers, nearest, lean > FINAL_LEAN, room, k)[: len(directions) + 1]


class _Edges:
    """The edges that occur, each with the Pearson residuals of its futures. These are kept as sparse counts."""

    def __init__(self, counts: Any, average: Array) -> None:
        self.numbers = np.flatnonzero(np.diff(counts.indptr))
        self.counts = counts[self.numbers]
        self.totals = self.counts.sum(axis=1)
        weights = (average + RAREST_FUTURE / len(average)) ** -0.5
        self.counts.data *= weights[self.counts.indices]
        self.expected, self.scale = average * weights, (self.totals + PRIOR_COUNT) ** -0.5
        self.freedom = float((self.expected * weights).sum())

    def chi_squared(self) -> Array:
        observed, cross = self.counts.power(2).sum(axis=1), self.counts @ self.expected
        return np.asarray(
            self.scale**2 * (observed - self.totals * (2 * cross - self.totals * (self.expected**2).sum()))
        )

    def directions(self, members: Array, clusters: Array, n_clusters: int) -> Array:
        """The unit vector along the summed residuals of each cluster's `members`; zeros if it has none."""
        from scipy.sparse import csr_array

        mixing: Any = csr_array((self.scale[members], (clusters, members)), shape=(n_clusters, len(self.totals)))
        sums = (mixing @ self.counts).toarray() - np.outer(mixing @ self.totals, self.expected)
        return np.asarray(sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9))

    def leanings(self, directions: Array) -> tuple[Array, Array, Array]:
        """Each edge's nearest direction, and its normal scores along that one and along the next nearest."""
        if not len(directions):
            return np.zeros(len(self.totals), np.int64), 0 * self.totals, 0 * self.totals
        columns = np.ascontiguousarray(directions.T)
        offsets, parts = (self.expected[:, None] * columns).sum(axis=0), []
        for begin in range(0, len(self.totals), ROWS_AT_ONCE):
            rows = slice(begin, begin + ROWS_AT_ONCE)
            scores = self.counts[rows] @ columns - self.totals[rows, None] * offsets
            nearest = np.arange(len(scores)), scores.argmax(axis=1)
            best, scores[nearest] = scores[nearest], 0
            parts.append((nearest[1], best * self.scale[rows], scores.max(axis=1) * self.scale[rows]))
        found, lean, runner_up = map(np.concatenate, zip(*parts, strict=True))
        return found, lean, runner_up


def _improved(directions: Array, edges: _Edges, most: int, least_lean: float) -> Array:
    """One step of k-means, in which clusters are also founded and dropped."""
    # The founders are the edges that the clusters explain least, for each of their data.
    noise = edges.freedom + 3 * math.sqrt(2 * edges.freedom)
    unexplained = (edges.chi_squared() - edges.leanings(directions)[1] ** 2 - noise) * edges.scale**2
    size = min(most - len(directions), most // 4 + 1, int(np.count_nonzero(unexplained > 0)))
    founders = np.argsort(-unexplained, kind="stable")[:size]
    directions = np.vstack((directions, edges.directions(founders, np.arange(size), size)))

    nearest, lean, runner_up = edges.leanings(directions)
    members = np.flatnonzero(lean > least_lean)
    worth = np.bincount(nearest[members], (lean**2 - runner_up**2)[members], len(directions))
    crowded = len(directions) > (1 - 2 * TURNOVER) * most
    kept = worth > max(LEAST_WORTH + edges.freedom / 2, np.quantile(worth, TURNOVER) if crowded else 0)
    return np.asarray(edges.directions(members, nearest[members], len(directions))[kept])


def _graph(numbers: Array, nearest: Array, sure: Array, room: int, k: int) -> Array:
    """An edge that is not `sure` of its cluster forgets the past, and leads where its symbol does from state 0."""
    graph = np.zeros((room, k), np.uint16)
    graph.ravel()[numbers[sure]] = nearest[sure] + 1
    return np.where(graph > 0, graph, graph[0])
