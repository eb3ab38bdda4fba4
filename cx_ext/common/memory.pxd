from cpython.exc cimport PyErr_CheckSignals
from libc.stdlib cimport realloc

cdef extern from "Python.h":
    const Py_ssize_t PY_SSIZE_T_MAX


cdef inline int resize(void* pointer, Py_ssize_t n, Py_ssize_t itemsize) except -1 nogil:
    """Reallocate the array whose address is at `pointer`. On failure it is left as it was."""
    cdef void* block = NULL
    if 0 <= n < PY_SSIZE_T_MAX // itemsize:
        block = realloc((<void**>pointer)[0], (n + 1) * itemsize)
    if block == NULL:
        with gil:
            raise MemoryError(f"cannot allocate {n} items of {itemsize} bytes")
    (<void**>pointer)[0] = block
    return 0


cdef inline int poll(Py_ssize_t* work, Py_ssize_t done) except -1 nogil:
    """Add to a long loop's tally of steps, and let Ctrl-C through every few million."""
    work[0] += done
    if work[0] > 1 << 23:
        work[0] = 0
        with gil:
            PyErr_CheckSignals()
    return 0
