"""Groups past cones whose futures cannot be told apart.

A row of counts says how often each of some events followed a cone, or a state. Two rows differ if, for any event,
the log-likelihood ratio of two binomial distributions against one exceeds that event's limit. Unless the two fractions
are far apart, it must exceed `inflation` times the limit. The limits never fall from one event to the next.
"""
import numpy as np

from libc.math cimport INFINITY, fabs, log
from libc.stdint cimport int32_t, int64_t, uint32_t

from cx_ext.common.memory cimport poll

# Random repeats may push one fraction from a half to 0 or 1, but seldom push the other the opposite way as well.
cdef double FAR_APART = 0.7

cdef enum:
    BLOCK = 12


cdef inline double divergence(double p, double q) noexcept nogil:
    return (p * log(p / q) if p > 0 else 0) + ((1 - p) * log((1 - p) / (1 - q)) if p < 1 else 0)


cdef bint differ(
    const double* p, double n, const double* q, double m, const double* limits, Py_ssize_t events, double inflation
) noexcept nogil:
    cdef double pooled, limit, weight = n * m / (n + m)
    cdef Py_ssize_t j
    for j in range(events):
        pooled = (n * p[j] + m * q[j]) / (n + m)
        limit = limits[j] if fabs(p[j] - q[j]) > FAR_APART else inflation * limits[j]
        # Pearson's statistic bounds the ratio from above, and spares most of the logarithms.
        if weight * (p[j] - q[j]) * (p[j] - q[j]) > limit * pooled * (1 - pooled):
            if n * divergence(p[j], pooled) + m * divergence(q[j], pooled) > limit:
                return True
    return False


cdef inline double distance(
    const double* p, const double* q, const double* limits, Py_ssize_t events, double weight, double most
) noexcept nogil:
    """The sum of squared differences; or infinity, as soon as that passes `most` or the rows are sure to differ."""
    cdef double total = 0, largest = 0, square
    cdef Py_ssize_t j, end = 0
    while end < events:
        # In blocks, since a branch on each event is mostly mispredicted.
        for j in range(end, min(end + BLOCK, events)):
            square = (p[j] - q[j]) * (p[j] - q[j])
            total += square
            largest = max(largest, square)
        end = j + 1
        if (total >= most) | ((largest > FAR_APART * FAR_APART) & (2 * weight * largest > limits[j])):  # by Pinsker
            return INFINITY
    return total


def cluster(const uint32_t[:, ::1] table, const int64_t[::1] sizes, const double[::1] limits, double inflation):
    """The state of each row, which counts sizes[row] cones, and the fraction of each event in each state.

    In turn, each row joins the nearest state from which it does not differ, or else founds one.
    """
    cdef Py_ssize_t rows = table.shape[0], events = table.shape[1], n_states = 0, row, state, best, j, work = 0
    result = np.empty(rows, np.int32)
    cdef int32_t[::1] states = result
    cdef double[:, ::1] fractions = np.zeros((rows, events))
    cdef double[::1] totals = np.zeros(rows), own = np.empty(events)
    cdef double n, m, nearest, apart
    with nogil:
        for row in range(rows):
            n, best, nearest = sizes[row], n_states, INFINITY
            for j in range(events):
                own[j] = table[row, j] / n
            for state in range(n_states):
                m = totals[state]
                apart = distance(&own[0], &fractions[state, 0], &limits[0], events, n * m / (n + m), nearest)
                if apart < nearest and not differ(&own[0], n, &fractions[state, 0], m, &limits[0], events, inflation):
                    best, nearest = state, apart
            n_states += best == n_states
            states[row] = best
            for j in range(events):
                fractions[best, j] = (fractions[best, j] * totals[best] + table[row, j]) / (totals[best] + n)
            totals[best] += n
            poll(&work, n_states * events)
    return result, np.array(fractions[:n_states])
