import numpy as np
import pytest

import cxkit as cx
from cxkit import dynamics


def test_vectors_respect_trials_and_gaps():
    data = cx.trials([1, 2, 3, 4], [5, 6], [7, None, 9, 10, 11])
    assert dynamics.embed(data, 2, 2, nan_policy="omit").tolist() == [[1, 3], [2, 4], [7, 9], [9, 11]]
    assert dynamics.embed([[1, 2], [3, 4], [5, 6]], 2).tolist() == [[1, 2, 3, 4], [3, 4, 5, 6]]


def test_oversized_embeddings_are_refused():
    with pytest.raises(ValueError, match="past the limit"):
        dynamics.embed(np.zeros(200_000), 100_000)
    with pytest.raises(ValueError, match="0 delay vectors"):
        dynamics.embed([1, 2, 3], 2, 3)


def test_delays(henon, lorenz, ax):
    assert dynamics.choose_delay(henon).delay == 1
    assert dynamics.choose_delay(np.random.default_rng(0).normal(size=3000)).delay == 1
    assert dynamics.choose_delay(np.sin(np.arange(20_000) / 7.3)).delay == pytest.approx(7.3 * np.pi / 2, abs=2)
    for n in (5000, 10_000, 50_000):
        result = dynamics.choose_delay(lorenz[:n, 0])
        assert 14 <= result.delay <= 20
    result.plot(ax)


def test_delay_of_the_laser(laser):
    assert dynamics.choose_delay(laser).delay == 2


def test_delay_from_the_autocorrelation():
    result = dynamics.choose_delay(np.sin(np.arange(20_000) / 50), method="autocorrelation")
    assert result.delay == np.ceil(50 * np.arccos(1 / np.e))


@pytest.mark.parametrize("choose", [dynamics.false_neighbors, dynamics.description_length])
def test_dimensions_of_known_systems(choose, henon, lorenz, ax):
    assert choose(dynamics.logistic(2000, rng=0)).dimension == 1
    assert choose(henon[:3000]).dimension == 2
    result = choose(lorenz[:10_000, 0])
    assert result.dimension == 3
    result.plot(ax)


def test_noise_has_no_embedding(noise):
    assert dynamics.false_neighbors(noise(2000, 0)).dimension is None
    assert dynamics.false_neighbors(noise(2000, 1).round(1)).dimension is None


def test_white_noise_needs_the_second_criterion():
    white = np.random.default_rng(0).normal(size=2000)
    assert dynamics.false_neighbors(white, size=1e9).dimension is not None
    assert dynamics.description_length(white).dimension is None
