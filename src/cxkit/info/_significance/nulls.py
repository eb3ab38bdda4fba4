"""Resamples under the hypothesis that a variable tells nothing more, once a condition is known."""

from collections.abc import Callable
from functools import partial

import numpy as np

from cxkit._core.data.clock import Clock
from cxkit._core.data.labels import code_dtype, label_rows
from cxkit._core.entropies.variables import Kind, Variable
from cxkit._core.parallel.seeding import seed_word
from cxkit._core.surrogates.pairings import Pairing
from cxkit._core.surrogates.rearranging import block_length
from cxkit._core.types import Array
from cxkit.info._significance.conditional import Condition, Conditional


class Null:
    """Draws the rows that each column of `variable` has in a resample. Its link to `given` is kept."""

    def __init__(
        self, clock: Clock, variable: Variable, given: Variable, null: str, rng: np.random.Generator, margin: int = 0
    ) -> None:
        block = block_length([column.values for column in variable]) if null == "block" and variable else 1
        self._pairing = Pairing(clock, null, block, margin, rng)
        position = self._pairing.position if null == "trials" else None
        self._deal: Callable[[Array], list[Array]]
        if not given or not variable:
            self._deal = partial(_whole, len(variable))
        elif are_symbols(variable + given):
            labels, first = label_rows([column.values for column in given] + ([] if position is None else [position]))
            classes = labels.astype(code_dtype(len(first)))
            self._deal = partial(_within_classes, len(variable), classes, np.argsort(classes, kind="stable"))
        else:
            self._deal = Conditional(variable, Condition(given, position, rng), seed_word(rng))

    def __call__(self, number: int, rng: np.random.Generator) -> list[Array]:
        return self._deal(self._pairing(number, rng))


def are_symbols(columns: Variable) -> bool:
    return all(column.kind is not Kind.MEASURED for column in columns)


def _whole(width: int, rows: Array) -> list[Array]:
    return [rows] * width


def _within_classes(width: int, classes: Array, by_class: Array, rows: Array) -> list[Array]:
    """Each class keeps its own samples, in the order in which `rows` has them."""
    dealt = np.empty_like(rows)
    dealt[by_class] = rows[np.argsort(classes[rows], kind="stable")]
    return [dealt] * width
