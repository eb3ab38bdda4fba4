"""Counts of each symbol after each context, and the test that two stretches have the same ones."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cxkit._core.types import Array

#: Only so many symbols are told apart. The rarer ones count as one.
MAX_SYMBOLS = 32
#: Contexts grow to this length, for as long as there are at most MAX_WORDS pairs of a context and a symbol.
MAX_ORDER, MAX_WORDS = 10, 1200
#: A context grows by a symbol if the longer one occurs this often.
LEAST_COUNT = 20


class Words(NamedTuple):
    """codes[t] is k times the number of the context before t, plus the symbol at t."""

    codes: Array
    contexts: int
    k: int

    def counts(self, start: int, stop: int) -> Array:
        """By context and symbol."""
        return np.bincount(self.codes[start:stop], minlength=self.contexts * self.k).reshape(-1, self.k)


def words_of_each_order(symbols: Array, depths: Array) -> Iterator[Words]:
    """From contexts of length 0 upwards. depths[t] symbols before t are in its trial, with no gap among them."""
    counts = np.bincount(symbols)
    k = min(int(np.count_nonzero(counts)), MAX_SYMBOLS)
    symbols = np.argsort(np.argsort(-counts, kind="stable")).clip(max=k - 1).astype(np.int32)[symbols]
    contexts, size = np.zeros(len(symbols), np.int32), 1
    for order in range(1, MAX_ORDER + 2):
        yield Words(contexts * k + symbols, size, k)
        earlier = np.roll(symbols, order)
        earlier[depths < order] = k
        longer = contexts * (k + 1) + earlier
        seen = np.bincount(longer, minlength=size * (k + 1)).reshape(size, k + 1)
        # The rare extensions of a context stay together.
        kept = np.arange(seen.size).reshape(seen.shape)
        kept = np.where(seen >= LEAST_COUNT, kept, kept[:, -1:]).ravel()
        used = np.unique(kept[seen.ravel() > 0])
        if len(used) == size or len(used) * k > MAX_WORDS:
            return
        contexts, size = np.searchsorted(used, kept).astype(np.int32)[longer], len(used)


def deviance(counts: Array) -> Array:
    """Minus twice the log likelihood of counts (..., context, symbol) under their own frequencies."""
    totals = counts.sum(axis=-1)
    return np.asarray(2 * (_n_log_n(totals).sum(axis=-1) - _n_log_n(counts).sum(axis=(-2, -1))))


def free_parameters(counts: Array) -> Array:
    return np.asarray(np.maximum(np.count_nonzero(counts, axis=-1) - 1, 0).sum(axis=-1))


def code_length(counts: Array) -> Array:
    """As a deviance. Each word that occurs must be named, and each free probability costs 1 more."""
    named = 2 * np.log(counts.shape[-1]) * np.count_nonzero(counts, axis=(-2, -1))
    return np.asarray(deviance(counts) + named + free_parameters(counts))


def difference(left: Array, right: Array) -> tuple[Array, Array]:
    """A chi-squared statistic for equal probabilities after each context, and its degrees of freedom.

    With small counts the likelihood ratio has too high a mean, and Pearson's too long a tail, so it is the lesser.
    """
    both = left + right
    totals = both.sum(axis=-1)
    fractions = left.sum(axis=-1) / np.maximum(totals, 1)
    variances = fractions * (1 - fractions)
    squares = ((left - both * fractions[..., None]) ** 2 / np.maximum(both, 1)).sum(axis=-1)
    pearson = (squares / np.maximum(variances, 1e-12) * (1 - 1 / np.maximum(totals, 1))).sum(axis=-1)
    ratio = deviance(both) - deviance(left) - deviance(right)
    return np.minimum(pearson, ratio).clip(0), free_parameters(both * (variances > 0)[..., None])


def normal_score(statistic: Array, degrees_of_freedom: Array) -> Array:
    """Of a chi-squared statistic, by Wilson and Hilferty's cube root."""
    degrees_of_freedom = np.maximum(degrees_of_freedom, 1)
    variance = 2 / (9 * degrees_of_freedom)
    return np.asarray((np.cbrt(statistic / degrees_of_freedom) - 1 + variance) / np.sqrt(variance))


def _n_log_n(counts: Array) -> Array:
    return np.asarray(counts * np.log(np.maximum(counts, 1)))
