"""What `AR` and `VAR` share. Their last few samples fix their state, so only openings and gaps need the filter."""

from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cxkit._core.data.series import Measured
from cxkit._core.factors import BLOCK
from cxkit._core.kalman import System
from cxkit._core.types import Array
from cxkit.forecast._linear.regression import Regression
from cxkit.forecast._linear.state_space import Linear
from cxkit.forecast._model import Units, log_normal, unbroken

#: With fewer lags times columns, the filter is as quick.
FEW_LAGS = 4


class Autoregressive(Linear):
    def __init__(self, fit: Regression, units: Units) -> None:
        self._fit, self._units, self._opening = fit, units, fit.opening
        lags, k, _ = fit.coefficients.shape
        self.n_parameters = lags * k * k + k + k * (k + 1) // 2
        # Noise that is nearly singular is left to the filter.
        self._direct = lags * k >= FEW_LAGS and np.linalg.eigvalsh(fit.covariance)[0] > 1e-8

    @cached_property
    def _system(self) -> System:
        return self._fit.system()

    def _densities(self, z: Measured) -> Array:
        if not self._direct or np.isnan(z.values).any():
            return super()._densities(z)
        variances, directions = np.linalg.eigh(self._fit.covariance)
        densities, (early, openings) = log_normal((z.values - self._sums(z, 1)) @ directions, variances), self._early(z)
        densities[early] = super()._densities(openings)
        return densities

    def _ahead(self, z: Measured, steps: int) -> Array:
        if not self._direct or np.isnan(z.values).any():
            return super()._ahead(z, steps)
        means, (early, openings) = self._sums(z, steps), self._early(z)
        means[early] = super()._ahead(openings, steps)
        return means

    def _path(self, z: Measured, steps: int) -> Array:
        lags = len(self._fit.coefficients)
        if self._direct and len(ready := np.flatnonzero(unbroken(z) >= lags)):
            z = Measured(z.values[ready[-1] - lags :])
        return super()._path(z, steps)

    def _early(self, z: Measured) -> tuple[Array, Measured]:
        """The rows that have too few before them in their trial, as a mask and as data."""
        lags = len(self._fit.coefficients)
        early = z.positions < lags
        return early, Measured(z.values[early], np.minimum(z.lengths, lags))

    def _sums(self, z: Measured, steps: int) -> Array:
        """As `_ahead`, except in the early rows."""
        lags, k, _ = self._fit.coefficients.shape
        width = lags * k
        # One step of (the last samples, oldest first, and 1)
        step = np.eye(width + 1, k=k)
        step[-k - 1 : -1], step[-1, -1] = np.column_stack([*self._fit.coefficients[::-1], self._fit.intercept]), 1
        weights = np.linalg.matrix_power(step, steps)[-k - 1 : -1]
        pasts = sliding_window_view(np.append(np.zeros(width), z.values[:-1]), width)[::k]
        size = BLOCK // 8 // width
        sums = [pasts[start : start + size].copy() @ weights[:, :-1].T for start in range(0, len(pasts), size)]
        return np.asarray(np.concatenate(sums) + weights[:, -1])
