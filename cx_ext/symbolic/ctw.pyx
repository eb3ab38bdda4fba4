"""Context-tree weighting, on a tree in the layout of `context_trees`.

stop[i] is the posterior probability that node i is a leaf, given that the tree reaches it. A word that occurs once has
no children in the arrays: all its extensions have its counts, and they are read from the text before position[i].
"""
import numpy as np

from libc.math cimport exp, log
from libc.stdint cimport int64_t, uint16_t, uint64_t

from cx_ext.common.memory cimport poll
from cx_ext.common.numerics cimport log_gamma_half
from cx_ext.common.typedefs cimport count_t, symbol_t
from cx_ext.common.xoshiro cimport Xoshiro, below, seeded, uniform
from cx_ext.symbolic.context_trees cimport find

cdef enum:
    MOST_PATH = 258

cdef double NEGLIGIBLE = 1e-25  # weight that no longer changes a probability in double precision


cdef class Mixture:
    """All trees of up to `depth`, in which a node is a leaf with prior probability exp(log_leaf).

    Call `discount` and then `weigh` before the rest.
    """

    cdef const int64_t[::1] first_child, row, position
    cdef const uint16_t[::1] symbol, next_symbol, text
    cdef count_t[::1] count, total
    cdef double[::1] stop
    cdef Py_ssize_t k, depth
    cdef double log_leaf, log_split, split

    def __cinit__(self, tables, count, total, position, text, k, depth, double log_leaf, double log_split):
        self.first_child, self.symbol, self.row, self.next_symbol = tables
        self.count, self.total, self.position, self.text = count, total, position, text
        self.k, self.depth, self.log_leaf, self.log_split, self.split = k, depth, log_leaf, log_split, exp(log_split)

    cdef inline Py_ssize_t child(self, Py_ssize_t node, Py_ssize_t a) noexcept nogil:
        return find(&self.symbol[0], self.first_child[node], self.first_child[node + 1], a)

    cdef inline Py_ssize_t entry(self, Py_ssize_t node, Py_ssize_t a) noexcept nogil:
        return find(&self.next_symbol[0], self.row[node], self.row[node + 1], a)

    def discount(self, const symbol_t[::1] codes, const int64_t[::1] bounds):
        """Take the first `depth` symbols of each segment of the tree's data out of the counts, in place."""
        cdef Py_ssize_t segment, i, back, node, work = 0
        with nogil:
            for segment in range(bounds.shape[0] - 1):
                for i in range(bounds[segment], min(bounds[segment] + self.depth, bounds[segment + 1])):
                    node, back = 0, i
                    while node >= 0:
                        self.count[self.entry(node, codes[i])] -= 1
                        self.total[node] -= 1
                        back -= 1
                        node = self.child(node, codes[back]) if back >= bounds[segment] else -1
                    poll(&work, 8 * (i - back))

    def weigh(self, const int64_t[::1] level_starts):
        """Returns `stop`; the log odds of a split; which nodes the likeliest tree would split; and ln P(data) and
        ln P(data, that tree).
        """
        cdef Py_ssize_t n = self.total.shape[0], k = self.k, work = 0, level, node, j
        stops, splits = np.ones(n), np.zeros(n, np.bool_)
        all_odds = np.full(n, self.log_split - self.log_leaf)
        self.stop = stops
        cdef unsigned char[::1] splitting = splits.view(np.uint8)
        cdef double[::1] weighted = np.empty(n), likeliest = np.empty(n), log_odds = all_odds
        cdef double empty[MOST_PATH]  # the greatest prior of a subtree, which is all that one without data has
        cdef double own, mixed, best, odds
        with nogil:
            empty[self.depth] = 0
            for level in range(self.depth - 1, -1, -1):
                empty[level] = max(self.log_leaf, self.log_split + k * empty[level + 1])
            for level in range(level_starts.shape[0] - 2, -1, -1):
                for node in range(level_starts[level], level_starts[level + 1]):
                    own = log_gamma_half(k) - log_gamma_half(2 * self.total[node] + k)
                    for j in range(self.row[node], self.row[node + 1]):
                        own += log_gamma_half(2 * self.count[j] + 1) - log_gamma_half(1)
                    if level == self.depth or self.first_child[node] == self.first_child[node + 1]:
                        weighted[node], likeliest[node] = own, own + empty[level]
                        continue
                    own += self.log_leaf
                    mixed, best = self.log_split, self.log_split + k * empty[level + 1]
                    for j in range(self.first_child[node], self.first_child[node + 1]):
                        mixed += weighted[j]
                        best += likeliest[j] - empty[level + 1]
                    odds = exp(-abs(own - mixed))
                    weighted[node], likeliest[node] = max(own, mixed) + log(1 + odds), max(own, best)
                    self.stop[node] = (1 if own > mixed else odds) / (1 + odds)
                    log_odds[node], splitting[node] = mixed - own, best > own + 1e-9
                poll(&work, 16 * (level_starts[level + 1] - level_starts[level]))
        return stops, all_odds, splits, weighted[0], likeliest[0]

    cdef Py_ssize_t blend(
        self, const symbol_t* end, Py_ssize_t reach, Py_ssize_t* nodes, double* weights
    ) noexcept nogil:
        """The nodes that match the `reach` symbols before `end`, with the probability that each is the context.

        Returns how many. The weight after the last is that of contexts never seen.
        """
        cdef Py_ssize_t node = 0, level = 0, size = 0
        cdef double left = 1, beyond
        cdef const uint16_t* past
        reach = min(reach, self.depth)
        while node >= 0 and left > NEGLIGIBLE and self.total[node]:
            nodes[size], beyond = node, 0
            if self.first_child[node] == self.first_child[node + 1]:
                past, beyond, node = &self.text[self.position[node]], left * self.split, -1
                while level < reach and past[-level - 1] == end[-level - 1]:
                    beyond *= self.split
                    level += 1
                beyond *= level < reach
            elif level < reach:
                level += 1
                beyond, node = left * (1 - self.stop[node]), self.child(node, end[-level])
            weights[size], left = left - beyond, beyond
            size += 1
        weights[size] = left
        return size

    def predict(self, const symbol_t[::1] codes, const int64_t[::1] bounds, double[::1] out):
        """The probability of each symbol given those before it."""
        cdef Py_ssize_t nodes[MOST_PATH]
        cdef double weights[MOST_PATH]
        cdef Py_ssize_t segment, i, j, m, size, work = 0
        cdef double p, half = 0.5 * self.k
        with nogil:
            for segment in range(bounds.shape[0] - 1):
                for i in range(bounds[segment], bounds[segment + 1]):
                    size = self.blend(&codes[i], i - bounds[segment], nodes, weights)
                    p = weights[size] / self.k
                    for m in range(size):
                        if weights[m] > 0:
                            j = self.entry(nodes[m], codes[i])
                            p += weights[m] * ((self.count[j] if j >= 0 else 0) + 0.5) / (self.total[nodes[m]] + half)
                    out[i] = p
                    poll(&work, 8 * size)

    def next_distribution(self, const symbol_t[::1] history):
        cdef Py_ssize_t nodes[MOST_PATH]
        cdef double weights[MOST_PATH]
        cdef const symbol_t* end = &history[0] + history.shape[0] if history.shape[0] else NULL
        cdef Py_ssize_t size = self.blend(end, history.shape[0], nodes, weights), m, j
        cdef double flat = weights[size] / self.k, weight
        result = np.zeros(self.k)
        cdef double[::1] distribution = result
        for m in range(size):
            weight = weights[m] / (self.total[nodes[m]] + 0.5 * self.k)
            flat += weight / 2
            for j in range(self.row[nodes[m]], self.row[nodes[m] + 1]):
                distribution[self.next_symbol[j]] += weight * self.count[j]
        return result + flat

    def sample(self, const uint64_t[::1] seed, symbol_t[::1] out):
        """Fill `out`, starting from an empty history."""
        cdef Xoshiro generator = seeded(&seed[0])
        cdef Py_ssize_t nodes[MOST_PATH]
        cdef double weights[MOST_PATH]
        cdef Py_ssize_t i, j, m, size, work = 0
        cdef double u
        with nogil:
            for i in range(out.shape[0]):
                size, m, u = self.blend(&out[i], i, nodes, weights), 0, uniform(&generator)
                while m < size and u >= weights[m]:
                    u -= weights[m]
                    m += 1
                out[i] = below(&generator, self.k)  # stands if the context is new, or the draw falls in the prior
                if m < size:
                    u = uniform(&generator) * (self.total[nodes[m]] + 0.5 * self.k)
                    for j in range(self.row[nodes[m]], self.row[nodes[m] + 1]):
                        u -= self.count[j]
                        if u < 0:
                            out[i] = self.next_symbol[j]
                            break
                poll(&work, 8 * size + self.k)

    def replay(self, const symbol_t[::1] codes, const int64_t[::1] bounds, double[::1] out):
        """The probability of each symbol of the tree's own data, to a mixture that has seen only those before it."""
        cdef count_t[::1] count = np.zeros(self.count.shape[0], np.int64), total = np.zeros_like(self.total)
        cdef double[::1] log_odds = np.full(self.total.shape[0], self.log_split - self.log_leaf)
        cdef Py_ssize_t nodes[MOST_PATH]
        cdef Py_ssize_t segment, i, j, node, size, reach, work = 0
        cdef double p, own, odds
        with nogil:
            for segment in range(bounds.shape[0] - 1):
                for i in range(bounds[segment], bounds[segment + 1]):
                    node, size, reach, p = 0, 0, min(i - bounds[segment], self.depth), 0
                    while node >= 0:
                        nodes[size] = node
                        size += 1
                        node = self.child(node, codes[i - size]) if size <= reach else -1
                    poll(&work, 32 * size)
                    while size:
                        size -= 1
                        node = nodes[size]
                        j = self.entry(node, codes[i])
                        own = (count[j] + 0.5) / (total[node] + 0.5 * self.k)
                        if p == 0:
                            p = own
                        else:
                            odds = exp(min(log_odds[node], 100))
                            if reach == self.depth:
                                log_odds[node] += log(p / own)
                            p = (own + odds * p) / (1 + odds)
                        count[j] += reach == self.depth
                        total[node] += reach == self.depth
                    out[i] = p
