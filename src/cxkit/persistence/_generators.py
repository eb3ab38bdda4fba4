"""Series whose exponents are known exactly."""

from typing import Any

import numpy as np

from cxkit._core.data.arrays import numeric_array
from cxkit._core.options import real, whole
from cxkit._core.spectral.fractional import fgn_covariance
from cxkit._core.types import Array, Seed

MAX_LEVELS = 25
MAX_LENGTH = 1 << MAX_LEVELS


def fgn(n: int, hurst: float, *, rng: Seed = None) -> Array:
    """Fractional Gaussian noise with variance 1, exact by circulant embedding (Davies and Harte 1987)."""
    n, hurst = whole(n, "n", 1, MAX_LENGTH), real(hurst, "hurst", 0, 1)
    return np.array(fgn_rows(1, n, hurst, np.random.default_rng(rng))[0])


def fbm(n: int, hurst: float, *, rng: Seed = None) -> Array:
    """Fractional Brownian motion at times 1 to n: the running sum of `fgn`."""
    return np.cumsum(fgn(n, hurst, rng=rng))


def binomial_cascade(levels: int, weight: float = 0.75, *, shuffle: bool = False, rng: Seed = None) -> Array:
    """2**levels values that sum to 1. Each halving gives `weight` to the right half, or with `shuffle` to either.

    >>> binomial_cascade(2).tolist()
    [0.0625, 0.1875, 0.1875, 0.5625]
    """
    levels, weight = whole(levels, "levels", 0, MAX_LEVELS), real(weight, "weight", 0, 1)
    generator, mass = np.random.default_rng(rng), np.ones(1)
    for _ in range(levels):
        right = np.where(generator.random(len(mass)) < 0.5, weight, 1 - weight) if shuffle else weight
        mass = np.column_stack([mass * (1 - right), mass * right]).ravel()
    return mass


def cascade_exponents(q: Any, weight: float = 0.75) -> Array:
    """The binomial cascade's h(q) in closed form (Kantelhardt et al. 2002)."""
    q, weight = numeric_array(q, "q").astype(float), real(weight, "weight", 0, 1)
    if not (np.abs(q) < 1e300).all():
        raise ValueError("q must hold finite numbers, under 1e300 in size")
    a, b = np.log2([weight, 1 - weight])
    zero = np.abs(q) < 1e-8
    exponents: Array = np.where(zero, -(a + b) / 2, (1 - np.logaddexp2(q * a, q * b)) / np.where(zero, 1, q))
    return exponents


def fgn_rows(rows: int, n: int, hurst: float, rng: np.random.Generator) -> Array:
    from scipy import fft

    half = fft.next_fast_len(max(n, 2), real=True)
    eigenvalues = np.maximum(fft.dct(fgn_covariance(hurst, np.arange(half + 1)), 1), 0)
    # The first and last ordinates are real, and must carry the variance of both parts.
    eigenvalues[[0, -1]] *= 2
    ordinates = rng.standard_normal((rows, 2 * half + 2)).view(complex)
    ordinates *= np.sqrt(eigenvalues * half)
    return np.asarray(fft.irfft(ordinates, overwrite_x=True))[:, :n]
