"""The sufficiency step of CSSR (Shalizi and Klinkner 2004): place each history in a state that predicts as it does."""
import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport fabs, sqrt
from libc.stdint cimport int64_t, uint16_t

from cx_ext.common.numerics cimport chi2_tail, kolmogorov_tail
from cx_ext.common.typedefs cimport count_t


cdef double p_value(const count_t* x, const count_t* y, Py_ssize_t k, bint chi2, double alpha) noexcept nogil:
    """Two-sample test of two rows of counts, whose totals stand at index k. Exact if it is below `alpha`."""
    cdef double nx = x[k], ny = y[k], statistic = 0, gap = 0, size
    cdef Py_ssize_t a, freedom = -1
    if chi2:
        for a in range(k):
            if x[a] or y[a]:
                gap = x[a] * ny - y[a] * nx
                statistic += gap * gap / (x[a] + y[a])
                freedom += 1
        return chi2_tail(statistic / (nx * ny), freedom)
    size = sqrt(nx * ny / (nx + ny))
    size += 0.12 + 0.11 / size  # Stephens's correction
    if k > 16 and kolmogorov_tail(size) >= alpha:  # too few to fail, whatever they are
        return 1
    for a in range(k):
        gap += x[a] * ny - y[a] * nx
        statistic = max(statistic, fabs(gap))
    return kolmogorov_tail(size * statistic / (nx * ny))


cdef inline double distance(
    const count_t* x, const count_t* y, Py_ssize_t k, const uint16_t* seen, Py_ssize_t m
) noexcept nogil:
    """The total variation distance, from the m symbols that x has seen."""
    cdef double total = 0, ratio = <double>x[k] / y[k]
    cdef Py_ssize_t j
    for j in range(m):
        total += max(x[seen[j]] - y[seen[j]] * ratio, 0)
    return total / x[k]


def two_sample_p_value(const count_t[::1] x, const count_t[::1] y, bint chi2):
    """The test that `place` uses. Each row of counts ends with its total."""
    return p_value(&x[0], &y[0], x.shape[0] - 1, chi2, 1)


def place(
    const int64_t[::1] row, const uint16_t[::1] next_symbol, const count_t[::1] count, const int64_t[::1] order,
    int64_t[::1] state, count_t[:, ::1] pooled, Py_ssize_t n_states, double alpha, double first_alpha, bint chi2,
):
    """Place the histories of one level, in `order`. state[i] starts as the state of history i's parent.

    pooled[s] holds state s's counts and then their total. While there is one state, tests are at `first_alpha`.
    Returns how many histories were placed, which is fewer than all if `pooled` fills up, and the number of states.
    """
    cdef Py_ssize_t k = pooled.shape[1] - 1, done, history, j, s, home, best
    cdef count_t[::1] own = np.zeros(k + 1, np.int64)
    cdef double closest, gap
    for done in range(order.shape[0]):
        if n_states == pooled.shape[0]:
            return done, n_states
        history = order[done]
        for j in range(row[history], row[history + 1]):
            own[next_symbol[j]] = count[j]
            own[k] += count[j]
        best = home = state[history]
        if p_value(&own[0], &pooled[home, 0], k, chi2, alpha) < (alpha if n_states > 1 else first_alpha):
            PyErr_CheckSignals()
            best, closest = n_states, 2
            for s in range(n_states):
                gap = distance(&own[0], &pooled[s, 0], k, &next_symbol[row[history]], row[history + 1] - row[history])
                if s != home and gap < closest and p_value(&own[0], &pooled[s, 0], k, chi2, alpha) >= alpha:
                    best, closest = s, gap
            n_states += best == n_states
        elif done % 1024 == 0:
            PyErr_CheckSignals()
        state[history] = best
        for j in range(row[history], row[history + 1]):
            pooled[best, next_symbol[j]] += count[j]
            own[next_symbol[j]] = 0
        pooled[best, k] += own[k]
        own[k] = 0
    return order.shape[0], n_states
