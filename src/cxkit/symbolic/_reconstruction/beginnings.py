"""Machines for trials that begin somewhere, such as life courses, and need a start and transient states."""

import math
from dataclasses import replace

import numpy as np

from cxkit._core.data.labels import label_rows
from cxkit._core.data.symbols import Symbols
from cxkit._core.parallel.jobs import progress
from cxkit._core.types import Array
from cxkit.symbolic._machines.evidence import Evidence, leak_for
from cxkit.symbolic._machines.structure import after_moves, reachable, restricted
from cxkit.symbolic._reconstruction.candidates import (
    POLISH_FACTOR,
    POLISH_NATS,
    Candidate,
    GraphCandidate,
    Moves,
    TreeCandidate,
    Walker,
    by_length,
)

#: Fewer trials than FEW_TRIALS show no start, unless so many symbols lie in states that do not recur.
FEW_TRIALS, LEAST_LEFT_OUT = 3, 20
#: With so many trials it pays to search for graphs in which they all start in one state, from trees up to this size.
MANY_TRIALS, MOST_PINNED_STATES = 8, 256
#: The nats by which a beginning must shorten the code, beyond the cost of describing it.
BEGINNING_NATS = 4.0


def count_trials(symbols: Symbols) -> int:
    """Those whose first symbol is there."""
    return int(np.count_nonzero(~symbols.resumed))


def fitted(candidate: Candidate, symbols: Symbols) -> Evidence:
    """The candidate as a stationary machine or, if that gives a shorter code, with a start and its transient states."""
    stationary, recurrent = candidate.recurrent(len(symbols))
    stationary, trials = replace(stationary, notes=()), count_trials(symbols)
    if trials < FEW_TRIALS and candidate.left_out(recurrent) < LEAST_LEFT_OUT:
        return stationary
    moves = candidate.moves(symbols)
    if not trials:  # every beginning is missing, so the data's own frequencies stand in
        moves = moves._replace(first=(moves.later > 0).astype(np.int64))
    whole = _with_beginning(moves, len(symbols))
    whole = whole if moves.ties is None else whole.with_alike_merged()
    # Each kind of first move is named among the edges, and each has a probability, as have the transient edges.
    kinds, transient = np.count_nonzero(moves.first), np.delete(moves.later, recurrent, axis=0)
    parameters = kinds - 1 + np.count_nonzero(transient) - np.count_nonzero(transient.any(axis=1))
    cost = kinds * math.log(np.count_nonzero(whole.counts)) + parameters * (1 + math.log(max(trials, 1)) / 2)
    return whole if whole.nats(symbols) + cost + BEGINNING_NATS < stationary.nats(symbols) else stationary


def _with_beginning(moves: Moves, n: int) -> Evidence:
    """All the states that the data use, or that those lead to."""
    first = _lent_first_moves(moves)
    # First moves have a distribution of their own, and count towards a state's only where nothing else shows the edge.
    counts = np.where(moves.counts > 0, moves.counts, first)
    graph, visits = np.where(counts > 0, moves.graph, -1), (first + moves.later).sum(axis=1)
    states = reachable(graph, visits > 0)
    ties = np.arange(len(states)) if moves.ties is None else label_rows([moves.ties[states]])[0]
    leak = leak_for(len(states), n) if moves.ties is None else 0.0
    return Evidence(
        restricted(graph, states), counts[states], ties, n, leak, first=first[states], visits=visits[states]
    )


def _lent_first_moves(moves: Moves) -> Array:
    """The first moves, with no state kept just to make them if other states have edges that do the same."""
    graph, first = moves.graph, moves.first.copy()
    entered = after_moves(graph, moves.first + moves.counts) > 0
    for state in np.flatnonzero(first.any(axis=1) & ~moves.counts.any(axis=1) & ~entered):
        emitted = np.flatnonzero(first[state])
        alike = moves.later[:, emitted] * (graph[:, emitted] == graph[state, emitted])
        if alike.any(axis=0).all():
            first[alike.argmax(axis=0), emitted] += first[state, emitted]
            first[state] = 0
    return first


def with_start(tree: TreeCandidate, symbols: Symbols) -> TreeCandidate:
    """The tree, if the first symbols of trials are coded by their own frequencies and not by those of all symbols."""
    first = np.bincount(symbols.codes[symbols.bounds[:-1][~symbols.resumed]], minlength=symbols.k)
    seen, trials = first > 0, first.sum()
    overall = np.bincount(symbols.codes, minlength=symbols.k)[seen] / len(symbols)
    gain = first[seen] @ np.log(first[seen] / trials / overall) - seen.sum() * math.log(trials) / 2
    return replace(tree, length=tree.length - max(float(gain), 0))


def pinned_graphs(
    symbols: Symbols, tree: TreeCandidate, graphs: list[GraphCandidate], walker: Walker
) -> list[GraphCandidate]:
    """Graphs in which every trial starts in state 0: from the tree, and from the best of `graphs` with a new state."""
    starts = [tree.closure.graph] if tree.n_states <= MOST_PINNED_STATES else []
    if graphs:
        best = min(graphs, key=by_length).compact()
        source = (best.first + best.counts / best.counts.sum()).argmax(axis=0)
        starts.append(np.vstack((best.graph[source, np.arange(symbols.k)], best.graph)) + 1)
    walker = walker._replace(pinned=True)
    polished = [walker.polished(symbols, graph) for graph in progress(starts, "polishing")]
    promising = [one for one in polished if one.length <= POLISH_FACTOR * tree.length + POLISH_NATS]
    return [walker.polished(symbols, one.graph, split=True) for one in promising]
