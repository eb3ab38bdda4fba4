"""Passes over the light cones of a field.

`cells` is the field, flat, with a margin. The labelled cells lie in rows of `width`, of which row r begins at
starts[r]; the cone of the cell at i is cells[i + offsets]. Results for the labelled cells stand row after row.
So do their `groups`, in which 0 marks a cell that has none yet.
"""
import numpy as np

from libc.math cimport NAN, log
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

from cx_ext.common.memory cimport poll
from cx_ext.common.numerics cimport scramble
from cx_ext.common.typedefs cimport symbol_t

cdef enum:
    BLOCK = 1024

ctypedef fused key_t:
    uint16_t
    uint32_t
    uint64_t

ctypedef fused value_t:
    int32_t
    double


cdef inline void add_up(
    const symbol_t* cells, Py_ssize_t n, const int64_t* offsets, const key_t* weights, Py_ssize_t size, key_t* keys
) noexcept nogil:
    cdef const symbol_t* shifted
    cdef key_t weight
    cdef Py_ssize_t i, j
    memset(keys, 0, n * sizeof(key_t))
    for j in range(size):
        shifted, weight = cells + offsets[j], weights[j]
        for i in range(n):
            keys[i] += weight * shifted[i]


def weighted_sums(
    const symbol_t[::1] cells, const int64_t[::1] starts, Py_ssize_t width,
    const int64_t[::1] offsets, const key_t[::1] weights, key_t[::1] keys,
):
    """The sum of weights times symbols over each cone, which wraps round at the width of a key."""
    cdef Py_ssize_t row, x, n, size = offsets.shape[0], work = 0
    with nogil:
        for row in range(starts.shape[0]):
            x = 0
            while x < width:
                n = min(<Py_ssize_t>BLOCK, width - x)
                add_up(&cells[starts[row] + x], n, &offsets[0], &weights[0], size, &keys[row * width + x])
                poll(&work, n * size)
                x += n


def count(const uint32_t[::1] keys, const int32_t[::1] groups, Py_ssize_t size):
    """How often each key below `size` occurs among the cells without a group."""
    result = np.zeros(size, np.uint32)
    cdef uint32_t[::1] counts = result
    cdef Py_ssize_t block, i, work = 0
    with nogil:
        for block in range(keys.shape[0] // BLOCK + 1):
            for i in range(block * BLOCK, min((block + 1) * BLOCK, keys.shape[0])):
                counts[keys[i]] += not groups[i]
            poll(&work, BLOCK)
    return result


def assign(const int32_t[::1] table, const uint32_t[::1] keys, int32_t[::1] groups):
    """Give each cell without a group that of its key."""
    cdef Py_ssize_t block, i, work = 0
    with nogil:
        for block in range(keys.shape[0] // BLOCK + 1):
            for i in range(block * BLOCK, min((block + 1) * BLOCK, keys.shape[0])):
                groups[i] |= table[keys[i]] & -<int32_t>(not groups[i])
            poll(&work, BLOCK)


def may_recur(const uint64_t[::1] keys, const int32_t[::1] groups, int least):
    """Among cells without a group, true for all keys that occur `least` times, at most 255, and for few others."""
    cdef Py_ssize_t i, n = keys.shape[0], work = 0
    cdef uint64_t mask = (<uint64_t>1 << int(n).bit_length()) - 1
    result = np.empty(n, np.uint8)
    cdef uint8_t[::1] out = result, buckets = np.zeros(mask + 1, np.uint8)
    cdef uint8_t* bucket
    with nogil:
        for i in range(n):
            if not groups[i]:
                bucket = &buckets[scramble(keys[i]) & mask]
                bucket[0] += bucket[0] < least
            poll(&work, 1)
        for i in range(n):
            out[i] = not groups[i] and buckets[scramble(keys[i]) & mask] == least
            poll(&work, 1)
    return result.view(bool)


def tally_futures(
    const symbol_t[::1] cells, const int64_t[::1] starts, Py_ssize_t width,
    const int64_t[::1] offsets, const uint16_t[::1] weights, int bits,
    const int32_t[::1] groups, uint32_t[:, ::1] table,
):
    """Add each future cone to its cell's group's row of the table.

    With k symbols, column j * k + a counts symbol a in cell j of the cone. The last 2^bits columns count the cone
    as a whole, by the top bits of its weighted sum.
    """
    cdef Py_ssize_t size = offsets.shape[0], whole = table.shape[1] - (1 << bits), k = whole // size
    cdef Py_ssize_t row, x, n, i, j, work = 0
    cdef uint16_t sums[BLOCK]
    cdef uint32_t* rows[BLOCK]
    cdef const symbol_t* here
    cdef const symbol_t* shifted
    with nogil:
        for row in range(starts.shape[0]):
            x = 0
            while x < width:
                n, here = min(<Py_ssize_t>BLOCK, width - x), &cells[starts[row] + x]
                add_up(here, n, &offsets[0], &weights[0], size, &sums[0])
                for i in range(n):
                    rows[i] = &table[groups[row * width + x + i], 0]
                    rows[i][whole + (sums[i] >> (16 - bits))] += 1
                for j in range(size):
                    shifted = here + offsets[j]
                    for i in range(n):
                        rows[i][j * k + shifted[i]] += 1
                poll(&work, n * size)
                x += n


def distant_sums(
    const symbol_t[:, ::1] frames, const int64_t[::1] shifts, const int32_t[::1] groups, double[:, ::1] sums
):
    """Add to sums[a cell's group, j] the symbol shifts[j] cells on in the frame, less that frame's mean, for j < 4.

    Returns the mean square of such deviations.
    """
    cdef Py_ssize_t t, i, j, width = frames.shape[1], work = 0
    cdef double[::1] twice = np.empty(2 * width)  # the deviations of one frame, and again, to save wrapping round
    cdef const double* shifted[4]
    cdef double deviations[4]
    cdef double* row
    cdef double mean, squares = 0
    cdef uint64_t total, total_square
    for j in range(4):
        shifted[j] = &twice[shifts[j]]
    with nogil:
        for t in range(frames.shape[0]):
            total = total_square = 0
            for i in range(width):
                total += frames[t, i]
                total_square += <uint32_t>frames[t, i] * frames[t, i]
            mean = <double>total / width
            squares += total_square - mean * total
            for i in range(width):
                twice[i] = twice[width + i] = frames[t, i] - mean
            for i in range(width):
                row = &sums[groups[t * width + i], 0]
                for j in range(4):
                    deviations[j] = shifted[j][i]
                for j in range(4):
                    row[j] += deviations[j]
            poll(&work, width)
    return squares / (frames.shape[0] * width)


def misfits(
    const symbol_t[::1] cells, const int64_t[::1] starts, const int64_t[::1] offsets, const int32_t[:, ::1] labels,
    const int64_t[::1] rows, const int64_t[::1] bounds, const double[:, ::1] logs,
):
    """The nats that the futures of rows[bounds[t]:bounds[t + 1]] cost given their states, less those without.

    logs[s, j * k + a] is the log probability of symbol a in cell j of the future of state s. The label -1 is left out.
    """
    result = np.empty(bounds.shape[0] - 1)
    cdef double[::1] out = result
    cdef int64_t[::1] counts = np.zeros(logs.shape[1], np.int64)
    cdef Py_ssize_t size = offsets.shape[0], k = logs.shape[1] // size, t, r, x, j, event, label, n, work = 0
    cdef double cost
    with nogil:
        for t in range(out.shape[0]):
            cost = n = 0
            for r in range(bounds[t], bounds[t + 1]):
                for x in range(labels.shape[1]):
                    label = labels[rows[r], x]
                    if label >= 0:
                        n += 1
                        for j in range(size):
                            event = j * k + cells[starts[rows[r]] + x + offsets[j]]
                            counts[event] += 1
                            cost -= logs[label, event]
                    poll(&work, size)
            for event in range(size * k):
                cost -= n * information(counts[event], n)
                counts[event] = 0
            out[t] = cost
            poll(&work, size * k)
    return result


def look_up(const value_t[::1] values, const int32_t[::1] indices, value_t[::1] out):
    """out = values[indices], where -1 is the last value. `out` may be `indices`."""
    cdef Py_ssize_t i, last = values.shape[0] - 1, work = 0
    with nogil:
        for i in range(indices.shape[0]):
            out[i] = values[indices[i] if indices[i] >= 0 else last]
            poll(&work, 1)


def entropies(const int32_t[:, ::1] frames, const int64_t[::1] order, const int64_t[::1] bounds, Py_ssize_t n_states,
              double resolution):
    """The entropy in nats of the labels in frames[order[bounds[t]:bounds[t + 1]]], for each t, leaving out -1.

    Labels with less than the fraction `resolution` count as one.
    """
    result = np.empty(bounds.shape[0] - 1)
    cdef double[::1] out = result
    # Only the labels that were seen are read and cleared, as a frame may have far fewer cells than there are states.
    cdef int64_t[::1] counts = np.zeros(n_states + 1, np.int64), seen = np.empty(n_states + 1, np.int64)
    cdef Py_ssize_t t, j, i, label, n_seen, total, rest, width = frames.shape[1], work = 0
    cdef const int32_t* frame
    cdef double entropy
    with nogil:
        for t in range(out.shape[0]):
            n_seen = rest = 0
            for j in range(bounds[t], bounds[t + 1]):
                frame = &frames[order[j], 0]
                for i in range(width):
                    label = frame[i] + 1
                    if not counts[label]:
                        seen[n_seen] = label
                        n_seen += 1
                    counts[label] += 1
                poll(&work, width)
            total = (bounds[t + 1] - bounds[t]) * width - counts[0]
            entropy, counts[0] = 0, 0
            for i in range(n_seen):
                if counts[seen[i]] < resolution * total:
                    rest += counts[seen[i]]
                else:
                    entropy += information(counts[seen[i]], total)
                counts[seen[i]] = 0
            out[t] = entropy + information(rest, total) if total else NAN
    return result


cdef inline double information(double part, double total) noexcept nogil:
    return part / total * log(total / part) if part else 0
