from libc.stdint cimport int64_t

from cx_ext.neighbors.points cimport Nearest, Points, Search, Within


cdef class Tree:
    cdef Points points
    cdef object array


# Builds the tree whose point i has the coordinates values[i * down + j * across]. It reallocates memory[0], which
# starts as NULL, and which the caller frees even if this fails.
cdef int plant(
    Points* p, double** memory, const double* values, Py_ssize_t n, Py_ssize_t dim, Py_ssize_t down, Py_ssize_t across
) except -1 nogil

# The searches of kernels.pxd, with scratch space of their own.
cdef int find_nearest(Search search, const Nearest* out) except -1 nogil
cdef int count_within(Search search, const Within* out) except -1 nogil
cdef int count_pairs(Search search, const double* limits, Py_ssize_t n, int64_t* counts) except -1 nogil


cdef inline Search whole_search(const Points* points, const Points* queries, int metric, double window) noexcept nogil:
    cdef Search search
    search.points, search.queries, search.begin, search.end = points, queries, 0, queries.n
    search.metric, search.window, search.scratch = metric, window, NULL
    return search
