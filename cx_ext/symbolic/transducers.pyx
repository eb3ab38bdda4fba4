"""Drives a transducer. Row s * n_inputs + x of each table is for state s and input x, with a column for each output."""
from libc.stdint cimport int64_t, uint16_t, uint64_t

from cx_ext.common.memory cimport poll
from cx_ext.common.typedefs cimport state_t, symbol_t
from cx_ext.common.xoshiro cimport Xoshiro, pick, seeded, uniform


def respond(
    const state_t[:, ::1] next_state, const double[:, ::1] cumulative, const double[::1] start,
    const uint64_t[::1] seed, const symbol_t[::1] inputs, const int64_t[::1] bounds, uint16_t[::1] out,
):
    """Draw an output for each input. No edge is missing; `start` and the rows of `cumulative` rise to exactly 1."""
    cdef Xoshiro generator = seeded(&seed[0])
    cdef Py_ssize_t n_inputs = next_state.shape[0] // start.shape[0], work = 0, segment, i, state, row
    with nogil:
        for segment in range(bounds.shape[0] - 1):
            state = pick(&start[0], start.shape[0], uniform(&generator))
            for i in range(bounds[segment], bounds[segment + 1]):
                row = state * n_inputs + inputs[i]
                out[i] = pick(&cumulative[row, 0], cumulative.shape[1], uniform(&generator))
                state = next_state[row, out[i]]
                poll(&work, 2)
