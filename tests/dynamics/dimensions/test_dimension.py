import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.spatial.distance import cdist

import cxkit as cx
from cxkit import dynamics


@given(st.integers(0, 10**6), st.integers(1, 3), st.integers(1, 3), st.integers(0, 5), st.booleans())
def test_correlation_sum_by_brute_force(seed, m, delay, theiler, chebyshev):
    rng, metric = np.random.default_rng(seed), "chebyshev" if chebyshev else "euclidean"
    parts = np.where(rng.random((2, 40)) < 0.05, np.nan, rng.integers(6, size=(2, 40)))
    span = (m - 1) * delay + 1
    rows = [(1000 * j + i, *x[i : i + span : delay]) for j, x in enumerate(parts) for i in range(41 - span)]
    times, points = np.split(np.array([row for row in rows if not np.isnan(row).any()]), [1], axis=1)
    distances, radii = cdist(points, points, metric)[times - times.T > theiler], [2, 0, 1.5, 9]
    options = {"dimension": m, "delay": delay, "theiler": theiler, "metric": metric, "nan_policy": "omit"}
    found = dynamics.correlation_sum(cx.trials(*parts), radii, **options)
    assert found == pytest.approx([np.mean(distances <= r) for r in radii])


def test_automatic_window_leaves_out_pairs_that_merely_follow_each_other():
    x = np.convolve(np.random.default_rng(0).normal(size=4000), np.hanning(100))
    automatic, none = (
        dynamics.correlation_sum(x, 0.3 * x.std(), dimension=6, delay=40, theiler=window) for window in (None, 0)
    )
    assert none > 5 * automatic


@pytest.mark.parametrize("n", [3000, 20_000])
def test_henon(henon, n, ax):
    result = dynamics.correlation_dimension(1e3 * henon[:n] + 5e6)
    assert result.value == pytest.approx(1.21, abs=0.08)
    assert result.interval[0] < 1.21 < result.interval[1]
    radii, sums = result.curve
    inside = (radii >= result.fit_range[0]) & (radii <= result.fit_range[1])
    assert np.polyfit(np.log(radii[inside]), np.log(sums[inside]), 1)[0] == pytest.approx(result.value, abs=0.05)
    options = {"dimension": result.dimension, "theiler": result.theiler}
    assert sums[inside] == pytest.approx(dynamics.correlation_sum(1e3 * henon[:n], radii[inside], **options), rel=0.05)
    assert len(result.plot(ax).lines) == len(result.curves)


def test_lorenz(lorenz):
    x = lorenz[:, 0]
    for data in (x, x[:20_000], x[::10], (100 * x).astype(np.int16), lorenz, cx.trials(*x.reshape(10, -1))):
        assert dynamics.correlation_dimension(data).value == pytest.approx(2.05, abs=0.08)


def test_laser(laser):
    assert 2.0 <= dynamics.correlation_dimension(laser).value <= 2.4


def test_lines_and_rings():
    assert dynamics.correlation_dimension(dynamics.logistic(5000, rng=0)).value == pytest.approx(1, abs=0.08)
    assert dynamics.correlation_dimension(np.sin(np.arange(10_000) / 7.3)).value == pytest.approx(1, abs=0.08)
    assert dynamics.correlation_dimension(dynamics.logistic(5000, r=3.55, rng=0)).value is None


def test_noise_has_no_dimension(noise, ax):
    for seed, distort in enumerate([np.array, np.exp, np.round, lambda x: np.tanh(3 * x), lambda x: x**3]):
        for n in (1500, 6000):
            result = dynamics.correlation_dimension(distort(noise(n, seed)))
            assert result.value is None
    assert result.plot(ax).get_title("left")


def test_noise_has_no_dimension_in_a_fixed_embedding():
    assert dynamics.correlation_dimension(np.random.default_rng(0).random(5000), dimension=2).value is None


def test_short_series_is_refused(henon):
    assert "needs 3" in dynamics.correlation_dimension(henon[:250]).reason


def test_long_series_reports_its_bound():
    result = dynamics.correlation_dimension(dynamics.henon(300_000, rng=0)[:, 0])
    assert result.value == pytest.approx(1.21, abs=0.03)
    assert result.n_used == 50_000


@pytest.mark.parametrize("q", [0, 1, 2, 3])
def test_generalized_dimensions_of_a_weighted_cantor_set(q):
    x = lfilter([1], [1, -1 / 3], np.random.default_rng(0).random(30_000) < 0.3)
    weights = np.array([0.3, 0.7])
    entropy = -weights @ np.log(weights) if q == 1 else math.log(np.sum(weights**q)) / (1 - q)
    result = dynamics.generalized_dimension(x[50:], q, dimension=1)
    assert result.value == pytest.approx(entropy / math.log(3), abs=0.05)


def test_correlation_entropy(henon, ax):
    assert dynamics.correlation_entropy(dynamics.logistic(5000, rng=0)).value == pytest.approx(1, rel=0.07)
    result = dynamics.correlation_entropy(henon[:10_000], base=math.e)
    assert result.value == pytest.approx(0.325, abs=0.03)  # Grassberger and Procaccia
    result.plot(ax)
    assert dynamics.correlation_entropy(np.sin(np.arange(3000) / 7.3)).value is None
    assert dynamics.correlation_entropy(np.random.default_rng(0).normal(size=3000)).value is None


@pytest.mark.parametrize("name", ["lyapunov", "correlation_dimension", "correlation_entropy"])
def test_invariants_are_estimates_with_a_confidence_level(name):
    x = cx.dynamics.henon(1200, rng=0)[:, 0]
    usual, narrow = (getattr(cx.dynamics, name)(x, confidence_level=level) for level in (0.95, 0.6827))
    assert isinstance(usual, cx.Estimate)
    assert float(usual) == float(narrow)
    assert np.ptp(usual.interval) / np.ptp(narrow.interval) == pytest.approx(1.96, abs=0.001)
