"""Decides whether values are symbols, measurements or events."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cxkit._core.data.arrays import as_samples, is_categorical
from cxkit._core.data.events import bin_events
from cxkit._core.data.kinds import is_measured
from cxkit._core.data.labels import label
from cxkit._core.data.symbols import Symbols, as_symbols
from cxkit._core.data.trials import Trials, recordings_of
from cxkit._core.options import choice, real
from cxkit._core.results.style import counted
from cxkit._core.types import Array, NanPolicy, Series
from cxkit.io import _clocks, _table
from cxkit.io._timeline import Step
from cxkit.io._values import NUMBER

KINDS = ("symbols", "measurements", "events")


@dataclass(frozen=True, eq=False)
class Recording:
    """What `read` found, with `notes` on how.

    `data` is an array, trials, or a DataFrame for several columns. Gaps are masked. Events are counts in bins.
    `step` is the time between the samples of one column.
    """

    data: Any = field(repr=False)
    kind: str
    notes: tuple[str, ...]
    name: str = "data"
    step: Step = field(default=Step(), repr=False)

    def symbols(self, nan_policy: NanPolicy = "raise") -> Symbols:
        """The one sequence of symbols that the recording holds, coded once for use by several estimators."""
        if hasattr(self.data, "columns") and len(names := [str(column) for column in self.data.columns]) > 1:
            raise ValueError(f"{self.name} has {len(names)} columns; choose one with --column: {_table.listed(names)}")
        if self.kind == "measurements":
            raise ValueError(
                f"{self.name} holds measurements, and this analysis is for symbols: cut the values into a few classes, "
                "or pass --as symbols if they are labels, or --as events if they are times"
            )
        return as_symbols(self.data, self.name, nan_policy)

    def channels(self) -> Any:
        """A table's columns as `analyze` takes them: a DataFrame, or trials of them, with one row for each time step.

        The columns that give the time or the trial are left out, and so is text beside numbers. Gaps are NaN.
        """
        from cxkit.io._columns import channels_of

        return channels_of(self.data)


def interpret(data: Series, kind: str | None, bin: float | None, notes: list[str]) -> Recording:
    """Decide what kind of values one series holds, and bin it if they are events."""
    choice(kind, "kind", (None, *KINDS))
    if bin is not None and kind not in (None, "events"):
        raise ValueError(f"a bin width goes with events, not {kind}")
    if kind is None:
        kind, reason = ("events", "") if bin is not None else kind_of(data)
        notes += [f"Took the values as {kind}, since {reason}."] * bool(reason)
    if kind == "measurements" and as_samples(data, "data", "omit").columns[0].dtype.kind not in "iuf":
        odd = next((text for text in map(str, present(data)) if not NUMBER.fullmatch(text)), "text")
        raise ValueError(f"it holds text, such as {odd[:40]!r}, and measurements must be numbers")
    if kind != "events":
        return Recording(data, kind, tuple(notes))
    times = [present(trial) for trial in recordings_of(data)]
    if any(trial.dtype.kind not in "iuf" for trial in times):
        raise ValueError("it holds text, and event times must be numbers")
    if len(times) == 1 and len(lengths := _clocks.restarts(times[0])) > 1:
        notes.append(f"Cut the times into {len(lengths):,} trials where they start again.")
        times = np.split(times[0], np.cumsum(lengths)[:-1])
    width = _bin_width(times) if bin is None else real(bin, "bin", above=0)
    counts = bin_events(Trials(tuple(times)) if isinstance(data, Trials) or len(times) > 1 else times[0], width)
    why = "" if bin is not None else ", chosen to be shorter than nearly all intervals"
    notes.append(f"Counted {sum(map(len, times)):,} events in bins of {width:g}{why}.")
    return Recording(counts, kind, tuple(notes))


def present(data: Series) -> Array:
    columns, _, missing = as_samples(data, "data", "omit", allow_empty=True)
    if len(columns) > 1:
        raise ValueError(f"data has {len(columns)} columns; pick one, or pass cx.trials(*array) if its rows are trials")
    return columns[0] if missing is None else columns[0][~missing]


def kind_of(data: Series) -> tuple[str, str]:
    values = present(data)
    if values.dtype.kind not in "iuf" or not len(values) or is_categorical(data):
        return "symbols", ""
    if values.itemsize == 1 and 0 <= values.min() <= values.max() < 10:
        return "symbols", ""
    codes, alphabet = label(values, "data")
    if len(alphabet) > 10:
        steps = np.concatenate([np.diff(present(trial).astype(float)) for trial in recordings_of(data)])
        if (steps >= 0).all() and np.count_nonzero(steps) > len(values) / 2:
            return "events", "they only increase"
    if is_measured(codes, alphabet):
        return "measurements", f"they are {len(alphabet):,} different numbers on a scale"
    return "symbols", f"they are {counted(len(alphabet), 'number')} that look like labels"


def _creeps(codes: Array, alphabet: Array) -> bool:
    """Whether a few levels, when they change, move to those nearby, as a coarse reading does and a label does not."""
    moves = np.diff(values := alphabet.astype(float)[codes[: 1 << 20]])
    return len(alphabet) > 10 and bool(np.abs(moves[moves != 0]).sum() < 0.6 * values.std() * np.count_nonzero(moves))


def _bin_width(times: list[Array]) -> float:
    """A round width that nearly all intervals exceed, but that leaves most bins within reach of an event."""
    intervals = np.concatenate([np.diff(np.unique(trial)) for trial in times]).astype(float)
    if not len(intervals):
        raise ValueError("there are too few events to choose a bin width; give one")
    width = max(float(np.quantile(intervals, 0.01)), intervals.mean() / 50)
    power = 10.0 ** math.floor(math.log10(width))
    return max(step * power for step in (0.5, 1, 2, 5) if step * power <= width)
