"""MA, ARMA and ARIMA models: with given coefficients, or fitted by statsmodels' exact likelihood."""

import math
import warnings
from functools import cached_property
from importlib import import_module
from itertools import islice
from typing import Any

import numpy as np

from cxkit._core.data.arrays import read_only
from cxkit._core.data.series import Measured
from cxkit._core.extras import needs
from cxkit._core.kalman import System
from cxkit._core.options import real, whole
from cxkit._core.types import Array, NanPolicy, Series
from cxkit.forecast._linear.polynomials import Polynomials
from cxkit.forecast._linear.search import Candidate, orders, search
from cxkit.forecast._linear.state_space import MAX_LAGS, Linear, linear_system
from cxkit.forecast._model import LEAST_VARIANCE, Units, training

MAX_DIFFERENCES = 3
#: Products of larger coefficients would overflow in the filter.
LARGEST = 1e50
#: Above this many samples least squares is as good as the exact likelihood, and far quicker.
MAX_EXACT = 20_000
#: The most candidates that are fitted exactly, and how far their BIC may be from the best.
FINALISTS, MARGIN = 3, 4.0
#: A series is differenced if KPSS rejects stationarity at the first level, and a unit root stands at the second.
KPSS_LEVEL, DICKEY_FULLER_LEVEL = 0.05, 0.01
#: With fewer samples those tests have no power, and a series is left as it is.
LEAST_TESTED = 12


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
    return read_only(array)


def ma(x: Series, order: int | None = None, *, nan_policy: NanPolicy = "raise") -> ARIMA:
    """Fit a moving average. BIC chooses a missing `order`, up to 5."""
    return arima(x, (0, 0, order), nan_policy=nan_policy)


def arma(x: Series, order: tuple[int | None, int | None] | None = None, *, nan_policy: NanPolicy = "raise") -> ARIMA:
    """Fit a stationary, invertible ARMA(p, q). BIC chooses each `order` that is None, up to 5."""
    p, q = orders(order, 2)
    return arima(x, (p, 0, q), nan_policy=nan_policy)


def arima(
    x: Series, order: tuple[int | None, int | None, int | None] | None = None, *, nan_policy: NanPolicy = "raise"
) -> ARIMA:
    """Fit an ARIMA(p, d, q), and choose each `order` that is None.

    The series is differenced, up to twice, while KPSS rejects stationarity and Dickey and Fuller's test allows a unit
    root. After one difference it has a drift, if BIC favours one.
    """
    with needs("statsmodels", "an ARMA fit"):
        import_module("statsmodels.tsa.arima.model")
    z, units = training(x, nan_policy)
    p, given, q = orders(order, 3)
    most, d, steps = 2 if given is None else whole(given, "d", 0, MAX_DIFFERENCES), 0, z
    while d < most and (given is not None or _has_unit_root(steps)):
        d, steps = d + 1, steps.having(steps.values - steps.delayed(steps.values, 1))
    values = steps.values[~np.isnan(steps.values)]
    mean, spread = (float(values.mean()), float(values.std())) if len(values) else (0.0, 0.0)
    if len(values) >= 4 and spread**2 < LEAST_VARIANCE:  # an exact polynomial
        return _model(np.zeros(p or 0), np.zeros(q or 0), d, mean, LEAST_VARIANCE, z, units)
    steps = steps.having((steps.values - mean) / (spread or 1))
    candidates, models = search(steps, p, q), []
    for one in candidates[:FINALISTS]:
        if one.score > candidates[0].score + MARGIN:
            break
        long_run = one.variance * spread**2 * ((1 + one.ma.sum()) / (1 - one.ar.sum())) ** 2
        drifts = d == 0 or (d == 1 and len(values) * mean**2 > math.log(len(values)) * long_run)
        level = 0.0 if drifts else -mean / spread
        fits = [(one.ar, one.ma, level, one.variance)]
        if len(values) <= MAX_EXACT:
            fits += _exact(steps, one, None if drifts else level)
        for left, right, shift, variance in fits:
            models.append(_model(left, right, d, (mean + shift * spread) * drifts, variance * spread**2, z, units))
    return max(models, key=lambda one: one._log_likelihoods(z).sum() - one.n_parameters * math.log(len(values)) / 2)


def _model(ar: Array, ma: Array, d: int, mean: float, variance: float, z: Measured, units: Units) -> ARIMA:
    model = ARIMA(ar, ma, d=d)
    model._units, model._mean, model._variance = units, mean, max(variance, LEAST_VARIANCE)
    model._opening = z.values[z.present][: len(ar) + d]
    model.n_parameters -= bool(d and not mean)
    return model


def _exact(z: Measured, start: Candidate, level: float | None) -> list[tuple[Array, Array, float, float]]:
    """statsmodels has no trials, so gaps part them, long enough for the model to forget. The result, if any, is only a
    proposal: the caller scores it on the true trials."""
    from statsmodels.tsa.arima.model import ARIMA as Peer  # type: ignore[import-untyped,unused-ignore]

    p, q, trials = len(start.left), len(start.right), z.split(z.values[:, 0])
    slowest = np.abs(np.roots([1, *-start.ar])).max(initial=1e-9)
    gap = np.full(q + p + min(math.ceil(-14 / math.log(min(slowest, 1 - 1e-9))), MAX_EXACT), np.nan)
    if len(gap) * (len(trials) - 1) > 5 * MAX_EXACT:
        return []
    joined = np.concatenate([part for trial in trials for part in (gap, trial)][1:]) - (level or 0)
    first = np.array([*[0.0] * (level is None), *start.ar, *start.ma, start.variance])
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        try:
            peer = Peer(joined, order=(p, 0, q), trend="c" if level is None else "n")
            fit = peer.fit(first, return_params=True, low_memory=True)
        except (np.linalg.LinAlgError, ValueError):
            return []
    shift, rest = (fit[0], fit[1:]) if level is None else (level, fit)
    return [(rest[:p], rest[p:-1], shift, rest[-1])] if np.isfinite(fit).all() else []


def _has_unit_root(z: Measured) -> bool:
    """Tested on the longest trial, with its gaps closed up."""
    from statsmodels.tsa.stattools import adfuller, kpss  # type: ignore[import-untyped,unused-ignore]

    x = max((trial[~np.isnan(trial)] for trial in z.split(z.values[:, 0])), key=len, default=np.zeros(0))
    if len(x) < LEAST_TESTED or x.var() < LEAST_VARIANCE:
        return False
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        # Few lags give KPSS its power. What that costs in false alarms, the second test takes back.
        if kpss(x, nlags=int(3 * math.sqrt(len(x)) / 13))[1] >= KPSS_LEVEL:
            return False
        lags = min(int(2 * len(x) ** (1 / 3)), len(x) // 4 - 1, 24)
        return not adfuller(x[-MAX_EXACT:], maxlag=lags, autolag="AIC")[1] < DICKEY_FULLER_LEVEL or _exact_polynomial(x)


def _exact_polynomial(x: Array) -> bool:
    """Without noise, the test's statistic is 0 / 0."""
    return bool(np.diff(x, 2).var() < LEAST_VARIANCE)
