"""One column of a table, and the ways in which it can be seen: as numbers, labels or dates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cxkit._core.data.kinds import is_fractional
from cxkit._core.data.labels import code_dtype, label, label_rows
from cxkit._core.types import Array
from cxkit.io._cells import dates
from cxkit.io._cells.dates import Dates
from cxkit.io._cells.labels import tidy
from cxkit.io._cells.missing import is_blank, is_marker
from cxkit.io._cells.numbers import Numbers, parse_numbers

#: What a column holds is judged from this many cells.
GLANCE = 60


@dataclass(eq=False)
class Column:
    """`cells` are numbers, dates or booleans; or, for text, each row's index into the distinct `texts`.

    A `categorical` column was declared to hold labels. `decimal` is the decimal mark of its file, if that is known.
    """

    name: str
    cells: Array
    texts: list[str] | None = None
    unit: str = ""
    categorical: bool = False
    decimal: str | None = None
    _dates: dict[bool | None, Dates] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of_text(cls, name: str, cells: Sequence[str], decimal: str | None = None) -> "Column":
        index = {text: code for code, text in enumerate(dict.fromkeys(cells))}
        codes = np.fromiter(map(index.__getitem__, cells), code_dtype(len(index)), len(cells))
        return cls(name, codes, list(map(tidy, index)), decimal=decimal)

    def __len__(self) -> int:
        return len(self.cells)

    def take(self, rows: Array | slice) -> "Column":
        return replace(self, cells=self.cells[rows])

    @cached_property
    def sample(self) -> list[str]:
        """Some of the cells that are not empty, as text."""
        if self.texts is not None:
            return [text for text in self.texts[:: len(self.texts) // GLANCE + 1] if not is_blank(text)]
        some = self.cells[:: len(self) // GLANCE + 1]
        return [str(cell).removesuffix(".0") for cell in some[some == some].tolist()]

    @cached_property
    def is_empty(self) -> bool:
        if self.texts is not None:
            return all(map(is_marker, self.texts))
        return not self.sample and not (self.cells == self.cells).any()

    @property
    def blank(self) -> Array:
        """Marks the cells that are empty, or marked as missing."""
        if self.texts is None:
            return np.asarray(self.cells != self.cells)
        return np.array(list(map(is_marker, self.texts)))[self.cells]

    @cached_property
    def parsed(self) -> Numbers:
        """The number that each of the texts stands for."""
        return parse_numbers(self.texts or [], self.decimal)

    @cached_property
    def numbers(self) -> Array | None:
        """The cells as numbers with NaN at the gaps, or None if there are words among them."""
        if self.texts is None:
            return self.cells if self.cells.dtype.kind in "iuf" and not self.categorical else None
        if self.categorical or not self.sample or np.isnan(parse_numbers(self.sample, self.decimal).values).any():
            return None
        words = (self.texts[i] for i in np.flatnonzero(np.isnan(self.parsed.values)))
        return self.parsed.values[self.cells] if all(map(is_blank, words)) else None

    @cached_property
    def is_whole(self) -> bool:
        if self.numbers is None or self.numbers.dtype.kind != "f":
            return self.numbers is not None
        return not any(is_fractional(part[part == part]) for part in (self.numbers[:GLANCE], self.numbers))

    @cached_property
    def is_words(self) -> bool:
        """Whether it holds labels that are no numbers. A stray word among numbers is an error, and no label."""
        if self.texts is None or self.categorical:
            return self.cells.dtype.kind == "b" or self.categorical
        numeric = ~np.isnan(parse_numbers(self.sample, self.decimal).values)
        return self.numbers is None and not (numeric.sum() > GLANCE / 3 and numeric.mean() > 0.5) and not self.is_dated

    @cached_property
    def is_dated(self) -> bool:
        if self.texts is None:
            return self.cells.dtype.kind == "M"
        return self._mostly(dates.is_date)

    @cached_property
    def is_time_of_day(self) -> bool:
        return self.cells.dtype.kind == "m" or (self.texts is not None and self._mostly(dates.is_time_of_day))

    @cached_property
    def is_dated_in_digits(self) -> bool:
        return len(set(map(len, self.sample))) == 1 and all(map(dates.is_date_in_digits, self.sample))

    @cached_property
    def codes(self) -> Array:
        """Equal cells have equal codes, numbered in their order of appearance. An empty cell has -1."""
        if self.texts is None:
            present = self.cells == self.cells
            keys = label(
                self.cells[present].view(np.int64) if self.cells.dtype.kind in "Mm" else self.cells[present], ""
            )[0]
        else:
            index: dict[str, int] = {}
            keys = np.array([index.setdefault(t.casefold() if len(t) > 2 else t, len(index)) for t in self.texts])
            present = np.array([text != "" for text in self.texts])[self.cells]
            keys = keys[self.cells[present]]
        codes = np.full(len(self), -1)
        codes[present] = renumbered(keys)
        return codes

    @cached_property
    def n_distinct(self) -> int:
        return 0 if self.is_empty else int(self.codes.max()) + 1

    def dates(self, dayfirst: bool | None) -> Dates:
        """The cells as dates, or as times of day."""
        if dayfirst not in self._dates:
            self._dates[dayfirst] = found = self._read_dates(dayfirst)
            self._dates[found.dayfirst] = found
        return self._dates[dayfirst]

    def shown(self, row: int) -> str:
        return str(self.cells[row]).removesuffix(".0") if self.texts is None else self.texts[self.cells[row]]

    def _read_dates(self, dayfirst: bool | None) -> Dates:
        if self.cells.dtype.kind in "Mm":
            return Dates(dates.seconds_of(self.cells), local=self.unit != "UTC")
        if self.texts is None:
            distinct, rows = np.unique(self.cells, return_inverse=True)
            texts = [str(cell).removesuffix(".0") for cell in distinct.tolist()]
        else:
            texts, rows = self.texts, self.cells
        if self.is_time_of_day:
            return Dates(dates.parse_times_of_day(texts)[rows], local=False)
        found = dates.parse_dates(texts, dayfirst)
        return found._replace(seconds=found.seconds[rows])

    def _mostly(self, test: Callable[[str], bool]) -> bool:
        return not self.categorical and sum(map(test, self.sample)) > 0.9 * len(self.sample)


def renumbered(keys: Array) -> Array:
    """Integers, numbered from 0 in their order of appearance."""
    return np.asarray(label_rows([keys])[0], np.int64)
