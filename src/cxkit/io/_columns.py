"""Takes a table in memory apart into recordings, as if it had been read from a file."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from cxkit._core.data.arrays import categorical_columns
from cxkit._core.data.trials import Trials, recordings_of
from cxkit._core.types import Array
from cxkit.io._kinds import Recording, interpret, kind_of
from cxkit.io._read import one_column, values_of
from cxkit.io._table import Table, listed, name_key
from cxkit.io._timeline import timeline_of


def is_table(data: Any) -> bool:
    """Whether data have several columns, or dates of their own."""
    first = recordings_of(data)[0]
    return (
        _has_dates(first) or hasattr(first, "columns") or (np.ndim(_head(first)) == 2 and np.shape(_head(first))[1] > 1)
    )


def chosen_column(data: Any, column: str | int, kind: str | None, bin: float | None) -> Recording:
    table, declared = _table(data)
    labels = list(getattr(recordings_of(data)[0], "columns", range(len(declared))))
    if column not in labels and not (isinstance(column, int) and -len(labels) <= column < len(labels)):
        raise ValueError(f"data has no column {column!r}; its columns are {listed(list(map(str, labels)))}")
    index = labels.index(column) if column in labels else column % len(labels)
    return one_column(table, int(index), kind or ("symbols" if declared[int(index)] else None), bin, "tokens", [])


def every_column(data: Any, kind: str | None, notes: list[str]) -> list[Recording]:
    """The columns of numbers, or if there are none those of labels, all on one grid of times."""
    table, declared = _table(data)
    timeline, found = timeline_of(table, None, notes), {}
    for j, (name, cells) in enumerate(zip(*table, strict=True)):
        if j in timeline.used or j >= len(declared) or getattr(cells, "dtype", np.dtype(object)).kind == "M":
            continue
        remarks: list[str] = []
        try:
            if not (any(cells) if isinstance(cells, list) else (cells == cells).any()):
                notes.append(f"Left out {name!r}, which is empty.")
                continue
            values = values_of(cells, remarks)
        except ValueError as error:
            raise ValueError(f"in column {name!r}, {error}") from None
        if _numbers_the_rows(name, values):
            continue
        numeric, placed = values.dtype.kind in "iuf" and not declared[j], timeline.place(values)
        # What only increases beside other columns is a total, and no list of events.
        own = "symbols" if not numeric else kind or ("measurements" if kind_of(placed)[0] == "events" else None)
        found[j] = numeric, replace(interpret(placed, own, None, remarks), name=name, step=timeline.step)
    if any(numeric for numeric, _ in found.values()) and (text := [r.name for n, r in found.values() if not n]):
        notes.append(f"Left out {listed(text)}, which {'hold' if text[1:] else 'holds'} no numbers; see --column.")
        found = {j: each for j, each in found.items() if each[0]}
    names = Counter(recording.name for _, recording in found.values())
    if not names:
        raise ValueError("the table has no column besides its times; choose one with --column")
    return [r if names[r.name] == 1 else replace(r, name=f"{r.name} ({j + 1})") for j, (_, r) in found.items()]


def channels_of(data: Any) -> Any:
    import pandas as pd

    if not is_table(data):
        raise ValueError("the recording holds one series and no table; use its data")
    columns = every_column(data, None, [])
    frames = [
        pd.DataFrame({column.name: part for column, part in zip(columns, parts, strict=True)})
        for parts in zip(*(recordings_of(column.data) for column in columns), strict=True)
    ]
    return frames[0] if len(frames) == 1 else Trials(tuple(frames))


def _numbers_the_rows(name: str, values: Array) -> bool:
    if values.dtype.kind not in "iu" or len(values) < 3:
        return False
    steps = np.diff(np.asarray(values, np.int64))
    unnamed = name_key(name) in ("", "unnamed:0", "index", "row", "id", "no", "#")
    return bool((np.abs(steps) == 1).all() and np.ptp(steps) == 0) or (unnamed and bool(steps.all()))


def _head(data: Any) -> Any:
    return data[:1] if isinstance(data, list | tuple) else data if hasattr(data, "shape") else ()


def _has_dates(data: Any) -> bool:
    return type(getattr(data, "index", None)).__name__ in ("DatetimeIndex", "PeriodIndex")


def _table(data: Any) -> tuple[Table, list[bool]]:
    """The table, with any dates of its index and the number of each trial as further columns; and which of its own
    columns are declared to be labels."""
    import pandas as pd

    parts = [pd.DataFrame(part) for part in recordings_of(data)]
    if any(part.shape[1] > max(10 * len(part), 16) for part in parts):
        raise ValueError("data has far more columns than rows; pass cx.trials(*array) for trials, or else array.T")
    if any(set(part.columns) != set(parts[0].columns) for part in parts):
        raise ValueError("the trials of data differ in their columns")
    frame = pd.concat(parts) if len(parts) > 1 else parts[0]
    table = Table(list(map(str, frame.columns)), [_cells(frame.iloc[:, j]) for j in range(frame.shape[1])])
    if _has_dates(frame):
        table.names.append(str(frame.index.name or "index"))
        table.columns.append(_cells(frame.index.to_series()))
    if isinstance(data, Trials):
        table.names.append("trial")
        table.columns.append(np.repeat(np.arange(len(parts)), list(map(len, parts))))
    return table, categorical_columns(frame, frame.shape[1])


def _cells(column: Any) -> Any:
    if column.dtype.name.startswith("period"):
        column = column.dt.to_timestamp()
    if column.dtype.kind == "M":
        return (column if column.dt.tz is None else column.dt.tz_convert(None)).to_numpy()
    if column.dtype.kind in "iufb":
        return column.to_numpy(float, na_value=np.nan) if column.hasnans else column.to_numpy()
    return column.astype(object).where(column.notna(), "").map(str).tolist()
