import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from scipy.stats import entropy

import cxkit as cx
from cxkit import dynamics


def recordings(seed):
    """Two trials, with ties and gaps."""
    rng = np.random.default_rng(seed)
    return np.where(rng.random((2, 600)) < 0.02, np.nan, rng.integers(5, size=(2, 600)))


def windows(parts, size, delay):
    spans = np.lib.stride_tricks.sliding_window_view(parts, (size - 1) * delay + 1, axis=1)
    rows = spans[..., ::delay].reshape(-1, size)
    return rows[~np.isnan(rows).any(axis=1)]


@given(st.integers(0, 10**6), st.integers(1, 3), st.integers(1, 2), st.sampled_from([0.2, 1.0]))
def test_sample_entropy_by_brute_force(seed, m, delay, r):
    parts = recordings(seed)[:, :120]
    rows, radius = windows(parts, m + 1, delay), r * np.nanstd(parts)
    shorter, longer = (np.sum(pdist(rows[:, :d], "chebyshev") <= radius) for d in (m, m + 1))
    found = dynamics.sample_entropy(cx.trials(*parts), m, r, delay=delay, nan_policy="omit")
    assert found == pytest.approx(math.log(shorter / longer))


def test_white_noise_at_each_scale():
    x = np.random.default_rng(0).normal(size=30_000)
    assert dynamics.sample_entropy(x) == pytest.approx(-math.log(math.erf(0.1)), abs=0.02)
    expected = [-math.log(math.erf(0.075 * math.sqrt(scale))) for scale in (1, 2, 9)]
    assert dynamics.multiscale_entropy(x, [1, 2, 9]) == pytest.approx(expected, abs=0.04)


def test_no_matches_give_no_number():
    with pytest.raises(ValueError, match="no estimate"):
        dynamics.sample_entropy([1, 5, 2, 9, 4, 7])
    assert np.isnan(dynamics.multiscale_entropy([1, 5, 2, 9, 4, 7], [1, 4, 100])).all()
    assert dynamics.sample_entropy(np.full(20, 0.1)) == 0


@given(st.integers(0, 10**6), st.sampled_from([2, 3, 4, 6, 9, 18]), st.integers(1, 3))
def test_permutation_entropy_by_brute_force(seed, order, delay):
    parts = recordings(seed)
    counts = Counter(map(bytes, windows(parts, order, delay).argsort(kind="stable")))
    found = dynamics.permutation_entropy(cx.trials(*np.ma.masked_invalid(parts)), order, delay=delay)
    assert found == pytest.approx(entropy(list(counts.values()), base=2))


def test_permutation_entropy_at_its_ends():
    assert dynamics.permutation_entropy(range(100)) == 0
    noise = np.random.default_rng(0).random(10**5)
    assert dynamics.permutation_entropy(noise, 4, normalize=True) == pytest.approx(1, abs=1e-3)


@given(st.text("abc", min_size=1, max_size=80))
def test_lempel_ziv_by_its_definition(text):
    start = phrases = 0
    while start < len(text):
        stop = start + 1
        while stop < len(text) and text[start:stop] in text[: stop - 1]:
            stop += 1
        start, phrases = stop, phrases + 1
    assert dynamics.lempel_ziv(text) == phrases


def test_lempel_ziv_of_trials_and_coins():
    assert dynamics.lempel_ziv(cx.trials("aaaa", "aaaa")) == dynamics.lempel_ziv("aaaaaaaa") + 1
    spins = 2 * np.random.default_rng(0).integers(2, size=10**5) - 1
    assert dynamics.lempel_ziv(spins, normalize=True) == pytest.approx(1, abs=0.03)
    with pytest.raises(ValueError, match="measurements"):
        dynamics.lempel_ziv(np.linspace(0, 1, 500))
