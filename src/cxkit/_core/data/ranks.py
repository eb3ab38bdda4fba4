"""Ranks of values that may tie."""

import numpy as np

from cxkit._core.types import Array


def mid_ranks(counts: Array) -> Array:
    """The rank, from 1, of each distinct value, given how often each occurs in ascending order. Ties get their mean."""
    return np.asarray(np.cumsum(counts) - (counts - 1) / 2)
