"""Causal states with no parameter to set."""

import math
from dataclasses import replace

from cxkit._core.data.symbols import as_symbols
from cxkit._core.options import whole
from cxkit._core.parallel.seeding import kernel_seed
from cxkit._core.types import NanPolicy, Seed, Series, Workers
from cxkit.symbolic._machines.machine import Machine
from cxkit.symbolic._model import notes_on_final_symbols
from cxkit.symbolic._reconstruction.beginnings import fitted
from cxkit.symbolic._reconstruction.search import best_machine
from cxkit.symbolic._reconstruction.small import small_machine
from cxkit.symbolic._reconstruction.stability import Study

#: The best so many rivals are kept for the intervals, each of which draws from all their posteriors.
MOST_RIVALS = 8


def causal_states(
    data: Series,
    *,
    max_states: int | None = None,
    rng: Seed = 0,
    workers: Workers = None,
    nan_policy: NanPolicy = "raise",
) -> Machine:
    """The epsilon-machine, or minimal predictive model, of a sequence: the machine that gives it the shortest code.

    Long data are searched in part, and the part grows for as long as the whole rejects the result. The probabilities
    always come from all the data. If trials begin somewhere, as life courses do, the machine has a `start` and keeps
    its transient states.

    Parameters
    ----------
    data : series
        Symbols, or trials of them.
    max_states : int, optional
        Give the best machine with no more states than this. `Machine.bits_lost` shows what each size loses.
    rng : seed or Generator, default 0
        Places the first state of each of many trials, and draws the halves of the data that `intervals` may search.
    workers : int, optional
        Threads.
    nan_policy : {"raise", "omit"}
        Whether NaN and None are errors or gaps.

    Returns
    -------
    Machine

    References
    ----------
    Shalizi and Crutchfield (2001), "Computational mechanics: pattern and prediction, structure and simplicity",
    J. Stat. Phys. 104, 817.

    Examples
    --------
    >>> from cxkit.symbolic import processes
    >>> causal_states(processes.rrxor().sample(5000, rng=1)).n_states
    5
    """
    symbols, seed = as_symbols(data, "data", nan_policy), kernel_seed(rng)
    most = math.inf if max_states is None else whole(max_states, "max_states", 1)
    evidence, ranking = best_machine(symbols, seed, workers)
    fits = (
        one.recurrent(len(symbols))[0] if evidence.first is None else fitted(one, symbols) for one in ranking.rivals
    )
    by_graph = {fit.next_state.tobytes(): fit for fit in fits if evidence.reaches_long_run and fit.reaches_long_run}
    by_graph.pop(evidence.next_state.tobytes(), None)
    rivals, notes = tuple(by_graph.values())[:MOST_RIVALS], list(ranking.notes)
    study = Study.of(symbols, evidence, seed)
    if evidence.n_states > most:
        full, evidence = evidence, small_machine(symbols, ranking.best, int(most), seed, workers)
        lost = (evidence.nats(symbols) - full.nats(symbols)) / len(symbols) / math.log(2)
        notes.append(f"The data show {full.n_states:,} states; this machine loses {lost:.2g} bits a symbol to them.")
        # The intervals are for the source, so they take in the whole machine.
        rivals, study = (full,) if full.reaches_long_run else (), study._replace(cut_short=True)
    elif ranking.unmerged:
        notes.append("The states come from a context tree and may not be minimal: some may be alike.")
    if not evidence.reaches_long_run:
        notes.insert(
            0, "The data do not reach the long run, so there is no entropy rate, complexity or excess entropy."
        )
    else:
        notes[:0] = notes_on_final_symbols(symbols)
    machine = Machine._fitted(replace(evidence, notes=tuple(notes), rivals=rivals), symbols.alphabet)
    machine._study = study.stability if evidence.reaches_long_run else None
    return machine
