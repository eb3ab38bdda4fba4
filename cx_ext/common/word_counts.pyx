"""Counts of words too long for a flat table, in memory that follows the number of distinct ones."""
import numpy as np

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcmp, memcpy, memset

from cx_ext.common.memory cimport poll, resize
from cx_ext.common.numerics cimport scramble
from cx_ext.common.typedefs cimport count_t

cdef enum:
    BLOCK = 256
    RING = 1024  # over a block and the longest word
    MARKS = 16  # for each slot

# A word is text[end - length:end]. A count of 0 marks an empty slot.
ctypedef struct Slot:
    uint64_t code
    Py_ssize_t end, length
    count_t count


cdef inline uint64_t between(
    const uint64_t* prefix, const uint64_t* power, Py_ssize_t end, Py_ssize_t length
) noexcept nogil:
    """The code of the `length` symbols before position `end`."""
    return prefix[end & (RING - 1)] - prefix[(end - length) & (RING - 1)] * power[length]


@cython.final
cdef class WordCounts:
    """A hash table of words over k symbols.

    A word's code is a polynomial in its symbols, so that all of a text's cost one pass. Up to the length `exact` no two
    words share a code. A byte of `marks` is set for each code, so that most absent words need no search.
    """

    cdef Slot* slots
    cdef uint16_t* text
    cdef uint8_t* marks
    cdef readonly Py_ssize_t n_words, n_symbols
    cdef Py_ssize_t capacity, room, exact, n_marked
    cdef uint64_t base, fetched

    def __cinit__(self, k):
        base = max(k | 1, 3)
        while pow(base, <object>(self.exact + 2)).bit_length() <= 64:
            self.exact += 1
        self.base = base
        self.grow()

    def __dealloc__(self):
        free(self.slots)
        free(self.text)
        free(self.marks)

    cdef int grow(self) except -1 nogil:
        cdef Slot* slots = NULL
        cdef Py_ssize_t capacity = max(1024, 2 * self.capacity), i, at
        resize(&slots, capacity, sizeof(Slot))
        memset(slots, 0, capacity * sizeof(Slot))
        for i in range(self.capacity):
            if self.slots[i].count:
                at = scramble(self.slots[i].code) & (capacity - 1)
                while slots[at].count:
                    at = (at + 1) & (capacity - 1)
                slots[at] = self.slots[i]
        free(self.slots)
        self.slots, self.capacity = slots, capacity
        return 0

    cdef inline uint64_t code_of(self, const uint16_t* word, Py_ssize_t length) noexcept nogil:
        cdef uint64_t code = 0
        cdef Py_ssize_t i
        for i in range(length):
            code = code * self.base + word[i] + 1
        return code

    cdef inline Slot* find(self, uint64_t code, const uint16_t* word, Py_ssize_t length) noexcept nogil:
        cdef Py_ssize_t at = scramble(code) & (self.capacity - 1)
        cdef Slot* slot = &self.slots[at]
        while slot.count and (
            slot.code != code or slot.length != length
            or (length > self.exact and memcmp(self.text + slot.end - length, word, 2 * length))
        ):
            at = (at + 1) & (self.capacity - 1)
            slot = &self.slots[at]
        return slot

    cdef inline int put(self, uint64_t code, const uint16_t* word, Py_ssize_t length) except -1 nogil:
        cdef Slot* slot = self.find(code, word, length)
        if slot.count:
            slot.count += 1
            return 0
        if self.n_symbols + length >= self.room:
            resize(&self.text, 2 * (self.n_symbols + length), sizeof(uint16_t))
            self.room = 2 * (self.n_symbols + length)
        memcpy(self.text + self.n_symbols, word, 2 * length)
        self.n_symbols += length
        self.n_words += 1
        slot[0] = Slot(code, self.n_symbols, length, 1)
        return self.grow() if 2 * self.n_words > self.capacity else 0

    def add(
        self, const uint16_t[::1] codes, const int64_t[::1] bounds, Py_ssize_t skip, Py_ssize_t depth,
        WordCounts among=None, Py_ssize_t known=0,
    ):
        """Count each of codes[skip:] with the `depth` symbols before it, or as many as its segment has.

        Given `among`, only those count whose `known` symbols before are one of its words.
        """
        cdef uint64_t prefix[RING]  # prefix[i % RING] is the code of the segment up to i
        cdef uint64_t power[RING]
        cdef uint64_t found[BLOCK]
        cdef Py_ssize_t at[BLOCK + 1]
        cdef uint64_t running, fetched = 0, base = self.base
        cdef Py_ssize_t segment, begin, start, stop, i, j, m, length, work = 0
        cdef bint every = among is None
        cdef const uint8_t* marks = NULL if every else among.marked()
        cdef Py_ssize_t mask = 0 if every else MARKS * among.capacity - 1
        with nogil:
            power[0] = 1
            for i in range(depth + 1):
                power[i + 1] = power[i] * base
            for segment in range(bounds.shape[0] - 1):
                begin = stop = bounds[segment]
                prefix[begin & (RING - 1)] = running = 0
                while stop < bounds[segment + 1]:
                    start, stop, m = stop, min(stop + BLOCK, bounds[segment + 1]), 0
                    for i in range(start, stop):
                        prefix[(i + 1) & (RING - 1)] = running = running * base + codes[i] + 1
                    for i in range(max(start, skip, begin + known), stop):
                        at[m] = i
                        m += 1 if every else marks[scramble(between(prefix, power, i, known)) & mask]
                    # With no branch between them, the slots are fetched from memory side by side.
                    for j in range(m):
                        found[j] = between(prefix, power, at[j] + 1, min(depth, at[j] - begin) + 1)
                        fetched += self.slots[scramble(found[j]) & (self.capacity - 1)].code
                    for j in range(m):
                        i, length = at[j], min(depth, at[j] - begin) + 1
                        if every or among.find(between(prefix, power, i, known), &codes[i - known], known).count:
                            self.put(found[j], &codes[i + 1 - length], length)
                    poll(&work, stop - start + 8 * m)
        self.fetched = fetched  # or the compiler would drop the fetches

    cdef uint8_t* marked(self) except NULL:
        cdef Py_ssize_t size = MARKS * self.capacity, i
        if self.n_marked != self.n_words or self.marks == NULL:
            resize(&self.marks, size, 1)
            memset(self.marks, 0, size)
            for i in range(self.capacity):
                self.marks[scramble(self.slots[i].code) & (size - 1)] |= self.slots[i].count > 0
            self.n_marked = self.n_words
        return self.marks

    def insert(self, const uint16_t[::1] text, const int64_t[::1] ends, Py_ssize_t length):
        """Count the `length` symbols before each text[ends[i]]."""
        cdef const uint16_t* word
        cdef Py_ssize_t i
        with nogil:
            for i in range(ends.shape[0]):
                word = &text[ends[i] - length]
                self.put(self.code_of(word, length), word, length)

    def holds(self, const uint16_t[::1] text, const int64_t[::1] ends, Py_ssize_t length):
        """Whether each of those words has been counted."""
        result = np.empty(ends.shape[0], np.uint8)
        cdef uint8_t[::1] out = result
        cdef const uint16_t* word
        cdef Py_ssize_t i
        with nogil:
            for i in range(ends.shape[0]):
                word = &text[ends[i] - length]
                out[i] = self.find(self.code_of(word, length), word, length).count > 0
        return result.view(bool)

    def to_arrays(self):
        """The words end to end as a text, and each one's last position in it, its length less one, and its count."""
        text, table = np.empty(self.n_symbols + 1, np.uint16), np.empty((3, self.n_words), np.int64)
        cdef uint16_t[::1] symbols = text
        cdef int64_t[:, ::1] out = table
        cdef Py_ssize_t i, j = 0
        if self.n_symbols:
            memcpy(&symbols[0], self.text, 2 * self.n_symbols)
        for i in range(self.capacity):
            if self.slots[i].count:
                out[0, j], out[1, j], out[2, j] = self.slots[i].end - 1, self.slots[i].length - 1, self.slots[i].count
                j += 1
        return text[:self.n_symbols], *table
