"""The default Theiler window. In smooth series, neighbours in time are neighbours in every variable, related or not."""

import numpy as np

from cxkit._core.entropies.question import Question
from cxkit._core.entropies.variables import Kind
from cxkit._core.spectral.autocovariance import lagged_sums
from cxkit._core.types import Array

#: The window holds the lags at which the rank correlation is at least this. A narrower one leaves information between
#: independent random walks, and a wider one makes the estimate for low-passed noise too low.
CLOSE = 0.85
#: It reaches at most one of so many parts of the samples, so that most remain, and at most so many, for speed.
PARTS, WIDEST = 10, 1000
#: The samples that are read, and those that are enough to show that a series is rough, by a correlation below ROUGH.
READ, GLANCE, ROUGH = 1 << 15, 256, 0.3


def theiler_window(question: Question, k: int) -> int:
    """For how many steps all the measurements stay close to their values. It leaves each sample `k` neighbours."""
    n, columns = len(question.clock), [c.values[:READ] for c in question.columns if c.kind is Kind.MEASURED]
    widest = min(n // PARTS, (n - k - 1) // 2, WIDEST)
    if widest < 1 or any(_rank_correlations(values[:GLANCE], 2)[1] < ROUGH for values in columns):
        return 0
    return min((_memory(values, widest) for values in columns), default=0)


def _memory(values: Array, widest: int) -> int:
    if (values[1:] >= values[:-1]).all() or (values[1:] <= values[:-1]).all():
        return 0  # the rows were sorted, and their order is not that of time
    close = _rank_correlations(values, widest + 1)[1:] >= CLOSE
    return int(np.append(close, False).argmin())


def _rank_correlations(values: Array, n_lags: int) -> Array:
    ranks = values.argsort(kind="stable").argsort() - (len(values) - 1) / 2
    sums = lagged_sums(ranks, n_lags)
    return np.asarray(sums / sums[0])
