from cx_ext.common.typedefs cimport count_t
from cx_ext.simd.kernels cimport Column

cdef enum:
    MOST_COLUMNS = 32


cdef class Table:
    cdef Column columns[MOST_COLUMNS]
    cdef list arrays
    cdef readonly Py_ssize_t n, cells
    cdef count_t* counts


cdef int add_rows(const Column* columns, Py_ssize_t width, Py_ssize_t n, count_t* table) except -1 nogil
