import pickle

import numpy as np
import pytest

import cxkit as cx
from cxkit.inference import Model, Significance, bootstrap, goodness_of_fit, simulate
from cxkit.symbolic import markov_chain, processes


def repeats(x):
    return np.mean(x[1:] == x[:-1])


def test_sequence_models_meet_the_protocol():
    assert isinstance(processes.even(), Model)
    assert isinstance(markov_chain("abab"), Model)


def test_the_test_holds_its_level_and_has_power():
    coin = processes.coin()

    def pvalue(source, seed):
        return goodness_of_fit(source.sample(300, rng=seed), repeats, model=coin, n_resamples=39, rng=seed + 999).pvalue

    assert 0.02 <= np.mean([pvalue(coin, seed) <= 0.05 for seed in range(400)]) <= 0.08
    assert pvalue(processes.coin(0.8), 0) == 1 / 40


def test_the_interval_covers():
    def covers(seed):
        x = processes.coin(0.3).sample(300, rng=seed)
        low, high = bootstrap(x, np.mean, model=markov_chain(x, 0), n_resamples=99, rng=seed).interval
        return low <= 0.3 <= high

    assert 0.92 <= np.mean([covers(seed) for seed in range(200)]) <= 0.995


def test_replicates_are_independent_and_have_the_shape_of_the_data():
    assert len(set(simulate(processes.coin(), lambda x: x @ 2 ** np.arange(40), 40, n_resamples=50, rng=0))) == 50
    result = bootstrap(cx.trials("01", "011"), lambda t: len(t[1]), model=processes.coin(), n_resamples=5)
    assert result.replicates.tolist() == [3] * 5


def test_result_counts_ties_pickles_and_plots(ax):
    result = pickle.loads(pickle.dumps(Significance(0.1 + 0.2, np.array([0.3, 0.1, 0.5]))))
    assert result.pvalue == 3 / 4
    assert result.plot(ax).lines[0].get_xdata()[0] == result.statistic
    with pytest.raises(ValueError, match="NaN"):
        Significance(np.nan, np.zeros(3))
