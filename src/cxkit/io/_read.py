"""Reads a user's file in three steps: to a table, to its layout, and to a recording."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from cxkit._core.files import name_of
from cxkit._core.types import FilePath, Series
from cxkit.io._assembly.assemble import assemble, of_series
from cxkit.io._assembly.recording import Recording
from cxkit.io._assembly.reshape import transposed
from cxkit.io._formats import frames, source
from cxkit.io._layout import ROLES, Layout, Options
from cxkit.io._proposal.propose import propose
from cxkit.io._table import Table


def read(path: FilePath | Series, *, layout: Layout | None = None, **options: Unpack[Options]) -> Recording:
    """Read a recording from a file, and say how.

    It takes tables (CSV and the like, .xlsx, Parquet, Feather), plain text, FASTA, FASTQ, GenBank, EDF, BDF, WAV,
    NumPy's and MATLAB's arrays, HDF5 and NetCDF. Any of them may be gzipped. Whatever the options leave open is
    proposed from the content, and reported in the notes.

    Parameters
    ----------
    path : str, path or data
        The file, or ``"-"`` for standard input. A DataFrame, an array or trials are read as if from a file.
    layout : cxkit.io.Layout, optional
        How the file is laid out, in whole or in part, such as the `layout` of a recording that was read before.
    **options
        Any fields of a `Layout`, which override those of `layout`: the `column` of values and their `kind`; the columns
        of the `time`, `trial`, `unit`, `group` and `status`; what the `rows` are; the `missing` codes; the `bin` width
        for events; the `key` of a sheet or a variable; and for text the `separator`, `decimal`, `header`, `skip`,
        `split`, `dayfirst` and `encoding`.

    Returns
    -------
    cxkit.io.Recording
        The `data`, with their `kind`, `times`, `step` and `groups`; and the `layout` and `notes` of the reading.

    Raises
    ------
    ValueError
        If the file cannot be read, or could be read in ways that give different answers. The message then has the
        flags for each, which are named as the options are (``--as`` is `kind`).

    Examples
    --------
    >>> import pandas as pd
    >>> log = pd.DataFrame({"who": list("ababab"), "day": [1, 1, 2, 2, 3, 3], "move": list("LRLLRL")})
    >>> recording = read(log, column="move", trial="who")
    >>> [trial.tolist() for trial in recording.data]
    [['L', 'L', 'R'], ['R', 'L', 'L']]
    >>> recording.layout.flags
    '--column move --time day --trial who --as symbols'
    """
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    layout = replace(layout or Layout(), **given)
    name = name_of(path) if isinstance(path, str | os.PathLike) else "data"
    try:
        recording = _from_file(path, layout) if isinstance(path, str | os.PathLike) else _from_memory(path, layout)
    except ValueError as error:
        raise ValueError(f"cannot read {name}: {error}") from None
    return replace(recording, name=name)


def _from_file(path: FilePath, layout: Layout) -> Recording:
    notes: list[str] = []
    table, layout = source.load(path, layout, notes)
    if layout.rows == "channels" and table.source in ("text", "sequence"):
        table = transposed(table)
    return _from_table(table, layout, notes)


def _from_memory(data: Series, layout: Layout) -> Recording:
    data = list(data) if isinstance(data, Iterator) else data
    if (
        not frames.is_table(data)
        and not any(getattr(layout, role) is not None for role in ROLES)
        and layout.missing is None
    ):
        return of_series(data, layout)
    table = frames.table_of(data, layout)
    return _from_table(transposed(table) if layout.rows == "channels" else table, layout, [])


def _from_table(table: Table, layout: Layout, notes: list[str]) -> Recording:
    with np.errstate(all="ignore"):  # a column is tried in roles that it does not fit, and then overflows or gives NaN
        layout, whole = propose(table, layout, notes)
        return assemble(table, layout, notes, whole=whole)
