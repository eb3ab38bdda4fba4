"""Finds the lagged variables that one node depends on, greedily, with max-statistic tests (Novelli et al. 2019)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from cxkit._core.data.clock import Clock
from cxkit._core.entropies.choice import estimator_for
from cxkit._core.entropies.coordinates import TAME, transformed
from cxkit._core.entropies.gaussian import FLAT
from cxkit._core.entropies.question import INFORMATION, Question
from cxkit._core.entropies.settings import Settings
from cxkit._core.entropies.variables import Column, Kind, Variable
from cxkit._core.types import Array
from cxkit.info._significance.nulls import Null

#: Samples in the resamples that are held at once.
BATCH = 1 << 20
#: Resampling stops early if, after so many null scores, the observed one is so many standard deviations above them all,
MANY_SCORES, ABOVE_ALL = 32, 7
#: or if, after so many resamples, it is so many above the mean of their maxima. Both allow for skewed nulls.
MANY_MAXIMA, ABOVE_MAXIMA = 16, 10

#: A node's number and a lag.
Parent: TypeAlias = tuple[int, int]
#: For each arrangement of the target's rows, the information that each candidate holds about it.
Scorer: TypeAlias = Callable[[Sequence[Array]], Array]


@dataclass(frozen=True)
class Search:
    """`present` has each node's column, and `past` each one at each lag. Every test is at level 1 / (resamples + 1).

    Random walks correlate spuriously, so for a target that is one, the others' values before the longest lag, their
    `anchors`, are always known (Toda and Yamamoto 1995).
    """

    present: list[Column]
    past: dict[Parent, Column]
    anchors: dict[int, Column]
    clock: Clock
    settings: Settings
    null: str
    resamples: int

    def __call__(self, job: "tuple[int, np.random.SeedSequence]") -> dict[int, tuple[tuple[int, ...], float]]:
        """For one target, each source's lags and its transfer entropy, given the target's other parents."""
        node, rng = job[0], np.random.default_rng(job[1])
        target, settings = self.present[node], self.settings
        if target.values.min() == target.values.max():
            return {}
        if settings.method is None and all(column.kind is Kind.MEASURED for column in self.present):
            settings = settings._replace(method="gaussian", transform=TAME)
            parents = self._select(node, settings, rng)
            if self._is_nonlinear(node, parents, rng):
                settings = self.settings
                parents = self._select(node, settings, rng)
        else:
            parents = self._select(node, settings, rng)
        links = {}
        for source in sorted({source for source, _ in parents} - {node}):
            own, others = ([p for p in parents if (p[0] == source) == wanted] for wanted in (True, False))
            question = Question([[target], self._columns(own), self._known(node, others)], self.clock, INFORMATION)
            amount = estimator_for(question, settings).value() / settings.unit
            links[source] = tuple(sorted(lag for _, lag in own)), amount
        return links

    def _columns(self, parents: Sequence[Parent]) -> Variable:
        return [self.past[parent] for parent in parents]

    def _known(self, node: int, parents: Sequence[Parent]) -> Variable:
        anchors = self.anchors if node in self.anchors else {}
        return self._columns(parents) + [column for other, column in anchors.items() if other != node]

    def _select(self, node: int, settings: Settings, rng: np.random.Generator) -> list[Parent]:
        def test(candidates: list[Parent], known: list[Parent]) -> tuple[int, float, bool]:
            target, given = self.present[node], self._known(node, known)
            if settings.method == "gaussian":
                scorer = _linear_scorer(target, self._columns(candidates), given, settings.transform)
            else:
                scorer = self._scorer(target, [[self.past[parent]] for parent in candidates], given, settings)
            return self._test(scorer, target, given, rng)

        parents: list[Parent] = []
        # The target's own past comes first, so that no source is credited with it.
        for pool in ([parent for parent in self.past if parent[0] == node], list(self.past)):
            while candidates := [parent for parent in pool if parent not in parents]:
                best, _, significant = test(candidates, parents)
                if not significant:
                    break
                parents.append(candidates[best])
        # A source may have stood in for others that were chosen after it.
        while True:
            tests = {p: test([p], [other for other in parents if other != p]) for p in parents if p[0] != node}
            needless = {parent: amount for parent, (_, amount, significant) in tests.items() if not significant}
            if not needless:
                return parents
            parents.remove(min(needless, key=needless.__getitem__))

    def _test(
        self, scorer: Scorer, target: Column, given: Variable, rng: np.random.Generator
    ) -> tuple[int, float, bool]:
        """The best candidate, its score, and whether that beats the best of all candidates in every resample."""
        null = Null(self.clock, [target], given, self.null, rng, margin=2 * max(lag for _, lag in self.past))
        # Candidates that follow a stimulus score more in every resample, and would hide the others.
        usual = scorer([null(0, rng)[0] for _ in range(8)]).mean(axis=0) if self.null == "trials" else 0
        observed = scorer([np.arange(len(self.clock))])[0] - usual
        best, drawn = int(observed.argmax()), np.zeros((0, len(observed)))
        batch = min(32, BATCH // len(self.clock) + 2)
        while len(drawn) < self.resamples and not _beyond_doubt(observed[best], drawn):
            count = min(max(len(drawn), 2), batch, self.resamples - len(drawn))
            drawn = np.vstack((drawn, scorer([null(len(drawn) + i, rng)[0] for i in range(count)]) - usual))
            if drawn.max() >= observed[best] - 1e-12:
                return best, observed[best], False
        return best, observed[best], True

    def _scorer(self, target: Column, candidates: list[Variable], given: Variable, settings: Settings) -> Scorer:
        def score(arrangements: Sequence[Array]) -> Array:
            scores = np.empty((len(arrangements), len(candidates)))
            for j, candidate in enumerate(candidates):
                estimator = estimator_for(Question([[target], candidate, given], self.clock, INFORMATION), settings)
                scores[:, j] = [estimator.value([rows] * len(estimator.question.variables[0])) for rows in arrangements]
            return scores

        return score

    def _is_nonlinear(self, node: int, parents: list[Parent], rng: np.random.Generator) -> bool:
        """Whether what the linear model leaves still depends on any candidate, or on the parents together."""
        target, basis = self.present[node], _basis(self._known(node, parents), TAME, len(self.clock))
        rest = _scores(target, TAME)
        rest -= basis.T @ (basis @ rest)
        if rest.std() < FLAT:
            return False
        left = target._replace(values=rest)
        candidates = [[column] for column in self.past.values()] + [self._columns(parents)] * (len(parents) > 1)
        return self._test(self._scorer(left, candidates, [], self.settings), left, [], rng)[2]


def _beyond_doubt(score: float, drawn: Array) -> bool:
    """Whether a score is so far above the resamples so far that more of them would change nothing."""
    if drawn.size >= MANY_SCORES and score > drawn.max() + ABOVE_ALL * drawn.std():
        return True
    maxima = drawn.max(axis=1)
    return len(maxima) >= MANY_MAXIMA and bool(score > maxima.mean() + ABOVE_MAXIMA * maxima.std(ddof=1))


def _linear_scorer(target: Column, candidates: Variable, given: Variable, transform: str | None) -> Scorer:
    """The Gaussian estimator for all candidates at once, from partial correlations."""
    basis = _basis(given, transform, len(target.values))

    def directions(rows: Array) -> Array:
        rows = rows - rows @ basis.T @ basis
        sizes = np.linalg.norm(rows, axis=1, keepdims=True)
        unit: Array = rows / np.where(sizes > FLAT * np.sqrt(rows.shape[1]), sizes, np.inf)
        return unit

    scores, others = _scores(target, transform), directions(np.array([_scores(c, transform) for c in candidates]))

    def score(arrangements: Sequence[Array]) -> Array:
        squares = (directions(scores[np.array(arrangements)]) @ others.T) ** 2
        amounts: Array = -np.log1p(-np.minimum(squares, 1 - 1e-15)) / 2
        return amounts

    return score


def _basis(columns: Variable, transform: str | None, n: int) -> Array:
    """Orthonormal rows that span the columns and the constant."""
    return np.linalg.qr(np.column_stack([np.ones(n), *(_scores(column, transform) for column in columns)]))[0].T


def _scores(column: Column, transform: str | None) -> Array:
    return transformed(column.values, transform or "standardize", None).values
