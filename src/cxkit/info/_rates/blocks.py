"""Entropies of words."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cx_ext import plugin
from cxkit._core.data.symbols import Symbols, as_symbols
from cxkit._core.data.words import all_levels
from cxkit._core.limits import MAX_DEPTH
from cxkit._core.options import nats_per_unit, whole
from cxkit._core.types import Array, NanPolicy, Series
from cxkit.info._estimators.plugin import correction_of


def block_entropies(
    x: Series, max_length: int, *, method: str | None = None, base: float = 2, nan_policy: NanPolicy = "raise"
) -> Array:
    """The entropy of the words of each length from 1 to `max_length`, over all places where one fits.

    `method` is as for `entropy`. The estimates level off near log n, once most words are seen only once.

    >>> block_entropies("abcd" * 100, 2).round(3).tolist()
    [2.0, 2.0]
    """
    correction, unit = correction_of(method), nats_per_unit(base)
    max_length = whole(max_length, "max_length", 1, MAX_DEPTH + 1)
    symbols = as_symbols(x, "x", nan_policy)
    check_fits(symbols, max_length, "max_length")
    entropies = [plugin.entropy(words.counts, words.n, correction)[0] for words in count_words(symbols, max_length)]
    return np.array([entropy / unit for entropy in entropies])


class Words(NamedTuple):
    """The `n` words of one length. Those in counts[rows[i]:rows[i + 1]] differ only in their last symbol.

    A word may be left out if all but its last symbol occur only once, and `plugin.entropy` adds such words back.
    """

    n: int
    counts: Array
    rows: Array


def count_words(symbols: Symbols, max_length: int) -> Iterator[Words]:
    """The words of each length from 1 up, counted only when they are asked for."""
    lengths = np.diff(symbols.bounds)
    levels = all_levels(symbols, max_length - 1, 2, -1)
    for depth in range(max_length):
        level = next(levels, None)
        counts, rows = (np.zeros(0, np.int64), np.zeros(1, np.int64)) if level is None else (level[4], level[2])
        yield Words(int(np.maximum(lengths - depth, 0).sum()), counts, rows)


def check_fits(symbols: Symbols, length: int, name: str) -> None:
    if length > (longest := np.diff(symbols.bounds).max()):
        raise ValueError(f"{name} is {length}, but the longest stretch of x has {longest} symbols")
