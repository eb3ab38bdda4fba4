"""Systems of measurements: jointly normal, or known through their nearest neighbours. Information is in nats."""

import math
from functools import cached_property
from itertools import combinations

import numpy as np

from cxkit._core.entropies.choice import estimator_for
from cxkit._core.entropies.question import INFORMATION, Question, Terms
from cxkit._core.entropies.settings import Settings
from cxkit._core.parallel.jobs import is_remote
from cxkit._core.types import Array, Workers

#: A correlation matrix with an eigenvalue below this holds an exact linear relation.
FLAT = 1e-12
#: The level that the tests of all the pairs' correlations have together, and the rows that a variance is taken from.
PAIRS_ALPHA, MOST_SCORED = 0.01, 4096


class JointNormal:
    """If the correlations are those of standardised `scores`, their bias is taken out, by Wishart's distribution.

    The scores are worth `n_samples` independent rows.
    """

    method = "gaussian"
    most_exact = 20

    def __init__(self, correlation: Array, scores: Array | None = None, n_samples: float = 0) -> None:
        if np.linalg.eigvalsh(correlation)[0] < FLAT:
            raise ValueError("a variable is an exact function of others, so they share infinite information; drop it")
        n = self.n_elements = len(correlation)
        self.correlation, self.n_samples, self.cost = correlation, n_samples, n * n * (1 + n // 200)
        #: What sampling adds to the information between a variable and 0, 1, 2... others.
        self.bias = np.zeros(n)
        if scores is not None:
            from scipy.special import digamma

            self.scores = scores[:: len(scores) // MOST_SCORED + 1]
            # Constant columns add none, so their part of the degrees of freedom is left out.
            varying = np.count_nonzero(scores.any(axis=0)) / n
            freedom = n_samples - 1 - np.arange(n) * max(varying * n - 1, 0) / (n - 1)
            self.bias = varying * (digamma(freedom[0] / 2) - digamma(freedom / 2)) / 2

    def integrations(self, workers: Workers) -> Array:
        # One matrix for each subset of the variables so far: the covariance of the rest, given that subset.
        rest, sizes, logs = self.correlation[None], np.zeros(1, int), np.zeros(1)
        for _ in range(self.n_elements):
            pivots, others = rest[:, :1, :1], rest[:, 1:, 1:]
            sizes, logs = np.append(sizes, sizes + 1), np.append(logs, logs + np.log(pivots.ravel()))
            rest = np.concatenate([others, others - rest[:, 1:, :1] * rest[:, :1, 1:] / pivots])
        return np.asarray(-np.bincount(sizes, logs) / np.bincount(sizes) / 2 - np.append(0, self.bias.cumsum()))

    def along(self, order: Array) -> Array:
        return np.asarray(-np.log(self._factor(order).diagonal()) - self.bias)

    def excess_entropy(self) -> float:
        with_rest = np.log(np.linalg.inv(self.correlation).diagonal()) / 2 - self.bias[-1]
        return float(with_rest.sum() - self.along(np.arange(self.n_elements)).sum())

    def flow(self, i: int, j: int) -> tuple[float, float]:
        precision = np.linalg.inv(self.correlation)
        value = -math.log1p(-(precision[i, j] ** 2) / (precision[i, i] * precision[j, j])) / 2
        freedom = self.n_samples - self.n_elements
        variance = (-math.expm1(-2 * value) + 0.5 / freedom) / freedom if self.n_samples else 0.0
        return value - (self.bias[-1] - self.bias[-2]) * (value > 0), variance

    def variance(self, orders: Array, slopes: Array) -> float:
        from scipy.linalg import solve_triangular

        local = np.zeros(len(self.scores))
        for order in orders:
            scores = self.scores.T[order]
            local += slopes @ (scores**2 - solve_triangular(self._factor(order), scores, lower=True) ** 2) / 2
        return float(np.var(local / len(orders))) / (self.n_samples - self.n_elements)

    def seems_uncorrelated(self) -> bool:
        """Whether this is a sample in which no pair fails the test of Fisher's z."""
        pairs = np.abs(self.correlation[np.triu_indices(self.n_elements, 1)])
        pvalue = math.erfc(math.atanh(pairs.max()) * math.sqrt(max(self.n_samples - 3, 1) / 2))
        return self.n_samples > 0 and pvalue >= PAIRS_ALPHA / len(pairs)

    def _factor(self, order: Array) -> Array:
        return np.linalg.cholesky(self.correlation[np.ix_(order, order)])


class JointNeighbors:
    """Each multi-information is a Kraskov estimate of its own. Columns of symbols may be among the measurements."""

    method = "ksg"
    most_exact = 8

    def __init__(self, question: Question, settings: Settings) -> None:
        # This object travels with its jobs, which a client or an executor cannot.
        workers = 1 if is_remote(settings.workers) else settings.workers
        self.question, self.settings = question, settings._replace(method=None, workers=workers)
        self.n_elements, self.n_samples = len(question.variables), len(question.clock)
        self.cost = 100 * self.n_elements**2 * self.n_samples

    def integration(self, members: Array | tuple[int, ...]) -> float:
        n = len(members)
        terms: Terms = {**{(v,): 1 for v in range(n)}, tuple(range(n)): -1}
        return self._answer([[v] for v in members], terms) if n > 1 else 0.0

    def integrations(self, workers: Workers) -> Array:
        n = self.n_elements
        return np.array([np.mean([self.integration(s) for s in combinations(range(n), k)]) for k in range(n + 1)])

    def along(self, order: Array) -> Array:
        return np.diff([self.integration(order[:k]) for k in range(len(order))] + [self.whole])

    def excess_entropy(self) -> float:
        n = self.n_elements
        return (n - 1) * self.whole - sum(map(self.integration, combinations(range(n), n - 1)))

    def flow(self, i: int, j: int) -> tuple[float, float]:
        return self._answer([[i], [j], [v for v in range(self.n_elements) if v not in (i, j)]], INFORMATION), math.nan

    def variance(self, orders: Array, slopes: Array) -> float:
        return math.nan

    @cached_property
    def whole(self) -> float:
        return self.integration(tuple(range(self.n_elements)))

    def _answer(self, groups: list[list[int]], terms: Terms) -> float:
        variables = [[column for v in group for column in self.question.variables[v]] for group in groups]
        return estimator_for(Question(variables, self.question.clock, terms), self.settings).value()
