"""The probabilities of short patterns in data, with errors by the jackknife."""

from collections.abc import Callable

import numpy as np

from cxkit._core.data.labels import label_rows
from cxkit._core.data.symbols import Symbols
from cxkit._core.types import Array, Interval

#: The data are cut into so many stretches, and each is left out in turn. STUDENT is the 97.5% point that goes with it.
STRETCHES, STUDENT = 20, 2.093
#: The share of the patterns that may be seen only once.
MOST_ONCE = 0.1


def word_starts(symbols: Symbols, span: int) -> Array:
    """The positions from which `span` symbols lie within one segment."""
    ends = np.repeat(symbols.bounds[1:], np.diff(symbols.bounds))
    return np.flatnonzero(np.arange(span, len(symbols) + span) <= ends)


def pattern_labels(codes: Array, starts: Array, offsets: Array) -> tuple[Array, Array]:
    """Numbers the patterns codes[start + offsets]. Also gives the index in `starts` where each is first seen."""
    labels, first = label_rows([codes[starts + offset] for offset in offsets[:16]])
    for i in range(16, len(offsets), 16):
        labels, first = label_rows([labels, *(codes[starts + offset] for offset in offsets[i : i + 16])])
    return labels, first


def tally(labels: Array, kinds: int) -> Array:
    """How often each label occurs in each stretch."""
    return np.array([np.bincount(part, minlength=kinds) for part in np.array_split(labels, STRETCHES)])


def check_common(labels: Array, remedy: str) -> None:
    if (once := np.count_nonzero(np.bincount(labels) == 1)) > MOST_ONCE * len(labels):
        raise ValueError(f"the data are too short: {once:,} of {len(labels):,} patterns occur only once; {remedy}")


def jackknife(statistic: Callable[[Array], Array | float], counts: Array) -> tuple[Array, Array]:
    """The statistic of the total of `counts`, less its bias, and the half width of its 95% interval."""
    total = counts.sum(axis=0)
    whole, rests = np.array(statistic(total)), np.array([statistic(total - part) for part in counts])
    return whole + (STRETCHES - 1) * (whole - rests.mean(axis=0)), STUDENT * np.sqrt(STRETCHES - 1) * rests.std(axis=0)


def not_negative(value: Array | float, half: Array | float) -> tuple[float, Interval]:
    value = max(float(value), 0.0)
    return value, (max(value - float(half), 0.0), value + float(half))
