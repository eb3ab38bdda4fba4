"""Excess entropy as a sum over mixed states: the beliefs of an observer who starts from the stationary distribution.

Each symbol adds what it tells the observer about the state. A belief whose states can never meet is done with: the
future will reveal all of its entropy. Beliefs that agree on a grid are replaced by their mean, which keeps their number
down. Both errors have a bound: a merger adds at most the entropy that it creates, and stopping leaves out at most the
entropy of the beliefs that remain.
"""
from libc.math cimport frexp, ldexp, log, sqrt
from libc.stdint cimport uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from cx_ext.common.memory cimport poll, resize
from cx_ext.common.numerics cimport scramble
from cx_ext.common.typedefs cimport state_t

ctypedef struct Entry:
    Py_ssize_t state
    double weight  # the joint probability of the belief and the state

ctypedef struct Belief:
    Py_ssize_t begin, end  # its entries
    Py_ssize_t twin  # the next belief in its cell of the grid, or -1
    uint64_t cell
    double mass
    bint first  # of its cell

ctypedef struct Generation:
    Belief* beliefs
    Entry* entries
    Py_ssize_t size, filled, belief_room, entry_room


cdef inline double uncertainty(const Generation* g, const Belief* b) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t j
    for j in range(b.begin, b.end):
        total -= g.entries[j].weight * log(g.entries[j].weight / b.mass)
    return total


cdef class Observer:
    cdef Generation now, born
    cdef double* mass  # by state, for the belief being assembled
    cdef Py_ssize_t* reached
    cdef Py_ssize_t* slots
    cdef Py_ssize_t n_reached
    cdef const uint8_t[:, ::1] can_meet

    def __cinit__(self, Py_ssize_t n_states, const uint8_t[:, ::1] can_meet):
        self.can_meet = can_meet
        resize(&self.mass, n_states, sizeof(double))
        resize(&self.reached, n_states + 1, sizeof(Py_ssize_t))
        memset(self.mass, 0, n_states * sizeof(double))

    def __dealloc__(self):
        free(self.now.beliefs)
        free(self.now.entries)
        free(self.born.beliefs)
        free(self.born.entries)
        free(self.mass)
        free(self.reached)
        free(self.slots)

    cdef inline void add(self, Py_ssize_t state, double weight) noexcept nogil:
        if weight > 0:
            self.reached[self.n_reached] = state
            self.n_reached += self.mass[state] == 0
            self.mass[state] += weight

    cdef int store(self, Generation* g) except -1 nogil:
        """Append the belief assembled by `add`, unless it is sure of the state."""
        cdef Py_ssize_t j, state, n = self.n_reached
        cdef Belief* b
        self.n_reached = 0
        if n < 2:
            if n:
                self.mass[self.reached[0]] = 0
            return 0
        if g.size == g.belief_room:
            g.belief_room = 2 * g.size + 16
            resize(&g.beliefs, g.belief_room, sizeof(Belief))
        if g.filled + n > g.entry_room:
            g.entry_room = 2 * (g.filled + n)
            resize(&g.entries, g.entry_room, sizeof(Entry))
        b = &g.beliefs[g.size]
        b.begin, b.end, b.mass = g.filled, g.filled + n, 0
        for j in range(n):
            state = self.reached[j]
            g.entries[g.filled + j].state, g.entries[g.filled + j].weight = state, self.mass[state]
            b.mass += self.mass[state]
            self.mass[state] = 0
        g.size += 1
        g.filled += n
        return 0

    cdef bint settled(self, const Belief* b) noexcept nogil:
        cdef Py_ssize_t i, j
        if self.can_meet is None:
            return False
        for i in range(b.begin, b.end):
            for j in range(b.begin, i):
                if self.can_meet[self.now.entries[i].state, self.now.entries[j].state]:
                    return False
        return True

    cdef double observe(
        self, const state_t* next_state, const double* probability, const double* entropy, Py_ssize_t k
    ) except? -1 nogil:
        """Extend every belief by every symbol. Returns the information gained about the state."""
        cdef double gain = 0, p, w
        cdef Py_ssize_t i, j, a, edge
        cdef Belief* b
        self.born.size = self.born.filled = 0
        for i in range(self.now.size):
            b = &self.now.beliefs[i]
            if self.settled(b):
                gain += uncertainty(&self.now, b)
                continue
            for j in range(b.begin, b.end):
                gain -= self.now.entries[j].weight * entropy[self.now.entries[j].state]
            for a in range(k):
                p = 0
                for j in range(b.begin, b.end):
                    edge = self.now.entries[j].state * k + a
                    w = self.now.entries[j].weight * probability[edge]
                    self.add(next_state[edge], w)
                    p += w
                if p > 0:
                    gain -= p * log(p / b.mass)
                    self.store(&self.born)
        return gain

    cdef Py_ssize_t group(self, double grain) except -1 nogil:
        """Link the new beliefs that share a cell, and count the cells. Likelier beliefs get a finer grid."""
        cdef Py_ssize_t capacity = 16, cells = 0, i, j, at
        cdef uint64_t level
        cdef int exponent = 52
        cdef double scale
        cdef Belief* b
        cdef Belief* first
        while capacity < 2 * self.born.size:
            capacity *= 2
        resize(&self.slots, capacity, sizeof(Py_ssize_t))
        memset(self.slots, -1, capacity * sizeof(Py_ssize_t))
        for i in range(self.born.size):
            b = &self.born.beliefs[i]
            if grain > 0:
                frexp(b.mass / grain, &exponent)
            exponent = max(-2, min(exponent, 52)) & ~1
            scale = ldexp(1, exponent)
            b.cell = exponent  # two cells with one hash only cost accuracy, and the bound accounts for that
            for j in range(b.begin, b.end):
                level = <uint64_t>(sqrt(self.born.entries[j].weight / b.mass * scale) + 0.5)
                if level:
                    b.cell += scramble((level << 32) + self.born.entries[j].state)
            at = scramble(b.cell) & (capacity - 1)
            while self.slots[at] >= 0 and self.born.beliefs[self.slots[at]].cell != b.cell:
                at = (at + 1) & (capacity - 1)
            b.first = self.slots[at] < 0
            if b.first:
                self.slots[at], b.twin = i, -1
                cells += 1
            else:
                first = &self.born.beliefs[self.slots[at]]
                b.twin, first.twin = first.twin, i
        return cells

    cdef int merge(self, double* created, double* remaining) except -1 nogil:
        cdef Py_ssize_t i, j, member
        cdef double merged
        cdef Belief* b
        self.now.size = self.now.filled = 0
        remaining[0] = 0
        for i in range(self.born.size):
            if self.born.beliefs[i].first:
                member = i
                while member >= 0:
                    b = &self.born.beliefs[member]
                    for j in range(b.begin, b.end):
                        self.add(self.born.entries[j].state, self.born.entries[j].weight)
                    if self.born.beliefs[i].twin >= 0:
                        created[0] -= uncertainty(&self.born, b)
                    member = b.twin
                self.store(&self.now)
                merged = uncertainty(&self.now, &self.now.beliefs[self.now.size - 1])
                remaining[0] += merged
                if self.born.beliefs[i].twin >= 0:
                    created[0] += merged
        return 0


def excess_entropy(
    const state_t[:, ::1] next_state, const double[:, ::1] probability, const double[::1] stationary,
    const double[::1] entropy, const uint8_t[:, ::1] can_meet, double tolerance, Py_ssize_t width, Py_ssize_t budget,
):
    """The sum, the entropy that mergers created and that which remains, all in nats, and the work done.

    `entropy` is that of each state's next symbol. `can_meet` marks the pairs of states that some word leads to one
    state, or is None. At most `width` beliefs are kept, and work stops past `budget`.
    """
    cdef Py_ssize_t k = next_state.shape[1], work = 0, polled = 0, s, cells
    cdef Observer observer = Observer(next_state.shape[0], can_meet)
    cdef double total = 0, created = 0, remaining = 0, grain = 0
    with nogil:
        for s in range(next_state.shape[0]):
            observer.add(s, stationary[s])
        observer.store(&observer.now)
        while observer.now.size:
            work += observer.now.filled * k
            poll(&polled, 4 * observer.now.filled * k)
            total += observer.observe(&next_state[0, 0], &probability[0, 0], &entropy[0], k)
            cells = observer.group(grain)
            while cells > width:
                grain = 4 * grain if grain > 0 else 1e-3 / (<double>width * width * width)
                cells = observer.group(grain)
            if 2 * cells < width:
                grain = grain / 4 if grain > 1e-100 else 0
            observer.merge(&created, &remaining)
            if remaining <= max(tolerance, created / 8) or work > budget:
                break
    return total, max(created, 0), remaining, work
