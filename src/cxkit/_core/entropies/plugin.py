"""The estimator for symbols: entropies of observed frequencies, with optional corrections for bias."""

import math
from functools import cached_property

import numpy as np

from cx_ext.common.joint_counts import Table
from cx_ext.info import plugin
from cxkit._core.data.labels import label_rows
from cxkit._core.entropies.question import INFORMATION, Question, Rearranged
from cxkit._core.entropies.tallies import Tally, counts_among
from cxkit._core.options import choice
from cxkit._core.types import Array

CORRECTIONS = {None: 0, "plugin": 0, "miller-madow": 1, "grassberger": 2}

Columns = list[Array]


def correction_of(method: str | None) -> int:
    if not (method is None or (isinstance(method, str) and method in CORRECTIONS)):
        choice(method, "method", CORRECTIONS)
    return CORRECTIONS[method]


class Counting:
    def __init__(self, question: Question, method: str | None) -> None:
        self.question, self._correction = question, CORRECTIONS.get(method, 0)
        self._variables = [[column.values for column in variable] for variable in question.variables]

    @property
    def cells(self) -> int:
        """The number of distinct samples."""
        return self._observed[1]

    def value(self, rearranged: Rearranged = None) -> float:
        if rearranged is None:
            return self._observed[0]
        first = [values[rows] for values, rows in zip(self._variables[0], rearranged, strict=True)]
        return self._sum([first, *self._variables[1:]])[0]

    def local(self) -> Array:
        if self._correction:
            raise ValueError('local values have no bias correction; use method="plugin"')
        n = len(self.question.clock)
        total = np.zeros(n)
        for members, weight in self.question.without_constants().terms.items():
            labels = label_rows([values for i in members for values in self._variables[i]])[0]
            total += (weight * np.log(n / np.bincount(labels)))[labels]
        return total

    @cached_property
    def _observed(self) -> tuple[float, int]:
        return self._sum(self._variables)

    def _sum(self, variables: list[Columns]) -> tuple[float, int]:
        terms, clock = self.question.terms, self.question.clock
        counts = clock.counts if isinstance(clock, Tally) else None
        if counts is None and len(variables) == 3 and terms.keys() <= INFORMATION.keys():
            *found, cells = joint_entropies(variables[0], variables[1], variables[2], self._correction)
            entropies = dict(zip(INFORMATION, found, strict=True))
        else:
            counted = {
                members: entropy_of([values for i in members for values in variables[i]], self._correction, counts)
                for members in {*terms, tuple(range(len(variables)))}
            }
            entropies = {members: entropy for members, (entropy, _) in counted.items()}
            cells = max(cells for _, cells in counted.values())
        total = math.fsum(weight * entropies[members] for members, weight in terms.items())
        return total if self._correction or self.question.signed else max(total, 0.0), cells


def counts_of(columns: Columns) -> Array:
    """How often each distinct row occurs, in no set order, and perhaps with zeros among them."""
    table = Table(columns)
    return table.to_array() if table.cells else np.bincount(label_rows(columns)[0])


def entropy_of(columns: Columns, correction: int, counts: Array | None = None) -> tuple[float, int]:
    """The entropy of the rows in nats, and how many are distinct. Each occurs once, unless it has `counts`."""
    if columns and counts is not None:
        return plugin.entropy(counts_among(columns, counts), int(counts.sum()), correction)
    return plugin.entropy(counts_of(columns), len(columns[0]), correction) if columns else (0.0, 1)


def joint_entropies(x: Columns, y: Columns, z: Columns, correction: int) -> tuple[float, float, float, float, int]:
    """H(xyz), H(xz), H(yz) and H(z) in nats, and the number of distinct (x, y, z)."""
    if dense := plugin.joint_entropies(x, y, z, correction):
        return dense
    # Labels may be few and only far apart, or in many columns that vary together.
    x, y, z = ([label_rows(columns)[0]] if columns else [] for columns in (x, y, z))
    if dense := plugin.joint_entropies(x, y, z, correction):
        return dense
    (h_xyz, cells), (h_xz, _), (h_yz, _), (h_z, _) = (
        entropy_of(columns, correction) for columns in (x + y + z, x + z, y + z, z)
    )
    return h_xyz, h_xz, h_yz, h_z, cells
