import brute_force
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import cxkit as cx
from cx_ext.symbolic.cssr import two_sample_p_value
from cxkit.symbolic import cssr, processes


@pytest.mark.parametrize("test", ["ks", "chi2"])
@pytest.mark.parametrize(
    ("process", "n", "length"),
    [
        (processes.even, 10**4, 3),
        (processes.foulkes, 10**5, 4),
        (processes.golden_mean, 1000, 1),
        (processes.refractory_neuron, 200_000, 20),
    ],
)
def test_finds_the_published_examples(process, n, length, test):
    truth = process()
    fits = [cssr(truth.sample(n, rng=seed), length, test=test) for seed in range(10)]
    assert sum(fit.n_states == truth.n_states for fit in fits) >= 9
    assert np.median([brute_force.word_error(fit, truth) for fit in fits]) < 7 / n**0.5  # the oracle gets up to 6


def test_matches_the_papers_table_for_the_even_process():
    fits = [cssr(processes.even().sample(1000, rng=seed), 3) for seed in range(200)]
    assert np.mean([fit.n_states for fit in fits]) == pytest.approx(2.2, abs=0.15)
    assert np.mean([brute_force.word_error(fit, processes.even()) for fit in fits]) == pytest.approx(0.19, abs=0.06)


@pytest.mark.parametrize("test", ["ks", "chi2"])
@pytest.mark.parametrize("length", [1, 5, 10, 70])
def test_a_coin_has_one_state_at_any_length(length, test):
    assert all(cssr(processes.coin().sample(10_000, rng=seed), length, test=test).n_states == 1 for seed in range(5))


@given(st.lists(st.tuples(st.integers(1, 300), st.integers(1, 300)), min_size=2, max_size=9))
def test_p_values_equal_scipys(columns):
    table = np.array(columns).T
    x, y = (np.append(row, row.sum()) for row in table)
    assert two_sample_p_value(x, y, True) == pytest.approx(stats.chi2_contingency(table, correction=False).pvalue)
    size = (x[-1] * y[-1] / (x[-1] + y[-1])) ** 0.5
    distance = np.abs(np.cumsum(table[0] / x[-1] - table[1] / y[-1])).max()
    assert two_sample_p_value(x, y, False) == pytest.approx(special.kolmogorov((size + 0.12 + 0.11 / size) * distance))


def test_trials_are_not_joined():
    machine = cssr(cx.trials(*["0101010101010"] * 200), 2)
    assert (machine.n_states, machine.entropy_rate) == (2, 0)


@given(brute_force.recordings(), st.integers(1, 8), st.sampled_from([0.001, 0.5]))
def test_any_data_give_a_recurrent_machine(trials, length, alpha):
    data = cx.trials(*trials, trials[0][:1] * 9)
    machine = cssr(data, length, alpha=alpha)
    assert machine.stationary.min() > 0
    assert np.isfinite(machine.log_likelihood(data))


@pytest.mark.parametrize(
    ("length", "options", "message"),
    [(0, {}, "from 1 to 256"), (4, {}, "only 4"), (2, {"alpha": 1}, "below 1"), (2, {"test": "g"}, "test must be")],
)
def test_bad_options(length, options, message):
    with pytest.raises(ValueError, match=message):
        cssr("0110", length, **options)
