"""Fits a simulator to data by the method of simulated moments (McFadden 1989)."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cxkit._core.options import whole
from cxkit._core.parallel.seeding import spawn
from cxkit._core.results.intervals import as_confidence_level, critical_value, least_replicates, percentile_interval
from cxkit._core.results.significance import Significance
from cxkit._core.results.style import readable
from cxkit._core.types import Array, Axes, Interval, Seed, Series, Workers
from cxkit.inference._fisher import inverse
from cxkit.inference._plot import plot_rows
from cxkit.inference._simulators.matching import Problem, whitening_of

MIN_RUNS, MAX_RUNS = 100, 100_000
#: Fewer runs for each moment would leave the inverse of their covariance too noisy to weight them.
RUNS_PER_MOMENT = 10
#: Runs at each point of the two coarse searches.
SURVEY_RUNS, SEARCH_RUNS = 4, 20


@readable
@dataclass(frozen=True, eq=False)
class MomentFit:
    """The fitted `parameters`, with their `intervals`. A small `pvalue` says that no parameters match the moments.

    It is None if there are only as many as parameters, and they match. `simulated` has the moments of runs at the fit.
    """

    parameters: dict[Any, float]
    intervals: dict[Any, Interval]
    standard_errors: dict[Any, float] = field(repr=False)
    pvalue: float | None
    observed: Array = field(repr=False)
    simulated: Array = field(repr=False)
    confidence_level: float = field(repr=False)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Each observed moment against the central range of the simulated ones."""
        centre, spread = self.simulated.mean(axis=0), self.simulated.std(axis=0)
        spread[spread == 0] = 1
        low, high = percentile_interval((self.simulated - centre) / spread, self.confidence_level)
        names = [f"moment {i}" for i in range(len(centre))]
        label = f"data, and {100 * self.confidence_level:g}% of runs at the fit, in standard deviations"
        return plot_rows(names, (self.observed - centre) / spread, (low, high), label, ax)


def simulated_moments(
    data: Series,
    simulator: Callable[..., Any],
    moments: Callable[[Any], Any],
    bounds: Any,
    *,
    n_resamples: int = 200,
    confidence_level: float = 0.95,
    rng: Seed = 0,
    workers: Workers = None,
) -> MomentFit:
    """The parameters, within `bounds`, at which the `moments` of the simulator's runs match those of `data`.

    `bounds` maps each name to (low, high), and ``simulator(**parameters, rng=rng)`` makes one data set like `data`.
    After a coarse search, each point gets `n_resamples` runs, or ten for each moment, always from the same seeds.
    Moments are weighted by the inverse of their simulated covariance, so their units do not matter. An interval holds
    the values that a simulated test does not reject.

    >>> def simulator(rate, rng):
    ...     return rng.exponential(1 / rate, 2000)
    >>> fit = simulated_moments(simulator(3, np.random.default_rng(1)), simulator, np.mean, {"rate": (0.5, 10)})
    >>> round(fit.parameters["rate"])
    3
    """
    level = as_confidence_level(confidence_level)
    count = whole(n_resamples, "n_resamples", max(MIN_RUNS, least_replicates(level)), MAX_RUNS)
    problem, rng = Problem(data, simulator, moments, bounds, workers), np.random.default_rng(rng)
    seeds, fresh = (spawn(rng, max(count, RUNS_PER_MOMENT * len(problem.observed))) for _ in range(2))
    point, spread = problem.survey(seeds[:SURVEY_RUNS], rng)
    point = problem.search(point, whitening_of(problem.runs(point, seeds), spread), seeds[:SEARCH_RUNS])
    point, whitening, slopes = problem.refine(point, spread, seeds)
    simulated = problem.runs(point, fresh)

    # Near the fit, fitting is a projection. Applied to fresh runs, it gives the errors and the null of the misfit.
    noise, miss = ((each - simulated.mean(axis=0)) @ whitening for each in (simulated, problem.observed))
    projection = np.linalg.pinv(slopes)
    covariance = np.atleast_2d(np.cov(noise @ projection, rowvar=False))
    errors = np.where(np.isinf(np.diag(inverse(slopes @ slopes.T))), np.inf, np.sqrt(np.diag(covariance)))
    # The fit cannot move past a bound, so there the whole miss counts.
    inside = (np.abs(point - 0.5) < 0.5 - 1e-9).all()
    rest = np.eye(len(miss)) - projection @ slopes * inside
    test = Significance(float(((miss @ rest) ** 2).sum()), ((noise @ rest) ** 2).sum(axis=1))

    ends = np.clip([point - errors, point + errors], 0, 1)
    for j in np.flatnonzero(np.isfinite(errors) & (errors > 1e-12)).tolist():
        direction, weights = critical_value(level) * covariance[j] / errors[j], whitening @ projection[:, j]
        ends[:, j] = [problem.end_of_interval(point, side * direction, j, weights, fresh, level) for side in (-1, 1)]
    values, low, high = (problem.low + problem.width * np.vstack([point, ends])).tolist()
    names = problem.given.names
    return MomentFit(
        dict(zip(names, values, strict=True)),
        dict(zip(names, zip(low, high, strict=True), strict=True)),
        dict(zip(names, (errors * problem.width).tolist(), strict=True)),
        test.pvalue if len(miss) > len(names) or not inside else None,
        problem.observed,
        simulated,
        level,
    )
