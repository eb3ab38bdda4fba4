"""The estimator that takes the samples to be jointly normal, so that entropies follow from covariances."""

import math
from collections.abc import Iterator

import numpy as np

from cxkit._core.entropies.coordinates import coordinates_of
from cxkit._core.entropies.question import Question, Rearranged
from cxkit._core.entropies.settings import Settings
from cxkit._core.factors import triangular_factor
from cxkit._core.types import Array

#: Directions with less deviation than this, among standardised columns, are exact linear relations.
FLAT = 1e-7


class Gaussian:
    def __init__(self, question: Question, settings: Settings) -> None:
        self.question, n, width = question, len(question.clock), len(question.columns)
        if n <= width:
            raise ValueError(f"{n:,} samples are too few for the covariances of {width:,} columns")
        settings = settings._replace(transform=settings.transform or "standardize")
        variables = coordinates_of(question, settings, 1, jitter=False)
        self._owner = np.array([i for i, variable in enumerate(variables) for _ in variable])
        self._rows = np.array([coordinate.values for variable in variables for coordinate in variable])
        self._rows -= self._rows.mean(axis=1, keepdims=True)
        deviations = self._rows.std(axis=1)
        self._rows /= deviations[:, None] * math.sqrt(n)
        scales = np.log(deviations) + [coordinate.log_scale for variable in variables for coordinate in variable]
        own = np.isin(self._owner, question.in_own_units())
        self._offset = float((scales[own] + math.log(2 * math.pi) / 2).sum())

    def value(self, rearranged: Rearranged = None) -> float:
        rows = self._rows
        if rearranged is not None:
            rows = rows.copy()
            for row, order in zip(rows, rearranged, strict=False):
                row[:] = row[order]
        total, flat = self._offset, 0
        for weight, chosen, deviations, _ in self._spaces(rows):
            total += weight * (np.log(deviations).sum() + len(deviations) / 2)
            flat += weight * (len(chosen) - len(deviations))
        return math.copysign(math.inf, -flat) if flat else float(total)

    def local(self) -> Array:
        total = np.full(self._rows.shape[1], self.value())
        for weight, chosen, deviations, directions in self._spaces(self._rows):
            whitened = directions / deviations[:, None] @ self._rows[chosen]
            total += weight * (len(total) * (whitened**2).sum(axis=0) - len(deviations)) / 2
        return total

    def _spaces(self, rows: Array) -> Iterator[tuple[int, Array, Array, Array]]:
        """For each term: its weight, its columns, and their principal deviations and directions that are not flat."""
        factor = triangular_factor(lambda span: rows[:, span], rows.shape[1], len(rows), 1e-3)
        for members, weight in self.question.terms.items():
            chosen = np.flatnonzero([owner in members for owner in self._owner])
            _, deviations, directions = np.linalg.svd(factor[:, chosen], full_matrices=False)
            yield weight, chosen, deviations[deviations > FLAT], directions[deviations > FLAT]
