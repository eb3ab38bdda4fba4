"""Searches among delay vectors, on the k-d tree."""

import numpy as np

from cxkit._core.data.clock import Window, most_in_window
from cxkit._core.neighbors import EUCLIDEAN, NO_WINDOW, Index
from cxkit._core.parallel.jobs import thread_count
from cxkit._core.types import Array, Workers


def index_of(points: Array, workers: Workers) -> tuple[Index, int]:
    threads = thread_count(workers, points.size)
    return Index(list(points.T), threads), threads


def available(n: int, window: Window) -> int:
    """How many neighbours each of n points is sure to have outside its window."""
    return n - most_in_window(n, window) if n else 0


def neighbors_within(points: Array, k: int, window: Window, workers: Workers) -> tuple[Array, Array]:
    """The distances and numbers of each point's k nearest outside its window."""
    if available(len(points), window) < k:
        raise ValueError(
            f"x has too few delay vectors ({len(points)}) for {k} neighbours outside a Theiler window of {window[0]}; "
            "use a longer series, or a smaller dimension, delay or window"
        )
    index, threads = index_of(points, workers)
    return index.nearest(index, k, EUCLIDEAN, window, threads)


def neighbors_among(points: Array, queries: Array, k: int, workers: Workers) -> tuple[Array, Array]:
    index, threads = index_of(points, workers)
    return index.nearest(index_of(queries, workers)[0], k, EUCLIDEAN, NO_WINDOW, threads)


def pair_counts(points: Array, radii: Array, metric: int, window: Window, workers: Workers) -> Array:
    """The pairs outside the window that are within each of the ascending `radii`."""
    threads = thread_count(workers, 8 * len(points))
    return Index(list(points.T), threads).count_pairs(radii, metric, False, window, threads)


def all_pairs(n: int, window: Window) -> int:
    """The pairs outside the window."""
    theiler, times = window
    if times is None:
        return max(n - theiler, 0) * max(n - theiler - 1, 0) // 2
    return int(np.searchsorted(times, times - theiler).sum())
