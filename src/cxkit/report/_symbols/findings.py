"""The sentences that open a report on symbols."""

import math
from typing import NamedTuple

import numpy as np

from cxkit._core.data.symbols import Symbols
from cxkit._core.results.style import counted
from cxkit._core.types import Array
from cxkit.io import Recording
from cxkit.report._symbols.changes import Change
from cxkit.report._symbols.choice import Choice
from cxkit.report._symbols.comparison import CHAIN, GENERATOR, INDEPENDENT, MACHINE, VLMM, leaders, size_of
from cxkit.report._symbols.measures import Measures

#: With the state certain for less than this fraction of the data, the test of fit says little.
LITTLE_KNOWN = 0.2
#: So many trials are searched for changes as one sequence, though their order need not be that of time.
MANY_TRIALS = 16
RIVALS = {
    GENERATOR: "a hidden Markov generator",
    VLMM: "a variable-length Markov model",
    CHAIN: "a Markov chain",
    INDEPENDENT: "a model of independent symbols",
}


class Places(NamedTuple):
    """Says where a sample is. `unit` is "symbol" or "bin", and `starts` has the first position of each trial."""

    unit: str
    starts: Array

    @classmethod
    def of(cls, recording: Recording, symbols: Symbols) -> "Places":
        lengths = symbols.trial_lengths or [0]
        return cls("bin" if recording.kind == "events" else "symbol", np.cumsum([0, *lengths[:-1]]))

    def trial(self, position: int) -> int:
        return int(np.searchsorted(self.starts, position, "right")) - 1

    def at(self, position: int) -> str:
        noun = "bin" if self.unit == "bin" else "position"
        if len(self.starts) == 1:
            return f"{noun} {position:,}"
        trial = self.trial(position)
        within = position - self.starts[trial]
        return f"{noun} {within:,} of trial {trial:,}" if within else f"the start of trial {trial:,}"

    def between(self, low: int, high: int) -> str:
        """An interval in brackets, where it needs no word of trials."""
        return f" ({low:,} to {high:,})" if len(self.starts) == 1 and low < high else ""


def rounded(bits: float, digits: int = 3) -> str:
    """To three decimals, or more where sparse events need them for so many significant `digits`."""
    needed = digits - 1 - math.floor(math.log10(bits)) if bits > 0 else 0
    return f"{bits:.{min(max(needed, 3), 6)}f}"


def of_model(choice: Choice, measures: Measures) -> str:
    machine, check = choice.models[MACHINE], choice.check
    states = counted(machine.n_states, "causal state")
    if choice.machine_holds:
        memory = f"{states} describe the data" if machine.n_states > 1 else "The data show no memory: 1 causal state"
        fit = f"fits (p = {check.pvalue:.2g})"
        if check.known < LITTLE_KNOWN:
            fit = f"passes a weak test (its state is certain for only {check.known:.0%} of the data)"
        if measures and measures["statistical_complexity"].is_bound:
            return f"{memory}. The model {fit} and no baseline clearly beats it, but more data may show more states."
        return f"{memory}. The model {fit}, its number of states has settled, and no baseline clearly beats it."
    *others, last = _faults(choice)
    faults = f"{', '.join(others)} and {last}" if others else last
    if choice.best == MACHINE:
        return f"No model that was tried predicts clearly better than the machine of {states}, but it {faults}."
    best = f"{RIVALS[choice.best]} ({size_of(choice.models[choice.best])})"
    merit = "predicts as well as any model" if MACHINE in leaders(choice.scores) else "predicts best"
    return f"{best[0].upper()}{best[1:]} {merit}. The machine of {states} {faults}."


def _faults(choice: Choice) -> list[str]:
    check, scores, faults = choice.check, choice.scores, []
    if not check.fits:
        faults.append(f"does not fit (p = {check.pvalue:.2g})")
    if MACHINE not in leaders(scores):
        lead = scores[MACHINE].loss - min(score.loss for score in scores.values())
        faults.append(f"trails by {rounded(lead, 2)} bits a symbol")
    if check.growing or not faults:
        growth = ", ".join(f"{states:,}" for states in check.state_counts.values())
        faults.append(f"{'is still growing' if check.growing else 'has grown'} with the data ({growth} states)")
    return faults


def of_predictability(choice: Choice, measures: Measures, unit: str) -> list[str]:
    best, plain = choice.scores[choice.best], choice.scores[INDEPENDENT]
    found = []
    if best.beats(plain):
        found.append(
            f"Given the past, a held-out {unit} costs {rounded(best.loss)} bits, against {rounded(plain.loss)} from "
            f"the frequencies alone: {1 - best.loss / plain.loss:.1%} less."
        )
    if not measures:
        found.append("The data never settle into a long run, so they give no entropy rate or complexity.")
    return found


def of_changes(changes: list[Change], places: Places) -> list[str]:
    if not changes:
        return []
    subjects = {"frequencies": "rate of events" if places.unit == "bin" else "frequencies of the symbols"}
    what = " and the ".join(dict.fromkeys(subjects.get(change.what, "grammar") for change in changes))
    first = changes[0]
    if len(places.starts) >= MANY_TRIALS:
        more = f", and at {counted(len(changes) - 1, 'later place')}" * (len(changes) > 1)
        return [
            f"The trials differ in the {what}: those before trial {places.trial(first.position):,} are unlike those "
            f"after it{more}. So the model describes a mixture."
        ]
    if len(changes) == 1:
        told = f"There is a change in the {what} at {places.at(first.position)}{places.between(first.low, first.high)}"
    else:
        told = f"There are {len(changes):,} changes in the {what}, the first at {places.at(first.position)}"
    return [f"{told}. The source is not stationary, so the model describes a mixture."]


def of_anomalies(anomalies: list[tuple[int, int]], places: Places) -> list[str]:
    if not anomalies:
        return []
    first = "from" if len(anomalies) == 1 else "first from"
    return [f"Surprisal is unusually high in {counted(len(anomalies), 'place')}, {first} {places.at(anomalies[0][0])}."]
