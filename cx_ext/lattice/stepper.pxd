from libc.stdint cimport int64_t, uint8_t


# A bounded automaton, from `cxkit.lattice.stepper`. Cells go in and out as `size` bytes in C order.
cdef class Stepper:
    cdef readonly tuple shape
    cdef readonly Py_ssize_t size
    cdef readonly int states
    cdef readonly int64_t generation

    cdef int write(self, const uint8_t* cells) except -1 nogil
    cdef int step(self, int64_t n) except -1 nogil
    cdef void read(self, uint8_t* cells) noexcept nogil

    # For the engines. Each has two arrays; `_side` is the one with the cells, and `_run` returns 1 if that changes.
    cdef int _side
    cdef Py_ssize_t _chunk, _work
    cdef void _put(self, const uint8_t* cells) noexcept nogil
    cdef int _run(self, Py_ssize_t steps) except -1 nogil
