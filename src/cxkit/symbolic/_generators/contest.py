"""The contest between the search's generator and the epsilon-machine, on the same held-out data."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from cxkit._core.parallel.seeding import seed_word
from cxkit.symbolic._generators.counting import draft_evidence, machine_evidence
from cxkit.symbolic._generators.drafts import Draft
from cxkit.symbolic._generators.evidence import Evidence
from cxkit.symbolic._generators.search import Candidate, Search, cheapest, matches
from cxkit.symbolic._generators.training import Data, Job
from cxkit.symbolic._reconstruction.causal_states import causal_states

#: The discounts of the smoothing that are tried, the largest first.
DISCOUNTS = (0.9, 0.5, 0.2, 0.05, 0.0)
#: Merging and cooling never gain this many tolerances.
FAR_BEHIND = 16


class Entry(NamedTuple):
    """A model that was fitted to each fold, with the smoothing that gives its least held-out `cost` in nats."""

    fits: list[Evidence]
    cost: float

    @property
    def n_states(self) -> int:
        return max(fit.counts.n_states for fit in self.fits)

    def won(self, refit: Evidence) -> tuple[Evidence, float]:
        """The same model from all the data, smoothed in the same way."""
        return replace(refit, discount=self.fits[0].discount), self.cost


def best_model(search: Search, data: Data, widest: int, largest_machine: float) -> tuple[Evidence, float]:
    """The smaller model if they match, and otherwise the better; and its held-out cost."""
    fit_machine = partial(_machine, seed_word(search.rng), search.threads)
    machine = _machine_entry(search, fit_machine)
    rival_cost = machine.cost if machine.n_states <= largest_machine else math.inf
    path = _wide(search, machine, widest, rival_cost)
    refitted_machine = cache(lambda: fit_machine(data))

    def machine_is_small_enough() -> bool:
        return refitted_machine().counts.n_states <= largest_machine

    if not matches(path[0].cost, rival_cost, FAR_BEHIND) and machine_is_small_enough():
        return machine.won(refitted_machine())
    small, final = search.finished(search.repaired(search.shrunk(path), widest), data)
    hidden = _entry_of(search, small)
    if machine.n_states <= hidden.n_states:
        machine_wins = matches(rival_cost, hidden.cost)
    else:
        machine_wins = not matches(hidden.cost, rival_cost)
    if machine_wins and machine_is_small_enough():
        return machine.won(refitted_machine())
    return hidden.won(draft_evidence(final, data))


def model_of_size(search: Search, data: Data, widest: int, n_states: int) -> tuple[Evidence, float]:
    """Here the machine can only be a start."""
    machine = _machine_entry(search, partial(_machine, seed_word(search.rng), search.threads))
    wide = _wide(search, machine, widest, math.inf)[0]
    sized, final = search.finished(search.resized(wide, n_states), data)
    return _entry_of(search, sized).won(draft_evidence(final, data))


def _wide(search: Search, machine: Entry, widest: int, rival_cost: float) -> list[Candidate]:
    """Random starts miss long deterministic memory, so a machine that beats them is a start too."""
    path = search.grown(widest, rival_cost)
    if machine.n_states > widest or machine.cost >= cheapest(path).cost:
        return path
    drafts = [Draft.of_edges(fit.counts, fit.occupancy, fit.filter.start) for fit in machine.fits]
    from_machine = search.moved((Candidate(drafts), Job.trained))
    return from_machine if from_machine[0].cost < cheapest(path).cost else path


def _machine(seed: int, threads: int, data: Data) -> Evidence:
    return machine_evidence(causal_states(data.stream.symbols(), rng=seed, workers=threads))


def _machine_entry(search: Search, fit_machine: Callable[[Data], Evidence]) -> Entry:
    fits = [fit_machine(fold.training) for fold in search.folds]
    return Entry(fits, _held_out_cost(search, fits))


def _entry_of(search: Search, found: Candidate) -> Entry:
    """With the most smoothing that costs next to nothing, since new data may differ more than held-out data do."""
    fits = [draft_evidence(draft, fold.training) for draft, fold in zip(found.drafts, search.folds, strict=True)]
    smoothed = ([replace(fit, discount=discount) for fit in fits] for discount in DISCOUNTS)
    entries = [Entry(each, _held_out_cost(search, each)) for each in smoothed]
    least = min(entry.cost for entry in entries)
    return next(entry for entry in entries if matches(entry.cost, least, 0.5))


def _held_out_cost(search: Search, fits: list[Evidence]) -> float:
    return sum(fit.code_length(fold.held_out.stream) for fit, fold in zip(fits, search.folds, strict=True))
