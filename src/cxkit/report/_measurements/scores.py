"""The normal scores of a series, and the ties that they must break."""

import numpy as np

from cxkit._core.data.rounding import cells_of
from cxkit._core.data.series import Measured
from cxkit._core.entropies import coordinates

#: Values have few levels if there are no more than this, and at least four values to each.
FEW_LEVELS, VALUES_PER_LEVEL = 32, 4
#: Ties are counted among this many values.
MOST_VALUES = 1 << 15


def normal_scores(series: Measured, rng: np.random.Generator) -> Measured:
    """The normal quantiles of the ranks, with ties broken at random."""
    rows = rng.permutation(np.flatnonzero(series.present))
    scores = np.full(len(series), np.nan)
    scores[rows[series.values[rows].argsort(kind="stable")]] = coordinates.normal_scores(len(rows))
    return series.having(scores)


def tied_fraction(series: Measured) -> float:
    """The fraction of the values that lie in a heap, as dry days do, or 1 if all have few levels."""
    levels, _, heaped = cells_of(series.known[:: series.count // MOST_VALUES + 1])
    few = len(np.unique(levels)) <= min(FEW_LEVELS, len(levels) / VALUES_PER_LEVEL)
    return 1.0 if few else float(heaped.mean())
