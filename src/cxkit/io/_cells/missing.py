"""The words and numbers that stand for a missing value."""

import re

import numpy as np

from cxkit._core.data.kinds import FEW_LEVELS
from cxkit._core.types import Array

#: These are gaps in any column, in any letter case. So is NA in capitals: "na" is a syllable, and "Na" an element.
MARKERS = ("", "N/A", "NaN", "NULL", "<NA>", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
_MARKERS = {marker.casefold() for marker in MARKERS} | {"-nan", "#spill!", "#calc!", "#nv", "#wert!"}
#: These are gaps among numbers, but may be labels elsewhere.
PLACEHOLDERS = ("-", "--", "---", "–", "—", ".", "..", "...", "?", "*", "**", "***", "****", "*****", "None", "missing")
_PLACEHOLDER = re.compile(r"[-–—.?*_/]+|none|missing|nil|n\.? ?[ad]\.?|\\n|no data", re.IGNORECASE)
#: Runs of one digit, loggers' 6999, the ends of 16-bit integers, and the null of well logs.
_CODE = re.compile(r"-?(9{2,}(\.9+)?|9\.99+|[67]999+|(8{3,}|7{3,}|6{3,})(\.[678]+)?|3276[78])|-999\.25|-9|-1000+|65535")
#: Fill values such as 1e20, and NetCDF's 9.97e36, lie from here up.
_HUGE = 0.999e20


def is_marker(text: str) -> bool:
    return text == "NA" or text.casefold() in _MARKERS


def is_placeholder(text: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(text))


def is_blank(text: str) -> bool:
    """Whether a cell would be a gap among numbers."""
    return is_marker(text) or is_placeholder(text)


def is_code(value: float) -> bool:
    """Whether a number is one of those in use for a missing value. Seven digits allow for single precision."""
    return _HUGE <= abs(value) < np.inf or bool(_CODE.fullmatch(f"{value:.7g}"))


def find_codes(numbers: Array) -> list[float]:
    """The missing-value codes in a column, which may hold NaN: known codes at its ends, well apart from the rest."""
    ends = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    if not (ends[0] == -1 or any(map(is_code, ends))):
        return []
    levels, counts = np.unique(numbers[numbers == numbers], return_counts=True)
    levels, low, high = levels.astype(float), 0, len(levels)
    while low < high and levels[low] < 0 and is_code(levels[low]):
        low += 1
    while low < high and levels[high - 1] > 0 and is_code(levels[high - 1]):
        high -= 1
    if high - low < 2:
        return []
    totals = np.cumsum(counts[low:high])
    quartiles = levels[low + np.searchsorted(totals, [totals[-1] / 4, 3 * totals[-1] / 4])]
    # From the inside out: a candidate that is data moves the end of the data.
    while low and not _stands_apart(levels[low - 1], counts[low - 1], levels[low:high], quartiles[0]):
        low -= 1
    while high < len(levels) and not _stands_apart(levels[high], counts[high], levels[low:high][::-1], quartiles[1]):
        high += 1
    if _is_minus_one_a_code(levels[low:high], counts[low:high]):
        low += 1
    return [*levels[:low].tolist(), *levels[high:].tolist()]


def _is_minus_one_a_code(levels: Array, counts: Array) -> bool:
    """Whether -1 stands below sizes, and is not the end of a tail. Among few levels it is a label, as in spins."""
    if levels[0] != -1 or len(levels) <= FEW_LEVELS or levels[1] < 0:
        return False
    resolution = (levels[6] - levels[1]) / 5
    if levels[1] + 1 > 2 * resolution:
        return True
    # A tail thins out. A code is a heap, or lies under the floor at which the sizes are commonest.
    heap = counts[0] > counts[1:4].max() + 3 * np.sqrt(counts[0])
    floor = counts[1:3].max() == counts.max() and counts[0] < counts.max() / 4
    return bool(heap or floor)


def _stands_apart(code: float, count: int, rest: Array, quartile: float) -> bool:
    """`rest` are the other levels, from the nearest. The gap must outreach their tail."""
    gap, tail = abs(code - rest[0]), abs(rest[0] - quartile)
    if len(rest) <= FEW_LEVELS:  # 9 or 99 may be a label among labels
        return bool(abs(code) > 90 and (code < 0 or code > 100) and gap > 2 * np.ptp(rest))
    if abs(code) >= _HUGE:
        return bool(gap > 1e6 * abs(rest[0]))
    if code < 0 <= rest[0]:
        return True
    spacing = abs(rest[FEW_LEVELS] - rest[0]) / FEW_LEVELS
    if count > 2:  # a value that repeats so often would have near neighbours
        return bool(gap > min(tail, 5 * spacing) and gap > 2 * np.abs(np.diff(rest[:FEW_LEVELS])).min())
    # One large value is usual in a heavy tail, where the largest lie far apart.
    return bool(gap > tail and gap > (0 if code < 0 else 20) * spacing)
