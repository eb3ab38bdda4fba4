"""Measures what the past says about the next symbol beyond what the state does."""

import math

import numpy as np

from cx_ext.symbolic import residual_information
from cxkit._core.data.symbols import Symbols
from cxkit._core.types import Array

#: The count that a cell must expect to take part in a test. Below it, Pearson's statistic is far from chi-squared.
LEAST_EXPECTED = 3.0
#: The past gets enough buckets to look well back, but so few that cells hold so many symbols and stay in the cache.
#: The last symbol always has its own buckets, unless they would need more than MOST_PAIR_CELLS.
SYMBOLS_PER_CELL, CACHED_CELLS, MOST_PAIR_CELLS = 16, 1 << 16, 1 << 18


class Residuals:
    """Counts of the next symbol by state and by bucket of the past, for `n` symbols in all, added piece by piece."""

    def __init__(self, n_states: int, k: int, n: int) -> None:
        self.symbol_bits = max(1, (k - 1).bit_length())
        cells = min(n // SYMBOLS_PER_CELL, CACHED_CELLS) // (n_states * k)
        bits = max(1, cells.bit_length() - 1, self.symbol_bits if n_states * k * k <= MOST_PAIR_CELLS else 1)
        self.tables = np.zeros((4, n_states, 1 << bits, k), np.int64)

    def add(self, path: Array, symbols: Symbols) -> None:
        """`path` is the state before each symbol, or -1 to leave that symbol out."""
        residual_information.tally(path, symbols.codes, symbols.bounds, self.symbol_bits, self.tables)

    def counts(self) -> Array:
        return np.asarray(self.tables[0].sum(axis=1))

    def score(self, least: float = LEAST_EXPECTED) -> float:
        """The largest normal score over pasts of several lengths. Under a sufficient state it is rarely above 3."""
        buckets = self.tables.shape[2]
        recent = [1 << bits for bits in range(self.symbol_bits, int(math.log2(buckets)), self.symbol_bits)]
        scores = [dependence(self.tables[0], least, groups) for groups in recent]
        return max(scores + [dependence(table, least) for table in self.tables])


def dependence(table: Array, least: float, groups: int | None = None) -> float:
    """The normal score of a test that, in each table[s], rows (pooled modulo `groups`) and columns are independent."""
    groups = groups or table.shape[1]
    return residual_information.dependence(table, groups, least, np.empty((groups + 1, table.shape[2] + 1)))
