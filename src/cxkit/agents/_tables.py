"""Collects what is observed into a table. It knows nothing of how a model steps, or of its space."""

import copy
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from cxkit._core.data.arrays import is_frame
from cxkit._core.types import Array, DataFrame

#: Columns of equal length. A run's first is "step".
Table: TypeAlias = dict[Any, Array]

NUMBERS = (int, float, complex, np.number, np.bool_)
UNCHANGING = (*NUMBERS, str, type(None))


def as_cells(values: Sequence[Any]) -> Array:
    """A column with one value in each cell: numbers if they all are, else the objects themselves."""
    if all(issubclass(kind, NUMBERS) for kind in set(map(type, values))):
        return np.array(values)
    return np.fromiter(values, object, len(values))


def snapshot(seen: Any, source: str) -> dict[Any, Any]:
    """A copy of one row, which the model's next step cannot change."""
    if not hasattr(seen, "items") or getattr(seen, "ndim", 1) != 1:  # a dict, or a pandas Series
        raise TypeError(f"{source} must return a dict, such as {{'total': total}}, not {type(seen).__name__}")
    return {name: value if isinstance(value, UNCHANGING) else _copied(value) for name, value in seen.items()}


def _copied(value: Any) -> Any:
    return value.item() if isinstance(value, np.ndarray) and not value.ndim else copy.deepcopy(value)


def from_rows(rows: list[dict[Any, Any]]) -> Table:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: as_cells([row.get(name, np.nan) for row in rows]) for name in names}


def from_frame(frame: Any) -> Table:
    flat = frame.reset_index(drop=not any(frame.index.names))
    return {name: column.to_numpy(copy=True) for name, column in flat.items()}


def length(table: Table) -> int:
    return len(next(iter(table.values()), ()))


def stacked(tables: list[Table]) -> Table:
    """The tables one below another, with NaN where one lacks a column."""
    result = {}
    for name in dict.fromkeys(name for table in tables for name in table):
        parts = [table[name] if name in table else np.full(length(table), np.nan) for table in tables]
        parts = [part for part in parts if len(part)] or parts
        kinds = {part.dtype.kind for part in parts}
        result[name] = np.concatenate(parts, dtype=None if len(kinds) == 1 or kinds <= set("biufc") else object)
    return result


class Log:
    """The observations of one run. Each is a dict, which makes one row, or a DataFrame, which makes several."""

    def __init__(self, step: int, seen: Any) -> None:
        self._framed = is_frame(seen)
        self._steps: list[int] = []
        self._entries: list[dict[Any, Any]] = []
        self.add(step, seen)
        self.entry_bytes = 8 + sum(getattr(value, "nbytes", 8) for value in self._entries[0].values())

    def add(self, step: int, seen: Any) -> None:
        if self._framed and not is_frame(seen):
            raise TypeError(f"observe returned a DataFrame at first, but a {type(seen).__name__} at step {step}")
        self._entries.append(from_frame(seen) if self._framed else snapshot(seen, "observe"))
        self._steps.append(step)
        if "step" in self._entries[-1]:
            raise ValueError("observe must not return a column named 'step', which the table has already")

    def table(self) -> Table:
        if self._framed:
            return {"step": np.repeat(self._steps, list(map(length, self._entries))), **stacked(self._entries)}
        return {"step": np.array(self._steps), **from_rows(self._entries)}


def to_frame(table: Table, index: str | None = None) -> DataFrame:
    import pandas as pd

    labels = None if index is None else pd.Index(table[index], name=index)
    columns = {name: column for name, column in table.items() if name != index}
    types = {column.dtype for column in columns.values()}
    if len(types) == 1 and types.pop().kind in "if" and length(table) < 1 << 16:  # one block is made far quicker
        return pd.DataFrame(np.array(list(columns.values())).T, labels, _header(*columns).view(), copy=False)
    return pd.DataFrame(columns, labels, copy=False)


@lru_cache(64, typed=True)
def _header(*names: Any) -> Any:
    import pandas as pd

    return pd.Index(names, tupleize_cols=False)


def from_attributes(table: Table) -> DataFrame:
    """A copy of the agents' columns, by id. Vectors get a column for each component."""
    flat: Table = {}
    for name, values in table.items():
        column = values.astype(object) if values.dtype.kind in "UT" else values.copy()
        for place in np.ndindex(column.shape[1:]):
            flat["_".join((name, *map(str, place)))] = column[:, *place]
    return to_frame(flat, "id")
