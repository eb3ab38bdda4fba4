"""Runs the analysis."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from cxkit._core.parallel.seeding import spawnable
from cxkit._core.types import NanPolicy, Seed, Workers
from cxkit.io import Recording, read
from cxkit.io._columns import chosen_column, every_column, is_table
from cxkit.io._kinds import interpret
from cxkit.report._report import Report
from cxkit.report._symbols.report import symbol_report


def analyze(
    data_or_path: Any,
    *,
    column: str | int | None = None,
    kind: str | None = None,
    bin: float | None = None,
    split: str | None = None,
    rng: Seed = 0,
    workers: Workers = None,
    nan_policy: NanPolicy = "raise",
) -> Report:
    """Find what structure a recording has, and say how far each answer holds.

    Symbols get their causal states. Measurements get their trend and cycles, memory and dynamics as well. A table gets
    a report for each column, and the links between them.

    `data_or_path` is a file, for which the options are those of `read`; a `Recording`; or the data themselves.
    A string is a path if it names a file or looks like one, and otherwise a run of symbols.
    """
    if isinstance(data_or_path, Recording):
        if (column, kind, bin, split) != (None,) * 4:
            raise ValueError("column, kind, bin and split go to cx.read, which has already made this recording")
        recording = data_or_path
    elif _is_path(data_or_path):
        recording = read(data_or_path, column=column, kind=kind, bin=bin, split=split)
    else:
        data = list(data_or_path) if isinstance(data_or_path, Iterator) else data_or_path
        if column is not None or (is_table(data) and (bin is not None or kind == "events")):
            recording = chosen_column(data, 0 if column is None else column, kind, bin)
        else:
            recording = Recording(data, "", ()) if is_table(data) else interpret(data, kind, bin, [])
    generator = spawnable(rng)
    if is_table(recording.data):
        notes = [note for note in recording.notes if not note.startswith("Took the table as")]
        columns = every_column(recording.data, kind, notes)
        if len(columns) > 1:
            from cxkit.report._tables import table_report

            return table_report(replace(recording, notes=tuple(notes)), columns, generator, workers)
        recording = replace(columns[0], name=recording.name, notes=(*notes, *columns[0].notes))
    if recording.kind != "measurements":
        return symbol_report(recording, nan_policy, generator, workers)
    from cxkit.report._series import series_report

    return series_report(recording, nan_policy, generator, workers)


def _is_path(source: Any) -> bool:
    if not isinstance(source, str):
        return isinstance(source, os.PathLike)
    if source == "-" or os.path.exists(source):
        return True
    # A run of symbols repeats a few characters, and a mistyped name does not.
    named = re.search(r"\w\.\w{1,8}$", source[-20:]) and source.count(".") <= 4
    return len(source) < 1024 and bool(named or len(set(source)) > max(4, len(source) / 5))
