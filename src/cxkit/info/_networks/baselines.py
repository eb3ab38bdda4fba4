"""Takes out of a network's measurements what follows the clock, since any two that do so would seem to be linked."""

import numpy as np

from cxkit._core.data.clock import Clock
from cxkit._core.entropies.coordinates import TAME, transformed
from cxkit._core.entropies.variables import Column, Kind
from cxkit._core.types import Array

#: A series may be a random walk if its correlation r at lag 1 is above the first, and n (1 - r) is below the second.
#: That is Dickey and Fuller's statistic, whose 1% point is 21: a walk that is missed would give false links.
WALK_CORRELATION, WALK_STATISTIC = 0.8, 50


def less_response(column: Column, position: Array) -> Column:
    """A measurement less its mean over the trials, which is the response to any stimulus that they share."""
    if column.kind is not Kind.MEASURED:
        return column
    means = np.bincount(position, column.values) / np.maximum(np.bincount(position), 1)
    return column._replace(values=column.values - means[position])


def less_trend(column: Column, clock: Clock) -> Column:
    """A measurement less a cubic in the time within its trial, if that explains enough to link it to another."""
    if column.kind is not Kind.MEASURED or not np.ptp(column.values):
        return column
    position, scores = clock.places()[1], transformed(column.values, TAME, None).values
    basis = np.linalg.qr(np.polynomial.legendre.legvander(2 * position / max(position.max(), 1) - 1, 3))[0]
    rest = scores - basis @ (basis.T @ scores)
    return column._replace(values=rest) if 1e-20 < rest.var() < scores.var() * (1 - len(rest) ** -0.5) else column


def wanders(present: Column, before: Column) -> bool:
    """Whether a measurement returns to its mean too seldom to be told from a random walk."""
    if present.kind is not Kind.MEASURED or not (np.ptp(present.values) and np.ptp(before.values)):
        return False
    scores = [transformed(column.values, TAME, None).values for column in (present, before)]
    correlation = np.corrcoef(scores)[0, 1]
    return bool(correlation > WALK_CORRELATION and len(present.values) * (1 - correlation) < WALK_STATISTIC)
