"""The recursions of the forecast baselines. Each trial starts afresh, and gaps are NaN."""
from libc.math cimport isnan
from libc.stdint cimport int64_t

from cx_ext.common.memory cimport poll


def arma_means(
    const double[::1] x, const int64_t[::1] lengths, const double[::1] ar, const double[::1] ma, double[::1] means
):
    """Adds each sample's forecast to `means`, with zeros before the start and a gap's own forecast in its place.

    A sample is pushed forward into later sums, which vectorises where gathering from the past would not.
    """
    cdef Py_ssize_t trial, t, k, end = 0, tally = 0
    cdef double value, error
    with nogil:
        for trial in range(lengths.shape[0]):
            end += lengths[trial]
            for t in range(end - lengths[trial], end):
                value = means[t] if isnan(x[t]) else x[t]
                error = value - means[t]
                for k in range(min(ar.shape[0], end - t - 1)):
                    means[t + 1 + k] += ar[k] * value
                for k in range(min(ma.shape[0], end - t - 1)):
                    means[t + 1 + k] += ma[k] * error
                poll(&tally, ar.shape[0] + ma.shape[0] + 8)


def garch_variances(
    const double[::1] squares, const int64_t[::1] lengths, double omega, const double[::1] alpha,
    const double[::1] beta, bint relative, double[::1] variances
):
    """The variance is 1 before the start, and a gap has its expected square. `relative` squares are of unit noise."""
    cdef Py_ssize_t trial, t, k, start, end = 0, tally = 0
    cdef double variance, square
    with nogil:
        for trial in range(lengths.shape[0]):
            start, end = end, end + lengths[trial]
            for t in range(start, end):
                variance = omega
                for k in range(1, alpha.shape[0] + 1):
                    if t - k < start:
                        square = 1
                    elif isnan(squares[t - k]):
                        square = variances[t - k]
                    else:
                        square = squares[t - k] * variances[t - k] if relative else squares[t - k]
                    variance += alpha[k - 1] * square
                for k in range(1, beta.shape[0] + 1):
                    variance += beta[k - 1] * (variances[t - k] if t - k >= start else 1)
                variances[t] = variance
                poll(&tally, alpha.shape[0] + beta.shape[0] + 8)


def gamma_taps(const double[::1] x, const int64_t[::1] lengths, double mu, double[:, ::1] taps):
    """Tap 0 is x, and each other moves a fraction `mu` of the way to the one before it.

    All start at a trial's first x.
    """
    cdef Py_ssize_t trial, t, k, start, end = 0, tally = 0
    with nogil:
        for trial in range(lengths.shape[0]):
            start, end = end, end + lengths[trial]
            for t in range(start, end):
                taps[t, 0] = x[t]
                for k in range(1, taps.shape[1]):
                    taps[t, k] = (1 - mu) * taps[t - 1, k] + mu * taps[t - 1, k - 1] if t > start else x[t]
                poll(&tally, taps.shape[1] + 8)
