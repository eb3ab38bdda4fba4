"""Sample paths of a Markov chain whose matrix is in compressed rows."""
import numpy as np

from libc.stdint cimport int64_t, uint64_t

from cx_ext.common.memory cimport poll
from cx_ext.common.xoshiro cimport Xoshiro, pick, seeded, uniform


def sample(
    const int64_t[::1] starts,
    const int64_t[::1] targets,
    const double[::1] probabilities,
    int64_t state,
    const uint64_t[::1] seed,
    int64_t[::1] path,
):
    cdef double[::1] cumulative = np.array(probabilities)
    cdef Xoshiro g = seeded(&seed[0])
    cdef Py_ssize_t i, e, first, last, work = 0
    with nogil:
        for i in range(starts.shape[0] - 1):
            for e in range(starts[i] + 1, starts[i + 1]):
                cumulative[e] += cumulative[e - 1]
        for i in range(path.shape[0]):
            path[i], first, last = state, starts[state], starts[state + 1]
            state = targets[first + pick(&cumulative[first], last - first, uniform(&g) * cumulative[last - 1])]
            poll(&work, 8)
