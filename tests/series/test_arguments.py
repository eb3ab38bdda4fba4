from functools import partial

import numpy as np
import pytest
from scipy.stats import chi2, norm

from cxkit import dynamics, persistence, series

X = dynamics.henon(700, rng=0)[:, 0]
LINEAR, CURVED = series.StateSpace(0.9, 1, 1, 1), series.StateSpace(np.sin, 1, 1, 1, 0, 1)
FILTERS = [
    partial(series.kalman, model=LINEAR),
    partial(series.wiener, model=LINEAR),
    partial(series.extended_kalman, model=CURVED),
    partial(series.unscented_kalman, model=CURVED),
    partial(series.particle_filter, model=CURVED),
    series.wiener,
]


@pytest.mark.parametrize("method", FILTERS)
def test_filters_take_a_confidence_level(method):
    found = method(X[:50], confidence_level=0.5)
    for states in (found, getattr(found, "smoothed", found), getattr(found, "predicted", found)):
        np.testing.assert_allclose(states.interval[1] - states.mean, norm.ppf(0.75) * states.std, atol=1e-12)


def test_spectra_take_a_confidence_level():
    found, wavelets = series.spectrum(X, confidence_level=0.5), series.wavelet_variance(X, confidence_level=0.5)
    freedom = found.degrees_of_freedom
    np.testing.assert_allclose(found.interval[0], found.power * freedom / chi2.ppf(0.75, freedom))
    np.testing.assert_allclose(wavelets.interval[1], wavelets.variance / chi2.ppf(0.25, n := wavelets.counts) * n)


@pytest.mark.parametrize(
    ("function", "name", "values"),
    [
        (partial(series.unscented_kalman, X, CURVED), "alpha", [1e300, 1e-300]),
        (partial(series.unscented_kalman, X, CURVED), "kappa", [1e308]),
        (partial(series.scaling_ranges, range(9), range(9)), "slopes", [[], 1, [1], [2, 1], [0, np.nan]]),
        (partial(series.scaling_ranges, range(3)), "y", [[0, 1e300, 0], [10**400] * 3]),
        (partial(series.spectrum, X), "dt", [1e308, 5e-324]),
        (partial(series.spectrum, X), "window", [1e300]),
        (partial(series.spectrum, X), "confidence_level", [0, 95]),
        (series.decompose(X).plot, "trial", [1]),
        (persistence.cascade_exponents, "q", [1e308, np.nan]),
        (partial(dynamics.lyapunov, X), "dt", [1e308, 5e-324]),
        (partial(dynamics.reduce_noise, X), "iterations", [2**63]),
        (partial(dynamics.flow_spectrum, np.negative, 1), "duration", [5e-324, 1e300]),
    ],
)
def test_extreme_arguments_are_refused_by_name(function, name, values):
    for value in values:
        with pytest.raises(ValueError, match=name):
            function(**{name: value})
