# The graph search keeps a path: the state before each symbol.
from libc.stdint cimport int32_t, uint16_t

cdef enum:
    NO_STATE = 65535
    BLOCK = 32


cdef inline Py_ssize_t gather(
    const uint16_t* path, const uint16_t* codes, Py_ssize_t n, uint16_t state, int32_t symbol, Py_ssize_t* positions
) noexcept nogil:
    """List where the path is in `state` and, unless `symbol` is -1, that symbol follows. Returns how many."""
    cdef uint16_t mask = 0 if symbol < 0 else 0xFFFF, wanted = symbol & mask, present
    cdef Py_ssize_t found = 0, begin = 0, i
    while begin < n:
        present = begin + BLOCK > n
        if not present:  # the compiler vectorises this test, and most blocks fail it
            for i in range(begin, begin + BLOCK):
                present |= <uint16_t>((path[i] ^ state) | ((codes[i] & mask) ^ wanted)) == 0
        if present:
            for i in range(begin, min(begin + BLOCK, n)):
                positions[found] = i
                found += ((path[i] ^ state) | ((codes[i] & mask) ^ wanted)) == 0
        begin += BLOCK
    return found
