"""Kraskov's first estimator on flat arrays, from start to end without the GIL.

It calls the kernels that `cxkit.info.mutual_information` calls with its defaults, and so gives the same number.
"""
from scipy.special import cython_special

from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.stdlib cimport free
from libc.string cimport memset

from cx_ext.common.memory cimport resize
from cx_ext.common.typedefs cimport count_t
from cx_ext.info.kraskov cimport count_on_line, digamma, index_line, score_line, stream_of
from cx_ext.neighbors.kdtree cimport count_within, find_nearest, plant, whole_search
from cx_ext.neighbors.points cimport CHEBYSHEV, Line, Nearest, Points, Within

ctypedef double (*Quantile)(double, int) noexcept nogil

# Taken at import and not by cimport, which would make SciPy a requirement of the build.
cdef object capsule = cython_special.__pyx_capi__["ndtri"]
cdef Quantile ndtri = <Quantile>PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule))

# `columns` has n scores for each coordinate of x, z and y in turn, so that every space is a range of them. `lines` and
# `orders` have room for three columns in ascending order, with their rows.
ctypedef struct Work:
    Py_ssize_t n
    double* columns
    double* scores
    double* radii
    double* lines
    int64_t* orders
    count_t* counts
    Points points
    double* tree
    double* upper


cdef int sort(Work* w, const double* values, Py_ssize_t down, double* line, int64_t* order) except -1 nogil:
    """NumPy's sorts need the GIL. The leaves of a tree in one dimension are in order, and hold a few points each."""
    cdef Py_ssize_t i, j
    plant(&w.points, &w.tree, values, w.n, 1, down, 0)
    for i in range(w.n):
        j = i
        while j and line[j - 1] > w.points.columns[i]:
            line[j], order[j] = line[j - 1], order[j - 1]
            j -= 1
        line[j], order[j] = w.points.columns[i], <int64_t>w.points.columns[w.points.stride + i]
    return 0


cdef int score(
    Work* w, int variable, const double* values, Py_ssize_t dim, Py_ssize_t column, Py_ssize_t number
) except -1 nogil:
    """Fills `dim` columns. `number` is the first one's place in (x, y, z), which sets its jitter."""
    cdef double* line = w.lines + variable * w.n
    cdef int64_t* order = w.orders + variable * w.n
    cdef double* out
    cdef Py_ssize_t j
    for j in range(dim):
        out = w.columns + (column + j) * w.n
        sort(w, values + j, dim, line, order)
        if score_line(line, order, w.n, w.scores, min(1e-8, 1.0 / w.n), stream_of(0, number + j), out) and dim == 1:
            sort(w, out, 1, line, order)  # the jitter has reordered ties
    return 0


cdef double mean_digamma(Work* w, int variable, Py_ssize_t column, Py_ssize_t dim) except? -1 nogil:
    """Of the counts inside each sample's box, in the space of `dim` columns. If that is one, it is `variable`."""
    cdef Within out = Within(w.radii, 1, True, w.counts)
    cdef Line line
    cdef Py_ssize_t i
    cdef double total = 0
    if dim == 0:
        return digamma(w.n)
    if dim == 1:
        index_line(&line, &w.upper, w.lines + variable * w.n, w.n)
        count_on_line(&line, w.orders + variable * w.n, w.radii, True, w.counts, 0, w.n)
    else:
        memset(w.counts, 0, w.n * sizeof(count_t))
        plant(&w.points, &w.tree, w.columns + column * w.n, w.n, dim, 1, w.n)
        count_within(whole_search(&w.points, &w.points, CHEBYSHEV, -1), &out)
    for i in range(w.n):
        total += digamma(max(w.counts[i], 1))  # a box of no width does not hold its own sample
    return total / w.n


cdef double information(
    const double* x, Py_ssize_t dx, const double* y, Py_ssize_t dy, const double* z, Py_ssize_t dz, Py_ssize_t n,
    Py_ssize_t k,
) except? -1 nogil:
    cdef Py_ssize_t dim = dx + dz + dy, i
    cdef Nearest out
    cdef Work w
    memset(&w, 0, sizeof(Work))
    try:
        resize(&w.columns, (dim + 5) * n, sizeof(double))
        resize(&w.orders, 4 * n, sizeof(int64_t))
        w.n, w.scores, w.counts = n, w.columns + dim * n, w.orders + 3 * n
        w.radii, w.lines = w.scores + n, w.scores + 2 * n
        for i in range((n + 1) // 2):
            w.scores[i] = ndtri((i + 0.5) / n, 0)
            w.scores[n - 1 - i] = -w.scores[i]
        score(&w, 0, x, dx, 0, 0)
        score(&w, 1, y, dy, dx + dz, dx)
        score(&w, 2, z, dz, dx, dx + dy)
        plant(&w.points, &w.tree, w.columns, n, dim, 1, n)
        out = Nearest(k, INFINITY, w.radii, NULL, NULL)
        find_nearest(whole_search(&w.points, &w.points, CHEBYSHEV, 0), &out)
        return (
            digamma(k) + mean_digamma(&w, 2, dx, dz) - mean_digamma(&w, 0, 0, dx + dz)
            - mean_digamma(&w, 1, dx, dz + dy)
        )
    finally:
        free(w.columns)
        free(w.orders)
        free(w.tree)
        free(w.upper)
