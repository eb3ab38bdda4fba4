from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cxkit as cx
from cxkit.symbolic import causal_states, symbolize

X = [0, 10, 4, 4, 9, 1]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"n_symbols": 3}, [0, 2, 1, 1, 2, 0]),
        ({"thresholds": 4}, [0, 1, 0, 0, 1, 0]),
        ({"method": "threshold", "thresholds": [0.5, 9]}, [0, 2, 1, 1, 1, 1]),
        ({"method": "width", "n_symbols": 5}, [0, 4, 2, 2, 4, 0]),
        ({"method": "jump"}, [1, 0, 0, 1, 0]),
        ({"method": "jump", "thresholds": [-1, 1]}, [2, 0, 1, 2, 0]),
        ({"method": "jump", "delay": 2, "n_symbols": 2}, [1, 0, 1, 0]),
        ({"period": 8}, [0, 1, 2, 2, 1, 1]),
        ({"order": 2}, [0, 1, 0, 0, 1]),
    ],
)
def test_each_method(options, expected):
    assert symbolize(X, **options).tolist() == expected


def test_sectors_wrap_around_north():
    assert symbolize([350, 10, -10, 44.9, 45, 725, 270], method="sector").tolist() == [0, 0, 0, 0, 1, 0, 3]


def test_patterns_are_numbered_in_dictionary_order():
    assert [symbolize(ranks, order=4)[0] for ranks in permutations(range(4))] == list(range(24))


@given(st.lists(st.integers(0, 9), min_size=1, max_size=60), st.integers(2, 6))
def test_quantiles_keep_order_and_ties_and_waste_no_symbol(values, k):
    symbols = symbolize(values, n_symbols=k)
    assert set(symbols) == set(range(min(k, len(set(values)))))
    assert len(set(zip(values, symbols, strict=True))) == len(set(values))
    assert (np.diff(symbols[np.argsort(values)]) >= 0).all()


def test_quantiles_share_out_what_a_large_tie_leaves():
    rain = np.append(np.zeros(700), np.arange(300) + 1)
    assert np.bincount(symbolize(rain, n_symbols=4)).tolist() == [700, 100, 100, 100]


def test_nothing_spans_a_gap_or_two_trials():
    data = cx.trials([1, 2, np.nan, 4, 3], [], [9], [5, 6])
    for method, rise in (("jump", 1), ("ordinal", 0)):
        found = symbolize(data, method=method, nan_policy="omit", **({} if rise else {"order": 2}))
        assert [part.tolist() for part in found] == [[rise, None, None, 1 - rise], [], [], [rise]]


def test_symbols_go_straight_into_causal_states():
    rng = np.random.default_rng(0)
    x = cx.symbolic.processes.golden_mean().sample(12_000, rng=rng).astype(float) + 0.05 * rng.normal(size=12_000)
    x[rng.random(len(x)) < 0.05] = np.nan
    machine = causal_states(symbolize(cx.trials(*x.reshape(40, -1)[::-1]), thresholds=0.5, nan_policy="omit"))
    assert machine.n_states == 2
    assert machine.entropy_rate == pytest.approx(2 / 3, abs=0.02)


def test_the_logistic_map_at_its_critical_point_is_a_fair_coin():
    assert causal_states(symbolize(cx.dynamics.logistic(5000, rng=0), thresholds=0.5)).n_states == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "median"}, "one of"),
        ({"method": "threshold"}, "needs thresholds"),
        ({"thresholds": [2, 1]}, "increasing"),
        ({"thresholds": 1, "n_symbols": 2}, "not both"),
        ({"method": "width", "order": 3}, "not order"),
        ({"n_symbols": 1}, "n_symbols"),
        ({"order": 19}, "order"),
        ({"order": 7}, "only 6"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        symbolize(X, **options)
