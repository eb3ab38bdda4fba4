"""Many ranges of positions as one array."""

import numpy as np

from cxkit._core.types import Array


def joined_ranges(starts: Array, sizes: Array, step: int = 1) -> Array:
    """For each of `starts`, so many positions that are `step` apart; end to end."""
    before = np.cumsum(sizes) - sizes
    return np.asarray(np.repeat(starts - before * step, sizes) + np.arange(0, sizes.sum() * step, step))
