"""The checks on models of other subpackages."""

import numpy as np
import pytest
from scipy import signal, stats

import cxkit as cx
from cxkit.inference import bootstrap, goodness_of_fit, select


@pytest.mark.parametrize("discrete", [False, True])
def test_a_power_law_is_checked_with_the_body_below_it(discrete):
    rng = np.random.default_rng(0)
    x = np.r_[
        np.ceil(rng.uniform(0, 9, 1800)), 0, cx.powerlaw.PowerLaw(2.5, 10, discrete=discrete).sample(400, rng=rng)
    ]
    fit = cx.powerlaw.fit(x)
    assert fit.discrepancy(x) == pytest.approx(fit.ks_distance)
    assert goodness_of_fit(x, fit=cx.powerlaw.fit, n_resamples=199, rng=0).pvalue == pytest.approx(
        fit.test().pvalue, abs=0.12
    )
    low, high = bootstrap(x, lambda model: model.alpha, fit=cx.powerlaw.fit, n_resamples=199, rng=0).interval
    assert low < 2.5 < high
    assert high - low > 0.25
    with pytest.raises(ValueError, match="scored on different data"):
        select(x + 1, {"tail": cx.powerlaw.fit, "exponential": stats.expon})


def test_garch_is_rejected_for_correlated_noise():
    noise = cx.forecast.garch(np.random.default_rng(0).standard_t(6, 2000) * np.repeat([1, 3] * 10, 100)).sample(
        2000, rng=0
    )
    test = goodness_of_fit(signal.lfilter([1], [1, -0.3], noise), fit=cx.forecast.garch, n_resamples=19, rng=0)
    assert test.pvalue == 0.05


def test_a_statistic_that_is_not_the_fits_own_is_covered():
    samples = np.random.default_rng(0).normal(size=(100, 100))
    ends = np.array(
        [bootstrap(x, np.median, fit=stats.norm, n_resamples=99, rng=i).interval for i, x in enumerate(samples)]
    )
    assert np.mean((ends[:, 0] < 0) & (ends[:, 1] > 0)) >= 0.92
