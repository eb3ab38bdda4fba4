"""Tests every pair of columns at every lag, by the correlations of their innovations (Haugh 1976).

Innovations are white, so their correlations have a known distribution whatever each column's own memory is.
"""

from typing import NamedTuple

import numpy as np

from cxkit._core.types import Array
from cxkit.report._tables.variables import Variable

#: The probability of any false link in a table. It has four equal parts: at lag 0 or later, and linear or not.
ALPHA = 0.01


class Candidate(NamedTuple):
    """Columns by their numbers. `correlation` is that of the first innovations, or None if the link is not linear."""

    source: int
    target: int
    lag: int
    correlation: float | None
    strength: float


def candidates(variables: list[Variable], max_lag: int) -> list[Candidate]:
    """Those that pass, the strongest first. One at lag 0 stands once."""
    from scipy.special import chdtri

    correlations, squares = _statistics(variables, max_lag)
    widths, m = np.array([one.innovations.width for one in variables]), len(variables)
    firsts = widths.cumsum() - widths
    linear = squares[:, firsts][:, :, firsts]
    total = np.add.reduceat(np.add.reduceat(squares, firsts, axis=1), firsts, axis=2)
    tested = np.broadcast_to(~np.eye(m, dtype=bool), linear.shape).copy()
    tested[0] = np.triu(tested[0])
    found = []
    for lags in (slice(0, 1), slice(1, None)):
        level = ALPHA / 4 / max(tested[lags].sum(), 1)
        by_line, by_all = linear[lags] / chdtri(1, level), total[lags] / chdtri(np.outer(widths, widths), level)
        for place in np.argwhere(tested[lags] & (np.maximum(by_line, by_all) > 1)).tolist():
            (lag, source, target), at = (place[0] + lags.start, *place[1:]), tuple(place)
            # A U with a slight tilt is no line.
            is_linear = by_line[at] > 1 and widths[source] * widths[target] * linear[lags][at] >= total[lags][at]
            correlation = float(correlations[lag, firsts[source], firsts[target]]) if is_linear else None
            found.append(Candidate(source, target, lag, correlation, float(max(by_line[at], by_all[at]))))
    return sorted(found, key=lambda one: -one.strength)


def _statistics(variables: list[Variable], max_lag: int) -> tuple[Array, Array]:
    """For each lag, earlier innovation and later one: their correlation, and its square over its variance."""
    shape = variables[0].innovations
    values = np.nan_to_num(np.hstack([one.innovations.values for one in variables]))
    present = np.column_stack([one.innovations.present for one in variables]).astype(float)
    owner = np.repeat(np.arange(len(variables)), [one.innovations.width for one in variables])

    def products(table: Array) -> Array:
        if len(shape.lengths) == 1:
            return np.array([table[: len(table) - lag].T @ table[lag:] for lag in range(max_lag + 1)])
        return np.array([shape.delayed(table, lag, 0).T @ table for lag in range(max_lag + 1)])

    sums, pairs = products(values), np.maximum(products(present), 1)[:, owner][:, :, owner]
    correlations = sums / pairs
    # The products' own squares allow for bursts that two columns share, and their number for symbols that are rare.
    variances = np.maximum(products(values**2), pairs)
    own = np.diagonal(sums[1:], axis1=1, axis2=2) / np.diagonal(pairs[0])
    bartlett = np.maximum(1 + 2 * own.T @ own, 1)
    inflation = np.array([one.inflation for one in variables])[owner]
    return correlations, sums**2 / (variances * bartlett * np.maximum.outer(inflation, inflation))
