import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from inference import scenarios
from scipy import stats
from sklearn.linear_model import LinearRegression

import cxkit as cx
from cxkit.inference import bootstrap, goodness_of_fit, jackknife, power

X = np.random.default_rng(0).exponential(size=80)


@pytest.mark.parametrize("method", ["parametric", "block", "stationary", "jackknife"])
def test_intervals_cover_on_an_autoregression(method):
    assert 0.9 <= np.mean([scenarios.covers(seed, method, np.mean, 0.6, 300) for seed in range(80)]) <= 0.99


def test_independent_resampling_gives_scipys_interval():
    expected = stats.bootstrap((X,), np.mean, random_state=0).confidence_interval
    assert bootstrap(X, np.mean, method="independent", n_resamples=4999, rng=0).interval == pytest.approx(
        expected, abs=0.02
    )
    assert bootstrap([1.0] * 9, np.mean, method="independent").interval == (1, 1)


@pytest.mark.parametrize("method", ["block", "stationary"])
def test_blocks_have_their_length_and_never_cross_trials(method):
    seen = []
    data = cx.trials(np.arange(500), 1000 + np.arange(500))
    bootstrap(
        data, lambda x: seen.append(np.concatenate(x.recordings)) or 0, method=method, block=10, n_resamples=200, rng=0
    )
    before, after = np.array(seen[1:])[:, :-1], np.array(seen[1:])[:, 1:]
    assert np.mean(after != before + 1) == pytest.approx(0.1, abs=0.005)
    assert np.mean(after[before == 499] == 0) > 0.8


def test_many_trials_are_the_units():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(20, 50)) + rng.normal(size=(20, 1))
    for method in (partial(bootstrap, rng=0), jackknife):
        error = method(cx.trials(*data), lambda x: np.mean(x.recordings)).standard_error
        assert error == pytest.approx(stats.sem(data.mean(axis=1)), rel=0.06)


@pytest.mark.parametrize("options", [{}, {"fit": stats.expon}])
def test_resamples_keep_the_gaps_and_the_kind_of_the_data(options):
    gappy = np.where(np.arange(80) % 7, X, np.nan)
    result = bootstrap(gappy, lambda x: x.mask @ np.arange(80), nan_policy="omit", n_resamples=9, **options)
    assert set(result.replicates) == {sum(range(0, 80, 7))}
    assert bootstrap(pd.Series(X), lambda x: x.iloc[0], n_resamples=9, **options).value == X[0]


def test_text_tables_and_pairs():
    assert bootstrap("ab" * 50, lambda text: text.count("a"), block=2).interval == (50, 50)
    assert bootstrap(pd.DataFrame({"a": X, "b": -X}), lambda t: (t.a + t.b).sum(), n_resamples=9).interval == (0, 0)
    assert bootstrap((X, -X), lambda a, b: (a + b).sum(), n_resamples=9).interval == (0, 0)
    y = 2 * X + np.random.default_rng(1).normal(size=80)
    slope = bootstrap((X, y), lambda model: model.estimator.coef_[0], fit=LinearRegression(), n_resamples=199, rng=0)
    assert slope.standard_error == pytest.approx(stats.linregress(X, y).stderr, rel=0.15)


@pytest.mark.parametrize("call", [partial(bootstrap, X, np.mean), partial(bootstrap, X, np.std, fit=stats.gamma)])
def test_results_ignore_workers_and_jobs_pickle(call):
    def elsewhere(function, jobs):
        return map(pickle.loads(pickle.dumps(function)), jobs)

    with ThreadPoolExecutor(2) as pool:
        assert len({call(n_resamples=20, rng=0, workers=workers).interval for workers in (1, 2, elsewhere, pool)}) == 1


def test_jackknife_closed_forms():
    assert jackknife(X, np.mean).standard_error == pytest.approx(stats.sem(X))
    assert jackknife(X, np.var).corrected == pytest.approx(X.var(ddof=1))
    assert jackknife(X, np.mean, block=8).standard_error == pytest.approx(stats.sem(X.reshape(10, 8).mean(axis=1)))
    assert jackknife(X, np.mean, block=7).bias == pytest.approx(0, abs=1e-12)


def test_refitting_holds_the_level_where_the_naive_test_does_not():
    assert 0.02 <= np.mean([scenarios.rejects(seed, "normal") for seed in range(200)]) <= 0.085
    assert np.mean([scenarios.naive_ks_rejects(seed) for seed in range(200)]) <= 0.005


@pytest.mark.parametrize("case", ["AR(1)", "Markov chain", "drift"])
def test_default_statistics_hold_their_level(case):
    assert np.mean([scenarios.rejects(seed, case) for seed in range(40)]) <= 0.125


@pytest.mark.parametrize("case", scenarios.ALTERNATIVES)
def test_default_statistics_have_power(case):
    assert np.mean([scenarios.rejects(seed, case) for seed in range(10)]) >= 0.6


def test_the_default_for_a_distribution_is_the_ks_distance():
    assert goodness_of_fit(X, stats.expon(), n_resamples=1).statistic == pytest.approx(
        stats.kstest(X, "expon").statistic
    )
    assert goodness_of_fit([0, 1, 1, 1], stats.bernoulli(0.5), n_resamples=1).statistic == 0.25


def test_any_model_that_samples_has_a_default_statistic():
    def fit(x, rng=0):
        return SimpleNamespace(sample=lambda n, rng: np.random.default_rng(rng).normal(x.mean(), x.std(), n))

    sources = scenarios.autoregression([0], 200, 0), scenarios.autoregression([0.5], 200, 0), X
    assert [goodness_of_fit(x, fit, n_resamples=19, rng=0).pvalue <= 0.05 for x in sources] == [False, True, True]


def test_the_jackknife_of_a_median_has_the_right_size():
    errors = [jackknife(np.random.default_rng(seed).normal(size=100), np.median).standard_error for seed in range(30)]
    assert np.all(np.abs(np.log(np.array(errors) / np.sqrt(np.pi / 200))) < 1.2)


def test_a_line_is_rejected_for_a_curve():
    y = X**2 + np.random.default_rng(1).normal(size=80)
    assert goodness_of_fit((X, y), fit=LinearRegression(), n_resamples=39, rng=0).pvalue == 1 / 40


def test_power_of_the_z_test(ax):
    result = power(lambda x: stats.norm.sf(x.mean() * 5), stats.norm(0.4), 25, rng=0)
    assert result.interval[0] < stats.norm.cdf(2 - stats.norm.ppf(0.95)) < result.interval[1]
    assert result.plot(ax).lines[-1].get_ydata() == [result.value]
    seeded = partial(power, lambda x, rng: rng.random(), lambda rng: rng.random(3), n_resamples=9, rng=0)
    assert np.array_equal(seeded(workers=1).pvalues, seeded(workers=2).pvalues)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bootstrap([], np.mean), "empty"),
        (lambda: bootstrap([1.0], np.mean), "two or more"),
        (lambda: bootstrap(X, "mean"), "must be a function"),
        (lambda: bootstrap(X, np.sort), "one number"),
        (lambda: bootstrap(X, np.mean, block=80), "block must be"),
        (lambda: bootstrap(X, np.mean, method="parametric"), "needs model or fit"),
        (lambda: bootstrap(X, np.mean, method="trials"), "two or more"),
        (lambda: bootstrap(X, np.mean, n_resamples=10**9), "n_resamples"),
        (lambda: jackknife(X, lambda x: np.nan), "NaN"),
        (lambda: goodness_of_fit(X), "needs fit"),
        (lambda: goodness_of_fit(X, np.mean), "must return a model"),
        (lambda: goodness_of_fit(X, model=stats.norm(), fit=stats.norm), "not both"),
        (lambda: power(lambda x: True, stats.norm(), 5), "p-value"),
        (lambda: power(stats.normaltest, stats.norm()), "n is missing"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
