"""Operations on a machine's graph, next_state[state, symbol], in which -1 marks a missing edge."""

import numpy as np

from cx_ext.symbolic import transition_graphs
from cxkit._core.data.labels import label_rows
from cxkit._core.markov.stationary import stationary_laws
from cxkit._core.types import Array


def recurrent_states(next_state: Array, remedy: str) -> Array:
    """The strongly connected component that no edge leaves. It is an error if there are several."""
    component = transition_graphs.components(next_state)
    leaves = ((next_state >= 0) & (component[next_state] != component[:, None])).any(axis=1)
    closed = np.flatnonzero(np.bincount(component, leaves) == 0)
    if len(closed) > 1:
        raise ValueError(
            f"the states fall into {len(closed)} groups that never reach each other, so there is no single "
            f"stationary distribution; {remedy}"
        )
    return np.flatnonzero(component == closed[0])


def stationary_distribution(next_state: Array, probabilities: Array, recurrent: Array) -> Array:
    graph, stationary = restricted(next_state, recurrent), np.zeros(len(next_state))
    edges = np.nonzero(graph >= 0)
    stationary[recurrent] = stationary_laws(edges[0], graph[edges], probabilities[recurrent][edges][None], len(graph))[
        0
    ]
    return stationary


def heaviest_cycle(next_state: Array, weights: Array) -> Array:
    """The states of the strongly connected part with the most weight, in breadth-first order from its heaviest.

    Empty if the graph has no cycle.
    """
    component = transition_graphs.components(next_state)
    inside = (next_state >= 0) & (component[next_state] == component[:, None])
    if not inside.any():
        return np.zeros(0, np.int32)
    weights = np.where(inside.any(axis=1), weights + 1e-9, 0)
    chosen = component == np.bincount(component, weights).argmax()
    return transition_graphs.breadth_first(np.where(inside, next_state, -1), int((weights * chosen).argmax()))


def restricted(next_state: Array, states: Array) -> Array:
    """The graph on `states`, numbered in that order. Edges to other states go missing."""
    number = np.full(len(next_state) + 1, -1, np.int32)
    number[states] = np.arange(len(states))
    return np.asarray(number[next_state[states]])


def quotient(next_state: Array, classes: Array, first: Array) -> Array:
    """The graph with one state for each of `classes`, which has the edges of its `first` member."""
    return np.append(classes, -1).astype(np.int32)[next_state[first]]


def equivalence_classes(next_state: Array, probabilities: Array) -> tuple[Array, Array]:
    """Group the states that have the same futures (Moore 1956). Returns each one's class, and one state of each."""
    # Probabilities that differ only by rounding get one rank.
    values, rank = np.unique(probabilities, return_inverse=True)
    rank = np.cumsum(np.diff(values, prepend=values[0]) > 1e-12 * values)[rank].reshape(probabilities.shape)
    classes, first = _row_classes(rank)
    while len(first) < len(classes):
        size = len(first)
        classes, first = _row_classes(np.column_stack((classes, np.append(classes, -1)[next_state])))
        if len(first) == size:
            break
    return classes, first


def _row_classes(table: Array) -> tuple[Array, Array]:
    return label_rows(list(table[:, (table != table[0]).any(axis=0)].T) or [table[:, 0]])
