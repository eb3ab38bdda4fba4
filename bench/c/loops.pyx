"""The timed loops. A job's arrays are made beforehand, and `repeat` runs it and reads the clock without the GIL."""
import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memchr, memcpy
from libc.time cimport CLOCKS_PER_SEC, clock, clock_t

from cx_ext cimport capi
from cx_ext.lattice.automata cimport HALO
from cx_ext.common.context_counts cimport Recent, add_words
from cx_ext.simd.dispatch cimport kernels
from cx_ext.neighbors.kdtree cimport count_pairs, count_within, find_nearest, plant, whole_search
from cx_ext.simd.kernels cimport Column
from cx_ext.info.kraskov cimport count_on_line, index_line
from cx_ext.info.plugin cimport add_joint, entropy_of
from cx_ext.neighbors.points cimport EUCLIDEAN, Line, Nearest, Points, Within, limit_of
from cx_ext.montecarlo.spin_engine cimport Engine
from cx_ext.lattice.stepper cimport Stepper
from cx_ext.lattice.tiles cimport Tiles
from cx_ext.common.xoshiro cimport Xoshiro, uniform


cdef class Job:
    cdef double result  # keeps the compiler from dropping the work

    cdef int once(self) except -1 nogil:
        return 0

    def repeat(self, int64_t times):
        """The seconds of processor time that it takes."""
        cdef int64_t _
        cdef clock_t start, stop
        with nogil:
            start = clock()
            for _ in range(times):
                self.once()
            stop = clock()
        return <double>(stop - start) / CLOCKS_PER_SEC


cdef class Entered(Job):
    """For kernels whose only entry takes Python's arguments. Each call must run in C for milliseconds."""
    cdef object function

    def __init__(self, function):
        self.function = function

    cdef int once(self) except -1 nogil:
        with gil:
            self.function()
        return 0


cdef class Memory(Job):
    """Reads `size` bytes, or copies them."""
    cdef uint8_t[:, ::1] rows

    def __init__(self, size, copy):
        self.rows = np.ones((1 + copy, size), np.uint8)

    cdef int once(self) except -1 nogil:
        if self.rows.shape[0] > 1:
            memcpy(&self.rows[1, 0], &self.rows[0, 0], self.rows.shape[1])
        else:
            self.result = memchr(&self.rows[0, 0], 0, self.rows.shape[1]) != NULL
        return 0


cdef class Words(Job):
    cdef const uint8_t[::1] codes
    cdef int64_t[::1] counts
    cdef Py_ssize_t k, length

    def __init__(self, codes, k, length):
        self.codes, self.counts, self.k, self.length = codes, np.zeros(k**length, np.int64), k, length

    cdef int once(self) except -1 nogil:
        cdef Recent recent = Recent(0, 0)
        return add_words(&self.codes[0], self.codes.shape[0], self.k, self.length, &recent, &self.counts[0])


cdef class Steps(Job):
    cdef Stepper stepper
    cdef int64_t steps

    def __init__(self, stepper, steps):
        self.stepper, self.steps = stepper, steps

    cdef int once(self) except -1 nogil:
        return self.stepper.step(self.steps)


cdef class Transfer(Job):
    """Reads the cells out, and writes them back."""
    cdef Stepper stepper
    cdef uint8_t[::1] cells

    def __init__(self, stepper):
        self.stepper, self.cells = stepper, np.empty(stepper.size, np.uint8)

    cdef int once(self) except -1 nogil:
        self.stepper.read(&self.cells[0])
        return self.stepper.write(&self.cells[0])


cdef class Tile(Job):
    """A round of one tile among nine."""
    cdef Tiles tiles
    cdef uint8_t[::1] new
    cdef Py_ssize_t near[9]

    def __init__(self, tiles):
        self.tiles, self.new, self.near = tiles, np.empty(tiles.size, np.uint8), range(tiles.count - 9, tiles.count)

    cdef int once(self) except -1 nogil:
        return self.tiles.advance(self.near, &self.new[0], 0, HALO)


cdef class Sweep(Job):
    cdef Engine engine
    cdef double beta
    cdef int64_t sweeps

    def __init__(self, engine, beta, sweeps):
        self.engine, self.beta, self.sweeps = engine, beta, sweeps

    cdef int once(self) except -1 nogil:
        cdef uint8_t never = 0
        return self.engine.advance(self.beta, self.sweeps, &never)


cdef class Measure(Sweep):
    cdef int once(self) except -1 nogil:
        self.engine.measure(&self.result, &self.result)
        return 0


cdef double gaussian(int dim, double* x, void* data) noexcept nogil:
    cdef double total = 0
    cdef int j
    for j in range(dim):
        total -= x[j] * x[j] / 2
    return total


cdef class Draws(Job):
    cdef Xoshiro random
    cdef Py_ssize_t n

    def __init__(self, n):
        self.random, self.n = Xoshiro(1, 2, 3, 4), n

    cdef int once(self) except -1 nogil:
        cdef Xoshiro random = self.random
        cdef double total = 0
        cdef Py_ssize_t _
        for _ in range(self.n):
            total += uniform(&random)
        self.random, self.result = random, total
        return 0


cdef class Walk(Draws):
    cdef double[::1] position, step

    def __init__(self, n, dim):
        super().__init__(n)
        self.position, self.step = np.zeros(dim), np.full(dim, 2.4 / dim**0.5)

    cdef int once(self) except -1 nogil:
        return capi.metropolis(
            gaussian, NULL, self.step.shape[0], &self.position[0], &self.step[0], &self.random, self.n, 1, NULL
        )


cdef class Build(Job):
    cdef const double[:, ::1] values
    cdef Points points
    cdef double* memory

    def __init__(self, values):
        self.values = values
        Build.once(self)

    def __dealloc__(self):
        free(self.memory)

    cdef int once(self) except -1 nogil:
        cdef Py_ssize_t dim = self.values.shape[1]
        return plant(&self.points, &self.memory, &self.values[0, 0], self.values.shape[0], dim, dim, 1)


cdef class Neighbors(Build):
    cdef double[:, ::1] distances
    cdef int64_t[:, ::1] rows

    def __init__(self, values, k):
        super().__init__(values)
        self.distances, self.rows = np.empty((len(values), k)), np.empty((len(values), k), np.int64)

    cdef int once(self) except -1 nogil:
        cdef Nearest out = Nearest(self.rows.shape[1], INFINITY, &self.distances[0, 0], &self.rows[0, 0], NULL)
        return find_nearest(whole_search(&self.points, &self.points, EUCLIDEAN, 0), &out)


cdef class Counts(Build):
    cdef double radius
    cdef int64_t[::1] counts

    def __init__(self, values, radius):
        super().__init__(values)
        self.radius, self.counts = radius, np.zeros(len(values), np.int64)

    cdef int once(self) except -1 nogil:
        cdef Within out = Within(&self.radius, 0, False, &self.counts[0])
        return count_within(whole_search(&self.points, &self.points, EUCLIDEAN, -1), &out)


cdef class Pairs(Counts):
    """At eight radii, which double up to `radius`."""

    cdef int once(self) except -1 nogil:
        cdef double limits[8]
        cdef int i
        for i in range(8):
            limits[i] = limit_of(self.radius / (128 >> i), EUCLIDEAN, False)
        return count_pairs(whole_search(&self.points, &self.points, EUCLIDEAN, -1), limits, 8, &self.counts[0])


cdef class Joint(Job):
    """Counts two columns of the values 0 to k - 1."""
    cdef object arrays
    cdef Column columns[2]
    cdef int64_t[::1] counts
    cdef Py_ssize_t n

    def __init__(self, arrays, k):
        self.arrays, self.n, self.counts = arrays, arrays.shape[1], np.zeros(k * k, np.int64)
        for j in range(2):
            self.columns[j] = Column(<const void*><size_t>arrays[j].ctypes.data, arrays.itemsize, 0, k)

    cdef int once(self) except -1 nogil:
        return add_joint(self.columns, 2, self.n, &self.counts[0])


cdef class Span(Joint):
    cdef int once(self) except -1 nogil:
        cdef int64_t limits[2]
        kernels.span(&self.columns[0], self.n, limits)
        return 0


cdef class Entropy(Job):
    cdef const int64_t[::1] counts
    cdef int64_t n

    def __init__(self, counts):
        self.counts, self.n = counts, counts.sum()

    cdef int once(self) except -1 nogil:
        cdef int64_t occupied
        self.result = entropy_of(&self.counts[0], self.counts.shape[0], self.n, 0, &occupied)
        return 0


cdef class Plugin(Job):
    cdef const uint8_t[:, ::1] rows

    def __init__(self, rows):
        self.rows = rows

    cdef int once(self) except -1 nogil:
        self.result = capi.plugin_information(&self.rows[0, 0], &self.rows[1, 0], self.rows.shape[1])
        return 0


cdef class OnLine(Job):
    cdef const double[::1] values, radii
    cdef int64_t[::1] order, counts
    cdef Line line
    cdef double* upper

    def __init__(self, values, radii):
        self.values, self.order, self.radii = np.sort(values), np.argsort(values), radii
        self.counts = np.empty(len(values), np.int64)
        index_line(&self.line, &self.upper, &self.values[0], len(values))

    def __dealloc__(self):
        free(self.upper)

    cdef int once(self) except -1 nogil:
        count_on_line(&self.line, &self.order[0], &self.radii[0], True, &self.counts[0], 0, self.values.shape[0])
        return 0


cdef class Kraskov(Job):
    """`samples` is x, y and, if `given`, z: (3, n, dim)."""
    cdef const double[:, :, ::1] samples
    cdef bint given

    def __init__(self, samples, given):
        self.samples, self.given = samples, given

    cdef int once(self) except -1 nogil:
        cdef Py_ssize_t n = self.samples.shape[1], dim = self.samples.shape[2]
        cdef const double* x = &self.samples[0, 0, 0]
        self.result = capi.kraskov_information(x, dim, x + n * dim, dim, x + 2 * n * dim, dim * self.given, n, 4)
        return 0
