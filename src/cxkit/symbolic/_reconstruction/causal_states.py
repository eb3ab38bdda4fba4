"""Causal states with no parameter to set."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol, TypeVar

import numpy as np

from cxkit._core.data.symbols import Symbols, as_symbols
from cxkit._core.parallel.jobs import connected
from cxkit._core.parallel.seeding import kernel_seed
from cxkit._core.results.style import shorten
from cxkit._core.types import NanPolicy, Seed, Series, Workers
from cxkit.symbolic._machines.machine import Machine
from cxkit.symbolic._machines.measures import bits
from cxkit.symbolic._reconstruction.candidates import Candidate, search

FIRST_SEARCHED = 1 << 16
MOST_SEARCHED = 1 << 22
#: The normal score at which all the data reject a machine found from part of them.
REJECTION = 3.5
#: A machine with more states than this gains from more data, whatever a test says.
LARGE = 64
MOST_RIVALS = 8


class HasStates(Protocol):
    @property
    def n_states(self) -> int: ...


M = TypeVar("M", bound=HasStates)


def causal_states(data: Series, *, rng: Seed = 0, workers: Workers = None, nan_policy: NanPolicy = "raise") -> Machine:
    """The minimal predictive model of a sequence: the machine that gives it the shortest code.

    Long data are searched in part, and the part grows for as long as the whole rejects the result. The probabilities
    always come from all the data. `rng` only places the first state of each of many trials.

    >>> from cxkit.symbolic import processes
    >>> causal_states(processes.rrxor().sample(5000, rng=1)).n_states
    5
    """
    symbols = as_symbols(data, "data", nan_policy)
    (machine, *rivals), notes, unmerged = shortest_code(symbols, _machine, ample_size(symbols), rng, workers)
    if final := _final_symbols(symbols):
        notes.append(
            f"Nothing ever follows {', '.join(map(shorten, final[:3]))}, so the model starts a new trial there, "
            "and the measures are those of trials played one after another."
        )
    if unmerged:
        notes.append("The states come from a context tree and may not be minimal: some may be alike.")
    distinct = {_fingerprint(rival): rival for rival in rivals}
    distinct.pop(_fingerprint(machine), None)
    assert machine.evidence is not None
    machine.evidence = replace(
        machine.evidence, notes=(*machine.notes, *notes), rivals=tuple(distinct.values())[:MOST_RIVALS]
    )
    return machine


def shortest_code(
    symbols: Symbols,
    build: Callable[[Candidate, Symbols], M],
    size: int,
    rng: Seed,
    workers: Workers,
    n_inputs: int = 1,
) -> tuple[list[M], list[str], bool]:
    """The best model and its rivals, searching `size` symbols at first; notes; and whether states may be alike."""
    seed, workers = kernel_seed(rng), connected(workers)
    while True:
        part = symbols.spread(size) if len(symbols) > 2 * size else (symbols := symbols.between(0, len(symbols)))
        candidates, unmerged = search(part, seed, workers, n_inputs)
        if part is symbols:
            return [build(candidate, symbols) for candidate in candidates], [], unmerged
        # All the data have their say on the winner, and would leave no rival standing that predicts otherwise.
        best, score = candidates[0].extended(symbols, n_inputs)
        model = build(best, symbols)
        if score <= REJECTION and model.n_states <= LARGE:
            return [model], [], unmerged
        if size >= MOST_SEARCHED:
            note = f"The states were found from {len(part):,} of the symbols; all of them would give more."
            return [model], [note], unmerged
        size = min(4 * size, MOST_SEARCHED)


def _machine(candidate: Candidate, symbols: Symbols) -> Machine:
    return candidate.machine(symbols)


def ample_size(symbols: Symbols) -> int:
    """How many symbols show most structure. Sparse data, such as spike trains, need more to hold as much."""
    if len(symbols) <= 2 * FIRST_SEARCHED:
        return FIRST_SEARCHED
    codes = symbols.spread(FIRST_SEARCHED).codes
    entropy = float(bits(np.bincount(codes) / len(codes)).sum())
    return int(min(FIRST_SEARCHED / min(max(2 * entropy, 1e-9), 1), MOST_SEARCHED))


def _final_symbols(symbols: Symbols) -> list[object]:
    """Those that end a tenth of the trials or more, and occur nowhere else."""
    endings = np.bincount(symbols.codes[symbols.bounds[1:] - 1], minlength=symbols.k)
    common = np.flatnonzero(endings > max(1, endings.sum() / 10))
    return [symbols.alphabet[a] for a in common if np.count_nonzero(symbols.codes == int(a)) == endings[a]]


def _fingerprint(machine: Machine) -> bytes:
    return machine.next_state.tobytes()
