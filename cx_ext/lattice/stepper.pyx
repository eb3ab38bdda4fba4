"""What compiled code sees of a cellular automaton, whichever engine runs it."""
from math import prod

from libc.stdint cimport int64_t, uint8_t

from cx_ext.common.memory cimport poll
from cx_ext.lattice.automata cimport HALO


cdef class Stepper:
    """`pace` is the number of cells updated in about a millisecond."""

    def __init__(self, tuple shape, int states, int64_t generation, Py_ssize_t pace):
        self.shape, self.size, self.states, self.generation = shape, prod(shape), states, generation
        self._chunk = 30 * pace // (self.size + 1000) // HALO * HALO + HALO

    cdef int write(self, const uint8_t* cells) except -1 nogil:
        cdef uint8_t top = 0
        cdef Py_ssize_t i
        for i in range(self.size):
            top = max(top, cells[i])
        if top >= self.states:
            with gil:
                raise ValueError(f"cells holds the state {top}, but the rule has only 0 to {self.states - 1}")
        self._put(cells)
        return 0

    cdef int step(self, int64_t n) except -1 nogil:
        cdef Py_ssize_t steps
        if n < 0:
            with gil:
                raise ValueError("n must not be negative")
        while n:
            steps = min(n, self._chunk)
            self._side ^= self._run(steps)
            self.generation += steps
            n -= steps
            poll(&self._work, (steps << 23) // self._chunk + 1)
        return 0

    cdef void read(self, uint8_t* cells) noexcept nogil:
        pass

    cdef void _put(self, const uint8_t* cells) noexcept nogil:
        pass

    cdef int _run(self, Py_ssize_t steps) except -1 nogil:
        with gil:
            raise NotImplementedError("call cxkit.lattice.stepper to get a Stepper")
