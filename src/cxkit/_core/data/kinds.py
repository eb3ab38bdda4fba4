"""Symbols or measurements? The one rule for numbers, which the reader, the estimators and `hmm` all follow.

Numbers are labels if exchanging them for one another would lose nothing, and measurements if their order matters.
"""

import numpy as np

from cxkit._core.types import Array

#: So few numbers can be counted as symbols whatever they stand for, and cannot show that their order matters.
FEW_LEVELS = 10
#: Fractions are never labels if they take more values than this, and whole numbers only if they spread evenly.
MANY_LEVELS = 32
#: The standard deviation, as a fraction of the range, below which values bunch. An even spread has 0.29.
BUNCHED = 0.24
#: Standard errors by which a statistic must exceed that of shuffled labels: a level of 0.6% on one side.
EVIDENCE = 2.5
#: With many levels that test is too keen, so a correlation must also reach this size.
CLEAR_CORRELATION = 0.3
#: Neighbouring counts of a histogram that bunches need only correlate this much.
SMOOTH = 0.4
#: Labels that change at random move by 1.15 standard deviations on average. Readings that creep move by half that.
CREEPING = 0.6
#: The order is tested on this many values.
SAMPLE = 1 << 18


def is_measured(codes: Array, alphabet: Array) -> bool:
    """Whether the values ``alphabet[codes]``, in order and without gaps, are measurements. `alphabet` is sorted."""
    if alphabet.dtype.kind not in "iuf":
        return False
    if not repeats_enough(alphabet, len(codes)):
        return True
    if len(alphabet) <= FEW_LEVELS:
        return False
    levels = alphabet.astype(float)
    levels /= np.abs(levels).max()
    values = levels[codes[:SAMPLE]]
    bunched = bool(values.std() < BUNCHED * np.ptp(values))
    if bunched and len(alphabet) > MANY_LEVELS:
        return True
    return _has_smooth_histogram(codes, levels, bunched) or _size_predicts_size(codes[:SAMPLE], values)


def is_plainly_measured(values: Array) -> bool:
    """Whether a glance shows what `is_measured` would, which saves coding a column of floats."""
    if values.dtype.kind != "f":
        return False
    some = set(values[:: len(values) // 48 + 1].tolist())
    return len(some) > MANY_LEVELS and any(value % 1 for value in some)


def repeats_enough(distinct: Array, n: int) -> bool:
    """Whether n values, with these distinct ones, can be symbols. Fractions can only if they are a few levels."""
    return not is_fractional(distinct) or len(distinct) <= min(n**0.5 + 1, MANY_LEVELS)


def is_fractional(values: Array) -> bool:
    """Whether floats are no whole numbers, or are whole only because they are huge."""
    return values.dtype.kind == "f" and bool(((values != np.rint(values)) | (np.abs(values) > np.float64(2**64))).any())


def _has_smooth_histogram(codes: Array, levels: Array, bunched: bool) -> bool:
    """Whether neighbouring values are about equally common, by von Neumann's ratio of the logarithms of the counts."""
    heights, k = np.log1p(np.bincount(codes, minlength=len(levels))), len(levels)
    if np.ptp(heights) == 0:
        return False
    correlation = 1 - np.sum(np.diff(heights) ** 2) / (2 * k * heights.var())
    by_chance = EVIDENCE * np.sqrt((k - 2) / (k * k - 1))
    return bool(correlation > (SMOOTH if bunched else max(by_chance, CLEAR_CORRELATION)))


def _size_predicts_size(codes: Array, values: Array) -> bool:
    """Whether values creep, or correlate with the next. Only changes count, since labels too may stay put."""
    changes = np.flatnonzero(codes[1:] != codes[:-1])
    before, after = values[changes], values[changes + 1]
    if len(changes) < FEW_LEVELS or np.ptp(before) == 0 or np.ptp(after) == 0:
        return False
    if np.abs(after - before).mean() < CREEPING * values.std():
        return True
    # Under shuffled labels, the variance of the correlation is the probability that two changes are the same one.
    counts = np.unique(codes[changes].astype(np.int64) << 32 | codes[changes + 1], return_counts=True)[1]
    by_chance = 2 * EVIDENCE * np.linalg.norm(counts / len(changes))
    return bool(abs(np.corrcoef(before, after)[0, 1]) > max(float(by_chance), CLEAR_CORRELATION))
