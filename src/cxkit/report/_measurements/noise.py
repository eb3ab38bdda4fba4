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
#: below one of the FLOOR_TIMES. If it is slower than the fraction SLOWEST_CURVE of the record, it counts as wandering.
SMOOTHNESS, FLOOR_TIMES, SLOWEST_CURVE = (2, 4), (1, 2, 4, 8, 16), 1 / 12
#: The cost, as a deviance, of a slow pole or a fraction. It is under BIC's log(n), which the other parameters pay, so
#: that doubt favours memory over a trend. A fraction over 1/2 resembles any slow pole, and one over 1 any drift.
SLOW_COST, WANDERING_COST, DRIFTING_COST = 2, 5, 10
#: No record can tell a unit root from a very slow return to the mean. So "unit root" rules out a return within this
#: many samples, which for a long series are block means.
RETURN_TIME = 20
#: An AR(1) spectrum doubles below the corner that its time scale sets. One that rises less than this has levelled off.
LEVEL_RISE = 2.5
#: The deviance by which a kind of noise must lose to be ruled out: about the 1% point of chi-squared.
RULED_OUT = 6
#: The power of rounding errors, for a series of variance 1.
ROUNDING = 1e-22


class SlowParts(NamedTuple):
    """For each: its spectrum, its order of integration, its cost, and whether it is a smooth curve that turns back."""

    spectra: Array
    orders: Array
    costs: Array
    turns_back: Array


class Fit(NamedTuple):
    """`deviance` and `coefficients` are those of the best noise. `restricted` has the REML deviance of each noise.

    The deviances include what the noises' parameters cost.
    """

    deviance: float
    coefficients: Array
    spectra: Array
    restricted: Array


class Regression:
    """Of `series` on any of its `columns`, an array (samples, terms).

    Every fit has the last few columns that are `given`, and a mean for each trial.
    """

    def __init__(self, series: Measured, columns: Array, given: int = 0) -> None:
        present, self._given = series.present, list(range(columns.shape[1] - given, columns.shape[1]))
        # Products of the series itself would lose the residual to rounding, where the terms explain nearly all.
        centred = columns - columns[present].mean(axis=0)
        self._start = np.linalg.lstsq(centred[present], series.known - series.known.mean(), rcond=1e-9)[0]
        table = series.having(np.column_stack([centred, series.values - centred @ self._start]))
        self.bands, self._products = banded_products(table, BAND_WIDTH)
        self._n = int(self.bands.counts.sum())
        # Bridged gaps add cosines but no evidence.
        self._observed = min((series.count - len(series.lengths)) / self._n, 1)
        self._slow = _slow_parts(self.bands.frequencies, series.longest)
        self._precision = np.ones(len(self.bands.counts))
        if columns.shape[1]:
            fit = self.fit(range(columns.shape[1] - given))
            self._precision = 1 / fit.spectra[fit.restricted.argmin()]

    def fit(self, terms: Sequence[int]) -> Fit:
        """With only these columns. The noises are fitted to what they leave, and the coefficients then to each."""
        counts, n, terms = self.bands.counts, self._n, [*terms, *self._given]
        weights = self._solved(terms, self._precision[None])[0][0]
        power = np.maximum(self._products @ weights @ weights / counts, ROUNDING)
        coefficients, lags = autoregressions(
            autocovariances(self.bands, power / self._slow.spectra), n * self._observed
        )
        angles = 2 * np.pi * np.outer(np.arange(1, coefficients.shape[1] + 1), self.bands.frequencies)
        spectra = self._slow.spectra / ((1 - coefficients @ np.cos(angles)) ** 2 + (coefficients @ np.sin(angles)) ** 2)
        weights, squares, volumes = self._solved(terms, 1 / spectra)
        deviances = n * np.log(squares) + np.log(spectra) @ counts
        restricted = deviances + volumes - len(terms) * np.log(squares)
        costs = self._slow.costs + lags * math.log(n * self._observed)
        deviances, restricted = deviances * self._observed + costs, restricted * self._observed + costs
        best = deviances.argmin()
        return Fit(float(deviances[best]), self._start - weights[best, :-1], spectra, restricted)

    def stationarity(self, fit: Fit) -> str:
        """Stationary if every wandering noise is ruled out, and a unit root if every one that returns in time is."""
        possible, orders = fit.restricted <= fit.restricted.min() + RULED_OUT, self._slow.orders
        if orders[possible].max() <= 0.5 and orders[fit.restricted.argmin()] < 0.5:
            return STATIONARY
        frequencies = self.bands.frequencies
        corner = np.abs(frequencies - 1 / (2 * np.pi * RETURN_TIME)).argmin()
        # Long memory rises below the corner by itself, so only its autoregression has to level off.
        rise = fit.spectra[:, 0] / fit.spectra[:, corner] * (frequencies[0] / frequencies[corner]) ** (2 * orders)
        returns = ((orders <= 0.5) & (rise < LEVEL_RISE)) | self._slow.turns_back
        return UNDECIDED if (possible & returns).any() else UNIT_ROOT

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


def _slow_parts(frequencies: Array, n: int) -> SlowParts:
    gain, times = (2 * np.sin(np.pi * frequencies)) ** 2, RETURN_TIME * POLE_RATIO ** np.arange(-4, 9)
    families = _ratios(gain, times[times < n], n), _fractions(gain, n), _smooth_curves(gain, times[times < n][::2], n)
    return SlowParts(*map(np.concatenate, zip(*families, strict=True)))


def _ratios(gain: Array, times: Array, n: int) -> SlowParts:
    """`gain` is that of differencing, and `times` are the poles' time scales."""
    zeros = [zero for zero in ZEROS if zero <= 0 or 1 / (1 - zero) <= SLOWEST_ZERO * n]
    pole, zero = np.array([(p, z) for p in [0, *np.exp(-1 / times), 1] for z in zeros if z < p or not p]).T
    spectra = ((1 - zero) ** 2 + np.outer(gain, zero)) / ((1 - pole) ** 2 + np.outer(gain, pole))
    return SlowParts(
        spectra.T, pole // 1, SLOW_COST * (pole > 0) + math.log(n) * (zero != 0), np.zeros(len(pole), bool)
    )


def _fractions(gain: Array, n: int) -> SlowParts:
    kinds = [FRACTIONS < 0, FRACTIONS < 0.5, FRACTIONS < 1]
    costs = np.select(kinds, [math.log(n), SLOW_COST, WANDERING_COST], DRIFTING_COST)
    return SlowParts(gain ** -FRACTIONS[:, None], FRACTIONS, costs, np.zeros(len(FRACTIONS), bool))


def _smooth_curves(gain: Array, times: Array, n: int) -> SlowParts:
    rows = [(t, floor, k) for t in [*times, math.inf] for floor in FLOOR_TIMES for k in SMOOTHNESS if t > 1.4 * floor]
    time, floor, power = np.array(rows).T
    spectra = ((time**-2 + floor**-2) / (time**-2 + gain[:, None])) ** power + 1
    costs = math.log(n) + np.where(time > SLOWEST_CURVE * n, DRIFTING_COST, SLOW_COST)
    return SlowParts(spectra.T, power * (time > SLOWEST_CURVE * n), costs, time <= SLOWEST_CURVE * n * 4)
