"""Scores for the nodes of a context tree, and the subtree with the best total.

Nodes are in breadth-first order, the root first, with their counts in the rows that `context_counts` describes.
"""
import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint16_t

from cx_ext.common.numerics cimport TABULATED, log_count, log_gamma
from cx_ext.common.typedefs cimport count_t


def divergences(
    const int64_t[::1] parent, const int64_t[::1] row, const uint16_t[::1] next_symbol, const count_t[::1] count,
    const count_t[::1] total, Py_ssize_t k,
):
    """The log-likelihood that each node's data gain under its own frequencies rather than its parent's."""
    result = np.zeros(parent.shape[0])
    cdef double[::1] gain = result, log_p = np.empty(k)
    cdef Py_ssize_t node, j, loaded = -1
    cdef double log_total
    with nogil:
        for node in range(1, parent.shape[0]):
            if parent[node] != loaded:
                loaded = parent[node]
                log_total = log_count(total[loaded])
                for j in range(row[loaded], row[loaded + 1]):
                    log_p[next_symbol[j]] = log_count(count[j]) - log_total
            log_total = log_count(total[node])
            for j in range(row[node], row[node + 1]):
                gain[node] += count[j] * (log_count(count[j]) - log_total - log_p[next_symbol[j]])
    return result


cdef inline double excess(count_t n, double prior, double* known) noexcept nogil:
    # ln of prior (prior + 1) ... (prior + n - 1) / n^n, remembered for small n
    if n < TABULATED and known[n] != 0:
        return known[n]
    cdef double value = log_gamma(n + prior) - log_gamma(prior) - n * log_count(n)
    if n < TABULATED:
        known[n] = value
    return value


def regrets(const int64_t[::1] row, const count_t[::1] count, const count_t[::1] total, Py_ssize_t k, double prior):
    """How many nats longer each node's Dirichlet(prior) code is than the code with its own frequencies."""
    result = np.empty(total.shape[0])
    cdef double[::1] regret = result, of_total = np.zeros(TABULATED), of_count = np.zeros(TABULATED)
    cdef Py_ssize_t node, j
    with nogil:
        for node in range(total.shape[0]):
            regret[node] = excess(total[node], k * prior, &of_total[0])
            for j in range(row[node], row[node + 1]):
                regret[node] -= excess(count[j], prior, &of_count[0])
    return result


def best_subtree(const int64_t[::1] parent, const double[::1] gain):
    """Which nodes to keep, if keeping all the children of node i is worth gain[i]."""
    result = np.ones(parent.shape[0], np.bool_)
    cdef uint8_t[::1] keep = result.view(np.uint8)
    cdef double[::1] worth = np.array(gain)
    cdef Py_ssize_t node
    with nogil:
        for node in range(parent.shape[0] - 1, 0, -1):
            worth[parent[node]] += max(worth[node], 0)
        for node in range(1, parent.shape[0]):
            keep[node] = keep[parent[node]] and worth[parent[node]] > 1e-9
    return result


def add_ancestors(const int64_t[::1] parent, uint8_t[::1] keep):
    cdef Py_ssize_t node
    with nogil:
        keep[0] = 1
        for node in range(parent.shape[0] - 1, 0, -1):
            keep[parent[node]] |= keep[node]
