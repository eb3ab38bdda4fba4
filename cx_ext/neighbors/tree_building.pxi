# Splits a node of a k-d tree near the median of its widest coordinate. The split value is settled by counting, which
# vectorises; then only the points on the wrong side move.
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from cx_ext.common.numerics cimport scramble
from cx_ext.neighbors.points cimport GROUP, Points, box, links
from cx_ext.simd.lanes cimport LANES, at_most, choose, greater, greatest, lane_numbers, least, less, lesser, load, reals
from cx_ext.simd.lanes cimport splat, total, truths

cdef enum:
    MOST_SAMPLED = 64
    SWAP_BLOCK = 256

ctypedef struct Rank:
    Py_ssize_t fewer, up_to  # how many keys are below a value, and at most that value
    double below, above  # the keys next to it


cdef inline void extent(const double* keys, Py_ssize_t n, double* limits) noexcept nogil:
    cdef reals low = load(keys + n - LANES), high = low, v
    cdef Py_ssize_t i
    for i in range((n - 1) // LANES):
        v = load(keys + i * LANES)
        low, high = lesser(low, v), greater(high, v)
    limits[0], limits[1] = least(low), greatest(high)


cdef inline double guess(const double* keys, Py_ssize_t n, Py_ssize_t rank) noexcept nogil:
    """The key of about this rank, from a sample; exactly so if the keys are few."""
    cdef double sample[MOST_SAMPLED + GROUP]
    cdef Py_ssize_t m = n if n <= 32 else 16 if n < 1024 else MOST_SAMPLED, i, j
    cdef const double* values = keys
    cdef reals best = splat(-INFINITY), v, fewer
    cdef uint64_t random = scramble(n)
    if m < n:
        for i in range(m):
            random = random * 6364136223846793005ULL + 1442695040888963407ULL
            sample[i] = keys[(random >> 32) * n >> 32]
        values, rank = sample, m // 2
    for i in range((m + LANES - 1) // LANES):
        v, fewer = load(values + min(i * LANES, m - LANES)), splat(0)
        for j in range(m):
            fewer = choose(less(splat(values[j]), v), fewer + 1, fewer)
        best = choose(at_most(fewer, splat(rank)), greater(best, v), best)
    return greatest(best)


cdef inline Rank rank_of(const double* keys, Py_ssize_t n, double value) noexcept nogil:
    cdef reals pivot = splat(value), fewer = splat(0), more = fewer, v
    cdef reals below = splat(-INFINITY), above = splat(INFINITY)
    cdef truths low, high
    cdef Py_ssize_t i
    cdef Rank result
    for i in range((n + LANES - 1) // LANES):
        v = load(keys + min(i * LANES, n - LANES))
        if (i + 1) * LANES > n:
            v = choose(less(lane_numbers(), splat((i + 1) * LANES - n)), pivot, v)  # already counted
        low, high = less(v, pivot), less(pivot, v)
        fewer, below = choose(low, fewer + 1, fewer), choose(low, greater(below, v), below)
        more, above = choose(high, more + 1, more), choose(high, lesser(above, v), above)
    result.fewer, result.up_to = <Py_ssize_t>total(fewer), n - <Py_ssize_t>total(more)
    result.below, result.above = greatest(below), least(above)
    return result


cdef void partition(
    Points* p, const double* keys, double value, Py_ssize_t begin, Py_ssize_t middle, Py_ssize_t end
) noexcept nogil:
    """Moves the points with keys below `value`, of which there are middle - begin, to the front."""
    cdef Py_ssize_t left[SWAP_BLOCK]
    cdef Py_ssize_t right[SWAP_BLOCK]
    cdef Py_ssize_t i = begin, j = middle, n_left = 0, n_right = 0, a = 0, b = 0, stop, m, c, s
    cdef double* column
    while True:
        while a == n_left:
            if i == middle:
                return
            a, n_left, stop = 0, 0, min(i + SWAP_BLOCK, middle)
            for s in range(i, stop):
                left[n_left] = s
                n_left += keys[s] >= value
            i = stop
        while b == n_right:
            b, n_right, stop = 0, 0, min(j + SWAP_BLOCK, end)
            for s in range(j, stop):
                right[n_right] = s
                n_right += keys[s] < value
            j = stop
        m = min(n_left - a, n_right - b)
        for c in range(p.dim + 1):
            column = p.columns + c * p.stride
            for s in range(m):
                column[left[a + s]], column[right[b + s]] = column[right[b + s]], column[left[a + s]]
        a += m
        b += m


cdef Py_ssize_t divide(Points* p, Py_ssize_t begin, Py_ssize_t end, Py_ssize_t slot) noexcept nogil:
    cdef double* limits = box(p, slot >> 1, slot & 1)
    cdef Py_ssize_t n = end - begin, axis = p.dim, j
    cdef double width = 0
    cdef double rows[2]
    links(p, slot >> 1).child[slot & 1] = 0
    if n < GROUP:
        return 0  # the whole of a tiny tree, whose box is never read
    # Identical points are split by row, so that a search can take the first few and prune the rest.
    for j in range(p.dim):
        extent(p.columns + j * p.stride + begin, n, limits + 2 * j)
        if limits[2 * j + 1] - limits[2 * j] > width:
            axis, width = j, limits[2 * j + 1] - limits[2 * j]
    extent(p.columns + p.dim * p.stride + begin, n, rows)
    limits[2 * p.dim] = rows[0]
    if n < 2 * GROUP:
        return 0

    cdef const double* keys = p.columns + axis * p.stride
    cdef Rank s
    cdef double value = guess(keys + begin, n, n // (2 * GROUP) * GROUP)
    s = rank_of(keys + begin, n, value)
    # Equal keys stay together, unless that leaves under a sixteenth on one side: the depth must stay bounded.
    cdef Py_ssize_t split = s.fewer if n - 2 * s.fewer <= 2 * s.up_to - n else s.up_to
    if min(split, n - split) < n // 16:
        split = min(max(n // 2, s.fewer), s.up_to)
    split = (min(max(split, n // 16), n - n // 16) + GROUP // 2) // GROUP
    split = min(max(split, 1), n // GROUP - 1) * GROUP
    while not s.fewer <= split <= s.up_to:
        value = s.below if split < s.fewer else s.above
        s = rank_of(keys + begin, n, value)
    if split < s.up_to:
        partition(p, keys, value, begin, begin + s.fewer, end)
    if split > s.fewer:
        partition(p, keys, s.above, begin + (s.fewer if split < s.up_to else 0), begin + s.up_to, end)
    links(p, slot >> 1).child[slot & 1] = (begin + split) // GROUP
    return begin + split
