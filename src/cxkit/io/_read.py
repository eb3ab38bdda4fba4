"""Reads a user's file, and says how."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cxkit._core.files import name_of
from cxkit._core.options import choice
from cxkit._core.types import Array, FilePath
from cxkit.io import _clocks, _source, _table, _text
from cxkit.io._kinds import KINDS, Recording, interpret, kind_of, present
from cxkit.io._table import Column, Table
from cxkit.io._text import Rows
from cxkit.io._timeline import Step, Timeline, timeline_of
from cxkit.io._values import from_tokens, masked


def read(
    path: FilePath,
    *,
    column: Column = None,
    kind: str | None = None,
    bin: float | None = None,
    split: str | None = None,
) -> Recording:
    """Read text, FASTA, CSV, TSV, .xlsx or .npy, which may be gzipped; ``"-"`` is standard input.

    Parameters
    ----------
    column : str or int, optional
        A table's column, by name in any case, or by position from 0.
    kind : {"symbols", "measurements", "events"}, optional
        By default this is decided from the values, and the notes say why.
    bin : float, optional
        The width of the bins for events, in the unit of their times.
    split : {"characters", "tokens"}, optional
        What one symbol of a text file is, where the layout does not make that plain.
    """
    choice(kind, "kind", (None, *KINDS))
    choice(split, "split", (None, "characters", "tokens"))
    name = name_of(path)
    try:
        return replace(_recording(path, column, kind, bin, split), name=name)
    except (ValueError, TypeError) as error:
        raise ValueError(f"cannot read {name}: {error}") from None


def _recording(path: FilePath, column: Column, kind: str | None, bin: float | None, split: str | None) -> Recording:
    notes: list[str] = []
    content = _layout(path, column, split, notes)
    if isinstance(content, Table):
        content = _clocks.oldest_first(content, notes)
        index = _only_column(content, kind == "events" or bin is not None) if column is None else content.find(column)
        if index is None:
            return _frame(content, kind, notes)
        return one_column(content, index, kind, bin, split, notes)
    if column is not None:
        raise ValueError(f"it is not a table, so it has no column {column!r}")
    return interpret(_in_trials(content), kind, bin, notes)


def _in_trials(rows: Rows) -> Any:
    return Timeline(None, rows.lengths, Step(), []).place(rows.values)


def one_column(
    table: Table, index: int, kind: str | None, bin: float | None, split: str | None, notes: list[str]
) -> Recording:
    cells = table.columns[index]
    if len(table.names) > 1:
        notes.append(f"Took column {table.names[index]!r}.")
    if isinstance(cells, list) and (split == "characters" or (split is None and _text.holds_runs(cells))):
        return interpret(_in_trials(_text.characters([cell.strip() for cell in cells], notes)), kind, bin, notes)
    values, timeline = values_of(cells, notes), timeline_of(table, index, notes)
    data = timeline.place(values)
    if (kind, bin) == (None, None) and timeline.step.unit not in ("sample", "") and kind_of(data)[0] == "events":
        kind = "measurements"  # a total by date
    recording = interpret(data, kind, bin, notes)
    return recording if recording.kind == "events" else replace(recording, step=timeline.step)


def _layout(path: FilePath, column: Column, split: str | None, notes: list[str]) -> Rows | Table:
    content = _source.load(path, notes)
    if isinstance(content, str):
        headed = bool({".csv", ".tsv", ".tab"} & {suffix.lower() for suffix in Path(path).suffixes})
        return _text.parse(content, column, split, notes, headed=headed)
    if isinstance(content, dict):
        sheets = {title: [row for row in rows if "".join(row).strip()] for title, rows in content.items()}
        filled = {title: rows for title, rows in sheets.items() if rows}
        if not filled:
            raise ValueError("it holds no data")
        named = [title for title, rows in filled.items() if any(_table.has_name(row, column) for row in rows[:20])]
        title = max(named or filled, key=lambda title: len(filled[title]))
        notes.append(f"Read sheet {title!r}" + (f" of {len(filled)}." if len(filled) > 1 else "."))
        if len(filled[title]) > max(map(len, filled[title])) > 1 or column is not None:
            return _table.parse(filled[title], column, notes, headed=True)
        # One column, or rows that are trials, can be laid out in all the ways that text can.
        text = "\n".join("\t".join(" ".join(cell.split()) for cell in row).rstrip() for row in filled[title])
        return _text.parse(text, column, split, notes, headed=True)
    notes.append(f"Read a NumPy array of shape {content.shape}.")
    if content.dtype.names:
        return Table(list(content.dtype.names), [content[name].ravel() for name in content.dtype.names])
    if content.ndim == 2 and column is None and content.shape[1] > content.shape[0]:
        notes.append("Took its rows as trials.")
        return Rows(values_of(content.ravel(), notes), [content.shape[1]] * len(content))
    columns = list(content.reshape(len(content), -1).T)
    return Table([str(j + 1) for j in range(len(columns))], columns)


def values_of(cells: list[str] | Array, notes: list[str]) -> Array:
    if isinstance(cells, list):
        return from_tokens(cells, notes)
    return masked(cells, np.isnan(cells), notes) if cells.dtype.kind == "f" and np.isnan(cells).any() else cells


def _only_column(table: Table, events: bool) -> int | None:
    """The column that the user must mean: the only one, the only one with event times, or the only one but a clock."""
    if len(table.names) == 1:
        return 0
    if not events:
        found = [j for j, column in enumerate(zip(*table, strict=True)) if not _clocks.direction(*column)]
        return found[0] if len(found) == 1 else None
    found, faults = [], ""
    for j, cells in enumerate(table.columns):
        try:
            values = present(values_of(cells, []))
        except ValueError as error:
            faults = faults or f" (in {table.names[j]!r}, {error})"
            continue
        found += [j] * (kind_of(values)[0] == "events" and bool(np.ptp(np.diff(values))))
    if len(found) != 1:
        raise ValueError(f"say which column holds the event times: {_table.listed(table.names)}{faults}")
    return found[0]


def _frame(table: Table, kind: str | None, notes: list[str]) -> Recording:
    import pandas as pd

    columns = []
    for name, cells in zip(*table, strict=True):
        values = np.array(cells, object)  # a column that cannot be read stays as it was typed
        with suppress(ValueError):
            values = values_of(cells, [])
        column = pd.Series(np.asarray(values), name=name)
        columns.append(column.mask(np.ma.getmaskarray(values)) if np.ma.is_masked(values) else column)
    frame = pd.concat(columns, axis=1)
    if kind is None:
        kinds = [kind_of(column)[0] for column in columns if column.notna().any()]
        kind = "symbols" if set(kinds) == {"symbols"} else "measurements"
        notes.append(
            f"Took the table as {kind}, since {kinds.count('symbols')} of its {len(kinds)} columns are symbols."
        )
    return Recording(frame, kind, tuple(notes))
