"""The entropy rate, in nats, from match lengths (Kontoyiannis, Algoet, Suhov and Wyner 1998).

The shortest word at position i that starts at none of the i positions before it is about ln(i) / rate long.
"""

import numpy as np

from cx_ext.common.longest_matches import longest_previous
from cxkit._core.data.symbols import Symbols
from cxkit._core.types import Array

#: The fraction of the matches used that may be cut off by the end of a trial.
CUT_OFF = 0.02
FEWEST_MATCHES = 8


def match_rate(symbols: Symbols) -> float:
    """The increasing-window estimate: 1 / mean((match + 1) / ln window)."""
    matches = longest_previous(symbols.codes, symbols.bounds, symbols.k)
    room = np.repeat(symbols.bounds[1:].astype(np.int32), np.diff(symbols.bounds))
    room -= np.arange(len(symbols), dtype=np.int32)
    # fit[l] words of length l start somewhere, and repeats[l] of them have been seen before.
    size = int(matches.max()) + 2
    fit, repeats = _at_least(room, size), _at_least(matches, size)
    if _is_periodic(fit, repeats):
        return 0.0
    # Positions are picked by their distance from the end alone, which must be a length that few matches reach.
    # Dropping just the matches that were cut off would drop the long ones.
    used = room >= np.argmax(repeats <= CUT_OFF * fit)
    fewest = max(FEWEST_MATCHES, len(symbols) // 20)
    if np.count_nonzero(used) < fewest and np.mean(matches == room) <= CUT_OFF:
        used[:] = True  # the matches are very long, but they do end in time
    # The window holds only the earlier positions that have room for a typical match.
    sources = room > (np.median(matches[used]) if used.any() else 0)
    window = np.cumsum(sources, dtype=np.int32) - sources
    used &= window > 1
    if np.count_nonzero(used) < fewest:
        raise ValueError(
            "x or its trials are too short for match lengths: too many matches run into the end of a trial or a gap. "
            'Record longer trials, or use method="block"'
        )
    return float(1 / np.mean((matches[used] + 1) / np.log(window[used])))


def _at_least(lengths: Array, size: int) -> Array:
    return np.bincount(np.minimum(lengths, size - 1), minlength=size)[::-1].cumsum()[::-1]


def _is_periodic(fit: Array, repeats: Array) -> bool:
    """Whether the number of distinct words stops growing with their length, while most of them still repeat.

    All later matches then run to the end, however long the trials, and have no length to measure.
    """
    distinct = fit - repeats
    lengths = np.flatnonzero(np.diff(distinct[1 : (len(fit) + 1) // 2 + 1]) == 0) + 1
    return bool(np.any((distinct[2 * lengths] == distinct[lengths]) & (2 * repeats[2 * lengths] >= fit[2 * lengths])))
