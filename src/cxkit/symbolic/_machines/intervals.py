"""Intervals for a fitted machine's measures, from the posterior of its probabilities and from its rivals."""

import math

import numpy as np

from cxkit._core.markov.stationary import stationary_laws
from cxkit._core.parallel.jobs import progress
from cxkit._core.types import Array, Interval, Seed
from cxkit.symbolic._machines.machine import Machine
from cxkit.symbolic._machines.measures import MixedStates, bits, efficiency

MEASURES = ("entropy_rate", "statistical_complexity", "excess_entropy", "crypticity", "predictive_efficiency")
#: What one draw may cost times the number of draws, in steps of the inner loops.
_WORK = 20_000
_FEWEST_DRAWS, _ENOUGH_FOR_PERCENTILES = 40, 200


def intervals(machine: Machine, rng: Seed) -> dict[str, Interval]:
    values = np.array([getattr(machine, name) for name in MEASURES])
    ends = [values]
    if machine.evidence:
        generator = np.random.default_rng(rng)
        ends += [*_one_graph(machine, generator, 1000, machine.excess_entropy)]
        ends += [end for rival in machine.evidence.rivals for end in _one_graph(rival, generator, 200, None)]
    low, high = np.min(ends, axis=0).tolist(), np.max(ends, axis=0).tolist()
    return {name: (low[i], high[i]) for i, name in enumerate(MEASURES)}


def _one_graph(machine: Machine, rng: "np.random.Generator", most: int, excess: float | None) -> Array:
    """The low ends and the high ends. `excess` corrects the coarse sums that each draw can afford."""
    assert machine.evidence is not None
    graph, n_states = machine.next_state, machine.n_states
    edges = np.nonzero(graph >= 0)

    def affordable(cost: int) -> int:
        return int(np.clip(_WORK * most // cost, _FEWEST_DRAWS, most))

    # Dirichlet(counts) over the edges seen; an edge of tied states is drawn once. With no prior added, the draws are
    # biased about the estimate as it is about the truth, which is what the shift in `_interval` undoes.
    cell = machine.evidence.ties[edges[0]] * graph.shape[1] + edges[1]
    _, first, shared = np.unique(cell, return_index=True, return_inverse=True)
    shape = (affordable(20 * len(cell) + n_states**2), len(first))
    draws = rng.standard_gamma(machine.evidence.counts[edges][first], shape)[:, shared]
    draws /= np.add.reduceat(draws, np.searchsorted(edges[0], np.arange(n_states)), axis=1)[:, edges[0]]
    laws = stationary_laws(edges[0], graph[edges], draws, n_states)
    rates, complexities = (bits(draws) * laws[:, edges[0]]).sum(axis=1), bits(laws).sum(axis=1)

    # A sum's noise from draw to draw is about a hundredth of its bound, and should be well below the posterior's.
    mixed = MixedStates(graph)
    for width in (256, 1024, 4096):
        coarse = mixed.sum(machine.probabilities, machine.stationary, width, 1e-7, 3_000_000)
        if coarse.error <= min(0.6, 100 / math.sqrt(machine.evidence.n)) or coarse.work > 200 * most:
            break
    complexity = machine.statistical_complexity
    excess = min(coarse.estimate(), complexity) if excess is None else excess
    table, excesses = np.zeros(graph.shape), np.empty(min(affordable(coarse.work + 4 * graph.size), len(draws)))
    for i in progress(range(len(excesses)), "intervals"):
        table[edges] = draws[i]
        excesses[i] = mixed.sum(table, laws[i], width, 1e-7, 3_000_000).estimate() + excess - coarse.estimate()
    paired = complexities[: len(excesses)]
    excesses = np.clip(excesses, 0, paired)

    most_bits = math.log2(n_states)
    return np.transpose(
        [
            _interval(rates, machine.entropy_rate, math.log2(graph.shape[1])),
            _interval(complexities, complexity, most_bits),
            _interval(excesses, excess, most_bits),
            _interval(paired - excesses, complexity - excess, most_bits),
            _interval(efficiency(excesses, paired), float(efficiency(excess, complexity)), 1),
        ]
    )


def _interval(draws: Array, estimate: float, ceiling: float) -> Array:
    if len(draws) >= _ENOUGH_FOR_PERCENTILES:
        ends = np.quantile(draws, [0.025, 0.975], method="weibull")
    else:
        ends = draws.mean() + np.array([-2.03, 2.03]) * draws.std(ddof=1)
    # Moving the draws back by their bias centres them on the estimate, and again on the truth, which may be a maximum
    # that no draw reaches. The extra quarter allows for moves too rare to have been seen.
    shifts = (estimate - draws.mean()) * np.array([1, 2.25])
    # The last term keeps rounding from shutting out a value that is exact, such as a crypticity of 0.
    joined: Array = ends + np.sort(shifts) + np.array([-1e-12, 1e-12])
    return joined.clip(0, ceiling)
