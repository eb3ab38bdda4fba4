"""Vector autoregression."""

import numpy as np

from cxkit._core.types import Array, NanPolicy, Series
from cxkit.forecast._linear.autoregressive import Autoregressive
from cxkit.forecast._linear.regression import MAX_LAGS, autoregression
from cxkit.forecast._model import training


class VAR(Autoregressive):
    """x[t] = intercept + coefficients[0] @ x[t - 1] + ... + noise of this `covariance`."""

    @property
    def order(self) -> int:
        return len(self._fit.coefficients)

    @property
    def coefficients(self) -> Array:
        """(order, to, from)."""
        return np.asarray(self._fit.coefficients * self._units.scale[:, None] / self._units.scale)

    @property
    def intercept(self) -> Array:
        center, scale, _ = self._units
        return np.asarray(self._fit.intercept * scale + center - self.coefficients.sum(axis=0) @ center)

    @property
    def covariance(self) -> Array:
        return np.asarray(self._fit.covariance * self._units.scale[:, None] * self._units.scale)

    @property
    def stationary(self) -> bool:
        return bool(np.abs(np.linalg.eigvals(self._system.transition[0])).max() < 1 - 1e-9)

    def __repr__(self) -> str:
        return f"VAR(order={self.order}, columns={len(self._fit.intercept)}, stationary={self.stationary})"


def var(x: Series, order: int | None = None, *, max_order: int | None = None, nan_policy: NanPolicy = "raise") -> VAR:
    """Fit each column of a table to the past of all, by least squares. BIC chooses a missing `order`."""
    z, units = training(x, nan_policy, table=True)
    if len(units.center) > MAX_LAGS:
        raise ValueError(f"x has {len(units.center):,} columns, past the limit of {MAX_LAGS}")
    return VAR(autoregression(z, order, max_order), units)
