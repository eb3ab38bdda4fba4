"""From a column to its values: numbers or labels, masked at the gaps."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cxkit._core.data.kinds import FEW_LEVELS, is_fractional, is_measured
from cxkit._core.data.labels import alphabet_array
from cxkit._core.results.style import counted, shorten
from cxkit._core.types import Array
from cxkit.io._cells.column import GLANCE, Column
from cxkit.io._cells.labels import UNKNOWN_BASES, are_bases, one_spelling
from cxkit.io._cells.missing import find_codes, is_marker, is_placeholder
from cxkit.io._cells.numbers import NUMBER
from cxkit.io._layout import Code, Layout, ambiguous

#: Single precision holds a code such as -99.99 only to this relative error.
_SINGLE = 1e-6
#: Floats are exact up to here.
_EXACT = 2**53


class Values(NamedTuple):
    """`codes` are the numbers that were found to mean a gap."""

    data: Array
    codes: Sequence[float] = ()
    unit: str = ""


def values_of(column: Column, missing: Sequence[Code] | None, kind: str | None, notes: list[str]) -> Values:
    """`missing` are the user's codes for this column, or None to find them."""
    if column.texts is not None:
        found = _from_text(column, column.texts, missing, kind, notes)
    elif column.cells.dtype.kind in "iuf":
        found = _with_codes(column.cells, missing)._replace(unit=column.unit)
    else:
        found = Values(column.cells)
    if missing and found.data.dtype.kind in "iuf" and (kept := find_codes(np.ma.compressed(found.data))):
        notes.append(f"Kept {kept[0]:.7g} as data, since it is not among the codes that were given.")
    if gaps := int(np.ma.getmaskarray(found.data).sum()) if np.ma.is_masked(found.data) else 0:
        if gaps == len(found.data):
            raise ValueError("every value is empty or marked as missing")
        among = f", counting {' and '.join(f'{code:.7g}' for code in found.codes)}" if found.codes else ""
        notes.append(f"Missing values{among}{',' * bool(among)} are gaps: {gaps:,} of {len(found.data):,}.")
    return found


def _with_codes(numbers: Array, missing: Sequence[Code] | None) -> Values:
    codes = find_codes(numbers) if missing is None else [c for c in map(_as_number, missing) if c is not None]
    gaps = np.isnan(numbers) if numbers.dtype.kind == "f" and np.isnan(numbers.min()) else None
    for code in codes:
        marked = np.isclose(numbers, code, rtol=_SINGLE if code % 1 or abs(code) > _EXACT else 0, atol=0)
        gaps = marked if gaps is None else gaps | marked
    if gaps is not None:
        numbers = np.where(gaps, numbers[gaps.argmin()], numbers)
    if numbers.dtype.kind == "f" and (infinite := [end for end in (numbers.min(), numbers.max()) if np.isinf(end)]):
        raise ambiguous(f"'{infinite[0]}' stands among numbers", {"a gap": Layout(missing=str(infinite[0]))})
    return Values(numbers if gaps is None or not gaps.any() else np.ma.MaskedArray(numbers, gaps), codes)


def as_integers(values: Array) -> Array:
    """Whole numbers as integers, which text may write as 1.0, 2.0, ..."""
    plain = np.asarray(values)
    whole = plain.dtype.kind == "f" and not is_fractional(plain[:GLANCE]) and not is_fractional(plain)
    return values.astype(np.int64) if whole and np.abs(plain).max() < _EXACT else values


def _narrowed(numbers: Array) -> Array:
    """Small whole numbers as bytes, since a run of digits may be very long."""
    is_small = np.abs(numbers).max() <= np.iinfo(np.int8).max and not is_fractional(numbers)
    return numbers.astype(np.int8) if is_small else numbers


def _as_number(code: Code) -> float | None:
    is_number = not isinstance(code, str) or NUMBER.fullmatch(code) or code.casefold().lstrip("+-") == "inf"
    return float(code) if is_number else None


def _from_text(
    column: Column, texts: list[str], missing: Sequence[Code] | None, kind: str | None, notes: list[str]
) -> Values:
    counts = _counts(column.cells, len(texts))
    given = {str(code).casefold() for code in missing or ()}
    declared = np.array([not text or text.casefold() in given for text in texts]) | (counts == 0)
    marked = declared | [is_marker(text) for text in texts]
    if not column.categorical and (numbers := _numbers(column, texts, counts, marked, missing != (), kind, notes)):
        found = _with_codes(_narrowed(numbers[0])[column.cells], missing)
        return Values(as_integers(found.data), found.codes, numbers[1] or column.unit)
    gap = declared if missing == () else marked
    if gap.all():
        raise ValueError("every value is empty or marked as missing")
    labels = [text for text, absent in zip(texts, gap, strict=True) if not absent]
    if missing is None and len(labels) < GLANCE and are_bases(labels, counts[~gap]):
        gap |= [text.upper() in UNKNOWN_BASES for text in texts]
        labels = [text for text, absent in zip(texts, gap, strict=True) if not absent]
        labels = labels if all(map(str.islower, labels)) else [text.upper() for text in labels]
    else:
        labels = one_spelling(labels, counts[~gap], notes)
    return Values(with_gaps(column.cells, alphabet_array(labels), gap))


def with_gaps(codes: Array, labels: Array, gap: Array) -> Array:
    """`gap` marks the codes that are gaps, and `labels` are the values of the others."""
    data: Array = labels[np.maximum(np.cumsum(~gap) - 1, 0)][codes]
    if gap.any() and (mask := gap[codes]).any():
        return np.ma.masked_where(mask, data, copy=False)
    return data


def _counts(codes: Array, k: int) -> Array:
    block = 1 << 20  # bincount widens what it is given
    parts = (np.bincount(codes[i : i + block], minlength=k) for i in range(0, len(codes), block))
    return sum(parts, np.zeros(k, np.int64))


def _numbers(
    column: Column, texts: list[str], counts: Array, gap: Array, placeholders: bool, kind: str | None, notes: list[str]
) -> tuple[Array, str] | None:
    """The number for each text, and their unit; or None if the texts are labels."""
    values, unit, doubt = column.parsed
    values = np.where(gap, np.nan, values)
    numeric = ~np.isnan(values)
    words = [i for i in np.flatnonzero(~numeric & ~gap) if not (placeholders and is_placeholder(texts[i]))]
    if not numeric.any():
        return None
    levels, ranks = np.unique(values[numeric], return_inverse=True)

    def measured() -> bool:
        lookup = np.full(len(texts), -1)
        lookup[numeric] = ranks
        codes = lookup[column.cells]
        return kind == "measurements" or (kind is None and is_measured(codes[codes >= 0], levels))

    if words:
        fraction = counts[numeric].sum() / (counts[numeric].sum() + counts[words].sum())
        word = texts[max(words, key=counts.__getitem__)]
        many = len(levels) > max(FEW_LEVELS, len(words)) or (is_fractional(levels) and len(levels) > len(words))
        if kind != "symbols" and ((many and fraction > 0.2) or (fraction > 0.5 and measured())):
            others = f", as do {counted(len(words) - 1, 'other word')}" if len(words) > 1 else ""
            readings = {"a gap": Layout(missing=[texts[i] for i in words[:5]]), "all labels": Layout(kind="symbols")}
            raise ambiguous(f"{word[:40]!r} stands among numbers{others}", readings)
        if fraction > 0.5:
            notes.append(f"Took the numbers as labels, since {shorten(word)!r} stands among them.")
        return None
    # 01 is not 1, 2nd is no quantity, and long codes are not exact as floats.
    coded = unit.isalpha() or any(
        re.fullmatch(r"0\d+|\d+[-*#A-Za-z]+|\(\d+\)", texts[i]) for i in np.flatnonzero(numeric)
    )
    if coded and not measured():
        return None
    if np.abs(levels).max() >= _EXACT and all(re.fullmatch(r"-?\d+", text) for text in texts):
        return None if np.abs(levels).max() >= 2**63 else (np.array([int(text) for text in texts]), unit)
    if doubt is not None:
        raise doubt
    return values, unit
