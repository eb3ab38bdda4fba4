"""Two states on a periodic lattice, at one bit a site (see spin_layout.pxd)."""
from libc.math cimport exp, ldexp
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from cx_ext.montecarlo.spin_engine cimport Engine, tie_probability
from cx_ext.montecarlo.spin_layout cimport BLOCK, PLANES, Phase, Situation
from cx_ext.simd.dispatch cimport kernels

BLOCK_WORDS = BLOCK


cdef class Lattice(Engine):
    """`state` holds the two colours' strings of bits, one after the other.

    Phase i has the colour i % 2, the sites masks[i], and the blocks[block_starts[i]:block_starts[i + 1]]. A row of
    `ghosts` is a word of the state, a mask, and the bit of the state from which to fill it. The first `even_ghosts`
    read colour 0.
    """

    cdef Phase[4] phases
    cdef Situation[14] situations
    cdef int n_phases, n_situations
    cdef const uint64_t[:, ::1] ghosts
    cdef Py_ssize_t even_ghosts, sites
    cdef double weight, bias, offset
    cdef bint barker

    def __init__(self, state, memory, *constants):
        Engine.__init__(self, state, memory, *constants)
        cdef const uint64_t[:, ::1] masks
        cdef const int32_t[::1] blocks
        cdef Phase* p
        cdef int i, axis
        masks, blocks, block_starts, self.ghosts, self.even_ghosts, strides, self.sites = constants[:7]
        self.weight, self.bias, self.offset, self.barker = constants[7:]
        self.n_phases, self.cost = masks.shape[0], 60 + 20 * blocks.shape[0]
        for i in range(self.n_phases):
            p = &self.phases[i]
            p.own = <uint64_t*>self.spins + i % 2 * masks.shape[1]
            p.other = <uint64_t*>self.spins + (1 - i % 2) * masks.shape[1]
            p.mask, p.blocks = &masks[i, 0], &blocks[0] + <Py_ssize_t>block_starts[i]
            p.n_blocks, p.axes = block_starts[i + 1] - block_starts[i], len(strides)
            for axis in range(p.axes):
                p.offset[axis], p.offset[p.axes + axis] = (i % 2 + strides[axis]) >> 1, (i % 2 - strides[axis]) >> 1

    def refresh(self):
        self.fill_ghosts(0)
        self.fill_ghosts(1)

    cdef void fill_ghosts(self, int colour) noexcept nogil:
        cdef uint64_t* words = <uint64_t*>self.spins
        cdef const uint64_t* ghost = &self.ghosts[0, 0] + 3 * colour * self.even_ghosts
        cdef const uint64_t* source
        cdef uint64_t bits, shift
        cdef Py_ssize_t _
        for _ in range(self.ghosts.shape[0] - self.even_ghosts if colour else self.even_ghosts):
            source, shift = words + (ghost[2] >> 6), ghost[2] & 63
            bits = (source[0] >> shift) | ((source[1] << 1) << (63 - shift))
            words[ghost[0]] ^= (words[ghost[0]] ^ bits) & ghost[1]
            ghost += 3

    cdef void heat(self) noexcept nogil:
        cdef int neighbours = 2 * self.phases[0].axes, unlike, spin, i
        cdef double tie = tie_probability(self.beta, neighbours * abs(self.weight) + abs(self.bias)), cost, probability
        cdef Situation* s
        self.n_situations = 0
        for unlike in range(neighbours + 1):
            for spin in range(2 if self.bias else 1):
                cost = self.beta * (self.weight * (neighbours - 2 * unlike) + self.bias * (2 * spin - 1))
                probability = 1 / (1 + exp(cost)) if self.barker else min(exp(-cost), tie * exp(-cost / 2))
                if probability >= 1:
                    continue
                s = &self.situations[self.n_situations]
                self.n_situations += 1
                s.stay = ~<uint64_t>ldexp(probability, 64)
                s.not_spin, s.either_spin = <uint64_t>spin - 1, <uint64_t>(self.bias != 0) - 1
                for i in range(3):
                    s.not_count[i] = <uint64_t>((unlike >> i) & 1) - 1
                for i in range(PLANES):
                    s.digit[i] = 0 - ((s.stay >> (63 - i)) & 1)

    cdef int sweep(self) except -1 nogil:
        cdef int i
        for i in range(self.n_phases):
            kernels.spins.flip(&self.phases[i], self.situations, self.n_situations, self.memory.streams)
            self.fill_ghosts(i % 2)
        return 0

    cdef void measure(self, double* energy, double* magnetization) noexcept nogil:
        cdef int64_t[2] counts = [0, 0]
        cdef int i
        for i in range(self.n_phases):
            kernels.spins.count(&self.phases[i], counts)
        cdef double excess = 2 * counts[0] - self.sites, agreement = self.phases[0].axes * self.sites - 2 * counts[1]
        energy[0] = self.offset - (self.weight * agreement + self.bias * excess) / 2
        magnetization[0] = excess / self.sites


# Byte 2 i of spread[b] is bit i of b.
cdef uint64_t[16] spread
cdef int entry
for entry in range(64):
    (<uint8_t*>spread)[2 * entry] = (entry // 4 >> entry % 4) & 1


def unpack(const uint8_t[::1] state, int8_t[::1] labels):
    """Interleaves the two colours, at one byte a bit."""
    cdef Py_ssize_t half = state.shape[0] // 2, i
    cdef const uint8_t* even = &state[0]
    cdef int8_t* out = &labels[0]
    cdef uint64_t[2] sites
    with nogil:
        for i in range(half):
            sites[0] = spread[even[i] & 15] | spread[even[half + i] & 15] << 8
            sites[1] = spread[even[i] >> 4] | spread[even[half + i] >> 4] << 8
            memcpy(out + 16 * i, sites, 16)
