"""A graph laid along the data, with the length of the code for both, and the moves that shorten it.

A move changes the path only until the new path meets the old one, so it is priced from those detours alone, and
dropped as soon as it is clearly losing.
"""
import numpy as np

from libc.math cimport INFINITY, M_LN2, exp, log
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from cx_ext.common.memory cimport poll
from cx_ext.common.numerics cimport log_count, log_gamma_half
from cx_ext.common.typedefs cimport count_t
from cx_ext.common.xoshiro cimport Xoshiro, pick, seeded, uniform
from cx_ext.symbolic.state_paths cimport MOST_STATES, gather

cdef enum:
    HEAD = 300  # symbols that decide a segment's first start state
    FEW_SEGMENTS = 8
    FIRST_LOOK = 64  # steps before a move may be dropped
    MARGIN = 25  # nats by which it must then be losing
    SPLIT_GAIN = 2  # nats; the best of many splits gains a little by chance
    MOST_SPLIT_WORK = 2048  # edges times symbols

cdef double EPSILON = 1e-6


cdef class Walk:
    """`graph` has at most 64 states and no missing edge. An edge exists, and is paid for, only if the path uses it.

    With several inputs, symbol x * n_outputs + y is the output y after the input x, and only the outputs are coded.
    """

    cdef readonly object path
    cdef object tables
    cdef readonly double length
    cdef const uint8_t[::1] codes
    cdef const int64_t[::1] bounds
    cdef uint8_t[::1] next_state, state_at, saved
    cdef Py_ssize_t[::1] positions
    cdef count_t[::1] count, delta
    cdef double[::1] support_cost
    cdef double row_cost[MOST_STATES]
    cdef Py_ssize_t row_edges[MOST_STATES]
    cdef count_t visits[MOST_STATES]
    cdef uint64_t touched  # the rows of `delta` that are not zero
    cdef Py_ssize_t k, n_outputs, n_states, used, edges, new_edges, work
    cdef Xoshiro generator

    def __cinit__(
        self, graph, const uint8_t[::1] codes, const int64_t[::1] bounds, const uint64_t[::1] seed,
        Py_ssize_t n_inputs=1,
    ):
        cdef Py_ssize_t m, k = graph.shape[1]
        if len(graph) > MOST_STATES:
            raise ValueError(f"a walk takes at most {MOST_STATES} states")
        self.tables = np.zeros((MOST_STATES, k), np.uint8), np.zeros((MOST_STATES, k), np.int64)
        self.tables[0][:len(graph)] = graph
        self.state_at = self.path = np.empty(codes.shape[0], np.uint8)
        self.next_state, self.count = self.tables[0].reshape(-1), self.tables[1].reshape(-1)
        self.codes, self.bounds, self.generator = codes, bounds, seeded(&seed[0])
        self.k, self.n_states, self.delta = k, len(graph), np.zeros(MOST_STATES * k, np.int64)
        # Which symbols a state emits: any set alike for a small alphabet, else how many and then which.
        self.support_cost = np.zeros(k + 1)
        self.n_outputs = k = k // n_inputs
        for m in range(1, k + 1):
            self.support_cost[m] = log((1 << k) - 1) if k <= 4 else (
                log(k) + log_gamma_half(2 * k + 2) - log_gamma_half(2 * m + 2) - log_gamma_half(2 * (k - m) + 2)
            )
        with nogil:
            self.lay()
            self.align()

    @property
    def graph(self):
        return self.tables[0][:self.n_states].copy()

    @property
    def counts(self):
        return self.tables[1][:self.n_states].copy()

    cdef double change(self, bint apply) noexcept nogil:
        """Nats that `delta` adds to the code, which is the graph plus the data's Krichevsky-Trofimov code."""
        cdef Py_ssize_t used = self.used, edges = self.edges, k = self.k, s, a, m, first, emitted
        cdef double total = 0, cost
        cdef count_t c, n, given
        for s in range(self.n_states):
            if self.touched >> s & 1:
                m, n, cost, first = 0, 0, 0, s * k
                while first < s * k + k:
                    emitted = given = 0
                    for a in range(first, first + self.n_outputs):
                        c = self.count[a] + self.delta[a]
                        emitted += c > 0
                        given += c
                        cost -= log_gamma_half(2 * c + 1) - log_gamma_half(1)
                    if emitted:
                        cost += (
                            self.support_cost[emitted] + log_gamma_half(2 * given + emitted) - log_gamma_half(emitted)
                        )
                    m += emitted
                    n += given
                    first += self.n_outputs
                total += cost - self.row_cost[s]
                used += (m > 0) - (self.row_edges[s] > 0)
                edges += m - self.row_edges[s]
                if apply:
                    self.row_cost[s], self.row_edges[s], self.visits[s] = cost, m, n
                    for a in range(s * k, s * k + k):
                        self.count[a] += self.delta[a]
        total += graph_cost(used, edges) - graph_cost(self.used, self.edges)
        self.new_edges = edges - self.edges
        if apply:
            self.used, self.edges = used, edges
            self.clear()
        return total

    cdef inline void clear(self) noexcept nogil:
        cdef Py_ssize_t s, a
        for s in range(self.n_states):
            if self.touched >> s & 1:
                for a in range(s * self.k, s * self.k + self.k):
                    self.delta[a] = 0
        self.touched = 0

    cdef Py_ssize_t extend(self, Py_ssize_t begin, Py_ssize_t end, Py_ssize_t state) noexcept nogil:
        """Lay a fresh stretch of the path. Returns the state after it."""
        cdef const uint8_t* codes = &self.codes[0]
        cdef const uint8_t* next_state = &self.next_state[0]
        cdef uint8_t* path = &self.state_at[0]
        cdef count_t* delta = &self.delta[0]
        cdef Py_ssize_t i, edge, k = self.k
        cdef uint64_t touched = 0
        for i in range(begin, end):
            path[i] = state
            touched |= (<uint64_t>1) << state
            edge = state * k + codes[i]
            delta[edge] += 1
            state = next_state[edge]
        self.touched = touched
        self.change(True)
        return state

    cdef double detour(
        self, const Py_ssize_t* positions, Py_ssize_t n, Py_ssize_t offset, Py_ssize_t target, Py_ssize_t segment,
        Py_ssize_t limit, double margin, bint commit,
    ) noexcept nogil:
        """Price, or make, the move that puts the path in `target` at each of positions + offset, up to `limit`."""
        cdef const uint8_t* codes = &self.codes[0]
        cdef const uint8_t* next_state = &self.next_state[0]
        cdef uint8_t* path = &self.state_at[0]
        cdef count_t* delta = &self.delta[0]
        cdef Py_ssize_t k = self.k, done = -1, steps = 0, look = -1 if commit else FIRST_LOOK, i, j, end, state
        cdef uint64_t touched = 0
        cdef double cost = 0
        for j in range(n):
            i = positions[j] + offset
            if i <= done:
                continue
            while self.bounds[segment + 1] <= positions[j]:
                segment += 1
            state, end = target, min(limit, self.bounds[segment + 1])
            while i < end and path[i] != state:
                touched |= (<uint64_t>1) << state | (<uint64_t>1) << path[i]
                delta[path[i] * k + codes[i]] -= 1
                delta[state * k + codes[i]] += 1
                if commit:
                    path[i] = state
                state = next_state[state * k + codes[i]]
                i += 1
                steps += 1
                if steps == look:
                    self.touched = touched
                    if self.change(False) > margin:
                        cost = INFINITY
                        break
                    look *= 2
            if cost:
                break
            done = min(i, end - 1)
        self.touched = touched
        self.work += steps + FIRST_LOOK
        if not cost:
            cost = self.change(commit)
        self.clear()
        return cost

    cdef double restart(self, Py_ssize_t segment, Py_ssize_t limit, bint fresh) noexcept nogil:
        """Choose a segment's start state anew. Returns the nats for its start, summed over all that it could be.

        Among many segments the start is drawn from its posterior: always taking the likeliest would bias the counts.
        """
        cdef double cost[MOST_STATES]
        cdef double odds[MOST_STATES]
        cdef Py_ssize_t begin = self.bounds[segment], best = self.state_at[begin], s
        cdef bint draw = self.bounds.shape[0] > FEW_SEGMENTS + 1
        cdef double total = 0, evidence = 0, log_n = log_count(self.codes.shape[0])
        cdef uint64_t adds_edge = 0
        for s in range(self.n_states):
            cost[s] = INFINITY
            if fresh or self.visits[s]:
                cost[s] = self.detour(&begin, 1, 0, s, segment, limit, MARGIN, False)
                cost[s] += 0 if fresh else log_n - log_count(self.visits[s])
                adds_edge |= (<uint64_t>(self.new_edges > 0)) << s
        for s in range(self.n_states):
            if cost[s] < cost[best] - EPSILON:
                best = s
        for s in range(self.n_states):
            odds[s] = exp(cost[best] - cost[s]) if cost[s] < INFINITY else 0
            evidence += odds[s]
            total += odds[s] if s == best or not adds_edge >> s & 1 else 0
            odds[s] = total
        evidence = cost[best] - log(evidence)
        if draw:
            best = pick(odds, self.n_states, uniform(&self.generator) * total * (1 - EPSILON))
        if best != self.state_at[begin]:
            evidence -= self.detour(&begin, 1, 0, best, segment, limit, 0, True)
        return evidence

    cdef int lay(self) except -1 nogil:
        cdef Py_ssize_t segment, begin, head, end, state
        for segment in range(self.bounds.shape[0] - 1):
            begin, end = self.bounds[segment], self.bounds[segment + 1]
            head = min(begin + HEAD, end)
            self.extend(begin, head, 0)
            self.restart(segment, head, True)
            state = self.next_state[self.state_at[head - 1] * self.k + self.codes[head - 1]]
            while head < end:
                state = self.extend(head, min(head + (1 << 22), end), state)
                poll(&self.work, min(1 << 22, end - head))
                head += 1 << 22
            poll(&self.work, 0)
        return 0

    cdef int align(self) except -1 nogil:
        """Revisit the start states until that removes no more edges, and set `length`."""
        cdef Py_ssize_t segment, s, edges, sweep
        for sweep in range(6):
            edges, self.length = self.edges, 0
            for segment in range(self.bounds.shape[0] - 1):
                self.length += self.restart(segment, self.codes.shape[0], False)
                poll(&self.work, 0)
            if self.edges >= edges and (sweep > 1 or self.bounds.shape[0] <= FEW_SEGMENTS + 1):
                break
        self.length += graph_cost(self.used, self.edges)
        for s in range(self.n_states):
            self.length += self.row_cost[s]
        return 0

    cdef void merge(self, Py_ssize_t s, Py_ssize_t t) noexcept nogil:
        """Send the edges into s to t, which takes over the edges of s that it lacks."""
        cdef Py_ssize_t a, k = self.k
        for a in range(k):
            if not self.count[t * k + a] and self.count[s * k + a]:
                self.next_state[t * k + a] = self.next_state[s * k + a]
        for a in range(self.n_states * k):
            self.next_state[a] = t if self.next_state[a] == s else self.next_state[a]

    cdef double move(self, Py_ssize_t s, Py_ssize_t a, Py_ssize_t t, Py_ssize_t found, bint commit) noexcept nogil:
        """Point edge (s, a) at t or, for a = -1, merge s into t. The places that it affects are in `positions`."""
        cdef Py_ssize_t n = self.codes.shape[0], edge = s * self.k + a, size = self.n_states * self.k
        cdef double cost, margin = MARGIN
        cdef uint8_t before = 0
        if a < 0:
            # What the state itself costs is saved only at the end of the move.
            margin += self.support_cost[self.row_edges[s]] + self.row_edges[s] * log_count(self.used * n) / 2
            memcpy(&self.saved[0], &self.next_state[0], size)
            self.merge(s, t)
        else:
            before, self.next_state[edge] = self.next_state[edge], t
        cost = self.detour(&self.positions[0], found, a >= 0, t, 0, n, margin, commit)
        if not commit and a < 0:
            memcpy(&self.next_state[0], &self.saved[0], size)
        elif not commit:
            self.next_state[edge] = before
        return cost

    cdef inline Py_ssize_t find(self, Py_ssize_t s, Py_ssize_t a) noexcept nogil:
        self.work += self.codes.shape[0] // 32 + self.visits[s]
        return gather(&self.state_at[0], &self.codes[0], self.codes.shape[0], s, a, &self.positions[0])

    cdef double improve(self, Py_ssize_t s, Py_ssize_t a) except? -1 nogil:
        """Make the best move for edge (s, a), or state s, if it shortens the code. Returns the nats gained."""
        cdef Py_ssize_t found = self.find(s, a), best = -1, t
        cdef double cost, least = -EPSILON
        for t in range(self.n_states):
            if self.visits[t] and t != (s if a < 0 else self.next_state[s * self.k + a]):
                cost = self.move(s, a, t, found, False)
                if cost < least:
                    best, least = t, cost
                poll(&self.work, 0)
        return -self.move(s, a, best, found, True) if best >= 0 else 0

    cdef double split(self, Py_ssize_t s, Py_ssize_t a) except? -1 nogil:
        """Give edge (s, a) a state of its own, if that shortens the code once the state's edges have settled."""
        cdef Py_ssize_t k = self.k, old = self.next_state[s * k + a], new = 0, b
        cdef double gain, settling = 1
        while new < self.n_states and (self.visits[new] or new == old):
            new += 1
        if new == MOST_STATES or self.visits[old] <= self.count[s * k + a]:
            return 0
        self.n_states += new == self.n_states
        self.merge(new, old)  # edges that the path never takes may still point at the free state
        memcpy(&self.next_state[new * k], &self.next_state[old * k], k)
        gain = -self.move(s, a, new, self.find(s, a), True)
        while settling > 0:
            settling = 0
            for b in range(k):
                if self.count[new * k + b]:
                    settling += self.improve(new, b)
            gain += settling
        if gain > SPLIT_GAIN:
            return gain
        self.move(s, a, old, self.find(s, a), True)
        return 0

    def polish(self, bint splitting=False):
        """Merge states and redirect edges, and then try splits if asked, for as long as the code gets shorter."""
        self.positions = np.empty(self.codes.shape[0] + 1, np.intp)
        self.saved = np.empty(MOST_STATES * self.k, np.uint8)
        cdef Py_ssize_t[::1] order
        cdef Py_ssize_t j, edge
        cdef double gain = 1, before = INFINITY
        # Drawing start states moves the length a little, so a round must gain to earn another.
        while gain > 0 and self.length < before:
            order = np.argsort(self.counts.sum(axis=1), kind="stable")
            gain, before = 0, self.length
            with nogil:
                for j in range(order.shape[0]):
                    if self.visits[order[j]]:
                        gain += self.improve(order[j], -1)
                for edge in range(self.n_states * self.k):
                    if self.count[edge]:
                        gain += self.improve(edge // self.k, edge % self.k)
                if splitting and gain == 0 and self.edges * self.k <= MOST_SPLIT_WORK:
                    for edge in range(self.n_states * self.k):
                        if self.count[edge] >= 3:
                            gain += self.split(edge // self.k, edge % self.k)
                if gain > 0:
                    self.align()


cdef inline double graph_cost(Py_ssize_t states, Py_ssize_t edges) noexcept nogil:
    # The number of states, and each edge's target, less the (states - 1)! numberings of one graph.
    return states * M_LN2 + edges * log_count(states) - log_gamma_half(2 * states)
