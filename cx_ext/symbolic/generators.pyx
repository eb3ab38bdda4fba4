"""Sampling and filtering with an edge-emitting hidden Markov model, whose edges are in compressed rows."""
import numpy as np

from libc.stdint cimport int32_t, int64_t, uint64_t

from cx_ext.common.memory cimport poll
from cx_ext.common.typedefs cimport state_t, symbol_t
from cx_ext.common.xoshiro cimport Xoshiro, pick, seeded, uniform


def sample(
    const int64_t[::1] rows, const int32_t[::1] symbol, const state_t[::1] target, const double[::1] probability,
    const int64_t[::1] first_states, const uint64_t[::1] seed, symbol_t[:, ::1] out,
):
    """Fill each row of `out` from its first state. The edges that leave state i are rows[i]:rows[i + 1]."""
    cdef double[::1] cumulative = np.array(probability)
    cdef Xoshiro generator = seeded(&seed[0])
    cdef Py_ssize_t work = 0, state, edge, trial, t, begin, end
    with nogil:
        for state in range(rows.shape[0] - 1):
            for edge in range(rows[state] + 1, rows[state + 1]):
                cumulative[edge] += cumulative[edge - 1]
        for trial in range(out.shape[0]):
            state = first_states[trial]
            for t in range(out.shape[1]):
                begin, end = rows[state], rows[state + 1]
                edge = begin + pick(&cumulative[begin], end - begin, uniform(&generator) * cumulative[end - 1])
                out[trial, t], state = symbol[edge], target[edge]
                poll(&work, 8)


def run_filter(
    const int64_t[::1] rows, const state_t[::1] target, const double[::1] weight, const double[:, ::1] escape,
    const int32_t[::1] stream, double[::1] belief, const int64_t[::1] wanted,
):
    """Carry `belief` along the stream. Returns each code's probability, and the beliefs before the `wanted` codes.

    With n states, row a * (n + 1) + i holds the edges from state i on code a. Row a * (n + 1) + n is the distribution
    of the state given only that code. It takes the probability escape[a, i] from each state, and all of it after an
    impossible code. It lists every state that the code leads to, and a step looks at no others.
    """
    cdef Py_ssize_t n = belief.shape[0], work = 0, stored = 0, size = n, t, i, state, edge, code
    probabilities, beliefs = np.empty(stream.shape[0]), np.zeros((wanted.shape[0], n))
    cdef double[::1] out = probabilities, after = np.zeros(n)
    cdef double[:, ::1] kept = beliefs
    cdef const state_t[::1] every_state = np.arange(n, dtype=np.int32)
    cdef const state_t* live = &every_state[0]
    cdef const int64_t* row
    cdef double escaped, total, mass
    with nogil:
        for t in range(stream.shape[0]):
            if stored < wanted.shape[0] and wanted[stored] == t:
                for i in range(size):
                    kept[stored, live[i]] = belief[live[i]]
                stored += 1
            code, escaped, total = stream[t], 0, 0
            row = &rows[code * (n + 1)]
            for i in range(size):
                state = live[i]
                mass, belief[state] = belief[state], 0
                if mass > 1e-280:  # less would soon be a denormal number, and slow
                    escaped += mass * escape[code, state]
                    for edge in range(row[state], row[state + 1]):
                        after[target[edge]] += mass * weight[edge]
            live, size = &target[row[n]], row[n + 1] - row[n]
            for i in range(size):
                total += after[live[i]]
            out[t] = total = total + escaped
            if total == 0:
                escaped = total = 1
            total = 1 / total
            for i in range(size):
                belief[live[i]] = (after[live[i]] + escaped * weight[row[n] + i]) * total
                after[live[i]] = 0
            poll(&work, size + row[n] - row[0])
    return probabilities, beliefs
