# The interface for other packages, which docs/cython.md describes. The other .pxd files may change in any release.
#
# Arrays are contiguous, with a row for each point or sample. Everything runs without the GIL, which it takes only to
# raise an exception or to let Ctrl-C through. Values and sizes are checked; that arrays are long enough is not.
from libc.stdint cimport int64_t

from cx_ext.common.context_counts cimport Recent
from cx_ext.common.typedefs cimport count_t, symbol_t
from cx_ext.common.xoshiro cimport Xoshiro, below, random_bits, seeded, uniform
from cx_ext.lattice.stepper cimport Stepper
from cx_ext.montecarlo.metropolis cimport LogDensity
from cx_ext.montecarlo.spin_engine cimport Engine
from cx_ext.neighbors.points cimport CHEBYSHEV, EUCLIDEAN, Points

# Its fields are private. Any number of threads may search one tree.
ctypedef struct KDTree:
    Points points
    double* memory
    int metric

# Copies n points. `metric` is EUCLIDEAN or CHEBYSHEV.
cdef KDTree* new_tree(const double* points, Py_ssize_t n, Py_ssize_t dim, int metric) except NULL nogil
cdef void free_tree(KDTree* tree) noexcept nogil
# Fills the (m, k) distances and indices of the points nearest to each query, nearest first.
cdef int query(
    const KDTree* tree, const double* queries, Py_ssize_t m, Py_ssize_t k, double* distances, int64_t* indices
) except -1 nogil
# The same for the tree's own points, leaving out those with |i - j| <= theiler.
cdef int query_self(
    const KDTree* tree, Py_ssize_t k, Py_ssize_t theiler, double* distances, int64_t* indices
) except -1 nogil
# counts[i] becomes the number of points within radii[i] of query i; if `strict`, of those nearer than that.
cdef int count(
    const KDTree* tree, const double* queries, Py_ssize_t m, const double* radii, bint strict, count_t* counts
) except -1 nogil

# Adds to counts[w * k + a] how often the symbol a follows the context w, a word of `depth` symbols in base k with the
# newest last. `recent` is NULL for a whole sequence; for one in chunks, it starts as zeros and goes with each chunk.
cdef int count_contexts(
    const symbol_t* codes, Py_ssize_t n, Py_ssize_t k, Py_ssize_t depth, Recent* recent, count_t* counts
) except -1 nogil

# I(x; y) in bits, of n pairs of symbols.
cdef double plugin_information(const symbol_t* x, const symbol_t* y, Py_ssize_t n) except? -1 nogil
# I(x; y | z) in bits, of n samples with dx, dy and dz coordinates. With dz = 0, nothing is given.
cdef double kraskov_information(
    const double* x, Py_ssize_t dx, const double* y, Py_ssize_t dy, const double* z, Py_ssize_t dz, Py_ssize_t n,
    Py_ssize_t k,
) except? -1 nogil

# Moves `position` by n * every Metropolis steps, with the standard deviation step[j] along coordinate j. Unless
# `samples` is NULL, it gets n rows, one after each `every` steps. Returns the number of steps that were accepted.
cdef int64_t metropolis(
    LogDensity log_density, void* data, int dim, double* position, const double* step, Xoshiro* random, Py_ssize_t n,
    Py_ssize_t every, double* samples,
) except -1 nogil


# The spins of an Ising model, from `cxkit.montecarlo.sweeper`. Energy and magnetization are per site.
cdef class Sweeper:
    cdef int sweep(self, double temperature, int64_t n) except -1 nogil
    cdef void measure(self, double* energy, double* magnetization) noexcept nogil

    cdef Engine _engine
    cdef double _sites, _coldest
