"""What every model on a grid shares: the checks on its shape and its states, and the recording of a run."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cxkit._core.data.arrays import first_true, numeric_array
from cxkit._core.limits import MAX_SITES, check_recording
from cxkit._core.options import choice, whole, wholes
from cxkit._core.parallel.jobs import progress
from cxkit._core.types import Array


def as_shape(shape: Any, dimensions: int | None = None) -> tuple[int, ...]:
    """The sides of a grid. One number is the side of a square, or of a line if no `dimensions` are given."""
    sides = wholes(shape if np.iterable(shape) else [shape] * (dimensions or 1), "shape", 1)
    if not sides or dimensions not in (None, len(sides)):
        raise ValueError(f"shape must have {dimensions or 'one or more'} sides, not {shape!r}")
    if math.prod(sides) > MAX_SITES:
        size = " x ".join(f"{side:,}" for side in sides)
        raise ValueError(f"a grid of {size} is past the limit of {MAX_SITES:,} sites")
    return tuple(sides)


def as_boundaries(boundary: str | Sequence[str], dimensions: int) -> tuple[str, ...]:
    """The kind of boundary on each axis. One word stands for all."""
    kinds = (boundary,) * dimensions if isinstance(boundary, str) or not np.iterable(boundary) else tuple(boundary)
    if len(kinds) != dimensions:
        raise ValueError(f"boundary must be one word, or one for each of the {dimensions} axes of space: {boundary!r}")
    for kind in kinds:
        choice(kind, "boundary", ("periodic", "fixed", "open"))
    return kinds


def as_states(values: Any, name: str, states: int, shape: tuple[int, ...] | None = None) -> Array:
    """Whole numbers from 0 to states - 1, which may come in any type, in the smallest type that holds them."""
    array = numeric_array(values, name)
    if shape not in (None, array.shape):
        raise ValueError(f"{name} must have the grid's shape {shape}, not {array.shape}")
    if array.dtype.kind == "f" or (array.size and not 0 <= array.min() <= int(array.max()) < states):
        bad = ~((array >= 0) & (array <= np.float64(states - 1)) & (array == np.floor(array)))
        if bad.any():
            site = first_true(bad)
            raise ValueError(
                f"{name} must hold whole numbers from 0 to {states - 1:,}, but has {array[site]} at {site}"
            )
    return np.asarray(array, np.min_scalar_type(states - 1), order="C")


def frame_count(n: int, every: int, frame_bytes: int) -> int:
    frames = whole(n, "n", 0) // whole(every, "every", 1) + 1
    check_recording(frames * frame_bytes // 8, f"{frames:,} frames", "raise every, or run fewer steps at a time")
    return frames


def record(frame: Callable[[], Array], advance: Callable[[int], object], n: int, every: int) -> Array:
    """Advances by `n` steps, and returns the frame at the start and after each `every` of them."""
    first = frame()
    frames = np.empty((frame_count(n, every, first.nbytes), *first.shape), first.dtype)
    frames[0] = first
    for i in progress(range(1, len(frames)), "running"):
        advance(every)
        frames[i] = frame()
    advance(n % every)
    return frames
