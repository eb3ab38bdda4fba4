"""Functions that return an Estimate, which may have no value, in the place of a statistic."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

import cxkit as cx
from cxkit import inference, info

X = np.random.default_rng(0).normal(size=200)


def mean(x, least=-np.inf):
    value = float(np.mean(x))
    return cx.Estimate(value, (value - 1, value + 1)) if value >= least else cx.Estimate(None, None, reason="it is low")


INTERVALS = {
    "block": lambda f, **options: inference.bootstrap(X, f, n_resamples=99, rng=0, **options),
    "independent": lambda f, **options: inference.bootstrap(X, f, method="independent", rng=0, **options),
    "parametric": lambda f, **options: inference.bootstrap(X, f, fit=stats.norm, n_resamples=99, rng=0, **options),
    "jackknife": lambda f, **options: inference.jackknife(X, f, **options),
    "subsampling": lambda f, **options: info.confidence_interval(f, X, **options),
}


@pytest.mark.parametrize("method", INTERVALS.values(), ids=INTERVALS)
def test_an_estimate_stands_for_its_value_or_passes_on_its_reason(method, ax):
    assert method(mean).interval == method(np.mean).interval
    nothing = method(partial(mean, least=9))
    assert (nothing.value, nothing.interval, nothing.reason) == (None, None, "it is low")
    nothing.plot(ax)


@pytest.mark.parametrize("method", INTERVALS.values(), ids=INTERVALS)
def test_the_width_follows_the_confidence_level(method):
    narrow, wide = (np.ptp(method(np.mean, confidence_level=level).interval) for level in (0.6, 0.95))
    assert narrow / wide == pytest.approx(stats.norm.ppf(0.8) / stats.norm.ppf(0.975), rel=0.3)


def test_a_few_resamples_without_a_value_are_left_out_and_counted():
    everything, least = INTERVALS["block"](mean).replicates, X.mean() - 0.1
    found = INTERVALS["block"](partial(mean, least=least))
    assert found.replicates.tolist() == everything[everything >= least].tolist()
    assert found.notes == (f"{(everything < least).sum()} of the 99 resamples gave no value, and are left out.",)


@pytest.mark.parametrize("method", INTERVALS.values(), ids=INTERVALS)
def test_there_is_no_interval_if_only_the_data_have_a_value(method):
    found = method(lambda x: mean(x, least=-9 if np.array_equal(x, X) else 9))
    assert (found.value, found.interval) == (X.mean(), None)
    assert "no interval, because" in repr(found)


def test_too_few_resamples_for_the_level_are_noted():
    assert "1,999 resamples" in INTERVALS["block"](np.mean, confidence_level=0.999).notes[0]


def test_resamples_without_a_value_never_reach_the_data():
    test = partial(inference.goodness_of_fit, X + 0.1, model=stats.norm(), n_resamples=99, rng=0)
    censored = test(partial(mean, least=0))
    assert censored.pvalue == test(np.mean).pvalue
    assert 30 < censored.n_without_value == 99 - len(censored.null) < 70
    with pytest.raises(ValueError, match="it is low"):
        test(partial(mean, least=9))


@pytest.mark.parametrize("null", ["shift", "iaaft"])
def test_surrogate_tests_take_estimates(null):
    found = info.significance(lambda x, y: mean(x * y, least=0.9 * X.var()), X, X, null=null, n_resamples=19)
    assert (found.pvalue, found.n_without_value) == (0.05, 19)


def test_tables_and_simulations_have_nan_for_no_value():
    matrix = info.pairwise(np.c_[X, X + 1], lambda x, y: mean(x - y, least=0))
    assert np.array_equal(matrix.round(9), [[np.nan, np.nan], [1, np.nan]], equal_nan=True)
    runs = inference.simulate(stats.norm(), lambda x: [mean(x, least=0), mean(x)], 5, n_resamples=50, rng=0)
    assert np.array_equal(runs[:, 0], np.where(runs[:, 1] < 0, np.nan, runs[:, 1]), equal_nan=True)
