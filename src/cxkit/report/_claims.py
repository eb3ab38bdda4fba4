"""A finding about measurements in plain words, with the figure that shows it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from cxkit._core.data.step import Step
from cxkit._core.results.style import counted
from cxkit._core.types import Interval
from cxkit.dynamics import Dimension, Lyapunov, Nonlinearity
from cxkit.persistence import Hurst, LongMemory
from cxkit.series import Decomposition
from cxkit.symbolic import Machine

#: Long memory is often claimed in error, so its test is strict.
LEVEL = 0.01


class Claim(NamedTuple):
    title: str
    sentence: str
    draw: Callable[..., Any] | None


def regular_part(found: Decomposition, step: Step) -> Claim:
    parts = [
        f"a cycle of period {cycle.period:.4g} {_unit(step)}s and amplitude {cycle.amplitude:.3g}"
        for cycle in sorted(found.cycles, key=lambda cycle: -cycle.share)[:3]
    ]
    parts += [f"{len(found.cycles) - 3:,} weaker cycles"] * (len(found.cycles) > 3)
    if (trend := found.trend) is not None:
        shape = "straight" if trend.degree == 1 else "curved"
        parts.append(f"a {shape} trend that averages {trend.slope:+.3g} per {_unit(step)}")
    sentence = f"Found {' and '.join(parts)}. That is {found.share:.0%} of the variance, and was taken out."
    return Claim("Trend and cycles", sentence if parts else "No trend and no strict cycle stand out.", found.plot)


def is_long(found: Hurst, test: LongMemory | None) -> bool:
    return found.interval is not None and found.interval[0] > 0.5 and test is not None and test.pvalue <= LEVEL


def memory(found: Hurst, test: LongMemory | None) -> Claim:
    if found.value is None or found.interval is None:
        return Claim("Memory", f"There is no Hurst exponent. {found.note}", found.plot)
    low, high = found.interval
    if low > 1:
        verdict = "The series wanders without returning to a mean"
    elif is_long(found, test):
        verdict = "The series has long memory"
    elif low > 0.5:
        verdict = "Values persist, but short memory could explain that"
    else:
        verdict = "Slow swings are weaker than by chance" if high < 0.5 else "There is no sign of long memory"
    return Claim(
        "Memory", f"{verdict}: Hurst exponent {_with(found.value, found.interval)}. {found.note}".strip(), found.plot
    )


def nonlinearity(test: Nonlinearity) -> Claim:
    if test.nonlinear:
        return Claim("Nonlinearity", f"The series is more than linear noise (p = {test.pvalue:.2g}).", test.plot)
    sentence = f"Linear noise could give this series (p = {test.pvalue:.2g}), so no dimension or exponent was sought."
    return Claim("Nonlinearity", sentence, test.plot)


def dimension(found: Dimension) -> Claim:
    if found.value is None or found.interval is None:
        return Claim("Dimension", f"None, because {found.reason}.", found.plot)
    sentence = f"The states lie on a set of correlation dimension {_with(found.value, found.interval)}."
    return Claim("Dimension", sentence, found.plot)


def exponent(found: Lyapunov, step: Step) -> Claim:
    if found.value is None or found.interval is None:
        return Claim("Chaos", f"No Lyapunov exponent, because {found.reason}.", found.plot)
    rate = f"{_with(found.value, found.interval)} nats per {_unit(step)}"
    sentence = f"Nearby states part exponentially, and the dynamics fitted to them have a Lyapunov exponent of {rate}."
    return Claim("Chaos", sentence, found.plot)


def states(machine: Machine, intervals: dict[str, Interval]) -> Claim:
    rate, complexity = (
        _with(getattr(machine, key), intervals[key]) for key in ("entropy_rate", "statistical_complexity")
    )
    sentence = (
        f"Cut into low (0) and high (1), the series has {counted(machine.n_states, 'causal state')}, "
        f"with an entropy rate of {rate} bits a sample and a statistical complexity of {complexity} bits."
    )
    return Claim("Causal states", sentence, machine.plot)


def _with(value: float, interval: Interval) -> str:
    return f"{value:.3g} ({interval[0]:.3g} to {interval[1]:.3g})"


def _unit(step: Step) -> str:
    return step.unit or "time unit"
