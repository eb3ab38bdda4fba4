from libc.stdint cimport uint16_t


cdef inline Py_ssize_t find(const uint16_t* symbols, Py_ssize_t low, Py_ssize_t high, Py_ssize_t a) noexcept nogil:
    """Where `a` is in the sorted symbols[low:high], or -1."""
    cdef Py_ssize_t n = high - low, half
    if a < n and symbols[low + a] == a:
        return low + a
    while n > 1:
        half = n >> 1
        low += half & -<Py_ssize_t>(symbols[low + half - 1] < a)
        n -= half
    return low if n and symbols[low] == a else -1
