"""The analysis of several columns: each alone, and then the links between them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cxkit._core.parallel.jobs import progress
from cxkit._core.results.style import counted, shorten
from cxkit._core.types import Workers
from cxkit.io import Recording
from cxkit.report._claims import Claim
from cxkit.report._clock import for_links
from cxkit.report._links import Link, find_links
from cxkit.report._plot import plot_links
from cxkit.report._report import Report, wrapped
from cxkit.report._series import SeriesReport, series_report
from cxkit.report._symbols.report import symbol_report

MOST_COLUMNS = 200


@dataclass(frozen=True, eq=False, repr=False)
class TableReport(Report):
    """`columns` has a report for each, by name, and `dependence` the links that pass their tests."""

    columns: dict[str, Report]
    dependence: list[Link]

    @property
    def extent(self) -> str:
        return f"{len(self.columns):,} columns of up to {self.n:,} values{self._in_trials()}"

    @property
    def headline(self) -> str:
        return f"{len(self.columns):,} columns, {counted(len(self.dependence), 'link')}"

    def _results(self) -> dict[str, Any]:
        columns = {name: report.to_dict() for name, report in self.columns.items()}
        return {
            "columns": columns,
            "dependence": [link._asdict() | {"lags": list(link.lags)} for link in self.dependence],
        }

    def _verdict(self) -> str:
        return f"With trends and cycles taken out, the columns show {counted(len(self.dependence), 'link')}."

    def _lines(self) -> list[str]:
        lines = []
        for name, report in self.columns.items():
            lines += [f"== {shorten(name, 40)}: {report.extent}", *report._lines()]
            lines += [*(line for note in report.notes for line in wrapped(f"- {note}")), ""]
        return [
            *lines,
            "== Dependence",
            self._verdict(),
            *(line for link in self.dependence for line in wrapped(f"  {link}")),
        ]

    def _body(self) -> str:
        from cxkit.report._html import claim_section, column_section, listing

        links = claim_section(Claim("Dependence", self._verdict(), self._draw), self.name)
        return "\n".join([links, listing(map(str, self.dependence)), *map(column_section, self.columns.values())])

    def _draw(self, ax: Any) -> None:
        plot_links(list(self.columns), self.dependence, ax)


def table_report(whole: Recording, columns: list[Recording], rng: np.random.Generator, workers: Workers) -> TableReport:
    if len(columns) > MOST_COLUMNS:
        raise ValueError(
            f"{whole.name} has {len(columns):,} columns, past the limit of {MOST_COLUMNS}; choose one with --column"
        )
    reports, irregular, notes = dict[str, Report](), {}, list[str]()
    for column, own in zip(progress(columns, "columns"), rng.spawn(len(columns)), strict=True):
        try:
            report = (series_report if column.kind == "measurements" else symbol_report)(column, "omit", own, workers)
        except ValueError as error:
            notes.append(f"Left out {column.name!r}: {error}.")
            continue
        reports[column.name] = replace(report, reading=column.notes)
        irregular[column.name] = for_links(column, report.irregular if isinstance(report, SeriesReport) else None, own)
    if not reports:
        raise ValueError(f"no column of {whole.name} can be analysed. {notes[0]}")
    links = find_links(irregular, notes, rng, workers)
    kind = "symbols" if all(report.kind == "symbols" for report in reports.values()) else "measurements"
    n, trials = (max(getattr(report, key) for report in reports.values()) for key in ("n", "trials"))
    return TableReport(whole.name, kind, n, trials, whole.notes, tuple(notes), None, reports, links)
