"""Entropies of words."""

import numpy as np

from cx_ext.info import plugin
from cxkit._core.data.symbols import as_symbols
from cxkit._core.entropies.block_rate import check_fits, count_words
from cxkit._core.entropies.plugin import correction_of
from cxkit._core.limits import MAX_DEPTH
from cxkit._core.options import nats_per_unit, whole
from cxkit._core.types import Array, NanPolicy, Series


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
