# Each lane of a vector is one query. Queries are taken in the order of a tree, so those of a batch lie close together
# and share one walk, with no branch that depends on a single point.
#
# Bounds to a box use the same arithmetic as distances to a point. Rounding is monotone, so pruning is exact.
from libc.math cimport INFINITY

from cx_ext.neighbors.points cimport CHEBYSHEV, EUCLIDEAN, GROUP, RECTANGLE, Points, Search
from cx_ext.simd.lanes cimport (
    LANES, at_most, choose, greater, lane_numbers, less, load, magnitude, reals, splat, truths
)

ctypedef struct Batch:
    reals time
    const Points* points
    reals* at  # the coordinates; for RECTANGLE, followed by their radii
    int metric
    double window
    Py_ssize_t home  # where the queries stand among the points, if they do; the way there needs no bounds
    Py_ssize_t scanned  # points since the batch began


cdef inline truths begin_batch(Batch* b, const Search* search, Py_ssize_t start) noexcept nogil:
    """Loads the queries from position `start`, and says which lanes hold one."""
    cdef const Points* q = search.queries
    cdef Py_ssize_t j
    b.points, b.metric, b.window, b.scanned = search.points, search.metric, search.window, 0
    b.at, b.home = <reals*>search.scratch, start if q == search.points else -1
    for j in range(q.dim):
        b.at[j] = load(q.columns + j * q.stride + start)
    if b.window >= 0:
        b.time = load(q.times + start)
    return less(lane_numbers(), splat(search.end - start))


cdef inline reals extend(const Batch* b, int metric, reals distance, reals gap, Py_ssize_t j) noexcept nogil:
    """The distance with coordinate j added, whose gap is not negative unless the metric squares it."""
    if metric == EUCLIDEAN:
        return distance + gap * gap
    return greater(distance, gap - b.at[b.points.dim + j] if metric == RECTANGLE else gap)


cdef inline void measure_by(const Batch* b, int metric, Py_ssize_t start, reals base, reals* out) noexcept nogil:
    cdef const double* column = b.points.columns + start
    cdef reals sums[GROUP]
    cdef reals q, gap
    cdef Py_ssize_t i, j
    for i in range(GROUP):
        sums[i] = base
    for j in range(b.points.dim):
        q = b.at[j]
        for i in range(GROUP):
            gap = q - splat(column[i])
            sums[i] = extend(b, metric, sums[i], gap if metric == EUCLIDEAN else magnitude(gap), j)
        column += b.points.stride
    for i in range(GROUP):
        out[i] = sums[i]


cdef inline void measure(const Batch* b, Py_ssize_t start, reals base, reals* out) noexcept nogil:
    """The distances to GROUP points. `base` is 0, or infinite in lanes that are to see nothing."""
    if b.metric == EUCLIDEAN:
        measure_by(b, EUCLIDEAN, start, base, out)
    elif b.metric == CHEBYSHEV:
        measure_by(b, CHEBYSHEV, start, base, out)
    else:
        measure_by(b, RECTANGLE, start, base, out)


cdef inline truths in_window(const Batch* b, Py_ssize_t position) noexcept nogil:
    return at_most(magnitude(b.time - splat(b.points.times[position])), splat(b.window))


cdef inline reals near_side(const Batch* b, const double* limits, reals base) noexcept nogil:
    cdef reals gap
    cdef Py_ssize_t j
    for j in range(b.points.dim):
        gap = greater(splat(limits[2 * j]) - b.at[j], b.at[j] - splat(limits[2 * j + 1]))
        base = extend(b, b.metric, base, greater(gap, splat(0)), j)
    return base


cdef inline reals far_side(const Batch* b, const double* limits, reals base) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(b.points.dim):
        base = extend(b, b.metric, base, greater(b.at[j] - splat(limits[2 * j]), splat(limits[2 * j + 1]) - b.at[j]), j)
    return base


cdef inline reals only(truths active, reals base) noexcept nogil:
    return choose(active, base, splat(INFINITY))
