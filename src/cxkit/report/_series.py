"""The analysis of one series of measurements."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cxkit import dynamics, persistence
from cxkit._core.data.series import as_measured
from cxkit._core.data.step import Step
from cxkit._core.data.symbols import as_symbols
from cxkit._core.types import Interval, NanPolicy, Series, Workers
from cxkit.io import Recording
from cxkit.report import _claims
from cxkit.report._claims import Claim
from cxkit.report._clock import calendar_periods, irregular_part
from cxkit.report._report import Report, estimate, wrapped
from cxkit.report._symbols.report import model_of
from cxkit.series import Decomposition, decompose
from cxkit.symbolic import causal_states, symbolize

FEWEST = 32
#: Causal states are sought in this many symbols, from all over the series.
MOST_SYMBOLS = 1 << 17

Result = TypeVar("Result")


class Dynamics(NamedTuple):
    test: dynamics.Nonlinearity | None = None
    embedding: dynamics.Embedding | None = None
    dimension: dynamics.Dimension | None = None
    lyapunov: dynamics.Lyapunov | None = None


@dataclass(frozen=True, eq=False, repr=False)
class SeriesReport(Report):
    """The results behind its `claims` are None where they were not sought, or could not be had.

    `irregular` is the series without its trend and cycles.
    """

    step: Step
    decomposition: Decomposition
    irregular: Series
    hurst: persistence.Hurst | None
    long_memory: persistence.LongMemory | None
    dynamics: Dynamics
    intervals: dict[str, Interval]

    @property
    def extent(self) -> str:
        return f"{self.n:,} measurements{self._in_trials()}"

    @property
    def headline(self) -> str:
        return self.extent

    @property
    def claims(self) -> list[Claim]:
        test, _, dimension, lyapunov = self.dynamics
        found = (
            _claims.regular_part(self.decomposition, self.step),
            self.hurst and _claims.memory(self.hurst, self.long_memory),
            test and _claims.nonlinearity(test),
            dimension and _claims.dimension(dimension),
            lyapunov and _claims.exponent(lyapunov, self.step),
            self.machine and _claims.states(self.machine, self.intervals),
        )
        return [claim for claim in found if claim]

    def _results(self) -> dict[str, Any]:
        trend, (test, embedding, dimension, lyapunov) = self.decomposition.trend, self.dynamics
        cycles = sorted(self.decomposition.cycles, key=lambda cycle: -cycle.share)
        return (model_of(self.machine, self.intervals) if self.machine else {}) | {
            "step": self.step._asdict(),
            "trend": trend and {key: getattr(trend, key) for key in ("degree", "slope", "share")},
            "cycles": [{key: getattr(one, key) for key in ("period", "amplitude", "share", "trial")} for one in cycles],
            "memory": {
                "hurst": self.hurst and estimate(self.hurst.value, self.hurst.interval),
                "long": self.hurst is not None and bool(_claims.is_long(self.hurst, self.long_memory)),
            },
            "dynamics": {
                "nonlinear": test and test.nonlinear,
                "pvalue": test and test.pvalue,
                "delay": embedding and embedding.delay,
                "embedding_dimension": embedding and embedding.dimension,
                "correlation_dimension": dimension and estimate(dimension.value, dimension.interval),
                "lyapunov": lyapunov and estimate(lyapunov.value, lyapunov.interval),
            },
        }

    def _lines(self) -> list[str]:
        return [line for claim in self.claims for line in wrapped(f"{claim.title}: {claim.sentence}")]

    def _body(self) -> str:
        from cxkit.report._html import claim_section

        return "\n".join(claim_section(claim, self.name) for claim in self.claims)


def series_report(
    recording: Recording, nan_policy: NanPolicy, rng: np.random.Generator, workers: Workers
) -> SeriesReport:
    measured, step, notes = as_measured(recording.data, recording.name, nan_policy), recording.step, list[str]()
    x, n = measured.restore(measured.values), int(np.isfinite(measured.values).sum())
    if n < FEWEST:
        raise ValueError(f"{recording.name} holds {n} measurements, too few to analyse; at least {FEWEST} are needed")
    periods = calendar_periods(step, measured.longest, 1.95)
    parts = decompose(x, dt=step.size, periods=periods, nan_policy="omit")
    hurst, test, found, machine, intervals = None, None, Dynamics(), None, {}
    irregular = irregular_part(x, parts, periods, rng)
    rest = as_measured(parts.residual, "x", "omit").values
    if np.nanmin(rest) == np.nanmax(rest):
        notes.append("Nothing irregular is left to analyse." if parts.share else "The values never change.")
    else:
        hurst = attempt("Memory", notes, persistence.hurst, parts.residual, rng=rng)
        found, judged = _dynamics(x, irregular, parts, notes, rng, workers)
        # The test compares linear models, so it says nothing about chaos.
        if hurst and hurst.interval and hurst.interval[0] > 0.5 and not (found.lyapunov and found.lyapunov.value):
            test = attempt("Long memory", notes, persistence.long_memory_test, parts.residual, rng=rng)
        notes += _subsampling(found, n)
        symbols = as_symbols(symbolize(judged, nan_policy="omit"), "x", "omit").spread(MOST_SYMBOLS)
        machine = causal_states(symbols, workers=workers)._recurrent_part()
        intervals, checked = (
            machine.intervals(rng=rng),
            machine.check(symbols, rng=rng, workers=workers, searched=True),
        )
        notes += [f"The causal states come from {len(symbols):,} of the samples."] * (len(symbols) < n)
        notes += [f"On the causal states: {note[0].lower()}{note[1:]}" for note in (*machine.notes, *checked.notes)]
    read = recording.name, recording.kind, n, len(measured.lengths), recording.notes, tuple(notes)
    return SeriesReport(*read, machine, step, parts, irregular, hurst, test, found, intervals)


def attempt(what: str, notes: list[str], step: Callable[..., Result], /, *data: Any, **options: Any) -> Result | None:
    """One step of an analysis, which goes on without it if the data are too short or too broken for it."""
    try:
        return step(*data, nan_policy="omit", **options)
    except ValueError as error:
        notes.append(f"{what} could not be judged: {error}.")
        return None


def _dynamics(
    x: Series, irregular: Series, parts: Decomposition, notes: list[str], rng: np.random.Generator, workers: Workers
) -> tuple[Dynamics, Series]:
    """Also gives the series that was judged. A chaotic orbit that keeps its phase is no cycle, and is judged whole."""
    test = attempt("Nonlinearity", notes, dynamics.nonlinearity_test, irregular, rng=rng, workers=workers)
    if test is None or not test.nonlinear:
        return Dynamics(test), irregular
    for series in [x] * bool(parts.cycles) + [irregular]:
        lyapunov = attempt("Chaos", notes, dynamics.lyapunov, series, dt=parts.dt, workers=workers)
        if lyapunov is not None and lyapunov.value is not None:
            break
    if series is x:
        notes.append("The cycles are part of the chaotic motion, so its dimension, exponent and states include them.")
    embedding = None
    if (delay := attempt("The delay", notes, dynamics.choose_delay, series)) is not None:
        options = {"delay": delay.delay, "workers": workers}
        embedding = attempt("The embedding", notes, dynamics.false_neighbors, series, **options)
    dimension = attempt("The dimension", notes, dynamics.correlation_dimension, series, workers=workers)
    if dimension is not None and not (embedding and embedding.dimension) and not (lyapunov and lyapunov.value):
        reason = "no embedding makes the next value follow from the past"
        dimension = replace(dimension, value=None, interval=None, fit_range=None, reason=dimension.reason or reason)
    return Dynamics(test, embedding, dimension, lyapunov), series


def _subsampling(found: Dynamics, n: int) -> list[str]:
    names = "the test of nonlinearity", "the embedding", "the dimension", "the exponent"
    used = [
        f"{one.n_used:,} for {name}" for name, one in zip(names, found, strict=True) if one and 0 < one.n_used < 0.9 * n
    ]
    return [f"Of the {n:,} samples, the analysis used {', '.join(used)}."] * bool(used)
