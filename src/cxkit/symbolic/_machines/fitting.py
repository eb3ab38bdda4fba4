"""From a graph with counts to a fitted machine."""

import numpy as np

from cxkit._core.data.labels import label_rows
from cxkit._core.types import Array
from cxkit.symbolic._machines.machine import Evidence, Machine
from cxkit.symbolic._machines.structure import equivalence_classes, heaviest_cycle, restricted

#: Beyond this many states a leak would make filtering slow, and such machines come from histories of bounded length.
MOST_LEAKY_STATES = 64
#: Two probabilities count as one if the data put them within this of each other and see no difference.
ALIKE = 0.055


def fitted_machine(
    graph: Array,
    counts: Array,
    alphabet: Array,
    n: int,
    ties: Array | None = None,
    usage: Array | None = None,
) -> tuple[Machine, Array]:
    """The machine on the strongly connected part of `graph` with the most data, and the states of `graph` in it.

    Edges without counts are dropped. A graph from a context tree has `ties`, and `usage` says how much of the data
    each state shares with those tied to it; it finds its state from the last few symbols, and so needs no leak.
    """
    graph = np.where(counts > 0, graph.astype(np.int32), -1)
    group = np.arange(len(graph)) if ties is None else ties
    usage = counts.sum(axis=1) if usage is None else usage / np.bincount(group)[group]
    states = heaviest_cycle(graph, usage)
    notes = []
    if not len(states):  # nothing ever recurs, so all that is known is how common each symbol is
        counts = np.ceil(usage / np.maximum(counts.sum(axis=1), 1) @ counts).astype(np.int64)[None]
        kept, ties = np.where(counts > 0, 0, -1), np.zeros(1, np.int64)
        notes.append("No state recurs in the data, so the model keeps only the frequencies of the symbols.")
        leak = 0.0
    else:
        kept, counts = restricted(graph, states), counts[states]
        leak = 1 / n if ties is None and 1 < len(states) <= MOST_LEAKY_STATES else 0.0
        alone = -1 - np.arange(len(states))
        trimmed = ((kept < 0) & (counts > 0)).any(axis=1)
        ties = label_rows([alone if ties is None else np.where(trimmed, alone, ties[states])])[0]
        counts = np.where(kept >= 0, counts, 0)
        if (outside := 1 - usage[np.isin(group, group[states])].sum() / usage.sum()) > 0.2:
            notes.append(f"The model leaves out {outside:.0%} of the data, which lie in states that do not recur.")
    machine = Machine(kept, counts / counts.sum(axis=1, keepdims=True), alphabet)
    machine.evidence = Evidence(n, counts, ties, leak, tuple(notes))
    return machine, states


def merge_alike(machine: Machine) -> Machine:
    """Minimise a fitted machine, taking as equal those next-symbol laws that ample data show to be alike.

    A tree's code has no way to say that two of its leaves agree, so it keeps them apart however much data there are.
    """
    assert machine.evidence is not None
    laws, total = machine.probabilities.copy(), machine.evidence.counts.sum(axis=1, keepdims=True)
    variance = (laws * (1 - laws) + 1 / total) / total
    waiting = np.flatnonzero(variance.max(axis=1) < (ALIKE / 2) ** 2)
    waiting = waiting[np.argsort(-total[waiting, 0], kind="stable")][:256]
    while len(waiting):
        gap, error = np.abs(laws[waiting] - laws[waiting[0]]), np.sqrt(variance[waiting] + variance[waiting[0]])
        same_edges = (laws[waiting] > 0) == (laws[waiting[0]] > 0)
        alike = (same_edges & (gap <= np.minimum(3 * error, ALIKE - 2 * error))).all(axis=1)
        laws[waiting[alike]] = laws[waiting[0]]
        waiting = waiting[1:][~alike[1:]]
    return machine._merged(*equivalence_classes(machine.next_state, laws))
