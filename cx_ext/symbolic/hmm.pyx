"""Recursions of hidden Markov models (Rabiner 1989).

Every kind of emission comes as a table: table[codes[t], s] is the likelihood of sample t in state s, or its logarithm.
Segment j of the data is bounds[j]:bounds[j + 1], and none is empty.
"""
import numpy as np

from libc.math cimport INFINITY, exp, isnan, log
from libc.stdint cimport int32_t, int64_t, uint64_t

from cx_ext.common.memory cimport poll
from cx_ext.common.xoshiro cimport Xoshiro, pick, seeded, uniform
from cx_ext.simd.lanes cimport LANES, load, reals, splat, store, total as across

cdef enum:
    MAX_STATES = 1024  # callers refuse more
    BLOCK = 256

# A row of one number for each state. The compiler unrolls the loops over a fixed size; `double` stands for any other.
ctypedef struct Two:
    double state[2]
ctypedef struct Three:
    double state[3]
ctypedef struct Four:
    double state[4]
ctypedef struct Five:
    double state[5]
ctypedef struct Six:
    double state[6]
ctypedef struct Seven:
    double state[7]
ctypedef struct Eight:
    double state[8]

ctypedef fused row_t:
    Two
    Three
    Four
    Five
    Six
    Seven
    Eight
    double

ctypedef struct Sweep:
    Py_ssize_t states, work
    const double* table
    const int32_t* codes
    const double* forth  # the transition matrix
    const double* back  # its transpose
    double* posterior  # NULL for the likelihood alone
    double* factors
    double* moves
    double* usage
    double log_likelihood


cdef inline void multiply(const double* row, const double* matrix, Py_ssize_t n, double* out) noexcept nogil:
    """Each entry is summed in the same order, whatever the width of the vectors."""
    cdef Py_ssize_t i, j = 0
    cdef reals left, right
    while j + 2 * LANES <= n:
        left, right = splat(row[0]) * load(matrix + j), splat(row[0]) * load(matrix + j + LANES)
        for i in range(1, n):
            left += splat(row[i]) * load(matrix + i * n + j)
            right += splat(row[i]) * load(matrix + i * n + j + LANES)
        store(out + j, left)
        store(out + j + LANES, right)
        j += 2 * LANES
    if 3 < n and j + LANES <= n:
        left = splat(row[0]) * load(matrix + j)
        for i in range(1, n):
            left += splat(row[i]) * load(matrix + i * n + j)
        store(out + j, left)
        j += LANES
    while j < n:
        out[j] = row[0] * matrix[j]
        for i in range(1, n):
            out[j] += row[i] * matrix[i * n + j]
        j += 1


cdef inline void add_scaled(double weight, const double* row, Py_ssize_t n, double* out) noexcept nogil:
    cdef Py_ssize_t j, whole = n // LANES if n > 3 else 0  # a few numbers are quicker in registers of their own
    for j in range(whole):
        store(out + j * LANES, load(out + j * LANES) + splat(weight) * load(row + j * LANES))
    for j in range(whole * LANES, n):
        out[j] += weight * row[j]


cdef int sweep(Sweep* s, const double* start, Py_ssize_t begin, Py_ssize_t end, row_t* _size) except -1 nogil:
    # The forward variables are rescaled only when they get small, which keeps divisions and logarithms out of most
    # steps. The backward ones take the same factors, so the product of the two always sums to 1.
    cdef Py_ssize_t n = s.states if row_t is double else <Py_ssize_t>(sizeof(row_t) // sizeof(double))
    cdef Py_ssize_t t, i, j
    cdef double now[MAX_STATES]
    cdef double ahead[MAX_STATES]
    cdef double total = 1, factor
    cdef const double* likelihood
    cdef const double* table = s.table
    cdef const double* matrix = s.forth
    cdef double* posterior = s.posterior
    cdef double* moves = s.moves
    cdef double* row
    for j in range(n):
        ahead[j] = start[j]
    for t in range(begin, end):
        likelihood, total, factor = table + s.codes[t] * n, 0, 1
        for j in range(n):
            now[j] = ahead[j] * likelihood[j]
            total += now[j]
        if total < 1e-30:
            s.log_likelihood += log(total)
            factor, total = 1 / total, 1
            for j in range(n):
                now[j] *= factor
        if posterior:
            s.factors[t] = factor
            for j in range(n):
                posterior[t * n + j] = now[j]
        multiply(now, matrix, n, ahead)
        if not t & 255:
            poll(&s.work, 64 * n * n)
    s.log_likelihood += log(total)
    if not posterior:
        return 0
    matrix = s.back
    for j in range(n):
        ahead[j] = 1 / total
    for t in range(end - 1, begin - 1, -1):
        likelihood, row, factor = table + s.codes[t] * n, posterior + t * n, s.factors[t]
        for j in range(n):
            now[j] = ahead[j] * (likelihood[j] * factor)
        if s.usage:
            for j in range(n):
                ahead[j] *= row[j]
            row = s.usage + s.codes[t] * n
            for j in range(n):
                row[j] += ahead[j]
            if t == begin:
                for j in range(n):
                    posterior[t * n + j] = ahead[j]
        else:
            for j in range(n):
                row[j] *= ahead[j]
        if t > begin:
            multiply(now, matrix, n, ahead)
            for i in range(n):
                add_scaled(posterior[(t - 1) * n + i], now, n, moves + i * n)
        if not t & 255:
            poll(&s.work, 128 * n * n)
    return 0


def forward_backward(
    const double[:, ::1] table, const int32_t[::1] codes, const int64_t[::1] bounds, const double[:, ::1] transitions,
    const double[::1] start, double[:, ::1] posterior, double[::1] factors, double[:, ::1] usage,
):
    """The log-likelihood, and the expected count of each move. No start or move may be less likely than 10^-40.

    `table` is the exponential of what `level` leaves. Without `posterior`, and the scratch space `factors`, only the
    forward pass is run. Given `usage`, which is shaped like the table, the posteriors are summed there instead, and
    `posterior` gets only those of the first sample of each segment.
    """
    cdef Py_ssize_t n = transitions.shape[0], j, a, b
    cdef double[:, ::1] back = np.array(np.transpose(transitions), order="C"), moves = np.zeros((n, n))
    cdef const double* first = &start[0]
    cdef Sweep s = Sweep(n, 0, &table[0, 0], &codes[0], &transitions[0, 0], &back[0, 0], NULL, NULL, NULL, NULL, 0)
    if posterior is not None:
        s.posterior, s.factors, s.moves = &posterior[0, 0], &factors[0], &moves[0, 0]
    if usage is not None:
        s.usage = &usage[0, 0]
    with nogil:
        for j in range(bounds.shape[0] - 1):
            a, b = bounds[j], bounds[j + 1]
            if n == 2:
                sweep(&s, first, a, b, <Two*>NULL)
            elif n == 3:
                sweep(&s, first, a, b, <Three*>NULL)
            elif n == 4:
                sweep(&s, first, a, b, <Four*>NULL)
            elif n == 5:
                sweep(&s, first, a, b, <Five*>NULL)
            elif n == 6:
                sweep(&s, first, a, b, <Six*>NULL)
            elif n == 7:
                sweep(&s, first, a, b, <Seven*>NULL)
            elif n == 8:
                sweep(&s, first, a, b, <Eight*>NULL)
            else:
                sweep(&s, first, a, b, <double*>NULL)
    return s.log_likelihood, np.multiply(moves, transitions)


def level(double[:, ::1] table, const double[::1] counts):
    """Subtract from each row of logarithms its greatest, and return the sum of those, each taken `counts` times.

    The rest are held above -345, where they change no sum and make no slow subnormal numbers.
    """
    cdef Py_ssize_t n = table.shape[1], i, j
    cdef double peak, total = 0
    cdef double* row
    with nogil:
        for i in range(table.shape[0]):
            row = &table[i, 0]
            peak = row[0]
            for j in range(1, n):
                peak = max(peak, row[j])
            if counts[i] > 0:
                total += counts[i] * peak
            peak = max(peak, -1e308)
            for j in range(n):
                row[j] = max(row[j] - peak, -345.0)
    return total


def propagate(
    const double[:, ::1] table, const int32_t[::1] codes, const int64_t[::1] bounds, const double[:, ::1] transitions,
    const double[::1] start, double[:, ::1] ahead, double[::1] scores,
):
    """The forward pass in logarithms, which loses no state however unlikely. Returns the last state's distribution.

    ahead[t] is the log distribution of the state at t given the samples before, and scores[t] the log-likelihood of
    sample t given those. `ahead` may be None. An impossible sample scores -inf, and the next one starts afresh.
    """
    cdef Py_ssize_t n = transitions.shape[0], work = 0, segment, t, i, j
    with np.errstate(divide="ignore"):
        logs = np.log(transitions), np.log(start)
    cdef const double[:, ::1] log_moves = logs[0]
    cdef const double[::1] log_start = logs[1]
    cdef double[::1] belief = np.array(log_start), joint = np.empty(n), weight = np.zeros(n), mixed = np.empty(n)
    cdef double peak, total, shift
    with nogil:
        for segment in range(bounds.shape[0] - 1):
            peak = -INFINITY
            for t in range(bounds[segment], bounds[segment + 1]):
                poll(&work, n * (n + 16))
                if peak == -INFINITY:
                    for j in range(n):
                        belief[j] = log_start[j]
                peak, total = -INFINITY, 0
                for j in range(n):
                    if ahead is not None:
                        ahead[t, j] = belief[j]
                    joint[j] = belief[j] + table[codes[t], j]
                    peak = max(peak, joint[j])
                scores[t] = peak
                if peak == -INFINITY:
                    continue
                for j in range(n):
                    weight[j] = exp(joint[j] - peak) if joint[j] > peak - 700 else 0
                    total += weight[j]
                shift = log(total)
                scores[t] += shift
                multiply(&weight[0], &transitions[0, 0], n, &mixed[0])
                for j in range(n):
                    if mixed[j] > 1e-250:
                        belief[j] = log(mixed[j]) - shift
                        continue
                    belief[j], total = -INFINITY, 0
                    for i in range(n):
                        belief[j] = max(belief[j], joint[i] + log_moves[i, j])
                    if belief[j] > -INFINITY:
                        for i in range(n):
                            total += exp(joint[i] + log_moves[i, j] - belief[j])
                        belief[j] += log(total) - scores[t]
    return np.exp(belief)


cdef Py_ssize_t decode(
    Sweep* s, const double* start, Py_ssize_t begin, Py_ssize_t end, double* scores, int32_t* path, row_t* _size
) except -2 nogil:
    # Going forward keeps only the best scores, which takes no branches. Going back finds the one move that was taken.
    cdef Py_ssize_t n = s.states if row_t is double else <Py_ssize_t>(sizeof(row_t) // sizeof(double))
    cdef Py_ssize_t t, i, j, best = 0
    cdef double now[MAX_STATES]
    cdef double ahead[MAX_STATES]
    cdef const double* matrix = s.forth
    cdef const double* row
    cdef double top, value
    for j in range(n):
        ahead[j] = start[j]
    for t in range(begin, end):
        row = s.table + s.codes[t] * n
        for j in range(n):
            now[j] = ahead[j] + row[j]
            scores[t * n + j] = now[j]
        for j in range(n):
            ahead[j] = now[0] + matrix[j]
        for i in range(1, n):
            for j in range(n):
                ahead[j] = max(ahead[j], now[i] + matrix[i * n + j])
        if not t & 255:
            poll(&s.work, 64 * n * n)
    row = scores + (end - 1) * n
    for j in range(1, n):
        best = j if row[j] > row[best] else best
    if row[best] == -INFINITY:
        for t in range(begin, end):
            top = -INFINITY
            for j in range(n):
                top = max(top, scores[t * n + j])
            if top == -INFINITY:
                return t
    path[end - 1] = best
    for t in range(end - 2, begin - 1, -1):
        row = s.back + best * n
        best, top = 0, scores[t * n] + row[0]
        for i in range(1, n):
            value = scores[t * n + i] + row[i]
            best = i if value >= top else best
            top = max(top, value)
        path[t] = best
    return -1


def viterbi(
    const double[:, ::1] table, const int32_t[::1] codes, const int64_t[::1] bounds, const double[:, ::1] arrivals,
    const double[::1] start, double[:, ::1] scores, int32_t[::1] path,
):
    """Fill in the likeliest path. Returns the first sample that no path explains, or -1.

    All are logarithms, and arrivals[j, i] is that of the move from i to j. `scores` is scratch space with a row for
    each sample; it may be `table` if the codes are 0, 1, 2, ...
    """
    cdef Py_ssize_t n = start.shape[0], failed = -1, j, a, b
    cdef double[:, ::1] forth = np.array(np.transpose(arrivals), order="C")
    cdef Sweep s = Sweep(n, 0, &table[0, 0], &codes[0], &forth[0, 0], &arrivals[0, 0], NULL, NULL, NULL, NULL, 0)
    with nogil:
        for j in range(bounds.shape[0] - 1):
            a, b = bounds[j], bounds[j + 1]
            if n == 2:
                failed = decode(&s, &start[0], a, b, &scores[0, 0], &path[0], <Two*>NULL)
            elif n == 3:
                failed = decode(&s, &start[0], a, b, &scores[0, 0], &path[0], <Three*>NULL)
            elif n == 4:
                failed = decode(&s, &start[0], a, b, &scores[0, 0], &path[0], <Four*>NULL)
            elif n == 8:
                failed = decode(&s, &start[0], a, b, &scores[0, 0], &path[0], <Eight*>NULL)
            else:
                failed = decode(&s, &start[0], a, b, &scores[0, 0], &path[0], <double*>NULL)
            if failed >= 0:
                break
    return failed


def draw(const double[:, ::1] cumulative, const int32_t[::1] rows, const uint64_t[::1] seed, int32_t[::1] out):
    """Draw out[t] from row rows[t] of `cumulative`, which rises to exactly 1."""
    cdef Xoshiro generator = seeded(&seed[0])
    cdef Py_ssize_t t, work = 0
    with nogil:
        for t in range(out.shape[0]):
            out[t] = pick(&cumulative[rows[t], 0], cumulative.shape[1], uniform(&generator))
            poll(&work, 4)


def normal_table(
    const double[:, ::1] values, const double[:, ::1] means, const double[:, :, ::1] whitening,
    const double[::1] constants, bint diagonal, double[:, ::1] table,
):
    """Log densities, and zeros for rows of NaN. The state is the last axis of `means` and of the lower `whitening`."""
    cdef Py_ssize_t n = table.shape[1], d = values.shape[1], work = 0, t, first, a, b, j
    cdef double score[MAX_STATES]
    cdef double x
    cdef double* row
    with nogil:
        for t in range(values.shape[0]):
            poll(&work, n * d * d)
            row, x = &table[t, 0], values[t, 0]
            if isnan(x):
                for j in range(n):
                    row[j] = 0
                continue
            for j in range(n):
                score[j] = whitening[0, 0, j] * (x - means[0, j])
                row[j] = constants[j] - 0.5 * score[j] * score[j]
            for a in range(1, d):
                first = a if diagonal else 0
                for j in range(n):
                    score[j] = whitening[a, first, j] * (values[t, first] - means[first, j])
                for b in range(first + 1, a + 1):
                    for j in range(n):
                        score[j] += whitening[a, b, j] * (values[t, b] - means[b, j])
                for j in range(n):
                    row[j] -= 0.5 * score[j] * score[j]


cdef inline void weigh(
    const double* weights, const double* x, const double* y, double center, double middle, double* sums
) noexcept nogil:
    """The sums over a block of w, w (x - center) and w (x - center) (y - middle)."""
    cdef reals total = splat(0), first = splat(0), second = splat(0), weighted
    cdef Py_ssize_t t
    for t in range(BLOCK // LANES):
        weighted = load(weights + t * LANES) * (load(x + t * LANES) - splat(center))
        total += load(weights + t * LANES)
        first += weighted
        second += weighted * (load(y + t * LANES) - splat(middle))
    sums[0], sums[1], sums[2] = across(total), across(first), across(second)


def normal_moments(
    const double[:, ::1] values, const double[:, ::1] means, const double[:, ::1] weights, bint diagonal
):
    """Each state's weight, and its weighted sums of deviations from `means` and of their products (lower triangle)."""
    cdef Py_ssize_t n = weights.shape[1], d = values.shape[1], work = 0, block, begin, size, t, a, b, j
    moments = np.zeros(n), np.zeros((d, n)), np.zeros((d, d, n))
    cdef double[::1] total = moments[0]
    cdef double[:, ::1] first = moments[1]
    cdef double[:, :, ::1] second = moments[2]
    # A block of samples is laid out by column, with no weight at gaps, so that the sums run along vectors.
    cdef double[:, ::1] x = np.zeros((d, BLOCK))
    cdef double w[BLOCK]
    cdef double[3] sums = [0, 0, 0]
    cdef const double* column
    cdef bint gaps
    with nogil:
        for block in range((values.shape[0] + BLOCK - 1) // BLOCK):
            poll(&work, BLOCK * n * d * d)
            begin = block * BLOCK
            size, gaps = min(<Py_ssize_t>BLOCK, values.shape[0] - begin), False
            for a in range(d):
                for t in range(size):
                    x[a, t] = 0 if isnan(values[begin + t, a]) else values[begin + t, a]
                    gaps |= isnan(values[begin + t, a]) != 0
            for t in range(size, BLOCK):
                w[t] = 0
            for j in range(n):
                column = &weights[begin, j]
                for t in range(size):
                    w[t] = column[t * n]
                for t in range(size if gaps else 0):
                    w[t] = 0 if isnan(values[begin + t, 0]) else w[t]
                for a in range(d):
                    for b in range(a if diagonal else 0, a + 1):
                        weigh(w, &x[a, 0], &x[b, 0], means[a, j], means[b, j], sums)
                        second[a, b, j] += sums[2]
                    first[a, j] += sums[1]
                total[j] += sums[0]
    return moments
