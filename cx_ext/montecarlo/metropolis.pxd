from libc.stdint cimport int64_t

from cx_ext.common.xoshiro cimport Xoshiro

ctypedef double (*LogDensity)(int, double*, void*) noexcept nogil

# One chain of `walk`, with Gaussian steps of fixed sizes. See `metropolis` in capi.pxd.
cdef int64_t walk_one(
    LogDensity log_density, void* data, int d, double* position, const double* step, Xoshiro* random, Py_ssize_t n,
    Py_ssize_t every, double* samples,
) except -1 nogil
