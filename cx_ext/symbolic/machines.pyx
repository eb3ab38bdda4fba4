"""Sampling and filtering with a machine: a graph as in `transition_graphs`, with a probability on each edge."""
import numpy as np

from libc.stdint cimport int64_t, uint64_t

from cx_ext.common.memory cimport poll
from cx_ext.common.typedefs cimport state_t, symbol_t
from cx_ext.common.xoshiro cimport Xoshiro, pick, seeded, uniform


def sample(
    const state_t[:, ::1] next_state, const double[:, ::1] cumulative, const double[::1] start,
    const uint64_t[::1] seed, const int64_t[::1] bounds, symbol_t[::1] out,
):
    """Fill each segment of `out` from its own start. `start` and the rows of `cumulative` rise to exactly 1."""
    cdef Xoshiro generator = seeded(&seed[0])
    cdef Py_ssize_t k = next_state.shape[1], work = 0, segment, i, stop, a, state
    cdef const state_t* table = &next_state[0, 0]
    cdef const double* rows = &cumulative[0, 0]
    with nogil:
        for segment in range(bounds.shape[0] - 1):
            state = pick(&start[0], start.shape[0], uniform(&generator))
            i = bounds[segment]
            while i < bounds[segment + 1]:
                stop = min(i + (1 << 20), bounds[segment + 1])
                poll(&work, stop - i)
                while i < stop:
                    out[i] = a = pick(rows + state * k, k, uniform(&generator))
                    state = table[state * k + a]
                    i += 1


def run_filter(
    const state_t[:, ::1] next_state, const double[:, ::1] emission,
    const int64_t[::1] restart_row, const state_t[::1] restart_state, const double[::1] restart_weight,
    double leak, double negligible, double novel,
    const symbol_t[::1] codes, const int64_t[::1] bounds, double[::1] probability, state_t[::1] known,
    const int64_t[::1] first_row, const double[::1] before=None,
):
    """Track the belief over states along the data, and return the last one.

    Row a of `restart` is the belief to fall back on after symbol a: it takes a fraction `leak` at each step, and
    whatever follows a missing edge. Row k follows a symbol outside the alphabet, whose probability is `novel`, and row
    first_row[j] starts segment j. The belief is a list of the states above `negligible`, so big machines cost little.

    probability[i] is that of symbol i given those before; known[i] is the state before it, or -1 if there are several.
    Either may be None. A belief `before` makes the first segment go on from an earlier chunk.
    """
    cdef Py_ssize_t n_states = next_state.shape[0], k = next_state.shape[1]
    result = np.zeros(n_states)
    cdef double[::1] mass = result, weight = np.empty(n_states)
    cdef state_t[::1] state = np.empty(n_states, np.int32), reached = np.empty(n_states + 1, np.int32)
    cdef const state_t* table = &next_state[0, 0]
    cdef const double* emit = &emission[0, 0]
    cdef bint want_probability = probability is not None, want_known = known is not None, resumed = before is not None
    cdef Py_ssize_t size = 0, work = 0, segment, i, j, m, a, s, t, end, stop
    cdef double p, w, lost, scale
    with nogil:
        for segment in range(bounds.shape[0] - 1):
            a = first_row[segment]
            size = restart_row[a + 1] - restart_row[a]
            for j in range(size):
                state[j], weight[j] = restart_state[restart_row[a] + j], restart_weight[restart_row[a] + j]
            if resumed and segment == 0:
                size = 0
                for s in range(n_states):
                    if before[s] > 0:
                        state[size], weight[size] = s, before[s]
                        size += 1
            i, end = bounds[segment], bounds[segment + 1]
            while i < end:
                if size == 1 and leak == 0:
                    s, stop = state[0], min(end - 1, i + (1 << 20))
                    poll(&work, 1)
                    work -= i
                    while i < stop and <Py_ssize_t>codes[i] < k and table[s * k + codes[i]] >= 0:
                        if want_probability:
                            probability[i] = emit[s * k + codes[i]]
                        if want_known:
                            known[i] = s
                        s = table[s * k + codes[i]]
                        i += 1
                    work += i
                    state[0] = s
                if want_known:
                    known[i] = state[0] if size == 1 else -1
                a, m, p, lost = codes[i], 0, 0, 0
                if a < k:
                    for j in range(size):
                        w, t = weight[j] * emit[state[j] * k + a], table[state[j] * k + a]
                        p += w
                        if t < 0:
                            lost += w
                        elif w > 0:
                            reached[m] = t
                            m += mass[t] == 0
                            mass[t] += w
                if want_probability:
                    probability[i] = p if a < k else novel
                if p > 0:
                    lost += p * leak
                    scale = 1 / (p + p * leak)
                else:
                    lost = scale = 1
                if lost * scale > negligible:
                    for j in range(restart_row[a], restart_row[a + 1]):
                        t, w = restart_state[j], lost * restart_weight[j]
                        reached[m] = t
                        m += mass[t] == 0 and w > 0
                        mass[t] += w
                poll(&work, size + m)
                size = 0
                for j in range(m):
                    t = reached[j]
                    state[size], weight[size] = t, mass[t] * scale
                    size += weight[size] > negligible
                    mass[t] = 0
                if size == 1:
                    weight[0] = 1
                i += 1
        for j in range(size):
            mass[state[j]] = weight[j]
    return result
