# Counts within a radius in one dimension, by an eight-way search down the levels of a Line.
from libc.stdint cimport int64_t

from cx_ext.neighbors.points cimport GROUP, Line
from cx_ext.simd.lanes cimport LANES, at_most, count_flags, flags, less, load, reals, splat


cdef inline Py_ssize_t refine(
    const double* level, Py_ssize_t size, Py_ssize_t passed, reals value, reals limit, bint upper
) noexcept nogil:
    """From the entries of the level above that lie before an end of the range, those of this level."""
    cdef Py_ssize_t start = min(max(passed - 1, 0) * GROUP, size - GROUP), j
    cdef unsigned before = 0
    cdef reals entries
    for j in range(GROUP // LANES):
        entries = load(level + start + j * LANES)
        before |= flags(at_most(entries - value, limit) if upper else less(limit, value - entries)) << j * LANES
    return start + count_flags(before)


cdef void on_line(
    const Line* line, const double* values, const double* limits, Py_ssize_t n, int64_t* low, int64_t* high
) noexcept nogil:
    cdef Py_ssize_t depth, i, size
    cdef const double* level
    for i in range(n):
        low[i] = high[i] = 0
    for depth in range(line.depth - 1, -1, -1):
        level, size = line.levels[depth], line.sizes[depth]
        for i in range(n):
            low[i] = refine(level, size, low[i], splat(values[i]), splat(limits[i]), False)
            high[i] = refine(level, size, high[i], splat(values[i]), splat(limits[i]), True)
