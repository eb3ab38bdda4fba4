"""Draws and counts the graphs that have given degrees."""
from libc.math cimport fabs, log, sqrt
from libc.stdint cimport int64_t, uint8_t, uint64_t

from cx_ext.common.memory cimport poll
from cx_ext.common.xoshiro cimport Xoshiro, below, random_bits, seeded

import numpy as np

cdef double LEAST = 1e-9


def rewire(
    uint8_t[:, ::1] linked, int64_t[::1] tails, int64_t[::1] heads, Py_ssize_t tries, const uint64_t[::1] seed
):
    """Try to swap the ends of random pairs of links, in place.

    linked[a, b] is 1 for a link and 2 where there can be none. It is symmetric: a directed graph has two vertices for
    each node, one for its tails and one for its heads.
    """
    cdef Xoshiro g = seeded(&seed[0])
    cdef Py_ssize_t _, e, f, a, b, c, d, work = 0
    with nogil:
        for _ in range(tries):
            e, f = below(&g, tails.shape[0]), below(&g, tails.shape[0])
            a, b, c, d = tails[e], heads[e], tails[f], heads[f]
            if random_bits(&g) >> 63:
                c, d = d, c
            if not (linked[a, d] or linked[c, b]):
                linked[a, b] = linked[b, a] = linked[c, d] = linked[d, c] = 0
                linked[a, d] = linked[d, a] = linked[c, b] = linked[b, c] = 1
                heads[e], tails[f], heads[f] = d, c, b
            poll(&work, 8)


cdef void add_link(const double* before, double* after, Py_ssize_t r, double q) noexcept nogil:
    """The probabilities of 0 to r links, with one more that is present with probability q."""
    cdef Py_ssize_t c
    after[0] = before[0] * (1 - q)
    for c in range(1, r + 1):
        after[c] = before[c] * (1 - q) + before[c - 1] * q


def log_count(const int64_t[::1] starts, const int64_t[::1] reverse, const int64_t[::1] degrees):
    """The Bethe approximation to ln of the number of subgraphs with these degrees, by belief propagation.

    Vertex i owns the half-links starts[i]:starts[i + 1], of which it needs some but not all. odds[h] is what the far
    end of h says for the link. A vertex tilts these odds to expect its own degree, so that no probability underflows.
    """
    cdef Py_ssize_t n = degrees.shape[0], widest = np.diff(starts).max(), most = np.max(degrees) + 1
    cdef double[::1] tilt = np.empty(n), odds = np.empty(reverse.shape[0]), q = np.empty(widest)
    cdef double[:, ::1] forward = np.zeros((widest + 1, most)), backward = np.zeros((2, most))
    cdef Py_ssize_t i, j, c, r, width, sweep, h, work = 0
    cdef double total = np.sum(degrees), change = 1, expected, with_it, without, old, new, far
    cdef const double* before
    cdef double* after
    cdef bint last
    with nogil:
        for i in range(n):
            tilt[i] = degrees[i] * sqrt(reverse.shape[0] / total) / (starts[i + 1] - starts[i])
            for h in range(starts[i], starts[i + 1]):
                odds[reverse[h]] = tilt[i]
        forward[0, 0], total = 1, 0
        for sweep in range(300):
            last, change = change < 3e-4 or sweep == 299, 0
            for i in range(n):
                r, h, width = degrees[i], starts[i], starts[i + 1] - starts[i]
                for c in range(50):
                    expected = 0
                    for j in range(width):
                        q[j] = tilt[i] * odds[h + j] / (1 + tilt[i] * odds[h + j])
                        expected += q[j]
                    if fabs(expected - r) < 0.5 or c == 49:
                        break
                    tilt[i] *= (r / (expected + LEAST)) * (width - expected + LEAST) / (width - r)
                for j in range(width):
                    add_link(&forward[j, 0], &forward[j + 1, 0], r, q[j])
                poll(&work, width * (r + 8))
                if last:
                    total += log(forward[width, r]) - r * log(tilt[i])
                    for j in range(h, h + width):
                        total += log((1 + tilt[i] * odds[j]) / sqrt(1 + odds[j] * odds[reverse[j]]))
                    continue
                for c in range(r + 1):
                    backward[width & 1, c] = c == 0
                for j in range(width - 1, -1, -1):
                    before, after = &forward[j, 0], &backward[~j & 1, 0]
                    with_it, without = 0, before[r] * after[0]
                    for c in range(r):
                        with_it += before[c] * after[r - 1 - c]
                        without += before[c] * after[r - c]
                    add_link(after, &backward[j & 1, 0], r, q[j])
                    old, far = odds[reverse[h + j]], odds[h + j]
                    new = min(max(tilt[i] * with_it / (without + 1e-300), LEAST), 1 / LEAST)
                    odds[reverse[h + j]] = new
                    change = max(change, fabs(new - old) * far / ((1 + new * far) * (1 + old * far)))
            if last:
                break
    return total
