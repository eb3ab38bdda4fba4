"""Finds the tail that a power law fits best, by the distance of Kolmogorov and Smirnov.

`slope` is the exponent less one: the slope of the survival function on log-log axes. The scan is exact but near-linear.
Neighbouring candidates stray from their fits at the same places, so one probe there usually shows that a candidate
cannot beat the best so far. The few that remain are measured by bisection, which skips any stretch where the two
monotonic curves cannot be far enough apart.
"""
import numpy as np

from libc.math cimport INFINITY, exp, fabs, log1p
from libc.stdint cimport int64_t

from cx_ext.common.memory cimport poll

cdef enum:
    WITNESSES = 16
    TERMS = 8

# B(2j) / (2j)!, for the Euler-Maclaurin formula
cdef double[TERMS] BERNOULLI = [
    1 / 12., -1 / 720., 1 / 30240., -1 / 1209600., 1 / 47900160., -691 / 1307674368000., 1 / 74724249600.,
    -3617 / 10670622842880000.,
]

# Entry k is a distinct value, in rising order. above[k] counts the data from it up, and above[size] is 0.
# excess[k] sums ln(x / value k) over those data. `values` is NULL for a continuous power law.
ctypedef struct Scan:
    double* logs
    double* above
    double* excess
    double* values
    Py_ssize_t size, work
    # The candidate in hand, its largest deviation so far and where that is, and the distance that it has to beat
    Py_ssize_t start, worst
    double slope, mass, unit, distance, best

# The model's fraction of the tail from a value up, and beyond that value
ctypedef struct Survival:
    double at, beyond


cdef inline double hurwitz(double slope, double start, double* moment) noexcept nogil:
    """The sum of (x / start)^-(1 + slope) / start over x = start, start + 1, ...

    Scaled so, Hurwitz's zeta function stays in range for any arguments. `moment` gets the sum weighted by
    ln(x / start).
    """
    cdef double s = 1 + slope, total = 0, weighted = 0, k = 0, y = 0, term = 1 / start
    cdef double step, rising, harmonic, rest, rest_weighted, part
    cdef int j
    while start + k < s + 12:
        total += term
        weighted += term * y
        k += 1
        y = log1p(k / start)
        term = exp(-s * y) / start
        if term * (start + k) * (1 + y) <= 1e-17 * weighted * min(slope, 1.0):
            moment[0] = weighted
            return total
    step = 1 / (start + k)
    rest, rest_weighted = 1 / slope + step / 2, 1 / (slope * slope)
    rising, harmonic = s * step * step, 1 / s
    for j in range(TERMS):
        part = BERNOULLI[j] * rising
        rest += part
        rest_weighted -= part * harmonic
        if fabs(part) < 1e-16 * rest:
            break
        rising *= (s + 2 * j + 1) * (s + 2 * j + 2) * step * step
        harmonic += 1 / (s + 2 * j + 1) + 1 / (s + 2 * j + 2)
    term = exp(-slope * y) if k else 1
    moment[0] = weighted + term * (rest_weighted + y * rest)
    return total + term * rest


cdef double discrete_slope(double start, double mean) noexcept nogil:
    """The slope at which ln(x / start) has the given mean, which maximises the likelihood.

    A geometric distribution's answer is nearly linear in the true one, so secants on it converge in a few steps.
    """
    if start > 1e18 / mean:
        return 1 / mean
    cdef double step = log1p(1 / start), goal = log1p(step / mean) / step
    cdef double slope = goal, gradient = 1, move = 0, previous = 0, miss, mass, moment
    cdef int i
    for i in range(50):
        mass = hurwitz(slope, start, &moment)
        miss = log1p(step * mass / moment) / step - goal
        if i and miss != previous:
            gradient = (miss - previous) / move
        move, previous = max(-miss / gradient, -slope / 2), miss
        slope += move
        if fabs(move) < 1e-11 * slope:
            break
    return slope


cdef inline Survival probe(Scan* s, Py_ssize_t k) noexcept nogil:
    """Compare the model with the data at entry k."""
    cdef Survival model
    cdef double moment, deviation, decay = exp(s.slope * (s.logs[s.start] - s.logs[k]))
    if s.values == NULL:
        model.at = model.beyond = decay
    else:
        model.at = decay * hurwitz(s.slope, s.values[k], &moment) / s.mass
        model.beyond = model.at - decay / (s.values[k] * s.mass)
    deviation = widest(s, k, k, model)
    if deviation > s.distance:
        s.distance, s.worst = deviation, k
    return model


cdef inline double widest(Scan* s, Py_ssize_t first, Py_ssize_t last, Survival model) noexcept nogil:
    """The most by which entries first to last stray from a model that is above `model.at` and below `model.beyond`."""
    # The continuous distance compares F(x[i]) with i / n, counted from 0, so it stops one short of the next entry.
    return max(s.above[first] * s.unit - model.at, model.beyond - (s.above[last + 1] + (s.values == NULL)) * s.unit)


cdef void bisect(Scan* s, Py_ssize_t low, Py_ssize_t high, Survival bounds) noexcept nogil:
    """Probe between `low` and `high`. Once the candidate has lost, only a clearly better witness is worth finding."""
    cdef Py_ssize_t middle = (low + high) >> 1
    cdef Survival model
    if middle == low or widest(s, low + 1, high - 1, bounds) <= s.distance * (1.1 if s.distance > s.best else 1):
        return
    s.work += 16
    model = probe(s, middle)
    bisect(s, low, middle, Survival(model.at, bounds.beyond))
    bisect(s, middle, high, Survival(bounds.at, model.beyond))


cdef inline bint measure(Scan* s, Py_ssize_t start, Py_ssize_t* witnesses) noexcept nogil:
    """Fit the tail from `start`. Returns whether its distance, then exact, is at most the best."""
    cdef Py_ssize_t i
    cdef double moment
    s.start, s.worst, s.distance, s.unit = start, start, 0, 1 / s.above[start]
    if s.values == NULL:
        s.slope = s.above[start] / s.excess[start]
    else:
        s.slope = discrete_slope(s.values[start], s.excess[start] * s.unit)
        s.mass = hurwitz(s.slope, s.values[start], &moment)
    for i in range(WITNESSES):
        if witnesses[i] >= start:
            probe(s, witnesses[i])
            if s.distance > s.best:
                break
    else:
        bisect(s, start - 1, s.size, Survival(0, 1))
    while i:
        witnesses[i] = witnesses[i - 1]
        i -= 1
    witnesses[0] = s.worst
    return s.distance <= s.best


cdef inline Py_ssize_t beaten(Scan* s, Py_ssize_t stop, Py_ssize_t stride) noexcept nogil:
    """The last candidate of a run, from the one in hand, that its witness rules out. Only for a continuous power law.

    The counts, sums and logarithms are all monotonic, so the ends of a run bound every fit inside it.
    """
    cdef Py_ssize_t a = s.start, k = s.worst
    cdef Py_ssize_t b = min(a + <Py_ssize_t>((s.distance - s.best) * (s.size - a) / 2), k, stop - 1)
    cdef double highest, lowest
    if b < a + 3 * stride:
        return a
    highest = exp(s.above[b] / s.excess[a] * (s.logs[b] - s.logs[k]))
    lowest = exp(s.above[a] / s.excess[b] * (s.logs[a] - s.logs[k]))
    if max(s.above[k] * s.unit - highest, lowest - (s.above[k + 1] + 1) / s.above[b]) > s.best:
        return b
    return a


def scan(const double[::1] logs, const int64_t[::1] counts, const double[::1] values, bint fixed, int64_t least):
    """(index of xmin, slope, distance, size of the tail), or None if no tail of `least` data has two values.

    `logs` rise, and have any offset. Counts may be 0. `values` is None for a continuous power law. If xmin is `fixed`,
    it is the first entry, whatever its count.
    """
    cdef Py_ssize_t n = logs.shape[0], first = n, stop, i, stride = 1, chosen = -1
    cdef double[:, ::1] room = np.empty((4, n + 1))
    cdef Py_ssize_t[WITNESSES] witnesses
    cdef double slope = 0, above = 0, excess = 0, previous = 0
    cdef Scan s
    s.logs, s.above, s.excess = &room[0, 0], &room[1, 0], &room[2, 0]
    s.values = NULL if values is None else &room[3, 0]
    s.size, s.work, s.best, s.above[n] = n, 0, INFINITY, 0
    with nogil:
        # Every entry is written, and the next overwrites it if it is empty: a branch here could not be predicted.
        for i in range(n - 1, -1, -1):
            excess += above * (previous - logs[i])
            above += counts[i]
            previous = logs[i]
            s.logs[first - 1], s.above[first - 1], s.excess[first - 1] = previous, above, excess
            if s.values != NULL:
                s.values[first - 1] = values[i]
            first -= (counts[i] > 0) | (fixed & (i == 0))
        stop = min(first + 1, n) if fixed else n
        while stop > first and (s.above[stop - 1] < least or s.excess[stop - 1] <= 0):
            stop -= 1
        for i in range(WITNESSES):
            witnesses[i] = -1
        # Coarse passes come first, so that the fine ones have a low distance to beat.
        while stride * 32 < stop - first:
            stride *= 8
        while stride:
            i = first
            while i < stop:
                if i != chosen and measure(&s, i, witnesses) and (s.distance < s.best or i < chosen):
                    chosen, slope, s.best = i, s.slope, s.distance
                elif i != chosen and s.values == NULL:
                    i = beaten(&s, stop, stride)
                poll(&s.work, 16)
                i += stride
            stride >>= 3
        if chosen >= 0:
            i, above = n, 0
            while above < s.above[chosen]:
                i -= 1
                above += counts[i]
    return None if chosen < 0 else (0 if fixed else i, slope, s.best, <int64_t>above)


def scaled_zeta(double slope, const double[::1] starts):
    """start^slope zeta(1 + slope, start), for each start."""
    cdef double[::1] sums = np.empty(starts.shape[0])
    cdef double moment
    cdef Py_ssize_t i, work = 0
    with nogil:
        for i in range(starts.shape[0]):
            sums[i] = hurwitz(slope, starts[i], &moment)
            poll(&work, 16)
    return np.asarray(sums)
