# Entropies are in nats. A correction is 0 (none), 1 (Miller-Madow) or 2 (Grassberger 2003).
from cx_ext.common.typedefs cimport count_t
from cx_ext.simd.kernels cimport Column

# Of a table of joint counts, with the number of its cells that are not empty.
ctypedef struct Entropies:
    double xyz, xz, yz, z
    count_t occupied


# Adds n rows of `width` columns to `counts`, in which the first column varies slowest. Each column's values must lie
# in low:low + size, and the product of the sizes, which is the length of `counts`, must be below 2^32.
cdef int add_joint(const Column* columns, Py_ssize_t width, Py_ssize_t n, count_t* counts) except -1 nogil

# The entropy of n samples. Those missing from `counts` each have a cell of their own.
cdef double entropy_of(
    const count_t* counts, Py_ssize_t size, count_t n, int correction, count_t* occupied
) noexcept nogil

# For the table counts[(z * ny + y) * nx + x], which holds at least one sample. With nz = 1, nothing is given.
cdef int table_entropies(
    const count_t* counts, Py_ssize_t nx, Py_ssize_t ny, Py_ssize_t nz, int correction, Entropies* out
) except -1 nogil


cdef inline double mutual_information(
    const count_t* counts, Py_ssize_t nx, Py_ssize_t ny, Py_ssize_t nz, int correction
) except? -1 nogil:
    """I(x; y | z) of such a table."""
    cdef Entropies h
    table_entropies(counts, nx, ny, nz, correction, &h)
    cdef double nats = (h.xz - h.z) - (h.xyz - h.yz)
    return nats if correction or nats > 0 else 0
