# xoshiro256++ (Blackman and Vigna 2021). Seed it with four words from a NumPy generator.
from libc.stdint cimport int64_t, uint64_t

ctypedef struct Xoshiro:
    uint64_t a, b, c, d


cdef inline Xoshiro seeded(const uint64_t* words) noexcept nogil:
    cdef Xoshiro g
    g.a, g.b, g.c, g.d = words[0] | 1, words[1], words[2], words[3]  # the state must not be all zero
    return g


cdef inline uint64_t rotate(uint64_t x, int by) noexcept nogil:
    return (x << by) | (x >> (64 - by))


cdef inline uint64_t random_bits(Xoshiro* g) noexcept nogil:
    cdef uint64_t result = rotate(g.a + g.d, 23) + g.a, shifted = g.b << 17
    g.c ^= g.a
    g.d ^= g.b
    g.b ^= g.c
    g.a ^= g.d
    g.c ^= shifted
    g.d = rotate(g.d, 45)
    return result


cdef inline double uniform(Xoshiro* g) noexcept nogil:
    return <int64_t>(random_bits(g) >> 11) * (1.0 / 9007199254740992.0)


cdef inline double positive_uniform(Xoshiro* g) noexcept nogil:
    """Neither 0 nor 1, so that it has a logarithm and a logit."""
    return (<int64_t>(random_bits(g) >> 12) + 0.5) * (1.0 / 4503599627370496.0)


cdef inline Py_ssize_t below(Xoshiro* g, uint64_t n) noexcept nogil:
    """One of 0 to n - 1, for n < 2^32: the high word of the product with 64 random bits."""
    cdef uint64_t bits = random_bits(g)
    return ((bits >> 32) * n + (((bits & 0xFFFFFFFFULL) * n) >> 32)) >> 32


cdef inline Py_ssize_t pick(const double* cumulative, Py_ssize_t n, double u) noexcept nogil:
    """The first i with u < cumulative[i], which must exist. The search has no unpredictable branch."""
    cdef Py_ssize_t low = 0, half
    while n > 1:
        half = n >> 1
        low += half & -<Py_ssize_t>(cumulative[low + half - 1] <= u)
        n -= half
    return low
