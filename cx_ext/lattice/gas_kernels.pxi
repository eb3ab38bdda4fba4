# One step of a lattice gas, as Boolean circuits over the planes of gas_layout.pxd.
from libc.stdint cimport uint64_t

from cx_ext.lattice.gas_layout cimport FHP1, FHP3, HPP, MARGIN, Abreast, GasKernels, Strip
from cx_ext.simd.lanes cimport LANES, lanes, load_words, splat_word, store_words

# A vector of sites. With a type for each model, the loop is compiled once for each.
ctypedef struct HppSites:
    lanes link[4]

ctypedef struct Fhp1Sites:
    lanes link[6]

ctypedef struct Fhp3Sites:
    lanes link[7]

ctypedef fused GasSites:
    HppSites
    Fhp1Sites
    Fhp3Sites

cdef uint64_t[MARGIN] gas_odd_rows = [0, <uint64_t>-1, 0, <uint64_t>-1, 0, <uint64_t>-1, 0, <uint64_t>-1]


cdef inline lanes gas_either(lanes test, lanes yes, lanes no) noexcept nogil:
    return no ^ (test & (yes ^ no))


cdef inline lanes gas_from_left(const Strip* s, const Abreast* planes, Py_ssize_t at) noexcept nogil:
    return (load_words(planes.middle + at) << 1) | (load_words(planes.left + at) >> (s.left_width - 1))


cdef inline lanes gas_from_right(const Strip* s, const Abreast* planes, Py_ssize_t at) noexcept nogil:
    return (load_words(planes.middle + at) >> 1) | (load_words(planes.right + at) << (s.width - 1))


cdef inline void gas_gather(
    GasSites* sites, const Strip* s, const Abreast* planes, Py_ssize_t row, Py_ssize_t stride
) noexcept nogil:
    """Takes each moving link from the site behind it. Bits beyond the strip's width come out undefined."""
    cdef lanes odd = load_words(gas_odd_rows + (row & 1 if LANES == 1 else 0))
    cdef Py_ssize_t at
    sites.link[0] = gas_from_left(s, planes, row)
    if GasSites is HppSites:
        sites.link[1] = load_words(planes.middle + stride + row - 1)
        sites.link[2] = gas_from_right(s, planes, 2 * stride + row)
        sites.link[3] = load_words(planes.middle + 3 * stride + row + 1)
    else:
        at = stride + row - 1
        sites.link[1] = gas_either(odd, load_words(planes.middle + at), gas_from_left(s, planes, at))
        at = 2 * stride + row - 1
        sites.link[2] = gas_either(odd, gas_from_right(s, planes, at), load_words(planes.middle + at))
        sites.link[3] = gas_from_right(s, planes, 3 * stride + row)
        at = 4 * stride + row + 1
        sites.link[4] = gas_either(odd, gas_from_right(s, planes, at), load_words(planes.middle + at))
        at = 5 * stride + row + 1
        sites.link[5] = gas_either(odd, load_words(planes.middle + at), gas_from_left(s, planes, at))


cdef inline void gas_collide_hpp(lanes* n) noexcept nogil:
    cdef lanes head_on = (n[0] ^ n[1]) & (n[1] ^ n[2]) & (n[2] ^ n[3])
    cdef int i
    for i in range(4):
        n[i] ^= head_on


cdef inline void gas_collide_fhp1(lanes* n, lanes coin) noexcept nogil:
    """A lone head-on pair, or three particles 120 degrees apart, turn by 60 degrees."""
    cdef lanes x = n[0] ^ n[3], y = n[1] ^ n[4], z = n[2] ^ n[5]
    cdef lanes pair = ~(x | y | z) & (n[0] ^ n[1] ^ n[2]) & ~(n[0] & n[1] & n[2])
    cdef lanes turn = pair | (x & y & z & (n[0] ^ n[1]) & (n[1] ^ n[2]))
    cdef lanes[3] change
    cdef int i
    for i in range(3):
        change[i] = turn & (n[i] ^ gas_either(coin, n[(i + 5) % 6], n[i + 1]))
    for i in range(3):
        n[i] ^= change[i]
        n[i + 3] ^= change[i]


cdef inline void gas_collide_fhp3(lanes* n, lanes coin) noexcept nogil:
    """Line j joins the even link 2 j to its opposite, and holds no particle, a single one or a pair.

    All 76 collisions are of three kinds. Pairs turn to the next line, as the coin says. Three singles 120 degrees
    apart reverse. Or one single trades places with the two that flank it, and the rest link makes up the mass.
    """
    cdef lanes[3] even, single, pair, turned
    cdef lanes rest = n[6], on_even = splat_word(0), on_odd = splat_word(0), blocked = splat_word(0)
    cdef int j
    for j in range(3):
        even[j] = n[2 * j]
        single[j] = even[j] ^ n[(2 * j + 3) % 6]
        pair[j] = even[j] & ~single[j]
        on_even |= single[j] & even[j]
        on_odd |= single[j] & ~even[j]
    for j in range(3):
        turned[j] = gas_either(coin, pair[(j + 1) % 3], pair[(j + 2) % 3])
        blocked |= single[j] & turned[j]
    # Singles 60 degrees apart are on links of both parities, and no other state has their mass and momentum.
    cdef lanes spread = on_even ^ on_odd, three = single[0] & single[1] & single[2]
    cdef lanes odd_count = single[0] ^ single[1] ^ single[2], one = odd_count & ~three, two = spread & ~odd_count
    cdef lanes one_pair = pair[0] ^ pair[1] ^ pair[2], any_pair = pair[0] | pair[1] | pair[2]
    cdef lanes trade = (one & (blocked ^ (rest & ~one_pair))) | two
    cdef lanes turn = ~(on_even | on_odd) | (one & one_pair & ~blocked)
    # In a trade or a reversal the new singles have the other parity. A line whose single is traded away is left
    # with a pair or empty, as the mass requires; the coin picks if that leaves a pair for just one of two lines.
    cdef lanes renewed = trade | (three & spread), to_even = renewed & on_odd
    cdef lanes picked = two & (any_pair ^ rest), filled = (any_pair & (rest | ~one_pair)) | (picked & coin)
    cdef lanes traded = trade & (filled ^ on_odd)
    for j in range(3):
        n[2 * j] = (
            (even[j] & ~renewed) ^ to_even ^ (turn & (pair[j] ^ turned[j]))
            ^ (single[j] & (traded ^ (picked & single[(j + 1) % 3])))
        )
        n[(2 * j + 3) % 6] = n[2 * j] ^ single[j] ^ trade
    n[6] = rest ^ trade


cdef void gas_sweep(GasSites* model, const Strip* strip, uint64_t* out) noexcept nogil:
    cdef Strip s = strip[0]  # a copy, which the stores cannot alias
    cdef GasSites sites, wall_behind
    cdef int i, links = sizeof(GasSites) // sizeof(lanes), moving = links & ~1
    cdef lanes inside = splat_word(<uint64_t>-1 >> (64 - s.width)), key = splat_word(s.key), fluid, back
    cdef Py_ssize_t row = 0
    while row < s.rows:
        gas_gather(&sites, &s, &s.particles, row, s.stride)
        fluid = inside
        if s.walled[<size_t>row // MARGIN]:
            gas_gather(&wall_behind, &s, &s.solid, row, 0)
            fluid &= ~load_words(s.solid.middle + row)
            for i in range(moving):
                back = load_words(s.particles.middle + (i + moving // 2) % moving * s.stride + row)
                sites.link[i] |= wall_behind.link[i] & back
        if GasSites is HppSites:
            gas_collide_hpp(sites.link)
        elif GasSites is Fhp1Sites:
            gas_collide_fhp1(sites.link, load_words(s.coins + row) ^ key)
        else:
            sites.link[6] = load_words(s.particles.middle + 6 * s.stride + row)
            gas_collide_fhp3(sites.link, load_words(s.coins + row) ^ key)
        for i in range(links):
            store_words(out + i * s.stride + row, sites.link[i] & fluid)
        row += LANES


cdef void gas_step(int model, const Strip* strip, uint64_t* out) noexcept nogil:
    if model == HPP:
        gas_sweep(<HppSites*>NULL, strip, out)
    elif model == FHP1:
        gas_sweep(<Fhp1Sites*>NULL, strip, out)
    elif model == FHP3:
        gas_sweep(<Fhp3Sites*>NULL, strip, out)


cdef void list_gas_kernels(GasKernels* table) noexcept:
    table.step = gas_step
