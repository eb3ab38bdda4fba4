"""What the first lines of a text show: its comments, its separator, and its cells."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import filterfalse, takewhile
from statistics import median

import numpy as np

from cxkit._core.results.style import counted
from cxkit.io._cells.dates import is_date
from cxkit.io._cells.missing import is_blank
from cxkit.io._cells.numbers import parse_numbers
from cxkit.io._formats.stream import Text
from cxkit.io._layout import Layout, ambiguous

#: Of a longer line, only the start is looked at.
LONGEST = 200_000
#: The number of lines from which the separator and the columns are judged.
_SAMPLE = 120
#: And the number of cells in each, where not all are needed.
_CELLS = 200
#: A Markdown code fence, and Excel's hint of the separator.
_FRAMING = r"(?:```\w*|\"?sep=.\"?) *$"
_ENDS_AS_DATE = re.compile(
    r"(:\d\d([.,]\d+)?( ?[AP]M)?( ?[-+]\d\d:?\d\d|Z| [A-Z]{2,4}T| UTC)?|^\w+,? \w+,? \d{4}|^[^\W\d]+ \d+|^\d{4} Q\d)$"
)
_QUOTED = re.compile(r'"([^"]*)"')
_CELL_ERROR = r"#(?:N/A|NV\b|[A-Z/0]+[!?])"


@dataclass
class Lines:
    """A text below its first `skip` lines. `head` has the lines of data in its first block."""

    text: Text
    skip: int
    separator: str | None = None

    def __post_init__(self) -> None:
        lines = self.text.head.split("\n")[self.skip :]
        marks = "".join(mark for mark in "#%" if mark not in self.text.head or not _is_symbol(mark, lines))
        comment = rf"|(?!{_CELL_ERROR})\"?[{marks}].*" if marks else ""
        #: The lines that are no data, and the characters of which each has one.
        self.comment, self.comment_marks = re.compile(rf"(?m)^[ \t]*(?:{_FRAMING}{comment})"), marks + "`="
        self.head = self._of_data(lines, self.text.head)
        #: Lines from all over the head, and its last.
        self.sample = [line[:LONGEST] for line in self.head[-1 :: -(len(self.head) // _SAMPLE + 1)]][::-1]

    @property
    def count(self) -> float:
        """About how many lines of data there are."""
        return len(self.head) * (1 if self.text.is_short else self.text.size / len(self.text.head))

    def every(self, notes: list[str]) -> list[str]:
        whole = self.text.whole()
        filled = list(filter(str.strip, whole.split("\n")[self.skip :]))
        data = self._of_data(filled, whole)
        if len(data) < len(filled):
            notes.append(f"Skipped {counted(len(filled) - len(data), 'comment line')}.")
        return data

    def _of_data(self, lines: list[str], text: str) -> list[str]:
        filled = list(filter(str.strip, lines))
        return (
            list(filterfalse(self.comment.match, filled))
            if any(mark in text for mark in self.comment_marks)
            else filled
        )


def _is_symbol(mark: str, lines: list[str]) -> bool:
    """Whether a mark that begins lines is one of the symbols, as in #..#, or begins labels, as in #ff0000."""
    marked = [line.strip() for line in lines if mark in line and line.lstrip(' \t"').startswith(mark)]
    marked = [line for line in marked if not re.match(_CELL_ERROR, line)]
    if not marked:
        return False
    rest = [line for line in lines[:2000] if line.strip() and not line.lstrip(' \t"').startswith(mark)]
    used, others = set("".join(marked)), set("".join(rest))
    if not rest:
        return len(marked[0]) > 4 * len(used)
    alone = used <= {mark, " "} and len(marked) > 2 and len(rest[0].strip()) == 1
    heads = {re.split(r"[,;\t]", line)[0] for line in marked}
    labels = len(heads) <= len(marked) / 4 and all(re.fullmatch(r".\w+", head) for head in heads)
    numbered = len(marked) > len(rest) and all(re.fullmatch(r".\d+", head) for head in heads)
    return alone or labels or numbered or (mark in others and used <= others)


def split(line: str, separator: str | None) -> list[str]:
    """A line's cells, without their quotes."""
    if '"' in line and line.count('"') % 2 == 0:
        line = line.replace("\t", " ").strip() if separator in (" ", None) else line
        try:
            return next(csv.reader([line], delimiter=separator or "\0", skipinitialspace=True))
        except csv.Error as error:
            raise ValueError(f"it has a quoted cell that cannot be read ({error})") from None
    return [line.strip()] if separator is None else parted(line).split() if separator == " " else line.split(separator)


def parted(text: str) -> str:
    """With a space where, in columns of fixed width, a negative number has run into the one before: 0.5-99.9."""
    return re.sub(r"(\.\d+)(?=-\d+\.\d)", r"\1 ", text) if "-" in text else text


def find_separator(lines: Lines, layout: Layout, *, tabular: bool) -> str | None:
    """None if there is one value a line. `tabular` says that the file's name is a table's."""
    sample, top = (
        [_QUOTED.sub(_without_marks, line[:LONGEST]).strip(" ") for line in some]
        for some in (lines.sample, lines.head[:20])
    )

    def agreeing(separator: str) -> int:
        """The number of lines, the header among them, that have the usual number of cells."""
        return Counter(line.count(separator) for line in top + sample if separator in line).most_common(1)[0][1]

    marks = [mark for mark in "\t;|," if _is_usual(mark, sample, top[0]) and _separates(mark, sample, tabular)]
    # Tabs and semicolons are seldom anything else, so they win unless the header has only the other mark.
    best = marks[0] if marks else None
    if (
        "," in marks[1:]
        and agreeing(",") > agreeing(marks[0])
        and any("," in line and marks[0] not in line for line in top)
    ):
        best = ","
    names_two = "," in top[0] and not re.match(r"\W*\d", top[0]) and not is_date(top[0])
    if best == "," and not names_two and _is_one_value(sample[len(sample) // 4 :], ","):
        return None
    if best in (",", None) and _is_usual(",", sample, "", least=0.3) and _are_decimal_commas(sample, top, layout):
        return (
            " "
            if any(" " in line for line in sample[len(sample) // 2 :]) and not _is_one_value(sample[-20:], " ")
            else None
        )
    return best or (" " if _is_usual(" ", sample, "") and _separates(" ", sample, tabular) else None)


def _without_marks(quoted: re.Match[str]) -> str:
    return '"' + re.sub(r"[\s;,|]", "_", quoted[1]) + '"'


def _is_usual(mark: str, sample: list[str], first: str, least: float = 0.6) -> bool:
    """Lines count by their length, so that a title does not outvote one long line. Rows may drop their last tabs."""
    fraction = sum(len(line) for line in sample if mark in line.strip()) / max(sum(map(len, sample)), 1)
    return fraction >= (least / 2 if mark in "\t;" and mark in first.strip() else least)


def _separates(separator: str, sample: list[str], tabular: bool) -> bool:
    rows = [line.split() if separator == " " else line.split(separator) for line in sample]
    cells, widths = [cell.strip() for row in rows for cell in row[: 10 * _CELLS]], Counter(map(len, rows))
    repeats = len(set(cells)) <= len(cells) / 2
    regular = len(sample) > 2 and widths.most_common(1)[0][1] >= 0.8 * len(sample)
    if separator == "|":  # or else it is a symbol
        return (regular and len(set(cells)) > 10) or (all(cells) and (regular or repeats))
    if separator == " ":  # or else these are labels of several words
        if _is_one_value(sample[len(sample) // 4 :], " "):
            return False
        numbers = not np.isnan(parse_numbers(rows[len(rows) // 2][:_CELLS], None).values).any()
        long = median(widths.elements()) >= 4 or len(sample) <= 2
        labels = (tabular and not sample[-1].startswith('"')) or len(set(sample)) <= len(sample) / 2
        return long or numbers or (regular and not labels) or (regular and is_date(sample[-1]))
    is_prose = not (tabular or regular or repeats) and sum(" " in cell for cell in cells) >= len(cells) / 2
    return separator == "\t" or not is_prose


def _is_one_value(lines: list[str], mark: str) -> bool:
    """Whether each line, for all its spaces or commas, is one date, or one number with a unit or grouped digits."""
    if all(is_date(line) and _ENDS_AS_DATE.search(line) for line in lines):
        return True
    values, unit, _ = parse_numbers(lines, ".")
    if np.isnan(values).mean() > 0.1 or (
        mark == "," and any(re.search(r",(\d{1,2}|\d{4,})(\D*$)", line) for line in lines)
    ):
        return False
    # Two columns would stand in every line, and the second would not be padded with zeros.
    return bool(unit) or len({line.count(mark) for line in lines}) > 1 or any(f"{mark}00" in line for line in lines)


def _are_decimal_commas(sample: list[str], top: list[str], layout: Layout) -> bool:
    """Whether lines such as 16,0 or 1,5 2,5 hold decimals, and not cells parted by commas."""
    body = sample[len(sample) // 4 :]
    cells = [cell for line in body for cell in re.sub(r" (?=[%€])", "", line).split()[:_CELLS]]
    words, others = [cell for cell in cells if "," in cell], [cell for cell in cells if "," not in cell]
    numbers = parse_numbers(words, ",")
    if not words or np.isnan(numbers.values).mean() > 0.1 or any(re.search(",.*[,.]", word) for word in words):
        return False
    if sum(not (re.match(r"\W*\d", cell) or is_blank(cell)) for cell in others) > len(cells) / 10:
        return False
    headings = list(takewhile(lambda line: not re.match(r"\W*\d", line), top))
    if layout.decimal == "," or numbers.unit:
        return not (numbers.unit and headings and "," in headings[-1])
    if headings and re.search(r"\S ?,\S|^\S+, \S+$", headings[-1]):
        return False
    return len(words) > 1 if len(cells) > 1.5 * len(body) else _is_one_column(words, len(body), headed=bool(headings))


def _is_one_column(words: list[str], n_lines: int, *, headed: bool) -> bool:
    """Whether lines of two whole numbers with a comma between, under a header of one name or none, are decimals."""
    wholes, _, places = zip(*(word.partition(",") for word in words), strict=True)
    counts_rows = all(map(str.isdecimal, wholes)) and len(wholes) > 3 and (np.diff(list(map(float, wholes))) > 0).all()
    is_dated = all(re.fullmatch(r"(1[5-9]|20)\d\d,[0-5]?\d", word) for word in words)
    is_padded = any(re.match(r"0\d", text) for text in places) or "-0" in wholes
    uses_all_digits = len(set(places)) > 8
    if (is_padded and not is_dated) or (headed and (uses_all_digits or not counts_rows)) or len(words) < 0.97 * n_lines:
        return True
    # One decimal place uses all ten digits alike, and so may a second column.
    if uses_all_digits and not counts_rows and (set(map(len, places)) == {1} or median(map(len, places)) > 5):
        readings = {"one column": Layout(decimal=","), "two": Layout(separator=",")}
        raise ambiguous(f"the comma in {words[0]!r} may mark decimals or part two columns", readings)
    return False
