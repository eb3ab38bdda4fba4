"""Baselines with one byte a site, on a torus with a margin of one. The inner loops have no branches, and vectorise."""
import numpy as np

from libc.stdint cimport uint8_t
from libc.string cimport memcpy


cdef void wrap(uint8_t[:, ::1] cells) noexcept nogil:
    cdef Py_ssize_t rows = cells.shape[0] - 2, columns = cells.shape[1] - 2, r
    for r in range(1, rows + 1):
        cells[r, 0], cells[r, columns + 1] = cells[r, columns], cells[r, 1]
    memcpy(&cells[0, 0], &cells[rows, 0], columns + 2)
    memcpy(&cells[rows + 1, 0], &cells[1, 0], columns + 2)


cdef inline uint8_t around(const uint8_t* p, Py_ssize_t pitch, uint8_t state) noexcept nogil:
    return (
        (p[-pitch - 1] == state) + (p[-pitch] == state) + (p[-pitch + 1] == state) + ((p - 1)[0] == state)
        + (p[1] == state) + (p[pitch - 1] == state) + (p[pitch] == state) + (p[pitch + 1] == state)
    )


cdef void cyclic_row(const uint8_t* old, uint8_t* new, Py_ssize_t n, uint8_t colours, uint8_t threshold) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint8_t own, after
    for i in range(n):
        own = old[i]
        after = own + 1
        after = 0 if after == colours else after
        new[i] = after if around(old + i, n + 2, after) >= threshold else own


cdef void generations_row(const uint8_t* old, uint8_t* new, Py_ssize_t n, const uint8_t* rule) noexcept nogil:
    cdef uint8_t born = rule[0], born_span = rule[1] - born, survives = rule[2], span = rule[3] - survives
    cdef uint8_t states = rule[4], own, live, stays, starts, after
    cdef Py_ssize_t i
    for i in range(n):
        own, live = old[i], around(old + i, n + 2, 1)
        stays = (own == 1) & (<uint8_t>(live - survives) <= span)
        starts = (own != 0) | (<uint8_t>(live - born) <= born_span)
        after = own + (starts ^ stays)
        new[i] = 0 if after == states else after


def run(cells, bytes rule, Py_ssize_t steps):
    """`rule` is the colours and the threshold; or the ranges for birth and for survival, and the states."""
    cdef uint8_t[:, ::1] old = np.pad(cells, 1), new = np.pad(cells, 1)
    cdef Py_ssize_t n = old.shape[1] - 2, _, r
    cdef const uint8_t* numbers = rule
    cdef bint cyclic = len(rule) == 2
    for _ in range(steps):
        wrap(old)
        for r in range(1, old.shape[0] - 1):
            if cyclic:
                cyclic_row(&old[r, 1], &new[r, 1], n, numbers[0], numbers[1])
            else:
                generations_row(&old[r, 1], &new[r, 1], n, numbers)
        old, new = new, old
    return np.asarray(old[1 : old.shape[0] - 1, 1 : n + 1])
