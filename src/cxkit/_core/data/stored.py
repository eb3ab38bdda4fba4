"""Arrays that are read a chunk at a time: memory maps, and Dask's or others' that are kept in chunks."""

import math
import mmap
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import numpy as np

from cxkit._core.data.arrays import Samples, one_recording
from cxkit._core.data.trials import Trials, recordings_of
from cxkit._core.options import choice
from cxkit._core.types import NanPolicy, Series

#: Work that needs several bytes for each sample takes this many at a time.
CHUNK = 1 << 22
#: Stored data of up to this many values are simply loaded.
LARGE = 1 << 22
#: Past this many samples, even data in memory are too long for tables with an entry for each.
HUGE = 1 << 28


class Stored:
    """The trials of one argument, which are arrays of one kind and width."""

    def __init__(self, data: Series, name: str, nan_policy: NanPolicy) -> None:
        choice(nan_policy, "nan_policy", ("raise", "omit"))
        self.name, self.nan_policy, self.from_trials = name, nan_policy, isinstance(data, Trials)
        self.arrays = [_with_known_length(array) for array in recordings_of(data)]
        self.lengths = [int(array.shape[0]) for array in self.arrays]
        self.width = int(np.prod(self.arrays[0].shape[1:]))
        self.dtype = np.result_type(*{array.dtype for array in self.arrays})
        # A chunk of wide rows, or of long numbers, takes no more memory than one of short symbols.
        self._rows = max(CHUNK // max(self.width * self.dtype.itemsize // 2, 1), CHUNK // 64)
        self._starts = [0, *accumulate(self.lengths)]
        self._held: dict[tuple[int, int], Any] = {}

    def read(self, trial: int, start: int, stop: int) -> Samples:
        """Rows of one trial, checked as `as_samples` does."""
        array = self.arrays[trial]
        rows = self._computed(trial, start, stop) if hasattr(array, "compute") else np.asanyarray(array[start:stop])
        name = f"trial {trial} of {self.name}" if self.from_trials else self.name
        return one_recording(rows.astype(self.dtype, copy=False), name, self.nan_policy, True, start)

    def spans(self, overlap: int = 0) -> Iterator[tuple[int, int, int]]:
        """The (trial, start, stop) of chunks that cover the data, each sharing `overlap` rows with the next."""
        for trial, n in enumerate(self.lengths):
            for start in range(0, max(n - overlap, min(n, 1)), self._rows):
                yield trial, start, min(start + self._rows + overlap, n)

    def covering(self, first: int, last: int) -> Iterator[tuple[int, int, int]]:
        """The same for rows first:last of the trials end to end."""
        while first < last:
            trial = bisect_right(self._starts, first) - 1
            stop = min(first + self._rows, last, self._starts[trial + 1])
            yield trial, first - self._starts[trial], stop - self._starts[trial]
            first = stop

    def _computed(self, trial: int, start: int, stop: int) -> Any:
        # Dask computes a whole block for any part of it, so the last one is kept for the next chunk.
        array, edges = self.arrays[trial], _edges(self.arrays[trial])
        first, last = int(np.searchsorted(edges, start, "right")) - 1, int(np.searchsorted(edges, stop))
        held = self._held = {key: block for key, block in self._held.items() if (trial, first) <= key < (trial, last)}
        for j in range(first, last):
            if (trial, j) not in held:
                held[trial, j] = array[edges[j] : edges[j + 1]].compute()
        parts = [held[trial, j][max(start - edges[j], 0) : stop - edges[j]] for j in range(first, last)]
        join: Any = np.ma.concatenate if any(map(np.ma.isMaskedArray, parts)) else np.concatenate
        return np.asanyarray(parts[0]) if len(parts) == 1 else join(parts)


def is_large(data: Series, in_memory: float = np.inf) -> bool:
    """Whether `data` are stored and long, or are arrays of over `in_memory` samples."""
    if type(data) is np.ndarray and data.size <= LARGE:
        return False
    if not is_sliceable(data):
        return False
    arrays = recordings_of(data)
    # A length that Dask does not know yet is NaN.
    most = LARGE // max(math.prod(arrays[0].shape[1:]), 1) if any(map(_is_stored, arrays)) else in_memory
    return not sum(array.shape[0] for array in arrays) <= most


def is_sliceable(data: Series) -> bool:
    """Whether `Stored` can take `data`."""
    arrays = recordings_of(data)
    if not all(isinstance(getattr(a, "dtype", None), np.dtype) and hasattr(a, "__getitem__") for a in arrays):
        return False
    forms = {(array.dtype.kind, tuple(array.shape[1:])) for array in arrays}
    usable = all(a.dtype.kind in "biufUS" and len(a.shape) in (1, 2) and not hasattr(a, "iloc") for a in arrays)
    return usable and len(forms) == 1


def _is_stored(array: Any) -> bool:
    while isinstance(array, np.ndarray | memoryview):
        array = array.obj if isinstance(array, memoryview) else array.base
    return isinstance(array, mmap.mmap) or hasattr(array, "chunks")


def _with_known_length(array: Any) -> Any:
    array = array.data if hasattr(array, "dims") else array  # xarray's wrapper
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape[0]) else array


def _edges(array: Any) -> Any:
    """Where a Dask array's blocks begin, with small ones joined."""
    edges = np.cumsum((0, *array.chunks[0]))
    return np.union1d(edges[np.unique(edges // CHUNK, return_index=True)[1]], edges[-1:])
