# Loops over columns of integers, simple enough for the compiler to vectorise.
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint32_t

from cx_ext.simd.kernels cimport Column

ctypedef fused integer_t:
    int8_t
    int16_t
    int32_t
    int64_t


cdef inline void span_of(const integer_t* values, Py_ssize_t n, int64_t* limits) noexcept nogil:
    cdef integer_t low = values[0], high = values[0]
    cdef Py_ssize_t i
    for i in range(n):
        low = min(low, values[i])
        high = max(high, values[i])
    limits[0], limits[1] = low, high


cdef inline void fold_of(
    const integer_t* values, Py_ssize_t n, uint32_t low, uint32_t size, uint32_t* index
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        index[i] = index[i] * size + (<uint32_t>values[i] - low)


cdef void span(const Column* c, Py_ssize_t n, int64_t* limits) noexcept nogil:
    if c.itemsize == 1:
        span_of(<const int8_t*>c.values, n, limits)
    elif c.itemsize == 2:
        span_of(<const int16_t*>c.values, n, limits)
    elif c.itemsize == 4:
        span_of(<const int32_t*>c.values, n, limits)
    else:
        span_of(<const int64_t*>c.values, n, limits)


cdef void fold(const Column* c, Py_ssize_t start, Py_ssize_t n, uint32_t* index) noexcept nogil:
    if c.itemsize == 1:
        fold_of(<const int8_t*>c.values + start, n, <uint32_t>c.low, c.size, index)
    elif c.itemsize == 2:
        fold_of(<const int16_t*>c.values + start, n, <uint32_t>c.low, c.size, index)
    elif c.itemsize == 4:
        fold_of(<const int32_t*>c.values + start, n, <uint32_t>c.low, c.size, index)
    else:
        fold_of(<const int64_t*>c.values + start, n, <uint32_t>c.low, c.size, index)
