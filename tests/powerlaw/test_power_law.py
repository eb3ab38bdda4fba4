import math

import numpy as np
import pytest
from scipy import special, stats

from cxkit.powerlaw import PowerLaw, fit, reed_hughes, simon


@pytest.mark.parametrize("alpha", [1.001, 1.5, 2, 7.3, 40])
@pytest.mark.parametrize("xmin", [1, 3, 14, 60, 10**6])
def test_discrete_law_against_scipy(alpha, xmin):
    law, x = PowerLaw(alpha, xmin, discrete=True), xmin + np.array([0.0, 1, 9, 500])
    total = special.zeta(alpha, xmin)
    np.testing.assert_allclose(law.survival(x), special.zeta(alpha, x) / total, rtol=1e-9)
    np.testing.assert_allclose(np.exp(law.log_density(x)), x**-alpha / total, rtol=1e-9)


def test_impossible_values():
    assert PowerLaw(2, 3).log_likelihood([4, 2]) == PowerLaw(2, discrete=True).log_likelihood([1.5]) == -math.inf


@pytest.mark.parametrize(("alpha", "xmin"), [(1.1, 1), (2.5, 1), (4, 6)])
def test_discrete_draws_are_exact(alpha, xmin):
    x = PowerLaw(alpha, xmin, discrete=True).sample(200_000, rng=0)
    edges = xmin + np.array([0, 1, 2, 3, 5, 10, 30])
    shares = -np.diff(special.zeta(alpha, edges), append=0) / special.zeta(alpha, xmin)
    assert stats.chisquare(np.histogram(x, [*edges, np.inf])[0], len(x) * shares).pvalue > 0.001


def test_simon_gives_yules_law():
    sizes = simon(300_000, 0.25, rng=0)
    assert sizes.sum() == 300_000
    assert len(sizes) == pytest.approx(75_000, rel=0.02)
    assert np.bincount(sizes)[1:6] / len(sizes) == pytest.approx(stats.yulesimon.pmf(range(1, 6), 4 / 3), abs=0.005)


def test_reed_and_hughes():
    assert stats.kstest(reed_hughes(5000, 2, 3, rng=0), stats.pareto(1.5).cdf).pvalue > 0.01
    x = reed_hughes(100_000, 0.5, 3, volatility=1, rng=0)  # b² / 2 + b / 2 = 3 has the roots 2 and -3
    assert (fit(x, xmin=1).alpha, fit(1 / x, xmin=1).alpha) == pytest.approx((3, 4), abs=0.05)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PowerLaw(1), "above 1"),
        (lambda: PowerLaw(2, 1.5, discrete=True), "whole"),
        (lambda: PowerLaw(2).sample(10**12), "n must be"),
        (lambda: PowerLaw(1.0001).sample(100, rng=0), "range of floats"),
        (lambda: PowerLaw(1.0001, discrete=True).sample(100, rng=0), "range of floats"),
        (lambda: simon(10, 1), "innovation"),
        (lambda: reed_hughes(10, 0), "growth"),
        (lambda: reed_hughes(10, volatility=-1), "volatility"),
        (lambda: reed_hughes(100, 1e4, rng=0), "range of floats"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
