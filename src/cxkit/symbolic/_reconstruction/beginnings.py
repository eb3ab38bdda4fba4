"""Machines for trials that begin somewhere, such as life courses, and need a start and transient states."""

import math
from dataclasses import replace

import numpy as np

from cx_ext.symbolic import transition_graphs
from cxkit._core.data.symbols import Symbols
from cxkit._core.parallel.jobs import progress
from cxkit._core.types import Array
from cxkit.symbolic._machines.evidence import Evidence, leak_for, renumbered
from cxkit.symbolic._machines.structure import after_moves, closed_classes, heaviest_cycle, reachable, restricted
from cxkit.symbolic._model import normalized, typical_length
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
from cxkit.symbolic._trees.predictor import TreePredictor

#: Fewer trials than FEW_TRIALS show no start, unless so many symbols lie in states that do not recur.
FEW_TRIALS, LEAST_LEFT_OUT = 3, 20
#: With so many trials it pays to search for graphs in which they all start in one state, from trees up to this size.
MANY_TRIALS, MOST_PINNED_STATES = 8, 256
#: With so many, placing each one's first state would take most of the search, so no other graphs are sought.
ONLY_PINNED_TRIALS = 256
#: The nats by which a beginning must shorten the code, beyond the cost of describing it.
BEGINNING_NATS = 4.0
#: States that are never left may be accidents if they hold less than this fraction of the data.
TRAPPED_FRACTION = 0.1
#: In shorter segments, so much is predicted from a short past that a tree does it better than its machine's filter.
SHORT_SEGMENTS = 30


def count_trials(symbols: Symbols) -> int:
    """Those whose first symbol is there."""
    return int(np.count_nonzero(~symbols.resumed))


def fitted(candidate: Candidate, symbols: Symbols) -> Evidence:
    """The candidate as a stationary machine or, if that gives a shorter code, with a start and its transient states."""
    stationary, recurrent = candidate.recurrent(len(symbols))
    stationary, trials = replace(stationary, notes=()), count_trials(symbols)
    if (
        isinstance(candidate, TreeCandidate)
        and symbols.resumed.any()
        and typical_length(np.diff(symbols.bounds)) < SHORT_SEGMENTS
    ):
        stationary = replace(stationary, tree=TreePredictor(candidate.tree, candidate.alphabet))
    if trials < FEW_TRIALS and candidate.left_out(recurrent) < LEAST_LEFT_OUT:
        return stationary
    moves = candidate.moves(symbols)
    if not trials:  # every beginning is missing, so the data's own frequencies stand in
        moves = moves._replace(first=moves.later)
    whole = _with_beginning(moves, len(symbols))
    whole = whole if moves.ties is None else whole.with_alike_merged()
    # Each kind of first move is named among the edges, and each has a probability, as have the transient edges.
    kinds, transient = np.count_nonzero(moves.first), np.delete(moves.later, recurrent, axis=0)
    parameters = kinds - 1 + np.count_nonzero(transient) - np.count_nonzero(transient.any(axis=1))
    cost = kinds * math.log(np.count_nonzero(whole.counts)) + parameters * (1 + math.log(max(trials, 1)) / 2)
    # A tree would predict well even where its recurrent part is a poor machine, so that is judged on its own.
    gain = replace(stationary, tree=None).nats(symbols) - whole.nats(symbols)
    return whole if gain > cost + BEGINNING_NATS else stationary


def _with_beginning(moves: Moves, n: int) -> Evidence:
    """All the states that the data use, or that those lead to, in order from the usual start."""
    first = _lent_first_moves(moves)
    # First moves have a distribution of their own, and count towards a state's only where nothing else shows the edge.
    counts = np.where(moves.counts > 0, moves.counts, first)
    graph, visits = np.where(counts > 0, moves.graph, -1), (first + moves.later).sum(axis=1)
    states = transition_graphs.breadth_first(graph, first.sum(axis=1).argmax())
    states = np.append(states, np.setdiff1d(reachable(graph, visits > 0), states))
    graph, visits = restricted(graph, states), visits[states]
    counts, seen = _with_traps_opened(graph, counts[states], visits), counts[states].sum(axis=1)
    ties = np.arange(len(states)) if moves.ties is None else renumbered(moves.ties[states], counts.sum(axis=1) > seen)
    leak = leak_for(len(states), n) if moves.ties is None else 0.0
    return Evidence(graph, counts, ties, n, leak, first=first[states], visits=visits)


def _with_traps_opened(graph: Array, counts: Array, visits: Array) -> Array:
    """The counts, with an exit from each small closed class that has no symbol of its own. It is added to `graph`.

    Recordings may just have ended there, as in a last long spell awake, and yet the long run would be its alone. So it
    is taken to be left as often as it was entered, by the symbol that most often ends such spells elsewhere.
    """
    counts, bulk = counts.copy(), heaviest_cycle(graph, visits)
    for trap in closed_classes(graph):
        state, outside = trap[visits[trap].argmax()], np.setdiff1d(bulk, trap)
        exits = normalized(counts[outside])[:, counts[state].argmax()] @ counts[outside] * (counts[state] == 0)
        has_own_symbol = (counts[trap].any(axis=0) & ~counts[outside].any(axis=0)).any()
        if exits.any() and not has_own_symbol and visits[trap].sum() < TRAPPED_FRACTION * visits.sum():
            symbol, entries = exits.argmax(), np.delete(counts * np.isin(graph, trap), trap, axis=0).sum()
            graph[state, symbol] = graph[outside[counts[outside, symbol].argmax()], symbol]
            counts[state, symbol] = np.clip(entries, 1, counts[state].sum())
    return counts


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


def with_first_state(symbols: Symbols, graph: Array, walker: Walker) -> Array:
    """The `graph` after a new state 0, from which all trials start."""
    walk = walker.start(symbols, np.vstack((graph[0], graph)) + 1)
    walk.aim_first_moves()
    return walk.graph


def pinned_graphs(
    symbols: Symbols, tree: TreeCandidate, graphs: list[GraphCandidate], walker: Walker
) -> list[GraphCandidate]:
    """Graphs in which every trial starts in state 0: from the tree, and from the best of `graphs`."""
    starts = [tree.closure.graph] if tree.n_states <= MOST_PINNED_STATES else []
    if graphs:
        best = min(graphs, key=by_length).compact()
        starts.append(best.graph if best.walker.pinned else with_first_state(symbols, best.graph, walker))
    polished = [walker.polished(symbols, graph) for graph in progress(starts, "polishing")]
    promising = [one for one in polished if one.length <= POLISH_FACTOR * tree.length + POLISH_NATS]
    return [walker.polished(symbols, one.graph, split=True) for one in promising]
