"""What all spin models share: runs along a schedule, and parallel tempering. Subclasses supply the sweep."""
import numpy as np

from cpython.ref cimport PyObject
from libc.math cimport log
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from cx_ext.common.memory cimport poll
from cx_ext.common.xoshiro cimport positive_uniform

SEED_BYTES = sizeof(uint64_t) * (4 * BLOCK + 4)


cdef class Engine:
    def __init__(self, state, bytes memory, *constants):
        """`memory` is that of an earlier engine, or SEED_BYTES at random. `constants` are a subclass's arguments."""
        self.state, self.constants, self.beta = np.array(state, np.uint8), constants, -1
        cdef uint8_t[::1] view = self.state
        self.spins, self.n_bytes = &view[0], view.shape[0]
        memcpy(&self.memory, <const char*>memory, min(<size_t>len(memory), sizeof(Memory)))

    def __reduce__(self):
        return type(self), (self.state, self.saved_memory, *self.constants)

    @property
    def saved_memory(self):
        return (<char*>&self.memory)[:sizeof(Memory)]

    @property
    def sweeps(self):
        return self.memory.sweeps

    def refresh(self):
        """To be called when the spins in `state` have been set."""

    def observe(self):
        cdef double energy, magnetization
        self.measure(&energy, &magnetization)
        return energy, magnetization

    cdef void heat(self) noexcept nogil:
        """Prepares for a new `beta`."""

    cdef int sweep(self) except -1 nogil:
        with gil:
            raise NotImplementedError

    cdef void measure(self, double* energy, double* magnetization) noexcept nogil:
        energy[0] = magnetization[0] = 0

    cdef int advance(self, double beta, int64_t n, const uint8_t* stop) except -1 nogil:
        cdef int64_t _
        if beta != self.beta and n:
            self.beta = beta
            self.heat()
        for _ in range(n):
            if stop[0]:
                break
            self.sweep()
            self.memory.sweeps += 1
            poll(&self.work, self.cost // 4)
        return 0


cdef int claim(list engines, bint busy) except -1:
    """Two runs at once would overrun an engine's scratch space."""
    if busy and any([(<Engine?>engine).busy for engine in engines]):
        raise ValueError("this model is already running; give each thread a copy.deepcopy of it")
    for engine in engines:
        (<Engine>engine).busy = busy
    return 0


def advance(Engine engine, double beta, int64_t n):
    cdef uint8_t never = 0
    claim([engine], True)
    try:
        with nogil:
            engine.advance(beta, n, &never)
    finally:
        claim([engine], False)


cdef void exchange(Engine a, Engine b) noexcept nogil:
    cdef uint8_t* x = a.spins
    cdef uint8_t* y = b.spins
    cdef Py_ssize_t i
    for i in range(a.n_bytes):
        x[i], y[i] = y[i], x[i]


def run(
    list engines,
    const double[:, :] betas,
    int64_t every,
    double[:, :, :] out,
    int64_t[:, ::1] swaps,
    double[::1] lowest,
    uint8_t[::1] lowest_state,
    const uint8_t[::1] stop,
):
    """For each row of `betas`, sweeps each engine `every` times; out[:, row, engine] is its energy and magnetization.

    After each sweep, neighbours in the list may trade spins, even and odd pairs in turn (Okabe et al. 2001). swaps[0]
    counts the offers and swaps[1] the trades. Unless `lowest` is None, it tracks the least energy that was measured.
    Another thread can end the run by setting stop[0].
    """
    cdef Py_ssize_t n = len(engines), row, i, work = 0
    cdef int64_t _, rounds = every if n > 1 else 1, stride = 1 if n > 1 else every
    cdef Engine first = engines[0]
    cdef size_t[::1] addresses = np.array([<size_t><PyObject*>engine for engine in engines], np.uintp)
    cdef PyObject** each = <PyObject**>&addresses[0]
    cdef double[:, ::1] now = np.empty((2, n))
    cdef bint track = lowest is not None
    cdef double gain
    claim(engines, True)
    try:
        with nogil:
            for row in range(betas.shape[0]):
                for _ in range(rounds):
                    if stop[0]:
                        break
                    for i in range(n):
                        (<Engine>each[i]).advance(betas[row, i], stride, &stop[0])
                        (<Engine>each[i]).measure(&now[0, i], &now[1, i])
                        poll(&work, first.cost // 2)
                        if track and now[0, i] < lowest[0]:
                            lowest[0] = now[0, i]
                            memcpy(&lowest_state[0], (<Engine>each[i]).spins, first.n_bytes)
                    for i in range(first.memory.sweeps & 1, n - 1, 2):
                        gain = (betas[row, i] - betas[row, i + 1]) * (now[0, i] - now[0, i + 1])
                        swaps[0, i] += 1
                        if log(positive_uniform(&first.memory.scalar)) < gain:
                            swaps[1, i] += 1
                            exchange(<Engine>each[i], <Engine>each[i + 1])
                            now[0, i], now[0, i + 1] = now[0, i + 1], now[0, i]
                            now[1, i], now[1, i + 1] = now[1, i + 1], now[1, i]
                for i in range(n):
                    out[0, row, i], out[1, row, i] = now[0, i], now[1, i]
    finally:
        claim(engines, False)
