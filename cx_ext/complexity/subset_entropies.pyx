"""Sums of w ln w over the cells of every marginal of a joint table, by the number of variables kept."""
cimport cython
from libc.math cimport log
from libc.stdint cimport int64_t
from libc.string cimport memset

from cx_ext.common.memory cimport poll

import numpy as np

cdef enum:
    TABULATED = 1 << 14
    # A list becomes a flat table once that has at most this many cells for each entry.
    SPREAD = 12

MOST_CELLS = 1 << 22

cdef double W_LOG_W[TABULATED]
cdef Py_ssize_t count
for count in range(1, TABULATED):
    W_LOG_W[count] = count * log(count)


cdef inline double w_log_w(double w, double tabulated) noexcept nogil:
    if w < tabulated:
        return W_LOG_W[<Py_ssize_t>w]
    return w * log(w) if w > 0 else 0


cdef double total_of(const double* w, Py_ssize_t n, double tabulated) noexcept nogil:
    cdef double a = 0, b = 0, c = 0, d = 0
    cdef Py_ssize_t i
    for i in range(n >> 2):
        a += w_log_w(w[4 * i], tabulated)
        b += w_log_w(w[4 * i + 1], tabulated)
        c += w_log_w(w[4 * i + 2], tabulated)
        d += w_log_w(w[4 * i + 3], tabulated)
    for i in range(n & ~3, n):
        a += w_log_w(w[i], tabulated)
    return a + b + c + d


# At level v, an entry is a suffix: the values of variables v onward, numbered among the distinct ones. Suffix s has
# the value head[v, s], then the suffix tail[v, s] of the next level, and lies at cell[v, s] of a flat table in which
# variable v is the lowest digit. Each level has its own row of `suffixes` and `weights` for the list in hand.
@cython.internal
cdef class Marginals:
    cdef const int64_t[:, ::1] head, tail, cell
    cdef const int64_t[::1] levels, cells
    cdef int64_t[:, ::1] suffixes, first, following
    cdef int64_t[::1] slot
    cdef double[:, ::1] weights, sums
    cdef double[::1] flat
    cdef Py_ssize_t n, fixed, path, work
    cdef double tabulated

    cdef int dense(
        self, double* table, Py_ssize_t size, Py_ssize_t v, Py_ssize_t inner, Py_ssize_t kept
    ) except -1 nogil:
        """This table, and those without any of the variables from v on. The earlier ones span `inner` cells."""
        cdef Py_ssize_t u, k, a, i, _, outer = size // inner
        cdef double* out
        cdef const double* source
        self.sums[self.n, kept] += total_of(table, size, self.tabulated)
        poll(&self.work, size)
        for u in range(v, self.n):
            k = self.levels[u]
            outer = outer >> 1 if k == 2 else outer // k
            out, source = table + size, table
            for _ in range(outer):
                if k == 2:
                    for i in range(inner):
                        out[i] = source[i] + source[inner + i]
                else:
                    for i in range(inner):
                        out[i] = source[i]
                    for a in range(1, k):
                        for i in range(inner):
                            out[i] += source[a * inner + i]
                out += inner
                source += k * inner
            self.dense(table + size, outer * inner, u + 1, inner, kept - 1)
            inner *= k
        return 0

    cdef int sparse(self, Py_ssize_t v, Py_ssize_t m, Py_ssize_t kept) except -1 nogil:
        """The m entries of level v: once with variable v summed out, and once for each of its values."""
        cdef const int64_t* suffixes = &self.suffixes[v, 0]
        cdef const double* weights = &self.weights[v, 0]
        cdef Py_ssize_t i, j, t, found
        if v >= self.fixed:
            if m == 1:
                self.sums[v, kept] += w_log_w(weights[0], self.tabulated)
                return 0
            if 8 * self.cells[v] <= SPREAD * m * min(self.n - v, 8):
                if self.cells[v]:
                    memset(&self.flat[0], 0, self.cells[v] * sizeof(double))
                    for i in range(m):
                        self.flat[self.cell[v, suffixes[i]]] = weights[i]
                    return self.dense(&self.flat[0], self.cells[v], v, 1, kept + self.n - v)
        cdef int64_t* next_suffixes = &self.suffixes[v + 1, 0]
        cdef double* next_weights = &self.weights[v + 1, 0]
        cdef const int64_t* head = &self.head[v, 0]
        cdef const int64_t* tail = &self.tail[v, 0]
        cdef int64_t* first = &self.first[v, 0]
        cdef int64_t* following = &self.following[v, 0]
        cdef int64_t* slot = &self.slot[0]
        poll(&self.work, 4 * m)
        if v >= self.fixed or not self.path >> v & 1:
            found = 0
            for i in range(m):
                t = tail[suffixes[i]]
                j = slot[t]
                if j < found and next_suffixes[j] == t:
                    next_weights[j] += weights[i]
                else:
                    slot[t], next_suffixes[found], next_weights[found] = found, t, weights[i]
                    found += 1
            self.sparse(v + 1, found, kept)
        if v >= self.fixed or self.path >> v & 1:
            for i in range(m):
                t = head[suffixes[i]]
                following[i], first[t] = first[t], i
            i, t = 0, m
            while t:
                j, found = first[head[suffixes[i]]], 0
                first[head[suffixes[i]]] = -1
                while j >= 0:
                    next_suffixes[found], next_weights[found] = tail[suffixes[j]], weights[j]
                    j = following[j]
                    found += 1
                if found:
                    self.sparse(v + 1, found, kept + 1)
                i, t = i + 1, t - found
        return 0


def marginal_sums(head, tail, cell, levels, cells, weights, bint counts, Py_ssize_t fixed, Py_ssize_t path):
    """sums[v, k] is over cells that keep k of the first v variables, and that no choice among the rest can split.

    The first `fixed` variables are kept where `path` has a bit. Each has two `levels` or more. cells[v] is the size of
    the flat table of level v, or 0 past MOST_CELLS. `counts` says that the weights are whole numbers.
    """
    cdef Marginals walk = Marginals()
    cdef Py_ssize_t n = len(levels), m = len(weights)
    walk.head, walk.tail, walk.cell, walk.levels, walk.cells = head, tail, cell, levels, cells
    walk.n, walk.fixed, walk.path, walk.tabulated = n, fixed, path, TABULATED if counts else 0
    suffixes, lists, sums = np.empty((n + 1, m), np.int64), np.empty((n + 1, m)), np.zeros((n + 1, n + 1))
    suffixes[0], lists[0] = np.arange(m), weights
    walk.suffixes, walk.weights, walk.sums = suffixes, lists, sums
    walk.first, walk.following = np.full((n, max(levels)), -1, np.int64), np.empty((n, m), np.int64)
    walk.slot, walk.flat = np.zeros(m, np.int64), np.empty(2 * max(cells) + 1)
    with nogil:
        walk.sparse(0, m, 0)
    return sums
