"""The context tree, built one level at a time, so that callers keep only the levels they need.

A node is a word that the data follow with some symbol; a child adds one older symbol. Each position of the data is
an item, and a node is a range of the items, so time and memory follow the data and never k^depth.

Every few levels, each node's items are sorted by a key that holds their next few older symbols, padded with zeros where
the segment begins. Children are then runs of one digit of the key. Items start in order of reach and sorts are stable,
so those whose past has run out are always at the front of their node.
"""
import numpy as np

from libc.stdint cimport int64_t, uint16_t, uint32_t
from libc.stdlib cimport free, qsort
from libc.string cimport memset

from cx_ext.common.memory cimport poll, resize
from cx_ext.common.numerics cimport log_count
from cx_ext.common.typedefs cimport count_t, symbol_t

cdef enum:
    MOST_WEIGHT = 0x7FFFFFFF
    MOST_CELLS = 1 << 22
    MOST_DEPTH = 256
    FEW = 24  # items that are quicker to sort by insertion

ctypedef struct Item:
    int64_t position  # its context ends just before text[position]
    uint32_t weight  # how many positions it stands for
    uint16_t symbol  # what came next
    uint16_t reach  # how far back its context may go

ctypedef struct Node:
    Py_ssize_t begin, end  # its items; none if it is not to be expanded


cdef int compare(const void* a, const void* b) noexcept nogil:
    return <int>(<const uint16_t*>a)[0] - <int>(<const uint16_t*>b)[0]


cdef inline void sort(uint16_t* symbols, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef uint16_t moving
    if n > 40:
        qsort(symbols, n, sizeof(uint16_t), compare)
        return
    for i in range(1, n):
        moving, j = symbols[i], i
        while j and symbols[j - 1] > moving:
            symbols[j] = symbols[j - 1]
            j -= 1
        symbols[j] = moving


cdef int add_words(
    const symbol_t* codes, Py_ssize_t n, Py_ssize_t k, Py_ssize_t length, Recent* recent, count_t* counts
) except -1 nogil:
    cdef Py_ssize_t word = recent.word, known = recent.length, cells = 1, begin = min(n, length), work = 0, end, i
    for _ in range(length):
        cells *= k
    for i in range(begin):
        word = word * k + codes[i]
        if known == length:
            word %= cells
        else:
            known += 1
        counts[word] += known == length
    while begin < n:
        end = min(n, begin + (1 << 22))
        for i in range(begin, end):
            word = word * k + (codes[i] - codes[i - length] * cells)
            counts[word] += 1
        poll(&work, end - begin)
        begin = end
    recent.word, recent.length = word, known
    return 0


def count_words(const symbol_t[::1] codes, const int64_t[::1] bounds, Py_ssize_t k, Py_ssize_t length):
    """How often each of the k^length words occurs, in the layout of `add_words`."""
    result = np.zeros(<object>k ** <object>length, np.int64)
    cdef count_t[::1] counts = result
    cdef Py_ssize_t segment, size
    cdef Recent recent
    with nogil:
        for segment in range(bounds.shape[0] - 1):
            recent.word, recent.length, size = 0, 0, bounds[segment + 1] - bounds[segment]
            if size >= length:
                add_words(&codes[bounds[segment]], size, k, length, &recent, &counts[0])
    return result


cdef class Levels:
    """Iterates over the levels from the root down, each as (parent, symbol, row, next_symbol, count, position).

    Node i extends node parent[i] of the level above by the older symbol[i]; nodes are sorted by these two. It is
    followed count[j] times by next_symbol[j], for j in row[i]:row[i + 1], and it ends just before text[position[i]].
    A node has children only if it occurs `min_count` times and its next symbols hold more than `min_nats` in all.

    Given `word_counts`, which is (position, reach, count) in order of reach, `codes` is only the text of those words.
    """

    cdef readonly object text
    cdef const uint16_t[::1] symbols
    cdef Item* items
    cdef Item* spare
    cdef Node* nodes
    cdef Node* children
    cdef uint16_t* keys
    cdef uint16_t* spare_keys
    cdef uint16_t* seen
    cdef uint16_t* followers
    cdef count_t* tally
    cdef Py_ssize_t* slot
    cdef Py_ssize_t k, depth, max_depth, n_items, n_nodes
    cdef int bits, digits  # of a symbol, and in a key
    cdef object above  # the row, next_symbol and count of the last level
    cdef count_t min_count
    cdef double min_nats

    def __cinit__(
        self, codes, bounds, Py_ssize_t k, Py_ssize_t max_depth, count_t min_count, double min_nats, words=None
    ):
        self.k, self.max_depth, self.min_count, self.min_nats = k, max_depth, min_count, min_nats
        if max_depth > MOST_DEPTH:
            raise ValueError(f"the depth is limited to {MOST_DEPTH}")
        self.bits = max(1, (<object>k - 1).bit_length())
        self.digits = max(1, 8 // self.bits)
        if words is not None:
            self.text = self.symbols = codes
            self.add_weighted(words[0], words[1], words[2])
        elif <object>k ** (<object>max_depth + 1) <= min(len(codes) // 4, <Py_ssize_t>MOST_CELLS):
            self.add_counted(codes, bounds)
        else:
            self.text = self.symbols = codes.astype(np.uint16)
            resize(&self.items, len(codes), sizeof(Item))
            self.add_positions(bounds)
        resize(&self.spare, self.n_items, sizeof(Item))
        resize(&self.keys, self.n_items, sizeof(uint16_t))
        resize(&self.spare_keys, self.n_items, sizeof(uint16_t))
        resize(&self.seen, max(k, 256), sizeof(uint16_t))
        resize(&self.followers, k, sizeof(uint16_t))
        resize(&self.tally, k, sizeof(count_t))
        resize(&self.slot, max(k, 256), sizeof(Py_ssize_t))
        memset(self.tally, 0, k * sizeof(count_t))
        memset(self.slot, 0, max(k, 256) * sizeof(Py_ssize_t))
        resize(&self.nodes, 1, sizeof(Node))
        self.nodes[0].begin, self.nodes[0].end = 0, self.n_items
        self.n_nodes = 1

    def __dealloc__(self):
        free(self.items)
        free(self.spare)
        free(self.nodes)
        free(self.children)
        free(self.keys)
        free(self.spare_keys)
        free(self.seen)
        free(self.followers)
        free(self.tally)
        free(self.slot)

    cdef inline void put(self, Py_ssize_t at, Py_ssize_t position, uint32_t weight, Py_ssize_t reach) noexcept nogil:
        cdef Item* item = &self.items[at]
        item.position, item.weight, item.symbol, item.reach = position, weight, self.symbols[position], reach

    cdef inline void append(self, Py_ssize_t position, count_t count, Py_ssize_t reach) noexcept nogil:
        while count > 0:
            self.put(self.n_items, position, min(count, <count_t>MOST_WEIGHT), reach)
            self.n_items += 1
            count -= MOST_WEIGHT

    cdef int add_weighted(self, const int64_t[::1] position, const int64_t[::1] reach, counts) except -1:
        cdef const count_t[::1] count = counts
        cdef Py_ssize_t i
        resize(&self.items, len(counts) + counts.sum() // MOST_WEIGHT, sizeof(Item))
        for i in range(count.shape[0]):
            self.append(position[i], count[i], reach[i])
        return 0

    cdef void add_positions(self, const int64_t[::1] bounds) noexcept:
        cdef Py_ssize_t place[MOST_DEPTH + 2]  # of the next item with each reach
        cdef Py_ssize_t depth = self.max_depth, segment, begin, end, i, run, last
        with nogil:
            memset(place, 0, sizeof(place))
            for segment in range(bounds.shape[0] - 1):
                for i in range(min(depth, bounds[segment + 1] - bounds[segment])):
                    place[i + 1] += 1
            for i in range(depth):
                place[i + 1] += place[i]
            last = place[depth] - 1
            for segment in range(bounds.shape[0] - 1):
                begin, end, run = bounds[segment], bounds[segment + 1], 0
                for i in range(min(depth, end - begin)):
                    self.put(place[i], begin + i, 1, i)
                    place[i] += 1
                for i in range(begin + depth, end):
                    run = run * (run > 0 and self.symbols[i] == self.symbols[i - 1]) + 1
                    # Deep in a run every position has the same context, and sparse spike trains are mostly runs.
                    if run > depth + 1 and self.items[last].weight < MOST_WEIGHT:
                        self.items[last].weight += 1
                    else:
                        last += 1
                        self.put(last, i, 1, depth)
            self.n_items = last + 1

    cdef int add_counted(self, codes, bounds) except -1:
        # The text is each distinct word once, after the first symbols of each segment, whose contexts are shorter.
        cdef Py_ssize_t length = self.max_depth + 1, i, j, word, start
        table = count_words(codes, bounds, self.k, length)
        cdef const count_t[::1] counts = table
        heads = np.minimum(np.diff(bounds), self.max_depth)
        head_bounds = np.append(0, np.cumsum(heads))
        start = head_bounds[len(heads)]
        n_words = np.count_nonzero(table)
        self.text = np.empty(start + n_words * length, np.uint16)
        self.text[:start] = codes[np.arange(start) + np.repeat(bounds[:len(heads)] - head_bounds[:len(heads)], heads)]
        cdef uint16_t[::1] text = self.text
        self.symbols = text
        resize(&self.items, start + n_words + len(codes) // MOST_WEIGHT, sizeof(Item))
        self.add_positions(head_bounds)
        with nogil:
            for i in range(counts.shape[0]):
                if counts[i]:
                    start, word = start + length, i
                    for j in range(length):
                        text[start - 1 - j] = word % self.k
                        word //= self.k
                    self.append(start - 1, counts[i], self.max_depth)
        return 0

    def __iter__(self):
        return self

    def __next__(self):
        if self.depth > self.max_depth or not self.n_items:
            raise StopIteration
        cdef Py_ssize_t most = 1 if self.depth == 0 else min(self.n_items, self.n_nodes * self.k)
        cdef Py_ssize_t entries = min(self.n_items, most * self.k), size = 1
        resize(&self.children, most, sizeof(Node))
        parent, symbol = np.zeros(most, np.int64), np.zeros(most, np.uint16)
        if self.depth:
            if (self.depth - 1) % self.digits == 0:
                self.sort_items()
            size = self.split(parent, symbol)
            if size == 0:
                raise StopIteration
        row, position = np.empty(size + 1, np.int64), np.empty(size, np.int64)
        next_symbol, count = np.empty(entries, np.uint16), np.empty(entries, np.int64)
        above_row, above_symbol, above_count = self.above or (row, next_symbol, count)
        entries = self.describe(parent, above_row, above_symbol, above_count, row, next_symbol, count, position)
        self.above = row, next_symbol, count
        self.depth += 1
        return parent[:size], symbol[:size], row, next_symbol[:entries], count[:entries], position

    cdef int sort_items(self) except -1:
        """Give the items of the nodes to expand their keys and sort each node's, dropping all other items."""
        cdef Item* items = self.items
        cdef Item* spare = self.spare
        cdef uint16_t* keys = self.spare_keys
        cdef uint16_t* sorted_keys = self.keys
        cdef uint16_t* seen = self.seen
        cdef Py_ssize_t* slot = self.slot
        cdef const uint16_t* newest
        cdef Py_ssize_t depth = self.depth, filled = 0, work = 0, node, begin, end, i, j, m, key, known
        cdef int bits = self.bits, digits = self.digits
        with nogil:
            for node in range(self.n_nodes):
                begin, end, m = self.nodes[node].begin, self.nodes[node].end, 0
                self.nodes[node].begin, self.nodes[node].end = filled, filled + end - begin
                for i in range(begin, end):
                    key, known = 0, max(0, min(digits, items[i].reach + 1 - depth))
                    newest = &self.symbols[items[i].position]
                    for j in range(known):
                        key = key << bits | newest[-depth - j]
                    keys[i] = key << bits * (digits - known)
                poll(&work, 4 * (end - begin))
                if end - begin <= FEW:
                    for i in range(begin, end):
                        j = filled + i - begin
                        while j > filled and sorted_keys[j - 1] > keys[i]:
                            spare[j], sorted_keys[j] = spare[j - 1], sorted_keys[j - 1]
                            j -= 1
                        spare[j], sorted_keys[j] = items[i], keys[i]
                    filled += end - begin
                    continue
                for i in range(begin, end):
                    seen[m] = keys[i]
                    m += slot[keys[i]] == 0
                    slot[keys[i]] += 1
                if bits <= 8 and m > 16:
                    m = 0
                    for key in range(256):
                        seen[m] = key
                        m += slot[key] > 0
                else:
                    sort(seen, m)
                for i in range(m):
                    slot[seen[i]], filled = filled, filled + slot[seen[i]]
                for i in range(begin, end):
                    j = slot[keys[i]]
                    spare[j], sorted_keys[j], slot[keys[i]] = items[i], keys[i], j + 1
                for i in range(m):
                    slot[seen[i]] = 0
        self.items, self.spare = spare, items
        return 0

    cdef Py_ssize_t split(self, int64_t[::1] parent, uint16_t[::1] symbol) noexcept:
        """Replace the nodes by their children, and keep the nodes in `children`."""
        cdef const uint16_t* keys = self.keys
        cdef int shift = self.bits * (self.digits - 1 - (self.depth - 1) % self.digits)
        cdef Py_ssize_t size = 0, node, begin, end, last, step, high
        with nogil:
            for node in range(self.n_nodes):
                begin, end = self.nodes[node].begin, self.nodes[node].end
                while begin < end and self.items[begin].reach < self.depth:
                    begin += 1
                while begin < end:
                    # Gallop to the last item of this child.
                    last, step, high = begin, 1, keys[begin] >> shift
                    while last + step < end and keys[last + step] >> shift == high:
                        last += step
                        step *= 2
                    while step > 1:
                        step //= 2
                        last += step * (last + step < end and keys[last + step] >> shift == high)
                    parent[size], symbol[size] = node, high & ((1 << self.bits) - 1)
                    self.children[size].begin, self.children[size].end = begin, last + 1
                    size += 1
                    begin = last + 1
        self.nodes, self.children = self.children, self.nodes
        self.n_nodes = size
        return size

    cdef Py_ssize_t describe(
        self, const int64_t[::1] parent,
        const int64_t[::1] above_row, const uint16_t[::1] above_symbol, const count_t[::1] above_count,
        int64_t[::1] row, uint16_t[::1] next_symbol, count_t[::1] count, int64_t[::1] position,
    ) noexcept:
        """Count what follows each node, and empty the nodes that are not to be expanded."""
        cdef Item* items = self.items
        cdef uint16_t* followers = self.followers
        cdef count_t* tally = self.tally
        cdef Py_ssize_t entries = 0, node, begin, end, i, m, a
        cdef Node whole
        cdef count_t total
        cdef double nats
        with nogil:
            self.n_items = 0
            for node in range(self.n_nodes):
                begin, end, m = self.nodes[node].begin, self.nodes[node].end, 0
                whole = self.children[parent[node]] if self.depth else Node(0, 2 * end)
                if end - begin > FEW and 2 * (end - begin) > whole.end - whole.begin:
                    # It has most of its parent's items, so take the others away from the parent's counts.
                    for i in range(whole.begin, begin):
                        tally[items[i].symbol] -= items[i].weight
                    for i in range(end, whole.end):
                        tally[items[i].symbol] -= items[i].weight
                    for i in range(above_row[parent[node]], above_row[parent[node] + 1]):
                        a = followers[m] = above_symbol[i]
                        tally[a] += above_count[i]
                        m += tally[a] > 0
                else:
                    for i in range(begin, end):
                        a = followers[m] = items[i].symbol
                        m += tally[a] == 0
                        tally[a] += items[i].weight
                    sort(followers, m)
                row[node], position[node], total, nats = entries, items[begin].position, 0, 0
                for i in range(m):
                    a = followers[i]
                    next_symbol[entries], count[entries] = a, tally[a]
                    total += tally[a]
                    nats -= tally[a] * log_count(tally[a])
                    tally[a] = 0
                    entries += 1
                if total >= self.min_count and nats + total * log_count(total) > self.min_nats:
                    self.n_items += end - begin
                else:
                    self.nodes[node].end = begin
            row[self.n_nodes] = entries
        return entries
