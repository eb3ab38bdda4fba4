import brute_force
import numpy as np
import pytest
from hypothesis import given, settings

import cxkit as cx
from cxkit.symbolic import Machine, causal_states, markov_chain, processes, vlmm


def fits(truth, n, samples):
    return [causal_states(truth.sample(n, rng=seed)) for seed in range(samples)]


@pytest.mark.parametrize(
    ("process", "n", "samples", "share"),
    [
        (processes.coin, 100, 100, 0.97),
        (processes.coin, 10**4, 100, 0.97),
        (processes.coin, 10**6, 10, 1),
        (processes.golden_mean, 1000, 50, 1),
        (processes.foulkes, 1000, 100, 0.9),
        (processes.foulkes, 10**5, 20, 0.9),
        (processes.foulkes, 10**7, 3, 1),
        (processes.rrxor, 1000, 100, 0.9),
        (processes.rrxor, 10**6, 5, 1),
        (processes.refractory_neuron, 200_000, 5, 1),
    ],
)
def test_number_of_states(process, n, samples, share):
    truth = process()
    assert np.mean([fit.n_states == truth.n_states for fit in fits(truth, n, samples)]) >= share


@pytest.mark.parametrize(
    ("process", "n", "most"),
    [
        (processes.even, 100, 0.3),
        (processes.even, 1000, 0.08),
        (processes.even, 10**4, 0.024),
        (processes.foulkes, 1000, 0.19),
    ],
)
def test_error_in_the_law_of_words(process, n, most):
    assert np.mean([brute_force.word_error(fit, process()) for fit in fits(process(), n, 300)]) <= most


def test_random_machines_against_the_oracle():
    rng, right, errors = np.random.default_rng(0), [], []
    for _ in range(100):
        truth = processes.random_machine(rng.integers(3, 13), rng.integers(2, 5), rng=rng)
        x = truth.sample(30_000, rng=rng)
        states, counts = truth.states(x)[:-1], np.full(truth.next_state.shape, 1e-9)
        np.add.at(counts, (states[states >= 0], x[1:][states >= 0]), 1)
        fit, oracle = causal_states(x), Machine(truth.next_state, counts / counts.sum(axis=1, keepdims=True))
        right.append(fit.n_states == truth.n_states)
        errors.append([brute_force.word_error(machine, truth) for machine in (fit, oracle)])
    ours, oracles = np.mean(errors, axis=0)
    assert np.mean(right) >= 0.95
    assert ours <= 1.1 * oracles


@pytest.mark.parametrize("process", [processes.even, processes.rrxor, processes.foulkes])
@pytest.mark.parametrize(("count", "length"), [(4, 1500), (400, 20)])
def test_trials(process, count, length):
    truth, rng = process(), np.random.default_rng(0)
    fit = causal_states(cx.trials(*(truth.sample(length, rng=rng) for _ in range(count))))
    assert fit.n_states == truth.n_states
    assert (fit.next_state >= 0).sum() == (truth.next_state >= 0).sum()
    assert fit.entropy_rate == pytest.approx(truth.entropy_rate, abs=0.02)


@pytest.mark.parametrize(
    ("k", "n"), [(1, 50), (6, 100), (50, 100), (200, 2000), (200, 100_000), (1000, 2000), (65_536, 10**5)]
)
def test_independent_symbols_have_one_state_in_any_alphabet(k, n):
    assert causal_states(np.random.default_rng(0).integers(k, size=n)).n_states == 1


@pytest.mark.parametrize("period", [2, 7, 100])
def test_a_cycle_has_a_state_for_each_phase(period):
    pattern = np.append([0, 1], np.random.default_rng(period).integers(3, size=period - 2))
    machine = causal_states(np.tile(pattern, 60))
    assert (machine.n_states, machine.entropy_rate) == (period, 0)
    assert machine.excess_entropy == pytest.approx(np.log2(period))


def test_contexts_that_agree_become_one_state():
    truth = Machine([[0, 1], [2, 1], [0, 0]], [[0.6, 0.4], [0.3, 0.7], [0.9, 0.1]])
    order_two = Machine([[0, 1], [2, 0], [0, 1]], [[0.7, 0.3], [0.3, 0.7], [0.5, 0.5]])
    assert [fit.n_states for machine in (truth, order_two) for fit in fits(machine, 100_000, 3)] == [3] * 6


def test_long_data_reveal_what_a_part_cannot():
    faint = Machine([[0, 1], [0, 1]], [[0.503, 0.497], [0.497, 0.503]])
    x = faint.sample(3_000_000, rng=0)
    assert (causal_states(x[:65_536]).n_states, causal_states(x).n_states) == (1, 2)


def test_a_symbol_outside_the_part_searched_is_counted():
    x = processes.even().sample(10**6, rng=0)
    x[100_000 + np.argmin(x[100_000:])] = 2
    machine = causal_states(x)
    assert machine.n_states == 2
    assert machine.evidence.counts.sum(axis=0)[2] == 1


def test_trials_that_end_in_a_last_symbol_start_again():
    machine = causal_states(cx.trials(*["abcde"] * 200))
    assert (machine.n_states, machine.entropy_rate) == (5, 0)
    assert "Nothing ever follows e" in machine.notes[0]


def test_a_large_machine_predicts_with_its_tree_and_keeps_it(tmp_path):
    x = np.tile(np.random.default_rng(0).integers(4, size=500), 40)
    causal_states(x).save(tmp_path / "m.json")
    machine = Machine.load(tmp_path / "m.json")
    assert machine.n_states == 500
    assert not any("leaves out" in note for note in machine.notes)
    assert machine.surprisal(np.delete(x, 1000))[1020:].max() < 0.1
    assert machine.predict_proba(x[:77]).argmax() == x[77]
    assert machine.evidence.tree is not None


@settings(max_examples=150)
@given(brute_force.recordings())
def test_any_data_give_a_usable_machine(trials):
    data = cx.trials(*trials)
    machine = causal_states(data)
    assert machine.occupancy.min() > 0
    assert machine.minimize().n_states == machine.n_states
    assert np.isfinite(machine.log_likelihood(data))
    assert np.array_equal(causal_states(data).probabilities, machine.probabilities)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("symbols/bnrf1_eb.txt", {}),
        ("symbols/lambda_phage.fa", {}),
        ("symbols/pewee.txt", {}),
        *((f"symbols/grasshopper_spikes_{i}.txt", {"bin": width}) for i in (1, 2) for width in (500, 1000, 2000)),
        ("symbols/oz_rain.txt", {}),
        ("series/seattle_weather.csv", {"column": "weather"}),
    ],
)
def test_predicts_real_data_as_well_as_the_baselines(data, name, options):
    x = cx.read(data / name, **options).data
    x = np.digitize(x, [0.5, 18.5, 50.1]) if "rain" in name else x
    past, rest = np.split(x, [len(x) * 4 // 5])
    ours, *others = (fit(past).surprisal(rest).mean() for fit in (causal_states, vlmm, markov_chain))
    assert ours <= 1.02 * min(others) + 0.02
