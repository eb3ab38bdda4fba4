"""The distinct words of a long sequence, counted chunk by chunk. They stand in for it in the context tree."""

from typing import NamedTuple

import numpy as np

from cx_ext.common.context_counts import Levels, count_words
from cx_ext.common.word_counts import WordCounts
from cxkit._core.data import stored
from cxkit._core.data.symbols import StoredSymbols, Symbols
from cxkit._core.parallel.jobs import progress
from cxkit._core.types import Array

#: Cells in a flat table of words.
FLAT = 1 << 20
#: Distinct words in a hash table. They may hold 16 times as many symbols.
MAX_WORDS = 1 << 25


class Words(NamedTuple):
    """Word i is text[position[i]] with the reach[i] symbols before it, and occurs counts[i] times."""

    text: Array
    position: Array
    reach: Array
    counts: Array

    def levels(self, k: int, max_depth: int, min_count: int, min_nats: float) -> Levels:
        order = np.argsort(self.reach.astype(np.uint16), kind="stable")
        return Levels(self.text, None, k, max_depth, min_count, min_nats, [column[order] for column in self[1:]])

    def joined(self, other: "Words") -> "Words":
        other = other._replace(position=other.position + len(self.text))
        return Words(*map(np.concatenate, zip(self, other, strict=True)))


def is_chunked(symbols: Symbols) -> bool:
    """Whether a table with an entry for each symbol is to be avoided."""
    return isinstance(symbols, StoredSymbols) or len(symbols) > stored.HUGE


def all_levels(symbols: Symbols, max_depth: int, min_count: int, min_nats: float) -> Levels:
    """`Levels` for a sequence of any length."""
    n, k = len(symbols), symbols.k
    if is_chunked(symbols):
        if max_depth <= flat_depth(k):
            return flat_words(symbols, max_depth).levels(k, max_depth, min_count, min_nats)
        # Where few words repeat, the sequence itself takes less memory than they do.
        if words := hashed_words(symbols, max_depth, MAX_WORDS if n > stored.HUGE else n // 8):
            return words.levels(k, max_depth, min_count, min_nats)
        if n > stored.HUGE:
            raise too_many_words(max_depth)
    return Levels(symbols.codes, symbols.bounds, k, max_depth, min_count, min_nats)


def too_many_words(depth: int) -> ValueError:
    return ValueError(
        f"the distinct words of {depth + 1} symbols in these data are past the limit of {MAX_WORDS:,}, or of "
        f"{16 * MAX_WORDS:,} symbols in all; use shorter words or histories"
    )


def flat_depth(k: int) -> int:
    """The longest context whose words fit a flat table."""
    return max(depth for depth in range(FLAT.bit_length()) if depth == 0 or k ** (depth + 1) <= FLAT)


def flat_words(symbols: Symbols, depth: int) -> Words:
    """Each symbol with the `depth` before it, or as many as its segment has."""
    k, length = symbols.k, depth + 1
    table, short = np.zeros(k**length, np.int64), WordCounts(k)
    for part, skip in progress(symbols.overlapping(depth), "counting"):
        table += count_words(part.codes, part.bounds, k, length)
        heads = part.heads(depth)
        short.add(heads.codes.astype(np.uint16), heads.bounds, skip, depth)
    found = np.flatnonzero(table)
    text, rest = np.empty((len(found), length), np.uint16), found.astype(np.uint32)
    for j in range(depth, -1, -1):
        rest, text[:, j] = np.divmod(rest, k)
    whole = Words(text.ravel(), np.arange(depth, text.size, length), np.full(len(found), depth), table[found])
    return whole.joined(Words(*short.to_arrays()))


def hashed_words(
    symbols: Symbols, depth: int, most: int, among: WordCounts | None = None, known: int = 0
) -> Words | None:
    """The same for any depth, or None past `most` words. `among` and `known` are those of `WordCounts.add`."""
    counted = WordCounts(symbols.k)
    # In small pieces, so that the table cannot run far past its limit.
    for part, skip in progress(symbols.overlapping(depth, stored.CHUNK // 16), "counting"):
        counted.add(part.codes.astype(np.uint16), part.bounds, skip, depth, among, known)
        if counted.n_words > most or counted.n_symbols > 16 * most:
            return None
    return Words(*counted.to_arrays())
