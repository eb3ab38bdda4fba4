"""The two kinds of candidate for the shortest code: small graphs, and context trees closed into graphs.

A `length` is that of the candidate's description and of the data given it, in nats.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from cx_ext.symbolic import transition_graphs
from cx_ext.symbolic.graph_search import Walk
from cxkit._core.data.symbols import Symbols
from cxkit._core.limits import MAX_CELLS
from cxkit._core.parallel.jobs import progress, run_jobs
from cxkit._core.types import Array, Workers
from cxkit.symbolic._machines.evidence import Evidence, recurrent_part
from cxkit.symbolic._machines.residuals import Residuals
from cxkit.symbolic._machines.structure import restricted, summed_by
from cxkit.symbolic._reconstruction.anchors import MOST_STATES
from cxkit.symbolic._trees.closure import ENOUGH_STARTS, Closure, close, closed_machine
from cxkit.symbolic._trees.coded_trees import CAUTION, CodedTrees
from cxkit.symbolic._trees.contexts import Contexts
from cxkit.symbolic._trees.predictor import TreePredictor

#: Candidates within this many nats of the shortest code, or a posterior odds of 1 to 55, are its rivals.
RIVAL_NATS = 4.0
#: Over more symbols no word is frequent enough to grow a graph from.
MOST_GRAPH_SYMBOLS = 256
#: A candidate may lose to the best by this factor and these nats, and still win once it is polished.
POLISH_FACTOR, POLISH_NATS, MOST_POLISHED = 1.1, 30, 5
#: Long data first screen the graphs on so many symbols. There a large graph may need these nats more, to be learnt.
SCREENED, LEARNING_NATS = 1 << 16, 3000
#: Nodes times symbols of a tree, which leaves its closure room to grow within the limit.
MOST_TREE_CELLS = MAX_CELLS // 16
#: Rival trees are pruned with the charge for a split moved by so many nats either way; only for a machine small enough
#: that their intervals are cheap.
CHARGE_SHIFTS, MOST_RIVALLED_STATES = (1, 2, 2.5, 3, 3.5, 4, 6), 256

by_length = attrgetter("length")


class Moves(NamedTuple):
    """How often the data take each edge of `graph`: as a trial's `first` move, and `later`.

    The `counts` that estimate a state's probabilities are its later moves, or those of all the states in its `ties`.
    """

    graph: Array
    first: Array
    later: Array
    counts: Array
    ties: Array | None = None


class Walker(NamedTuple):
    """Walks graphs along data. A sequence on its own has one input.

    Trials start in state 0 if they are `pinned`. Otherwise `seed` places their first states, as it does after gaps.
    Polishing adds no state to a graph that has `most`.
    """

    seed: Array
    n_inputs: int = 1
    pinned: bool = False
    most: int | None = None

    def start(self, symbols: Symbols, graph: Array) -> Walk:
        codes, room = symbols.codes.astype(np.uint16, copy=False), max(MOST_STATES, len(graph) + len(graph) // 8)
        pinned = (~symbols.resumed).view(np.uint8) if self.pinned else None
        return Walk(graph, codes, symbols.bounds, self.seed, self.n_inputs, min(room, self.most or room), pinned)

    def scored(self, symbols: Symbols, graph: Array) -> "GraphCandidate":
        return self.finish(symbols, self.start(symbols, graph))

    def polished(self, symbols: Symbols, graph: Array, split: bool = False) -> "GraphCandidate":
        walk = self.start(symbols, graph)
        walk.polish(split)
        return self.finish(symbols, walk)

    def finish(self, symbols: Symbols, walk: Walk) -> "GraphCandidate":
        graph, counts, starts = walk.graph, walk.counts, symbols.bounds[:-1]
        first = _tally(walk.path, symbols, starts[~symbols.resumed], graph.shape)
        # The data do not say where an edge leads if it only ever ends segments. It goes where its symbol mostly does
        # or, if nothing ever follows that, to where segments mostly start.
        followed = counts - _tally(walk.path, symbols, symbols.bounds[1:] - 1, graph.shape)
        for state, symbol in zip(*np.nonzero((counts > 0) & (followed == 0)), strict=True):
            if followed[:, symbol].any():
                graph[state, symbol] = np.bincount(graph[:, symbol], followed[:, symbol]).argmax()
            elif counts[:, symbol].sum() > 1 or not counts[graph[state, symbol]].any():
                graph[state, symbol] = first.sum(axis=1).argmax() if first.any() else walk.path[0]
        return GraphCandidate(walk.length, graph, counts, self, first)


def _tally(path: Array, symbols: Symbols, places: Array, shape: tuple[int, ...]) -> Array:
    """The counts of the moves at `places`."""
    edges = path[places].astype(np.int64) * symbols.k + symbols.codes[places]
    return np.bincount(edges, minlength=shape[0] * shape[1]).reshape(shape)


@dataclass(frozen=True, eq=False)
class GraphCandidate:
    length: float
    graph: Array
    counts: Array
    walker: Walker
    first: Array

    def recurrent(self, n: int) -> tuple[Evidence, Array]:
        """The stationary machine, and the states that are in it."""
        return recurrent_part(self.graph, self.counts, n)

    def left_out(self, states: Array) -> int:
        """The symbols that lie outside `states`."""
        return int(self.counts.sum() - self.counts[states].sum())

    def moves(self, symbols: Symbols) -> Moves:
        later = self.counts - self.first
        return Moves(self.graph.astype(np.int32), self.first, later, later)

    @property
    def n_states(self) -> int:
        return int(self.counts.any(axis=1).sum())

    def compact(self) -> "GraphCandidate":
        """Without the states that the data never visit."""
        used = np.flatnonzero(self.counts.any(axis=1))
        graph = np.maximum(restricted(self.graph, used), 0)
        return replace(self, graph=graph, counts=self.counts[used], first=self.first[used])

    def extended(self, symbols: Symbols) -> tuple["GraphCandidate", Residuals]:
        """The candidate with its counts from more data than were searched, and the residuals of those data."""
        walk = self.walker.start(symbols, self.graph)
        if ((walk.counts > 0) & (self.counts == 0)).any():  # where new edges lead is still a guess
            walk.polish()
        residuals = Residuals(len(self.graph), symbols.k, len(symbols))
        residuals.add(walk.path, symbols)
        return self.walker.finish(symbols, walk), residuals


@dataclass(frozen=True, eq=False)
class TreeCandidate:
    length: float
    tree: Contexts
    closure: Closure
    alphabet: Array

    @cached_property
    def closed(self) -> tuple[Evidence, Array]:
        return closed_machine(TreePredictor(self.tree, self.alphabet), self.closure)

    @cached_property
    def minimal(self) -> Evidence:
        return self.closed[0].with_alike_merged()

    @property
    def n_states(self) -> int:
        return len(self.closure.graph)

    def recurrent(self, n: int) -> tuple[Evidence, Array]:
        return self.minimal, self.closed[1]

    def left_out(self, states: Array) -> int:
        """Those that are too early for their context do not count."""
        leaves = np.flatnonzero(np.diff(self.tree.first_child) == 0)
        return int(self.tree.total[np.setdiff1d(leaves, self.closure.node[states])].sum())

    def moves(self, symbols: Symbols) -> Moves:
        """The root begins each trial, and the other inner nodes predict only until a trial is as long as a context."""
        graph, node = self.closure
        is_leaf = np.diff(self.tree.first_child)[node] == 0
        first, later = np.zeros((2, *graph.shape), np.int64)
        for part in symbols.chunks():
            path = transition_graphs.follow(graph, np.arange(len(graph), dtype=np.int32), part.codes, part.bounds)
            counted, starts = is_leaf[path] | np.repeat(~part.resumed, np.diff(part.bounds)), part.bounds[:-1]
            counted[starts[~part.resumed]] = False
            first += _tally(path, part, starts[~part.resumed], graph.shape)
            later += _tally(path, part, counted, graph.shape)
        counts = summed_by(node, later)
        few = counts.sum(axis=1) < np.where(np.arange(len(counts)) > 0, ENOUGH_STARTS, 0)
        counts[few] = self.tree.dense(self.tree.counts)[few]
        return Moves(graph, first, later, counts[node], node)

    def extended(self, symbols: Symbols) -> tuple["TreeCandidate", Residuals]:
        tree, node = self.tree, self.closure.node.astype(np.int32)
        residuals = Residuals(len(tree), symbols.k, len(symbols))
        for part in symbols.chunks():
            residuals.add(transition_graphs.follow(self.closure.graph, node, part.codes, part.bounds), part)
        counts, starts = residuals.counts(), tree.level_starts
        for begin, end in zip(starts[-2:0:-1], starts[:1:-1], strict=True):
            np.add.at(counts, tree.parent[begin:end], counts[begin:end])
        unseen = counts.sum(axis=1) == 0  # only where a chunk's edge cut a rare context
        counts[unseen] = tree.dense(tree.counts)[unseen]
        return replace(self, tree=tree.with_counts(counts)), residuals


Candidate = GraphCandidate | TreeCandidate


def tree_candidates(coded: CodedTrees, alphabet: Array, most_nodes: float = math.inf) -> Iterator[TreeCandidate]:
    """The best tree whose machine fits in memory, and then larger and smaller ones that code about as well."""
    charge = CAUTION
    while True:
        length, tree = coded.best(charge)
        if len(tree) <= min(most_nodes, MOST_TREE_CELLS // tree.k) or len(tree) == 1:
            with suppress(ValueError):  # the closure outgrew the limit
                best = TreeCandidate(length, tree, close(tree), alphabet)
                break
        charge *= 2
    yield best
    if len(best.closure.graph) > MOST_RIVALLED_STATES:
        return
    sizes = {len(tree)}
    for sign in (-1, 1):
        for shift in CHARGE_SHIFTS:
            length, tree = coded.best(charge + sign * shift)
            if length > best.length + RIVAL_NATS:
                break
            if len(tree) not in sizes:
                sizes.add(len(tree))
                yield TreeCandidate(length, tree, close(tree), alphabet)


def graph_candidates(
    symbols: Symbols, graphs: list[Array], tree: TreeCandidate, to_beat: float, walker: Walker, workers: Workers
) -> tuple[list[GraphCandidate], bool]:
    """Score the `graphs`, and polish the best and the tree. Also says whether the tree may have states alike."""
    graphs = [np.zeros((1, symbols.k), np.uint16), *graphs]
    graphs = list({graph.tobytes(): graph for graph in graphs}.values())
    if len(symbols) > 2 * SCREENED:
        part = symbols.spread(SCREENED)
        bar = POLISH_FACTOR * to_beat * len(part) / len(symbols) + LEARNING_NATS
        graphs[1:] = [graph for graph in graphs[1:] if walker.scored(part, graph).length <= bar]
    scored = run_jobs(partial(walker.scored, symbols), graphs, workers, job_size=len(symbols), label="scoring")
    scored.sort(key=by_length)
    bar = POLISH_FACTOR * min(scored[0].length, to_beat) + POLISH_NATS
    finalists = [candidate.graph for candidate in scored[:MOST_POLISHED] if candidate.length <= bar]
    polished = [walker.polished(symbols, graph) for graph in progress(finalists, "polishing")]

    states, unmerged = tree.closed[1], len(tree.tree) > 1
    if 1 < len(states) <= MOST_STATES and not walker.pinned:
        polished.append(walker.polished(symbols, np.maximum(restricted(tree.closure.graph, states), 0)))
        unmerged = polished[-1].n_states < tree.minimal.n_states
    if polished:  # splits find the rare states that growing lumped with others
        polished.append(walker.polished(symbols, min(polished, key=by_length).graph, split=True))
    return polished + scored, unmerged
