from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import cxkit as cx
from cxkit import dynamics


@pytest.mark.parametrize("distort", [np.array, lambda x: np.exp(2 * x)])
def test_linear_noise_is_seldom_called_nonlinear(noise, distort):
    tests = [dynamics.nonlinearity_test(distort(noise(600, i)), n_resamples=19, rng=i, workers=1) for i in range(60)]
    assert np.mean([test.nonlinear for test in tests]) <= 0.1


def test_chaos_is_nonlinear_even_in_noise(henon, lorenz):
    hiss = np.random.default_rng(0).normal(size=20_000)
    holed = np.where(hiss[:1000] > 1.5, np.nan, henon[:1000])
    rossler, banded = dynamics.rossler(2000, rng=0)[:, 0], dynamics.logistic(1000, r=3.6, rng=0)
    for x in (henon + 0.3 * hiss, lorenz[:20_000, 0] + hiss, rossler, banded, holed, cx.trials(*henon.reshape(-1, 20))):
        assert dynamics.nonlinearity_test(x, n_resamples=39, nan_policy="omit").pvalue == 1 / 40


def test_laser(laser, ax):
    result = dynamics.nonlinearity_test(laser)
    assert (result.pvalue, result.nonlinear, result.n_used, len(result.null)) == (1 / 200, True, 2048, 199)
    result.plot(ax)


def test_sines_and_constants_are_linear():
    sine = np.sin(np.arange(2000) / 3.1)
    for x in (sine, sine + 0.1 * np.random.default_rng(0).normal(size=2000), np.ones(100)):
        assert not dynamics.nonlinearity_test(x, n_resamples=39).nonlinear


def test_workers_do_not_change_the_result(henon):
    with ProcessPoolExecutor(1) as pool:
        nulls = [dynamics.nonlinearity_test(henon[:200], n_resamples=6, workers=w).null for w in (1, 2, pool)]
    assert np.array_equal(nulls[0], nulls[1])
    assert np.array_equal(nulls[0], nulls[2])
