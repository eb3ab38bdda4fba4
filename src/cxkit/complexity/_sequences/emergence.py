"""Whether a coarse description predicts itself more efficiently than the fine one that it comes from."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cxkit._core.data.labels import label
from cxkit._core.data.symbols import Symbols
from cxkit._core.results.style import shorten
from cxkit._core.types import Interval, NanPolicy, Seed, Series, Workers
from cxkit.complexity._plot import plot_emergence
from cxkit.complexity._sequences.excess_entropy import rough_excess, thirds_of, widened
from cxkit.complexity._sequences.machines import as_source, machine_of
from cxkit.symbolic import Machine, causal_states

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Efficiencies that differ by less are equal but for the error of their sums.
ROUNDING = 1e-5


@dataclass(frozen=True, eq=False)
class Level:
    """One level of description: E / C with its 95% interval, and the machine that has E and C."""

    efficiency: float
    interval: Interval
    machine: Machine


@dataclass(frozen=True, eq=False, repr=False)
class Emergence:
    """What `emergence` returns."""

    fine: Level
    coarse: Level

    @property
    def gain(self) -> float:
        """The coarse level's efficiency less the fine level's."""
        return self.coarse.efficiency - self.fine.efficiency

    @property
    def interval(self) -> Interval:
        """Of the gain, with the errors of the levels added in quadrature."""
        fine, coarse = ([end - level.efficiency for end in level.interval] for level in (self.fine, self.coarse))
        return self.gain - math.hypot(coarse[0], fine[1]), self.gain + math.hypot(coarse[1], fine[0])

    @property
    def emergent(self) -> bool:
        """Whether the whole interval is above 0."""
        return self.interval[0] > ROUNDING

    def __repr__(self) -> str:
        low, high = self.interval
        empty = [name for name in ("fine", "coarse") if getattr(self, name).machine.n_states == 1]
        return (
            f"<{'emergent' if self.emergent else 'no emergence shown'}: efficiency {self.fine.efficiency:.3f} fine, "
            f"{self.coarse.efficiency:.3f} coarse; gain {self.gain:+.3f} ({low:+.3f} to {high:+.3f})"
            f"{''.join(f'; the {name} level has nothing to predict' for name in empty)}>"
        )

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """The efficiency of each level, with its interval."""
        return plot_emergence(self, ax)


def emergence(
    fine: Series | Machine,
    coarse: Series | Machine | Mapping[Any, Any] | Callable[[Any], Any],
    *,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
    workers: Workers = None,
) -> Emergence:
    """Test whether `coarse` has a higher predictive efficiency than `fine` (Shalizi and Moore 2003).

    The efficiency is E / C: the excess entropy that prediction yields, over the statistical complexity that it needs.
    Each level is symbols or a `Machine`, and their time steps may differ. `coarse` may also be a dict or a function
    that turns each fine symbol into a coarse one.

    A level with one state predicts nothing, and so has efficiency 0 here: to blur everything is not emergence.

    >>> from cxkit.symbolic import processes
    >>> x = 2 * processes.golden_mean().sample(5000, rng=0) + np.arange(5000) % 2
    >>> emergence(x, lambda symbol: symbol % 2).emergent
    True
    """
    lower = as_source(fine, "fine", nan_policy)
    upper: Symbols | Machine
    if isinstance(coarse, Mapping) or callable(coarse):
        if isinstance(lower, Machine):
            raise TypeError("fine is a Machine, so coarse must be one too, or data; to map its symbols, pass a sample")
        upper = _mapped(lower, coarse)
    else:
        upper = as_source(coarse, "coarse", nan_policy)
    return Emergence(_level(lower, rng, workers), _level(upper, rng, workers))


def _mapped(symbols: Symbols, rule: Mapping[Any, Any] | Callable[[Any], Any]) -> Symbols:
    alphabet = symbols.alphabet.tolist()
    if isinstance(rule, Mapping) and (lacking := [symbol for symbol in alphabet if symbol not in rule]):
        raise ValueError(f"coarse has no entry for the symbol {shorten(repr(lacking[0]))}; give one for each")
    images = map(rule.__getitem__ if isinstance(rule, Mapping) else rule, alphabet)
    codes, coarse = label(np.fromiter(images, object, len(alphabet)), "coarse")
    return replace(symbols, codes=codes[symbols.codes], alphabet=coarse)


def _level(source: Symbols | Machine, rng: Seed, workers: Workers) -> Level:
    machine, parts = machine_of(source, rng, workers), [] if isinstance(source, Machine) else thirds_of(source)
    thirds = [causal_states(part, rng=rng, workers=workers) for part in parts]
    if machine.n_states == 1:
        # Structure too faint to be found could have any efficiency.
        return Level(0.0, (0.0, 1.0 if machine.evidence and len(machine.alphabet) > 1 else 0.0), machine)
    value, (low, high) = machine.predictive_efficiency, machine.intervals(rng=rng)["predictive_efficiency"]
    error = machine.excess_entropy_error / machine.statistical_complexity
    if thirds:
        others = [rough_excess(one) / one.statistical_complexity if one.n_states > 1 else 0 for one in thirds]
        low, high = widened(value, (low, high), np.array(others))
    return Level(value, (max(low - error, 0.0), min(high + error, 1.0)), machine)
