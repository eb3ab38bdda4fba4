import tracemalloc
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import entropy

import cxkit as cx
from cxkit import dynamics


def runs(lines):
    return np.array([len(list(run)) for line in lines for value, run in groupby(line) if value], int)


@given(st.integers(0, 10**6), st.integers(1, 3), st.integers(0, 3), st.sampled_from(["euclidean", "chebyshev"]))
def test_against_the_whole_matrix(seed, m, theiler, metric):
    rng = np.random.default_rng(seed)
    x = np.where(rng.random(50) < 0.05, np.nan, rng.integers(4, size=50))
    points = np.lib.stride_tricks.sliding_window_view(x, m)
    whole, steps = ~np.isnan(points).any(axis=1), np.arange(len(points))
    counted = np.outer(whole, whole) & (abs(steps - steps[:, None]) > theiler)
    plot = (cdist(points, points, metric) <= 1) & np.outer(whole, whole)
    matrix = plot & counted
    diagonals, verticals = runs(matrix.diagonal(k) for k in steps), runs(plot)
    found = dynamics.recurrence(x, dimension=m, radius=1, theiler=theiler, metric=metric, nan_policy="omit")
    assert found.diagonals.tolist() == np.bincount(diagonals).tolist()
    assert found.verticals.tolist() == np.bincount(verticals).tolist()
    assert found.rate == pytest.approx(matrix.sum() / counted.sum())
    long = diagonals[diagonals > 1]
    assert found.determinism == pytest.approx(long.sum() / diagonals.sum())
    assert found.laminarity == pytest.approx(verticals[verticals > 1].sum() / verticals.sum())
    assert (found.longest_diagonal, found.longest_vertical) == (diagonals.max(), verticals.max())
    if len(long):
        assert (found.mean_diagonal, found.entropy) == pytest.approx((long.mean(), entropy(np.bincount(long), base=2)))


@pytest.mark.parametrize("stay", [2, 3, 10])
def test_trapping_time_is_the_length_of_a_stay(stay):
    found = dynamics.recurrence(np.repeat(np.arange(30.0), stay), radius=0.5)
    assert (found.laminarity, found.trapping_time, found.longest_vertical) == (1, stay, stay)


def test_lines_end_with_their_trial():
    assert dynamics.recurrence(cx.trials(*[range(5)] * 3), radius=0).longest_diagonal == 5


def test_white_noise_in_little_memory(ax):
    x = np.random.default_rng(0).random(25_000)
    tracemalloc.start()
    found = dynamics.recurrence(x, rate=0.02)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6
    assert found.n_used == 20_000
    assert (found.rate, found.determinism) == pytest.approx((0.02, 1 - 0.98**2), rel=0.05)
    assert found.picture.mean() == pytest.approx(found.rate, rel=0.02)
    assert found.plot(ax).images
