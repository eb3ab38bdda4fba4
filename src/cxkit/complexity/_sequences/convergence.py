"""How fast the entropy of a machine's next symbol falls to the entropy rate, as more of the past is known."""

import numpy as np

from cxkit._core.data.labels import label_rows
from cxkit._core.entropies.bits import bits
from cxkit._core.types import Array
from cxkit.complexity._sequences.machines import Edges

#: The longest words, the beliefs that are kept apart, and the steps of work after which the curve is cut short.
LONGEST, WIDTH, WORK = 4096, 1024, 3_000_000
#: The curve ends within so many bits of the excess entropy.
TOLERANCE = 1e-6
#: A curve that has reached it goes on for so many more lengths, to show that it is flat.
FLAT = 4


def surpluses(edges: Edges, excess: float, length: int | None = None) -> Array:
    """h(L) - h in bits, for L from 1 to `length`, or until they sum to `excess`.

    Each is what the next symbol says about the state, given the L - 1 symbols before. The words are held as beliefs:
    entries of a number, a state, and their joint probability.
    """
    states = np.flatnonzero(edges.stationary)
    belief, weights = np.zeros(len(states), np.int64), edges.stationary[states]
    entropies = np.bincount(edges.source, bits(edges.probability))
    marks = np.random.default_rng(0).random(len(edges.stationary))
    found: list[float] = []
    work = 0
    while len(states) and len(found) < (length or LONGEST):
        which, move = edges.leaving(states)
        flows = weights[which] * edges.probability[move]
        longer = label_rows([belief[which], edges.symbol[move]])[0]
        mass = np.bincount(longer, flows)
        found.append(max(bits(mass).sum() - bits(np.bincount(belief, weights)).sum() - weights @ entropies[states], 0))
        excess, work = excess - found[-1], work + len(move)
        if not length and (excess < TOLERANCE or work > WORK):
            break
        belief, states, weights = _pooled(longer, edges.target[move], flows)
        # A belief that is sure of the state has nothing more to add.
        unsure = (np.bincount(belief)[belief] > 1) & (weights > 1e-18)
        belief, states, weights = belief[unsure], states[unsure], weights[unsure]
        if len(states) > WIDTH:
            belief, states, weights = _pooled(_alike(belief, marks[states], weights), states, weights)
    return np.pad(found, (0, length - len(found) if length else FLAT * (excess < TOLERANCE or not len(states))))


def _pooled(belief: Array, states: Array, weights: Array) -> tuple[Array, Array, Array]:
    entry, first = label_rows([belief, states])
    return belief[first], states[first], np.bincount(entry, weights)


def _alike(belief: Array, marks: Array, weights: Array) -> Array:
    """One number for beliefs that agree, on the finest grid that leaves few enough of them."""
    belief = label_rows([belief])[0]
    roots = np.sqrt(weights / np.bincount(belief, weights)[belief])
    for grid in (1 << 20, 256, 64, 16, 4):
        # A sum of whole numbers is exact, so the order of the entries does not matter.
        keys = np.zeros(belief.max() + 1, np.int64)
        np.add.at(keys, belief, np.rint(roots * grid).astype(np.int64) * (marks * 2**53).astype(np.int64))
        classes, first = label_rows([keys])
        if len(first) <= WIDTH:
            break
    return np.asarray(classes[belief])
