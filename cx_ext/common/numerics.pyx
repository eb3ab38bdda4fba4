"""Special functions for the inner loops. Small arguments, the common case for counts, are tabulated."""
from libc.math cimport M_PI, erfc, exp, log, sqrt


cdef double log_gamma(double x) noexcept nogil:
    # Stirling's series. The C library's lgamma writes to a global, so threads cannot share it.
    cdef double shift = 1, r
    while x < 16:
        shift *= x
        x += 1
    r = 1 / (x * x)
    return (
        (x - 0.5) * log(x) - x + 0.5 * log(2 * M_PI) - log(shift)
        + (1.0 / 12 - r * (1.0 / 360 - r * (1.0 / 1260 - r / 1680))) / x
    )


cdef double chi2_tail(double statistic, Py_ssize_t freedom) noexcept nogil:
    # For whole degrees of freedom the incomplete gamma function is a finite sum.
    cdef double x = statistic / 2, log_x, total
    cdef Py_ssize_t j
    if x <= 0 or freedom < 1:
        return 1
    log_x = log(x)
    total = erfc(sqrt(x)) if freedom & 1 else 0
    for j in range(freedom & 1, freedom, 2):
        total += exp(0.5 * j * log_x - x - log_gamma_half(j + 2))
    return total


cdef double kolmogorov_tail(double x) noexcept nogil:
    cdef double total = 0, term = 1
    cdef int j = 0
    if x < 0.18:
        return 1
    while term > 1e-12 * total:
        j += 1
        term = 2 * exp(-2 * j * j * x * x)
        total += term if j & 1 else -term
    return total


cdef void tabulate() noexcept:
    cdef int n
    LOG[0] = LOG_GAMMA_HALF[0] = 0
    for n in range(1, TABULATED):
        LOG[n] = log(n)
        LOG_GAMMA_HALF[n] = log_gamma(0.5 * n) if n < 3 else LOG_GAMMA_HALF[n - 2] + LOG[n - 2] - LOG[2]


tabulate()
