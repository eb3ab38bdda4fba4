"""Sums over agents' neighbours, and draws from them, without listing the pairs.

Agent i stands on site home[i], and the sites next to site s are links[starts[s]:starts[s + 1]], which leave out s. An
agent's neighbours are the others on its site, and all on the sites next to it.
"""
import numpy as np

from libc.stdint cimport int32_t, int64_t, uint64_t

from cx_ext.common.memory cimport poll
from cx_ext.common.numerics cimport scramble
from cx_ext.common.xoshiro cimport Xoshiro, seeded, uniform

ctypedef fused number:
    int64_t
    double


def add_up(
    const int32_t[::1] home, const int64_t[::1] starts, const int32_t[::1] links, const number[:] values, number[:] out
):
    """An agent's own value is never added and then taken off, since a huge one would swamp the others."""
    cdef Py_ssize_t n = home.shape[0], sites = starts.shape[0] - 1, i, s, k, work = 0
    cdef number[:, ::1] sums = np.zeros((2, sites + 1), np.float64 if number is double else np.int64)
    cdef number* on = &sums[0, 0]
    cdef number* near = &sums[1, 0]
    cdef number total
    with nogil:
        for i in range(n):
            out[i] = on[home[i]]
            on[home[i]] += values[i]
        for s in range(sites):
            total = 0
            for k in range(starts[s], starts[s + 1]):
                total += on[links[k]]
            near[s] = total
            poll(&work, 1 + starts[s + 1] - starts[s])
        for i in range(n - 1, -1, -1):
            out[i] += near[home[i]]
            near[home[i]] += values[i]


cdef class Buckets:
    """The agents on site s are agents[first[s]:first[s + 1]], and agent i is rank[i] places into its own site's."""
    cdef const int32_t[::1] home
    cdef const int32_t[::1] links
    cdef const int64_t[::1] starts
    cdef int32_t[::1] first, agents, rank
    cdef bint one_each

    def __cinit__(self, const int32_t[::1] home, const int64_t[::1] starts, const int32_t[::1] links):
        cdef Py_ssize_t n = home.shape[0], sites = starts.shape[0] - 1, i
        cdef int32_t[::1] first = np.zeros(sites + 1, np.int32), agents = np.empty(n, np.int32)
        cdef int32_t[::1] rank = np.empty(n, np.int32)
        cdef int32_t shared = 0
        with nogil:
            for i in range(n):
                rank[i] = first[home[i] + 1]
                first[home[i] + 1] += 1
                shared |= rank[i]
            for i in range(sites):
                first[i + 1] += first[i]
            for i in range(n):
                agents[first[home[i]] + rank[i]] = i
        self.home, self.starts, self.links = home, starts, links
        self.first, self.agents, self.rank, self.one_each = first, agents, rank, n == sites and not shared

    def pick(self, const int64_t[::1] counts, const double[::1] seed):
        """One of each agent's `counts` neighbours, or the agent itself if it has none. `seed` is four uniform draws."""
        result = np.empty(counts.shape[0], np.int64)
        cdef int64_t[::1] out = result
        cdef const int32_t[::1] home = self.home
        cdef const int32_t[::1] links = self.links
        cdef const int64_t[::1] starts = self.starts
        cdef int32_t[::1] first = self.first, agents = self.agents, rank = self.rank
        cdef Py_ssize_t i, s, k, r, here, work = 0
        cdef uint64_t words[4]
        for i in range(4):
            words[i] = scramble(<uint64_t>(seed[i] * 9007199254740992.0))
        cdef Xoshiro g = seeded(words)
        with nogil:
            for i in range(counts.shape[0]):
                s, r = home[i], <Py_ssize_t>(uniform(&g) * counts[i])
                here = first[s + 1] - first[s] - 1
                if not counts[i]:
                    out[i] = i
                elif r < here:
                    out[i] = agents[first[s] + r + (r >= rank[i])]
                elif self.one_each:
                    out[i] = agents[links[starts[s] + r]]
                else:
                    k = starts[s]
                    while r >= here:
                        r, s = r - here, links[k]
                        here = first[s + 1] - first[s]
                        k += 1
                    out[i] = agents[first[s] + r]
                    poll(&work, k - starts[home[i]])
        return result

    def list_all(self, int64_t[::1] out):
        """Each agent's neighbours in turn."""
        cdef Py_ssize_t i, s, k, j, end = 0, work = 0
        with nogil:
            for i in range(self.home.shape[0]):
                s = self.home[i]
                for j in range(self.first[s], self.first[s + 1]):
                    if self.agents[j] != i:
                        out[end] = self.agents[j]
                        end += 1
                for k in range(self.starts[s], self.starts[s + 1]):
                    for j in range(self.first[self.links[k]], self.first[self.links[k] + 1]):
                        out[end] = self.agents[j]
                        end += 1
                poll(&work, 16 * (self.starts[s + 1] - self.starts[s] + self.first[s + 1] - self.first[s]))


def grid_links(const int32_t[::1] sites, const int64_t[:, ::1] axes, const int64_t[:, ::1] offsets):
    """`starts` and `links` for these flat sites of a grid. Each row of `axes` is a side, and whether it is periodic."""
    cdef Py_ssize_t n = sites.shape[0], dim = axes.shape[0], i, k, d, end = 0, work = 0
    all_starts, all_links = np.empty(n + 1, np.int64), np.empty(n * offsets.shape[0], np.int32)
    cdef int64_t[::1] starts = all_starts
    cdef int32_t[::1] links = all_links
    cdef int64_t place[32]
    cdef int64_t flat, x
    with nogil:
        starts[0] = 0
        for i in range(n):
            flat = sites[i]
            for d in range(dim - 1, -1, -1):
                flat, place[d] = flat // axes[d, 0], flat % axes[d, 0]
            for k in range(offsets.shape[0]):
                flat = 0
                for d in range(dim):
                    x = place[d] + offsets[k, d]
                    if not 0 <= x < axes[d, 0]:
                        if not axes[d, 1]:
                            break
                        x += axes[d, 0] if x < 0 else -axes[d, 0]
                    flat = flat * axes[d, 0] + x
                else:
                    links[end] = flat
                    end += 1
            starts[i + 1] = end
            poll(&work, offsets.shape[0] + 1)
    return all_starts, all_links[:end]
