"""The log density of a Gaussian whose coordinates have the scales 1, 2, 3 and so on."""


cdef api double log_density(int n, double* x, void* data) noexcept nogil:
    cdef double total = 0
    cdef int i
    for i in range(n):
        total += x[i] * x[i] / ((i + 1) * (i + 1))
    return -total / 2
