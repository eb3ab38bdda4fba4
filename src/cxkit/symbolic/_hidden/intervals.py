"""Intervals for a hidden Markov model's parameters, by the parametric bootstrap."""

from functools import partial

import numpy as np

from cxkit._core.data.trials import trials
from cxkit._core.limits import MAX_RESAMPLES
from cxkit._core.options import whole
from cxkit._core.parallel.jobs import run_jobs
from cxkit._core.parallel.seeding import seed_word, spawn
from cxkit._core.results.intervals import least_replicates, percentile_interval
from cxkit._core.types import Array, Seed, Workers
from cxkit.symbolic._hidden.baum_welch import Parameters, Run
from cxkit.symbolic._hidden.observations import Observations
from cxkit.symbolic._hidden.problem import Problem
from cxkit.symbolic._hidden.search import Search

#: A refit starts near its maximum, and its last hundredth of a nat is far below the scatter among refits.
MAX_PASSES, TOLERANCE = 1000, 0.01


def parameter_intervals(
    model: Parameters, data: Observations, n_resamples: int, confidence_level: float, rng: Seed, workers: Workers
) -> dict[str, tuple[Array, Array]]:
    seeds = spawn(rng, whole(n_resamples, "n_resamples", least_replicates(confidence_level), MAX_RESAMPLES))
    gaps = np.split(~data.present[data.codes], data.bounds[1:-1])
    refits = run_jobs(partial(_refit, model, gaps), seeds, workers, job_size=len(data), label="resampling")
    return {name: percentile_interval([refit[name] for refit in refits], confidence_level) for name in model.named()}


def _refit(model: Parameters, gaps: list[Array], seed: Seed) -> dict[str, Array]:
    """It starts from the model, so that the states keep their numbers."""
    rng, family, parts = np.random.default_rng(seed), model.emissions, []
    for missing in gaps:
        parts.append(np.ma.MaskedArray(model.drawn(len(missing), rng)[0]))
        parts[-1][missing] = np.ma.masked
    alphabet, diagonal = np.arange(family.rows.shape[1]), getattr(family, "diagonal", False)
    problem = Problem.of(trials(*parts), family.name, "raise", alphabet, family.width, diagonal)
    search = Search(problem.data, problem.single, 1, MAX_PASSES, TOLERANCE, seed_word(0), 1)
    return problem.unscaled(search.polished(Run(problem.scaled(model)))[0].parameters).named()
