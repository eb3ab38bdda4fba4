from libc.stdint cimport int64_t, uint64_t

from cx_ext.common.typedefs cimport count_t
from cx_ext.neighbors.points cimport Line

cdef double digamma(count_t n) noexcept nogil
cpdef uint64_t stream_of(uint64_t seed, uint64_t number) noexcept nogil

# As `rank_scores`, where `line` already holds the values in `order`.
cdef bint score_line(
    double* line, const int64_t* order, Py_ssize_t n, const double* scores, double width, uint64_t stream, double* out
) noexcept nogil

# Makes the Line of ascending values. It reallocates upper[0], which the caller frees.
cdef int index_line(Line* line, double** upper, const double* values, Py_ssize_t size) except -1 nogil
# Counts the points within the radius of each of positions start:end. Position i is row order[i] of radii and counts.
cdef void count_on_line(
    const Line* line, const int64_t* order, const double* radii, bint strict, count_t* counts, Py_ssize_t start,
    Py_ssize_t end,
) noexcept nogil
