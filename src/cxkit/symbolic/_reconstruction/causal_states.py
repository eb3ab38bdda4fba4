"""Causal states with no parameter to set."""

from dataclasses import replace

import numpy as np

from cxkit._core.data.symbols import Symbols, as_symbols
from cxkit._core.results.style import shorten
from cxkit._core.types import NanPolicy, Seed, Series, Workers
from cxkit.symbolic._machines.machine import Machine
from cxkit.symbolic._reconstruction.search import best_machine

#: The best so many rivals are kept for the intervals, each of which draws from all their posteriors.
MOST_RIVALS = 8
#: A symbol is taken to mark the end of trials if it ends over this fraction of them, and occurs nowhere else.
ENDING_FRACTION = 0.1


def causal_states(data: Series, *, rng: Seed = 0, workers: Workers = None, nan_policy: NanPolicy = "raise") -> Machine:
    """The epsilon-machine, or minimal predictive model, of a sequence: the machine that gives it the shortest code.

    Long data are searched in part, and the part grows for as long as the whole rejects the result. The probabilities
    always come from all the data. `rng` only places the first state of each of many trials.

    >>> from cxkit.symbolic import processes
    >>> causal_states(processes.rrxor().sample(5000, rng=1)).n_states
    5
    """
    symbols = as_symbols(data, "data", nan_policy)
    evidence, ranking = best_machine(symbols, rng, workers)
    notes = [*evidence.notes, *ranking.notes]
    if final := _final_symbols(symbols):
        notes.append(
            f"Nothing ever follows {', '.join(map(shorten, final[:3]))}, so the model starts a new trial there, "
            "and the measures are those of trials played one after another."
        )
    if ranking.unmerged:
        notes.append("The states come from a context tree and may not be minimal: some may be alike.")
    fits = (candidate.evidence(len(symbols)) for candidate in ranking.rivals)
    by_graph = {fit.next_state.tobytes(): fit for fit in fits}
    by_graph.pop(evidence.next_state.tobytes(), None)
    rivals = tuple(by_graph.values())[:MOST_RIVALS]
    return Machine._fitted(replace(evidence, notes=tuple(notes), rivals=rivals), symbols.alphabet)


def _final_symbols(symbols: Symbols) -> list[object]:
    endings = np.bincount(symbols.codes[symbols.bounds[1:] - 1], minlength=symbols.k)
    common = np.flatnonzero(endings > max(1, ENDING_FRACTION * endings.sum()))
    return [symbols.alphabet[a] for a in common if np.count_nonzero(symbols.codes == int(a)) == endings[a]]
