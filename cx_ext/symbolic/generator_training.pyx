"""Training an edge-emitting hidden Markov model on windows of a stream. generator_layout.pxd describes the data."""
import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy, memset

from cx_ext.common.memory cimport poll
from cx_ext.simd.dispatch cimport kernels
from cx_ext.symbolic.generator_layout cimport ROW_UNIT, Adam, Generator, Windows


cdef aligned(shape):
    """Zeros, whose rows each begin a cache line."""
    size = np.prod(shape)
    raw = np.zeros(size + ROW_UNIT, np.float32)
    skipped = -raw.ctypes.data // 4 % ROW_UNIT
    return raw[skipped : skipped + size].reshape(shape)


cdef float* floats(array):
    cdef float[::1] flat = array.reshape(-1)
    return &flat[0]


cdef class Trainer:
    """A copy of a model, with room for `n_windows` windows of `length` codes. A window wraps round the stream's end."""

    cdef Generator model
    cdef Windows batch
    cdef const int32_t[::1] stream
    cdef int32_t[:, ::1] indices
    cdef int32_t[::1] first
    cdef int32_t[::1] leader, leader_step  # by code: its first slot in the last step that read it, and that step
    cdef object matrices, distributions, vectors, scratch
    cdef Py_ssize_t work

    def __init__(
        self, transitions, occupancy, start, const int32_t[::1] stream, Py_ssize_t n_windows, Py_ssize_t length
    ):
        cdef Py_ssize_t k = len(transitions), n = len(start), size = n_windows * length
        cdef Py_ssize_t width = (n + ROW_UNIT - 1) // ROW_UNIT * ROW_UNIT
        self.stream = stream
        self.matrices, self.distributions = aligned((3, k + 2, width, width)), aligned((2, width))
        self.matrices[0, :k, :n, :n], self.distributions[:, :n] = transitions, (occupancy, start)
        self.model = Generator(
            k, n, width, floats(self.matrices[0]), floats(self.matrices[1]), floats(self.matrices[2]),
            floats(self.distributions[0]), floats(self.distributions[1]),
        )
        self.indices = np.empty((4, size), np.int32)
        self.first, self.leader, self.leader_step = np.empty((3, k + 4), np.int32)
        self.vectors, self.scratch = aligned((2, size, width)), aligned(n_windows * width + size)
        self.batch = Windows(
            n_windows, length, &self.indices[0, 0], &self.first[0], &self.indices[1, 0], &self.indices[2, 0],
            &self.indices[3, 0], floats(self.vectors[0]), floats(self.vectors[1]),
            floats(self.scratch) + n_windows * width, floats(self.scratch),
        )

    def log_likelihood(self, const int64_t[:, ::1] origins):
        """That of the windows which begin at `origins`, a row for each batch."""
        cdef double total = 0
        cdef Py_ssize_t i
        with nogil:
            self.prepare()
            for i in range(origins.shape[0]):
                total += self.forward(&origins[i, 0])
        return total

    def expected_counts(self, const int64_t[:, ::1] origins):
        """Those of each code's edges in the same windows. Also the forward and backward vectors of the last batch."""
        cdef Py_ssize_t n = self.model.n_states
        with nogil:
            self.differentiate(&origins[0, 0], origins.shape[0])
        counts = self.matrices[0, :, :n, :n].astype(float) * self.matrices[2, :, :n, :n]
        return counts, self.vectors[0, :, :n], self.vectors[1, :, :n]

    def train(
        self, const int64_t[:, :, ::1] origins, prior, float rate, bint tied, Py_ssize_t unaveraged,
        const uint8_t[::1] stop,
    ):
        """Take a step of Adam for each set of batches in `origins`, or until `stop` is raised.

        Returns the mean transitions over the steps after the first `unaveraged`, the occupancy and the mean start.
        """
        cdef Py_ssize_t k = self.model.k, n = self.model.n_states, width = self.model.width, step, i
        moments, padded, scratch = aligned((2, n * (k + 1) + 1, width)), aligned((k, width)), aligned(2 * width + k)
        padded[:, :n] = prior
        cdef double read = origins.shape[1] * origins.shape[2] * self.batch.length, decay = 1
        cdef Adam adam = Adam(
            floats(moments[0]), floats(moments[1]), floats(padded), floats(scratch), rate,
            self.stream.shape[0] / read, 1, tied,
        )
        sums = aligned((k + 2, width, width))
        cdef float* total = floats(sums)
        with nogil:
            for step in range(origins.shape[0]):
                if stop[0]:
                    break
                self.differentiate(&origins[step, 0, 0], origins.shape[1])
                if step >= unaveraged:
                    for i in range((k + 2) * width * width):
                        total[i] += self.model.matrices[i]
                decay *= 0.99
                adam.unbias = 1 / (1 - decay)
                kernels.generators.ascend(&self.model, &adam)
        means = sums[:, :n, :n].astype(float) / (origins.shape[0] - unaveraged)
        return means[:k], means[k, 0], means[k + 1, 0]

    cdef void prepare(self) noexcept nogil:
        """Bring the markers' matrices and the transposes up to date, and clear the gradient."""
        cdef Py_ssize_t k = self.model.k, n = self.model.n_states, width = self.model.width, square = width * width
        cdef Py_ssize_t code, i, j
        cdef float* matrix
        cdef float* transposed
        for i in range(n):
            memcpy(self.model.matrices + (k * width + i) * width, self.model.occupancy, n * sizeof(float))
            memcpy(self.model.matrices + ((k + 1) * width + i) * width, self.model.start, n * sizeof(float))
        for code in range(k + 2):
            matrix, transposed = self.model.matrices + code * square, self.model.transposed + code * square
            for j in range(n):
                for i in range(n):
                    transposed[j * width + i] = matrix[i * width + j]
        memset(self.model.gradient, 0, (k + 2) * square * sizeof(float))

    cdef int differentiate(self, const int64_t* origins, Py_ssize_t n_batches) except -1 nogil:
        cdef Py_ssize_t i
        self.prepare()
        for i in range(n_batches):
            self.forward(origins + i * self.batch.n_windows)
            kernels.generators.backward(&self.model, &self.batch)
        return 0

    cdef double forward(self, const int64_t* origins) except? 1 nogil:
        self.sort(origins)
        poll(&self.work, self.batch.n_windows * self.batch.length * self.model.width)
        return kernels.generators.forward(&self.model, &self.batch)

    cdef void sort(self, const int64_t* origins) noexcept nogil:
        """A counting sort of the positions by code. `slot` holds each one's code until that is done."""
        cdef Windows b = self.batch
        cdef Py_ssize_t windows = b.n_windows, codes = self.model.k + 2, w, t, at, code, slot
        cdef bint shared = self.model.width > ROW_UNIT  # narrow products gain less than their branches would cost
        memset(b.first, 0, (codes + 2) * sizeof(int32_t))
        for w in range(windows):
            at = origins[w]
            for t in range(b.length):
                b.slot[t * windows + w] = code = self.stream[at]
                b.first[code + 2] += 1
                at = at + 1 if at + 1 < self.stream.shape[0] else 0
        for code in range(codes):
            b.first[code + 2] += b.first[code + 1]
        for code in range(codes):
            self.leader_step[code] = -1
        for t in range(b.length):
            for at in range(t * windows, (t + 1) * windows):
                code = b.slot[at]
                b.slot[at] = slot = b.first[code + 1]
                b.first[code + 1] += 1
                b.position[slot], b.code[slot], b.sharing[slot] = at, code, 0
                self.leader[code] = self.leader[code] if shared & (self.leader_step[code] == t) else slot
                self.leader_step[code] = t
                b.sharing[self.leader[code]] += 1
