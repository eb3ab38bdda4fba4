"""The spaces in which neighbours are sought and counted: some measured coordinates, and one for all the symbols."""

from functools import partial

import numpy as np

from cx_ext.info import kraskov
from cxkit._core.data.labels import label_rows
from cxkit._core.entropies.coordinates import LARGEST, Coordinate
from cxkit._core.neighbors import CHEBYSHEV, RECTANGLE, Index, in_threads, ranges
from cxkit._core.types import Array

#: A radius that reaches every sample with the same symbols, and no other.
WHOLE_CLASS = 16 * LARGEST


def symbol_coordinate(symbols: list[Array]) -> list[Coordinate]:
    return [Coordinate(label_rows(symbols)[0] * (4 * WHOLE_CLASS))] if symbols else []


class Space:
    """Counts the points within each one's radius, itself among them. One coordinate needs a sort and no tree."""

    def __init__(self, coordinates: list[Coordinate], threads: int) -> None:
        self._index = None
        if len(coordinates) > 1:
            self._index = Index([coordinate.values for coordinate in coordinates], threads)
        else:
            values, line, _ = coordinates[0]
            self._sorted = kraskov.Sorted(*line or (order := np.argsort(values), values[order]))

    def count(self, radii: Array, strict: bool, threads: int) -> Array:
        """2-D `radii` have a column for each coordinate."""
        if self._index is not None:
            return self._index.count(self._index, radii, metric_for(radii), strict, threads)
        counts = np.empty(len(radii), np.int64)
        job = partial(self._sorted.count, radii, strict, counts)
        in_threads(job, ranges(len(radii), 0, threads), threads)
        return counts


def metric_for(radii: Array) -> int:
    return RECTANGLE if radii.ndim == 2 else CHEBYSHEV
