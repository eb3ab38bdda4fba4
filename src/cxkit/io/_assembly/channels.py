"""Reads the columns of values as the layout says, and records in it the missing-value codes that were found."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cxkit._core.data.kinds import FEW_LEVELS
from cxkit.io._assembly.kind import kind_of
from cxkit.io._assembly.recording import Recording
from cxkit.io._assembly.timeline import Timeline
from cxkit.io._cells.column import Column
from cxkit.io._cells.values import Values, as_integers, values_of
from cxkit.io._layout import Code, Layout, several
from cxkit.io._table import Table


@dataclass
class Channels:
    table: Table
    layout: Layout
    found: dict[Column, Values] = field(default_factory=dict)

    def values(self, column: Column, notes: list[str]) -> Values:
        if column.cells.dtype.kind in "Mm":
            raise ValueError(f"{column.name!r} holds times; give --as events to count them in bins")
        if column not in self.found:
            found = values_of(column, self._codes_for(column), self.layout.kind, notes)
            self.found[column] = found._replace(data=as_integers(found.data)) if self.table.source == "text" else found
        return self.found[column]

    def recording(
        self, column: Column, timeline: Timeline, shell: Recording, notes: list[str], *, timed: bool
    ) -> Recording:
        """The `shell`, filled with one column. If that is `timed`, it cannot itself be the times of events."""
        values, asked = self.values(column, notes), self.layout.kind or ("symbols" if column.categorical else None)
        if asked is None and self.table.source == "signal" and len(np.unique(column.cells[:10_000])) > FEW_LEVELS:
            asked = "measurements"
        data = timeline.place(values.data)
        kind = kind_of(data, asked, notes, timed=timed)
        units = {column.name: values.unit} if values.unit else {}
        return replace(shell, data=data, kind=kind, notes=tuple(notes), name=column.name, units=units)

    def each(self, columns: list[Column], timeline: Timeline, shell: Recording) -> tuple[Recording, ...]:
        """A recording for each column of a table, under a name of its own. Words are symbols whatever was asked."""
        titles, channels = Counter(column.name for column in columns), []
        for column in columns:
            reader = replace(self, layout=replace(self.layout, kind="symbols")) if column.is_words else self
            try:
                channel = reader.recording(column, timeline, shell, [], timed=True)
            except ValueError as error:
                raise ValueError(f"in column {column.name!r}, {error}") from None
            if titles[column.name] > 1 and column in self.table.columns:
                channel = replace(channel, name=f"{column.name} ({self.table.columns.index(column) + 1})")
            channels.append(channel)
        return tuple(channels)

    def as_it_stands(self, time: list[Column]) -> Any:
        """The whole table, with its gaps and its dates read. A column that cannot be read stays as it was typed."""
        import pandas as pd

        cells = {}
        for j, column in enumerate(self.table.columns):
            cells[j] = column.cells if column.texts is None else np.array(column.texts, object)[column.cells]
            if column in time and column.texts is not None and column.is_dated:
                cells[j] = pd.to_datetime(
                    np.rint(column.dates(self.layout.dayfirst).seconds * 1e6), unit="us"
                ).to_numpy()
            elif column.cells.dtype.kind not in "Mm":
                with suppress(ValueError):
                    cells[j] = (self.found.get(column) or values_of(column, [], None, [])).data
        return pd.DataFrame(cells, copy=False).set_axis([column.name for column in self.table.columns], axis=1)

    def settled(self) -> Layout:
        """The layout with the codes that were found. One that is data in another column is tied to its own."""
        if self.layout.missing is not None:
            return self.layout
        stated: dict[Any, None] = {}
        for column, values in self.found.items():
            for code in values.codes:
                others = (other.data for other in self.found.values() if code not in other.codes)
                is_shared = any(data.dtype.kind in "iuf" and (data == code).any() for data in others)
                number = int(code) if code.is_integer() and abs(code) < 1e15 else float(f"{code:.7g}")
                owner = self.table.reference(column) if column in self.table.columns else column.name
                stated[(owner, number) if is_shared else number] = None
        return replace(self.layout, missing=tuple(stated) or None)

    def _codes_for(self, column: Column) -> Sequence[Code] | None:
        """None where they are to be found. In a signal, even the ends of the scale are data."""
        if self.layout.missing is None:
            return () if self.table.source == "signal" else None
        if not (given := several(self.layout.missing)):
            return ()
        pairs = [code for code in given if isinstance(code, tuple)]
        own = [code for name, code in pairs if name == column.name or column in self._named(name)]
        return [code for code in given if not isinstance(code, tuple)] + own

    def _named(self, name: str | int) -> list[Column]:
        return [] if self.layout.unit else self.table.find(name)
