"""Convergent cross mapping (Sugihara et al. 2012)."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from cxkit._core.data.clock import Window
from cxkit._core.embedding.analogues import simplex_weights
from cxkit._core.embedding.search import neighbors_among, neighbors_within
from cxkit._core.embedding.vectors import (
    MAX_DIMENSION,
    MAX_LAG,
    as_one_column,
    default_delay,
    optional,
    spread_out,
)
from cxkit._core.limits import MAX_RESAMPLES
from cxkit._core.options import whole, wholes
from cxkit._core.parallel.jobs import run_jobs
from cxkit._core.results.significance import Significance
from cxkit._core.results.style import readable
from cxkit._core.types import Array, Axes, NanPolicy, Seed, Series, Workers
from cxkit.dynamics import _plot

#: The most vectors in the full library, and the most at which a smaller one is scored.
VECTORS, SCORED = 10_000, 1000
#: The default number of library sizes, and the random libraries that are averaged at each.
SIZES, LIBRARIES = 8, 8
#: The full library must hold this many neighbourhoods, or it cannot grow much beyond the smallest, which holds two.
LEAST_NEIGHBORHOODS = 5
#: Convergence needs a p-value of at most ALPHA, and this gain in correlation. Mere correlation gains nothing.
ALPHA, LEAST_GAIN = 0.05, 0.05


@readable
@dataclass(frozen=True, eq=False)
class CrossMap:
    """`skills` are the correlations of the cause with its estimate, from libraries of each of `sizes` vectors.

    `test` compares the last with those for the cause shifted in time.
    """

    skill: float
    pvalue: float
    converges: bool
    dimension: int
    delay: int
    n_used: int
    sizes: Array = field(repr=False)
    skills: Array = field(repr=False)
    test: Significance = field(repr=False)

    def plot(self, ax: Axes | None = None) -> Axes:
        return _plot.convergence(self.sizes, self.skills, self.pvalue, self.test.null, ax)


def cross_map(
    cause: Series,
    effect: Series,
    *,
    dimension: int = 3,
    delay: int | None = None,
    lag: int = 0,
    sizes: Iterable[int] | None = None,
    theiler: int | None = None,
    n_resamples: int = 199,
    rng: Seed = 0,
    nan_policy: NanPolicy = "raise",
    workers: Workers = None,
) -> CrossMap:
    """How well the delay vectors of `effect` recover the value of `cause`, `lag` samples before their newest.

    If the cause drives the effect, the skill rises with the library. `converges` says that it does, and that it beats
    shifted copies of the cause at 5%. Strong forcing or a common driver can make both directions converge.
    """
    dimension, lag = whole(dimension, "dimension", 1, MAX_DIMENSION), whole(lag, "lag", -MAX_LAG, MAX_LAG)
    n_resamples, generator = whole(n_resamples, "n_resamples", 1, MAX_RESAMPLES), np.random.default_rng(rng)
    source = as_one_column(cause, "cause", nan_policy).standardized_columns()[0]
    signal = as_one_column(effect, "effect", nan_policy).standardized_columns()[0]
    source.check_paired(signal, "cause and effect")
    scale = default_delay(signal)
    delay, theiler = optional(delay, "delay", 1) or scale, optional(theiler, "theiler", 0)
    rows = signal.rows(dimension, delay)
    rows = rows[(rows >= lag) & (rows - lag < len(signal))]
    rows = spread_out(rows[source.present[rows - lag] & (signal.trial[rows - lag] == signal.trial[rows])], VECTORS)
    n, k = len(rows), dimension + 1
    if n < LEAST_NEIGHBORHOODS * k:
        raise ValueError(f"cause and effect have {n} delay vectors in common, but need {LEAST_NEIGHBORHOODS * k}")
    points, targets = signal.vectors(rows, dimension, delay), source.values[rows - lag, 0]
    window = signal.window(rows, (dimension - 1) * delay + scale - 1 if theiler is None else theiler)

    distances, partners = neighbors_within(points, k, window, workers)
    weights = simplex_weights(distances)
    shifts, skill = generator.integers(1, n, n_resamples).tolist(), partial(_shifted_skill, weights, partners, targets)
    null = run_jobs(skill, shifts, workers, job_size=partners.size, label="shifts")
    test = Significance(_skill(weights, targets[partners], targets), np.array(null))

    chosen = np.geomspace(2 * k, n, SIZES).round().astype(int) if sizes is None else wholes(sizes, "sizes", k)
    smaller = [int(size) for size in np.unique(chosen) if size < n]
    skills = [
        [
            _library_skill(points, targets, generator.choice(n, size, replace=False), window, workers)
            for _ in range(LIBRARIES)
        ]
        for size in smaller
    ]
    curve = np.array([*map(np.mean, skills), test.statistic])
    converges = bool(test.pvalue <= ALPHA and curve[-1] - curve[0] >= LEAST_GAIN)
    return CrossMap(test.statistic, test.pvalue, converges, dimension, delay, n, np.array([*smaller, n]), curve, test)


def _library_skill(points: Array, targets: Array, library: Array, window: Window, workers: Workers) -> float:
    """With neighbours from the `library` alone. Spare ones stand in for those inside the Theiler window."""
    (n, dimension), (theiler, times) = points.shape, window
    k, scored = dimension + 1, spread_out(np.arange(n), SCORED)
    times = np.arange(n) if times is None else times
    wanted = min(k + min(2 * theiler + 1, 4 * k), len(library))
    distances, found = neighbors_among(points[library], points[scored], wanted, workers)
    distances[np.abs(times[library[found]] - times[scored, None]) <= theiler] = 1e100
    picks = distances.argsort(axis=1, kind="stable")[:, :k]
    weights = simplex_weights(np.take_along_axis(distances, picks, 1))
    return _skill(weights, targets[library[np.take_along_axis(found, picks, 1)]], targets[scored])


def _shifted_skill(weights: Array, partners: Array, targets: Array, shift: int) -> float:
    shifted = np.roll(targets, shift)
    return _skill(weights, shifted[partners], shifted)


def _skill(weights: Array, values: Array, truth: Array) -> float:
    estimates = np.einsum("ij,ij->i", weights, values)
    spread = estimates.std() * truth.std()
    return float((estimates - estimates.mean()) @ truth / len(truth) / spread) if spread > 1e-12 else 0.0
