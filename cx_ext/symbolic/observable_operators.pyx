"""Observable operators: classing positions by the words around them, and predicting."""
import numpy as np

from libc.stdint cimport int32_t, int64_t, uint64_t

from cx_ext.common.memory cimport poll
from cx_ext.common.xoshiro cimport Xoshiro, seeded, uniform


def longest_words(const int32_t[:, ::1] child, const int32_t[::1] codes, const int64_t[::1] positions, int step):
    """The deepest node of a trie that the symbols from each position match, read in the direction `step`.

    A missing child is 0. One symbol more than the trie's depth must lie within `codes`.
    """
    result = np.empty(positions.shape[0], np.int32)
    cdef int32_t[::1] out = result
    cdef Py_ssize_t i, t, node, work = 0
    with nogil:
        for i in range(positions.shape[0]):
            node, t = 0, positions[i]
            while child[node, codes[t]]:
                node = child[node, codes[t]]
                t += step
            out[i] = node
            poll(&work, 16)
    return result


def run(
    const double[:, :, ::1] operators, const double[:, ::1] limits, const double[:, ::1] frequencies, double floor,
    int32_t[::1] codes, const int64_t[::1] bounds, const uint64_t[::1] seed, double[::1] out, double[::1] predicted,
):
    """Track the state, a row vector that starts as (1, 0, ...), and give each symbol's probability in `out`.

    Symbol z is observation z % k under action z // k, where `frequencies` is (actions, k). Its raw weight is the first
    entry of state @ operators[z]. An observation's probability is held above `floor` times its frequency. If the
    weight is not positive, or the state leaves `limits`, it restarts from that symbol. Code -1 scores 0 and restarts.

    Given a `seed`, the observations are drawn and added to `codes`. `predicted` is left as the distribution of the last
    observation.
    """
    cdef Py_ssize_t r = operators.shape[1], k = frequencies.shape[1], work = 0, segment, t, i, j, z, action, o
    cdef const double[:, :, ::1] weights = np.ascontiguousarray(
        np.asarray(operators)[:, :, 0].reshape(-1, k, r).transpose(0, 2, 1)
    )
    cdef double[::1] state = np.zeros(r), after = np.empty(r)
    cdef bint drawing = seed is not None, lost
    cdef Xoshiro generator
    cdef double raw, frequency, total, u
    if drawing:
        generator = seeded(&seed[0])
    with nogil:
        for segment in range(bounds.shape[0] - 1):
            for j in range(r):
                state[j] = j == 0
            for t in range(bounds[segment], bounds[segment + 1]):
                poll(&work, r * (r + k))
                z = codes[t]
                if z < 0:
                    out[t] = 0
                    for j in range(r):
                        state[j] = j == 0
                    continue
                action, raw, total = 0 if z < k else z // k, 0, 0
                for o in range(k):
                    u = 0
                    for i in range(r):
                        u += state[i] * weights[action, i, o]
                    predicted[o] = u
                    raw += max(u, 0.0)
                for o in range(k):
                    frequency = frequencies[action, o]
                    predicted[o] = max(predicted[o], floor * raw * frequency) if raw > 0 else frequency
                    total += predicted[o]
                o = z - action * k
                if drawing:
                    u = uniform(&generator) * total - predicted[0]
                    while u >= 0 and o < k - 1:
                        o += 1
                        u -= predicted[o]
                    codes[t] = z = z + o
                out[t] = predicted[o] / total
                for j in range(r):
                    u = 0
                    for i in range(r):
                        u += state[i] * operators[z, i, j]
                    after[j] = u
                lost = not after[0] > 0
                u = 1 if lost else 1 / after[0]
                for j in range(1, r):
                    state[j] = after[j] * u
                    lost |= not limits[0, j] <= state[j] <= limits[1, j]
                if lost:
                    for j in range(1, r):
                        u = operators[z, 0, j] / operators[z, 0, 0] if operators[z, 0, 0] > 0 else 0
                        state[j] = min(max(u, limits[0, j]), limits[1, j])
