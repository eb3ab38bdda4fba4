import pickle

import numpy as np
import pytest
from orbits import MAPS, henon, orbit

import cxkit as cx
from cxkit.symbolic import generating_partition, topological_entropy

LOGISTIC = MAPS["logistic"][0]


@pytest.mark.parametrize("n", [100, 300, 1000, 10_000])
def test_logistic_map_is_cut_at_one_half(n):
    for seed in range(4):
        assert generating_partition(orbit(LOGISTIC, n, seed), 2).thresholds == pytest.approx([0.5], abs=0.01)


@pytest.mark.parametrize("name", MAPS)
def test_maps_of_the_line_are_cut_where_they_fold(name):
    step, cuts = MAPS[name]
    partition = generating_partition(orbit(step, 3000, 1), len(cuts) + 1)
    assert partition.thresholds == pytest.approx(cuts, abs=0.003)
    assert partition.generating


def test_noise_units_rounding_trials_and_gaps():
    x = orbit(LOGISTIC, 4000, 2)
    noisy, gappy = x + np.random.default_rng(0).normal(0, 0.01, len(x)), np.where(np.arange(4000) % 97, x, np.nan)
    for data in (noisy, x.round(2), gappy, np.insert(x, 500, 1e9), cx.trials(*x.reshape(-1, 20)[::-1])):
        assert generating_partition(data, 2, nan_policy="omit").thresholds == pytest.approx([0.5], abs=0.01)
    assert generating_partition(-1e200 * x, 2).thresholds == pytest.approx([-0.5e200])


@pytest.mark.parametrize("view", [[1, 0], [[1, 0], [0, 1]], [[0.8, 0.6], [-0.6, 0.8]]])
def test_henon_partition_has_the_published_entropy_on_new_data(view):
    partition = pickle.loads(pickle.dumps(generating_partition(henon(5000, 0) @ view, 2)))
    assert partition.generating
    assert topological_entropy(partition(henon(30_000, 1) @ view), base=np.e).value == pytest.approx(0.4651, abs=0.01)


def test_noise_and_too_few_symbols_are_not_generating():
    for x in (np.random.default_rng(0).normal(size=2000), orbit(MAPS["cubic"][0], 2000, 0)):
        assert "not generating" in repr(generating_partition(x, 2))


def test_new_data_keep_their_shape(ax):
    partition = generating_partition(orbit(LOGISTIC, 500, 0), 2)
    symbols = partition(cx.trials([0.1, 0.9], [np.nan, 7.0]), nan_policy="omit")
    assert [trial.tolist() for trial in symbols] == [[0, 1], [None, 1]]
    assert len(partition.plot(ax).lines) == 3
    with pytest.raises(ValueError, match="2 columns"):
        partition(np.ones((9, 2)))


@pytest.mark.parametrize(
    ("x", "message"), [([1.0] * 99, "constant"), (range(20), "need 50"), ([1, np.inf], "position")]
)
def test_bad_input(x, message):
    with pytest.raises(ValueError, match=message):
        generating_partition(x, 2)
