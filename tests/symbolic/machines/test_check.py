from dataclasses import replace

import numpy as np
import pytest

from cxkit.symbolic import causal_states, cssr, processes


@pytest.mark.parametrize("fitted", [False, True])
def test_both_tests_hold_their_level(fitted):
    truth, rejected = processes.even(), []
    for seed in range(300):
        x = truth.sample(1500, rng=seed)
        check = (causal_states(x) if fitted else truth).check(x, n_resamples=19, rng=seed + 1000)
        rejected.append([check.fit.pvalue <= 0.05, check.halves.pvalue <= 0.05])
    assert np.mean(rejected, axis=0) == pytest.approx([0.05, 0.05], abs=0.035)


def test_the_level_holds_for_sparse_data_longer_than_the_replicates(monkeypatch):
    monkeypatch.setattr("cxkit.symbolic._machines.check.MOST_SIMULATED", 10_000)
    truth = processes.refractory_neuron(0.01, 5)
    checks = [truth.check(truth.sample(60_000, rng=seed), n_resamples=19, rng=seed + 1000) for seed in range(100)]
    assert np.mean([check.pvalue <= 0.05 for check in checks]) <= 0.1


def test_a_true_model_passes_on_its_own_data_and_on_new():
    x, y = (processes.foulkes().sample(n, rng=seed) for seed, n in enumerate((20_000, 400_000)))
    machine = causal_states(x)
    assert machine.check(x).notes == machine.check(y).notes == ()
    assert "settled" in repr(machine.check(x))


@pytest.mark.parametrize(
    ("model", "source"),
    [
        (processes.coin(), processes.coin(0.55)),
        (processes.coin(), processes.rrxor()),
        (processes.even(), processes.golden_mean()),
        (cssr(processes.foulkes().sample(5000, rng=0), 2), processes.foulkes()),
        (causal_states(processes.even().sample(5000, rng=0)), processes.even(0.6)),
        (causal_states(processes.coin().sample(5000, rng=0)), processes.random_machine(1, 3, rng=0)),
    ],
)
def test_a_wrong_model_is_rejected(model, source):
    check = model.check(source.sample(5000, rng=1))
    assert check.pvalue == 1 / 200
    assert "does not fit" in check.notes[0]


@pytest.mark.parametrize("data", [[1] * 5000, "ACGT" * 1000])
def test_data_that_never_reveal_the_state_do_not_pass(data):
    assert not causal_states(processes.even().sample(5000, rng=0)).check(data).fits


def test_infinitely_many_states_keep_growing():
    rng = np.random.default_rng(0)
    noisy_switch = np.cumsum(rng.random(100_000) < 0.05) % 2 ^ (rng.random(100_000) < 0.2)
    check = causal_states(noisy_switch).check(noisy_switch)
    assert check.growing
    assert any("lower bound" in note for note in check.notes)


@pytest.mark.parametrize(
    ("first", "second"),
    [(processes.coin(0.45), processes.coin(0.55)), (processes.even(), processes.golden_mean())],
)
def test_halves_that_differ(first, second):
    x = np.concatenate((first.sample(3000, rng=0), second.sample(3000, rng=1)))
    assert causal_states(x).check(x).halves_differ


@pytest.mark.parametrize(("counts", "growing"), [((1, 2, 2), False), ((52, 35, 38), False), ((3, 3, 5), True)])
def test_growth_needs_more_states_than_any_part_shows(counts, growing):
    check = processes.coin().check([0, 1] * 20)
    assert replace(check, state_counts=dict(zip((100, 400, 800), counts, strict=True))).growing == growing
