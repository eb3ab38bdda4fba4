"""Entropies of counts, in nats. A correction is 0 (none), 1 (Miller-Madow) or 2 (Grassberger 2003)."""
from libc.math cimport M_LN2, log
from libc.stdlib cimport free
from libc.string cimport memset

from cx_ext.common.joint_counts cimport Table, add_rows
from cx_ext.common.memory cimport resize
from cx_ext.common.numerics cimport log_count
from cx_ext.common.typedefs cimport count_t


cdef int add_joint(const Column* columns, Py_ssize_t width, Py_ssize_t n, count_t* counts) except -1 nogil:
    return add_rows(columns, width, n, counts)


cdef double grassberger(count_t n) noexcept nogil:
    # G(2m) = G(2m + 1) = digamma(m + 1/2) + ln 2
    cdef double m = n // 2, result = M_LN2, r
    while m < 20:
        result -= 1 / (m + 0.5)
        m += 1
    r = 1 / (m * m)
    return result + log(m) + r * (1.0 / 24 - r * (7.0 / 960 - r * 31.0 / 8064))


cdef double entropy_of(
    const count_t* counts, Py_ssize_t size, count_t n, int correction, count_t* occupied
) noexcept nogil:
    cdef double log_n = log_count(n), total = 0
    cdef count_t alone = n, cells = 0, c
    cdef Py_ssize_t i
    for i in range(size):
        c = counts[i]
        if c:
            total += c * (log_n - (grassberger(c) if correction == 2 else log_count(c)))
            alone -= c
            cells += 1
    if alone:
        total += alone * (log_n - (grassberger(1) if correction == 2 else 0))
    occupied[0] = cells + alone
    if occupied[0] == 1:
        return 0
    return (total + (0.5 * (occupied[0] - 1) if correction == 1 else 0)) / n


cdef int table_entropies(
    const count_t* counts, Py_ssize_t nx, Py_ssize_t ny, Py_ssize_t nz, int correction, Entropies* out
) except -1 nogil:
    cdef count_t* xz = NULL
    resize(&xz, nz * (nx + ny + 1), sizeof(count_t))
    cdef count_t* yz = xz + nz * nx
    cdef count_t* zs = yz + nz * ny
    cdef count_t c, n = 0
    cdef Py_ssize_t i, j, m
    memset(xz, 0, nz * (nx + ny + 1) * sizeof(count_t))
    for m in range(nz):
        for j in range(ny):
            for i in range(nx):
                c = counts[(m * ny + j) * nx + i]
                xz[m * nx + i] += c
                yz[m * ny + j] += c
            zs[m] += yz[m * ny + j]
        n += zs[m]
    out.z = entropy_of(zs, nz, n, correction, &out.occupied)
    out.xz = entropy_of(xz, nz * nx, n, correction, &out.occupied)
    out.yz = entropy_of(yz, nz * ny, n, correction, &out.occupied)
    out.xyz = entropy_of(counts, nz * ny * nx, n, correction, &out.occupied)
    free(xz)
    return 0


def entropy(const count_t[::1] counts, count_t n, int correction):
    """The entropy of n samples, and their number of distinct values. `counts` may leave out values seen once."""
    cdef count_t occupied
    cdef double value = entropy_of(&counts[0] if counts.shape[0] else NULL, counts.shape[0], n, correction, &occupied)
    return value, occupied


def joint_entropies(list x, list y, list z, int correction):
    """H(xyz), H(xz), H(yz), H(z) and the number of distinct (x, y, z), for three lists of columns.

    None where the columns do not fit a flat table.
    """
    cdef Table table = Table(z + y + x)
    if not table.cells:
        return None
    cdef Py_ssize_t nx = 1, ny = 1, j
    for j in range(len(z), len(z) + len(y)):
        ny *= table.columns[j].size
    for j in range(len(z) + len(y), len(z) + len(y) + len(x)):
        nx *= table.columns[j].size
    cdef Entropies h
    with nogil:
        table_entropies(table.counts, nx, ny, table.cells // (nx * ny), correction, &h)
    return h.xyz, h.xz, h.yz, h.z, h.occupied
