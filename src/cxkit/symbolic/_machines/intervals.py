"""Intervals for a fitted machine's measures, from the posterior of its probabilities and from its rivals."""

import math
from typing import Any

import numpy as np

from cxkit._core.entropies.bits import bits
from cxkit._core.markov.mixed_states import MixedStates
from cxkit._core.parallel.jobs import progress
from cxkit._core.results.posterior import FEWEST_DRAWS, posterior_interval
from cxkit._core.types import Array, Seed
from cxkit.symbolic._machines.evidence import Evidence

MEASURES = ("entropy_rate", "statistical_complexity", "excess_entropy", "crypticity", "predictive_efficiency")
#: Draws for the machine and for each rival. There are fewer where one takes over STEPS_PER_DRAW of the inner loops.
DRAWS, RIVAL_DRAWS, STEPS_PER_DRAW = 1000, 200, 20_000
#: Each draw can afford only a coarse sum for the excess entropy: over so many mixed states, to this tolerance in bits,
#: and within so many steps. The sum is refined only while it takes under CHEAP_STEPS for each of the draws.
WIDTHS, TOLERANCE, BUDGET, CHEAP_STEPS = (256, 1024, 4096), 1e-7, 3_000_000, 200
#: A sum's noise from draw to draw is about 1 / BOUND_PER_NOISE of its error bound. It should be below the posterior's,
#: which is of order 1 / sqrt(n), and the bound is never left above LARGEST_BOUND bits if a finer sum is cheap.
BOUND_PER_NOISE, LARGEST_BOUND = 100, 0.6


def efficiency(excess: Array | float, complexity: Array | float) -> Array:
    """E / C. A single state wastes nothing, so it counts as 1."""
    return np.divide(excess, complexity, out=np.ones(np.shape(complexity)), where=np.greater(complexity, 0))


def posterior_ends(evidence: Evidence, excess: float, rng: Seed, confidence_level: float) -> list[Array]:
    """The low and high ends for the MEASURES: of a machine with this `excess` entropy, and of each of its rivals."""
    generator = np.random.default_rng(rng)
    ends = [*_ends(evidence, excess, DRAWS, generator, confidence_level)]
    for rival in evidence.rivals:
        ends += [*_ends(rival, None, RIVAL_DRAWS, generator, confidence_level)]
    return ends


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
