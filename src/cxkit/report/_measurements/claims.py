"""An explanation in plain words."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cxkit._core.results.estimate import Estimate
from cxkit._core.results.style import counted
from cxkit._core.types import Interval
from cxkit.report._measurements.clock import Clock, listed, number
from cxkit.report._measurements.explanation import Change, Explanation
from cxkit.report._measurements.noise import STATIONARY, UNDECIDED, UNIT_ROOT
from cxkit.report._measurements.volatility import DOUBT
from cxkit.series import Cycle, Trend
from cxkit.symbolic import Machine

COURSE, OSCILLATIONS, MEMORY, VOLATILITY = "Trend, cycles and changes", "Oscillations", "Memory", "Volatility"
NONLINEARITY, DIMENSION, CHAOS, STATES = "Nonlinearity", "Dimension", "Chaos", "Causal states"

#: The order of the findings. Those on the regular part add their fraction of the variance to REGULAR.
DETAIL, MINOR, IRREGULAR, MAJOR, REGULAR, DETERMINISTIC = range(0, 12, 2)
#: So many cycles, changes and outliers are named.
MOST_NAMED = 3
#: A record whose interval for H reaches above this has not ruled out long memory.
STRONG_MEMORY = 0.75
#: An interval for H that ends within this range is as good as white noise.
WHITE = (0.45, 0.6)
#: Under this, in size, a correlation is weak.
WEAK = 0.2
#: A cycle's growth is mentioned from this relative change.
NOTABLE_GROWTH = 0.1
#: A cycle with under this fraction of the variance that the trend leaves is a minor finding.
FAINT = 0.02
#: A larger amplitude of the logarithm is no longer a percentage either way.
LARGE_LOG = 0.3
#: A rise that is no proven trend is mentioned if a line through it holds this fraction of the variance.
PLAIN_RISE = 0.5


class Claim(NamedTuple):
    """A sentence under a `topic`. It opens the report unless its `importance` is DETAIL."""

    topic: str
    sentence: str
    importance: float = DETAIL


class Wording:
    """Puts what was `found` in the units of the file. `unit` is that of the values, or empty."""

    def __init__(self, found: Explanation, clock: Clock, unit: str) -> None:
        self.found, self.clock, self.unit = found, clock, f" {unit}" if unit else ""

    def claims(self) -> Iterator[Claim]:
        found = self.found
        yield from self._course()
        if found.spectrum is None:
            constant = found.regular.is_empty and not len(found.outliers)
            yield Claim(COURSE, "The values never change." if constant else "Nothing irregular is left.", IRREGULAR)
            return
        yield from self._oscillations(found.spectrum.periods)
        yield Claim(MEMORY, self._memory(), DETAIL if found.dynamics.is_deterministic else IRREGULAR)
        yield from self._volatility()
        yield from self._dynamics()

    # The regular part

    def _course(self) -> Iterator[Claim]:
        found, regular = self.found, self.found.regular
        if regular.trend is not None:
            yield Claim(COURSE, self._trend(regular.trend), REGULAR + regular.trend.share)
        elif found.spectrum is not None and found.stationarity != STATIONARY:
            yield from self._unproven_trend()
        if not found.dynamics.whole:
            yield from self._cycles()
        for change in sorted(sorted(found.changes, key=self._size, reverse=True)[:MOST_NAMED]):
            yield Claim(COURSE, self._change(change), REGULAR if "level" in change.what else MAJOR)
        if len(found.changes) > MOST_NAMED:
            yield Claim(COURSE, f"It has {counted(len(found.changes) - MOST_NAMED, 'smaller change')} too.", MAJOR)
        parts = {"trend": regular.trends, "strict cycle": regular.cycles, "abrupt change": found.changes}
        if absent := [name for name, part in parts.items() if not part]:
            yield Claim(COURSE, f"No {listed(absent, 'or')} stands out from the noise.")
        if len(found.outliers):
            yield Claim(COURSE, self._outliers(), MINOR)
        if found.logarithmic:
            yield Claim(COURSE, "Its swings are in proportion to its level, so its logarithm was analysed.", MINOR)

    def _trend(self, trend: Trend) -> str:
        name, samples = self.clock.rate_unit()
        curve = trend.polynomial.linspace(200)[1]
        rises, change = trend.slope > 0, trend.slope * samples
        rate = f"{self._change_of(change)} per {name}"
        if np.ptp(curve) > 2 * abs(curve[-1] - curve[0]):
            text = (
                f"follows a curved trend between {self._level(curve.min())} and {self._level(curve.max())}{self.unit}"
            )
        elif self.found.stationarity == UNIT_ROOT and trend.degree == 1:
            text = f"drifts {'up' if rises else 'down'} by {rate} on average"
        elif trend.degree == 1 and self.found.stationarity == UNDECIDED:
            text = f"{'rises' if rises else 'falls'} by {rate} on average"
        elif trend.degree == 1:
            shape = "exponentially" if self.found.logarithmic else "in a straight line"
            text = f"{'rises' if rises else 'falls'} {shape}, by {rate}"
        else:
            text = f"{'rises' if rises else 'falls'} along a curve, by {rate} on average"
        subject = self._subject(trend.trial, len(self.found.regular.trends), "a trend")
        return f"{subject} {text} ({_percent(trend.share)} of the variance)."

    def _unproven_trend(self) -> Iterator[Claim]:
        irregular = self.found.irregular
        correlation = np.corrcoef(irregular.positions[irregular.present], irregular.known)[0, 1]
        if len(irregular.lengths) == 1 and correlation**2 > PLAIN_RISE:
            way = "rises" if correlation > 0 else "falls"
            yield Claim(COURSE, f"The series {way} over the record, but that cannot be told from wandering.", MAJOR)

    def _cycles(self) -> Iterator[Claim]:
        """A cycle that several trials have is named once."""
        regular, groups = self.found.regular, list[list[Cycle]]()
        for cycle in regular.cycles:
            turn = cycle.period / self.found.series.lengths[cycle.trial]
            alike = (g for g in groups if g[0].trial != cycle.trial and abs(g[0].period / cycle.period - 1) < turn / 2)
            if (group := next(alike, None)) is None:
                groups.append([cycle])
            else:
                group.append(cycle)
        for cycle, *others in groups[:MOST_NAMED]:
            subject = self._subject(cycle.trial, 1 + len(others), "such a cycle")
            size = f"an amplitude of {self._change_of(cycle.amplitude)}"
            if self.found.logarithmic and cycle.amplitude > LARGE_LOG:
                size = f"peaks {math.exp(2 * cycle.amplitude):.2g} times as high as its troughs"
            size += f" and {counted(len(cycle.harmonics) - 1, 'harmonic')}" * (len(cycle.harmonics) > 1)
            text = f"{subject} has a cycle of period {self.clock.period(cycle.period, digits=4)}, with {size}"
            text += f" ({_percent(cycle.share)} of the variance).{_growth(cycle)}"
            is_faint = cycle.share < FAINT * (1 - (regular.trend.share if regular.trend else 0))
            yield Claim(COURSE, text, MINOR if is_faint else REGULAR + cycle.share)
        if len(groups) > MOST_NAMED:
            yield Claim(COURSE, f"It has {counted(len(groups) - MOST_NAMED, 'weaker cycle')} too.", REGULAR)

    def _change(self, change: Change) -> str:
        found, at, parts = self.found, change.position, []
        if "level" in change.what:
            after = found.regular.baseline[at]
            before = after - found.regular.steps[at]
            levels = f"from {self._level(before, after)} to {self._level(after, before)}{self.unit}"
            parts.append(f"level steps {'up' if after > before else 'down'} {levels}")
        if "variance" in change.what:
            ratio = self._spread_ratio(change)
            parts.append(
                f"standard deviation {'rises' if ratio > 1 else 'falls'} by a factor of {max(ratio, 1 / ratio):.2g}"
            )
        low, high = (self.clock.moment(max(end - 1, 0)) for end in (change.low, change.high))
        return f"After {self.clock.when(at - 1)}{f' ({low} to {high})' * (low != high)}, its {' and its '.join(parts)}."

    def _spread_ratio(self, change: Change) -> float:
        scale = self.found.spread.scale
        return 1.0 if scale is None else float(scale[change.position] / scale[change.position - 1])

    def _size(self, change: Change) -> tuple[float, float]:
        return abs(self.found.regular.steps.get(change.position, 0)), abs(math.log(self._spread_ratio(change)))

    def _outliers(self) -> str:
        found, positions = self.found, self.found.outliers
        values = found.series.values[positions]
        order = np.argsort(-np.abs(values - np.median(found.series.known)), kind="stable")[:MOST_NAMED]
        named = [f"{number(values[k], 4)}{self.unit} at {self.clock.when(positions[k])}" for k in sorted(order)]
        lead = "One outlier was" if len(positions) == 1 else f"{len(positions):,} outliers were"
        return f"{lead} set aside{', among them' if len(positions) > MOST_NAMED else ':'} {listed(named, 'and')}."

    # The irregular part

    def _oscillations(self, periods: list[Estimate]) -> Iterator[Claim]:
        for rank, period in enumerate(periods):
            text = self.clock.period(float(period), period.interval)
            verb = "also oscillates, more weakly," if rank else "oscillates"
            yield Claim(OSCILLATIONS, f"It {verb} with a period of about {text}, without keeping its phase.", MAJOR)
        if not periods:
            yield Claim(OSCILLATIONS, f"No {'other ' * bool(self.found.regular.cycles)}oscillation stands out.")

    def _memory(self) -> str:
        found, memory = self.found, self.found.memory
        subject = "It" if found.regular.is_empty else "What is left"
        interval = memory.hurst and memory.hurst.interval
        low, high = interval or (-math.inf, math.inf)
        exponent = f" Its Hurst exponent is {_estimate(memory.hurst)}." if memory.hurst and interval else ""
        if found.stationarity == UNIT_ROOT:
            time = self.clock.span(found.regular.return_time, digits=2)
            way = " like a random walk" * (low < 1.5 < high)
            return f"{subject} wanders{way} (a unit root): if it returns to a mean, that takes over {time}.{exponent}"
        if found.stationarity == UNDECIDED:
            if memory.is_long:
                return f"{subject} has long memory, so strong that it may not be stationary.{exponent}"
            what = "the series" if found.regular.is_empty else "what is left"
            return f"The record is too short to tell whether {what} is stationary or wanders (a unit root)."
        if memory.is_long:
            return f"{subject} is stationary, with long memory.{exponent}"
        if low > 0.5 and high > WHITE[1] and memory.correlation:
            return (
                f"{subject} is stationary and persistent, but the record cannot tell long memory from short.{exponent}"
            )
        doubt = " Long memory cannot be ruled out." if high > STRONG_MEMORY and interval else ""
        doubt += f" Its slow swings are weaker than those of white noise.{exponent}" if high < WHITE[0] else ""
        if memory.correlation is None:
            return f"{subject} is stationary."
        if not memory.correlation:
            return f"{subject} is stationary, and its values show no correlation in time.{doubt}"
        strength = "weak " * (abs(memory.correlation) < WEAK)
        text = f"{subject} is stationary, with {strength}short memory: successive values have a correlation of "
        text += f"{memory.correlation:.{2 if memory.correlation < 0.995 else 4}f}"
        if memory.time is not None and memory.time > 1:
            text += f", which falls to 1/e in {self.clock.span(memory.time, digits=2)}"
        return f"{text}.{doubt}"

    def _volatility(self) -> Iterator[Claim]:
        found, test, pattern = self.found, self.found.volatility, self.found.spread.pattern
        if pattern is not None:
            ways = ["rises and falls with the cycle"] * bool(pattern.cycles)
            ways += [f"{'grows' if one.slope > 0 else 'shrinks'} with time" for one in [pattern.trend] if one]
            yield Claim(
                VOLATILITY,
                f"The size of its irregular part {listed(ways, 'and')}.",
                MINOR if pattern.trends else DETAIL,
            )
        if test is None:
            return
        if found.is_clustered:
            text = (
                f"Its volatility clusters: large swings follow large ones, and calm follows calm ({_p(test.pvalue)})."
            )
            yield Claim(VOLATILITY, text, MAJOR)
        elif test.is_significant:
            yield Claim(VOLATILITY, "A linear forecast's errors vary in size, as nonlinear dynamics make them do.")
        else:
            evidence = (
                "Volatility may cluster, but the evidence is weak"
                if test.pvalue <= DOUBT
                else "Volatility shows no clustering"
            )
            yield Claim(VOLATILITY, f"{evidence} ({_p(test.pvalue)}).")

    def _dynamics(self) -> Iterator[Claim]:
        found, dynamics = self.found, self.found.dynamics
        test, _, dimension, lyapunov, whole = dynamics
        if test is None:
            return
        rank = DETERMINISTIC if dynamics.is_deterministic else MAJOR - 1
        if dynamics.is_nonlinear:
            text = f"It is nonlinear: its past predicts it better than any linear model allows ({_p(test.pvalue)})."
            yield Claim(NONLINEARITY, text, rank)
        elif test.pvalue <= DOUBT:
            yield Claim(NONLINEARITY, f"It may be nonlinear, but the evidence is weak ({_p(test.pvalue)}).")
        elif self._is_linear_noise():
            subject = "this series" if found.regular.is_empty else "what is left"
            yield Claim(NONLINEARITY, f"Linear noise could give {subject} ({_p(test.pvalue)}).")
        else:
            yield Claim(NONLINEARITY, f"No nonlinear forecast of its values beats a linear one ({_p(test.pvalue)}).")
        if lyapunov is not None and lyapunov.value is not None:
            text = f"It is chaotic, with a Lyapunov exponent of {_estimate(lyapunov)} nats per {self.clock.unit}."
            if whole and found.regular.cycles:
                text += (
                    f" Its cycle of period {self.clock.period(found.regular.cycles[0].period)} is part of that motion."
                )
            yield Claim(CHAOS, text, rank)
        elif lyapunov is not None:
            yield Claim(CHAOS, f"There is no Lyapunov exponent, because {lyapunov.reason}.")
        if dimension is not None and dimension.value is not None:
            yield Claim(DIMENSION, f"Its states lie on a set of correlation dimension {_estimate(dimension)}.", rank)
        elif dimension is not None:
            yield Claim(DIMENSION, f"There is no correlation dimension, because {dimension.reason}.")

    def _is_linear_noise(self) -> bool:
        """Whether no test speaks against it."""
        found = self.found
        calm = found.volatility is not None and found.volatility.pvalue > DOUBT
        return calm and found.spread.scale is None and not len(found.outliers) and not found.logarithmic

    # Units

    def _subject(self, trial: int, count: int, what: str) -> str:
        trials = len(self.found.series.lengths)
        if trials == 1:
            return "The series"
        return f"Trial {trial:,}" if count == 1 else f"{count:,} of the {trials:,} trials have {what}. Trial {trial:,}"

    def _level(self, value: float, other: float = math.inf) -> str:
        """A value of the judged series in the file's unit, with enough digits to tell it from `other`."""
        value, other = (math.exp(one) if self.found.logarithmic else one for one in (value, other))
        return number(value, max(3, 2 + math.ceil(math.log10(abs(value) / (abs(value - other) or 1) + 1e-9))))

    def _change_of(self, difference: float) -> str:
        if self.found.logarithmic:
            return f"{number(100 * abs(math.expm1(difference)))}%"
        return f"{number(abs(difference))}{self.unit}"


def states(machine: Machine, intervals: dict[str, Interval], of_steps: bool) -> Claim:
    cut = "With its steps cut into down (0) and up (1)" if of_steps else "Cut into low (0) and high (1)"
    text = f"{cut}, the irregular part has {counted(machine.n_states, 'causal state')}"
    if intervals:
        rate, complexity = (
            _estimate(Estimate(getattr(machine, key), intervals[key]))
            for key in ("entropy_rate", "statistical_complexity")
        )
        text += f", with an entropy rate of {rate} bits a sample and a statistical complexity of {complexity} bits"
    return Claim(STATES, f"{text}.")


def _growth(cycle: Cycle) -> str:
    first, last = cycle.envelope(cycle.envelope.domain)
    if abs(last - first) < NOTABLE_GROWTH:
        return ""
    way = "grows" if last > first else "shrinks"
    return f" Its amplitude {way} from {max(first, 0):.0%} to {max(last, 0):.0%} of that."


def _estimate(found: Estimate) -> str:
    low, high = found.interval or (float(found),) * 2
    if low == high:
        return number(float(found))
    ends = f"at least {number(low)}" if high == math.inf else f"{number(low)} to {number(high)}"
    return f"{number(float(found))} ({ends})"


def _percent(fraction: float) -> str:
    return "under 1%" if fraction < 0.005 else "over 99%" if fraction > 0.995 else f"{fraction:.0%}"


def _p(pvalue: float) -> str:
    return "p < 0.001" if pvalue < 0.001 else f"p = {pvalue:.2g}"
