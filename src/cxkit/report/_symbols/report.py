"""What `analyze` found in one sequence of symbols."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cxkit._core.data.symbols import Symbols
from cxkit._core.results.style import counted, shorten
from cxkit._core.types import Interval
from cxkit.report._report import Report, wrapped
from cxkit.report._symbols import findings
from cxkit.report._symbols.anomalies import Track
from cxkit.report._symbols.blocks import BlockCurves, block_curves
from cxkit.report._symbols.changes import Change
from cxkit.report._symbols.choice import Choice
from cxkit.report._symbols.comparison import GENERATOR, INDEPENDENT, MACHINE, size_of
from cxkit.report._symbols.measures import MEASURES, Measures, estimates, with_intervals
from cxkit.symbolic import Machine, SequenceModel

#: Symbols of the alphabet that the first line shows.
MOST_SHOWN = 8


@dataclass(frozen=True, eq=False, repr=False)
class SymbolReport(Report):
    """`measures` are the headline figures. `excerpt` is as much of the data as the block entropies need."""

    machine: Machine
    choice: Choice
    measures: Measures
    generator_measures: Measures | None
    changes: list[Change]
    track: Track
    places: findings.Places
    excerpt: Symbols

    @property
    def model(self) -> SequenceModel:
        model: SequenceModel = self.choice.models[self.choice.best]
        return model

    @property
    def findings(self) -> list[str]:
        return [
            findings.of_model(self.choice, self.measures),
            *findings.of_changes(self.changes, self.places),
            *findings.of_predictability(self.choice, self.measures, self.places.unit),
            *findings.of_anomalies(self.track.anomalies, self.places),
        ]

    @property
    def headline(self) -> str:
        if self.choice.best == MACHINE:
            return counted(self.machine.n_states, "causal state")
        return f"{self.choice.best}, {size_of(self.model)}"

    @property
    def extent(self) -> str:
        alphabet = self.machine.alphabet.tolist()
        shown = ", ".join(shorten(symbol, 10) for symbol in alphabet[:MOST_SHOWN])
        more = ", ..." * (len(alphabet) > MOST_SHOWN)
        return f"{counted(self.n, self.places.unit)}{self._in_trials()}, alphabet of {len(alphabet):,} ({shown}{more})"

    @cached_property
    def blocks(self) -> BlockCurves:
        excess_entropy = self.measures["excess_entropy"].value if self.measures else 0
        return block_curves(self.model, self.excerpt, self.choice.scores[self.choice.best].loss, excess_entropy)

    def _results(self) -> dict[str, Any]:
        check, generator = self.choice.check, None
        if self.generator_measures is not None:
            figures = estimates(self.generator_measures, ("entropy_rate", "excess_entropy"))
            generator = {"n_states": self.choice.models[GENERATOR].n_states, **figures}
        return _described(self.machine, self.measures) | {
            "best": self.choice.best,
            "generator": generator,
            "check": {"fit_pvalue": check.fit.pvalue, "halves_pvalue": check.halves.pvalue, "growing": check.growing},
            "held_out_bits": {name: score.loss for name, score in self.choice.scores.items()},
            "changes": [change._asdict() for change in self.changes],
            "anomalies": [list(stretch) for stretch in self.track.anomalies],
        }

    def _lines(self) -> list[str]:
        scores = sorted(self.choice.scores.items(), key=lambda pair: float(findings.rounded(pair[1].loss)))
        losses = ", ".join(f"{name} {findings.rounded(score.loss)}" for name, score in scores if name != INDEPENDENT)
        return [*self._measure_lines(), *wrapped(f"Held-out bits/{self.places.unit}: {losses}")]

    def _measure_lines(self) -> list[str]:
        if not self.measures:
            return []
        lines = [f"{self.headline[0].upper() + self.headline[1:]:<47}95% interval"]
        for name, measure in self.measures.items():
            title, unit = MEASURES[name][0], MEASURES[name][1].replace("symbol", self.places.unit)
            if not self.measures["statistical_complexity"].is_bound or name in ("entropy_rate", "excess_entropy"):
                lines.append(f"  {title:<24}{measure.value:8.4f} {unit:<12}{measure.span}")
            elif name == "statistical_complexity":
                lines.append(f"  {title:<24}{measure.value:8.4f} {unit:<12}{measure.span}: a lower bound")
        return [*lines, ""]

    def _body(self) -> str:
        from cxkit.report._symbols import page

        sections = (
            page.measures(self.measures, self.choice, self.places.unit),
            page.comparison(self.choice, self.places.unit),
            page.diagrams(self.choice),
            page.block_entropy(self.blocks, self.measures),
            page.surprisal(self.track, self.changes, self.measures, self.places),
        )
        return "\n".join(sections)


def model_of(machine: Machine, intervals: dict[str, Interval]) -> dict[str, Any]:
    """The keys of the JSON that a machine gives."""
    return _described(machine, with_intervals(machine, intervals))


def _described(machine: Machine, measures: Measures) -> dict[str, Any]:
    return {
        "alphabet": [s if isinstance(s, str | int | float) else str(s) for s in machine.alphabet.tolist()],
        "model": {"n_states": machine.n_states, **estimates(measures)},
    }
