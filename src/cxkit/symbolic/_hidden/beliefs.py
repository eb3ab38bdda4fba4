"""The causal states of a hidden Markov model: the distinct predictions that long pasts leave an observer with."""

from typing import TYPE_CHECKING

import numpy as np

from cxkit._core.limits import check_cells
from cxkit._core.options import real, whole
from cxkit._core.types import Array
from cxkit.symbolic._machines.machine import Machine

if TYPE_CHECKING:
    from cxkit.symbolic._hidden.model import HiddenMarkov

MAX_BELIEFS = 10_000
WARM_UP = 20_000


def causal_machine(model: "HiddenMarkov", max_states: int, tolerance: float) -> Machine:
    limit, tolerance = whole(max_states, "max_states", 1, MAX_BELIEFS), real(tolerance, "tolerance", 0, 1)
    moves, emissions = model.transitions, model.emissions
    check_cells(limit, emissions.shape[1])
    # Beliefs of the first moments may be endless in number though the lasting ones are few, so start after those.
    settled = type(model)(moves, emissions, start=model.stationary)
    beliefs = [settled.next_state_proba(settled.sample(WARM_UP, rng=0))]
    futures = _futures(moves, emissions)
    known = np.empty((limit, futures.shape[1]))
    known[0], graph, laws = beliefs[0] @ futures, [], []
    for belief in beliefs:
        law = belief @ emissions
        # What is left of a state that the past has all but ruled out must not open new paths.
        law[law < min(tolerance, 1e-12)] = 0
        row = np.full(len(law), -1)
        for symbol in np.flatnonzero(law):
            after = belief * emissions[:, symbol] @ moves / law[symbol]
            distances = np.abs(known[: len(beliefs)] - after @ futures).max(axis=1)
            row[symbol] = distances.argmin()
            if distances.min() > tolerance:
                if len(beliefs) == limit:
                    raise ValueError(
                        f"the process has more than {limit:,} causal states, and perhaps infinitely many; "
                        "for a machine that comes close, raise tolerance, or fit causal_states to a sample"
                    )
                row[symbol], known[len(beliefs)] = len(beliefs), after @ futures
                beliefs.append(after)
        graph.append(row)
        laws.append(law / law.sum())
    return Machine(graph, laws, model.alphabet).minimize()


def _futures(moves: Array, emissions: Array) -> Array:
    """Orthonormal columns that span the probabilities of all words given each state.

    Two beliefs make the same predictions if and only if they agree on these.
    """
    n = len(moves)
    basis, done = np.full((n, 1), n**-0.5), 0
    while done < basis.shape[1] < n:
        longer = emissions * (moves @ basis[:, done])[:, None]
        for _ in range(2):
            longer -= basis @ (basis.T @ longer)
        vectors, sizes, _ = np.linalg.svd(longer, full_matrices=False)
        basis, done = np.hstack((basis, vectors[:, sizes > 1e-10])), done + 1
    return basis
