"""Fields of symbols, checked and coded, and where their light cones lie."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cx_ext.complexity.light_cones import weighted_sums
from cxkit._core.data.arrays import first_true
from cxkit._core.data.grids import as_boundaries
from cxkit._core.data.symbols import as_symbols
from cxkit._core.data.trials import Trials, recordings_of
from cxkit._core.options import choice, whole
from cxkit._core.parallel.jobs import run_jobs, thread_count
from cxkit._core.types import Array, NanPolicy, Series, Workers

#: Cells in all the trials of one fit, with their margins. Counts then fit 32 bits.
MAX_FIELD = (1 << 31) - 1
Result = TypeVar("Result")

#: Cells in one cone.
MAX_CONE = 4096
#: Labelled cells that one thread should have, to be worth its own table of counts.
PER_THREAD = 1 << 20
#: Cones are counted in a flat table if there can be no more kinds than this, and by hashing otherwise.
FLAT_TABLE = 1 << 22


class Field(NamedTuple):
    """`codes` is (time, *space), with symbols below `k` and trials of `lengths` end to end. `gaps` has its shape."""

    codes: Array
    k: int
    lengths: list[int]
    gaps: Array | None


def as_field(field: Series, nan_policy: NanPolicy) -> Field:
    choice(nan_policy, "nan_policy", ("raise", "omit"))
    arrays = [
        _one_field(one, f"trial {i} of field" if isinstance(field, Trials) else "field", nan_policy)
        for i, one in enumerate(recordings_of(field))
    ]
    space = arrays[0].shape[1:]
    if other := next((array.shape[1:] for array in arrays if array.shape[1:] != space), None):
        raise ValueError(f"the trials of field have frames of shapes {space} and {other}; crop them to one shape")
    check_size(sum(array.size for array in arrays))
    flat = [array.reshape(-1) for array in arrays]
    symbols = as_symbols(Trials(tuple(flat)) if isinstance(field, Trials) else flat[0], "field", nan_policy)
    codes, gaps = symbols.codes, symbols.missing
    if gaps is not None:
        codes = np.zeros(len(gaps), codes.dtype)
        codes[~gaps] = symbols.codes
        gaps = gaps.reshape(-1, *space)
    return Field(codes.reshape(-1, *space), symbols.k, [len(array) for array in arrays], gaps)


def check_size(cells: int) -> None:
    if cells > MAX_FIELD:
        raise ValueError(f"field needs {cells:,} cells, past the limit of {MAX_FIELD:,}; fit a part of it")


def _one_field(field: Any, name: str, nan_policy: NanPolicy) -> Array:
    array = _from_list(field, name) if isinstance(field, list | tuple) else np.asanyarray(field)
    if array.ndim == 0:
        raise TypeError(f"{name} must be an array of shape (time, *space), not {type(field).__name__}")
    if not 2 <= array.ndim <= 4:
        remedy = "cx.symbolic.causal_states takes one series" if array.ndim == 1 else "pass runs as cx.trials(*array)"
        raise ValueError(f"{name} has shape {array.shape}, but needs time and 1 to 3 axes of space; {remedy}")
    if not array.size:
        raise ValueError(f"{name} is empty: its shape is {array.shape}")
    check_size(array.size)
    if array.dtype.kind == "f":
        bad = np.ma.filled(np.isinf(array) if nan_policy == "omit" else ~np.isfinite(array), False)
        if bad.any():
            at = first_true(bad)
            remedy = 'pass nan_policy="omit" to treat it as a gap' if np.isnan(array[at]) else "replace it"
            raise ValueError(f"{name} has {array[at]} at position {at}; {remedy}")
    return np.asarray(array) if isinstance(array, np.matrix) else array


def _from_list(frames: list[Any] | tuple[Any, ...], name: str) -> Array:
    rows = [list(frame) if isinstance(frame, str) else frame for frame in frames]
    try:
        array = np.ma.stack(rows) if any(map(np.ma.isMaskedArray, rows)) else np.array(rows)
    except ValueError:
        raise ValueError(f"the frames of {name} differ in shape; pass separate runs as cx.trials(*runs)") from None
    # NumPy rounds large integers to floats if they fit no one integer type.
    lossy = array.dtype.kind == "f" and (np.abs(array) >= 2**53).any()
    return np.array(rows, dtype=object) if lossy else array


class Layout(ABC):
    """A field laid out as light_cones.pyx takes it. `future` has the offsets of the cells in the future cone.

    `region` picks the labelled cells of a trial. They have frames of `shape`, and the trials have `lengths` of them.
    A past cone can be described in `n_pasts` ways, from the whole of it to the cell itself one step before.
    """

    cells: Array
    starts: Array
    future: Array
    shape: tuple[int, ...]
    k: int
    width: int
    size: int
    n_pasts: int
    #: The future cones can be dealt into so many sets, within each of which none overlap.
    overlap: float
    #: How many labelled cells may share each cell of their future cones. It never falls.
    loads: Array

    def __init__(self, field: Field, past: int, future: int) -> None:
        if (shortest := min(field.lengths)) <= past + future:
            raise ValueError(
                f"field has {shortest} times along axis 0, but past={past} and future={future} need "
                f"{past + future + 1}; use a longer run or shallower cones"
            )
        self.lengths, ends = [length - past - future for length in field.lengths], np.cumsum(field.lengths)
        #: The labelled frames of the field.
        self.times = np.concatenate(
            [np.arange(-n, 0) + (end - future) for n, end in zip(self.lengths, ends, strict=True)]
        )
        self.region: tuple[slice, ...] = (slice(past, -future),)

    @abstractmethod
    def keys(self, past: int) -> tuple[Array, int | None]:
        """Each labelled cell's cone in description `past`: as numbers below a bound, or as hashes and None."""

    @abstractmethod
    def touch_gaps(self) -> Array | None:
        """Marks the labelled cells with a gap in a cone."""

    def divide_work(self, workers: Workers) -> None:
        self.size = len(self.starts) * self.width
        self.threads = min(thread_count(workers, self.size), 1 + self.size // PER_THREAD, len(self.starts))

    def in_parts(self, function: Callable[[Array, slice], Result]) -> list[Result]:
        """Shares the rows among the threads. `function` gets their starts, and their place among the labelled cells."""

        def run(part: int) -> Result:
            first, last = (len(self.starts) * end // self.threads for end in (part, part + 1))
            return function(self.starts[first:last], slice(first * self.width, last * self.width))

        return run_jobs(run, range(self.threads), self.threads, job_size=self.size, label="reading light cones")

    def by_trial(self, values: Array) -> list[Array]:
        """One value for each labelled cell, as a field for each trial."""
        return np.split(values.reshape(-1, *self.shape), np.cumsum(self.lengths)[:-1])


class Cones(Layout):
    """The cones of a lattice. `pasts` has the offsets of the past cone, and of ever shallower ones."""

    def __init__(
        self, field: Field, past: int, future: int, speed: int, boundary: str | Sequence[str], workers: Workers
    ) -> None:
        past, future = whole(past, "past", 1, MAX_CONE), whole(future, "future", 1, MAX_CONE)
        speed, space = whole(speed, "speed", 0, MAX_CONE), field.codes.shape[1:]
        for name, depth in (("past", past), ("future", future)):
            if (size := sum((2 * speed * lag + 1) ** len(space) for lag in range(1, depth + 1))) > MAX_CONE:
                raise ValueError(
                    f"the {name} cone has {size:,} cells, past the limit of {MAX_CONE:,}; lower {name} or speed"
                )
        super().__init__(field, past, future)
        reach = speed * max(past, future)
        margins = [0 if kind == "periodic" else reach for kind in as_boundaries(boundary, len(space))]
        self.shape = tuple(side - 2 * margin for side, margin in zip(space, margins, strict=True))
        if min(self.shape) < 1 or reach > min(space):
            raise ValueError(
                f"the cones reach {reach} cells each way, too far for frames of shape {space}; "
                "lower past, future or speed"
            )
        padded = [side + 2 * reach for side in self.shape]
        check_size(len(field.codes) * math.prod(padded))
        padding = [(0, 0), *((reach - margin,) * 2 for margin in margins)]
        self.cells = np.pad(field.codes, padding, "wrap").ravel()
        self.gaps = None if field.gaps is None else np.pad(field.gaps, padding, "wrap").ravel().view(np.uint8)
        self.k, self.width = field.k, self.shape[-1]
        self.region += tuple(slice(margin or None, -margin or None) for margin in margins)
        self.overlap = future * (2 * speed * future + 1) ** len(space)

        strides = [math.prod(padded[axis:]) for axis in range(len(space) + 1)]
        self.future = _offsets(future, speed, strides)
        self.pasts = [-_offsets(depth, speed, strides) for depth in depths(past)]
        if speed:
            self.pasts.append(-_offsets(1, 0, strides))
        self.n_pasts, self.loads, times = len(self.pasts), np.ones(len(self.future)), self.times
        self.starts = _grid([times, *(reach + np.arange(side) for side in self.shape[:-1]), [reach]], strides)
        #: The frames that follow the labelled ones.
        self.following = np.ascontiguousarray(field.codes[(times + 1, *self.region[1:])]).reshape(len(times), -1)
        self.reach = reach
        self.divide_work(workers)

    def keys(self, past: int) -> tuple[Array, int | None]:
        offsets = self.pasts[past]
        kinds, weights = self.k ** len(offsets), digit_weights(self.k, len(offsets))
        if kinds <= min(FLAT_TABLE, 16 * self.size):
            return self.sums(self.cells, offsets, weights.astype(np.uint32)), kinds
        return self.sums(self.cells, offsets, weights), None

    def touch_gaps(self) -> Array | None:
        both = np.append(self.pasts[0], self.future)
        return None if self.gaps is None else self.sums(self.gaps, both, np.ones(len(both), np.uint32)) > 0

    def sums(self, cells: Array, offsets: Array, weights: Array) -> Array:
        """For each labelled cell, the weighted sum of `cells` at these offsets from it."""
        keys = np.empty(self.size, weights.dtype)
        self.in_parts(lambda starts, part: weighted_sums(cells, starts, self.width, offsets, weights, keys[part]))
        return keys


def depths(past: int) -> list[int]:
    """Not every depth, so that all together cost a few times the deepest."""
    return [past, *depths(past * 3 // 4)] if past else []


def digit_weights(k: int, size: int, bits: int = 64) -> Array:
    """Weights whose sum over `size` symbols is their number in base k, if that fits `bits`, and else a 64-bit hash."""
    if k**size <= 1 << bits:
        return np.array([k**digit for digit in range(size)], np.uint64)
    return np.random.PCG64(0).random_raw(size)


def _offsets(depth: int, speed: int, strides: list[int]) -> Array:
    layers = ([[lag], *[range(-speed * lag, speed * lag + 1)] * (len(strides) - 1)] for lag in range(1, depth + 1))
    return np.concatenate([_grid(layer, strides) for layer in layers])


def _grid(axes: Sequence[Sequence[int] | Array], strides: list[int]) -> Array:
    """The flat position of each combination of coordinates."""
    positions = np.zeros(1, np.int64)
    for coordinates, stride in zip(axes, strides, strict=True):
        positions = np.add.outer(positions, np.asarray(coordinates, np.int64) * stride).ravel()
    return positions
