"""Does the past still help to predict the next symbol once the state is known?"""
from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint16_t, uint64_t

from cx_ext.common.memory cimport poll
from cx_ext.common.numerics cimport normal_score
from cx_ext.common.typedefs cimport count_t, state_t, symbol_t

ctypedef fused path_t:
    uint16_t
    state_t


def tally(
    const path_t[::1] path, const symbol_t[::1] codes, const int64_t[::1] bounds, int symbol_bits,
    count_t[:, :, :, ::1] tables,
):
    """Add to tables[j, state, bucket, next symbol], for j < 4, wherever the state is not negative.

    The past is a 64-bit register, the newest symbol lowest. With 2^b buckets, table 0 is indexed by its lowest b bits,
    and the others by hashes of its lowest 2b, 4b and 64 bits.
    """
    cdef Py_ssize_t buckets = tables.shape[2], k = tables.shape[3], step = tables.shape[1] * buckets * k
    cdef Py_ssize_t segment, i, work = 0
    cdef int bits = 1
    while 1 << bits < buckets:
        bits += 1
    cdef int twice = max(0, 64 - max(2 * bits, symbol_bits)), four_times = max(0, 64 - max(4 * bits, 2 * symbol_bits))
    cdef uint64_t past, odd = 0x9E3779B97F4A7C15ULL, mask = buckets - 1, first = ~(<uint64_t>0)
    cdef uint64_t short = first >> twice, long = first >> four_times
    cdef count_t* cell
    with nogil:
        for segment in range(bounds.shape[0] - 1):
            past = 0
            for i in range(bounds[segment], bounds[segment + 1]):
                if <Py_ssize_t>path[i] >= 0:
                    cell = &tables[0, 0, 0, 0] + path[i] * buckets * k + codes[i]
                    cell[(past & mask) * k] += 1
                    cell[step + ((past & short) * odd >> (64 - bits)) * k] += 1
                    cell[2 * step + ((past & long) * odd >> (64 - bits)) * k] += 1
                    cell[3 * step + ((past ^ past >> 31) * odd >> (64 - bits)) * k] += 1
                past = past << symbol_bits | codes[i]
                poll(&work, 1)


def dependence(const count_t[:, :, ::1] table, Py_ssize_t groups, double least, double[:, ::1] scratch):
    """Normal score of Pearson's test that rows and columns of table[s] are independent for each s.

    Rows that agree modulo `groups` are pooled. Cells that expect under `least` are left out, and the degrees of
    freedom are the mean of what remains. `scratch` has shape (groups + 1, columns + 1), or more rows.
    """
    cdef Py_ssize_t k = table.shape[2], s, i, a, group
    cdef double statistic = 0, freedom = 0, expected, gap, fraction
    cdef double* column = &scratch[groups, 0]
    with nogil:
        for s in range(table.shape[0]):
            for i in range(groups + 1):
                for a in range(k + 1):
                    scratch[i, a] = 0
            group = 0
            for i in range(table.shape[1]):
                for a in range(k):
                    scratch[group, a] += table[s, i, a]
                group = group + 1 if group + 1 < groups else 0
            for i in range(groups):
                for a in range(k):
                    scratch[i, k] += scratch[i, a]
                    column[a] += scratch[i, a]
                column[k] += scratch[i, k]
            for i in range(groups):
                if scratch[i, k] >= least:
                    fraction = scratch[i, k] / column[k]
                    for a in range(k):
                        expected = fraction * column[a]
                        if expected >= least:
                            gap = scratch[i, a] - expected
                            statistic += gap * gap / expected
                            freedom += (1 - fraction) * (1 - column[a] / column[k]) * column[k] / (column[k] - 1)
    return normal_score(statistic, freedom) if freedom > 0.2 else -INFINITY
