"""From text to its lines of data, without comments, titles or the punctuation of a pasted array."""

import re
import unicodedata
from collections import Counter
from typing import TypeVar

from cxkit._core.results.style import counted

Row = TypeVar("Row", str, list[str])
_CELL_ERROR = re.compile(r"\s*#(N/A|[A-Z/0]+[!?])")


def data_lines(text: str, notes: list[str], *, verbatim: bool) -> tuple[list[str], list[str]]:
    """The lines of data, and the comments above them. `verbatim` keeps brackets and quotes."""
    text = _plain(text).strip("\n")
    lines = (text if verbatim else _unwrapped(text)).split("\n")
    filled = list(filter(str.strip, lines))
    if 1 < len(lines) - len(filled) < len(filled) / 2 and len(filled[-1]) < 30:
        notes.append(f"Skipped {len(lines) - len(filled):,} empty lines; write NA where a value is missing.")
    lines, comments = _without_comments(filled, notes) if any(mark in text for mark in "#%`=") else (filled, [])
    if not lines:
        raise ValueError("it holds no data")
    return lines, comments


def _plain(text: str) -> str:
    """One kind of line end, space and accent, and nothing that cannot be seen."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\x1b" in text:
        text = re.sub(r"\x1b\[[\d;]*m", "", text)
    if not text.isascii():
        text = re.sub(r"[^\S\n\t ]", " ", re.sub("[\u200b\ufeff]", "", unicodedata.normalize("NFC", text)))
    return text


def _unwrapped(text: str) -> str:
    """An array as Python, JSON or R prints it, with a line for each innermost list; or a run without its quotes."""
    start = text[:100].lstrip()
    if re.match(r"\[1\] ", start):
        return " ".join(re.sub(r"\[\d+\]", "", text).split())
    if re.match(r"(array\()?\[", start) and re.search(r"[^\s\[\]][,\s]+[^\s\[\]]", start):
        rows = [" ".join(row.split()) for row in re.findall(r"\[([^\[\]]*)\]", text)]
        if not re.sub(r"array\(|dtype=\S+|[\s\[\],)]+", "", re.sub(r"\[[^\[\]]*\]", "", text)):
            if "..." in text:
                raise ValueError("it is a printed array with its middle left out (...); save the array itself")
            return "\n".join(rows)
    if start[:1] in ("'", '"') and text.count(start[0]) == 2 and text.rstrip().endswith(start[0]):
        return text.replace(start[0], "")
    return text


def _without_comments(lines: list[str], notes: list[str]) -> tuple[list[str], list[str]]:
    """Also gives the comments above the data. A mark that serves as a symbol, as in #..#, starts no comment."""
    framing = re.compile(r"```\w*|sep=.")
    lines = [line for line in lines if not (("`" in line or "=" in line) and framing.fullmatch(line[:20].strip(" ")))]
    comments: list[str] = []
    for mark in "#%":
        is_marked = [mark in line and line.lstrip()[0] == mark and not _CELL_ERROR.match(line) for line in lines]
        marked = [line for line, flag in zip(lines, is_marked, strict=True) if flag]
        if not marked:
            continue
        rest = [line for line, flag in zip(lines, is_marked, strict=True) if not flag]
        used, others = set("".join(marked[:1000])), set("".join(rest[:1000]))
        if rest:
            alone = used <= {mark, " "} and len(marked) > 2 and len(rest[0].strip()) == 1
            heads = {re.split(r"[,;\t]", line.strip())[0] for line in marked}
            labels = len(heads) <= len(marked) / 4 and all(re.fullmatch(r".\w+", head) for head in heads)
            symbol = alone or labels or (mark in others and used <= others)
        else:
            symbol = len(marked[0]) > 4 * len(used)
        if not symbol:
            notes.append(f"Skipped {counted(len(marked), 'comment line')}.")
            lines, comments = rest, lines[: is_marked.index(False)] if rest and is_marked[0] else comments
    return lines, comments


def without_titles(rows: list[Row], notes: list[str]) -> list[Row]:
    """Drop short rows at the top and at the bottom that are largely made of symbols found nowhere else."""
    return _below_titles(_below_titles(rows, notes)[::-1], notes)[::-1]


def _below_titles(rows: list[Row], notes: list[str]) -> list[Row]:
    for start in range(min(3, len(rows) - 1), 0, -1):
        if all(len(row) <= 120 for row in rows[:start]):
            body = [row for row in rows[start : start + 1000] if len(row) > 120] or rows[start : start + 1000]
            counts = Counter(symbol for row in body for symbol in row[:20_000])
            settled = sum(count == 1 for count in counts.values()) < counts.total() / 50
            if settled and all(sum(symbol not in counts for symbol in row) > len(row) / 3 for row in rows[:start]):
                title = rows[0] if isinstance(rows[0], str) else " ".join(rows[0])
                notes.append(f"Skipped the caption {title.strip()[:40]!r}.")
                return rows[start:]
    return rows


def without_labels(rows: list[list[str]], notes: list[str]) -> list[list[str]]:
    """For rows of tokens that are trials: drop a top row that numbers the steps, and a first column of names."""
    if len(rows) > 2 and len(set(rows[0])) == len(rows[0]) > 2 * len({token for row in rows[1:] for token in row[1:]}):
        notes.append("Skipped the top row, which numbers the steps.")
        rows = rows[1:]
    names, symbols = {row[0] for row in rows}, {token for row in rows for token in row[1:]}
    repeating = len(symbols) < sum(map(len, rows)) / 10
    if len(names) == len(rows) > 1 and len(names - symbols) > len(rows) / 2 and repeating:
        notes.append("Skipped the first column, which names the trials.")
        rows = [row[1:] for row in rows if len(row) > 1]
    return rows
