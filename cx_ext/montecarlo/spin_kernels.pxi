# Updates of the bit strings in spin_layout.pxd, and random bounds for spins on graphs.
from libc.math cimport M_LN2, log
from libc.stdint cimport int64_t, uint64_t

from cx_ext.montecarlo.spin_layout cimport BLOCK, PLANES, Phase, Situation, SpinKernels
from cx_ext.simd.lanes cimport (
    LANES, any_bit, as_reals, as_words, lanes, lesser, load, load_words, reals, splat, splat_word, store, store_words,
    sum_words,
)

ctypedef struct SpinStreams:
    lanes a, b, c, d

# A vector of sites: their spins, and the binary digits of their numbers of unlike neighbours.
ctypedef struct SpinSites:
    lanes spin
    lanes count[3]

# With a type for each dimension, the loops are compiled once for each.
ctypedef struct OneAxis:
    char axes[1]

ctypedef struct TwoAxes:
    char axes[2]

ctypedef struct ThreeAxes:
    char axes[3]

ctypedef fused SpinAxes:
    OneAxis
    TwoAxes
    ThreeAxes


cdef inline SpinStreams spin_streams(const uint64_t* words) noexcept nogil:
    cdef SpinStreams g
    g.a, g.b = load_words(words), load_words(words + BLOCK)
    g.c, g.d = load_words(words + 2 * BLOCK), load_words(words + 3 * BLOCK)
    return g


cdef inline void spin_keep(uint64_t* words, SpinStreams g) noexcept nogil:
    store_words(words, g.a)
    store_words(words + BLOCK, g.b)
    store_words(words + 2 * BLOCK, g.c)
    store_words(words + 3 * BLOCK, g.d)


cdef inline lanes spin_random(SpinStreams* g) noexcept nogil:
    """xoshiro256++ in each lane."""
    cdef lanes a = g.a, b = g.b, c = g.c, d = g.d, both = a + d, mixed = b ^ d
    g.a, g.b, g.c, g.d = a ^ mixed, a ^ b ^ c, a ^ c ^ (b << 17), (mixed << 45) | (mixed >> 19)
    return ((both << 23) | (both >> 41)) + a


cdef inline lanes spin_random_where(SpinStreams* g, lanes wanted) noexcept nogil:
    """The same, but only the generators of lanes that are not zero move on."""
    cdef SpinStreams old = g[0]
    cdef lanes result = spin_random(g), idle = ((wanted | (splat_word(0) - wanted)) >> 63) - splat_word(1)
    g.a ^= idle & (g.a ^ old.a)
    g.b ^= idle & (g.b ^ old.b)
    g.c ^= idle & (g.c ^ old.c)
    g.d ^= idle & (g.d ^ old.d)
    return result


cdef inline lanes spin_neighbours(const uint64_t* words, int64_t offset) noexcept nogil:
    cdef int shift = offset & 63
    words += offset >> 6
    return (load_words(words) >> shift) | ((load_words(words + 1) << 1) << (63 - shift))


cdef inline lanes spin_members(const Situation* s, const SpinSites* sites, int axes) noexcept nogil:
    cdef lanes members = (sites.count[0] ^ splat_word(s.not_count[0])) & (sites.count[1] ^ splat_word(s.not_count[1]))
    if axes > 1:
        members &= sites.count[2] ^ splat_word(s.not_count[2])
    return members & ((sites.spin ^ splat_word(s.not_spin)) | splat_word(s.either_spin))


cdef void spin_flip_lanes(
    SpinAxes* dimension, const Phase* phase, Py_ssize_t first, Py_ssize_t last, int lane,
    const Situation* situations, int n, uint64_t* streams,
) noexcept nogil:
    """Each spin tosses its own coins until the first head. If that is toss i, it stays if digit i of `stay` is 1."""
    cdef Phase p = phase[0]  # a copy, which the stores cannot alias
    cdef SpinStreams g = spin_streams(streams + lane)
    cdef SpinSites sites
    cdef lanes[PLANES] head
    cdef lanes ahead, behind, carry, tossing, flips, stays, coins
    cdef int axes = sizeof(SpinAxes), i, k
    cdef Py_ssize_t block, at
    for block in range(first, last):
        at = <Py_ssize_t>p.blocks[block] * BLOCK + lane
        sites.spin = load_words(p.own + at)
        sites.count[0] = sites.count[1] = sites.count[2] = splat_word(0)
        for i in range(axes):
            ahead = sites.spin ^ spin_neighbours(p.other + at, p.offset[i])
            behind = sites.spin ^ spin_neighbours(p.other + at, p.offset[axes + i])
            carry = (ahead & behind) | (sites.count[0] & (ahead | behind))
            sites.count[0] ^= ahead ^ behind
            sites.count[2] |= sites.count[1] & carry
            sites.count[1] ^= carry
        flips = tossing = load_words(p.mask + at)
        for i in range(PLANES):
            coins = spin_random(&g)
            head[i] = tossing & coins
            tossing &= ~coins
        for k in range(n):
            stays = splat_word(0)
            for i in range(PLANES):
                stays |= head[i] & splat_word(situations[k].digit[i])
            flips &= ~(stays & spin_members(&situations[k], &sites, axes))
        i = 64 - PLANES
        while any_bit(tossing):
            coins = spin_random_where(&g, tossing)
            i -= i > 0
            for k in range(n):
                stays = tossing & coins & splat_word(0 - ((situations[k].stay >> i) & 1))
                flips &= ~(stays & spin_members(&situations[k], &sites, axes))
            tossing &= ~coins
        store_words(p.own + at, sites.spin ^ flips)
    spin_keep(streams + lane, g)


cdef void spin_flip(const Phase* phase, const Situation* situations, int n, uint64_t* streams) noexcept nogil:
    cdef Py_ssize_t first = 0, last
    cdef int part
    while first < phase.n_blocks:
        last = min(first + 64, phase.n_blocks)  # narrow vectors pass over these several times, in the cache
        for part in range(BLOCK // LANES):
            if phase.axes == 1:
                spin_flip_lanes(<OneAxis*>NULL, phase, first, last, part * LANES, situations, n, streams)
            elif phase.axes == 2:
                spin_flip_lanes(<TwoAxes*>NULL, phase, first, last, part * LANES, situations, n, streams)
            else:
                spin_flip_lanes(<ThreeAxes*>NULL, phase, first, last, part * LANES, situations, n, streams)
        first = last


cdef inline lanes spin_bits_by_byte(lanes x) noexcept nogil:
    x -= (x >> 1) & splat_word(0x5555555555555555ULL)
    x = (x & splat_word(0x3333333333333333ULL)) + ((x >> 2) & splat_word(0x3333333333333333ULL))
    return (x + (x >> 4)) & splat_word(0x0F0F0F0F0F0F0F0FULL)


cdef inline lanes spin_sum_bytes(lanes x) noexcept nogil:
    x = (x & splat_word(0x00FF00FF00FF00FFULL)) + ((x >> 8) & splat_word(0x00FF00FF00FF00FFULL))
    x += x >> 16
    return (x + (x >> 32)) & splat_word(0xFFFF)


cdef void spin_count(const Phase* p, int64_t* counts) noexcept nogil:
    cdef lanes all_up = splat_word(0), all_unlike = splat_word(0), up, unlike, spin, mask
    cdef Py_ssize_t first = 0, block, at
    cdef int part, i
    while first < p.n_blocks:
        for part in range(BLOCK // LANES):
            up = unlike = splat_word(0)
            for block in range(first, min(first + 10, p.n_blocks)):  # a byte gains at most 24 from each
                at = <Py_ssize_t>p.blocks[block] * BLOCK + part * LANES
                spin, mask = load_words(p.own + at), load_words(p.mask + at)
                up += spin_bits_by_byte(spin & mask)
                for i in range(p.axes):
                    unlike += spin_bits_by_byte((spin ^ spin_neighbours(p.other + at, p.offset[i])) & mask)
            all_up += spin_sum_bytes(up)
            all_unlike += spin_sum_bytes(unlike)
        first += 10
    counts[0] += sum_words(all_up)
    counts[1] += sum_words(all_unlike)


cdef inline reals spin_log(reals x) noexcept nogil:
    """For x = 2^k m with m within a factor of sqrt(2) of 1, ln m is 2 artanh((m - 1) / (m + 1)). Good to 10^-15."""
    cdef lanes root_half = splat_word(0x3FE6A09E667F3BCDULL)
    cdef lanes bits = as_words(x) + (as_words(splat(1.0)) - root_half)
    cdef reals k = as_reals((bits >> 52) | as_words(splat(4503599627370496.0))) - splat(4503599627370496.0 + 1023)
    cdef reals m = as_reals((bits & splat_word(0x000FFFFFFFFFFFFFULL)) + root_half)
    cdef reals s = (m - splat(1.0)) / (m + splat(1.0)), square = s * s, series = splat(2.0 / 17)
    cdef int i
    for i in range(8):
        series = series * square + splat(2.0 / (15 - 2 * i))
    return k * splat(M_LN2) + s * series


cdef void spin_bounds(double* out, Py_ssize_t n, double tie, uint64_t* streams) noexcept nogil:
    cdef SpinStreams g
    cdef reals u, bound, shift = splat(2 * log(tie) if tie else 0)
    cdef Py_ssize_t block
    cdef int part
    for part in range(BLOCK // LANES):
        g = spin_streams(streams + part * LANES)
        for block in range((n + BLOCK - 1) // BLOCK):
            u = as_reals((spin_random(&g) >> 12) | as_words(splat(1.0))) - splat(1 - 1 / 9007199254740992.0)
            if tie:
                bound = splat(0.0) - spin_log(u)
                bound = lesser(bound, bound + bound + shift)
            else:
                bound = spin_log((splat(1.0) - u) / u)
            store(out + block * BLOCK + part * LANES, bound)
        spin_keep(streams + part * LANES, g)


cdef void spin_add_row(double* total, const double* row, double factor, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n // LANES):
        store(total + i * LANES, load(total + i * LANES) + splat(factor) * load(row + i * LANES))
    for i in range(n - n % LANES, n):
        total[i] += factor * row[i]


cdef void list_spin_kernels(SpinKernels* table) noexcept:
    table.flip, table.count, table.bounds, table.add_row = spin_flip, spin_count, spin_bounds, spin_add_row
