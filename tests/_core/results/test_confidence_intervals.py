import math

import numpy as np
import pytest
from scipy import stats

from cxkit._core.results import intervals


@pytest.mark.parametrize("level", [0.5, 0.9, 0.95, 0.999])
def test_symmetric_intervals_agree_with_scipy(level):
    x = np.random.default_rng(0).normal(size=8)
    error = intervals.error_of_mean(x)
    student = stats.ttest_1samp(x, 0).confidence_interval(level)
    assert intervals.symmetric_interval(x.mean(), error, level, 7) == pytest.approx(tuple(student))
    assert intervals.symmetric_interval(1, 2, level) == pytest.approx(stats.norm(1, 2).interval(level))


@pytest.mark.parametrize("level", [0, 1, 95, -0.5, math.nan, "0.9", None])
def test_bad_levels_are_refused(level):
    with pytest.raises((ValueError, TypeError), match="confidence_level"):
        intervals.as_confidence_level(level)


def test_levels_next_to_the_ends_give_finite_intervals():
    assert intervals.tails(0.95) == (0.025, 0.975)
    assert intervals.critical_value(1e-300) == 0
    assert 8 < intervals.critical_value(math.nextafter(1, 0)) < 9


def test_percentile_interval_holds_a_further_draw_at_its_level():
    draws = np.random.default_rng(0).exponential(size=(20, 20_000))
    low, high = intervals.percentile_interval(draws[1:], 0.8)
    assert np.mean((low < draws[0]) & (draws[0] < high)) == pytest.approx(0.8, abs=0.01)
    assert intervals.percentile_interval([*range(1, 16), *[math.inf] * 4], 0.8) == (2, math.inf)


def test_jackknife_gives_the_unbiased_variance_and_the_error_of_a_mean():
    x = np.random.default_rng(0).normal(size=(9, 2, 3))
    rests = np.array([np.delete(x, i, axis=0) for i in range(9)])
    bias, _ = intervals.jackknife_bias_and_error(x.var(axis=0), rests.var(axis=1))
    _, error = intervals.jackknife_bias_and_error(x.mean(axis=0), rests.mean(axis=1))
    assert x.var(axis=0) - bias == pytest.approx(x.var(axis=0, ddof=1))
    assert error == pytest.approx(stats.sem(x))
