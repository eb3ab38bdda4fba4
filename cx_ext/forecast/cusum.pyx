"""Page's cumulative sums, on the ranks of a stream's level, spread and correlation among their recent values."""
from libc.math cimport fabs, isnan
from libc.stdint cimport int64_t
from libc.string cimport memmove

from cx_ext.common.memory cimport poll

cdef enum:
    ASPECTS = 3

# The shift in normal scores, to either side, that each sum looks for
cdef double SHIFT = 0.5


cdef inline Py_ssize_t count_below(const double* ordered, Py_ssize_t n, double value) noexcept nogil:
    cdef Py_ssize_t low = 0, half
    while n > 1:
        half = n >> 1
        low += half * (ordered[low + half - 1] < value)
        n -= half
    return low + (n == 1 and ordered[low] < value)


cdef double relative_rank(double* ordered, double* ring, Py_ssize_t window, int64_t seen, double value, double uniform):
    """Where `value` ranks among the last `window`, from 0 to 1; it then replaces the oldest.

    `uniform` is a draw from 0 to 1. It breaks ties, which makes the result exactly uniform for discrete values too.
    """
    cdef Py_ssize_t n = min(seen, window), below = count_below(ordered, n, value), ties = 0, hole = n
    while below + ties < n and ordered[below + ties] == value:
        ties += 1
    if n == window:
        hole = count_below(ordered, n, ring[seen % window])
    if hole >= below:
        memmove(ordered + below + 1, ordered + below, (hole - below) * sizeof(double))
        ordered[below] = value
    else:
        memmove(ordered + hole, ordered + hole + 1, (below - 1 - hole) * sizeof(double))
        ordered[below - 1] = value
    ring[seen % window] = value
    return (below + (ties + 1) * min(max(uniform, 1e-9), 1 - 1e-9)) / (n + 1)


def watch(
    const double[::1] values, double[:, :, ::1] recent, double[::1] sums, int64_t[::1] ages, double threshold, uniform,
    quantile
):
    """The place of the first value at which a sum reaches `threshold`, or -1. NaN is passed over.

    recent[aspect] holds the last values in rising order, and as a ring. An aspect has two sums, for a fall and a rise,
    whose `ages` are the steps since they were 0. After these come the last level's score, and the count of values.
    `uniform()` draws from 0 to 1, and `quantile` gives the normal score of a fraction.
    """
    cdef Py_ssize_t t, aspect, i, window = recent.shape[2], work = 0
    cdef double value, score, level = 0
    cdef bint alarm = False
    for t in range(values.shape[0]):
        if isnan(values[t]):
            continue
        for aspect in range(ASPECTS):
            value = values[t] if aspect == 0 else fabs(level) if aspect == 1 else level * sums[2 * ASPECTS]
            score = quantile(
                relative_rank(&recent[aspect, 0, 0], &recent[aspect, 1, 0], window, ages[2 * ASPECTS], value, uniform())
            )
            if aspect == 0:
                level = score
            for i in range(2 * aspect, 2 * aspect + 2):
                sums[i] = max(sums[i] + (SHIFT if i & 1 else -SHIFT) * score - SHIFT * SHIFT / 2, 0.0)
                ages[i] = ages[i] + 1 if sums[i] > 0 else 0
                alarm |= sums[i] >= threshold
        sums[2 * ASPECTS] = level
        ages[2 * ASPECTS] += 1
        if alarm:
            return t
        poll(&work, window)
    return -1
