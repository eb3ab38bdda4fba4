"""The report on one series of measurements. Its sentences, figures and JSON all come from one `Explanation`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from cxkit._core.data.series import as_measured
from cxkit._core.data.symbols import as_symbols
from cxkit._core.data.trials import recordings_of
from cxkit._core.results.estimate import Estimate
from cxkit._core.results.style import literal
from cxkit._core.types import Axes, Interval, NanPolicy, Workers
from cxkit.io import Recording
from cxkit.report._measurements import claims, plot
from cxkit.report._measurements.claims import Claim, Wording
from cxkit.report._measurements.clock import Clock, calendar_periods
from cxkit.report._measurements.explanation import Explanation, explain
from cxkit.report._measurements.noise import UNIT_ROOT
from cxkit.report._report import Report, estimate, wrapped
from cxkit.report._symbols.report import model_of
from cxkit.symbolic import causal_states, symbolize

FEWEST = 32
#: A cycle of the calendar needs two turns, less rounding.
FEWEST_TURNS = 1.95
#: Causal states are sought in this many symbols, from all over the series. Their intervals may search 16 times more.
MOST_SYMBOLS = 1 << 13


@dataclass(frozen=True, eq=False, repr=False)
class SeriesReport(Report):
    """`unit` is that of the values, and `intervals` are those of the `machine`."""

    explanation: Explanation
    clock: Clock
    unit: str
    intervals: dict[str, Interval]

    @property
    def extent(self) -> str:
        return f"{self.n:,} measurements{self._in_trials()}"

    @property
    def headline(self) -> str:
        return self.extent

    @cached_property
    def claims(self) -> list[Claim]:
        found = list(Wording(self.explanation, self.clock, self.unit).claims())
        if self.machine is not None:
            found.append(claims.states(self.machine, self.intervals, self.explanation.stationarity == UNIT_ROOT))
        return found

    @property
    def findings(self) -> list[str]:
        ranked = sorted(self.claims, key=lambda claim: -claim.importance)
        return [claim.sentence for claim in ranked if claim.importance > claims.DETAIL]

    def _results(self) -> dict[str, Any]:
        found, size = self.explanation, self.clock.step.size
        test, embedding, dimension, lyapunov, _ = found.dynamics
        periods = found.spectrum.periods if found.spectrum else []
        return (model_of(self.machine, self.intervals) if self.machine else {}) | {
            "step": self.clock.step._asdict(),
            "logarithmic": found.logarithmic,
            "outliers": found.outliers.tolist(),
            **self._regular_part(),
            "changes": [change._asdict() for change in found.changes],
            "oscillations": [{"period": _estimate(period, size)} for period in periods],
            "stationarity": found.stationarity,
            "memory": {"hurst": _estimate(found.memory.hurst), "long": found.memory.is_long},
            "volatility": {"clustered": found.is_clustered, "pvalue": found.volatility and found.volatility.pvalue},
            "dynamics": {
                "nonlinear": test and found.dynamics.is_nonlinear,
                "pvalue": test and test.pvalue,
                "delay": embedding and embedding.delay,
                "embedding_dimension": embedding and embedding.dimension,
                "correlation_dimension": _estimate(dimension),
                "lyapunov": _estimate(lyapunov),
            },
        }

    def _regular_part(self) -> dict[str, Any]:
        """Slopes and amplitudes are in the file's units, also if logarithms were analysed."""
        found, size = self.explanation, self.clock.step.size
        factor = float(np.exp(found.judged.known).mean()) if found.logarithmic else 1.0
        cycles = [
            {"period": one.period * size, "amplitude": one.amplitude * factor, "share": one.share, "trial": one.trial}
            for one in found.regular.cycles
        ]
        if (trend := found.regular.trend) is None:
            return {"trend": None, "cycles": cycles}
        ends = trend.polynomial.domain
        slope = float(np.diff(np.exp(trend.polynomial(ends)))[0] / np.ptp(ends)) if found.logarithmic else trend.slope
        return {"trend": {"degree": trend.degree, "slope": slope / size, "share": trend.share}, "cycles": cycles}

    def _lines(self) -> list[str]:
        details = _by_topic([claim for claim in self.claims if claim.importance == claims.DETAIL])
        return [line for text in details.values() for line in wrapped(text)]

    def _body(self) -> str:
        from cxkit.report._html import section

        figures = self._figures()
        return "\n".join(
            section(topic, text, figures.get(topic), self.name, tall=topic == claims.STATES)
            for topic, text in _by_topic(self.claims).items()
        )

    def _figures(self) -> dict[str, Callable[[Axes], object]]:
        found, dynamics = self.explanation, self.explanation.dynamics
        results = {
            claims.MEMORY: found.memory.hurst,
            claims.NONLINEARITY: dynamics.test,
            claims.DIMENSION: dynamics.dimension,
            claims.CHAOS: dynamics.lyapunov,
            claims.STATES: self.machine,
        }
        figures: dict[str, Callable[[Axes], object]] = {
            topic: result.plot for topic, result in results.items() if result is not None
        }
        figures[claims.COURSE] = partial(plot.plot_course, found, self.clock, literal(self.unit or "value"))
        if found.spectrum is not None:
            figures[claims.OSCILLATIONS] = partial(plot.plot_spectrum, found.spectrum, self.clock)
        if found.volatility is not None:
            figures[claims.VOLATILITY] = partial(plot.plot_volatility, found.volatility)
        return figures


def series_report(
    recording: Recording, nan_policy: NanPolicy, rng: np.random.Generator, workers: Workers
) -> SeriesReport:
    series, notes = as_measured(recording.data, recording.name, nan_policy), list[str]()
    if (n := series.count) < FEWEST:
        raise ValueError(f"{recording.name} holds {n} measurements, too few to analyse; at least {FEWEST} are needed")
    if np.bincount(series.trial, series.present).max() < 2:
        raise ValueError(f"each trial of {recording.name} holds one measurement, so there is no series to analyse")
    times = None if recording.times is None else np.concatenate(recordings_of(recording.times))
    clock = Clock(recording.step, series, times)
    found = explain(
        series, calendar_periods(clock.step, series.longest, FEWEST_TURNS), clock.step.size, notes, rng, workers
    )
    machine, intervals = None, {}
    if found.spectrum is not None:
        symbols = as_symbols(symbolize(_to_symbolize(found), nan_policy="omit"), "x", "omit").spread(MOST_SYMBOLS)
        machine = causal_states(symbols, workers=workers)
        intervals = machine.intervals(rng=rng, workers=workers)
        notes += _subsampling(found, len(symbols))
        notes += [f"On the causal states: {note[0].lower()}{note[1:]}" for note in machine.notes]
    unit = next(iter(recording.units.values()), "")
    read = recording.name, recording.kind, n, len(series.lengths), recording.notes, tuple(notes)
    return SeriesReport(*read, machine, found, clock, unit, intervals)


def _by_topic(found: list[Claim]) -> dict[str, str]:
    return {claim.topic: " ".join(one.sentence for one in found if one.topic == claim.topic) for claim in found}


def _to_symbolize(found: Explanation) -> Any:
    series = found.judged if found.dynamics.whole else found.irregular
    return series.restore((series.steps() if found.stationarity == UNIT_ROOT else series).values)


def _subsampling(found: Explanation, symbols: int) -> list[str]:
    test, embedding, dimension, lyapunov, _ = found.dynamics
    steps = {"nonlinearity": test, "the embedding": embedding, "the dimension": dimension, "the exponent": lyapunov}
    counts = {name: step.n_used for name, step in steps.items() if step is not None}
    counts |= {"volatility": found.volatility.n if found.volatility else 0, "the causal states": symbols}
    n = found.series.count
    used = [f"{count:,} for {name}" for name, count in counts.items() if 0 < count < n / 2]
    return [f"Of the {n:,} samples, the analysis used {', '.join(used)}."] if used else []


def _estimate(found: Estimate | None, factor: float = 1) -> dict[str, Any] | None:
    if found is None or found.value is None or found.interval is None:
        return None
    return estimate(found.value * factor, (found.interval[0] * factor, found.interval[1] * factor))
