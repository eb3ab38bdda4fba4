"""The baseline for the FHP gases: one byte a site, streaming in a loop that vectorises, and a table of collisions."""
import numpy as np

from libc.stdint cimport int64_t, uint8_t


cdef void stream(
    const uint8_t* above, const uint8_t* row, const uint8_t* below, Py_ssize_t n, uint8_t* out
) noexcept nogil:
    """above[c] and below[c] are the neighbours to the right of row[c]."""
    cdef Py_ssize_t c
    for c in range(n):
        out[c] = (
            (row[c - 1] & 1) | (above[c - 1] & 2) | (above[c] & 4) | (row[c + 1] & 8)
            | (below[c] & 16) | (below[c - 1] & 32) | (row[c] & 64)
        )


cdef void toss(const uint8_t* coins, const uint8_t* key, uint8_t* sites) noexcept nogil:
    cdef int c
    for c in range(64):
        sites[c] |= coins[c] ^ key[c]


cdef void collide(const uint8_t* table, const uint8_t* sites, Py_ssize_t n, uint8_t* out) noexcept nogil:
    cdef Py_ssize_t c, i
    for c in range(n // 8):
        for i in range(8):
            out[8 * c + i] = table[sites[8 * c + i]]


def run(cells, const uint8_t[::1] table, const uint8_t[:, ::1] coins, const int64_t[:, ::1] starts,
        const uint8_t[:, ::1] keys):
    """The cells, whose width is a multiple of 64, after len(keys) steps. Bit 7 of the table's index is the coin.

    At step t, site (r, c) has the coin coins[starts[t, c // 64] + r, c % 64] ^ keys[t, c].
    """
    cdef Py_ssize_t rows = cells.shape[0], n = cells.shape[1], t, r, i, up, down
    cdef uint8_t[:, ::1] old = np.pad(cells, ((0, 0), (1, 1)), "wrap"), new = np.empty((rows, n + 2), np.uint8)
    cdef uint8_t[::1] sites = np.empty(n, np.uint8)
    for t in range(keys.shape[0]):
        for r in range(rows):
            up, down = r - 1 if r else rows - 1, r + 1 if r + 1 < rows else 0
            stream(&old[up, 1 + (r & 1)], &old[r, 1], &old[down, 1 + (r & 1)], n, &sites[0])
            for i in range(n // 64):
                toss(&coins[starts[t, i] + r, 0], &keys[t, 64 * i], &sites[64 * i])
            collide(&table[0], &sites[0], n, &new[r, 1])
            new[r, 0], new[r, n + 1] = new[r, n], new[r, 1]
        old, new = new, old
    return np.asarray(old)[:, 1:n + 1]
