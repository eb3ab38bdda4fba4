"""Autoregression."""

from cxkit._core.types import Array, NanPolicy, Series
from cxkit.forecast._linear.arima import ARIMA
from cxkit.forecast._linear.autoregressive import Autoregressive
from cxkit.forecast._linear.regression import Regression, autoregression
from cxkit.forecast._model import Units, training


class AR(Autoregressive, ARIMA):
    """x[t] = intercept + coefficients[0] x[t - 1] + ... + noise."""

    def __init__(self, fit: Regression, units: Units) -> None:
        super().__init__(fit, units)
        self.ar, self.ma, self.d = fit.coefficients.ravel(), fit.intercept[:0], 0
        self._variance = float(fit.covariance[0, 0])

    @property
    def order(self) -> int:
        return len(self.ar)

    @property
    def coefficients(self) -> Array:
        return self.ar

    @property
    def intercept(self) -> float:
        return float(self._fit.intercept[0] * self._units.scale[0] + self._units.center[0] * (1 - self.ar.sum()))

    @property
    def mean(self) -> float:
        """NaN if the model is not stationary."""
        return self.intercept / float(1 - self.ar.sum()) if self.stationary else float("nan")

    def __repr__(self) -> str:
        return f"AR({self.order}: {self._terms()}, intercept={self.intercept:.3g})"


def ar(x: Series, order: int | None = None, *, max_order: int | None = None, nan_policy: NanPolicy = "raise") -> AR:
    """Fit an autoregression by least squares. BIC chooses a missing `order`, by default up to 10 log10 n.

    >>> ar(ARIMA(ar=[0.5, -0.3]).sample(5000, rng=0)).coefficients.round(1).tolist()
    [0.5, -0.3]
    """
    z, units = training(x, nan_policy)
    return AR(autoregression(z, order, max_order), units)
