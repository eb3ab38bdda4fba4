"""Spreadsheets. A sheet is written out as text, since people lay it out in all the ways that they lay out text."""

import csv
import io
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

from cxkit._core.files import check_size
from cxkit.io._formats.parts import library_errors, named_parts
from cxkit.io._formats.stream import Text
from cxkit.io._formats.table import MOST_PADDING
from cxkit.io._formats.text import parse_text
from cxkit.io._layout import Layout, several
from cxkit.io._table import Table, listed, name_key

_READABLE = "a workbook that can be read"
#: A sheet's header lies within this many rows.
_TOP = 50

Rows = list[list[str]]


def read_workbook(stream: IO[bytes], layout: Layout, notes: list[str]) -> tuple[Table, Layout]:
    """Without a key, the sheet is the one that has the column, or else the longest."""
    import openpyxl

    with library_errors(_READABLE):
        check_size(size := sum(member.file_size for member in zipfile.ZipFile(stream).infolist()))
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
    titles = named_parts(book.sheetnames, layout.key) if layout.key is not None else [s.title for s in book.worksheets]
    if layout.key is not None and len(titles) != 1:
        raise ValueError("the key must name one sheet")
    unset: dict[str, list[tuple[int, int]]] = {title: [] for title in titles}
    with library_errors(_READABLE):
        sheets = {title: list(_rows(book[title], size, unset[title])) for title in titles}
    title = max(titles, key=lambda title: (_has_column(sheets[title], layout), sum(map(any, sheets[title]))))
    with library_errors(_READABLE):
        formula = unset[title] and _first_formula(openpyxl.load_workbook(stream, read_only=True)[title], unset[title])
    if formula:
        raise ValueError(
            f"cell {formula} of sheet {title!r} holds a formula that was never calculated; "
            "open the file in a spreadsheet program and save it again"
        )
    others = [other for other in titles if other != title and any(map(any, sheets[other]))]
    notes.append(f"Read sheet {title!r}" + (f"; --key gives {listed(others)}." if others else "."))
    text, separator = _as_text(sheets[title])
    table, found = parse_text(Text.of(text), layout, notes, suffix=".xlsx", separator=separator)
    return table, replace(found, key=title, separator=None)


def _rows(sheet: Any, size: int, unset: list[tuple[int, int]]) -> Iterator[list[str]]:
    """Also lists the cells that are there but have no value, as a formula has none until it is calculated."""
    sheet.reset_dimensions()  # some programs state a wrong size
    # A cell states its own place, so a few bytes can stand for any number of empty rows and cells.
    room = size + MOST_PADDING
    for row in sheet.iter_rows():
        if (room := room - len(row) - 1) < 0:
            raise ValueError("its cells lie too far apart")
        values = [cell.value for cell in row]
        if None in values:
            unset += [(c.row, c.column) for c in row if c.value is None and c.data_type == "n" and hasattr(c, "row")]
        yield ["" if value is None else " ".join(str(value).split()) for value in values]


def _first_formula(sheet: Any, places: list[tuple[int, int]]) -> str | None:
    sheet.reset_dimensions()
    wanted = set(places)
    formulas = (cell for row in sheet.iter_rows() for cell in row if cell.data_type == "f")
    return next((str(cell.coordinate) for cell in formulas if (cell.row, cell.column) in wanted), None)


def _has_column(rows: Rows, layout: Layout) -> bool:
    wanted = {name_key(name) for name in several(layout.column) if isinstance(name, str) and not name.isdecimal()}
    return any(name_key(cell) in wanted for row in rows[:_TOP] for cell in row)


def _as_text(rows: Rows) -> tuple[str, str | None]:
    """The text, and its separator. In a single column an empty row is an empty cell, and so a gap."""
    while rows and not any(rows[-1]):
        rows.pop()
    used = {j for row in rows for j, cell in enumerate(row) if cell}
    first = min(used, default=0)
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows(row[first : max(used) + 1] if any(row) else [""] * (len(used) == 1) for row in rows)
    return text.getvalue(), "\t" if len(used) > 1 else None
