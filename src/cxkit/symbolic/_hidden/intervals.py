"""Intervals for a hidden Markov model's parameters, by the parametric bootstrap."""

from functools import partial

import numpy as np

from cxkit._core.data.trials import trials
from cxkit._core.limits import MAX_RESAMPLES
from cxkit._core.options import whole
from cxkit._core.parallel.jobs import run_jobs
from cxkit._core.parallel.seeding import spawn
from cxkit._core.types import Array, Seed, Workers
from cxkit.symbolic._hidden.fit import hmm
from cxkit.symbolic._hidden.model import PARAMETERS, HiddenMarkov
from cxkit.symbolic._hidden.observations import Observations


def intervals(
    model: HiddenMarkov, data: Observations, n_resamples: int, rng: Seed, workers: Workers
) -> dict[str, tuple[Array, Array]]:
    seeds = spawn(rng, whole(n_resamples, "n_resamples", 39, MAX_RESAMPLES))
    names, gaps = PARAMETERS[model.emission], np.split(~data.present[data.codes], data.bounds[1:-1])
    refits = run_jobs(partial(_refit, model, names, gaps), seeds, workers, job_size=len(data), label="resampling")
    ends = (np.quantile(values, [0.025, 0.975], axis=0, method="weibull") for values in zip(*refits, strict=True))
    return {name: (low, high) for name, (low, high) in zip(names, ends, strict=True)}


def _refit(model: HiddenMarkov, names: tuple[str, ...], gaps: list[Array], seed: Seed) -> list[Array]:
    """It starts from the model, so that the states keep their numbers."""
    rng, parts = np.random.default_rng(seed), []
    for missing in gaps:
        parts.append(np.ma.MaskedArray(model.sample(len(missing), rng=rng)))
        parts[-1][missing] = np.ma.masked
    refit = hmm(trials(*parts), initial=model, tol=0.01, workers=1)
    return [getattr(refit, name) for name in names]
