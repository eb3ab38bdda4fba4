"""Numbers the distinct values of a column, or the distinct rows of several, in memory that follows their count."""

from typing import Any

import numpy as np

from cx_ext.common.joint_counts import Table, factorize
from cxkit._core.types import Array


def code_dtype(n_codes: int) -> type[np.unsignedinteger[Any]]:
    return np.uint8 if n_codes <= 1 << 8 else np.uint16 if n_codes <= 1 << 16 else np.uint32


def label(values: Array, name: str) -> tuple[Array, Array]:
    """The code of each value, and the sorted distinct values that the codes index. There must be no gap."""
    if values.dtype.kind in "OT" or (values.dtype.kind == "f" and values.itemsize > 8):  # long doubles hold padding
        return _label_objects(values.tolist(), name)
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    if values.dtype.kind == "f":
        values = values + 0  # -0.0 is 0.0
    width = next(size for size in (8, 4, 2, 1) if values.itemsize % size == 0)
    words = values.view(f"i{width}").reshape(len(values), -1)
    if words.shape[1] == 1 and (table := Table([words[:, 0]])).cells:
        present = np.flatnonzero(table.to_array())
        alphabet, ranks = _sort((present + table.low).astype(words.dtype).view(values.dtype))
        if table.low == 0 and values.itemsize == ranks.itemsize and np.array_equal(present, ranks):
            return values.view(ranks.dtype), alphabet
        lookup, codes = np.zeros(table.cells, ranks.dtype), np.empty(len(values), ranks.dtype)
        lookup[present] = ranks
        table.translate(lookup, codes)
        return codes, alphabet
    labels, first = label_rows(list(words.T))
    alphabet, ranks = _sort(values[first])
    return ranks[labels], alphabet


def label_rows(columns: list[Array]) -> tuple[Array, Array]:
    """Number the distinct rows of integer columns in order of appearance; also give where each first occurs."""
    keys, size = np.zeros(0, np.int64), 0
    for column in columns:
        column = np.ascontiguousarray(column, np.int64)
        if len(columns) == 1:
            return factorize(column)
        low = int(column.min())
        span = int(column.max()) - low + 1
        if span >= 1 << 31:
            column, first = factorize(column)
            low, span = 0, len(first)
        if size * span >= 1 << 63:
            keys, first = factorize(keys)
            size = len(first)
        keys = keys * span + (column - low) if size else column - low
        size = max(size, 1) * span
    return factorize(keys)


def _sort(distinct: Array) -> tuple[Array, Array]:
    order = np.argsort(distinct)
    ranks = np.empty(len(order), code_dtype(len(order)))
    ranks[order] = np.arange(len(order))
    return distinct[order], ranks


def _label_objects(items: list[Any], name: str) -> tuple[Array, Array]:
    distinct = dict.fromkeys(items)
    try:
        ordered = sorted(distinct)
    except TypeError:
        kinds = " and ".join(sorted({type(item).__name__ for item in distinct}))
        raise TypeError(f"{name} holds {kinds}, which have no common order; give its symbols one type") from None
    index = {item: code for code, item in enumerate(ordered)}
    codes = np.fromiter(map(index.__getitem__, items), code_dtype(len(ordered)), len(items))
    return codes, alphabet_array(ordered)


def alphabet_array(symbols: list[Any]) -> Array:
    """The symbols as a typed array where that changes none of them, else as objects."""
    objects = np.fromiter(symbols, object, len(symbols))
    if all(
        isinstance(s, int | float | np.number | np.bool_) or (isinstance(s, str | bytes) and len(s) <= 64)
        for s in symbols
    ):
        typed = np.array(symbols)
        if typed.tolist() == symbols:
            return typed
    return objects
