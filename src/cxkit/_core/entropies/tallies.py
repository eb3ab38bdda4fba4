"""Joint counts of lagged columns that are too long for memory, added up chunk by chunk."""

from dataclasses import dataclass

import numpy as np

from cx_ext.common.joint_counts import Table
from cxkit._core.data.clock import Clock
from cxkit._core.data.kinds import MANY_LEVELS, is_fractional, is_measured
from cxkit._core.data.labels import label, label_rows
from cxkit._core.data.rounding import merged
from cxkit._core.data.stored import Stored
from cxkit._core.parallel.jobs import progress
from cxkit._core.types import Array

#: Numbers in the table of distinct rows.
MAX_TALLIED = 1 << 27

#: An argument's name and a column's place in it.
Source = tuple[str, int]
#: Distinct rows, as columns, and how often each occurs.
Rows = tuple[list[Array], Array]


class UncountableError(Exception):
    """The data hold measurements, or too many distinct rows. `n` is their length."""

    def __init__(self, n: int) -> None:
        self.n = n


@dataclass(frozen=True, eq=False)
class Tally(Clock):
    """Stands for the clock where the samples have become distinct rows, with these `counts`."""

    counts: Array


def tally(arguments: dict[str, Stored], wanted: list[tuple[Source, int]], declared: bool) -> tuple[list[Array], Tally]:
    """The codes of the distinct rows of (column, lag), at the times where all are in one trial and none on a gap.

    Unless they are `declared` symbols, data that might be read as measurements raise `UncountableError`.
    """
    lags, first = [lag for _, lag in wanted], next(iter(arguments.values()))
    back, ahead, n = max(0, *lags), -min(0, *lags), sum(first.lengths)
    most = min(MAX_TALLIED // len(wanted), n if declared else n // 20)
    parts: list[Rows] = []
    held = pending = 0
    for span in progress(first.spans(back + ahead), "counting"):
        chunks = {name: stored.read(*span) for name, stored in arguments.items()}
        if (size := span[2] - span[1] - back - ahead) <= 0:
            continue
        rows = [slice(back - lag, back - lag + size) for lag in lags]
        coded = {(name, j): _coded(chunks[name].columns[j], chunks[name].missing) for name, j in dict(wanted)}
        if not parts and not declared and any(_may_be_measured(*pair) for pair in coded.values()):
            raise UncountableError(n)
        columns = [coded[source][0][at] for (source, _), at in zip(wanted, rows, strict=True)]
        masks = (chunks[name].missing for (name, _), _ in wanted)
        if gaps := [mask[at] for mask, at in zip(masks, rows, strict=True) if mask is not None]:
            good = ~np.logical_or.reduce(gaps)
            if not good.any():
                continue
            columns = [column[good] for column in columns]
        columns, counts = _distinct(columns)
        alphabets = (coded[source][1] for source, _ in wanted)
        parts.append(([c if a is None else a[c] for c, a in zip(columns, alphabets, strict=True)], counts))
        if (pending := pending + len(counts)) > max(held, 1 << 16):
            parts, pending = [_added(parts)], 0
            if (held := len(parts[0][1])) > most:
                raise UncountableError(n)
    if not parts:
        raise ValueError(f"every sample of {' and '.join(arguments)} is a gap, or needs one")
    columns, counts = _added(parts)
    labelled, samples = [label(column, "") for column in columns], int(counts.sum())
    if not declared and (len(counts) > samples / 20 or any(_too_fine(*pair) for pair in labelled)):
        raise UncountableError(n)
    return [codes for codes, _ in labelled], Tally(first.lengths, slice(0, samples), first.from_trials, counts)


def counts_among(columns: list[Array], counts: Array) -> Array:
    """The counts of rows that are told apart by these columns alone."""
    return _summed(label_rows(columns)[0], counts)


def _coded(values: Array, missing: Array | None) -> tuple[Array, Array | None]:
    """Integers for the values, and the alphabet that they index unless they are the values themselves."""
    if values.dtype.kind in "iub" and values.dtype.isnative:
        return np.ascontiguousarray(values), None
    return label(values if missing is None else np.where(missing, np.nan_to_num(values[missing.argmin()]), values), "")


def _too_fine(codes: Array, alphabet: Array) -> bool:
    return is_fractional(alphabet) and (len(alphabet) > MANY_LEVELS or len(merged(codes, alphabet)[1]) < len(alphabet))


def _may_be_measured(codes: Array, alphabet: Array | None) -> bool:
    if alphabet is None or not is_fractional(alphabet):
        return False
    return _too_fine(codes, alphabet) or is_measured(codes, alphabet)


def _distinct(columns: list[Array]) -> Rows:
    table = Table(columns)
    if not table.cells:
        labels, first = label_rows(columns)
        return [column[first] for column in columns], np.bincount(labels)
    counts, (lows, sizes) = table.to_array(), zip(*table.ranges, strict=True)
    cells = np.flatnonzero(counts)
    found = zip(np.unravel_index(cells, sizes), lows, columns, strict=True)
    return [(digit + low).astype(column.dtype) for digit, low, column in found], counts[cells]


def _added(parts: list[Rows]) -> Rows:
    columns = [np.concatenate(pieces) for pieces in zip(*(columns for columns, _ in parts), strict=True)]
    labels, first = label_rows([label(column, "")[0] for column in columns])
    return [column[first] for column in columns], _summed(labels, np.concatenate([counts for _, counts in parts]))


def _summed(labels: Array, counts: Array) -> Array:
    return np.bincount(labels, counts).astype(np.int64)
