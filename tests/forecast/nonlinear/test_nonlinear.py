import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import signal, stats
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import cxkit as cx
from cx_ext.forecast import cusum
from cxkit import forecast

NOISE = np.random.default_rng(0).normal(size=3000)


def henon(n):
    x = [0.1, 0.1]
    while len(x) < n + 50:
        x.append(1 - 1.4 * x[-1] ** 2 + 0.3 * x[-2])
    return np.array(x[50:])


def test_kernel_autoregression_is_the_weighted_mean():
    x, now = NOISE[:100], np.array([0.3, -0.2])
    weights = np.exp(-((x[:-2] - now[0]) ** 2 + (x[1:-1] - now[1]) ** 2) / (2 * 0.4**2))
    model = forecast.kernel_autoregression(x, 2, bandwidth=0.4)
    assert model.forecast(now)[0] == pytest.approx(weights @ x[2:] / weights.sum())


def test_a_linear_delay_line_is_an_autoregression():
    x = NOISE[:300].cumsum()
    line = forecast.delay_line(x, 3, regressor=LinearRegression())
    assert_allclose(line.predict(x, horizon=2)[4:], forecast.ar(x, 3).predict(x, horizon=2)[4:], atol=1e-8)


def test_gamma_taps_follow_their_transfer_function():
    x, mu = NOISE[:400], 0.3
    taps = [x]
    for _ in range(2):
        taps.append(x[0] + signal.lfilter([0, mu], [1, mu - 1], taps[-1] - x[0]))
    features = np.column_stack(taps)[2:-1]
    model = forecast.gamma_network(x, 3, mu=mu, regressor=LinearRegression())
    assert_allclose(model.predict(x)[3:], LinearRegression().fit(features, x[3:]).predict(features), atol=1e-10)
    assert model.memory_depth == 10


def test_a_regressor_that_memorises_gets_an_honest_noise():
    tree = DecisionTreeRegressor()
    assert forecast.delay_line(NOISE[:500], 2, regressor=tree).sigma > 1
    assert not hasattr(tree, "tree_")


def test_nnarmax_recovers_a_linear_system():
    u = np.random.default_rng(1).normal(size=3000)
    x = signal.lfilter([0, 2], [1, -0.6], u) + signal.lfilter([1, 0.7], [1, -0.6], NOISE)
    model = forecast.nnarmax(x, (1, 1), inputs=u, input_order=1, regressor=LinearRegression())
    predictions = model.given(u).predict(x)
    assert np.std(x - predictions - NOISE) < 0.1
    assert model.given(u).forecast(x[:100])[0] == pytest.approx(predictions[100])
    with pytest.raises(ValueError, match="given"):
        model.predict(x)
    with pytest.raises(ValueError, match="too few"):
        model.given(u).forecast(x, 2)


@pytest.mark.parametrize("law", ["normal", "standard_cauchy", "exponential"])
def test_false_alarms_are_as_rare_as_asked(law):
    detector = forecast.DriftDetector(patience=200)
    assert 0 < sum(map(detector.update, getattr(np.random.default_rng(0), law)(size=20_000))) <= 100


@pytest.mark.parametrize(
    ("after", "aspect"),
    [
        (NOISE[1000:] + 2, "level"),
        (3 * NOISE[1000:], "spread"),
        (signal.lfilter([0.6], [1, 0.8], NOISE[1000:]), "correlation"),
    ],
)
def test_drift_is_found_and_followed(after, aspect):
    x = np.append(NOISE[:1000], after)
    stream = forecast.adaptive(x)
    (drift,) = stream.drifts
    assert drift.aspect == aspect
    assert abs(drift.start - 1000) < 25
    assert 1000 < drift.detected < 1080
    assert stream.model.log_likelihood(after) > forecast.ar(after).log_likelihood(after) - 5


def test_counts_and_slow_series_do_not_drift():
    assert not forecast.detect_drift(np.random.default_rng(0).poisson(0.3, 3000))
    assert not forecast.detect_drift(signal.lfilter([1], [1, -0.9], NOISE))


def test_a_stream_does_not_depend_on_its_chunks():
    x = np.append(NOISE[:500], 5 + NOISE[500:800])
    whole, single = forecast.adaptive(x[:200]), pickle.loads(pickle.dumps(forecast.adaptive(x[:200])))
    assert_allclose(whole.update(x[200:]), [single.update(value) for value in x[200:]])
    assert whole.drifts == single.drifts == forecast.detect_drift(x) != []


def test_compare_ranks_nonlinear_models_first_on_chaos(ax):
    result = pickle.loads(pickle.dumps(forecast.compare(henon(600))))
    errors = result.table["rmse"]
    assert not result.skipped
    nonlinear = ["analogues", "kernel_autoregression", "delay_line", "gamma_network", "nnarmax", "reservoir"]
    assert errors[nonlinear].max() < 0.1 * errors[["ar", "arima", "arfima", "mean", "persistence"]].min()
    assert len(result.plot(ax).patches) == len(errors)


def test_compare_never_sees_the_future():
    x = signal.lfilter([1], [1, -0.8], NOISE[:240])
    result = forecast.compare(x, horizon=3)
    assert_allclose(result.forecasts["persistence"], x[177:-3])
    ours = np.append(np.full(180, np.nan), result.forecasts["ar"])
    assert result.table.loc["ar", "skill"] == pytest.approx(cx.persistence.skill_score(x, ours, horizon=3))
    for known in (178, 200):
        other = forecast.compare(np.append(x[:known], 1e3 * NOISE[known:240]), horizon=3)
        assert_allclose(other.forecasts.loc[: known + 2], result.forecasts.loc[: known + 2], atol=1e-12, rtol=0)


def test_compare_on_a_plain_install(monkeypatch):
    for name in [*sys.modules]:
        if name.split(".")[0] in ("statsmodels", "arch", "sklearn"):
            monkeypatch.setitem(sys.modules, name, None)
    result = forecast.compare(NOISE[:200])
    assert set(result.skipped) == {"arima", "garch", "delay_line", "gamma_network", "nnarmax"}
    assert repr(result).count('pip install "cxkit[stats]"') == 5
    with pytest.raises(ImportError, match="pip install"):
        forecast.arma(NOISE)


def test_compare_takes_tables_trials_and_gaps():
    table = pd.DataFrame({"cause": NOISE[1:601], "effect": NOISE[:600] + 0.1 * NOISE[600:1200]})
    table.iloc[::50] = np.nan
    data = cx.trials(table[:500], table[500:])
    assert forecast.compare(data, column="effect", models=["ar", "var", "analogues"], nan_policy="omit").best == "var"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: forecast.compare(NOISE[:8]), "too few"),
        (lambda: forecast.compare(NOISE, horizon=10**6), "too few"),
        (lambda: forecast.compare(NOISE, horizon=0), "horizon"),
        (lambda: forecast.compare(np.ones(99)), "constant"),
        (lambda: forecast.compare(NOISE, models=["lstm"]), "one of"),
        (lambda: forecast.delay_line(NOISE, 1, regressor=LinearRegression), "regressor"),
        (lambda: forecast.gamma_network(NOISE, 2, mu=2), "mu"),
        (lambda: forecast.reservoir(NOISE, 10**6), "size"),
        (lambda: forecast.adaptive(cx.trials(NOISE, NOISE)), "one series"),
        (lambda: forecast.DriftDetector().update(np.nan), "finite"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_ranks_in_the_window_equal_brute_force():
    values, window, shares = NOISE[:200].round(1), 16, []
    state = np.zeros((3, 2, window)), np.zeros(7), np.zeros(7, np.int64)
    assert cusum.watch(values, *state, np.inf, lambda: 0.5, lambda share: shares.append(share) or share) == -1
    among = [values[max(t - window, 0) : t + 1] for t in range(len(values))]
    assert_allclose(shares[::3], [(stats.rankdata(each)[-1] - 0.5) / len(each) for each in among])


def test_a_huge_bandwidth_forecasts_the_mean():
    x = np.random.default_rng(0).normal(size=100)
    model = cx.forecast.kernel_autoregression(x, 1, bandwidth=1e300)
    assert model.forecast(x, 1) == pytest.approx(x[1:].mean())
