"""Chooses how much of its own past a series needs."""

import math
from dataclasses import dataclass, field
from typing import Unpack

import numpy as np

from cxkit._core.entropies.choice import estimator_for, in_chunks, information, settled
from cxkit._core.entropies.plugin import entropy_of
from cxkit._core.entropies.question import Question
from cxkit._core.entropies.settings import Options, Settings, settings_of
from cxkit._core.entropies.variables import Kind, Signals, past, read
from cxkit._core.limits import MAX_DEPTH
from cxkit._core.options import whole
from cxkit._core.parallel.jobs import progress
from cxkit._core.results.style import readable
from cxkit._core.types import Array, Axes, Series
from cxkit.info._plot import plot_history

#: A history is long enough if its storage is within so many standard errors of the peak, which is the best of many.
ERRORS = 3


@readable
@dataclass(frozen=True, eq=False)
class History:
    """The chosen `history`, and the active `storage` for histories of 1, 2, ... values, on the same samples."""

    history: int
    storage: Array = field(repr=False)

    def plot(self, ax: Axes | None = None) -> Axes:
        return plot_history(self.storage, self.history, ax)


def choose_history(x: Series, *, max_history: int | None = None, delay: int = 1, **options: Unpack[Options]) -> History:
    """The shortest history that holds, as far as the data can tell, all that a longer one does about the next value.

    `max_history` is 10 by default, or less for short recordings.

    >>> choose_history("aab" * 300).history
    2
    """
    settings = settings_of(**options)
    most = None if max_history is None else whole(max_history, "max_history", 1, MAX_DEPTH)
    delay = whole(delay, "delay", 1)
    return in_chunks(lambda settings: best_history(read({"x": x}, settings), "x", most, delay, settings), settings)


def best_history(signals: Signals, name: str, most: int | None, delay: int, settings: Settings) -> History:
    most = most or min(10, max(max(signals.lengths) // (3 * delay), 1))
    lagged = past(name, most, delay), [(name, 0)]
    signals = settled(signals, information(signals, *lagged), settings)
    widest, width = information(signals, *lagged), len(signals.columns[name])
    before, *rest = widest.variables
    questions = [widest._replace(variables=[before[: width * h], *rest]) for h in range(1, most + 1)]
    kinds = {column.kind for column in signals.columns[name]}
    if Kind.MEASURED not in kinds:
        storage, best = _by_bic(questions, settings._replace(method="plugin"))
    elif settings.method == "gaussian":
        storage, best = _by_bic(questions, settings)
    else:
        storage, best, error = _by_neighbours(questions, settings)
        if Kind.SYMBOLS not in kinds:
            # Where a linear model holds as much, it sees far weaker lags.
            linear, order = _by_bic(questions, settings._replace(method="gaussian"))
            best = max(best, order) if linear[order] > storage[best] - error else best
    return History(best + 1, storage / settings.unit)


def _by_bic(questions: list[Question], settings: Settings) -> tuple[Array, int]:
    storage, n = np.array([estimator_for(q, settings).value() for q in questions]), len(questions[0].clock)
    if settings.method == "gaussian":
        sizes = [len(q.variables[0]) * len(q.variables[1]) for q in questions]
    else:
        distinct = [[entropy_of([c.values for c in v], 0)[1] for v in q.variables[:2]] for q in questions]
        sizes = [contexts * (symbols - 1) for contexts, symbols in distinct]
    return storage, int(np.argmax(storage - np.array(sizes) * math.log(n) / (2 * n)))


def _by_neighbours(questions: list[Question], settings: Settings) -> tuple[Array, int, float]:
    """Also gives the margin of error of the chosen estimate. Needless lags lower an estimate, so the curve peaks."""
    parts = [estimator_for(question, settings).local() for question in progress(questions, "histories")]
    storage, scale = np.array([part.mean() for part in parts]), ERRORS / math.sqrt(len(parts[0]))
    peak = int(storage.argmax())
    best = next(h for h, part in enumerate(parts) if storage[peak] - storage[h] <= scale * (parts[peak] - part).std())
    return storage, best, scale * float(parts[best].std())
