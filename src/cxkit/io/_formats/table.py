"""Tables of text. Once the header and the type of each column are known, `pandas.read_csv` does the parsing."""

import re
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from statistics import mean
from typing import Any

import numpy as np

from cxkit._core.results.style import counted
from cxkit.io._cells.column import Column
from cxkit.io._cells.labels import tidy
from cxkit.io._cells.missing import MARKERS, PLACEHOLDERS
from cxkit.io._cells.numbers import decimal_mark, may_group_by_points
from cxkit.io._formats.body import Body, count_footer, filled_width
from cxkit.io._formats.cleaning import Cleaned
from cxkit.io._formats.frames import column_of
from cxkit.io._formats.header import Header, read_header
from cxkit.io._formats.lines import Lines, split
from cxkit.io._layout import Layout
from cxkit.io._table import Table

#: Empty cells that short rows may be filled up with, beyond ten for each byte of the file.
MOST_PADDING = 1 << 22
_ISO_DATE = re.compile(r"(1[7-9]|2[01])\d\d-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?Z?)?")
#: Between spaces, a remark of this many words may follow a row, such as Provisional.
_REMARKS = 4
#: The decimal mark is judged from this many cells.
_CELLS = 200


def read_table(lines: Lines, layout: Layout, notes: list[str], *, tabular: bool) -> tuple[Table, Layout]:
    """`tabular` says that the file's name is a table's, so that it is likely to have a header."""
    body = Body([row for line in lines.sample if filled_width(row := split(line, lines.separator))] or [[""]])
    header = read_header(lines, body, layout, notes, tabular=tabular)
    above = lines.text.head.split("\n", header.line)[layout.skip or 0 : header.line]
    if comments := sum(line.lstrip().startswith(("#", "%")) for line in above):
        notes.append(f"Skipped {counted(comments, 'comment line')}.")
    rows = list(filter(body.is_full, body.sample[min(header.data_line, len(body.sample) // 2) :]))
    rows = rows[: len(rows) - count_footer(rows[:0:-1], body)]
    samples = [[row[j].strip() for row in rows if j < len(row)] for j in range(max(len(header.names), body.width))]
    cells = [cell for sample in samples for cell in sample]
    decimal = layout.decimal or decimal_mark(cells[:: len(cells) // _CELLS + 1])
    columns = _Parser(lines, header, body, layout, samples, decimal).columns(notes)
    names = [*map(tidy, header.names), *[""] * len(columns)]
    kept = [j for j, column in enumerate(columns) if names[j] or not column.is_empty]
    if not kept:
        raise ValueError("it holds no data")
    for number, j in enumerate(kept, 1):
        columns[j].name = names[j] if j < len(header.names) else str(number)
    if header.names and len(kept) == 1:
        notes.append(f"Took {names[kept[0]][:30]!r} as a header.")
    found = replace(layout, separator=lines.separator, decimal=decimal, skip=header.line, header=bool(header.names))
    return Table([columns[j] for j in kept], headed=bool(header.names)), found


@dataclass
class _Parser:
    """`samples` are some cells of each column."""

    lines: Lines
    header: Header
    body: Body
    layout: Layout
    samples: list[list[str]]
    decimal: str | None

    def __post_init__(self) -> None:
        gaps = {*MARKERS, *(PLACEHOLDERS if self.layout.missing != () else ())}
        self.gaps = {"NA"} | {spelling for gap in gaps for spelling in (gap, gap.lower(), gap.upper())}
        self.samples = [[cell for cell in cells if cell not in self.gaps] for cells in self.samples]
        self.width = len(self.samples)
        #: The columns that pandas is to convert. It leaves the others as text.
        self.numbers = {j for j, cells in enumerate(self.samples) if cells and self._are_plain_numbers(cells)}
        self.dates = {j for j, cells in enumerate(self.samples) if cells and all(map(_ISO_DATE.fullmatch, cells))}

    def columns(self, notes: list[str]) -> list[Column]:
        frame = self._from_disk()
        while frame is None:
            frame = self._read_csv(text := Cleaned(self.lines, self.header, self.body))
            if failed := self._failed(frame):  # they are read again, as text
                frame, self.numbers, self.dates = None, self.numbers - failed, self.dates - failed
            else:
                notes += text.notes()
        last = frame[self.width - 1]
        if self.lines.separator == " " and (last.isna() if last.dtype.kind in "iufM" else last == "").any():
            self._check_short_rows()
        return [column_of("", frame[j], self.decimal) for j in range(self.width)]

    def _from_disk(self) -> Any:
        """Large files seldom need cleaning, and pandas reads a path fastest. None if any line turns out to be no data.

        Such a line fails the first column, if that holds numbers or dates, or it leaves a row empty.
        """
        text, start = self.lines.text, self.header.data_line
        quoted = any(line.count('"') % 2 for line in text.head.split("\n", start)[:start])
        if text.path is None or text.is_short or 0 not in self.numbers | self.dates or quoted:
            return None
        with suppress(ValueError):
            frame = self._read_csv(text.path, skiprows=start, compression=None)
            is_whole = not self._failed(frame) and (self.width == 1 or not frame[0].hasnans)
            if is_whole and not count_footer([list(map(str, frame.iloc[-1].fillna("")))], self.body):
                return frame
        return None

    def _read_csv(self, source: Any, **options: Any) -> Any:
        import pandas as pd

        separator, size = self.lines.separator, self.lines.text.size
        width = max(self.width, *map(len, self.body.rows)) + _REMARKS * (separator == " " and self.lines.text.is_short)
        if width * size / mean(len(line) + 1 for line in self.lines.sample[-50:]) > 10 * size + MOST_PADDING:
            raise ValueError(f"its rows are far shorter than its {width:,} columns; remove the header or the long rows")
        if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):  # since then, every number is rounded correctly
            options["float_precision"] = "round_trip"
        options |= {
            "parse_dates": sorted(self.dates),
            "na_values": dict.fromkeys(self.numbers | self.dates, sorted(self.gaps)),
        }
        try:
            with warnings.catch_warnings(action="ignore"):  # about mixed types
                frame = pd.read_csv(
                    source,
                    engine="c",
                    sep=r"\s+" if separator == " " else separator or "\x1f",
                    header=None,
                    names=list(range(width)),
                    index_col=False,
                    dtype={j: object for j in range(width) if j not in self.numbers and j not in self.dates},
                    date_format="ISO8601",
                    decimal=self.decimal or ".",
                    skipinitialspace=separator != "\t",
                    keep_default_na=False,
                    **options,
                )
        except pd.errors.ParserError as error:
            if match := re.search(r"in line (\d+), saw (\d+)", str(error)):
                raise ValueError(f"line {int(match[1]):,} has {match[2]} cells, not {self.width}") from None
            raise ValueError(f"its quotation marks do not pair up ({str(error).strip()})") from None
        if frame.empty:
            raise ValueError("it has a header but no data")
        extra = frame.iloc[:, self.width :].to_numpy(object, na_value="")
        for row, j in zip(*np.nonzero(extra != ""), strict=True):
            if re.match(r"\W*\d" if separator == " " else r"\s*\S", extra[row, j]):
                raise ValueError(f"data row {row + 1:,} has {self.width + j + 1} cells, not {self.width}")
        return frame

    def _are_plain_numbers(self, cells: list[str]) -> bool:
        """Whether pandas reads these as we would: no 01, which is a label, and no more digits than an integer holds."""
        mark = re.escape(self.decimal or ".")
        plain = re.compile(rf"[-+]?((0|[1-9]\d{{0,17}})({mark}\d*)?|{mark}\d+)([eE][-+]?\d{{1,3}})?", re.ASCII)
        is_plain = all(map(plain.fullmatch, cells)) and self.layout.split != "characters"
        return is_plain and (self.decimal is not None or not may_group_by_points(cells))

    def _failed(self, frame: Any) -> set[int]:
        """The columns that hold something else after all. Points that first appear late may mark thousands."""
        failed = {j for j in self.dates if frame[j].dtype.kind != "M"}
        for j in self.numbers:
            values = frame[j].to_numpy()
            if values.dtype.kind == "f" and self.decimal is None and "." not in "".join(self.samples[j]):
                failed |= {j} if (np.nan_to_num(values, posinf=0, neginf=0) % 1).any() else set()
            elif values.dtype.kind not in "iuf":
                failed.add(j)
        return failed

    def _check_short_rows(self) -> None:
        """Spaces do not show which cell is empty. A short row is safe if it is last, or lines up with a full one."""

        def ends(line: str) -> list[int]:
            return [cell.end() for cell in re.finditer(r'"[^"]*"|\S+', line)]

        text = "".join(iter(Cleaned(self.lines, self.header, self.body).read, ""))
        lines = list(filter(str.strip, text.split("\n")))
        full = next((line for line in lines if len(ends(line)) == self.width), "")
        for line in lines[:-1]:
            cells = len(split(line, " "))
            if cells < self.width and ("  " not in full or ends(line) != ends(full)[:cells]):
                raise ValueError(f"the row {line.strip()[:60]!r} has {cells} cells, not {self.width}; fill it with NA")
