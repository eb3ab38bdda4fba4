"""Counting and labelling of integer columns: a flat table where their ranges are short, a hash table otherwise."""
import numpy as np

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from cpython.list cimport PyList_GetItem
from cpython.ref cimport PyObject
from libc.stdint cimport int8_t, int64_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from cx_ext.common.memory cimport poll, resize
from cx_ext.common.numerics cimport scramble
from cx_ext.common.typedefs cimport symbol_t
from cx_ext.simd.dispatch cimport kernels

cdef enum:
    BLOCK = 2048
    SMALL = 1024


cdef void find_limits(const Column* column, const Column* last, Py_ssize_t n, int64_t* limits) noexcept nogil:
    """Bounds on a column's values. If it is the last column lagged a little, only its new values are read."""
    cdef Py_ssize_t lag = <size_t>last.values - <size_t>column.values if last else 0
    if not (0 < lag < n and last.itemsize == column.itemsize and lag % column.itemsize == 0):
        kernels.span(column, n, limits)
        return
    kernels.span(column, lag // column.itemsize, limits)
    limits[0], limits[1] = min(limits[0], last.low), max(limits[1], last.low + (last.size - 1))


cdef int add_rows(const Column* columns, Py_ssize_t width, Py_ssize_t n, count_t* table) except -1 nogil:
    # Four copies of a small table let repeats of one cell be counted without waiting on each other.
    cdef uint32_t index[BLOCK]
    cdef count_t copies[4 * SMALL]
    cdef Py_ssize_t i, j, size, cells = 1, start = 0, work = 0
    for j in range(width):
        cells *= columns[j].size
    cdef Py_ssize_t step = cells if cells <= SMALL and n > 16 * cells else 0
    cdef count_t* counts = &copies[0] if step else table
    memset(copies, 0, 4 * step * sizeof(count_t))
    while start < n:
        size = min(<Py_ssize_t>BLOCK, n - start)
        memset(index, 0, size * sizeof(uint32_t))
        for j in range(width):
            kernels.fold(&columns[j], start, size, index)
        for i in range(0, size - 3, 4):
            counts[index[i]] += 1
            counts[index[i + 1] + step] += 1
            counts[index[i + 2] + 2 * step] += 1
            counts[index[i + 3] + 3 * step] += 1
        for i in range(size & ~3, size):
            counts[index[i]] += 1
        start += size
        poll(&work, size)
    for i in range(step):
        table[i] += counts[i] + counts[i + step] + counts[i + 2 * step] + counts[i + 3 * step]
    return 0


cdef class Table:
    """Joint counts of contiguous columns of equal length, whose bits are read as signed integers.

    The first column varies slowest. `cells` is 0, and nothing is counted, where the table would dwarf the data.
    """

    def __cinit__(self, list arrays):
        cdef Py_buffer view
        cdef int64_t limits[2]
        cdef Column* column
        cdef Py_ssize_t j, cells = 1, most
        if not 0 < len(arrays) <= MOST_COLUMNS:
            return
        self.arrays, self.n = arrays, len(arrays[0])
        most = min(4 * self.n + 1024, 1 << 24)
        for j in range(len(arrays)):
            column = &self.columns[j]
            PyObject_GetBuffer(arrays[j], &view, PyBUF_C_CONTIGUOUS)
            column.values, column.itemsize = view.buf, view.itemsize
            PyBuffer_Release(&view)
            if self.n == 0 or view.len != self.n * column.itemsize:
                raise ValueError("columns must have one length, above zero")
            with nogil:
                find_limits(column, column - 1 if j else NULL, self.n, limits)
            if <uint64_t>limits[1] - <uint64_t>limits[0] >= <uint64_t>(most // cells):
                return
            column.low, column.size = limits[0], limits[1] - limits[0] + 1
            cells *= column.size
        self.cells = cells
        j = len(arrays)
        resize(&self.counts, cells, sizeof(count_t))
        with nogil:
            memset(self.counts, 0, cells * sizeof(count_t))
            add_rows(self.columns, j, self.n, self.counts)

    def __dealloc__(self):
        free(self.counts)

    @property
    def low(self):
        """The least value of the first column."""
        return self.columns[0].low

    @property
    def ranges(self):
        """Each column's least value, and the length of its range."""
        return [(self.columns[j].low, self.columns[j].size) for j in range(len(self.arrays))]

    def to_array(self):
        result = np.empty(self.cells + 1, np.int64)
        cdef count_t[::1] out = result
        memcpy(&out[0], self.counts, self.cells * sizeof(count_t))
        return result[:self.cells]

    def translate(self, const symbol_t[::1] codes, symbol_t[::1] out):
        """out[i] = codes[value i of the first column - low]."""
        cdef uint32_t index[BLOCK]
        cdef Py_ssize_t i, size, start = 0
        with nogil:
            while start < self.n:
                size = min(<Py_ssize_t>BLOCK, self.n - start)
                memset(index, 0, size * sizeof(uint32_t))
                kernels.fold(&self.columns[0], start, size, index)
                for i in range(size):
                    out[start + i] = codes[index[i]]
                start += size


def small_integers(list items):
    """The items as int8 if they are all ints that fit, else None.

    Python keeps one object for each small int, so most items are known by their address, at a tenth of NumPy's cost.
    """
    result = np.empty(len(items), np.int8)
    cdef int8_t[::1] out = result
    cdef PyObject* known[256]
    cdef int8_t value[256]
    cdef PyObject* item
    cdef Py_ssize_t i, slot
    memset(known, 0, sizeof(known))
    for i in range(out.shape[0]):
        item = PyList_GetItem(items, i)
        slot = <size_t>item >> 5 & 255
        if known[slot] != item:
            if type(<object>item) is not int or not -128 <= <object>item < 128:
                return None
            known[slot], value[slot] = item, <object>item
        out[i] = value[slot]
    return result


ctypedef struct Slot:
    int64_t key
    int64_t label  # one more than the label; 0 marks an empty slot


cdef inline Slot* find(Slot* slots, uint64_t mask, int64_t key) noexcept nogil:
    cdef uint64_t at = scramble(key) & mask
    while slots[at].label and slots[at].key != key:
        at = (at + 1) & mask
    return &slots[at]


def factorize(const int64_t[::1] keys):
    """Number the distinct keys in order of appearance. Returns each key's label and each label's first position."""
    cdef Py_ssize_t n = keys.shape[0], found = 0, capacity = 0, work = 0, i, j
    labels_array, first_array = np.empty(n, np.int64), np.empty(n, np.int64)
    cdef int64_t[::1] labels = labels_array, first = first_array
    cdef Slot* slots = NULL
    cdef Slot* slot
    try:
        with nogil:
            for i in range(n):
                if 2 * found >= capacity:
                    capacity = max(1024, 4 * capacity)
                    resize(&slots, capacity, sizeof(Slot))
                    memset(slots, 0, capacity * sizeof(Slot))
                    for j in range(found):
                        slot = find(slots, capacity - 1, keys[first[j]])
                        slot.key, slot.label = keys[first[j]], j + 1
                slot = find(slots, capacity - 1, keys[i])
                if not slot.label:
                    first[found] = i
                    found += 1
                    slot.key, slot.label = keys[i], found
                labels[i] = slot.label - 1
                poll(&work, 1)
    finally:
        free(slots)
    return labels_array, first_array[:found].copy()
