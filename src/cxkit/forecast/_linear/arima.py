"""ARIMA models with given coefficients."""

import math
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from cxkit._core.kalman import System
from cxkit._core.options import real, whole
from cxkit._core.types import Array
from cxkit.forecast._linear.polynomials import Polynomials
from cxkit.forecast._linear.regression import MAX_LAGS
from cxkit.forecast._linear.state_space import Linear, linear_system
from cxkit.forecast._model import Units

MAX_DIFFERENCES = 3
#: Products of larger coefficients would overflow in the filter.
LARGEST = 1e50


class ARIMA(Polynomials, Linear):
    """What `arma`, `ma` and `arima` return. It can also be built from known coefficients.

    `mean` is that of the series after `d` differences, and `variance` that of the noise.

    >>> ARIMA(ar=[0.8, -0.12], ma=[-0.6]).simplify()
    ARIMA(1, 0, 0: ar=[0.2], sigma=1, mean=0)
    """

    def __init__(self, ar: Any = (), ma: Any = (), *, d: int = 0, mean: float = 0.0, variance: float = 1.0) -> None:
        self.ar, self.ma = coefficients(ar, "ar"), coefficients(ma, "ma")
        self.d, mean = whole(d, "d", 0, MAX_DIFFERENCES), real(mean, "mean")
        sigma = math.sqrt(real(variance, "variance", above=0))
        self._units = Units(np.array([0.0 if d else mean]), np.array([sigma]), np.zeros(1))
        self._mean, self._variance, self._opening = mean / sigma if d else 0.0, 1.0, np.zeros((d, 1))
        self.n_parameters = len(self.ar) + len(self.ma) + 2

    @property
    def order(self) -> Any:
        return len(self.ar), self.d, len(self.ma)

    @property
    def mean(self) -> float:
        return float(self._mean * self._units.scale[0] + (0 if self.d else self._units.center[0]))

    def simplify(self, tolerance: float = 0.05) -> "ARIMA":
        """The model without its `common_factors`."""
        pairs, left, right = self._factors(tolerance)
        if not pairs:
            return self
        ar, ma = (np.atleast_1d(np.poly(side)).real[1:] for side in (left, right))
        model = ARIMA(-ar, ma, d=self.d)
        model._units, model._mean, model._variance = self._units, self._mean, self._variance
        model._opening, model.n_parameters = self._opening, self.n_parameters - 2 * len(pairs)
        return model

    @cached_property
    def _system(self) -> System:
        intercept, variance = np.array([self._mean * (1 - self.ar.sum())]), np.array([[self._variance]])
        return linear_system(self.ar[:, None, None], self.ma[:, None, None], intercept, variance, self.d)

    def __repr__(self) -> str:
        return f"ARIMA({len(self.ar)}, {self.d}, {len(self.ma)}: {self._terms()}, mean={self.mean:.3g})"


def coefficients(values: Any, name: str) -> Array:
    if not np.iterable(values):
        values = [values]
    array = np.array([real(value, f"each of {name}", -LARGEST, LARGEST) for value in islice(values, MAX_LAGS + 1)])
    if len(array) > MAX_LAGS:
        raise ValueError(f"{name} is past the limit of {MAX_LAGS} coefficients")
    array.flags.writeable = False
    return array
