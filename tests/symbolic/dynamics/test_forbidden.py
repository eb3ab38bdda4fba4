import math
import pickle
from itertools import product

import numpy as np
import pytest
from orbits import MAPS, orbit
from scipy.optimize import brentq
from scipy.stats import hypergeom

import cxkit as cx
from cxkit.symbolic import Machine, forbidden_words, markov_chain, processes, topological_entropy

GOLDEN = math.log2((1 + 5**0.5) / 2)


@pytest.mark.parametrize("n", [100, 3000, 100_000])
def test_golden_mean_has_one_word(n):
    for seed in range(5):
        assert forbidden_words(processes.golden_mean().sample(n, rng=seed), 30).words == [(0, 0)]


def test_even_process_forbids_odd_runs(ax):
    found = pickle.loads(pickle.dumps(forbidden_words(processes.even().sample(50_000, rng=0), 12)))
    assert list(found) == [(0, *[1] * run, 0) for run in (1, 3, 5, 7, 9)]
    assert len(found.plot(ax).patches) == len(found.to_frame()) == 5


@pytest.mark.parametrize("seed", range(8))
def test_words_and_entropy_of_random_machines_match_brute_force(seed):
    rng = np.random.default_rng(seed)
    allowed = rng.random((3, 3)) < 0.4
    graph = rng.integers(3, size=(3, 3))
    column = rng.integers(3, size=3)
    allowed[range(3), column], graph[range(3), column] = True, [1, 2, 0]
    machine = Machine(graph, allowed / allowed.sum(axis=1, keepdims=True))
    p = machine.word_probability
    words = (word for length in (2, 3, 4) for word in product(range(3), repeat=length))
    truth = [word for word in words if not p(word) and p(word[1:]) and p(word[:-1])]
    assert forbidden_words(machine.sample(50_000, rng=rng), 4).words == truth
    paths = np.linalg.matrix_power(np.einsum("sa,sat->st", allowed, np.eye(3)[graph]), 300)
    assert topological_entropy(machine) == pytest.approx(math.log2((paths @ paths).sum() / paths.sum()) / 300)


def test_pvalue_is_fishers_times_the_words_tried():
    found = forbidden_words("ab" * 10 + "a", 2)
    assert (found.words, found.n_tried) == ([("a", "a"), ("b", "b")], 4)
    assert found.pvalues == pytest.approx(4 * hypergeom.pmf(0, 20, 10, 10))
    assert (1 - found.bounds) ** 10 == pytest.approx(0.05)


def test_chance_absences_are_not_forbidden():
    sticky = Machine(np.tile(range(4), (4, 1)), np.eye(4) * 0.992 + 0.002)
    for machine in (processes.coin(), processes.coin(0.05), sticky):
        found = [forbidden_words(machine.sample(1000, rng=seed), 15) for seed in range(40)]
        assert np.mean([bool(each) for each in found]) <= 0.05
        assert np.mean([each.n_undecided for each in found]) > 1


def test_no_word_spans_trials_or_gaps():
    assert forbidden_words(cx.trials(*["0110"] * 50), 2).words == [("0", "0")]
    assert forbidden_words([0, 1, 1, 0, None] * 50, 2, nan_policy="omit").words == [(0, 0)]
    assert not forbidden_words("aaaa", 5)


def test_entropy_of_machines():
    assert topological_entropy(processes.golden_mean(0.9)) == pytest.approx(GOLDEN)
    assert topological_entropy(processes.even()) == pytest.approx(GOLDEN)
    assert topological_entropy(processes.rrxor(), base=4) == pytest.approx(1 / 3)
    assert topological_entropy(Machine([[0, 0, 1], [1, -1, -1]], [[0.4, 0.4, 0.2], [1, 0, 0]])) == 0
    assert topological_entropy(markov_chain(processes.coin().sample(20_000, rng=0), 8)) == pytest.approx(1)
    root = brentq(lambda x: x**500 * (x - 1) - 1, 1, 1.5, xtol=1e-14)
    assert topological_entropy(processes.refractory_neuron(refractory=500)) == pytest.approx(math.log2(root))


def test_entropy_of_data(ax):
    # The orbit of the turning point gives the entropy (Milnor and Thurston 1988).
    x, signs = 0.5, [1]
    for _ in range(60):
        x = 3.92 * x * (1 - x)
        signs.append(signs[-1] * (1 if x < 0.5 else -1))
    kneading = -math.log2(brentq(np.polynomial.Polynomial(signs), 0.5, 0.6))
    for data, truth in (
        (orbit(lambda x: 3.92 * x * (1 - x), 30_000, 0) > 0.5, kneading),
        (orbit(MAPS["tent"][0], 30_000, 0) > 0.5, math.log2(1.9)),
        (processes.even().sample(5000, rng=0), GOLDEN),
        (processes.coin(0.1).sample(5000, rng=0), 1),
        ("abcab" * 100, 0),
    ):
        found = topological_entropy(data)
        assert found.value == pytest.approx(truth, abs=0.005)
        assert found.interval[0] - 1e-9 <= truth <= found.interval[1] + 1e-4  # rare words pass for forbidden
    assert len(found.plot(ax).lines) == 2


@pytest.mark.parametrize("i", [1, 2])
def test_grasshopper_neurons_are_refractory(data, i):
    spikes = cx.bin_events(np.loadtxt(data / f"symbols/grasshopper_spikes_{i}.txt"), 1000)
    assert forbidden_words(spikes, 12).words[:2] == [(1, 1), (1, 0, 1)]
    assert cx.info.entropy_rate(spikes) < topological_entropy(spikes).value < 0.56
