"""Works out how text is laid out: records, runs of characters, rows of tokens, or a table."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from cxkit._core.data.arrays import as_samples
from cxkit._core.data.labels import label
from cxkit._core.types import Array
from cxkit.io import _table
from cxkit.io._lines import data_lines, without_labels, without_titles
from cxkit.io._records import records_of
from cxkit.io._table import Column, Table
from cxkit.io._values import NUMBER, UNKNOWN_BASES, from_codes, from_tokens, with_gaps

_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_NO_SPACE = dict.fromkeys(map(ord, " \t\0"))


class Rows(NamedTuple):
    """All the values end to end, and the length of each trial."""

    values: Array
    lengths: list[int]


def parse(text: str, column: Column, split: str | None, notes: list[str], *, headed: bool) -> Rows | Table:
    """`split` is "characters" or "tokens", or None to decide. `headed` says that the file's name is a table's."""
    verbatim = split == "characters" and column is None and not headed
    lines, comments = data_lines(text, notes, verbatim=verbatim)
    if split is None and (records := records_of(lines)):
        return _sequences(*records, notes)
    sample = _sample(lines)
    separator = _separator(sample, headed)
    cells = [_split(line[:20_000], separator) for line in sample]
    if verbatim or (split == "characters" and column is None and separator is None):
        return characters(without_titles(lines, notes), notes)
    only_header = headed and len(lines) == 1 and len(lines[0]) < 30
    if split is None and column is None and not only_header and _are_runs(cells, separator):
        return characters([line.translate(_NO_SPACE) for line in without_titles(lines, notes)], notes)
    if separator is None or column is not None or _is_table(lines, cells, separator):
        notes.append(f"Read a table separated by {_SEPARATORS[separator]}." if separator else "Read one value a line.")
        comment = _split(comments[-1].strip("#% "), separator) if comments and separator else []
        source = _cells(lines, separator) if separator else zip(lines)
        return _table.parse(source, column, notes, headed=headed, comment=comment)
    rows = without_labels(without_titles([row for line in lines if (row := _split(line, separator))], notes), notes)
    notes.append(f"Read tokens separated by {_SEPARATORS[separator]}{_as_trials(rows)}.")
    return Rows(from_tokens([token for row in rows for token in row], notes), [len(row) for row in rows])


def holds_runs(cells: list[str]) -> bool:
    """Whether each cell of a column is a whole sequence of characters."""
    sample = [[cell.strip()] for cell in _sample(cells)]
    return median(len(cell) for (cell,) in sample) >= 10 and _are_runs(sample, None)


def characters(lines: list[str], notes: list[str]) -> Rows:
    notes.append(f"Read each character as a symbol{_as_trials(lines)}.")
    if not any(lines):
        raise ValueError("it holds no data")
    codes, letters = _coded("".join(lines))
    return Rows(from_codes(codes, letters.tolist(), notes), [len(line) for line in lines if line])


def _sample(lines: list[str]) -> list[str]:
    return lines[-1 :: -max(1, len(lines) // 300)]


def _sequences(form: str, records: list[str], notes: list[str]) -> Rows:
    records = [record.strip().upper() for record in records if record]
    if not records:
        raise ValueError(f"its {form} records hold no sequence")
    if records[0].isdigit():
        return characters(records, notes)
    codes, letters = _coded("".join(records))
    # N is an unknown base, but it is also an amino acid.
    nucleic = np.isin(letters, list("ACGTUN-."))[codes[: 1 << 20]].mean() > 0.9
    gap = np.isin(letters, list(UNKNOWN_BASES if nucleic else "X-.?*"))
    if gap.all():
        raise ValueError(f"its {form} records hold nothing but unknown letters")
    trials = f", with its {len(records):,} records as trials" if len(records) > 1 else ""
    notes.append(f"Read {'nucleotides' if nucleic else 'amino acids'} as {form}, in upper case{trials}.")
    return Rows(with_gaps(codes, letters[~gap], gap, notes), [len(record) for record in records])


def _coded(text: str) -> tuple[Array, Array]:
    if not text.isascii():
        return label(as_samples(text, "text").columns[0], "text")
    codes, letters = label(np.frombuffer(text.encode(), np.uint8), "text")
    return codes, letters.astype(np.uint32).view("U1")


def _as_trials(rows: Sequence[object]) -> str:
    return f", with the {len(rows):,} lines as trials" if len(rows) > 1 else ""


def _separator(sample: list[str], headed: bool) -> str | None:
    """Lines count by their length, so that a title does not outvote one long line."""
    sample = [line[:20_000].strip(" ") for line in sample]
    for separator in _SEPARATORS:
        if sum(len(line) for line in sample if separator in line) < 0.6 * sum(map(len, sample)):
            continue
        cells = [cell.strip() for line in sample for cell in line.split(separator)]
        repeats = len(set(cells)) <= len(cells) / 2
        widths = Counter(len(_split(line, separator)) for line in sample)
        regular = len(sample) > 2 and widths.most_common(1)[0][1] >= 0.8 * len(sample)
        if separator == "|" and not (all(cells) and (regular or repeats)):  # then it is a symbol
            continue
        if separator == " ":  # or else these are labels of several words
            numbers = all(NUMBER.fullmatch(cell) for cell in sample[0].split())
            long = median(widths.elements()) >= 4 or len(sample) <= 2
            labels = headed or len(set(sample)) <= len(sample) / 2
            return separator if long or numbers or (regular and not labels) else None
        if separator == "\t" or headed or regular or repeats or sum(" " in cell for cell in cells) < len(cells) / 2:
            return separator  # and not the punctuation of prose
    return None


def _split(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return [line.strip()]
    if separator == " ":
        return line.split()
    line = line.rstrip(separator + " ")
    quoted = line.count('"') % 2 == 0 and any(separator in part for part in line.split('"')[1::2])
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if quoted else line.split(separator)
    except csv.Error as error:
        raise ValueError(f"it has a quoted cell that cannot be read ({error})") from None


def _cells(lines: list[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    blank = separator + ' "'
    filled = (line + "\n" for line in lines if line.strip(blank) or line.count('"') % 2)
    reader = csv.reader(filled, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        yield from reader
    except csv.Error as error:
        raise ValueError(f"its quotation marks do not pair up, by row {reader.line_num} ({error})") from None


def _are_runs(cells: list[list[str]], separator: str | None) -> bool:
    """Whether the tokens are strings of one-character symbols, rather than words or numbers."""
    if separator not in (None, " "):
        return False
    tokens = [token for row in cells for token in row]
    if len(tokens) <= 2:
        return separator is None and not (NUMBER.fullmatch(tokens[0]) and "." in tokens[0])
    length, letters = median(map(len, tokens)), set("".join(tokens[:-1]))
    if separator == " " and sum(len(token) == length for token in tokens) < 0.8 * len(tokens):
        return False
    if sum(bool(NUMBER.fullmatch(token)) for token in tokens) > len(tokens) / 2:
        digits = "".join(token for token in tokens if NUMBER.fullmatch(token))
        odd = len(set(digits)) <= 4 or any(token.startswith("0") for token in tokens)
        return digits.isdigit() and (length >= 20 or (length >= 8 and odd))
    varied = len(set(tokens)) > len(tokens) / 2
    words = sum(" " in token or bool(re.match(r"\d+[-/.:]\d+[-/.:]\d", token)) for token in tokens) > len(tokens) / 4
    few = len(letters) <= 5 or (len(tokens) > 50 and len(set(tokens)) > 0.9 * len(tokens) and len(letters) < 30)
    return not words and length >= ((5 if few else 10) if varied else (20 if few else 60))


def _is_table(lines: list[str], cells: list[list[str]], separator: str) -> bool:
    """Whether rows are moments in time, rather than trials."""
    if len(lines) < 2:
        return False
    width, regular = Counter(map(len, cells)).most_common(1)[0]
    if width > max(2 * len(lines), 20):
        return False
    if separator == " " and regular < 0.8 * len(cells):
        return False
    top = next((row for line in lines[:10] if len(row := _split(line[:20_000], separator)) >= width), [])
    rest = {cell for row in cells if row != top for cell in row}
    named = len(set(top)) == len(top) and not any(cell in rest or NUMBER.fullmatch(cell.strip()) for cell in top)
    indexed = len({row[0] for row in cells if row}) > max(0.9 * len(cells), 10) and regular >= 0.6 * len(cells)
    # Named trials have many columns of the same few symbols.
    alike = width > 10 and len({cell for row in cells if row != top for cell in row[1:]}) < width / 2
    narrow = width <= 4 and regular >= 0.6 * len(cells)
    return not alike and (named or (len(lines) > width and (indexed or narrow)))
