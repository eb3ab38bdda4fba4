"""Intervals for a fitted machine's measures, from its posterior, its rivals and searches of halves of the data."""

import math
from typing import Any, NamedTuple

import numpy as np

from cxkit._core.entropies.bits import bits
from cxkit._core.markov.mixed_states import MixedStates
from cxkit._core.parallel.jobs import progress
from cxkit._core.results.intervals import critical_value, tails
from cxkit._core.results.posterior import FEWEST_DRAWS, posterior_interval
from cxkit._core.types import Array, Seed
from cxkit.symbolic._machines.evidence import Evidence
from cxkit.symbolic._machines.measures import efficiency

MEASURES = ("entropy_rate", "statistical_complexity", "excess_entropy", "crypticity", "predictive_efficiency")
#: Draws for the machine and for each rival. There are fewer where one takes over STEPS_PER_DRAW of the inner loops.
DRAWS, RIVAL_DRAWS, STEPS_PER_DRAW = 1000, 200, 20_000
#: Each draw can afford only a coarse sum for the excess entropy: over so many mixed states, to this tolerance in bits,
#: and within so many steps. The sum is refined only while it takes under CHEAP_STEPS for each of the draws.
WIDTHS, TOLERANCE, BUDGET, CHEAP_STEPS = (256, 1024, 4096), 1e-7, 3_000_000, 200
#: A sum's noise from draw to draw is about 1 / BOUND_PER_NOISE of its error bound. It should be below the posterior's,
#: which is of order 1 / sqrt(n), and the bound is never left above LARGEST_BOUND bits if a finer sum is cheap.
BOUND_PER_NOISE, LARGEST_BOUND = 100, 0.6
#: An interval narrower than this is a point but for rounding.
POINT = 1e-9
RATE, COMPLEXITY, EXCESS, CRYPTICITY, EFFICIENCY = range(len(MEASURES))


class Stability(NamedTuple):
    """What searching parts of the data shows.

    `unbounded` says that more data would give more states. Where the posterior cannot be trusted, each row of `halves`
    has the MEASURES from a random half of the data's `units`, which are groups of trials or blocks.
    """

    unbounded: bool
    halves: Array
    units: int


STABLE = Stability(False, np.zeros((0, len(MEASURES))), 2)


def fitted_ends(
    evidence: Evidence, values: Array, stability: Stability, rng: Seed, level: float
) -> tuple[Array, Array]:
    """The low and the high ends for the MEASURES, whose estimates are `values`."""
    generator = np.random.default_rng(rng)
    ends = [values, *_ends(evidence, values[EXCESS], DRAWS, generator, level)]
    for rival in evidence.rivals:
        ends += [*_ends(rival, None, RIVAL_DRAWS, generator, level)]
    if len(halves := stability.halves):
        # Half of the units, drawn without replacement, vary about the whole as the whole does about the truth. What
        # the whole gains on its halves, as a larger model, the truth may gain on it again.
        error = critical_value(level, min(len(halves), stability.units) - 1) * halves.std(axis=0, ddof=1)
        for centre in (values, 2 * values - halves.mean(axis=0)):
            ends += [centre - error, centre + error]
    low, high = np.min(ends, axis=0), np.max(ends, axis=0)
    # A move that n symbols never show may yet have this probability, so the data make nothing certain.
    k, missed = evidence.counts.shape[1], min(-math.log(tails(level)[0]) / evidence.n, 0.5)
    doubt = np.full(len(MEASURES), bits(np.array([missed, 1 - missed])).sum())
    doubt[EXCESS] = critical_value(level) ** 2 / (2 * evidence.n * math.log(2))  # a dependence that a G-test misses
    doubt *= high - low < POINT
    low, high = np.maximum(low - doubt, 0), high + doubt
    high[RATE], high[EFFICIENCY] = min(high[RATE], math.log2(max(k, 2))), min(high[EFFICIENCY], 1)
    if stability.unbounded:
        high[[COMPLEXITY, CRYPTICITY]], low[EFFICIENCY] = math.inf, 0
    return np.minimum(low, values), np.maximum(high, values)


def _ends(fit: Evidence, excess: float | None, most: int, rng: "np.random.Generator", confidence_level: float) -> Array:
    """`excess` corrects the coarse sums, if it is known."""
    graph, edges = fit.next_state, np.nonzero(fit.counts)

    def affordable(steps: int) -> int:
        return int(np.clip(STEPS_PER_DRAW * most // steps, FEWEST_DRAWS, most))

    def entropies(probabilities: Array, stationary: Array) -> tuple[Any, Any]:
        return (bits(probabilities) * stationary[..., edges[0]]).sum(axis=-1), bits(stationary).sum(axis=-1)

    draws, stationaries = fit.posterior(affordable(20 * len(edges[0]) + fit.n_states**2), rng)
    rates, complexities = entropies(draws, stationaries)
    rate, complexity = entropies(fit.probabilities[edges], fit.stationary)

    mixed = MixedStates(graph)
    for width in WIDTHS:
        coarse = mixed.sum(fit.probabilities, fit.stationary, width, TOLERANCE, BUDGET)
        if coarse.error <= min(LARGEST_BOUND, BOUND_PER_NOISE / math.sqrt(fit.n)) or coarse.work > CHEAP_STEPS * most:
            break
    excess = min(coarse.estimate(), complexity) if excess is None else excess
    table, excesses = np.zeros(graph.shape), np.empty(min(affordable(coarse.work + 4 * graph.size), len(draws)))
    for i in progress(range(len(excesses)), "intervals"):
        table[edges] = draws[i]
        excesses[i] = (
            mixed.sum(table, stationaries[i], width, TOLERANCE, BUDGET).estimate() + excess - coarse.estimate()
        )
    paired = complexities[: len(excesses)]
    excesses = np.clip(excesses, 0, paired)

    most_bits = math.log2(fit.n_states)
    measures = [
        (rates, rate, math.log2(graph.shape[1])),
        (complexities, complexity, most_bits),
        (excesses, excess, most_bits),
        (paired - excesses, complexity - excess, most_bits),
        (efficiency(excesses, paired), float(efficiency(excess, complexity)), 1),
    ]
    return np.transpose([posterior_interval(*measure, confidence_level) for measure in measures])
