from libc.math cimport cbrt, log, sqrt
from libc.stdint cimport uint64_t

from cx_ext.common.typedefs cimport count_t

cdef enum:
    TABULATED = 4096

cdef double LOG[TABULATED]
cdef double LOG_GAMMA_HALF[TABULATED]

cdef double log_gamma(double x) noexcept nogil
cdef double chi2_tail(double statistic, Py_ssize_t freedom) noexcept nogil
cdef double kolmogorov_tail(double x) noexcept nogil


cdef inline double log_count(count_t n) noexcept nogil:
    """ln n, and 0 for n = 0, so that n ln n needs no special case."""
    return LOG[n] if n < TABULATED else log(<double>n)


cdef inline double log_gamma_half(count_t n) noexcept nogil:
    """ln Gamma(n / 2)."""
    return LOG_GAMMA_HALF[n] if n < TABULATED else log_gamma(0.5 * n)


cdef inline double normal_score(double statistic, double freedom) noexcept nogil:
    """The standard normal deviate about as extreme as a chi-squared statistic (Wilson and Hilferty 1931)."""
    cdef double variance = 2 / (9 * freedom)
    return (cbrt(statistic / freedom) - 1 + variance) / sqrt(variance)


cdef inline uint64_t scramble(uint64_t x) noexcept nogil:
    x = (x ^ (x >> 32)) * 0x9E3779B97F4A7C15ULL
    x = (x ^ (x >> 29)) * 0xD6E8FEB86659FD93ULL
    return x ^ (x >> 32)
