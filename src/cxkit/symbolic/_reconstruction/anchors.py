"""Candidate graphs, each grown from the positions after one frequent word."""

import math
from functools import partial
from statistics import NormalDist

import numpy as np

from cx_ext.symbolic import graph_growth
from cxkit._core.data.symbols import Symbols
from cxkit._core.parallel.jobs import run_jobs
from cxkit._core.types import Array, Workers

MOST_STATES = 64
WORDS_PER_LENGTH = 3
LEAST_ANCHORS = 8


def grown_graphs(symbols: Symbols, workers: Workers, n_inputs: int = 1) -> list[Array]:
    """Graphs without missing edges, in which state 0 is what follows the anchor word."""
    n, k = len(symbols), symbols.k
    typical = int(np.square(np.diff(symbols.bounds)).sum()) // n  # the length of the segment that a symbol is in
    horizon = max(1, min(4 if k == 2 else 3 if n_inputs > 1 and k <= 6 else 2 if k <= 16 else 1, typical // 3))
    lengths = [length for length in ((1, 2, 3, 4, 6, 8) if k == 2 else (1, 2, 3, 4)) if k**length <= 1 << 16]
    # words[i] codes the `length` symbols before position i, and is -1 where the segment has fewer.
    words, anchors = np.zeros(n + 1, np.int32), []
    futures = np.full(n + 1, k**horizon, np.uint16)
    starts = symbols.bounds[:-1]
    for length in range(1, max(horizon, *lengths) + 1):
        words[starts] = -1 if length > 1 else 0
        words[1:] = np.maximum(words[:-1] * k + symbols.codes, -1)
        words[0] = -1
        if length == horizon and n >= horizon:
            futures[: n + 1 - horizon] = np.where(words[horizon:] < 0, k**horizon, words[horizon:])
            futures[starts] = k**horizon
        if length in lengths:
            counts = np.bincount(words + 1)[1:]
            frequent = np.argsort(-counts, kind="stable")[:WORDS_PER_LENGTH]
            # A word that stands nearly everywhere says little about the state, and is slow to grow from.
            anchors += [np.packbits(words == w) for w in frequent if LEAST_ANCHORS <= counts[w] <= 0.6 * n]
    critical = NormalDist().inv_cdf(1 - (1e-3 if n > 2000 else 0.05) / horizon)
    most = min(MOST_STATES if k <= 16 else 32, max(8, int(math.sqrt(n))))
    job = partial(_grow, symbols.codes, futures, k, k**horizon, critical, most, n_inputs)
    return run_jobs(job, anchors, workers, job_size=n, label="growing graphs")


def _grow(
    codes: Array, futures: Array, k: int, size: int, critical: float, most: int, n_inputs: int, anchors: Array
) -> Array:
    """`anchors` has a bit for each position, which is far less to hold and to send than their numbers."""
    positions = np.flatnonzero(np.unpackbits(anchors).view(bool))
    return graph_growth.grow(codes, futures, k, size, positions, critical, most, n_inputs)
