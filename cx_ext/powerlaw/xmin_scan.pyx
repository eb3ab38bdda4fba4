"""Finds the tail that a power law fits best, by the distance of Kolmogorov and Smirnov.

`slope` is the exponent less one: the slope of the survival function on log-log axes. The scan is exact but near-linear.
Neighbouring candidates stray from their fits at the same places, so one probe there usually shows that a candidate
cannot beat the best so far. The few that remain are measured by bisection, which skips any stretch where the two
monotonic curves cannot be far enough apart.

A tail's `span` is ln(xmax / xmin), and infinite without an xmax. Within a finite span the slope may have either sign.
"""
import numpy as np

from libc.math cimport INFINITY, exp, expm1, fabs, log, log1p
from libc.stdint cimport int64_t

from cx_ext.common.memory cimport poll

cdef enum:
    WITNESSES = 16
    TERMS = 8

# The most by which the logarithm of a density may rise over its span, so that sums stay within the range of floats
cdef double STEEPEST_RISE = 500
# A scanned tail spans at least this factor and so many steps of rounding. Any two sizes fit a power law exactly.
cdef double LEAST_SPAN = log(2), LEAST_STEPS = 2.5

# B(2j) / (2j)!, for the Euler-Maclaurin formula
cdef double[TERMS] BERNOULLI = [
    1 / 12., -1 / 720., 1 / 30240., -1 / 1209600., 1 / 47900160., -691 / 1307674368000., 1 / 74724249600.,
    -3617 / 10670622842880000.,
]

# Entry k is a distinct value, in rising order. above[k] counts the data from it up, and above[size] is 0.
# excess[k] sums ln(x / value k) over those data. `values` is NULL unless the sizes are whole numbers.
# `step` is that to which the logarithms are rounded, or 0. `top` is the logarithm of xmax.
ctypedef struct Scan:
    double* logs
    double* above
    double* excess
    double* values
    double xmax, top, step
    bint continuous
    Py_ssize_t size, work
    # The candidate in hand, its largest deviation so far and where that is, and the distance that it has to beat
    Py_ssize_t start, worst
    double slope, mass, unit, distance, best

# The model's fraction of the tail from a value up, and beyond that value
ctypedef struct Survival:
    double at, beyond


cdef inline double integral(double slope, double span) noexcept nogil:
    """Of exp(-slope y), for y from 0 to `span`."""
    return -expm1(-slope * span) / slope if slope else span


cdef inline double exponential_mean(double slope, double span) noexcept nogil:
    """The mean of y from 0 to `span`, whose density is proportional to exp(-slope y)."""
    cdef double fall = slope * span
    if fabs(fall) < 1e-2:
        return span * (0.5 - fall / 12 + fall * fall * fall / 720)
    return 1 / slope if fall > 700 else 1 / slope - span / expm1(fall)


cdef inline double end_correction(double s, double x, double* derivative) noexcept nogil:
    """Euler and Maclaurin's excess of the sum of x^-s from x up over its integral, in units of x^(1 - s)."""
    cdef double step = 1 / x, total = step / 2, rising = s * step * step, growth = step * step, a, b
    cdef int j
    derivative[0] = 0
    for j in range(TERMS):
        total += BERNOULLI[j] * rising
        derivative[0] += BERNOULLI[j] * growth
        if fabs(BERNOULLI[j]) * (fabs(rising) + fabs(growth)) * (1 + fabs(s)) < 1e-16:
            break
        a, b = (s + 2 * j + 1) * step, (s + 2 * j + 2) * step
        rising, growth = rising * a * b, growth * a * b + rising * (a + b) * step
    return total


cdef inline double hurwitz(double slope, double start, double xmax, double* moment) noexcept nogil:
    """The sum of (x / start)^-(1 + slope) / start over x = start, start + 1, ..., xmax.

    Scaled so, Hurwitz's zeta function stays in range for any arguments. `moment` gets the sum weighted by
    ln(x / start).
    """
    cdef double s = 1 + slope, total = 0, weighted = 0, k = 0, y = 0, term = 1 / start
    cdef double span, area, rest, rest_weighted, derivative, decay, beyond
    while start + k < fabs(s) + 12:
        total += term
        weighted += term * y
        k += 1
        y = log1p(k / start)
        term = exp(-s * y) / start
        if start + k > xmax or term * (start + k) * (1 + y) <= 1e-17 * weighted * min(slope, 1.0):
            moment[0] = weighted
            return total
    rest = end_correction(s, start + k, &derivative)
    if xmax == INFINITY:
        rest, rest_weighted = rest + 1 / slope, 1 / (slope * slope) - derivative
    else:
        span = log1p((xmax - start - k + 1) / (start + k))
        area, decay = integral(slope, span), exp(-slope * span)
        rest, rest_weighted = rest + area, area * exponential_mean(slope, span) - derivative
        beyond = end_correction(s, xmax + 1, &derivative)
        rest -= decay * beyond
        rest_weighted -= decay * (span * beyond - derivative)
    term = exp(-slope * y) if k else 1
    moment[0] = weighted + term * (rest_weighted + y * rest)
    return total + term * rest


cdef inline double model_mean(Scan* s, Py_ssize_t start, double slope) noexcept nogil:
    """Of ln(x / xmin). Rounding down takes off a remainder that is independent of what it leaves."""
    cdef double mass, moment
    if s.values == NULL:
        return exponential_mean(slope, s.top - s.logs[start] + s.step) - exponential_mean(slope, s.step)
    mass = hurwitz(slope, s.values[start], s.xmax, &moment)
    return moment / mass


cdef inline double geometric_slope(double mean, double step) noexcept nogil:
    """The slope of the geometric distribution with this mean, or without a step the exponential one."""
    return log1p(step / mean) / step if step else 1 / mean


cdef inline double rough_slope(double mean, double span, double first_step, double last_step) noexcept nogil:
    """Nearly linear in the true slope, and right where the data crowd at either end."""
    return geometric_slope(mean, first_step) - geometric_slope(max(span - mean, 1e-12 * span), last_step)


cdef double best_slope(Scan* s, Py_ssize_t start, double mean) noexcept nogil:
    """The slope at which ln(x / xmin) has the given mean, which maximises the likelihood. It is found by secants."""
    cdef double span = s.top - s.logs[start], first_step = s.step, last_step = s.step
    if s.values == NULL and span == INFINITY:
        return geometric_slope(mean, s.step)
    if s.values != NULL:
        first_step, last_step = log1p(1 / s.values[start]), log1p(1 / (s.xmax - 1))
    cdef double goal = rough_slope(mean, span, first_step, last_step), lowest = -STEEPEST_RISE / span
    cdef double slope = max(goal, lowest), gradient = 1, move = 0, previous = 0, miss
    cdef int i
    if span == INFINITY and first_step < 1e-18 * mean:
        return 1 / mean
    for i in range(50):
        miss = rough_slope(model_mean(s, start, slope), span, first_step, last_step) - goal
        if i and miss != previous:
            gradient = (miss - previous) / move
        move, previous = max(-miss / gradient, -slope / 2 if span == INFINITY else lowest - slope), miss
        slope += move
        if fabs(move) < 1e-11 * (fabs(slope) + 1 / span):
            break
    return slope


cdef inline double survival(double slope, double y, double span) noexcept nogil:
    """Of a continuous power law, at y = ln(x / xmin)."""
    cdef double decay = exp(-slope * y)
    return decay if span == INFINITY else decay * integral(slope, span - y) / integral(slope, span)


cdef inline Survival probe(Scan* s, Py_ssize_t k) noexcept nogil:
    """Compare the model with the data at entry k."""
    cdef Survival model
    cdef double moment, deviation, decay, y = s.logs[k] - s.logs[s.start], span = s.top - s.logs[s.start] + s.step
    if s.values == NULL:
        model.at = survival(s.slope, y, span)
        model.beyond = model.at if s.continuous else survival(s.slope, y + s.step, span)
    else:
        decay = exp(-s.slope * y)
        model.at = decay * hurwitz(s.slope, s.values[k], s.xmax, &moment) / s.mass
        model.beyond = model.at - decay / (s.values[k] * s.mass)
    deviation = widest(s, k, k, model)
    if deviation > s.distance:
        s.distance, s.worst = deviation, k
    return model


cdef inline double widest(Scan* s, Py_ssize_t first, Py_ssize_t last, Survival model) noexcept nogil:
    """The most by which entries first to last stray from a model that is above `model.at` and below `model.beyond`."""
    # The continuous distance compares F(x[i]) with i / n, counted from 0, so it stops one short of the next entry.
    return max(s.above[first] * s.unit - model.at, model.beyond - (s.above[last + 1] + s.continuous) * s.unit)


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
    s.slope = best_slope(s, start, s.excess[start] * s.unit)
    if s.values != NULL:
        s.mass = hurwitz(s.slope, s.values[start], s.xmax, &moment)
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
    highest = survival(best_slope(s, b, s.excess[a] / s.above[b]), s.logs[k] - s.logs[b], s.top - s.logs[b])
    lowest = survival(best_slope(s, a, s.excess[b] / s.above[a]), s.logs[k] - s.logs[a], s.top - s.logs[a])
    if max(s.above[k] * s.unit - highest, lowest - (s.above[k + 1] + 1) / s.above[b]) > s.best:
        return b
    return a


def scan(
    const double[::1] logs,
    const int64_t[::1] counts,
    const double[::1] values,
    double xmax,
    double step,
    bint fixed,
    int64_t least,
):
    """(index of xmin, slope, distance, size of the tail), or None if no tail of `least` data has two values.

    `logs` rise. They are those of x / xmax if that is finite, and otherwise have any offset. Counts may be 0. `values`
    is None unless they are fitted as whole numbers. If xmin is `fixed`, it is the first entry, whatever its count.
    """
    cdef Py_ssize_t n = logs.shape[0], first = n, stop, i, stride = 1, chosen = -1
    cdef double[:, ::1] room = np.empty((4, n + 1))
    cdef Py_ssize_t[WITNESSES] witnesses
    cdef double slope = 0, above = 0, excess = 0, previous = 0
    cdef Scan s
    s.logs, s.above, s.excess = &room[0, 0], &room[1, 0], &room[2, 0]
    s.values = NULL if values is None else &room[3, 0]
    s.xmax, s.top, s.step = xmax, INFINITY if xmax == INFINITY else 0, step
    s.continuous = values is None and not step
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
        while stop > first + 1 and s.top - s.logs[stop - 1] < max(LEAST_SPAN, LEAST_STEPS * step):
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
                elif i != chosen and s.continuous:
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


def scaled_zeta(double slope, const double[::1] starts, double xmax):
    """start^slope (zeta(1 + slope, start) - zeta(1 + slope, xmax + 1)), for each start up to xmax."""
    cdef double[::1] sums = np.empty(starts.shape[0])
    cdef double moment
    cdef Py_ssize_t i, work = 0
    with nogil:
        for i in range(starts.shape[0]):
            sums[i] = hurwitz(slope, starts[i], xmax, &moment)
            poll(&work, 16)
    return np.asarray(sums)
