"""The report on a table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape
from typing import Any

import numpy as np

from cxkit._core.data.step import Step
from cxkit._core.data.trials import recordings_of
from cxkit._core.parallel.jobs import progress
from cxkit._core.results.style import counted, shorten
from cxkit._core.types import Axes, Workers
from cxkit.info import Network
from cxkit.io import Recording
from cxkit.report._measurements.clock import amount, calendar_periods, listed, number
from cxkit.report._measurements.report import SeriesReport, series_report
from cxkit.report._report import Report
from cxkit.report._symbols.analysis import symbol_report
from cxkit.report._tables.links import Link, find_links, lag_limit
from cxkit.report._tables.variables import Variable, of_measurements, of_symbols

MOST_COLUMNS = 200
#: Links are sought among so many columns and samples.
MOST_LINKED, MOST_SAMPLES = 64, 50_000
#: Links of each kind, within a step and across steps, get a sentence each up to MOST_NAMED.
MOST_NAMED, MOST_DRAWN = 8, 40
#: A wave of the calendar is taken out for links if the record holds this much of a turn.
FEWEST_TURNS = 0.25


@dataclass(frozen=True, eq=False, repr=False)
class TableReport(Report):
    """`columns` has a report for each, by name, and `dependence` the links up to `max_lag`, the strongest first.

    `max_lag` is None if there were no two columns to link.
    """

    columns: dict[str, Report]
    dependence: list[Link]
    max_lag: int | None
    step: Step

    @property
    def extent(self) -> str:
        return f"{len(self.columns):,} columns of up to {self.n:,} values{self._in_trials()}"

    @property
    def headline(self) -> str:
        return f"{len(self.columns):,} columns, {counted(len(self.dependence), 'link')}"

    @property
    def findings(self) -> list[str]:
        if self.max_lag is None:
            return ["No two columns have an irregular part, so there are no links to seek."]
        count = counted(len(self.dependence), "link") if self.dependence else "no link"
        summary = (
            f"Beyond what their own course and past explain, the columns show {count} "
            f"at lags of up to {self._lags((self.max_lag,))}."
        )
        return [summary, *self._sentences(across=True), *self._sentences(across=False)]

    def _sentences(self, across: bool) -> Iterator[str]:
        links = [link for link in self.dependence if (link.lags != (0,)) == across]
        for link in links[:MOST_NAMED]:
            source, target = shorten(link.source, 30), shorten(link.target, 30)
            strength = "exactly" if link.bits is None else f"{link.bits:.2g} bits"
            if link.correlation is not None and link.bits is not None:
                strength = f"correlation {link.correlation:.2f}, {strength}"
            if across:
                yield f"{source} helps to predict {target} after {self._lags(link.lags)} ({strength})."
            elif link.correlation is None:
                yield f"{source} and {target} depend on each other within a step ({strength})."
            else:
                yield f"{source} and {target} vary {'together' if link.correlation > 0 else 'oppositely'} ({strength})."
        if rest := links[MOST_NAMED:]:
            columns = len({name for link in rest for name in (link.source, link.target)})
            kind = "across steps" if across else "within a step"
            yield f"The page and the JSON list {counted(len(rest), 'weaker link')} {kind}, among {columns} columns."

    def _lags(self, lags: tuple[int, ...]) -> str:
        *first, last = (lag * self.step.size for lag in lags)
        return listed([*map(number, first), amount(last, self.step.unit or "time unit")], "and")

    def _results(self) -> dict[str, Any]:
        return {
            "columns": {name: report.to_dict() for name, report in self.columns.items()},
            "dependence": [link._asdict() | {"lags": list(link.lags)} for link in self.dependence],
            "max_lag": self.max_lag,
        }

    def _lines(self) -> list[str]:
        parts = [[f"== {shorten(name, 40)}: {one.extent}", *one._account()] for name, one in self.columns.items()]
        return [line for part in parts for line in ("", *part)][1:]

    def _body(self) -> str:
        from cxkit.report._html import column_section, section, table

        parts = [column_section(report) for report in self.columns.values()]
        if self.dependence:
            text = "Width shows information, and numbers are lags in samples. A link at lag 0 has no direction."
            rows = [
                [escape(source), escape(target), ", ".join(map(str, lags)), "exact" if bits is None else f"{bits:.2g}"]
                for source, target, lags, bits, _ in self.dependence
            ]
            links = table(["From", "To", "Lags", "Bits"], rows)
            parts[:0] = [section("Links", text, self._draw, self.name, tall=True), links]
        return "\n".join(parts)

    def _draw(self, ax: Axes) -> None:
        network = Network(list(self.columns))
        for source, target, lags, bits, _ in self.dependence[:MOST_DRAWN]:
            for edge in [(source, target), (target, source)][: 1 + (lags == (0,))]:
                network.lags[edge] = tuple(sorted(network.lags.get(edge, ()) + lags))
                most = network.transfer_entropy.get(edge, 0)
                network.transfer_entropy[edge] = max(most, np.inf if bits is None else bits)
        network.plot(ax).set_title(f"The {MOST_DRAWN} strongest links" * (len(self.dependence) > MOST_DRAWN))


def table_report(whole: Recording, columns: list[Recording], rng: np.random.Generator, workers: Workers) -> TableReport:
    if len(columns) > MOST_COLUMNS:
        raise ValueError(
            f"{whole.name} has {len(columns):,} columns, past the limit of {MOST_COLUMNS}; choose one with --column"
        )
    reports, variables, notes = dict[str, Report](), list[Variable](), list[str]()
    for column, own in zip(progress(columns, "columns"), rng.spawn(len(columns)), strict=True):
        try:
            report = (
                series_report(column, "omit", own, workers)
                if column.kind == "measurements"
                else symbol_report(column, "omit", own, workers, len(columns))
            )
        except ValueError as error:
            notes.append(f"Left out {column.name!r}: {error}.")
            continue
        reports[column.name] = replace(report, reading=column.notes)
        if len(reports) <= MOST_LINKED and (variable := _variable(column, report)) is not None:
            variables.append(variable)
    if not reports:
        raise ValueError(f"no column of {whole.name} can be analysed. {notes[0]}")
    kind = "symbols" if all(report.kind == "symbols" for report in reports.values()) else "measurements"
    n, trials = (max(getattr(report, key) for report in reports.values()) for key in ("n", "trials"))
    links, max_lag = [], None
    if len(variables) > 1:
        max_lag = lag_limit(variables)
        links = find_links(variables, max_lag, notes, workers)
        notes += [f"Links were sought among the first {MOST_LINKED} columns."] * (len(reports) > MOST_LINKED)
        notes += [f"Links were sought in the first {MOST_SAMPLES:,} samples."] * (n > MOST_SAMPLES)
    read = whole.name, kind, n, trials, whole.notes, tuple(notes)
    return TableReport(*read, None, reports, links, max_lag, columns[0].step)


def _variable(column: Recording, report: Report) -> Variable | None:
    longest = max(len(trial) for trial in recordings_of(column.data))
    periods = calendar_periods(column.step, longest, FEWEST_TURNS)
    if isinstance(report, SeriesReport):
        return of_measurements(column.name, report.explanation, periods, MOST_SAMPLES)
    return of_symbols(column.name, column.data, periods, MOST_SAMPLES)
