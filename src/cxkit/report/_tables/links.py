"""Which columns depend on each other: within a step, and across steps."""

import math
from typing import Any, NamedTuple

import numpy as np

from cxkit._core.data.trials import split_into_trials
from cxkit._core.embedding.vectors import time_scale
from cxkit._core.types import Workers
from cxkit.info import mutual_information, transfer_entropy
from cxkit.report._report import attempt
from cxkit.report._tables.pruning import Pruning
from cxkit.report._tables.screening import Candidate, candidates
from cxkit.report._tables.variables import Variable

#: Lags reach so many time scales of the slowest column, within LAGS, and this fraction of the longest trial at most.
TIME_SCALES, LAGS, LAG_FRACTION = 10, (48, 200), 1 / 4
#: The information in a link that is not linear is estimated from so many samples.
MOST_NEIGHBORS = 2000
#: With more bits than this, only rounding parts two columns.
EXACT = 12


class Link(NamedTuple):
    """`lags` of (0,) mean that the two move together, with no direction.

    `bits` is the information between them, or None where one is an exact function of the other. `correlation` is that
    of their innovations at the strongest lag, or None for symbols and where the link is not linear.
    """

    source: str
    target: str
    lags: tuple[int, ...]
    bits: float | None
    correlation: float | None


def lag_limit(variables: list[Variable]) -> int:
    scale = max(time_scale(one.features.having(one.features.values[:, :1])) for one in variables)
    longest = variables[0].values.longest
    return min(int(np.clip(TIME_SCALES * scale, *LAGS)), max(int(LAG_FRACTION * longest), 1), longest - 1)


def find_links(variables: list[Variable], max_lag: int, notes: list[str], workers: Workers) -> list[Link]:
    """The strongest first. All the variables have the same trials."""

    def link(group: list[Candidate], linear_bits: float) -> Link:
        first = max(group, key=lambda one: one.strength)
        source, target = variables[first.source], variables[first.target]
        correlation = None if source.symbolic or target.symbolic else first.correlation
        bits = linear_bits
        if correlation is None:
            bits = _information(source, target, first.lag, notes, workers) or linear_bits
        lags = tuple(sorted(one.lag for one in group))
        return Link(source.name, target.name, lags, bits if bits < EXACT else None, correlation)

    found = candidates(variables, max_lag)
    together = [one for one in found if not one.lag]
    links = [link([one], _linear_bits(variables[one.source], variables[one.target])) for one in together]
    for target in sorted({one.target for one in found if one.lag}):
        partners = {one.source + one.target - target for one in together if target in (one.source, one.target)}
        pruning = Pruning(variables, [one for one in found if one.lag and one.target == target], partners)
        kept = pruning.direct()
        for source in sorted({one.source for one in kept}):
            own = [one for one in kept if one.source == source]
            links.append(link(own, pruning.bits(own, kept)))
    return sorted(links, key=lambda one: -math.inf if one.bits is None else -one.bits)


def _linear_bits(a: Variable, b: Variable) -> float:
    rows = a.innovations.present & b.innovations.present
    x, y = a.innovations.values[rows, 0], b.innovations.values[rows, 0]
    return -math.log2(max(1 - (x @ y) ** 2 / (x @ x) / (y @ y), 1e-300)) / 2


def _information(source: Variable, target: Variable, lag: int, notes: list[str], workers: Workers) -> float | None:
    """The mutual information or the transfer entropy, if its estimate is positive."""
    size = len(source.values) if source.symbolic and target.symbolic else MOST_NEIGHBORS
    data: list[Any] = []
    for one in (source, target):
        head = one.values.between(0, size)
        values: Any = np.ma.array(np.nan_to_num(head.values), mask=~head.present, dtype=int if one.symbolic else float)
        data.append(split_into_trials(values, head.lengths))
    what = f"The strength of the link from {source.name!r} to {target.name!r}"
    if lag:
        bits = attempt(what, notes, transfer_entropy, *data, lag=lag, workers=workers)
    else:
        bits = attempt(what, notes, mutual_information, *data, workers=workers)
    return float(bits) if bits is not None and bits > 0 else None
