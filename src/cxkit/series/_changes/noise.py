"""How likely a residual is as noise with any kind of memory, judged by its cosine transform.

The cosines of a stationary series are nearly independent, and those of a random walk exactly so. A step shows in the
slowest, so these are averaged over a family of spectra. The faster ones may have any spectrum.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cxkit._core.spectral.gaps import band_starts
from cxkit._core.types import Array

#: This many cosines are slow. The rest fall in bands of constant power, this fraction of their frequency wide.
SLOW, BAND_WIDTH, BAND_COSINES = 128, 0.25, 48
#: The slow spectrum is (frequency² + corner²)^-d, with white noise that takes over at a crossover, or without.
#: With no corner that is fractional noise, a walk (d = 1) or a smooth trend; d = 1 with one is AR(1).
EXPONENTS = (0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6, 0.7, 0.85, 1, 1.2, 1.5, 2, 3)
CORNERS, CROSSOVERS = 2 ** np.arange(0, 9.1, 0.5), 2 ** np.arange(1, 7.6, 0.5)
#: The prior probabilities of white noise, a power law, a spectrum with a corner, those two over white noise,
#: and a straight line in white noise.
PRIOR = (0.3, 0.2, 0.3, 0.07, 0.08, 0.05)
#: The sizes of errors are mostly white, or cluster as in GARCH(1, 1) with these coefficients. Other spectra keep a
#: little prior probability, for a variance that drifts.
ALPHAS, BETAS = (0.02, 0.04, 0.07, 0.1, 0.15, 0.25), (0.3, 0.6, 0.7, 0.8, 0.85, 0.88, 0.9, 0.92, 0.94, 0.96)
VOLATILITY_PRIOR = (0.48, 0.005, 0.005, 0.003, 0.002, 0.005, 0.5)
#: The power of rounding errors, for a series of variance 1.
ROUNDING = 1e-20


class Noise(NamedTuple):
    """`deviance` is minus twice the log likelihood. `precision` is 1 over the variance of each cosine."""

    deviance: float
    precision: Array


class Spectra:
    """The noises of `n` samples. The constant cosine is the mean, and is left out."""

    def __init__(self, n: int, volatility: bool) -> None:
        self.slow = slow = n - 1 if n <= SLOW + BAND_COSINES else SLOW
        starts = band_starts(n - 1, BAND_WIDTH, BAND_COSINES)
        self.starts = np.append(slow, starts[starts >= slow + BAND_COSINES])[: (slow < n - 1) * len(starts)]
        self.widths = np.diff(self.starts, append=n - 1)
        gains = (2 * np.sin(np.pi * np.arange(1, slow + 1) / (2 * n))) ** 2
        groups, masses = _families(gains * (n / np.pi) ** 2), VOLATILITY_PRIOR if volatility else PRIOR
        if volatility:
            groups.append(np.array([_garch(a, b, gains) for a in ALPHAS for b in BETAS if a + b < 1]))
        self.precisions = 1 / np.concatenate(groups)
        prior = np.concatenate([np.full(len(one), mass / len(one)) for one, mass in zip(groups, masses, strict=True)])
        self.offsets = -np.log(self.precisions).sum(axis=1) - 2 * np.log(prior)

    def fit(self, cosines: Array) -> Noise:
        power = cosines[1:] ** 2 + ROUNDING
        scales = self.precisions @ power[: self.slow] / self.slow
        deviances = self.slow * np.log(scales) + self.offsets
        weights = np.exp((deviances.min() - deviances) / 2)
        bands = np.add.reduceat(power, self.starts) / self.widths
        deviance = deviances.min() - 2 * np.log(weights.sum()) + self.widths @ np.log(bands)
        slow = (weights / scales / weights.sum()) @ self.precisions
        return Noise(float(deviance), np.concatenate([[0], slow, np.repeat(1 / bands, self.widths)]))


@lru_cache(maxsize=4)  # the trials or columns of a recording are often alike
def spectra(n: int, volatility: bool) -> Spectra:
    return Spectra(n, volatility)


def _garch(alpha: float, beta: float, gains: Array) -> Array:
    """The squares of a GARCH(1, 1) series are ARMA(1, 1)."""
    return ((1 - beta) ** 2 + beta * gains) / ((1 - alpha - beta) ** 2 + (alpha + beta) * gains)


def _families(squares: Array) -> list[Array]:
    """The spectra that go with `PRIOR`, at these squared frequencies in units of the slowest."""

    def shapes(corners: Array, exponents: tuple[float, ...], at: Array) -> Array:
        return np.concatenate([(at + corners[:, None] ** 2) ** -d for d in exponents])

    def over_white(corners: Array, exponents: tuple[float, ...]) -> Array:
        floors = shapes(corners, exponents, CROSSOVERS**2)
        return (shapes(corners, exponents, squares)[:, None] / floors[..., None] + 1).reshape(-1, len(squares))

    no_corner = np.zeros(1)
    return [
        np.ones((1, len(squares))),
        shapes(no_corner, EXPONENTS, squares),
        shapes(CORNERS, (1, 2), squares),
        over_white(no_corner, (0.25, 0.5, 1, 1.5, 2, 3)),
        over_white(CORNERS[2:13:2], (1, 2, 4)),
        1 + (CROSSOVERS[:, None] ** 2 / squares) ** 2 * (np.arange(len(squares)) % 2 == 0),  # odd cosines only
    ]
