"""Prediction and sampling with a context tree, in the layout of `tree_pruning`.

The children of node i are first_child[i]:first_child[i + 1]. Counts are sparse, so any alphabet fits. Weights come in
two rows: row 0 applies where the past matches no child of the node, and row 1 where the past is too short to tell.
"""
from libc.stdint cimport int64_t, uint16_t, uint64_t

from cx_ext.common.memory cimport poll
from cx_ext.common.typedefs cimport count_t, symbol_t
from cx_ext.common.xoshiro cimport Xoshiro, pick, seeded, uniform


cdef inline Py_ssize_t locate(
    const int64_t* first_child, const uint16_t* symbol, const symbol_t* end, Py_ssize_t reach, int* brief
) noexcept nogil:
    """The deepest node that matches the `reach` symbols before `end`; `brief` says whether it took them all."""
    cdef Py_ssize_t node = 0, child, depth
    for depth in range(1, reach + 1):
        child = find(symbol, first_child[node], first_child[node + 1], end[-depth])
        if child < 0:
            brief[0] = 0
            return node
        node = child
    brief[0] = 1
    return node


def context_of(const int64_t[::1] first_child, const uint16_t[::1] symbol, const symbol_t[::1] history):
    cdef Py_ssize_t n = history.shape[0]
    cdef int brief = 1
    node = locate(&first_child[0], &symbol[0], &history[0] + n, n, &brief) if n else 0
    return node, brief


def predict(
    const int64_t[::1] first_child, const uint16_t[::1] symbol, const int64_t[::1] row,
    const uint16_t[::1] next_symbol, const count_t[:, ::1] count, const count_t[:, ::1] total,
    Py_ssize_t k, double smoothing, const symbol_t[::1] codes, const int64_t[::1] bounds, double[::1] out,
):
    """The probability of each symbol given those before it."""
    cdef Py_ssize_t segment, i, j, node, work = 0
    cdef int brief
    with nogil:
        for segment in range(bounds.shape[0] - 1):
            for i in range(bounds[segment], bounds[segment + 1]):
                node = locate(&first_child[0], &symbol[0], &codes[i], i - bounds[segment], &brief)
                j = find(&next_symbol[0], row[node], row[node + 1], codes[i])
                out[i] = ((count[brief, j] if j >= 0 else 0) + smoothing) / (total[brief, node] + k * smoothing)
                poll(&work, 8)


def sample(
    const int64_t[::1] first_child, const uint16_t[::1] symbol, const int64_t[::1] row,
    const uint16_t[::1] next_symbol, const double[:, ::1] cumulative, const uint64_t[::1] seed, symbol_t[::1] out,
):
    """Fill `out`, starting from an empty history. `cumulative` rises to 1 within each row."""
    cdef Xoshiro generator = seeded(&seed[0])
    cdef Py_ssize_t i, node, work = 0
    cdef int brief
    with nogil:
        for i in range(out.shape[0]):
            node = locate(&first_child[0], &symbol[0], &out[i], i, &brief)
            out[i] = next_symbol[
                row[node] + pick(&cumulative[brief, row[node]], row[node + 1] - row[node], uniform(&generator))
            ]
            poll(&work, 8)
