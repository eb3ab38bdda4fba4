"""Delay lines and gamma filters (de Vries and Principe 1992) under any regressor."""

from typing import Any

import numpy as np

from cxkit._core.data.series import Measured
from cxkit._core.options import real, whole
from cxkit._core.types import NanPolicy, Seed, Series
from cxkit.forecast._linear.regression import MAX_LAGS, autoregression
from cxkit.forecast._model import training
from cxkit.forecast._nonlinear.autoregression import NonlinearAR, Taps
from cxkit.forecast._nonlinear.kernel import kernel_order
from cxkit.forecast._nonlinear.readouts import fit_readout, least_squares, mean_square

MUS = (1.0, 0.7, 0.5, 0.35, 0.25, 0.15, 0.1, 0.05, 0.02)


class GammaNetwork(NonlinearAR):
    """What `gamma_network` and `delay_line` return."""

    mu: float

    @property
    def memory_depth(self) -> float:
        """order / mu, in samples."""
        return self.order / self.mu


def usual_order(z: Measured) -> int:
    """A kernel autoregression's order if it far outdoes a linear one, else the larger of theirs, but at most 12."""
    line, (order, error) = autoregression(z, None, None), kernel_order(z)
    return order if error < line.covariance[0, 0] / 2 else min(max(len(line.coefficients), order), 12)


def delay_line(
    x: Series, order: int | None = None, *, regressor: Any = None, nan_policy: NanPolicy = "raise", rng: Seed = 0
) -> GammaNetwork:
    """Regress each sample on the last `order`, all standardized.

    `regressor` has scikit-learn's fit and predict, and is copied. The default is a line, plus a small perceptron if
    that forecasts the last fifth of `x` clearly better.
    """
    return gamma_network(x, order, mu=1, regressor=regressor, nan_policy=nan_policy, rng=rng)


def gamma_network(
    x: Series,
    order: int | None = None,
    *,
    mu: float | None = None,
    regressor: Any = None,
    nan_policy: NanPolicy = "raise",
    rng: Seed = 0,
) -> GammaNetwork:
    """As `delay_line`, on the taps of a gamma filter, which remember about order / mu samples.

    A missing `mu` is the one at which a linear readout does best, and 1 unless BIC favours that.
    """
    z, units = training(x, nan_policy)
    order = usual_order(z) if order is None else whole(order, "order", 1, MAX_LAGS)

    def score(value: float) -> float:
        states, targets = Taps(order, value).examples(z)
        n = len(targets)
        return float(n * np.log(mean_square(least_squares(states, targets), states, targets)) + np.log(n) * (value < 1))

    taps = Taps(order, min(MUS, key=score) if mu is None else real(mu, "mu", 0, 2))
    readout = fit_readout(regressor, *taps.examples(z), np.random.default_rng(rng))
    name = f"delay line of order {order}" if mu == 1 else f"gamma network of order {order}, mu={taps.mu:g}"
    model = GammaNetwork(name, taps, readout, z, units)
    model.mu, model.n_parameters = taps.mu, model.n_parameters + (mu is None)
    return model
