import math
from itertools import product

import numpy as np
import pytest

import cxkit as cx
from cxkit.complexity import excess_entropy
from cxkit.symbolic import Machine, processes


def word_entropy(machine, length):
    law = np.array([machine.word_probability(word) for word in product(machine.alphabet, repeat=length)])
    return -law[law > 0] @ np.log2(law[law > 0])


@pytest.mark.parametrize("machine", [processes.even(), processes.rrxor(), processes.random_machine(4, 2, rng=1)])
def test_a_machine_has_the_curve_of_its_words(machine):
    entropies = np.array([0, *(word_entropy(machine, length) for length in range(1, 8))])
    expected = entropies[1:] - np.arange(1, 8) * np.diff(entropies)
    found = excess_entropy(machine)
    assert found.curve[:7] == pytest.approx(expected, abs=1e-9)
    assert found.by_distance.sum() == pytest.approx(machine.excess_entropy, abs=1e-3)
    assert excess_entropy(machine, length=5).value == pytest.approx(expected[4])
    counted = excess_entropy(machine.sample(20_000, rng=0), length=5)
    assert counted.interval[0] < expected[4] < counted.interval[1] < expected[4] + 0.1


def test_the_split_finds_the_distance_that_matters():
    flips = np.random.default_rng(0).random((4000, 3)) < 0.1
    found = excess_entropy((np.cumsum(flips, axis=0) % 2).ravel())
    exact = 3 * (1 + 0.1 * math.log2(0.1) + 0.9 * math.log2(0.9))
    assert found.distances[:3].tolist() == [1, 2, 3]
    assert found.by_distance[:3] == pytest.approx([0, 0, exact], abs=0.06)


@pytest.mark.parametrize(("k", "n"), [(1, 50), (2, 30), (2, 20_000), (6, 200), (50, 3000), (5000, 2000)])
def test_coins_have_none(k, n):
    found = excess_entropy(np.random.default_rng(0).integers(k, size=n))
    assert (found.value, found.interval[0], found.converged) == (0, 0, True)


@pytest.mark.parametrize("pattern", [[0, 1], [0, 0, 1, 0, 1, 1, 1], [0] * 699 + [1], list(range(300))])
def test_a_period_is_exact_however_long(pattern):
    x = np.resize(pattern, 5 * len(pattern) + 21)
    for data in (x, cx.trials(x[1:], x[: len(x) // 2])):
        found = excess_entropy(data, base=math.e)
        assert found.converged
        assert (found.value, found.curve[-1]) == pytest.approx([math.log(len(pattern))] * 2)


@pytest.mark.parametrize("name", ["golden_mean", "even", "foulkes", "rrxor", "refractory_neuron"])
def test_intervals_cover_known_processes(name):
    machine = getattr(processes, name)()
    found = [excess_entropy(machine.sample(4000, rng=seed)) for seed in range(4)]
    assert all(one.converged for one in found)
    assert sum(one.interval[0] <= machine.excess_entropy <= one.interval[1] for one in found) >= 3
    assert np.mean([one.value for one in found]) == pytest.approx(machine.excess_entropy, abs=0.03)


def test_many_parameters_do_not_inflate_it():
    chain = Machine(np.tile(np.arange(20), (20, 1)), np.random.default_rng(0).dirichlet(np.ones(20), 20))
    values = [excess_entropy(chain.sample(4000, rng=seed)).value for seed in range(3)]
    assert np.mean(values) == pytest.approx(chain.excess_entropy, abs=0.03)  # the plain estimate is 0.07 too high


def test_structure_too_faint_to_find_is_in_the_interval():
    machine = Machine([[0, 1], [0, 1]], [[0.52, 0.48], [0.48, 0.52]])
    found = excess_entropy(machine.sample(500, rng=0))
    assert found.value == 0 < machine.excess_entropy < found.interval[1] < 0.02


@pytest.mark.parametrize("n", [500, 1500, 10_000])
def test_aperiodic_order_does_not_converge(n):
    thue_morse = [i.bit_count() % 2 for i in range(n)]
    fibonacci = np.diff(np.floor(np.arange(n + 1) * (3 - 5**0.5) / 2))
    for x in (thue_morse, fibonacci):
        found = excess_entropy(x)
        assert (found.converged, found.interval[1]) == (False, math.inf)
        assert "not converged" in repr(found)


def test_long_memory_and_short_trials_do_not_converge():
    assert "longer memory" in excess_entropy(cx.persistence.fgn(10_000, 0.9, rng=0) > 0).reason
    trials = cx.trials(*processes.rrxor().sample(4000, rng=0).reshape(-1, 4)[::2])
    assert not excess_entropy(trials).converged


def test_gaps_are_not_bridged():
    x = processes.even().sample(8000, rng=0).astype(float)
    x[::50] = np.nan
    assert excess_entropy(x, nan_policy="omit").value == pytest.approx(0.918, abs=0.02)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ("abc", {}, "too short"),
        (np.linspace(0, 1, 100), {}, "measurements"),
        (cx.trials(*"abbab" * 10), {}, "adjacent"),
        (np.random.default_rng(0).integers(2, size=200), {"length": 12}, "lower length"),
    ],
)
def test_bad_input(x, options, message):
    with pytest.raises(ValueError, match=message):
        excess_entropy(x, **options)


def test_an_adapting_neuron_does_not_converge_but_its_shuffled_intervals_do():
    rng = np.random.default_rng(0)
    intervals = 3 + rng.geometric(np.linspace(0.2, 0.08, 900))
    for gaps, converged in ((intervals, False), (rng.permutation(intervals), True)):
        assert excess_entropy(cx.bin_events(np.cumsum(gaps), 1)).converged == converged
