"""The analysis of one sequence of symbols."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cxkit._core.data.symbols import Symbols
from cxkit._core.results.style import counted, shorten
from cxkit._core.types import Interval, NanPolicy, Workers
from cxkit.io import Recording
from cxkit.report._report import Report, estimate, wrapped
from cxkit.report._symbols.anomalies import Track, surprisal_track
from cxkit.report._symbols.comparison import Baseline, BlockCurves, block_curves, held_out_losses
from cxkit.symbolic import Check, Machine, causal_states

FEWEST_SYMBOLS = 10

#: Each measure's name, unit and meaning.
MEASURES = {
    "entropy_rate": (
        "Entropy rate h",
        "bits/symbol",
        "How random the source is: the uncertainty in the next symbol that remains when the whole past is known.",
    ),
    "statistical_complexity": (
        "Statistical complexity C",
        "bits",
        "How structured it is: how much of the past must be remembered to predict as well as possible.",
    ),
    "excess_entropy": ("Excess entropy E", "bits", "How much the past reveals about the whole future."),
    "crypticity": ("Crypticity C - E", "bits", "Memory that prediction needs but that the future never shows."),
    "predictive_efficiency": ("Efficiency E/C", "", "The share of that memory which pays off as prediction."),
}


@dataclass(frozen=True, eq=False, repr=False)
class SymbolReport(Report):
    machine: Machine
    intervals: dict[str, Interval]
    check: Check
    baselines: list[Baseline]
    blocks: BlockCurves
    track: Track

    def _results(self) -> dict[str, Any]:
        return model_of(self.machine, self.intervals) | {
            "check": {
                "fit_pvalue": self.check.fit.pvalue,
                "halves_pvalue": self.check.halves.pvalue,
                "growing": self.check.growing,
            },
            "held_out_bits": {baseline.name: baseline.loss for baseline in self.baselines},
            "anomalies": [list(stretch) for stretch in self.track.anomalies],
        }

    def _body(self) -> str:
        from cxkit.report._symbols.page import body

        return body(self)

    @property
    def headline(self) -> str:
        return counted(self.machine.n_states, "causal state")

    @property
    def extent(self) -> str:
        """How much was read, in a phrase."""
        alphabet = self.machine.alphabet.tolist()
        shown = ", ".join(shorten(symbol, 10) for symbol in alphabet[:8]) + (", ..." if len(alphabet) > 8 else "")
        unit = "bins" if self.kind == "events" else "symbols"
        return f"{self.n:,} {unit}{self._in_trials()}, alphabet of {len(alphabet):,} ({shown})"

    def _lines(self) -> list[str]:
        lines = [f"{self.headline:<47}95% interval"]
        for name, (title, unit, _) in MEASURES.items():
            low, high = self.intervals[name]
            lines.append(f"  {title:<24}{getattr(self.machine, name):8.4f} {unit:<12}{low:.4f} to {high:.4f}")
        losses = ", ".join(f"{baseline.name} {baseline.loss:.3f}" for baseline in self.baselines[:3])
        lines += ["", f"Held-out bits/symbol: {losses}"]
        if self.track.anomalies:
            stretches, first = counted(len(self.track.anomalies), "place"), self.track.anomalies[0][0]
            lines.append(f"Surprisal is anomalous in {stretches}, first from position {first:,}.")
        return lines + ([] if self.check.notes else wrapped(f"- {self.check!r}"))


def model_of(machine: Machine, intervals: dict[str, Interval]) -> dict[str, Any]:
    estimates = {name: estimate(getattr(machine, name), interval) for name, interval in intervals.items()}
    return {
        "alphabet": [s if isinstance(s, str | int | float) else str(s) for s in machine.alphabet.tolist()],
        "model": {"n_states": machine.n_states, **estimates},
    }


def symbol_report(
    recording: Recording, nan_policy: NanPolicy, rng: np.random.Generator, workers: Workers
) -> SymbolReport:
    name, symbols = recording.name, recording.symbols(nan_policy)
    if len(symbols) < FEWEST_SYMBOLS:
        raise ValueError(
            f"{name} holds {len(symbols)} symbols, too few to analyse; at least {FEWEST_SYMBOLS} are needed"
        )
    if symbols.k > 0.9 * len(symbols):
        raise ValueError(
            f"nearly all of the {len(symbols):,} values in {name} are different, so there is no pattern to find; "
            "choose another --column, or pass --split characters if each character is a symbol"
        )
    for_intervals, for_check, for_curves, for_track = rng.spawn(4)
    machine = causal_states(symbols, workers=workers)._recurrent_part()
    checked = machine.check(symbols, rng=for_check, workers=workers, searched=True)
    return SymbolReport(
        name=name,
        kind=recording.kind,
        n=len(symbols),
        trials=len(symbols.trial_lengths or [0]),
        reading=recording.notes,
        machine=machine,
        intervals=machine.intervals(rng=for_intervals),
        check=checked,
        baselines=held_out_losses(symbols, workers),
        blocks=block_curves(machine, symbols, for_curves),
        track=surprisal_track(symbols, for_track, workers),
        notes=(*_limits(symbols, machine), *machine.notes, *checked.notes),
    )


def _limits(symbols: Symbols, machine: Machine) -> Iterator[str]:
    if len(symbols) < max(1000, 20 * symbols.k):
        yield (
            f"{len(symbols):,} symbols of {symbols.k:,} kinds are few: states may be missing, and the intervals may be "
            "too narrow."
        )
    if machine.excess_entropy_error > 0.05:
        yield f"The excess entropy could be summed only to within {machine.excess_entropy_error:.1g} bits."
