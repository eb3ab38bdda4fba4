"""The second moments of fractional Gaussian noise.

An exponent from 1 to 2 stands for local averages of fractional Brownian motion, which continue the family smoothly.
"""

import numpy as np

from cxkit._core.types import Array


def fgn_covariance(hurst: float, lags: Array) -> Array:
    """For a variance of 1. At long lags the second difference cancels to noise, so its series stands in."""
    k, a = np.abs(lags).astype(float), 2 * hurst
    far = np.maximum(k, 1)
    inverse = 1 / (far * far)
    series = 1 + (a - 2) * (a - 3) / 12 * inverse * (1 + (a - 4) * (a - 5) / 30 * inverse)
    covariance: Array = a * (a - 1) / 2 * far ** (a - 2) * series
    near = k < 100
    covariance[near] = ((k[near] + 1) ** a - 2 * k[near] ** a + np.abs(k[near] - 1) ** a) / 2
    return covariance


def fgn_variogram(hurst: float, lags: Array) -> Array:
    """Half the mean square difference, in units that stay finite and positive as the exponent passes 1."""
    hurst = hurst if abs(hurst - 1) > 1e-5 else 1 - 1e-5
    return np.asarray((1 - fgn_covariance(hurst, lags)) / (1 - hurst))


def fgn_density(hurst: float, frequencies: Array) -> Array:
    """The spectrum up to a factor, at cycles per sample. Hurwitz's zeta function sums the aliases exactly."""
    from scipy.special import zeta

    power = 2 * hurst + 1
    density: Array = np.sin(np.pi * frequencies) ** 2 * (zeta(power, frequencies) + zeta(power, 1 - frequencies))
    return density
