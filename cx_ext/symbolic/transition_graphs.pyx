"""Deterministic graphs: next_state[s, a] is where symbol a leads from state s, or -1."""
import numpy as np

from libc.stdint cimport int64_t

from cx_ext.common.typedefs cimport state_t, symbol_t


def components(const state_t[:, ::1] next_state):
    """A label for each state's strongly connected component (Tarjan 1972, without recursion)."""
    cdef Py_ssize_t n = next_state.shape[0], k = next_state.shape[1]
    result = np.full(n, -1, np.int64)
    cdef int64_t[::1] label = result
    cdef int64_t[:, ::1] scratch = np.zeros((5, n + 1), np.int64)
    cdef int64_t* order = &scratch[0, 0]  # from 1, in order of discovery
    cdef int64_t* lowest = &scratch[1, 0]
    cdef int64_t* edge = &scratch[2, 0]
    cdef int64_t* path = &scratch[3, 0]
    cdef int64_t* pending = &scratch[4, 0]
    cdef Py_ssize_t root, s, t, depth, n_pending = 0, discovered = 0, found = 0
    with nogil:
        for root in range(n):
            path[0], depth = root, order[root] == 0
            while depth:
                s = path[depth - 1]
                if not order[s]:
                    discovered += 1
                    order[s] = lowest[s] = discovered
                    pending[n_pending] = s
                    n_pending += 1
                if edge[s] < k:
                    t = next_state[s, edge[s]]
                    if t >= 0 and not order[t]:
                        path[depth] = t
                        depth += 1
                        continue
                    if t >= 0 and label[t] < 0:
                        lowest[s] = min(lowest[s], lowest[t])
                    edge[s] += 1
                    continue
                depth -= 1
                if lowest[s] == order[s]:
                    while label[s] < 0:
                        n_pending -= 1
                        label[pending[n_pending]] = found
                    found += 1
    return result


def breadth_first(const state_t[:, ::1] next_state, state_t start):
    """The states that can be reached from `start`, in order of discovery."""
    result = np.empty(next_state.shape[0], np.int32)
    cdef state_t[::1] queue = result, seen = np.zeros(next_state.shape[0], np.int32)
    cdef Py_ssize_t done = 0, size = 1, a
    cdef state_t t
    with nogil:
        queue[0], seen[start] = start, 1
        while done < size:
            for a in range(next_state.shape[1]):
                t = next_state[queue[done], a]
                if t >= 0 and not seen[t]:
                    queue[size], seen[t] = t, 1
                    size += 1
            done += 1
    return result[:size]


def follow(
    const state_t[:, ::1] next_state, const state_t[::1] label, const symbol_t[::1] codes, const int64_t[::1] bounds
):
    """The label of the state before each symbol. No edge is missing, and each segment starts in state 0."""
    result = np.empty(codes.shape[0], np.int32)
    cdef state_t[::1] path = result
    cdef Py_ssize_t k = next_state.shape[1], segment, i, state
    cdef const state_t* table = &next_state[0, 0]
    with nogil:
        for segment in range(bounds.shape[0] - 1):
            state = 0
            for i in range(bounds[segment], bounds[segment + 1]):
                path[i] = label[state]
                state = table[state * k + codes[i]]
    return result
