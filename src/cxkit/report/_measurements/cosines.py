"""The cosine transform in bands, on which any noise's likelihood is a weighted sum of squares.

The cosines of a stationary series are nearly independent, and those of a random walk exactly so. The constant one is
left out, so the likelihoods of both kinds of noise can be compared.
"""

from typing import NamedTuple

import numpy as np

from cxkit._core.data.series import Measured
from cxkit._core.spectral.autocovariance import levinson
from cxkit._core.spectral.gaps import band_starts, bridged, lag_one_correlation
from cxkit._core.types import Array

#: An autoregression has up to MOST_LAGS, and so many cosines for each.
MOST_LAGS, COSINES_PER_LAG = 16, 8
#: The weakest power, as a fraction of the mean, that is not rounding error in an autocovariance.
LEAST_POWER = 1e-12


class Bands(NamedTuple):
    """Each band holds `counts` cosines between two `edges`. Both those and the `frequencies` are in cycles a sample."""

    edges: Array
    frequencies: Array
    counts: Array

    def first(self, size: int) -> "Bands":
        """The slowest bands, as those of a series that is sampled just often enough to hold them."""
        stretch = 0.5 / self.edges[size]
        return Bands(self.edges[: size + 1] * stretch, self.frequencies[:size] * stretch, self.counts[:size])


def banded_products(series: Measured, width: float) -> tuple[Bands, Array]:
    """For each band, the sums of products of the columns' cosines, over all trials.

    A band's width is the fraction `width` of its frequency. Gaps are bridged as suits the last column.
    """
    from scipy import fft

    trials = [_bridged(trial) for trial in series.trials if np.count_nonzero(~np.isnan(trial[:, -1])) > 1]
    longest = max(map(len, trials))
    cosines = np.concatenate([fft.dct(trial, norm="ortho", axis=0)[1:] for trial in trials])
    frequencies = np.concatenate([np.arange(1, len(trial)) / (2 * len(trial)) for trial in trials])
    if len(trials) > 1:
        order = frequencies.argsort(kind="stable")
        cosines, frequencies = cosines[order], frequencies[order]
    edges = np.concatenate([[0], (band_starts(longest - 1, width)[1:] + 0.5) / (2 * longest), [0.5]])
    starts = np.searchsorted(frequencies, edges[:-1])
    counts = np.diff(starts, append=len(frequencies))
    bands = Bands(edges, np.add.reduceat(frequencies, starts) / counts, counts)
    return bands, np.add.reduceat(cosines[:, :, None] * cosines[:, None, :], starts)


def autocovariances(bands: Bands, power: Array) -> Array:
    """Of each row of `power`, a spectrum that is flat within each band, as far as an autoregression may reach."""
    lags = np.arange(min(MOST_LAGS, int(bands.counts.sum()) // COSINES_PER_LAG) + 1)
    integrals = np.diff(2 * bands.edges[:, None] * np.sinc(2 * bands.edges[:, None] * lags), axis=0)
    covariances: Array = power @ integrals
    covariances[..., 0] *= 1 + LEAST_POWER
    return covariances


def autoregressions(covariances: Array, n: float) -> tuple[Array, Array]:
    """For each row of autocovariances from `n` samples, the coefficients (padded with 0) and order that BIC picks."""
    rows, size = covariances.shape
    coefficients, criteria = np.zeros((size, rows, size - 1)), np.empty((size, rows))
    for order, (own, variance) in enumerate(levinson(covariances)):
        coefficients[order, :, :order], criteria[order] = own, n * np.log(variance) + order * np.log(n)
    orders = np.nanargmin(criteria, axis=0)
    return coefficients[orders, np.arange(rows)], orders


def _bridged(trial: Array) -> Array:
    present = ~np.isnan(trial[:, -1])
    if present.all():
        return trial
    rows = np.flatnonzero(present)
    inside = slice(rows[0], rows[-1] + 1)
    centred = np.where(present[:, None], trial - trial[rows].mean(axis=0), 0)[inside]
    return bridged(centred, present[inside], lag_one_correlation(centred[:, -1], present[inside]))
