"""Baseline forecasts, and their comparison."""

from typing import TYPE_CHECKING

from cxkit._core.lazy import on_first_use

if TYPE_CHECKING:
    from cxkit.forecast._adaptive import Adaptive, Drift, adaptive, detect_drift
    from cxkit.forecast._compare import Comparison, compare
    from cxkit.forecast._drift import DriftDetector
    from cxkit.forecast._linear.ar import AR, ar
    from cxkit.forecast._linear.arfima import ARFIMA, arfima
    from cxkit.forecast._linear.arima import ARIMA
    from cxkit.forecast._linear.arima_fits import arima, arma, ma
    from cxkit.forecast._linear.fractional import fractional_difference
    from cxkit.forecast._linear.garch import GARCH, arch, garch
    from cxkit.forecast._linear.var import VAR, var
    from cxkit.forecast._model import Forecaster
    from cxkit.forecast._nonlinear.autoregression import NonlinearAR
    from cxkit.forecast._nonlinear.gamma import GammaNetwork, delay_line, gamma_network
    from cxkit.forecast._nonlinear.kernel import KernelAutoregression, kernel_autoregression
    from cxkit.forecast._nonlinear.nnarmax import NNARMAX, nnarmax
    from cxkit.forecast._nonlinear.reservoir import reservoir

__all__ = [
    "AR",
    "ARFIMA",
    "ARIMA",
    "GARCH",
    "NNARMAX",
    "VAR",
    "Adaptive",
    "Comparison",
    "Drift",
    "DriftDetector",
    "Forecaster",
    "GammaNetwork",
    "KernelAutoregression",
    "NonlinearAR",
    "adaptive",
    "ar",
    "arch",
    "arfima",
    "arima",
    "arma",
    "compare",
    "delay_line",
    "detect_drift",
    "fractional_difference",
    "gamma_network",
    "garch",
    "kernel_autoregression",
    "ma",
    "nnarmax",
    "reservoir",
    "var",
]

_HOMES = {
    "AR": "_linear.ar",
    "ARFIMA": "_linear.arfima",
    "ARIMA": "_linear.arima",
    "GARCH": "_linear.garch",
    "NNARMAX": "_nonlinear.nnarmax",
    "VAR": "_linear.var",
    "Adaptive": "_adaptive",
    "Comparison": "_compare",
    "Drift": "_adaptive",
    "DriftDetector": "_drift",
    "Forecaster": "_model",
    "GammaNetwork": "_nonlinear.gamma",
    "KernelAutoregression": "_nonlinear.kernel",
    "NonlinearAR": "_nonlinear.autoregression",
    "adaptive": "_adaptive",
    "ar": "_linear.ar",
    "arch": "_linear.garch",
    "arfima": "_linear.arfima",
    "arima": "_linear.arima_fits",
    "arma": "_linear.arima_fits",
    "compare": "_compare",
    "delay_line": "_nonlinear.gamma",
    "detect_drift": "_adaptive",
    "fractional_difference": "_linear.fractional",
    "gamma_network": "_nonlinear.gamma",
    "garch": "_linear.garch",
    "kernel_autoregression": "_nonlinear.kernel",
    "ma": "_linear.arima_fits",
    "nnarmax": "_nonlinear.nnarmax",
    "reservoir": "_nonlinear.reservoir",
    "var": "_linear.var",
}

if not TYPE_CHECKING:
    __getattr__, __dir__ = on_first_use(__name__, _HOMES)
