# One generation of an automaton on bit planes. Words above and below are rows; bits beside are columns.
from libc.stdint cimport uint64_t

from cx_ext.lattice.automata cimport CYCLIC, CYCLIC_ANY, ELEMENTARY, LIFE, MOORE, MOORE_TO_7, PARTIAL, SLIDE, Circuit
from cx_ext.simd.gates cimport and_any, and_equal, any_of, differ_unless, either, majority, parity
from cx_ext.simd.lanes cimport LANES, lanes, load_words, splat_word, store_words

ctypedef struct Tally:
    lanes ones, twos, fours, eights

cdef extern from *:
    """
    static void cx_evolve(const void*, int, uint64_t*, Py_ssize_t, Py_ssize_t) CX_FLATTEN;
    """


cdef inline Tally tally_of(lanes ones_a, lanes ones_b, lanes ones_c, lanes a, lanes b, lanes c) noexcept nogil:
    """The sum of three numbers, given their ones and their twos."""
    cdef lanes carry = majority(ones_a, ones_b, ones_c), odd = parity(a, b, c), pair = majority(a, b, c)
    cdef Tally t
    t.ones, t.twos = parity(ones_a, ones_b, ones_c), odd ^ carry
    t.fours, t.eights = pair ^ (odd & carry), pair & odd & carry
    return t


cdef inline Tally tally_block(const uint64_t* p) noexcept nogil:
    """The live cells of each three-by-three block."""
    cdef lanes up = load_words(p - 1), own = load_words(p), down = load_words(p + 1)
    cdef lanes ones = parity(up, own, down), twos = majority(up, own, down)
    return tally_of(ones << 1, ones, ones >> 1, twos << 1, twos, twos >> 1)


cdef inline void find_matches(
    const Circuit* c, int planes, const uint64_t* p, Py_ssize_t plane, const lanes* wanted, lanes* n
) noexcept nogil:
    """Which neighbours hold the wanted number: three on each side, still in their own column, and two in line."""
    cdef lanes up, own, down
    cdef int j
    n[0] = n[5] = splat_word(c.falling)
    n[2] = n[3] = splat_word(c.rising)
    n[1] = n[4] = n[6] = n[7] = ~splat_word(0)
    for j in range(planes):
        up, own, down = load_words(p + j * plane - 1), load_words(p + j * plane), load_words(p + j * plane + 1)
        n[0], n[3] = and_equal(n[0], up, wanted[j] >> 1), and_equal(n[3], up, wanted[j] << 1)
        n[1], n[4] = and_equal(n[1], own, wanted[j] >> 1), and_equal(n[4], own, wanted[j] << 1)
        n[2], n[5] = and_equal(n[2], down, wanted[j] >> 1), and_equal(n[5], down, wanted[j] << 1)
        n[6], n[7] = and_equal(n[6], up, wanted[j]), and_equal(n[7], down, wanted[j])


cdef inline Tally tally_matches(const lanes* n) noexcept nogil:
    return tally_of(
        parity(n[0], n[1], n[2]) << 1, parity(n[3], n[4], n[5]) >> 1, n[6] ^ n[7],
        majority(n[0], n[1], n[2]) << 1, majority(n[3], n[4], n[5]) >> 1, n[6] & n[7],
    )


cdef inline lanes look_up(Tally t, const lanes* outcome, bint to_7) noexcept nogil:
    cdef lanes pairs[5]
    cdef int j
    for j in range(5):
        pairs[j] = either(t.ones, outcome[2 * j + 1], outcome[2 * j])
    pairs[0] = either(t.fours, either(t.twos, pairs[3], pairs[2]), either(t.twos, pairs[1], pairs[0]))
    return pairs[0] if to_7 else either(t.eights, pairs[4], pairs[0])


cdef inline void count_on(
    const lanes* not_top, int planes, const uint64_t* old, Py_ssize_t plane, lanes carry, lanes* new
) noexcept nogil:
    """Adds `carry` to a binary number, which after its top comes back to 0."""
    cdef lanes over = carry, digit
    cdef int p
    for p in range(planes):
        over = and_any(over, load_words(old + p * plane), not_top[p])
    for p in range(planes):
        digit = load_words(old + p * plane)
        new[p], carry = differ_unless(digit, carry, over), digit & carry


cdef inline void evolve_as(
    const Circuit* c, int kind, int planes, int phase, uint64_t* old, Py_ssize_t n, Py_ssize_t plane
) noexcept nogil:
    cdef Circuit circuit = c[0]  # a copy, which the stores cannot be taken to change
    cdef lanes dead[10]
    cdef lanes live[10]
    cdef lanes chosen[10]
    cdef lanes not_top[8]
    cdef lanes digits[8]
    cdef lanes m[8]
    cdef lanes own, result, dying, every = ~splat_word(0)
    cdef Tally t
    cdef Py_ssize_t i, j, p
    for j in range(10):
        dead[j], live[j] = splat_word(c.outcome[phase][0][j]), splat_word(c.outcome[phase][1][j])
    for j in range(8):
        not_top[j] = splat_word((c.top >> j & 1) - 1)
    for i in range((n + LANES - 1) // LANES):
        own = load_words(old)
        for j in range(10):
            chosen[j] = either(own, live[j], dead[j])
        if kind >= CYCLIC:
            count_on(not_top, planes, old, plane, every, digits)
            find_matches(&circuit, planes, old, plane, digits, m)
            if kind == CYCLIC_ANY:
                result = any_of(any_of(m[0], m[1], m[2]) << 1, any_of(m[3], m[4], m[5]) >> 1, m[6] | m[7])
            else:
                t = tally_matches(m)
                result = majority(t.fours, dead[2], majority(t.twos, dead[1], t.ones & dead[0])) | t.eights
            for p in range(planes):
                store_words(old - SLIDE + p * plane, either(result, digits[p], load_words(old + p * plane)))
        else:
            if kind == ELEMENTARY:
                result = either(own >> 1, chosen[1], chosen[0])
                result = either(own << 1, either(own >> 1, chosen[3], chosen[2]), result)
            elif kind == PARTIAL:
                find_matches(&circuit, 1, old, plane, &every, m)
                result = look_up(tally_matches(m), chosen, True)
            elif kind == LIFE:
                # Three in the block give a live cell, and four leave it as it is.
                t = tally_block(old)
                result = either(t.fours, own & ~(t.ones | t.twos), t.ones & t.twos)
            else:
                result = look_up(tally_block(old), chosen, kind == MOORE_TO_7)
            if planes > 1:
                dying = load_words(old + plane)
                for p in range(2, planes):
                    dying = dying | load_words(old + p * plane)
                result = result & ~dying
                count_on(not_top, planes - 1, old + plane, plane, dying | (own & ~result), digits)
                for p in range(1, planes):
                    store_words(old - SLIDE + p * plane, digits[p - 1])
            store_words(old - SLIDE, result)
        old += LANES


cdef inline void evolve_planes(
    const Circuit* c, int kind, int phase, uint64_t* old, Py_ssize_t n, Py_ssize_t plane
) noexcept nogil:
    if c.planes == 1:
        evolve_as(c, kind, 1, phase, old, n, plane)
    elif c.planes == 2:
        evolve_as(c, kind, 2, phase, old, n, plane)
    elif c.planes == 3:
        evolve_as(c, kind, 3, phase, old, n, plane)
    elif c.planes == 4:
        evolve_as(c, kind, 4, phase, old, n, plane)
    elif c.planes == 5:
        evolve_as(c, kind, 5, phase, old, n, plane)
    else:
        evolve_as(c, kind, c.planes, phase, old, n, plane)


cdef void evolve "cx_evolve"(
    const void* circuit, int phase, uint64_t* old, Py_ssize_t n, Py_ssize_t plane
) noexcept nogil:
    """Replaces n words of each plane, rounded up to whole vectors. Constant arguments give each case its own loop."""
    cdef const Circuit* c = <const Circuit*>circuit
    if c.kind == LIFE:
        evolve_as(c, LIFE, 1, phase, old, n, plane)
    elif c.kind == ELEMENTARY:
        evolve_as(c, ELEMENTARY, 1, phase, old, n, plane)
    elif c.kind == PARTIAL:
        evolve_planes(c, PARTIAL, phase, old, n, plane)
    elif c.kind == CYCLIC:
        evolve_planes(c, CYCLIC, phase, old, n, plane)
    elif c.kind == CYCLIC_ANY:
        evolve_planes(c, CYCLIC_ANY, phase, old, n, plane)
    elif c.kind == MOORE_TO_7:
        evolve_planes(c, MOORE_TO_7, phase, old, n, plane)
    else:
        evolve_planes(c, MOORE, phase, old, n, plane)
