"""Candidate graphs, each grown from the positions after one frequent word."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice
from statistics import NormalDist

import numpy as np

from cx_ext.symbolic import graph_growth
from cxkit._core.data.symbols import Symbols
from cxkit._core.parallel.jobs import run_jobs
from cxkit._core.types import Array, Workers
from cxkit.symbolic._model import typical_length

#: Larger graphs are found more surely by clustering. Over a large alphabet, graphs grow to half of this.
MOST_STATES, LARGE_ALPHABET = 64, 16
#: A graph may also have no more than sqrt(n) states, so that each has data; but always this many.
FEW_STATES = 8
#: Anchors are the commonest words of these lengths, among at most so many possible words.
BINARY_LENGTHS, OTHER_LENGTHS, WORDS_PER_LENGTH, MOST_WORDS = (1, 2, 3, 4, 6, 8), (1, 2, 3, 4), 3, 1 << 16
#: An anchor must occur this often. One at over this fraction of the positions says little of the state, and is slow.
LEAST_ANCHORS, MOST_FREQUENT = 8, 0.6
#: The size of the tests that make a new state. Short data have little power, and polishing merges their false states.
ALPHA, SHORT_ALPHA, SHORT = 0.001, 0.05, 2000


def usual_horizon(k: int) -> int:
    """The future symbols that tell states apart: as many as keep the possible futures few enough to count."""
    return 4 if k == 2 else 2 if k <= LARGE_ALPHABET else 1


def grown_graphs(
    symbols: Symbols, horizon: int, workers: Workers, n_inputs: int = 1, most: int = MOST_STATES
) -> list[Array]:
    """Graphs without missing edges, in which state 0 is what follows a frequent word."""
    # Most futures must fit their segment. Where gaps are frequent, the few long segments may tell more.
    lengths = np.diff(symbols.bounds)
    horizons = [max(1, min(horizon, typical_length(lengths) // 3))]
    if horizons[0] < horizon < lengths.max() and symbols.resumed.any():
        horizons.append(horizon)
    return [graph for one in horizons for graph in _grown(symbols, one, workers, n_inputs, most)]


def _grown(symbols: Symbols, horizon: int, workers: Workers, n_inputs: int, most: int) -> list[Array]:
    n, k = len(symbols), symbols.k
    futures, anchors = futures_of(symbols, horizon), list(_anchors(symbols))
    critical = NormalDist().inv_cdf(1 - (ALPHA if n > SHORT else SHORT_ALPHA) / horizon)
    most = min(most, MOST_STATES if k <= LARGE_ALPHABET else MOST_STATES // 2, max(FEW_STATES, math.isqrt(n)))
    job = partial(_grow, symbols.codes.astype(np.uint16), futures, k, k**horizon, critical, most, n_inputs)
    return run_jobs(job, anchors, workers, job_size=n, label="growing graphs")


def _words(symbols: Symbols) -> Iterator[Array]:
    """For lengths 1, 2, ..., in one array: the code of the word before each position, or -1 if its segment is short."""
    words = np.zeros(len(symbols) + 1, np.int32)
    while True:
        words[1:] = np.maximum(words[:-1] * symbols.k + symbols.codes, -1)
        words[0] = -1
        yield words
        words[symbols.bounds[:-1]] = -1


def futures_of(symbols: Symbols, horizon: int) -> Array:
    """The code of the `horizon` symbols from each position. It is k^horizon where a segment starts or ends too soon."""
    size, words = symbols.k**horizon, next(islice(_words(symbols), horizon - 1, None))[horizon:]
    futures = np.full(len(symbols) + 1, size, np.uint32)
    futures[: len(words)] = np.where(words < 0, size, words)
    futures[symbols.bounds[:-1]] = size
    return futures


def _anchors(symbols: Symbols) -> Iterator[Array]:
    k = symbols.k
    lengths = [length for length in (BINARY_LENGTHS if k == 2 else OTHER_LENGTHS) if k**length <= MOST_WORDS]
    for length, words in enumerate(islice(_words(symbols), max(lengths)), 1):
        if length in lengths:
            counts = np.bincount(words + 1)[1:]
            for word in np.argsort(-counts, kind="stable")[:WORDS_PER_LENGTH]:
                if LEAST_ANCHORS <= counts[word] <= MOST_FREQUENT * len(symbols):
                    yield np.packbits(words == word)


def _grow(
    codes: Array, futures: Array, k: int, size: int, critical: float, most: int, n_inputs: int, anchors: Array
) -> Array:
    """`anchors` has a bit for each position, which is far less to hold and to send than their numbers."""
    positions = np.flatnonzero(np.unpackbits(anchors).view(bool))
    return graph_growth.grow(codes, futures, k, size, positions, critical, most, n_inputs)
