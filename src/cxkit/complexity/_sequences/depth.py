"""Thermodynamic depth: how much it takes to say by which path a system reached its state."""

import math
from dataclasses import dataclass

import numpy as np

from cxkit._core.entropies.bits import bits
from cxkit._core.options import nats_per_unit, whole
from cxkit._core.results import style
from cxkit._core.results.intervals import as_confidence_level
from cxkit._core.types import Array, Axes, NanPolicy, Seed, Series, Workers
from cxkit.complexity._result import Measure
from cxkit.complexity._sequences.machines import Edges, as_source, interval_of, machine_of
from cxkit.symbolic import Machine

MAX_STEPS = 10**6


@dataclass(frozen=True, eq=False, repr=False)
class ThermodynamicDepth(Measure):
    """What `thermodynamic_depth` returns. The value is the mean of `by_state`, for the states of `machine`."""

    steps: int
    by_state: Array
    machine: Machine

    @property
    def dive(self) -> float:
        """The mean depth for each step. It is at most the entropy rate."""
        return self.value / self.steps

    def plot(self, ax: Axes | None = None) -> Axes:
        """The depth of each state."""
        ax = style.counting_axes(ax)
        ax.plot(self.by_state, "o", color=style.BLUE)
        ax.axhline(self.value, color=style.GREY, linestyle="--", label="mean")
        return style.labelled(ax, "causal state", f"depth over {style.counted(self.steps, 'step')} ({self._unit()})")


def thermodynamic_depth(
    x: Series | Machine,
    steps: int = 1,
    *,
    confidence_level: float = 0.95,
    base: float = 2,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
    workers: Workers = None,
) -> ThermodynamicDepth:
    """The entropy of the `steps` states before the present one, given that one (Lloyd and Pagels 1988).

    Depth depends on what counts as a state. These are the causal states of `x`, as Crutchfield and Shalizi (1999)
    proposed, so both noise and cycles have depth 0.

    >>> from cxkit.symbolic import processes
    >>> thermodynamic_depth(processes.golden_mean(), 3)
    <ThermodynamicDepth: 2 bits>
    """
    confidence_level = as_confidence_level(confidence_level)
    scale, steps = math.log(2) / nats_per_unit(base), whole(steps, "steps", 1, MAX_STEPS)
    machine = machine_of(as_source(x, "x", nan_policy), rng, workers)
    edges = Edges.of(machine)
    before, after, joint = edges.steps()
    backward = joint / np.maximum(np.bincount(after, joint), 1e-300)[after]
    depths, term = np.zeros(machine.n_states), np.bincount(after, bits(backward))
    for done in range(steps):
        if np.ptp(term) < 1e-13:  # the present state no longer says anything of so early a step
            depths += (steps - done) * term
            break
        depths += term
        term = np.bincount(after, backward * term[before])
    low, high = interval_of(_dive, machine, rng, confidence_level)
    total = steps * scale
    value, interval = _dive(edges) * total, (low * total, high * total)
    return ThermodynamicDepth(value, interval, base, steps, depths * scale, machine, confidence_level=confidence_level)


def _dive(edges: Edges) -> float:
    before, _, joint = edges.steps()
    return max(float(bits(joint).sum() - bits(np.bincount(before, joint)).sum()), 0.0)
