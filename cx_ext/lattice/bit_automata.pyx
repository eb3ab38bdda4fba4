"""Automata on bit planes, in the layout of automata.pxd. The words are NumPy arrays, which the caller owns."""
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from cx_ext.common.memory cimport resize
from cx_ext.lattice.automata cimport CYCLIC, ELEMENTARY, HALO, SLACK, USEFUL, BitGrid, Circuit, Seam
from cx_ext.lattice.stepper cimport Stepper
from cx_ext.lattice.tiles cimport Tiles
from cx_ext.simd.dispatch cimport kernels

cdef uint64_t SPREAD[256]  # bit j of the index, as byte j


cdef Circuit circuit_of(description) except *:
    cdef Circuit c
    c.kind, c.planes, c.top, falling, rising, outcome = description
    c.falling, c.rising = -<uint64_t>falling, -<uint64_t>rising
    cdef const uint8_t[:, :, ::1] table = outcome
    cdef int i
    for i in range(40):
        c.outcome[i // 20][i // 10 % 2][i % 10] = -<uint64_t>table[i // 20, i // 10 % 2, i % 10]
    return c


cdef class Strips:
    """Runs a bounded grid, whose words have the shape (planes, strips + 2, pitch)."""
    cdef BitGrid grid
    cdef const int64_t[:, ::1] seams

    def __cinit__(self, circuit, tuple shape, Py_ssize_t pitch, bint wraps_rows, const int64_t[:, ::1] seams):
        cdef BitGrid* g = &self.grid
        g.circuit = circuit_of(circuit)
        g.rows, g.width = shape
        g.strips, g.pitch, g.wraps_rows = (g.width + USEFUL - 1) // USEFUL, pitch, wraps_rows
        g.plane, g.block = (g.strips + 2) * pitch, min(max(2048 // (pitch * g.circuit.planes), 1), g.strips)
        self.seams, g.n_seams = seams, seams.shape[0]
        g.seams = <const Seam*>&seams[0, 0] if g.n_seams else NULL

    def run(self, uint64_t[:, :, ::1] old, uint64_t[:, :, ::1] new, int parity, Py_ssize_t steps, tuple part):
        """Each round of up to HALO steps swaps `old` and `new`. Several rounds need all the strips."""
        cdef Py_ssize_t begin, end
        begin, end = part
        with nogil:
            self.rounds(&old[0, 0, 0], &new[0, 0, 0], parity, steps, begin, end)

    cdef int rounds(
        self, uint64_t* old, uint64_t* new, int parity, Py_ssize_t steps, Py_ssize_t begin, Py_ssize_t end
    ) except -1 nogil:
        cdef Py_ssize_t size = self.grid.circuit.planes * (self.grid.block * self.grid.pitch + 3 * SLACK)
        cdef uint64_t* memory = NULL
        resize(&memory, size, sizeof(uint64_t))
        memset(memory, 0, size * sizeof(uint64_t))
        while steps > 0:
            kernels.automata.strips(
                &self.grid, old, new, begin, end, parity, min(steps, HALO), memory + -<size_t>memory % 64 // 8
            )
            old, new, steps = new, old, steps - HALO
        free(memory)
        return 0


cdef class BitStepper(Stepper):
    """`words` is two of the arrays that `strips` runs, and `rows` the part of a strip that holds cells."""
    cdef Strips strips
    cdef uint64_t[:, :, :, ::1] words
    cdef uint64_t[:, :, :] even, odd

    def __init__(self, shape, states, generation, pace, Strips strips not None, words, slice rows):
        super().__init__(shape, states, generation, pace)
        self.strips, self.words = strips, words
        self.even, self.odd = words[:, :, 1:strips.grid.strips + 1, rows]

    cdef void _put(self, const uint8_t* cells) noexcept nogil:
        if self._side:
            pack_cells(cells, self.strips.grid.width, self.strips.grid.circuit.kind, self.odd)
        else:
            pack_cells(cells, self.strips.grid.width, self.strips.grid.circuit.kind, self.even)

    cdef void read(self, uint8_t* cells) noexcept nogil:
        if self._side:
            unpack_cells(self.odd, self.strips.grid.circuit.kind, cells, self.strips.grid.width)
        else:
            unpack_cells(self.even, self.strips.grid.circuit.kind, cells, self.strips.grid.width)

    cdef int _run(self, Py_ssize_t steps) except -1 nogil:
        self.strips.rounds(
            &self.words[self._side, 0, 0, 0], &self.words[1 - self._side, 0, 0, 0], self.generation & 1, steps, 0,
            self.strips.grid.strips,
        )
        return (steps + HALO - 1) // HALO & 1


cdef class BitTiles(Tiles):
    """An open plane. A tile is USEFUL words of each plane in turn."""
    cdef Circuit circuit

    def __init__(self, circuit, bint alternates, Py_ssize_t limit):
        self.circuit = circuit_of(circuit)
        super().__init__(2, self.circuit.planes * USEFUL * sizeof(uint64_t), HALO, alternates, limit, None)

    cdef int advance(self, const Py_ssize_t* near, uint8_t* new, int parity, int steps) except -1 nogil:
        cdef const uint64_t* words[9]
        cdef int j
        for j in range(9):
            words[j] = <const uint64_t*>(self.data + near[j] * self.size)
        return kernels.automata.tile(&self.circuit, words, <uint64_t*>new, parity, steps)


def pack(const uint8_t[:, ::1] cells, int kind, uint64_t[:, :, :] words):
    """From the states, words of the shape (planes, strips, rows)."""
    if cells.shape[0] and cells.shape[1]:
        with nogil:
            pack_cells(&cells[0, 0], cells.shape[1], kind, words)


cdef void pack_cells(const uint8_t* cells, Py_ssize_t width, int kind, uint64_t[:, :, :] words) noexcept nogil:
    cdef Py_ssize_t planes = words.shape[0], row, strip, p, j
    cdef int ageing = kind < CYCLIC and planes > 1
    cdef uint8_t states[USEFUL]
    cdef uint8_t live[USEFUL]
    for row in range(words.shape[2]):
        for strip in range(words.shape[1]):
            if (strip + 1) * USEFUL <= width:
                memcpy(states, cells + row * width + strip * USEFUL, USEFUL)
            else:
                memset(states, 0, USEFUL)
                memcpy(states, cells + row * width + strip * USEFUL, width - strip * USEFUL)
            if ageing:
                for j in range(USEFUL):
                    live[j], states[j] = states[j] == 1, states[j] - (states[j] > 0)
                words[0, strip, row] = gathered(live, 0)
            for p in range(ageing, planes):
                words[p, strip, row] = gathered(states, p - ageing)


cdef inline uint64_t gathered(const uint8_t* cells, int bit) noexcept nogil:
    """One bit of each of a strip's cells. The product moves the lowest bits of eight bytes into its top byte."""
    cdef uint64_t word = 0, eight
    cdef int j
    for j in range(USEFUL // 8):
        memcpy(&eight, cells + 8 * j, 8)
        word |= (eight >> bit & 0x0101010101010101ULL) * 0x0102040810204080ULL >> 56 << (HALO + 8 * j)
    return word


def unpack(const uint64_t[:, :, :] words, int kind, uint8_t[:, ::1] cells):
    """From words of the shape (planes, strips, rows), the states."""
    if cells.shape[0] and cells.shape[1]:
        with nogil:
            unpack_cells(words, kind, &cells[0, 0], cells.shape[1])


cdef void unpack_cells(const uint64_t[:, :, :] words, int kind, uint8_t* cells, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t planes = words.shape[0], row, strip, p, j
    cdef int ageing = ELEMENTARY < kind < CYCLIC
    cdef uint64_t eights[USEFUL >> 3]
    cdef uint64_t word, occupied
    for row in range(words.shape[2]):
        for strip in range(words.shape[1]):
            memset(eights, 0, USEFUL)
            occupied = words[0, strip, row] * ageing
            for p in range(ageing, planes):
                word = words[p, strip, row]
                occupied |= word * ageing
                for j in range(USEFUL // 8):
                    eights[j] += SPREAD[word >> (HALO + 8 * j) & 255] << (p - ageing)
            for j in range(USEFUL // 8):
                eights[j] += SPREAD[occupied >> (HALO + 8 * j) & 255]  # a state is one more than its age
            if (strip + 1) * USEFUL <= width:
                memcpy(cells + row * width + strip * USEFUL, eights, USEFUL)
            else:
                memcpy(cells + row * width + strip * USEFUL, eights, width - strip * USEFUL)


cdef void tabulate() noexcept:
    cdef int i
    for i in range(8 * 256):
        (<uint8_t*>SPREAD)[i] = i // 8 >> i % 8 & 1


tabulate()
