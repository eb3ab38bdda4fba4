import pickle
from functools import partial

import numpy as np
import pytest
import statsmodels.api as sm
from inference import scenarios
from scipy import stats

import cxkit as cx
from cxkit import inference
from cxkit.inference import (
    WrightFisher,
    discriminate,
    ecological_inference,
    fisher_information,
    robustness,
    sensitivity,
    simulated_moments,
)


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
def test_observed_information_of_a_normal_in_any_units(unit):
    x = np.random.default_rng(0).normal(size=400) * unit
    result = fisher_information(stats.norm, [x.mean(), x.std()], x)
    assert result.cramer_rao / x.var() * 400 == pytest.approx(np.diag([1, 0.5]), abs=1e-4)


def test_expected_information(ax):
    found = fisher_information(lambda shape, scale: stats.gamma(shape, scale=scale), {"shape": 1, "scale": 2}, n=10)
    assert found.matrix == pytest.approx(10 * np.array([[np.pi**2 / 6, 0.5], [0.5, 0.25]]), rel=0.02)
    assert fisher_information(cx.symbolic.processes.coin, 0.2, n=5000).matrix == pytest.approx(5000 / 0.16, rel=0.02)
    found.plot(ax)


def test_parameters_that_cannot_be_told_apart_have_no_bound():
    found = fisher_information(lambda a, b, c, d: -((a + b) ** 2) - 2 * c**2, [0, 0, 0, 0])
    assert found.standard_errors == pytest.approx({0: np.inf, 1: np.inf, 2: 0.5, 3: np.inf})


def test_simulated_moments_recover_the_infection_rate(ax):
    fit = pickle.loads(pickle.dumps(scenarios.fitted_epidemic(4)))
    low, high = fit.intervals["infection"]
    assert 0.2 < low < 0.3 < high < 0.4
    assert fit.parameters["infection"] == pytest.approx(0.3, abs=0.03)
    fit.plot(ax)


def normal(mean, sd, rng, unused=0):
    return rng.normal(mean, sd, 400)


def test_simulated_moments_match_the_exact_fit_and_see_a_wrong_model():
    def moments(x):
        return x.mean() * 1e6, x.var(), np.abs(x - x.mean()).mean()

    x, bounds = normal(3, 2, np.random.default_rng(1)), {"mean": (-50, 50), "sd": (0.1, 20)}
    fit = simulated_moments(x, normal, moments, bounds)
    assert fit.parameters == pytest.approx({"mean": x.mean(), "sd": x.std()}, abs=0.04)
    assert fit.intervals["mean"] == pytest.approx(x.mean() + np.array([-1, 1]) * 1.96 * stats.sem(x), abs=0.06)
    assert fit.pvalue > 0.05
    assert simulated_moments(np.random.default_rng(1).laplace(size=400), normal, moments, bounds).pvalue < 0.01
    idle = simulated_moments(x, partial(normal, sd=2), moments, {"mean": (0, 9), "unused": (0, 1)}, workers=2)
    assert idle.intervals["unused"] == (0, 1)


def test_sobol_indices_of_the_ishigami_function(ax):
    def ishigami(x):
        return np.sin(x[0]) * (1 + 0.1 * x[2] ** 4) + 7 * np.sin(x[1]) ** 2

    result = sensitivity(ishigami, [(-np.pi, np.pi)] * 3, n=2000)
    assert list(result.first_order.values()) == pytest.approx([0.3139, 0.4424, 0], abs=0.02)
    assert list(result.total.values()) == pytest.approx([0.5576, 0.4424, 0.2437], abs=0.02)
    result.plot(ax)


def test_noise_gets_its_own_index():
    result = sensitivity(lambda a, b, rng: a + rng.normal(), {"a": stats.norm(), "b": (0, 1)})
    assert result.total == pytest.approx({"a": 0.5, "b": 0, "(noise)": 0.5}, abs=0.06)
    assert sensitivity(lambda a: a, (0, 1), n=64).total == pytest.approx({0: 1}, abs=0.02)


def test_robustness_is_welchs_test(ax):
    result = robustness({"base": stats.norm(), "wider": stats.norm(0, 3), "moved": stats.norm(1)}, np.mean, 4)
    assert result.changed == ["moved"]
    expected = stats.ttest_ind(result.runs["base"], result.runs["moved"], equal_var=False).pvalue
    assert np.log(result.table["pvalue"]["moved"]) == pytest.approx(np.log(2 * expected))
    assert robustness({"a": lambda rng: 1, "b": lambda rng: 1, "c": lambda rng: 2}, float).changed == ["c"]
    result.plot(ax)


def test_discriminate_finds_the_statistic_or_says_that_there_is_none(ax):
    statistics = {"mean": np.mean, "memory": scenarios.lag_one, "constant": len}
    result = discriminate(stats.norm(), lambda n, rng: scenarios.autoregression([0.3], n, rng), statistics, 200)
    assert (result.best, result.table.index[-1]) == ("memory", "constant")
    assert result.table["power"]["memory"] > 0.9
    assert discriminate(stats.norm(), stats.norm(), statistics, 50).best is None
    result.plot(ax)


def test_drift_has_its_closed_forms():
    ends = inference.simulate(WrightFisher(20, 0.3), lambda p: p[-1] * (1 - p[-1]), 11, n_resamples=2000, rng=0)
    assert ends.mean() == pytest.approx(0.21 * 0.95**10, rel=0.06)
    expected = stats.binom.logpmf([8, 5], 20, [0.3, 0.4]).sum()
    assert WrightFisher(20, 0.3).log_likelihood(cx.trials([0.3, 0.4], [0.4, 0.25])) == pytest.approx(expected)
    counts = WrightFisher(5000, [2000, 2000, 1000]).sample(300, rng=0)
    assert inference.neutral_drift(counts).population == pytest.approx(5000, rel=0.15)


def test_any_neutral_model_is_tested_on_both_sides():
    test = partial(inference.neutral_test, neutral=lambda n, rng: rng.normal(size=n), n_resamples=99, rng=0)
    assert test(np.zeros(30), np.std).pvalue == test(np.arange(30), np.std).pvalue == 0.02


def test_duncan_davis_bounds_match_brute_force():
    for members, positive in np.ndindex(9, 9):
        if 0 < members < 8:
            both = np.array([k for k in range(9) if k <= members and 0 <= positive - k <= 8 - members])
            rates = both / members, (positive - both) / (8 - members)
            found = ecological_inference([members / 8], [positive / 8]).bounds
            assert np.allclose(found, [(rate.min(), rate.max()) for rate in rates])
    assert np.allclose(ecological_inference([1, 0, 0.5], [0.2, 0.4, 1], [10, 30, 20]).bounds, [[0.6] * 2, [0.55] * 2])


def test_goodman_regression_and_its_refutation(ax):
    rng = np.random.default_rng(0)
    x = rng.random(100)
    t = 0.7 * x + 0.2 * (1 - x) + rng.normal(0, 0.03, 100)
    result, reference = ecological_inference(x, t), sm.OLS(t, np.c_[x, 1 - x]).fit(cov_type="HC3", use_t=True)
    assert np.allclose(result.goodman, reference.params)
    assert np.allclose(result.intervals, reference.conf_int())
    assert result.consistent
    assert not ecological_inference(x / 3, 0.9 * x).consistent
    result.plot(ax)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fisher_information(stats.norm, [0, 1]), "either data or n"),
        (lambda: fisher_information(stats.norm, [0, -1], [1.0]), "no curvature"),
        (lambda: fisher_information(stats.uniform, [0, 1], [0.0, 1.0]), "not smooth"),
        (lambda: fisher_information(stats.bernoulli, 1.0, [1, 1]), "not smooth"),
        (lambda: fisher_information(lambda a: a * a, 0).cramer_rao, "not at a maximum"),
        (lambda: simulated_moments([1.0], normal, np.mean, {"mean": (0, 1), "sd": (1, 2)}), "one for each"),
        (lambda: simulated_moments([1.0], normal, np.mean, {"mean": (1, 0)}), "high end"),
        (lambda: simulated_moments([1.0], lambda a: a, np.mean, (0, 1)), "rng"),
        (lambda: sensitivity(lambda a: 1, (0, 1), n=8), "no variance"),
        (lambda: sensitivity(lambda a: a, (0, 1), n=10**12), "past the limit"),
        (lambda: robustness([stats.norm()], np.mean, 5), "at least one other"),
        (lambda: inference.neutral_test([3, 5, 8]), "frequency"),
        (lambda: inference.neutral_test([0, 0.1, 0.2]), "from nothing"),
        (lambda: ecological_inference([0.5, 40], [0.1, 0.2]), "position 1"),
        (lambda: ecological_inference([0.5], [0.1, 0.2]), "units"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
