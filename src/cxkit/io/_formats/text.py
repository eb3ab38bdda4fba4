"""Works out what a text holds: records of sequences, runs of characters, rows of tokens, or a table."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import PurePath
from typing import IO

from cxkit.io._cells.numbers import NUMBER
from cxkit.io._formats import genomes, sequences
from cxkit.io._formats.lines import LONGEST, Lines, find_separator, split
from cxkit.io._formats.stream import Text
from cxkit.io._formats.table import read_table
from cxkit.io._layout import ROLES, SEPARATORS, Layout, ambiguous, several
from cxkit.io._table import Table

_TABLES = (".csv", ".tsv", ".tab", ".xlsx")
_CODE = ".py .pyx .ipynb .r .m .jl .c .h .cpp .java .js .ts .rs .go .sh .f90 .tex .css .toml .yaml .yml .ini .dot .gml"
#: How texts begin that are no recordings.
_OTHER_TEXTS = {
    r"(Creator .*\s+)?(Version .*\s+)?graph\s*\[|(strict )?(di)?graph\b[^\n{]*\{|\*[Vv]ertices": "a graph",
    r"<\?xml|<!(DOCTYPE|doctype)|<(html|svg|log|graphml)\b": "XML or HTML; save its data as CSV",
    r"\[?\s*\{\s*\"[^\"\n]*\"\s*:": "JSON with named fields; save its data as CSV",
    r"#!/|#include\s*[<\"]|(from [\w.]+ )?import \w[\w., ]*\n": "source code",
    r"(#[CNO].*\n)*x ?= ?\d+, ?y ?= ?\d+|#Life 1\.0": "a pattern for `cxkit life`",
}
#: Without a header, lines longer than this and than twice their number are trials.
_WIDE = 20
#: Lines of up to this many cells are too short to be trials.
_NARROW = 4
_NO_SPACE = dict.fromkeys(map(ord, " \t\0"))
_UNSEEN = re.compile(r"[\0-\x08\x0e-\x1a]")


def read_text(stream: IO[bytes], name: str, layout: Layout, notes: list[str]) -> tuple[Table, Layout]:
    text = Text(stream, layout.encoding)
    start = text.head[:2000]
    if len(_UNSEEN.findall(start)) > len(start) / 50:
        raise ValueError("it is binary, or text in another encoding; give its --encoding, such as utf-16-le")
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    if layout.split is None and layout.column is None:
        if form := genomes.sequence_format(text.head):
            return genomes.read_records(text.whole(), form, notes), layout
        what = next((what for opening, what in _OTHER_TEXTS.items() if re.match(opening, start.lstrip())), None)
        if what or suffix in _CODE.split():
            readings = {"to read it as text": Layout(split="characters"), "as words": Layout(split="tokens")}
            raise ambiguous(f"it is no recording, but {what or f'a {suffix} file'}", readings)
    table, layout = parse_text(text, layout, notes, suffix=suffix)
    return table, replace(layout, encoding=layout.encoding or (None if text.encoding == "utf-8" else text.encoding))


def parse_text(
    text: Text, layout: Layout, notes: list[str], *, suffix: str, separator: str | None = None
) -> tuple[Table, Layout]:
    """The `separator` may be known from the format."""
    tabular = suffix in _TABLES
    has_columns = any(several(getattr(layout, role)) for role in ROLES) or layout.header or layout.rows == "samples"
    verbatim = layout.split == "characters" and not (has_columns or tabular or layout.separator)
    may_be_printed = re.match(r"\s*(\[|array\()", text.head) or text.head.count(text.head.lstrip()[:1] or " ") == 2
    if not verbatim and may_be_printed and (printed := sequences.unwrapped(text.whole())) is not None:
        text = Text.of(printed)
    lines = Lines(text, layout.skip or 0)
    if not lines.head:
        raise ValueError("it holds no data")
    if (
        tabular
        and lines.count == 1
        and _is_header(lines.head[0])
        and layout.split is None
        and layout.header is not False
    ):
        raise ValueError("it has a header but no data")
    if not verbatim:
        lines.separator = layout.separator or separator or find_separator(lines, layout, tabular=tabular)
    if not has_columns and (found := _read_sequences(lines, layout, notes, tabular=tabular)):
        return found
    notes.append(
        f"Read a table separated by {_plural(lines.separator)}." if lines.separator else "Read one value a line."
    )
    return read_table(lines, layout, notes, tabular=tabular)


def _read_sequences(lines: Lines, layout: Layout, notes: list[str], *, tabular: bool) -> tuple[Table, Layout] | None:
    """None if the lines are the rows of a table, and no runs of characters or tokens."""

    def uncaptioned(rows: list[sequences.Row]) -> list[sequences.Row]:
        return rows if layout.skip is not None else sequences.without_captions(rows, notes)

    separator = lines.separator
    if layout.split == "characters" and separator is None:
        return sequences.characters(uncaptioned(lines.every(notes)), notes), layout
    words = [word for line in lines.sample for word in (line.split() if separator == " " else [line.strip()])]
    if layout.split is None and separator in (None, " ") and sequences.are_runs(words, spaced=bool(separator)):
        runs = uncaptioned(lines.every(notes))
        bare = [run.translate(_NO_SPACE) for run in runs]
        return sequences.characters(bare, notes), replace(
            layout, split="characters"
        ) if bare == runs and not tabular else layout
    if separator is None or _is_table(lines, separator, layout):
        return None
    rows = [split(cells, separator) for line in lines.every(notes) if (cells := line.rstrip(separator + " "))]
    table = sequences.tokens(
        sequences.without_labels(uncaptioned(rows), notes), _plural(separator), layout.decimal, notes
    )
    return table, replace(layout, separator=separator, split="tokens", rows=layout.rows or "trials")


def _plural(separator: str) -> str:
    return next((f"{name}s" for name, mark in SEPARATORS.items() if mark == separator), repr(separator))


def _is_header(line: str) -> bool:
    """Whether a lone line is names. Symbols would repeat."""
    names = [name for name in re.split(r"[,;\t]", line.strip()) if name]
    return len(set(names)) == len(names) and len(line) < 30 * len(names) and not any(map(NUMBER.fullmatch, names))


def _is_table(lines: Lines, separator: str, layout: Layout) -> bool:
    """Whether the lines have columns. If not, each is a sequence of tokens."""
    if lines.count < 2:
        return False
    rows = [split(line.rstrip(separator + " "), separator) for line in lines.sample]
    widths = Counter(len(split(line, separator)) for line in lines.sample)
    width, regular = max(widths.items(), key=lambda item: item[0] * item[1])
    if _has_names(lines, rows, width) and (separator != " " or regular >= 0.6 * len(rows)):
        return True
    if width > max(2 * lines.count, _WIDE) or max(map(len, lines.head[:100])) > LONGEST:
        return False
    if width > _NARROW and all(map(_rises, rows)):  # each line has the times of one trial's events
        return False
    # Trials of unequal lengths, in a spreadsheet, end in empty cells.
    is_ragged = width > _NARROW and Counter(map(len, rows)).most_common(1)[0][1] < 0.6 * len(rows)
    if is_ragged or regular + 3 * (len(rows) > 10) < (0.8 if separator == " " else 0.6) * len(rows):
        return False
    return lines.count > width or layout.rows is not None or len({row[0] for row in rows}) == len(rows) > _NARROW


def _has_names(lines: Lines, rows: list[list[str]], width: int) -> bool:
    """Whether the first line of full width has words that the other lines have not."""
    top = next((row for line in lines.head[:50] if len(row := split(line[:LONGEST], lines.separator)) >= width), [])
    below = {cell.strip() for row in rows if row != top[: len(row)] for cell in row}
    names = [cell.strip() for cell in top if cell.strip()]
    new = {name for name in names if name not in below and not NUMBER.fullmatch(name)}
    # A header of ages or years has only a few words, but no name twice.
    is_numbered = len(set(names)) == len(names) > _NARROW and (
        len(new) > 1 or (new and all(map(str.isdecimal, names[1:])))
    )
    return len(new) > max(0.6 * len(names), 1) or bool(is_numbered)


def _rises(row: list[str]) -> bool:
    if not all(NUMBER.fullmatch(cell.strip()) for cell in row):
        return False
    numbers = list(map(float, row))
    return numbers == sorted(numbers) and len(set(numbers)) > len(row) / 2
