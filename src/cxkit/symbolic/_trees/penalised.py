"""The context tree with the greatest log-likelihood, less a penalty for each context."""

from collections.abc import Iterator

import numpy as np

from cx_ext.common.word_counts import WordCounts
from cx_ext.symbolic import tree_pruning
from cxkit._core.data import stored
from cxkit._core.data.symbols import StoredSymbols, Symbols
from cxkit._core.data.words import MAX_WORDS, Words, flat_depth, flat_words, hashed_words
from cxkit._core.parallel.jobs import progress
from cxkit._core.types import Array
from cxkit.symbolic._trees.contexts import Contexts, Level, levels_of
from cxkit.symbolic._trees.deepening import lengthened

#: A search takes some 80 bytes for each position, so stored data are searched in parts of about this many.
PART = 1 << 20
#: An odd number with well mixed bits, for hashing contexts: 2^32 over the golden ratio.
MIXER = 0x9E3779B1


def penalised_tree(symbols: Symbols, depth: int, penalty: float) -> Contexts:
    """`penalty` is in nats. The result is the same for data in memory and in a store."""
    in_parts = isinstance(symbols, StoredSymbols) and len(symbols) <= stored.HUGE and depth > flat_depth(symbols.k)
    # A context whose data hold fewer nats than one more context costs cannot gain from a split.
    if in_parts and (words := _words_that_matter(symbols, depth, penalty)):
        tree = Contexts.stack(words.levels(symbols.k, depth, 2, penalty), symbols.k)
    else:
        tree = Contexts.stack(levels_of(symbols, depth, 2, penalty), symbols.k)
    return tree.subtree(tree_pruning.best_subtree(tree.parent, _gains(tree, penalty)))


def _gains(tree: Contexts, penalty: float) -> Array:
    """What splitting each node gains."""
    # An only child differs from its parent just by lacking the first symbols of segments, which is no gain.
    added = np.diff(tree.first_child) - 1
    return np.where(added > 0, tree.over_children(tree.divergence) - penalty * added, 0)


def _words_that_matter(symbols: Symbols, depth: int, penalty: float) -> Words | None:
    """All short words, lengthened where a longer context pays; or None if those are too many.

    Whether any subtree of a context pays depends only on the positions that have that context.
    """
    k, short = symbols.k, flat_depth(symbols.k)
    among, needed = WordCounts(k), short
    for part in _parts(symbols, short, depth):
        levels = [Level._make(level) for level in part.levels(k, depth, 2, penalty)]
        if len(levels) <= short + 1:
            continue
        tree = Contexts.stack(levels, k)
        starts, gains = tree.level_starts, _gains(tree, penalty)
        gains[: starts[short]] = 1  # these nodes have only some of their data here, so they must not decide
        keep = tree_pruning.best_subtree(tree.parent, gains)
        split = tree.over_children(keep)[starts[short] : starts[short + 1]] > 0
        among.insert(part.text, levels[short].position[split], short)
        needed = max(needed, int(np.searchsorted(starts, np.flatnonzero(keep)[-1], "right")) - 1)
    words = flat_words(symbols, short)
    if needed == short:
        return words
    longer = hashed_words(symbols, needed, MAX_WORDS, among, short)
    return lengthened(words, among, short, longer) if longer else None


def _parts(symbols: Symbols, short: int, depth: int) -> Iterator[Words]:
    """The positions of the data, parted so that those with the same `short` symbols before them stay together."""
    n, bounds = len(symbols), symbols.bounds
    n_parts = min(-(-n // PART), 256)
    text, part_of = np.empty(n, np.uint16), np.zeros(n, np.uint8)
    for start in range(0, n, PART):
        stop = min(start + PART, n)
        text[start:stop] = symbols.between(start, stop).codes
        first = min(max(start, short), stop)
        hashes = np.zeros(stop - first, np.uint32)
        for lag in range(1, short + 1 if first < stop else 0):
            hashes += text[first - lag : stop - lag]
            hashes *= MIXER
        part_of[first:stop] = (hashes >> 16) % n_parts
    for part in progress(range(n_parts), "searching"):
        position = np.flatnonzero(part_of == part)
        reach = np.minimum(position - bounds[np.searchsorted(bounds, position, "right") - 1], depth)
        yield Words(text, position, reach, np.ones(len(position), np.int64))
