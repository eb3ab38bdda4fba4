"""Grows a graph from an anchor word, one edge at a time, by comparing the futures that follow edges and states."""
import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint16_t, uint32_t
from libc.string cimport memset

from cx_ext.common.memory cimport poll
from cx_ext.common.numerics cimport log_count, normal_score
from cx_ext.common.typedefs cimport count_t
from cx_ext.symbolic.state_paths cimport NO_STATE, gather

cdef enum:
    MOST_HORIZON = 16
    UNTESTED = 2  # the normal score of a match that no data bear on


cdef inline double mixing(count_t x, count_t y) noexcept nogil:
    return (x + y) * log_count(x + y) - x * log_count(x) - y * log_count(y)


cdef inline count_t* pooled(const count_t* counts, Py_ssize_t size, Py_ssize_t k, count_t* out) noexcept nogil:
    """The histogram, of `size` cells, of futures one symbol shorter. `out` may be `counts`."""
    cdef Py_ssize_t i, a
    cdef count_t total
    for i in range(size):
        total = 0
        for a in range(k):
            total += counts[i * k + a]
        out[i] = total
    return out


cdef double difference(
    const count_t* x, const count_t* y, Py_ssize_t size, Py_ssize_t k, count_t* scratch
) noexcept nogil:
    """G-tests of two histograms of futures, at every horizon up to theirs. Returns the largest normal score."""
    cdef double worst = -INFINITY, g
    cdef Py_ssize_t i, freedom
    cdef count_t nx, ny
    cdef count_t* short_x = scratch
    cdef count_t* short_y = scratch + size
    while size > 1:
        g, nx, ny, freedom = 0, 0, 0, -1
        for i in range(size):
            if x[i]:
                g -= mixing(x[i], y[i])
            nx += x[i]
            ny += y[i]
            freedom += x[i] + y[i] > 0
        if ny == 0:
            return INFINITY
        if freedom > 0:
            g += mixing(nx, ny)
            worst = max(worst, normal_score(2 * max(g, 0), freedom))
        size //= k
        x, y = pooled(x, size, k, short_x), pooled(y, size, k, short_y)
    return worst


cdef double response_difference(
    const count_t* x, const count_t* y, Py_ssize_t size, Py_ssize_t k, Py_ssize_t n_outputs, count_t* scratch
) noexcept nogil:
    """As `difference`, for each output given all that came before it, so that how inputs follow does not count."""
    cdef double g[MOST_HORIZON]
    cdef Py_ssize_t freedom[MOST_HORIZON]
    cdef double worst = -INFINITY, statistic = 0, shared = 0, overlap = 0
    cdef Py_ssize_t steps = 0, total_freedom = 0, i, j, emitted
    cdef count_t nx, ny
    cdef count_t* short_x = scratch
    cdef count_t* short_y = scratch + size
    while size > 1:
        g[steps], freedom[steps], shared = 0, 0, 0
        for i in range(size // n_outputs):
            nx = ny = emitted = 0
            for j in range(i * n_outputs, (i + 1) * n_outputs):
                g[steps] -= mixing(x[j], y[j])
                nx += x[j]
                ny += y[j]
                emitted += x[j] + y[j] > 0
            g[steps] += mixing(nx, ny)
            freedom[steps] += emitted - 1 if nx and ny else 0
            shared += nx if ny else 0
        overlap += shared
        size //= k
        x, y = pooled(x, size, k, short_x), pooled(y, size, k, short_y)
        steps += 1
    if y[0] == 0:
        return INFINITY
    for i in range(steps - 1, -1, -1):
        statistic += g[i]
        total_freedom += freedom[i]
        if total_freedom:
            worst = max(worst, normal_score(2 * max(statistic, 0), total_freedom))
    # Two that never met the same inputs cannot disagree, but they match less well than two that did and agree.
    overlap /= steps * x[0]
    return max(worst, UNTESTED - 2 * UNTESTED * overlap)


def grow(
    const uint16_t[::1] codes, const uint32_t[::1] futures, Py_ssize_t k, Py_ssize_t size,
    const int64_t[::1] anchors, double critical, Py_ssize_t most, Py_ssize_t n_inputs,
):
    """A graph of up to `most` states whose state 0 holds the positions `anchors`. Edges never met lead to state 0.

    futures[i] < size codes the next few symbols, the first as its highest digit. It equals `size` where they would
    run past the segment, as well as at each segment's start and after the last, so that every walk ends there.
    An edge gets a state of its own if it differs from all others by a normal score above `critical`.
    With several inputs, symbols are pairs as in `graph_search`.
    """
    cdef Py_ssize_t n = codes.shape[0], n_states = 1, steps = 0, work = 0, edge, target, found, i, j, s
    result = np.full(most * k, NO_STATE, np.uint16)
    cdef uint16_t[::1] next_state = result, path = np.full(n + 1, NO_STATE, np.uint16)
    cdef count_t[:, ::1] seen = np.zeros((most, size), np.int64), scratch = np.zeros((3, size), np.int64)
    cdef count_t[::1] traffic = np.zeros(most * k, np.int64)
    cdef Py_ssize_t[::1] positions = np.empty(n + 1, np.intp)
    cdef count_t* after = &scratch[2, 0]
    cdef double score, best
    with nogil:
        for j in range(anchors.shape[0]):
            i = anchors[j]
            if futures[i] < size:
                path[i] = 0
                seen[0, futures[i]] += 1
                traffic[codes[i]] += futures[i + 1] < size
        while True:
            edge = -1
            for j in range(n_states * k):
                if next_state[j] == NO_STATE and traffic[j] > (traffic[edge] if edge >= 0 else 0):
                    edge = j
            if edge < 0:
                break
            found = gather(&path[0], &codes[0], n, edge // k, edge % k, &positions[0])
            poll(&work, n // 8 + n_states * size)
            memset(after, 0, size * sizeof(count_t))
            for j in range(found):
                if futures[positions[j] + 1] < size:
                    after[futures[positions[j] + 1]] += 1
            target, best = 0, INFINITY
            for s in range(n_states):
                if n_inputs == 1:
                    score = difference(after, &seen[s, 0], size, k, &scratch[0, 0])
                else:
                    score = response_difference(after, &seen[s, 0], size, k, k // n_inputs, &scratch[0, 0])
                if score < best:
                    target, best = s, score
            # A graph that keeps relabelling all the data is not settling, so it only gets finished.
            if best > critical and n_states < most and steps < 12 * n:
                target = n_states
                n_states += 1
            next_state[edge] = target
            # Walk on from the new edge. An earlier walk knows more than a later one, so it overwrites.
            for j in range(found):
                i = positions[j] + 1
                s = target if path[i - 1] == edge // k else NO_STATE
                while s != NO_STATE and futures[i] < size and path[i] != s:
                    if path[i] != NO_STATE:
                        seen[path[i], futures[i]] -= 1
                        traffic[path[i] * k + codes[i]] -= futures[i + 1] < size
                    path[i] = s
                    seen[s, futures[i]] += 1
                    traffic[s * k + codes[i]] += futures[i + 1] < size
                    s = next_state[s * k + codes[i]]
                    i += 1
                    steps += 1
    result[result == NO_STATE] = 0
    return result[:n_states * k].reshape(n_states, k)
