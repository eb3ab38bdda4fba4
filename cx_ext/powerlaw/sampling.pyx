"""Draws with replacement: from data, and from Simon's growing urn."""
import numpy as np

from libc.stdint cimport int32_t, int64_t, uint64_t

from cx_ext.common.memory cimport poll
from cx_ext.common.xoshiro cimport Xoshiro, seeded, uniform


def redraw(const int32_t[::1] groups, Py_ssize_t n, const uint64_t[::1] seed):
    """How many of `n` draws from `groups`, which rise from 0, fall in each group."""
    cdef Py_ssize_t size = groups.shape[0], work = 0, _
    cdef int64_t[::1] counts = np.zeros(groups[size - 1] + 1, np.int64)
    cdef Xoshiro g = seeded(&seed[0])
    with nogil:
        for _ in range(n):
            counts[groups[<Py_ssize_t>(uniform(&g) * size)]] += 1
            poll(&work, 4)
    return np.asarray(counts)


def simon(Py_ssize_t n, double innovation, const uint64_t[::1] seed):
    """The size of each group, oldest first. An item starts a group, or joins that of a random earlier item."""
    cdef int32_t[::1] groups = np.empty(n, np.int32)
    cdef int64_t[::1] sizes = np.zeros(n, np.int64)
    cdef Xoshiro g = seeded(&seed[0])
    cdef Py_ssize_t i, work = 0
    cdef int32_t founded = 0
    with nogil:
        for i in range(n):
            if i == 0 or uniform(&g) < innovation:
                groups[i] = founded
                founded += 1
            else:
                groups[i] = groups[<Py_ssize_t>(uniform(&g) * i)]
            sizes[groups[i]] += 1
            poll(&work, 8)
    return np.array(sizes[:founded])
