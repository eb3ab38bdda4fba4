# Every model is held as a Potts model: the energy is offset - sum over bonds of w [a_i = a_j] - sum of field_i(a_i).
#
# A Metropolis move that costs x, in units of T, is accepted with the probability min(1, exp(-x), tie exp(-x / 2)). This
# obeys detailed balance, and is Metropolis's own rule once |x| > -2 ln tie. With tie = 1, free moves would be certain,
# and sweeps in a fixed order would fall into cycles.
from libc.stdint cimport int64_t, uint8_t, uint64_t

from cx_ext.common.xoshiro cimport Xoshiro
from cx_ext.montecarlo.spin_layout cimport BLOCK

# All that a run needs, beside the spins, to go on where it stopped.
ctypedef struct Memory:
    uint64_t streams[4 * BLOCK]
    Xoshiro scalar
    int64_t sweeps
    # For cluster updates: the sweeps at this beta, the clusters in a sweep, and the tallies that will set that next.
    double beta
    int64_t age, quota, clusters, flipped


cdef class Engine:
    cdef readonly object state
    cdef readonly tuple constants
    # Roughly the nanoseconds of a sweep.
    cdef readonly Py_ssize_t cost
    cdef Memory memory
    cdef uint8_t* spins
    cdef Py_ssize_t n_bytes, work
    cdef double beta
    cdef bint busy

    cdef void heat(self) noexcept nogil
    cdef int sweep(self) except -1 nogil
    # The whole energy, and the magnetization per site, which has a sign if there are two states.
    cdef void measure(self, double* energy, double* magnetization) noexcept nogil
    cdef int advance(self, double beta, int64_t n, const uint8_t* stop) except -1 nogil


cdef inline double tie_probability(double beta, double strength) noexcept nogil:
    """A fair coin at infinite temperature. `strength` is the most that the energy of a typical site can change."""
    return min(0.875, 0.5 + beta * strength / 8)
