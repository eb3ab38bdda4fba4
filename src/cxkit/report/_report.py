"""What every result of an analysis offers."""

import math
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from cxkit._core.files import write_text
from cxkit._core.types import FilePath, Interval
from cxkit.symbolic import Machine, SequenceModel

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False, repr=False)
class Report(ABC):
    """What `analyze` found. Print it for a summary; in a notebook it shows as the full page.

    `reading` says how the data were read, and `notes` what limits the result. `machine` has the causal states, of the
    data or of their symbols; it is None for a table, and where there was nothing to model.
    """

    name: str
    kind: str
    n: int
    trials: int
    reading: tuple[str, ...]
    notes: tuple[str, ...]
    machine: Machine | None

    @property
    def model(self) -> SequenceModel | None:
        """The model that the headline figures come from: for symbols the one that predicts best, else the `machine`."""
        return self.machine

    def to_dict(self) -> dict[str, Any]:
        """Everything but the curves, as JSON's types. Each estimate has the ends of its 95% interval."""
        read = {"kind": self.kind, "n": self.n, "trials": self.trials, "alphabet": None, "reading": list(self.reading)}
        return read | {"findings": self.findings, "model": None} | self._results() | {"notes": list(self.notes)}

    def to_html(self, path: FilePath | None = None) -> str:
        """The report as one self-contained page, which is also written to `path` if that is given."""
        from cxkit.report._html import page

        html = page(self)
        if path is not None:
            write_text(path, html)
        return html

    def _repr_html_(self) -> str:
        from cxkit.report._html import fragment

        return fragment(self)

    def __repr__(self) -> str:
        head = [*wrapped(f"{self.name}: {self.extent}"), *wrapped(" ".join(self.reading)), ""]
        return "\n".join([*head, *self._account()])

    @property
    @abstractmethod
    def extent(self) -> str:
        """How much was read, in a phrase."""

    @property
    @abstractmethod
    def headline(self) -> str: ...

    @property
    def findings(self) -> list[str]:
        """The sentences that open the report, the most important first."""
        return []

    @abstractmethod
    def _results(self) -> dict[str, Any]:
        """The keys of `to_dict` that are particular to this kind of data."""

    @abstractmethod
    def _lines(self) -> list[str]:
        """What the text shows between the findings and the notes."""

    @abstractmethod
    def _body(self) -> str:
        """The evidence as HTML."""

    def _account(self) -> list[str]:
        """The findings, the details and the notes as lines of text, with a blank line between these parts."""
        findings = [line for finding in self.findings for line in wrapped(finding)]
        notes = [line for note in self.notes for line in wrapped(f"- {note}")]
        return [line for part in (findings, self._lines(), notes) if part for line in ("", *part)][1:]

    def _in_trials(self) -> str:
        return f" in {self.trials:,} trials" if self.trials > 1 else ""


@contextmanager
def attempting(what: str, notes: list[str]) -> Iterator[None]:
    """One step of an analysis, which goes on without it if the data are too short or too broken for it."""
    try:
        yield
    except ValueError as error:
        notes.append(f"{what} could not be judged: {error}.")


def attempt(what: str, notes: list[str], step: Callable[..., Result], /, *data: Any, **options: Any) -> Result | None:
    """The result of such a step on data that may have gaps, or None."""
    with attempting(what, notes):
        return step(*data, nan_policy="omit", **options)
    return None


def estimate(value: float | None, interval: Interval | None) -> dict[str, float | None] | None:
    """An end that is infinite is None, since JSON has no infinity."""
    if value is None or interval is None:
        return None
    low, high = (float(end) if math.isfinite(end) else None for end in interval)
    return {"value": float(value), "low": low, "high": high}


def wrapped(text: str, most: int | None = None) -> list[str]:
    return textwrap.wrap(text, 80, subsequent_indent="  ", max_lines=most, placeholder=" ...")
