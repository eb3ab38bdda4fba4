import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve_discrete_lyapunov
from scipy.signal import lfilter
from series import autoregressive

import cxkit as cx
from cxkit.info import active_storage, choose_history, mi_function, mutual_information, transfer_entropy


def windows(trials, picks):
    """For each (column, lag) its values, at the times where all are in one trial and none is NaN."""
    back = max(lag for _, lag in picks)
    rows = [[trial[t - lag, j] for j, lag in picks] for trial in trials for t in range(back, len(trial))]
    rows = np.reshape(rows, (-1, len(picks)))
    return rows[~np.isnan(rows).any(axis=1)]


@given(
    st.integers(0, 10**6),
    st.tuples(*[st.integers(1, 3)] * 4),
    st.lists(st.integers(0, 150), max_size=3),
    st.sampled_from([0, 0.03]),
    st.booleans(),
    st.booleans(),
)
def test_transfer_entropy_is_conditional_information_of_windows(seed, shape, lengths, gaps, conditional, measured):
    rng = np.random.default_rng(seed)
    history, source_history, lag, delay = shape
    trials = [rng.normal(size=(n, 3)) if measured else rng.integers(3, size=(n, 3)) * 1.0 for n in [200, *lengths]]
    for trial in trials:
        trial[rng.random(trial.shape) < gaps] = np.nan
    causes = [(0, lag + i * delay) for i in range(source_history)]
    known = [(1, 1 + i * delay) for i in range(history)]
    known += [(2, step) for step in sorted({1} | {step for _, step in causes}) if conditional]
    x, y, z = np.split(windows(trials, [*causes, (1, 0), *known]), [source_history, source_history + 1], axis=1)
    source, target, other = (cx.trials(*(trial[:, j] for trial in trials)) for j in range(3))
    options = {"history": history, "source_history": source_history, "lag": lag, "delay": delay, "nan_policy": "omit"}
    local = transfer_entropy(source, target, given=other if conditional else None, local=True, **options)
    assert [len(part) for part in local] == [len(trial) for trial in trials]
    local = np.concatenate(list(local))
    np.testing.assert_allclose(local[~np.isnan(local)], mutual_information(x, y, given=z, local=True), atol=1e-10)
    value = transfer_entropy(source, target, given=other if conditional else None, **options)
    assert value == pytest.approx(np.nanmean(local), abs=1e-10)


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "i8"])
def test_a_value_seen_only_at_the_start_is_counted(dtype):
    x, y = np.random.default_rng(0).integers(1, 3, size=(2, 300)).astype(dtype)
    y[:2], y[-1] = (9, 0), 5
    expected = mutual_information(x[2:-1].copy(), y[3:].copy(), given=np.c_[y[2:-1], y[1:-2], y[:-3]])
    assert transfer_entropy(x, y, history=3) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("method", [None, "ksg2", "gaussian"])
def test_coupled_autoregressive_pair(method):
    rng = np.random.default_rng(0)
    x = lfilter([1], [1, -0.5], rng.normal(size=20_000))
    y = lfilter([1], [1, -0.4], 0.6 * np.roll(x, 1) + rng.normal(size=20_000))
    (xx, xy), (_, yy) = solve_discrete_lyapunov(np.array([[0.5, 0], [0.6, 0.4]]), np.eye(2))
    options = {"method": method, "base": np.e}
    expected = math.log(1 + 0.36 * (xx - xy**2 / yy)) / 2
    assert transfer_entropy(x, y, **options) == pytest.approx(expected, abs=0.015)
    assert transfer_entropy(y, x, **options) == pytest.approx(0, abs=0.012)
    assert active_storage(x, history=2, **options) == pytest.approx(-math.log(0.75) / 2, abs=0.015)
    lags = np.array([1, 2, -3])
    np.testing.assert_allclose(mi_function(x, lags, **options), -np.log(1 - 0.25 ** np.abs(lags)) / 2, atol=0.015)


def test_conditioning_removes_a_chain_and_a_common_driver():
    first, *flips = np.random.default_rng(0).random((3, 50_000)) < [[0.5], [0.1], [0.1]]
    second = np.roll(first, 1) ^ flips[0]
    third, sibling = np.roll(second, 1) ^ flips[1], np.roll(first, 3) ^ flips[1]
    assert transfer_entropy(first, third, lag=2) > 0.3 > 0.001 > transfer_entropy(first, third, lag=2, given=second)
    assert transfer_entropy(second, sibling, lag=2) > 0.3
    assert transfer_entropy(second, sibling, lag=2, given=first, given_lags=[3]) < 0.001


def test_the_peak_of_the_cross_function_is_the_delay():
    x = np.random.default_rng(0).normal(size=1000)
    assert mi_function(x, range(-5, 6), y=np.roll(x, 3) + x[::-1]).argmax() - 5 == 3
    assert np.isnan(mi_function(x, [2], local=True)[0]).nonzero()[0].tolist() == [998, 999]


def test_long_histories_do_not_overflow():
    x = np.tile([1] + [0] * 69, 50)
    assert active_storage(x, history=69) == pytest.approx(cx.info.entropy(x[69:]))
    assert active_storage(x, history=68) < active_storage(x, history=69) - 0.02


def test_the_history_is_the_order_of_the_process(ax):
    rng = np.random.default_rng(0)
    henon = np.zeros(3000)
    for t in range(2, 3000):
        henon[t] = 1 - 1.4 * henon[t - 1] ** 2 + 0.3 * henon[t - 2]
    for x, order in (
        (rng.normal(size=3000), 1),
        (rng.integers(4, size=3000), 1),
        (autoregressive(rng, 3000), 1),
        (lfilter([1], [1, -0.5, 0, 0, -0.12], rng.normal(size=3000)), 4),
        (cx.symbolic.processes.golden_mean().sample(3000, rng=0), 1),
        (np.cumsum(rng.random((1000, 3)) < 0.1, axis=0).ravel() % 2, 3),
        (henon + 0.001 * rng.normal(size=3000), 2),
    ):
        assert choose_history(x).history == order
    assert len(choose_history(henon, max_history=4).plot(ax).lines[0].get_xdata()) == 4


def test_a_chosen_history_removes_false_transfer():
    rng = np.random.default_rng(0)
    y = lfilter([1], [1, 0, 0, -0.8], rng.normal(size=4000))
    echo = np.roll(y, 2) + 0.5 * rng.normal(size=4000)
    assert transfer_entropy(echo, y) > 0.3 > 0.03 > transfer_entropy(echo, y, history="auto")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: transfer_entropy(x, x[1:]), "source has length 50 but target has length 49"),
        (lambda x: transfer_entropy(x, x, lag=0), "lag must be at least 1"),
        (lambda x: transfer_entropy(x, x, history="long"), "history must be an integer"),
        (lambda x: transfer_entropy(x, x, history=10**9), "history must be from 1 to 256"),
        (lambda x: transfer_entropy(x, x, delay=10**30, history=2), "but there are only 50"),
        (lambda x: active_storage(cx.trials(x[:3], x[:2]), history=3), "the longest trial has only 3"),
        (lambda x: active_storage([1, None] * 9, history=1, nan_policy="omit"), "is a gap, or needs one"),
        (lambda x: mi_function(x, 5), "lags must be a sequence"),
        (lambda x: mi_function(x, [0.5]), "each of lags must be an integer"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(np.arange(50) % 3)
