"""A regression whose noise may have short memory, long memory or a unit root, judged by one criterion.

Each candidate noise is a slow part from a grid (a pole and a zero, fractional integration, or a smooth curve under
white noise) times the autoregression that suits what is left. So no optimiser is needed,
and every rival is fitted equally well.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cxkit._core.data.series import Measured
from cxkit._core.types import Array
from cxkit.report._measurements.cosines import autocovariances, autoregressions, banded_products

STATIONARY, UNIT_ROOT, UNDECIDED = "stationary", "unit root", "undecided"

BAND_WIDTH = 0.02
#: The orders of fractional integration. From 1/2 the noise is not stationary.
FRACTIONS = np.array([-8, -4, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 18, 24, 28, 32]) / 20
#: The poles' time scales are this factor apart. Those under three samples are left to the autoregression.
POLE_RATIO = 1.6
#: A positive zero stands for white noise on top. One that is slower than the fraction SLOWEST_ZERO of the record would
#: cancel a unit root, and so make any series consistent with one.
ZEROS, SLOWEST_ZERO = (0, -0.9, -0.6, 0.5, 0.75, 0.9, 0.96, 0.985), 1 / 20
#: A smooth curve, such as an orbit that is finely sampled, has a pole repeated so many times. White noise covers it
#: below one of these time scales.
SMOOTHNESS, FLOOR_TIMES = (2, 3), np.array([1, 2, 4, 8, 16])
#: The cost, as a deviance, of a slow pole or a fraction. It is under BIC's log(n), which the other parameters pay, so
#: that doubt favours memory over a trend. A fraction over 1/2 resembles any slow pole, and costs more.
SLOW_COST, WANDERING_FRACTION_COST = 2, 5
#: No record can tell a unit root from a very slow return to the mean. So "unit root" rules out a return within this
#: many samples, which for a long series are block means.
RETURN_TIME = 20
#: An AR(1) spectrum doubles below the corner that its time scale sets. One that rises less than this has levelled off.
LEVEL_RISE = 2.5
#: The deviance by which a kind of noise must lose to be ruled out: about the 1% point of chi-squared.
RULED_OUT = 6
#: The power of rounding errors, for a series of variance 1.
ROUNDING = 1e-22


class Fit(NamedTuple):
    """`deviance` and `coefficients` are those of the best noise. `restricted` has the REML deviance of each noise.

    The deviances include what the noises' parameters cost.
    """

    deviance: float
    coefficients: Array
    spectra: Array
    restricted: Array


class Regression:
    """Of `series` on any of its `columns`, an array (samples, terms). Each trial has a mean of its own."""

    def __init__(self, series: Measured, columns: Array) -> None:
        present = series.present
        # Products of the series itself would lose the residual to rounding, where the terms explain nearly all.
        centred = columns - columns[present].mean(axis=0)
        self._start = np.linalg.lstsq(centred[present], series.known - series.known.mean(), rcond=1e-9)[0]
        table = series.having(np.column_stack([centred, series.values - centred @ self._start]))
        self.bands, self._products = banded_products(table, BAND_WIDTH)
        self._n = int(self.bands.counts.sum())
        # Bridged gaps add cosines but no evidence.
        self._observed = min((series.count - len(series.lengths)) / self._n, 1)
        self._shapes, self._orders, self._costs = _slow_parts(self.bands.frequencies, series.longest)
        self._precision = np.ones(len(self.bands.counts))
        if columns.shape[1]:
            fit = self.fit(range(columns.shape[1]))
            self._precision = 1 / fit.spectra[fit.restricted.argmin()]

    def fit(self, terms: Sequence[int]) -> Fit:
        """With only these columns. The noises are fitted to what they leave, and the coefficients then to each."""
        counts, n = self.bands.counts, self._n
        weights = self._solved(list(terms), self._precision[None])[0][0]
        power = np.maximum(self._products @ weights @ weights / counts, ROUNDING)
        coefficients, lags = autoregressions(autocovariances(self.bands, power / self._shapes), n * self._observed)
        angles = 2 * np.pi * np.outer(np.arange(1, coefficients.shape[1] + 1), self.bands.frequencies)
        spectra = self._shapes / ((1 - coefficients @ np.cos(angles)) ** 2 + (coefficients @ np.sin(angles)) ** 2)
        weights, squares, volumes = self._solved(list(terms), 1 / spectra)
        deviances = n * np.log(squares) + np.log(spectra) @ counts
        restricted = deviances + volumes - len(terms) * np.log(squares)
        costs = self._costs + lags * math.log(n * self._observed)
        deviances, restricted = deviances * self._observed + costs, restricted * self._observed + costs
        best = deviances.argmin()
        return Fit(float(deviances[best]), self._start - weights[best, :-1], spectra, restricted)

    def stationarity(self, fit: Fit) -> str:
        """Stationary if every wandering noise is ruled out, and a unit root if every one that returns in time is."""
        ruled_out = fit.restricted > fit.restricted.min() + RULED_OUT
        if ruled_out[self._orders >= 0.5].all():
            return STATIONARY
        frequencies = self.bands.frequencies
        corner = np.abs(frequencies - 1 / (2 * np.pi * RETURN_TIME)).argmin()
        # Long memory rises below the corner by itself, so only its autoregression has to level off.
        rise = fit.spectra[:, 0] / fit.spectra[:, corner] * (frequencies[0] / frequencies[corner]) ** (2 * self._orders)
        return UNIT_ROOT if ruled_out[(self._orders <= 0.5) & (rise < LEVEL_RISE)].all() else UNDECIDED

    def _solved(self, terms: list[int], precisions: Array) -> tuple[Array, Array, Array]:
        """Generalised least squares for each row of precisions.

        Returns the weights of the columns in the residual, its weighted sum of squares, and the log determinant.
        """
        size = len(self._start) + 1
        products = (precisions @ self._products.reshape(-1, size * size)).reshape(-1, size, size)
        weights = np.tile(np.append(self._start, 1), (len(products), 1))
        weights[:, terms] = 0
        normal = products[:, terms][:, :, terms] * (1 + 1e-12 * np.eye(len(terms)))
        weights[:, terms] = -np.linalg.solve(normal, products[:, terms] @ weights[..., None])[..., 0]
        squares = np.einsum("mi,mij,mj->m", weights, products, weights)
        return weights, np.maximum(squares, ROUNDING * precisions @ self.bands.counts), np.linalg.slogdet(normal)[1]


def _slow_parts(frequencies: Array, n: int) -> tuple[Array, Array, Array]:
    """Their spectra, their orders of integration, and their costs."""
    gain = (2 * np.sin(np.pi * frequencies)) ** 2
    times = RETURN_TIME * POLE_RATIO ** np.arange(-4, 9)
    times = times[times < n]
    poles = [0, *np.exp(-1 / times), 1]
    cost = math.log(n)
    zeros = [zero for zero in ZEROS if zero <= 0 or 1 / (1 - zero) <= SLOWEST_ZERO * n]
    pole, zero = np.array([(p, z) for p in poles for z in zeros if z < p or not p]).T[..., None]
    parts = [
        (
            ((1 - zero) ** 2 + zero * gain) / ((1 - pole) ** 2 + pole * gain),
            pole == 1,
            SLOW_COST * (pole > 0) + cost * (zero != 0),
        ),
        (
            gain ** -FRACTIONS[:, None],
            FRACTIONS,
            np.select([FRACTIONS < 0, FRACTIONS < 0.5], [cost, SLOW_COST], WANDERING_FRACTION_COST),
        ),
    ]
    corner, floor = np.array([(c, f) for c in [0, *times[::2] ** -2.0] for f in FLOOR_TIMES**-2.0 if f > 2 * c]).T[
        ..., None
    ]
    for power in SMOOTHNESS:
        shapes = ((corner + floor) / (corner + gain)) ** power + 1
        parts.append((shapes, power * (corner == 0), np.full(len(corner), SLOW_COST + cost)))
    shapes, orders, costs = zip(*parts, strict=True)
    return np.vstack(shapes), np.concatenate(orders, axis=None), np.concatenate(costs, axis=None)
