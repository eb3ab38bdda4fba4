"""Topples the Bak-Tang-Wiesenfeld sandpile. Grids have a rim of one site, which swallows the grains that reach it."""
import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from cx_ext.common.memory cimport poll

# The height of the rim in `drop`. Adding grains takes it round 8 to 11 as it takes other sites round 0 to 3.
RIM = 8


cdef inline size_t add_grain(uint8_t* heights, uint32_t site, uint32_t* queue, size_t end) noexcept nogil:
    """A site that reaches 4 drops to 0 at once, and joins the queue to hand out those grains. There is no branch."""
    cdef uint8_t height = heights[site]
    heights[site] = (height + 1) & ~4
    queue[end] = site
    return end + (height == 3)


def drop(uint8_t[:, ::1] grid, const int64_t[::1] sites, int64_t[::1] size, int64_t[::1] area, int64_t[::1] duration):
    """Adds a grain at each of `sites`, which are flat indices, and measures the avalanches into zeroed arrays.

    The sites that topple together are all of one colour of the checkerboard, so none of them is given a grain
    meanwhile, and none topples twice in a round.
    """
    cdef Py_ssize_t n = grid.shape[0] * grid.shape[1], i, work = 0
    cdef uint32_t[:, ::1] queues = np.empty((2, n // 2 + 2), np.uint32)
    cdef uint16_t[::1] stamps = np.zeros(n, np.uint16)  # the last avalanche in which each site toppled
    cdef uint8_t* heights = &grid[0, 0]
    cdef uint32_t* now = &queues[0, 0]
    cdef uint32_t* later = &queues[1, 0]
    cdef uint32_t site, stride = grid.shape[1]
    cdef uint16_t stamp = 0
    cdef size_t j, waiting, queued
    cdef int64_t topplings, reached, rounds
    with nogil:
        for i in range(sites.shape[0]):
            waiting = add_grain(heights, sites[i], now, 0)
            if not waiting:
                continue
            stamp += 1
            if stamp == 0:
                memset(&stamps[0], 0, n * sizeof(uint16_t))
                stamp = 1
            topplings = reached = rounds = 0
            while waiting:
                queued = 0
                for j in range(waiting):
                    site = now[j]
                    reached += stamps[site] != stamp
                    stamps[site] = stamp
                    queued = add_grain(heights, site - stride, later, queued)
                    queued = add_grain(heights, site - 1, later, queued)
                    queued = add_grain(heights, site + 1, later, queued)
                    queued = add_grain(heights, site + stride, later, queued)
                topplings += waiting
                rounds += 1
                poll(&work, waiting)
                now, later, waiting = later, now, queued
            size[i], area[i], duration[i] = topplings, reached, rounds


cdef void topple_row(uint32_t* row, Py_ssize_t stride, Py_ssize_t n, uint32_t* topplings) noexcept nogil:
    """Topples sites 1 to n of `row`, each as often as it can at once. `topplings` is room for n + 2 numbers."""
    cdef Py_ssize_t j
    topplings[0] = topplings[n + 1] = 0
    for j in range(1, n + 1):
        topplings[j] = row[j] >> 2
        row[j - stride] += topplings[j]
    for j in range(1, n + 1):
        row[j] = (row[j] & 3) + topplings[j - 1] + topplings[j + 1]
        row[j + stride] += topplings[j]
    row[0] += topplings[1]
    row[n + 1] += topplings[n]


def relax(uint32_t[:, ::1] grid):
    """Topples until every site is stable. Heights of up to 2^30 cannot overflow, except on the rim."""
    cdef Py_ssize_t rows = grid.shape[0] - 2, columns = grid.shape[1] - 2, top = 1, bottom = rows
    cdef Py_ssize_t r, near, first, last, begin, end, work = 0
    # All that is unstable lies in the rows from top to bottom, and in row r from begins[r] up to ends[r].
    cdef Py_ssize_t[::1] begins = np.ones(rows + 2, np.intp), ends = np.full(rows + 2, columns + 1, np.intp)
    cdef uint32_t[::1] topplings = np.empty(columns + 2, np.uint32)
    with nogil:
        while top <= bottom:
            first, last, top, bottom = top, bottom, rows + 1, 0
            for r in range(first, last + 1):
                begin, end = begins[r], ends[r]
                poll(&work, 8 + max(end - begin, 0) // 4)
                while begin < end and grid[r, begin] < 4:
                    begin += 1
                while begin < end and grid[r, end - 1] < 4:
                    end -= 1
                if begin >= end:
                    begins[r], ends[r] = columns + 1, 0
                    continue
                topple_row(&grid[r, begin - 1], columns + 2, end - begin, &topplings[0])
                begins[r], ends[r] = max(begin - 1, 1), min(end + 1, columns + 1)
                for near in range(r - 1, r + 2, 2):
                    begins[near], ends[near] = min(begins[near], begin), max(ends[near], end)
                top, bottom = min(top, max(r - 1, 1)), min(r + 1, rows)
