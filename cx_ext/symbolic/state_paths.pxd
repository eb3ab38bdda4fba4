# The graph search keeps a path: one byte for the state before each symbol.
from libc.stdint cimport uint8_t
from libc.string cimport memchr

cdef enum:
    MOST_STATES = 64  # a set of states is one word
    NO_STATE = 255


cdef inline Py_ssize_t gather(
    const uint8_t* path, const uint8_t* codes, Py_ssize_t n, int state, int symbol, Py_ssize_t* positions
) noexcept nogil:
    """List where the path is in `state` and, unless `symbol` is -1, that symbol follows. Returns how many."""
    cdef Py_ssize_t found = 0
    cdef const uint8_t* at = <const uint8_t*>memchr(path, state, n)
    while at != NULL:
        positions[found] = at - path
        found += (symbol < 0) | (codes[at - path] == symbol)
        at += 1
        if at == path + n or at[0] != state:
            at = <const uint8_t*>memchr(at, state, path + n - at)
    return found
