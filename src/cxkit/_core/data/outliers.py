"""Wild values, judged against their neighbours, so that trends, cycles, steps and walks give none."""

import numpy as np

from cxkit._core.data.series import Measured
from cxkit._core.types import Array

#: A running median of this many samples passes over three wild ones in a row.
WINDOW = 7
#: A large step between samples is this quantile of their sizes, both in the whole trial and within REACH samples.
LARGE_STEP, REACH = 0.9, 40
#: An outlier lies this many large steps from the running median: 7 standard deviations in white Gaussian noise.
WILD = 3


def outliers(measured: Measured) -> Array:
    """The positions of isolated values that lie far from those around them, in one column."""
    found = [np.zeros(0, np.int64)]
    for start, length in zip(measured.starts, measured.lengths, strict=True):
        trial = measured.values[start : start + length]
        rows = np.flatnonzero(~np.isnan(trial))
        if len(rows) > 2 * WINDOW:
            found.append(start + rows[_wild(trial[rows] / 2)])  # halved, no difference overflows
    return np.concatenate(found)


def _wild(values: Array) -> Array:
    steps = np.abs(np.diff(values))
    large = np.quantile(steps, LARGE_STEP, method="lower")
    if not large:
        return np.zeros(0, np.int64)
    # Only a value near a very large step can be wild, which spares most of the medians.
    near = np.flatnonzero(steps / WILD > large / 2)[:, None] + np.arange(-1, 3)
    rows = np.unique(near.clip(0, len(values) - 1))
    distances = np.abs(values[rows] - np.median(_around(values, rows, WINDOW), axis=1)) / WILD
    rows, distances = rows[distances > large], distances[distances > large]
    if not len(rows):
        return np.zeros(0, np.int64)
    return np.asarray(rows[distances > np.quantile(_around(steps, rows, 2 * REACH), LARGE_STEP, axis=1)])


def _around(values: Array, rows: Array, width: int) -> Array:
    """A window about each row, moved inwards at the ends."""
    width = min(width, len(values))
    return np.asarray(values[(rows - width // 2).clip(0, len(values) - width)[:, None] + np.arange(width)])
