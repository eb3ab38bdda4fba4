# The layout of a k-d tree.
#
# Coordinate j of the point at position i is columns[j * stride + i]. Column `dim` is the point's row in the caller's
# data, as a double. Each column has GROUP spare entries, so that whole vectors can be loaded.
#
# A node is a range of positions. It splits at a multiple of GROUP, and split / GROUP is its number, so threads can
# grow subtrees side by side. Its record holds its Links, then a box for each child: the least and the greatest of each
# coordinate, and the least row. Side s of node i is slot 2i + s; the root hangs from slot 0.
from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

cdef enum:
    GROUP = 8

cdef enum:
    EUCLIDEAN  # distances are kept squared
    CHEBYSHEV
    RECTANGLE  # the most by which any coordinate's distance exceeds a radius of its own

ctypedef struct Points:
    double* columns
    double* nodes
    const double* times  # by position
    Py_ssize_t n, dim, stride

ctypedef struct Links:
    int32_t child[2]  # 0 for a leaf

# The queries at positions begin:end of `queries` search `points`, leaving out those up to `window` away in time.
# Arrays of radii and results are by the queries' rows.
ctypedef struct Search:
    const Points* points
    const Points* queries
    Py_ssize_t begin, end
    int metric
    double window  # negative for none
    void* scratch  # aligned room for 2 * (dim + k) vectors

ctypedef struct Nearest:
    Py_ssize_t k
    double cap  # only nearer points count
    double* distances  # (m, k) with `rows`; else (m,), that of the last neighbour found, or `cap`
    int64_t* rows  # (m, k), -1 where there are too few; or NULL
    int64_t* found  # (m,), or NULL

ctypedef struct Within:
    const double* radii  # row * step, plus the coordinate for RECTANGLE
    Py_ssize_t step
    bint strict
    int64_t* counts

# Points in one dimension need no tree. Level 0 is their sorted values, and each further one has every GROUP-th entry of
# the last. The top one is filled up to GROUP entries with infinity.
ctypedef struct Line:
    const double* levels[12]
    Py_ssize_t sizes[12]
    Py_ssize_t depth


cdef inline double* record(const Points* p, Py_ssize_t node) noexcept nogil:
    return p.nodes + node * (4 * p.dim + 3)


cdef inline Links* links(const Points* p, Py_ssize_t node) noexcept nogil:
    return <Links*>record(p, node)


cdef inline double* box(const Points* p, Py_ssize_t node, Py_ssize_t side) noexcept nogil:
    return record(p, node) + 1 + side * (2 * p.dim + 1)


cdef inline double nudge(double x, int64_t steps) noexcept nogil:
    cdef int64_t bits
    memcpy(&bits, &x, 8)
    bits += steps
    memcpy(&x, &bits, 8)
    return x


cdef inline double limit_of(double radius, int metric, bint strict) noexcept nogil:
    """The largest stored distance that is within `radius` as reported. It is finite, and -1 if there is none."""
    if strict and radius <= 0:
        return -1
    radius = min(nudge(radius + 0.0, -strict), 1e154)
    if metric != EUCLIDEAN:
        return radius
    cdef double square = radius * radius
    while sqrt(square) > radius:
        square = nudge(square, -1)
    while sqrt(nudge(square, 1)) <= radius:
        square = nudge(square, 1)
    return square
