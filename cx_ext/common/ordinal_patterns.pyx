"""Ordinal patterns. A window's code is the place of its ranks among all permutations in dictionary order.

Of equal values the earlier ranks lower. Windows lie within a segment bounds[j]:bounds[j + 1], and have no code if one
of their values is NaN. Codes are built as doubles, which hold 18! exactly and let the comparisons run on vectors.
"""
import numpy as np

from libc.stdint cimport int32_t, int64_t

from cx_ext.common.memory cimport poll

cdef enum:
    BLOCK = 512
    TABLES = 4  # successive windows often share a code, and would wait for each other on one counter


cdef inline void add_lower(
    const double* first, const double* later, int count, Py_ssize_t delay, double weight, double* codes, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double own, a, b, c
    for i in range(n):
        own = first[i]
        a, b = weight if later[i] < own else 0.0, weight if later[i + delay] < own else 0.0
        c = weight if later[i + (count - 1) * delay] < own else 0.0
        codes[i] += a + b + c if count == 3 else a + b


cdef void encode(
    const double* x, Py_ssize_t n, Py_ssize_t order, Py_ssize_t delay, bint gaps, double* codes
) noexcept nogil:
    cdef const double* first
    cdef const double* later
    cdef double weight = 1
    cdef Py_ssize_t i, a, b
    first, later = x + (order - 2) * delay, x + (order - 1) * delay
    for i in range(n):
        codes[i] = 1.0 if later[i] < first[i] else 0.0
    for a in range(order - 3, -1, -1):
        first, weight = x + a * delay, weight * (order - 1 - a)
        b = a + 1
        while b < order:  # several comparisons to a pass, which spares loading and storing the codes
            if order - b == 2 or order - b == 4:
                add_lower(first, x + b * delay, 2, delay, weight, codes, n)
                b += 2
            else:
                add_lower(first, x + b * delay, 3, delay, weight, codes, n)
                b += 3
    for a in range(order if gaps else 0):
        first = x + a * delay
        for i in range(n):
            codes[i] = codes[i] if first[i] == first[i] else -1.0


def patterns(const double[::1] x, const int64_t[::1] bounds, Py_ssize_t order, Py_ssize_t delay):
    """The code of the window that starts at each sample, or -1."""
    result = np.full(x.shape[0], -1, np.int64)
    cdef int64_t[::1] out = result
    cdef double codes[BLOCK]
    cdef Py_ssize_t j, i, n, start, stop, work = 0
    with nogil:
        for j in range(bounds.shape[0] - 1):
            start, stop = bounds[j], bounds[j + 1] - (order - 1) * delay
            while start < stop:
                n = min(<Py_ssize_t>BLOCK, stop - start)
                encode(&x[start], n, order, delay, True, codes)
                for i in range(n):
                    out[start + i] = <int64_t>codes[i]
                start += n
                poll(&work, n * order)
    return result


def pattern_counts(
    const double[::1] x, const int64_t[::1] bounds, Py_ssize_t order, Py_ssize_t delay, Py_ssize_t size, bint gaps
):
    """How often each of the `size` codes occurs. `gaps` says whether `x` may hold NaN."""
    result = np.zeros((size + 1, TABLES), np.int64)
    cdef int64_t[:, ::1] tables = result
    cdef int64_t* counts = &tables[1, 0]
    cdef double codes[BLOCK]
    cdef int32_t slots[BLOCK]
    cdef Py_ssize_t j, i, n, start, stop, work = 0
    with nogil:
        for j in range(bounds.shape[0] - 1):
            start, stop = bounds[j], bounds[j + 1] - (order - 1) * delay
            while start < stop:
                n = min(<Py_ssize_t>BLOCK, stop - start)
                encode(&x[start], n, order, delay, gaps, codes)
                for i in range(n):
                    slots[i] = <int32_t>codes[i] * TABLES + (<int32_t>i & (TABLES - 1))
                for i in range(n):
                    counts[slots[i]] += 1
                start += n
                poll(&work, n * order)
    return result[1:].sum(axis=1)
