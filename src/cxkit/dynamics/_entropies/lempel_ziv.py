"""The complexity of Lempel and Ziv (1976), in linear time."""

import math

from cx_ext.common.longest_matches import longest_previous
from cx_ext.dynamics.recurrences import count_phrases
from cxkit._core.data.symbols import as_symbols
from cxkit._core.types import NanPolicy, Series


def lempel_ziv(symbols: Series, *, normalize: bool = False, nan_policy: NanPolicy = "raise") -> float:
    """The number of phrases, each the shortest word that has not begun at an earlier position.

    A phrase may copy from an earlier trial, but ends with its own trial or at a gap. With `normalize` the count is
    divided by n / log_k(n), its limit for n independent symbols that are all k equally likely.

    >>> lempel_ziv("0001101001000101")
    6
    """
    coded = as_symbols(symbols, "symbols", nan_policy)
    phrases = count_phrases(longest_previous(coded.codes, coded.bounds, coded.k), coded.bounds)
    return phrases * math.log(len(coded), max(coded.k, 2)) / len(coded) if normalize else phrases
