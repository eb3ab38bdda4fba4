import numpy as np
import pytest
from series import autoregressive

import cxkit as cx
from cxkit.series import autocorrelation, correlation_time, cross_correlation, e_folding_time, partial_autocorrelation


@pytest.mark.parametrize("max_lag", [5, 120])
def test_the_textbook_estimate(max_lag):
    x = autoregressive(np.random.default_rng(0), 300)
    z = x - x.mean()
    expected = np.correlate(z, z, "full")[299 : 300 + max_lag] / (z @ z)
    for same in (x, x * 1e-300, x * 1e300, x + 1e7):
        assert autocorrelation(same, max_lag) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("max_lag", [5, 70])
def test_no_pair_spans_trials_or_touches_a_gap(max_lag):
    rng = np.random.default_rng(1)
    x, y = ([np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)) for n in (200, 3, 0, 150, 40)] for _ in "xy")
    a, b = (np.concatenate([np.append(one, [np.nan] * 80) for one in trials]) for trials in (x, y))
    a, b = ((one - np.nanmean(one)) / np.nanstd(one) for one in (a, b))
    expected = [np.nanmean(a * np.roll(b, -k)) * (1 - abs(k) / 393) for k in range(-max_lag, max_lag + 1)]
    assert cross_correlation(cx.trials(*x), cx.trials(*y), max_lag, nan_policy="omit") == pytest.approx(expected)


def test_autoregression_in_closed_form():
    rng = np.random.default_rng(2)
    x = autoregressive(rng, 200_000)
    for same in (x, np.where(rng.random(len(x)) < 0.2, np.nan, x), cx.trials(*x.reshape(-1, 200))):
        assert e_folding_time(same, dt=2, nan_policy="omit") == pytest.approx(-2 / np.log(0.9), rel=0.05)
        assert correlation_time(same, nan_policy="omit") == pytest.approx(9.5, rel=0.1)
        assert partial_autocorrelation(same, 3, nan_policy="omit") == pytest.approx([1, 0.9, 0, 0], abs=0.03)


def test_a_trend_has_no_time_scale():
    assert e_folding_time(np.arange(1000)) is correlation_time(np.arange(1000)) is None


@pytest.mark.parametrize(
    ("x", "max_lag", "message"), [([1, 1, 1], 1, "constant"), ([1, 2], 2, "max_lag"), ([1, np.nan], 1, "position 1")]
)
def test_bad_input(x, max_lag, message):
    with pytest.raises(ValueError, match=message):
        autocorrelation(x, max_lag)
