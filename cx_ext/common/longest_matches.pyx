"""How far the symbols at each position repeat earlier ones, in linear time and about 13 bytes for each symbol.

Suffixes are sorted by induction (Nong, Zhang and Chan 2009). A suffix "rises" if it sorts before the next one, and
"falls" otherwise; the last one falls. A "valley" is a rising suffix after a falling one. Suffixes with one first symbol
share a bucket of `order`, the falling ones in front, and the order of the valleys fixes that of all the others.
"""
import numpy as np

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport free
from libc.string cimport memcmp, memset

from cx_ext.common.memory cimport poll, resize
from cx_ext.common.typedefs cimport symbol_t

cdef enum:
    MOST_POSITIONS = 0x7FFFFFFF


cdef void find_buckets(const int32_t* counts, int32_t* cursor, Py_ssize_t k, bint ends) noexcept nogil:
    cdef Py_ssize_t a, total = 0
    for a in range(k):
        cursor[a] = total + (counts[a] if ends else 0)
        total += counts[a]


cdef inline Py_ssize_t valley_before(const symbol_t* text, Py_ssize_t i) noexcept nogil:
    """The last valley up to i, which must fall; 0 if there is none."""
    while i > 0 and text[i - 1] >= text[i]:
        i -= 1
    while i > 0 and text[i - 1] <= text[i]:
        i -= 1
    return i


cdef int induce(
    const symbol_t* text, int32_t* order, Py_ssize_t n, const int32_t* counts, int32_t* cursor, Py_ssize_t k
) except -1 nogil:
    """Place every suffix, given valleys at the ends of their buckets and zeros elsewhere.

    Afterwards cursor[a] is where the rising suffixes of bucket a begin.
    """
    cdef Py_ssize_t i, p, work = 0
    cdef symbol_t a, b
    find_buckets(counts, cursor, k, False)
    order[cursor[text[n - 1]]] = n - 1
    cursor[text[n - 1]] += 1
    for i in range(n):
        p = order[i]
        if p and text[p - 1] >= text[p]:
            a = text[p - 1]
            order[cursor[a]] = p - 1
            cursor[a] += 1
        poll(&work, 2)
    find_buckets(counts, cursor, k, True)
    for i in range(n - 1, -1, -1):
        p = order[i]
        if p:
            a, b = text[p - 1], text[p]
            if a < b or (a == b and i >= cursor[a]):
                cursor[a] -= 1
                order[cursor[a]] = p - 1
        poll(&work, 2)
    return 0


cdef Py_ssize_t name_valleys(const symbol_t* text, int32_t* order, Py_ssize_t n, Py_ssize_t m) except -1 nogil:
    """Rank the distinct stretches from each valley to the next, given the m valleys so sorted in order[:m].

    The ranks end up in order[n - m:], as they come in the text. Returns how many there are.
    """
    # Valleys are never adjacent, so valley p has slots[p // 2] to itself: first for its length, then for its rank.
    cdef int32_t* slots = order + m
    cdef Py_ssize_t i, length, end = n, names = 0, last = 0, last_length = 0, work = 0
    cdef Py_ssize_t p = valley_before(text, n - 1)
    memset(slots, 0, (n - m) * sizeof(int32_t))
    while p:
        slots[p // 2] = end - p + 1 if end < n else 1  # no other is so short, and none equals the last
        end, p = p, valley_before(text, p - 1)
        poll(&work, 2)
    for i in range(m):
        p = order[i]
        length = slots[p // 2]
        names += length != last_length or memcmp(text + p, text + last, length * sizeof(symbol_t)) != 0
        slots[p // 2], last, last_length = names, p, length
        poll(&work, 4)
    end = n
    for i in range(n - 1, m - 1, -1):
        if order[i]:
            end -= 1
            order[end] = order[i] - 1
    return names


cdef int sort_valleys(const symbol_t* text, int32_t* order, Py_ssize_t n, Py_ssize_t m) except -1 nogil:
    """Finish sorting the valleys in order[:m], by sorting the suffixes of the text of their names."""
    cdef Py_ssize_t i, p = n, work = 0, names = name_valleys(text, order, n, m)
    cdef int32_t* tail = order + n - m
    if names == m:
        return 0
    sort_suffixes(<const uint32_t*>tail, order, m, names)
    for i in range(m - 1, -1, -1):
        p = valley_before(text, p - 1)
        tail[i] = p
        poll(&work, 2)
    for i in range(m):
        order[i] = tail[order[i]]
        poll(&work, 2)
    return 0


cdef int sort_suffixes(const symbol_t* text, int32_t* order, Py_ssize_t n, Py_ssize_t k) except -1 nogil:
    cdef int32_t* counts = NULL
    resize(&counts, 2 * k, sizeof(int32_t))
    cdef int32_t* cursor = counts + k
    cdef Py_ssize_t i, m = 0, work = 0, p = valley_before(text, n - 1)
    try:
        memset(counts, 0, k * sizeof(int32_t))
        for i in range(n):
            counts[text[i]] += 1
        memset(order, 0, n * sizeof(int32_t))
        find_buckets(counts, cursor, k, True)
        while p:
            cursor[text[p]] -= 1
            order[cursor[text[p]]] = p
            p = valley_before(text, p - 1)
            poll(&work, 2)
        induce(text, order, n, counts, cursor, k)
        for i in range(n):
            p = order[i]
            if p and text[p - 1] > text[p] and i >= cursor[text[p]]:
                order[m] = p
                m += 1
            poll(&work, 2)
        sort_valleys(text, order, n, m)
        memset(order + m, 0, (n - m) * sizeof(int32_t))
        find_buckets(counts, cursor, k, True)
        for i in range(m - 1, -1, -1):
            p, order[i] = order[i], 0
            cursor[text[p]] -= 1
            order[cursor[text[p]]] = p
            poll(&work, 2)
        induce(text, order, n, counts, cursor, k)
    finally:
        free(counts)
    return 0


cdef int find_rivals(int32_t* order, int32_t* rivals, Py_ssize_t n) except -1 nogil:
    """rivals[2p] and rivals[2p + 1] are the earlier suffixes that sort nearest to p on each side, or -1.

    No earlier suffix shares more with p than the better of these two. `order` is used up as the stack.
    """
    cdef Py_ssize_t i, p, top, size = 0, work = 0
    for i in range(n + 1):
        p = order[i] if i < n else -1
        while size and order[size - 1] > p:
            size -= 1
            top = order[size]
            rivals[2 * top], rivals[2 * top + 1] = order[size - 1] if size else -1, p
        if i < n:
            order[size] = p
            size += 1
        poll(&work, 2)
    return 0


cdef inline Py_ssize_t extend(const symbol_t* text, Py_ssize_t p, Py_ssize_t rival, Py_ssize_t known) noexcept nogil:
    if rival < 0:
        return 0
    while text[p + known] and text[p + known] == text[rival + known]:
        known += 1
    return known


def _match(const symbol_t[::1] text, Py_ssize_t k, int32_t[::1] out):
    """Fill the front of `out` with the match at each symbol of `text`, in which a 0 ends each segment."""
    cdef Py_ssize_t n = text.shape[0], p, filled = 0, below = 0, above = 0, work = 0
    cdef int32_t* rivals = NULL
    try:
        with nogil:
            sort_suffixes(&text[0], &out[0], n, k)
            resize(&rivals, n, 2 * sizeof(int32_t))
            find_rivals(&out[0], rivals, n)
            for p in range(n):
                # On either side, a match is at most one shorter than the one before it, so the total work is linear.
                below = extend(&text[0], p, rivals[2 * p], max(below - 1, 0))
                above = extend(&text[0], p, rivals[2 * p + 1], max(above - 1, 0))
                if text[p]:
                    out[filled] = max(below, above)
                    filled += 1
                poll(&work, 2)
    finally:
        free(rivals)


def longest_previous(codes, const int64_t[::1] bounds, Py_ssize_t k):
    """At each position, the length of the longest word that starts there and also at some earlier position.

    The two may overlap, and may lie in different segments, but neither runs past the end of its own.
    """
    if len(codes) + bounds.shape[0] > MOST_POSITIONS:
        raise ValueError(f"match lengths are limited to {MOST_POSITIONS:,} symbols; use a part of the sequence")
    if not len(codes):
        return np.zeros(0, np.int32)
    text = np.insert(codes.astype(np.min_scalar_type(k)) + 1, np.asarray(bounds[1:]), 0)
    lengths = np.empty(len(text), np.int32)
    _match(text, k + 1, lengths)
    return lengths[:len(codes)]
