"""Operations on a machine's graph, next_state[state, symbol], in which -1 marks a missing edge."""

import numpy as np

from cx_ext.symbolic import transition_graphs
from cxkit._core.data.labels import label_rows
from cxkit._core.types import Array


def closed_classes(next_state: Array) -> tuple[Array, Array]:
    """Each state's strongly connected component, and the components that no edge leaves."""
    component = transition_graphs.components(next_state)
    leaves = ((next_state >= 0) & (component[next_state] != component[:, None])).any(axis=1)
    return component, np.flatnonzero(np.bincount(component, leaves) == 0)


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
    graph: Array = number[next_state[states]]
    return graph


def meeting_pairs(next_state: Array) -> Array:
    """Marks the pairs of states from which some word leads to one and the same state."""
    n = len(next_state)
    meet = np.zeros((n + 1, n + 1), bool)  # the last row and column stand for missing edges
    found = np.eye(n, dtype=bool)
    while (found != meet[:n, :n]).any():
        meet[:n, :n] = found
        found |= meet[next_state[:, None], next_state[None]].any(axis=2)
    return found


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
