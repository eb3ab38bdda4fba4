"""The search for the shortest code: graphs grown from anchor words, and context trees closed into graphs.

With several inputs the symbols are pairs of an input and an output, as in `_pairs`. Only the outputs are coded then, so
no state is spent on predicting the inputs.
"""

from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from cx_ext.symbolic import transition_graphs
from cx_ext.symbolic.graph_search import Walk
from cxkit._core.data.symbols import Symbols
from cxkit._core.limits import MAX_CELLS
from cxkit._core.parallel.jobs import progress, run_jobs
from cxkit._core.types import Array, Workers
from cxkit.symbolic._machines.fitting import fitted_machine, merge_alike
from cxkit.symbolic._machines.machine import Machine
from cxkit.symbolic._machines.residuals import Residuals
from cxkit.symbolic._machines.structure import restricted
from cxkit.symbolic._reconstruction.anchors import MOST_STATES, grown_graphs
from cxkit.symbolic._reconstruction.closure import Closure, close
from cxkit.symbolic._reconstruction.pairs import outputs_of
from cxkit.symbolic._reconstruction.registers import counts_along, path_of, register_length, registers
from cxkit.symbolic._trees.coded_trees import CAUTION, CodedTrees
from cxkit.symbolic._trees.contexts import Contexts
from cxkit.symbolic._trees.tree import ContextTree

#: Candidates within this many nats of the shortest code are its rivals.
RIVAL_NATS = 4.0
MOST_POLISHED = 5
SCREENED = 1 << 16
#: The graph kernels hold a symbol in one byte.
MOST_GRAPH_SYMBOLS = 256


@dataclass(frozen=True, eq=False)
class GraphCandidate:
    length: float
    graph: Array
    counts: Array
    seed: Array
    #: Of a graph too large to walk: the steps that a segment takes to fix its state.
    reach: int = 0

    def machine(self, symbols: Symbols) -> Machine:
        return fitted_machine(self.graph, self.counts, symbols.alphabet, len(symbols))[0]

    def extended(self, symbols: Symbols, n_inputs: int) -> tuple["GraphCandidate", float]:
        """The candidate with its counts from more data than were searched, and the score of those data against it."""
        residuals = Residuals(len(self.graph), symbols.k, len(symbols))
        if not _walkable(self.graph):
            for part in symbols.chunks():
                residuals.add(path_of(self.graph, self.reach, part), part)
            return replace(self, counts=residuals.counts()), _score(residuals, n_inputs)
        walk = Walk(self.graph, symbols.codes, symbols.bounds, self.seed, n_inputs)
        if ((walk.counts > 0) & (self.counts == 0)).any():  # where new edges lead is still a guess
            walk.polish()
        residuals.add(walk.path, symbols)
        return _candidate(walk, symbols, self.seed), _score(residuals, n_inputs)


@dataclass(frozen=True, eq=False)
class TreeCandidate:
    length: float
    tree: Contexts
    closure: Closure
    alphabet: Array

    def machine(self, symbols: Symbols) -> Machine:
        return merge_alike(self.closed[0])

    @cached_property
    def closed(self) -> tuple[Machine, Array]:
        return ContextTree(self.tree, self.alphabet)._closed(self.closure)

    def extended(self, symbols: Symbols, n_inputs: int) -> tuple["TreeCandidate", float]:
        tree, node = self.tree, self.closure.node.astype(np.int32)
        residuals = Residuals(len(tree), symbols.k, len(symbols))
        for part in symbols.chunks():
            residuals.add(transition_graphs.follow(self.closure.graph, node, part.codes, part.bounds), part)
        counts, starts = residuals.counts(), tree.level_starts
        for begin, end in zip(starts[-2:0:-1], starts[:1:-1], strict=True):
            np.add.at(counts, tree.parent[begin:end], counts[begin:end])
        unseen = counts.sum(axis=1) == 0  # only where a chunk's edge cut a rare context
        counts[unseen] = tree.dense(tree.counts)[unseen]
        return replace(self, tree=tree.with_counts(counts)), _score(residuals, n_inputs)


Candidate = GraphCandidate | TreeCandidate


def search(symbols: Symbols, seed: Array, workers: Workers, n_inputs: int = 1) -> tuple[list[Candidate], bool]:
    """The best candidate and then its rivals; and whether the best has states that may be alike."""
    tree, *other_trees = _trees(symbols, n_inputs)
    walk = partial(_walked, symbols, seed, n_inputs)
    small, standing = _one_sided(symbols, seed, workers, n_inputs) if n_inputs > 1 else ([], [])
    to_beat = min([tree.length] + [one.length for one in standing])
    found: list[GraphCandidate] = []
    unmerged = len(tree.tree) > 1
    if 1 < symbols.k <= MOST_GRAPH_SYMBOLS:
        grown = [np.zeros((1, symbols.k), np.uint8), *grown_graphs(symbols, workers, n_inputs), *small]
        if n_inputs > 1:  # the states of the pairs refine those sought, and show where inputs leave much untried
            grown += grown_graphs(symbols, workers)
        distinct = list({graph.tobytes(): graph for graph in grown}.values())
        if len(symbols) > 2 * SCREENED:  # drop the hopeless on a part, allowing for what a large graph costs to learn
            part = symbols.spread(SCREENED)
            bar = 1.1 * to_beat * len(part) / len(symbols) + 3000
            distinct[1:] = [graph for graph in distinct[1:] if _walked(part, seed, n_inputs, graph).length <= bar]
        walked = run_jobs(walk, distinct, workers, job_size=len(symbols), label="scoring")
        walked.sort(key=_length)
        bar = 1.1 * min(walked[0].length, to_beat) + 30
        finalists = [candidate.graph for candidate in walked[:MOST_POLISHED] if candidate.length <= bar]
        found = [walk(graph, polish=True) for graph in progress(finalists, "polishing")]
        closed, states = tree.closed
        if 1 < len(states) <= MOST_STATES:
            found.append(walk(np.maximum(restricted(tree.closure.graph, states), 0), polish=True))
            unmerged = found[-1].counts.any(axis=1).sum() < merge_alike(closed).n_states
        if found:  # splits find the rare states that growing lumped with others
            found.append(walk(min(found, key=_length).graph, polish=True, split=True))
        found += walked
    candidates: list[Candidate] = [tree, *found, *standing]
    best = min(candidates, key=_length)
    if n_inputs > 1 and best is tree and found:
        # A tree over pairs splits on both where one would do, yet its shape costs far less than a graph's edges. So a
        # graph with fewer states stands in for it, if that codes the outputs as well with the tree's own priors.
        graph = min(found, key=_length)
        counts = graph.counts[graph.counts.any(axis=1)]
        if len(counts) < len(tree.closure.graph) and register_length(counts, n_inputs) <= tree.length:
            best = graph
    rivals = [c for c in (*candidates, *other_trees) if c is not best and c.length <= best.length + RIVAL_NATS]
    if isinstance(best, GraphCandidate):
        unmerged = len(best.graph) > MOST_STATES
    return [best, *sorted(rivals, key=_length)], unmerged


def _length(candidate: Candidate) -> float:
    return candidate.length


def _score(residuals: Residuals, n_inputs: int) -> float:
    """The score of the outputs alone, with each input moved from the next symbol to the state."""
    kinds, n_states, buckets, _ = residuals.tables.shape
    tables = residuals.tables.reshape(kinds, n_states, buckets, n_inputs, -1).swapaxes(2, 3)
    given = copy(residuals)
    given.tables = np.ascontiguousarray(tables).reshape(kinds, n_states * n_inputs, buckets, -1)
    return given.score()


def _walkable(graph: Array) -> bool:
    return len(graph) <= MOST_STATES and graph.shape[1] <= MOST_GRAPH_SYMBOLS


def _one_sided(
    symbols: Symbols, seed: Array, workers: Workers, n_inputs: int
) -> tuple[list[Array], list[GraphCandidate]]:
    """From the past of the inputs and of the outputs apart: graphs to polish, and candidates that stand as they are."""
    scored: list[GraphCandidate] = []
    for graph, reach in registers(symbols, n_inputs):
        counts = counts_along(graph, reach, symbols)
        scored.append(GraphCandidate(register_length(counts, n_inputs), graph, counts[1:], seed, reach))
        scored = [one for i, one in enumerate(sorted(scored, key=_length)) if i == 0 or _walkable(one.graph)]
    small = [one.graph for one in scored if _walkable(one.graph)][:MOST_POLISHED]
    standing = [one for one in scored[:1] if not _walkable(one.graph)]
    # Polishing lets rare inputs steer the state by chance, so a model whose moves ignore them competes too.
    own = search(outputs_of(symbols, n_inputs), seed, workers)[0][0]
    deaf = np.tile(own.graph if isinstance(own, GraphCandidate) else own.closure.graph, n_inputs).astype(np.int32)
    if isinstance(own, GraphCandidate) and _walkable(deaf):
        standing.append(replace(_walked(symbols, seed, n_inputs, deaf), length=own.length))
    elif isinstance(own, TreeCandidate) and deaf.size <= MAX_CELLS // 16:
        standing.append(GraphCandidate(own.length, deaf, counts_along(deaf, 0, symbols)[1:], seed))
    return [graph.astype(np.uint8) for graph in (*small, deaf) if _walkable(graph)], standing


def _walked(
    symbols: Symbols, seed: Array, n_inputs: int, graph: Array, polish: bool = False, split: bool = False
) -> GraphCandidate:
    walk = Walk(graph, symbols.codes, symbols.bounds, seed, n_inputs)
    if polish:
        walk.polish(split)
    return _candidate(walk, symbols, seed)


def _candidate(walk: Walk, symbols: Symbols, seed: Array) -> GraphCandidate:
    # The data do not say where an edge leads if it only ever ends trials. It goes where they mostly start.
    graph, counts, last = walk.graph, walk.counts, symbols.bounds[1:] - 1
    endings = np.bincount(walk.path[last].astype(int) * symbols.k + symbols.codes[last], minlength=graph.size)
    graph[(endings.reshape(graph.shape) == counts) & (counts > 1)] = np.bincount(
        walk.path[symbols.bounds[:-1]]
    ).argmax()
    return GraphCandidate(walk.length, graph, counts, seed)


def _trees(symbols: Symbols, n_inputs: int) -> list[TreeCandidate]:
    """The best tree whose machine fits in memory, and then larger and smaller ones that code about as well."""
    coded, charge = CodedTrees(symbols, n_inputs), CAUTION
    while True:
        length, tree = coded.best(charge)
        if len(tree) * tree.k <= MAX_CELLS // 16 or len(tree) == 1:
            try:
                found = [TreeCandidate(length, tree, close(tree), symbols.alphabet)]
                break
            except ValueError:  # the closure outgrew the limit
                pass
        charge *= 2
    if len(found[0].closure.graph) <= 4 * MOST_STATES:
        for step in (-1, 1):
            for shift in (1, 2, 2.5, 3, 3.5, 4, 6):
                length, tree = coded.best(charge + step * shift)
                if length > found[0].length + RIVAL_NATS:
                    break
                if all(len(tree) != len(other.tree) for other in found):
                    found.append(TreeCandidate(length, tree, close(tree), symbols.alphabet))
    return found
