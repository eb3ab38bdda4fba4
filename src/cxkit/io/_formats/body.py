"""What a table's rows of data look like, and so which rows are titles, names, totals or notes."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from statistics import median_high

from cxkit.io._cells.dates import is_date
from cxkit.io._cells.labels import tidy
from cxkit.io._cells.missing import is_blank, is_code
from cxkit.io._cells.numbers import NUMBER
from cxkit.io._table import name_key

Row = list[str]
#: A header, with its titles and units, lies within this many rows, and so do footnotes from the end.
MARGIN = 100
#: So many full rows of numbers in a row are data. Pairs of a name and a number may go on three times as long.
_DATA_RUN = 4
_NUMERIC = re.compile(r"[-+(<>~]{0,2} ?([A-Z]{0,2}[$€£¥₹] ?-?)?[.,]?\d|[-+]?inf(inity)?$", re.IGNORECASE)
_SUMMARY = re.compile(
    r"((grand )?totals?|summe?|gesamt|annual|mean|average|avg|median|std|sd|stdev|min|max|minimum|maximum|count)\W?",
    re.IGNORECASE,
)


class Body:
    """From a `sample` of the rows, whose first half may be titles."""

    def __init__(self, sample: list[Row]) -> None:
        self.sample, self.rows = sample, sample[len(sample) // 2 :]
        #: The usual number of cells, with and without the empty ones at the end.
        self.width, self.filled = median_high(map(len, self.rows)), median_high(map(filled_width, self.rows))
        #: The columns of numbers and dates.
        self.numeric = [j for j in range(self.width) if _is_numeric([row[j] for row in self.rows if j < len(row)])]

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(cell.strip().casefold() for row in self.sample for cell in row)

    def tally(self, row: Row) -> tuple[list[int], list[int]]:
        """Of the numeric columns, those where the row has a number, and those where it has a word."""
        cells = {j: cell for j in self.numeric if j < len(row) and not is_blank(cell := tidy(row[j]))}
        numbers = [j for j, cell in cells.items() if _looks_numeric(cell)]
        return numbers, sorted(cells.keys() - numbers)

    def is_new(self, row: Row) -> bool:
        """Whether nothing in a row occurs in another."""
        own = Counter(cell.strip().casefold() for cell in row if cell.strip())
        return all(self.counts[cell] <= count for cell, count in own.items())

    def is_known(self, cell: str) -> bool:
        """Whether a cell is one of the labels that recur."""
        return bool(cell.strip()) and self.counts[cell.strip().casefold()] > 2

    def is_full(self, row: Row) -> bool:
        return len(row) >= min(self.filled, 2) and len(row) > self.filled / 2


def filled_width(row: Row) -> int:
    if row and row[-1].strip():
        return len(row)
    return next((j + 1 for j in reversed(range(len(row))) if row[j].strip()), 0)


def find_header(rows: list[Row], body: Body, wanted: set[str], *, tabular: bool) -> tuple[int | None, int]:
    """Which of the first `rows` is the header, if any, and which is the first of the data.

    `wanted` are the keys of the names that the user gave. `tabular` says that such files usually have a header.
    """

    def is_wanted(i: int) -> bool:
        return i < len(rows) and not wanted.isdisjoint(map(name_key, rows[i]))

    def merit(i: int) -> tuple[bool, bool, int, int]:
        names = set(map(name_key, rows[i])) - {""}
        # Of equals, a table's units follow its names, but a single column's title comes before its name.
        return (
            is_wanted(i),
            body.filled - 1 <= len(rows[i]) <= body.width + 1,
            min(len(names), body.filled),
            -i if body.filled > 1 else i,
        )

    start = _after_words(rows, body) if body.numeric else _after_names(rows, body, tabular)
    if is_wanted(start) and not any(map(is_wanted, range(start))):
        start += 1
    header = max(range(max(start - 3, 0), start), key=merit, default=None)
    if header is None or body.filled == 1 or is_wanted(header):
        return header, start
    names = filled_width(rows[header])
    if names == 1:  # R's header over row names and one column, or else a title
        is_header = (
            body.filled == 2 and " " not in rows[header][0].strip() and rows[min(start, len(rows) - 1)][0] in "01"
        )
    else:
        is_header = names >= min(body.filled - 1, 2 + body.filled // 2)
    return (header if is_header else None), start


def count_footer(rows: Iterable[Row], body: Body) -> int:
    """How many `rows`, which run from the last upwards, are totals or notes."""
    count = 0
    for row in rows:
        if not _is_footer(row, body, above_footer=count > 0):
            break
        count += 1
    return count


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _looks_numeric(cell: str) -> bool:
    """Such as 12 kg, but not "2020 report"."""
    return bool(_NUMERIC.match(cell) and not re.search(r"\d.*[^\W\d]{4}", cell[:100])) or is_date(cell)


def _is_numeric(cells: list[str]) -> bool:
    present = [cell for cell in map(tidy, cells[:: len(cells) // 12 + 1]) if not is_blank(cell)]
    return sum(map(_looks_numeric, present)) > 0.6 * len(present)


def _after_words(rows: list[Row], body: Body) -> int:
    """Where the data start in a table with numbers: after the last row of names that has no data above it."""
    start, run, named = 0, 0, False
    for i, row in enumerate(rows):
        numbers, words = body.tally(row)
        is_detail = (
            not named and _filled(row) <= min(2, body.filled / 2) and bool(words or not numbers)
        )  # such as a name and its value
        if is_detail or not (body.is_full(row) or (named and numbers)):
            start, run = i + 1, 0
        elif words and not numbers and not (run and body.filled == 1):
            # A word beside a known label is a slip in a row of data.
            if named and any(body.is_known(cell) for j, cell in enumerate(row) if j not in body.numeric):
                break
            start, run, named = i + 1, 0, named or _filled(row) >= body.filled * 0.7
        elif numbers and not named and _are_numbered_names(row, numbers, words, body):
            start, run, named = i + 1, 0, _filled(row) >= body.filled * 0.7
        elif (run := run + 1) >= (_DATA_RUN if body.filled > 2 or named else 3 * _DATA_RUN):
            break
    return start


def _are_numbered_names(row: Row, numbers: list[int], words: list[int], body: Body) -> bool:
    """Names may be numbers, such as ages or years, or dates. Then they count up, and are unlike the cells below."""
    cells = [tidy(row[j]) for j in numbers]
    are_whole = all(cell.isdecimal() and len(cell) < 9 for cell in cells)
    steps = {int(b) - int(a) for a, b in pairwise(cells)} if are_whole else set()
    counts_up = len(steps) == 1 and min(steps) > 0
    below = [other[j].strip() for other in body.rows for j in numbers if j < len(other)]
    if len(cells) > 1 and all(map(is_date, cells)):
        return not any(map(is_date, below[:50]))
    if words:
        return words[0] == body.numeric[0] or (counts_up and len(cells) > 2)
    if not row[0].strip() and 0 in body.numeric:  # pandas leaves the corner above its index empty
        return counts_up or cells == ["0"]
    labelled = any(cell.strip() for j, cell in enumerate(row) if j not in body.numeric)
    if not counts_up or (len(cells) == 2 and not labelled):
        return False
    among_fractions = sum(not cell.lstrip("-").isdecimal() for cell in below) > len(below) / 2
    among_labels = len(set(below)) < len(below) / 4 and len(set(cells) - set(below)) > len(cells) / 2
    return among_fractions or among_labels or (labelled and len(cells) > 3)


def _after_names(rows: list[Row], body: Body, tabular: bool) -> int:
    """Where the data start in a table of labels: after the rows whose cells never occur again."""
    new = [body.is_new(row) for row in rows]
    leading = new.index(False) if False in new else 0
    if body.filled > 1:
        full = next((i for i, row in enumerate(rows) if filled_width(row) >= body.filled), 0)
        return full + (full < leading or (tabular and new[full]))
    # One column: titles of several words, and then a name. Elsewhere than in a CSV that could be a rare first symbol.
    names = [row[0].strip() for row in rows[: max(leading, new[0])]]
    lone = len(rows) >= 20 and sum(new[len(names) : -1]) <= (len(body.sample) > len(rows)) * len(rows) / 50
    if not names or not (tabular and lone if len(names[0]) < 2 else tabular or lone):
        return 0
    return next((i + 1 for i, name in enumerate(names) if " " not in name and tidy(name)), len(names))


def _is_footer(row: Row, body: Body, *, above_footer: bool) -> bool:
    cells = [tidy(cell) for cell in row if cell.strip()]
    if not cells or (body.is_known(cells[0]) and not NUMBER.fullmatch(cells[0])):
        return above_footer and not cells
    # In a text of many words, one more is no total and no note.
    is_regular = bool(body.numeric) or len(body.counts) < len(body.sample) * body.filled / 4
    if _SUMMARY.fullmatch(cells[0]) and body.counts[cells[0].casefold()] <= 1:
        return is_regular or body.filled > 1
    numbers, words = body.tally(row)
    if body.filled == 1 or not body.numeric:
        is_wordy = len(row[0].split()) > 2 or ": " in row[0] or (body.filled > 1 and len(cells) == 1)
        return is_wordy and is_regular and not numbers and body.is_new(row)
    if len(cells) == 1 and NUMBER.fullmatch(cells[0]):  # the code for a missing value, declared
        return above_footer or is_code(float(cells[0]))
    if numbers:
        return words[:1] == [0]
    return bool(words) or not body.is_full(row[: filled_width(row)])
