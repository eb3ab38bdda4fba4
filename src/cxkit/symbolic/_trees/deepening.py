"""The contexts that are worth a search, in a sequence too long to sort.

All short contexts are counted. Each further pass over the data lengthens those that are common, or in which one of the
oldest symbols mattered. Counts are exact; what can be missed is a rare context that matters only once it is longer.
"""

from collections import deque

import numpy as np

from cx_ext.common.context_counts import Levels
from cx_ext.common.word_counts import WordCounts
from cxkit._core.data import stored
from cxkit._core.data.symbols import Symbols
from cxkit._core.data.words import MAX_WORDS, Words, flat_depth, flat_words, hashed_words, too_many_words
from cxkit._core.types import Array

#: A context is common if it has this fraction of the data.
COMMON = 2.0**-14
#: The oldest symbols of a context that are looked at. With a hidden cycle, only one in each turn matters.
OLDEST = 4
#: Contexts that one pass lengthens, and the most words that it may find if it adds more than one symbol to each.
MOST_LENGTHENED, WORDS_PER_PASS = 1 << 18, 1 << 21


def deepened_levels(symbols: Symbols, max_depth: int, min_count: int, min_nats: float) -> Levels:
    k = symbols.k
    depth = min(flat_depth(k), max_depth)
    words = newest = flat_words(symbols, depth)
    step, most = max(depth, 1), min(max(len(symbols) // 64, WORDS_PER_PASS // 8), WORDS_PER_PASS)
    while depth < max_depth:
        ends = _promising(newest.levels(k, depth, min_count, min_nats), depth, len(symbols), min_count, min_nats)
        if not len(ends):
            break
        among = WordCounts(k)
        among.insert(newest.text, ends, depth)
        step, room = min(step, max_depth - depth), MAX_WORDS - len(words.counts)
        while not (found := hashed_words(symbols, depth + step, most if step > 1 else room, among, depth)):
            if step == 1:
                raise too_many_words(depth + 1)
            step //= 2
        words = lengthened(words, among, depth, found)
        newest, depth = found, depth + step
        step *= 2 if 16 * len(found.counts) < most else 1
    return words.levels(k, max_depth, min_count, min_nats)


def lengthened(words: Words, among: WordCounts, depth: int, longer: Words) -> Words:
    """`words`, with the `longer` in place of those whose context of this depth is `among` the ones that they extend."""
    stays = words.reach != depth
    stays[~stays] = ~among.holds(words.text, words.position[~stays], depth)
    return Words(words.text, *(column[stays] for column in words[1:])).joined(longer)


def depths_to_try(symbols: Symbols, depth: int) -> range:
    """For a search of orders up to `depth`, which goes on for as long as the highest order counted is the best."""
    return range(min(depth, flat_depth(symbols.k)) if len(symbols) > stored.HUGE else depth, depth + 1)


def _promising(levels: Levels, depth: int, n: int, min_count: int, min_nats: float) -> Array:
    """Where the contexts of this depth that are to be lengthened end in the text."""
    last = deque(enumerate(levels), OLDEST + 1)
    if not last or last[-1][0] < depth:
        return np.zeros(0, np.int64)
    _, _, row, _, counts, _ = last[0][1]
    position = last[-1][1][-1]
    total, nats = _totals(row, counts)
    mattered = np.zeros(len(total), bool)
    for _, (parent, _, row, _, counts, _) in list(last)[1:]:
        above, (total, nats) = nats, _totals(row, counts)
        mattered = (mattered | (above - np.bincount(parent, nats, len(above)) > min_nats))[parent]
    wanted = mattered | (total >= COMMON * n)
    nodes = np.flatnonzero(wanted & (total >= min_count) & (nats > min_nats))
    return position[nodes[np.argsort(-total[nodes], kind="stable")[:MOST_LENGTHENED]]]


def _totals(row: Array, counts: Array) -> tuple[Array, Array]:
    """How often each node occurs, and the nats that its next symbols hold in all."""
    total = np.add.reduceat(counts, row[:-1])
    return total, np.add.reduceat(counts * np.log(np.repeat(total, np.diff(row)) / counts), row[:-1])
