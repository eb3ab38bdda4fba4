"""Checks fields of symbols, and codes them."""

from typing import Any, NamedTuple

import numpy as np

from cxkit._core.data.symbols import as_symbols
from cxkit._core.data.trials import Trials, recordings_of
from cxkit._core.options import choice
from cxkit._core.types import Array, NanPolicy, Series

#: Cells in all the trials of one fit, with their margins. Counts then fit 32 bits.
MAX_FIELD = (1 << 31) - 1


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
            at = tuple(map(int, np.unravel_index(bad.argmax(), bad.shape)))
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
