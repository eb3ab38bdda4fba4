"""Text in which time runs along the lines: runs of characters, and rows of tokens. Each line is a trial."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import TypeVar

import numpy as np

from cxkit._core.data.arrays import as_samples
from cxkit._core.data.labels import label
from cxkit._core.types import Array
from cxkit.io._cells.column import Column
from cxkit.io._cells.dates import is_date, is_time_of_day
from cxkit.io._cells.labels import tidy
from cxkit.io._cells.missing import is_marker
from cxkit.io._cells.numbers import NUMBER, parse_numbers
from cxkit.io._table import Table

Row = TypeVar("Row", str, list[str])
#: A caption takes at most this many lines, of this many symbols.
_CAPTION_LINES, _CAPTION_LENGTH = 3, 120


def characters(lines: list[str], notes: list[str]) -> Table:
    lines = [line for line in lines if line]
    if not lines:
        raise ValueError("it holds no data")
    notes.append(f"Read each character as a symbol{_as_trials(lines)}.")
    codes, letters = coded("".join(lines))
    # Among other characters a digit is a character too, and so is a dash among digits.
    column = Column("1", codes, letters, categorical=not all(letter in "0123456789" for letter in letters))
    return Table([column], "sequence", headed=False, lengths=list(map(len, lines)))


def tokens(rows: list[list[str]], separator: str, decimal: str | None, notes: list[str]) -> Table:
    if not rows:
        raise ValueError("it holds no data")
    column = Column.of_text("1", [token for row in rows for token in row], decimal)
    is_prose = separator == "spaces" and column.is_words and len(column.texts or ()) > max(len(column) ** 0.6, 30)
    what = "it as plain text, each word a symbol" if is_prose else f"tokens separated by {separator}"
    notes.append(f"Read {what}{_as_trials(rows)}.")
    return Table([column], "sequence", headed=False, lengths=list(map(len, rows)))


def coded(text: str) -> tuple[Array, list[str]]:
    """The code of each character, and the distinct characters."""
    if not text.isascii():
        codes, letters = label(as_samples(text, "text").columns[0], "text")
        return codes, letters.tolist()
    codes, letters = label(np.frombuffer(text.encode(), np.uint8), "text")
    return codes, list(map(chr, letters.tolist()))


def are_runs(words: list[str], *, spaced: bool = False) -> bool:
    """Whether lines, or the `spaced` groups within them, are strings of symbols and not words or numbers."""
    words = [word for word in map(tidy, words[:: len(words) // 2000 + 1]) if not is_marker(word)] or words
    if len(words) <= 2:
        return not spaced and not (NUMBER.fullmatch(words[0]) and "." in words[0])
    length = median(map(len, words))
    if spaced and sum(len(word) == length for word in words) < 0.8 * len(words):
        return False
    numbers = [word for word, value in zip(words, parse_numbers(words, None).values, strict=True) if value == value]
    if len(numbers) > len(words) / 2 or all(map(str.isdecimal, words)):
        # Numbers of 8 digits are symbols only if they use few digits or begin with 0. No quantity has 20.
        digits = "".join(numbers or words)
        coded = len(set(digits)) <= 4 or any(word.startswith("0") for word in words)
        return digits.isdigit() and (length >= 20 or (length >= 8 and coded))
    if sum(" " in word or is_date(word) or is_time_of_day(word) for word in words) > len(words) / 4:
        return False
    # Labels repeat, and are short. Words that all differ, or use few letters, need less length to be runs.
    letters, distinct = len(set("".join(words[:-1]))), len(set(words)) / len(words)
    few_letters = letters <= 5 or (len(words) > 50 and distinct > 0.9 and letters < 30)
    return length >= ((5 if few_letters else 10) if distinct > 0.5 else (20 if few_letters else 60))


def holds_runs(column: Column) -> bool:
    """Whether each cell of a column is a whole sequence of characters."""
    if column.texts is None:
        return False
    cells = [cell for row in range(0, len(column), len(column) // 300 + 1) if (cell := column.shown(row))]
    return bool(cells) and median(map(len, cells)) >= 10 and are_runs(cells)


def unwrapped(text: str) -> str | None:
    """An array as Python, JSON or R prints it, with a line for each innermost list; or a run without its quotes."""
    start = text[:100].lstrip()
    if start.startswith("[1] "):
        return " ".join(re.sub(r"\[\d+\]", "", text).split())
    if re.match(r"(array\()?\[", start) and re.search(r"[^\s\[\]][,\s]+[^\s\[\]]", start):
        rows = [" ".join(row.split()) for row in re.findall(r"\[([^\[\]]*)\]", text)]
        if not re.sub(r"array\(|dtype=\S+|[\s\[\],)]+", "", re.sub(r"\[[^\[\]]*\]", "", text)):
            if "..." in text:
                raise ValueError("it is a printed array with its middle left out (...); save the array itself")
            return "\n".join(rows)
    if start[:1] in ("'", '"') and text.count(start[0]) == 2 and text.rstrip().endswith(start[0]):
        return text.replace(start[0], "")
    return None


def without_captions(rows: list[Row], notes: list[str]) -> list[Row]:
    """Drop short rows at the top and at the bottom that are largely made of symbols found nowhere else."""
    return _below_caption(_below_caption(rows, notes)[::-1], notes)[::-1]


def _below_caption(rows: list[Row], notes: list[str]) -> list[Row]:
    for start in range(min(_CAPTION_LINES, len(rows) - 1), 0, -1):
        if all(len(row) <= _CAPTION_LENGTH for row in rows[:start]) and _are_strange(
            rows[:start], rows[start : start + 1000]
        ):
            caption = rows[0] if isinstance(rows[0], str) else " ".join(rows[0])
            notes.append(f"Skipped the caption {caption.strip()[:40]!r}.")
            return rows[start:]
    return rows


def _are_strange(rows: list[Row], below: list[Row]) -> bool:
    """Whether a third of each row is words above numbers, or symbols that the rows below never have."""
    below = [row for row in below if len(row) > _CAPTION_LENGTH] or below
    if not isinstance(rows[0], str) and all(NUMBER.fullmatch(row[-1].strip()) for row in below):
        return all(sum(not re.match(r"\W*\d|NA$", token) for token in row) > len(row) / 3 for row in rows)
    counts = Counter(symbol for row in below for symbol in row[:20_000])
    # By Good and Turing, the symbols seen once tell how often a new one turns up in the data themselves.
    settled = sum(count == 1 for count in counts.values()) < counts.total() / 50
    return settled and all(sum(symbol not in counts for symbol in row) > len(row) / 3 for row in rows)


def without_labels(rows: list[list[str]], notes: list[str]) -> list[list[str]]:
    """Drop a top row that numbers the steps, and a first column that names the trials."""
    if len(rows) > 2 and _numbers_the_steps(rows[0]) and not _numbers_the_steps(rows[1]):
        notes.append("Skipped the top row, which numbers the steps.")
        rows = rows[1:]
    names, symbols = {row[0] for row in rows}, {token for row in rows for token in row[1:]}
    repeating = len(symbols) < sum(map(len, rows)) / 10
    named = not any(NUMBER.fullmatch(name.strip()) for name in names) and all(map(NUMBER.fullmatch, list(symbols)[:20]))
    if len(names) == len(rows) > 1 and len(names - symbols) > len(rows) / 2 and (repeating or named):
        notes.append("Skipped the first column, which names the trials.")
        rows = [row[1:] for row in rows if len(row) > 1]
    return rows


def _numbers_the_steps(row: list[str]) -> bool:
    cells = [cell.strip() for cell in row[1:]]
    return len(cells) > 2 and cells[0].isdecimal() and cells == [str(int(cells[0][:9]) + i) for i in range(len(cells))]


def _as_trials(rows: Sequence[object]) -> str:
    return f", with the {len(rows):,} lines as trials" if len(rows) > 1 else ""
