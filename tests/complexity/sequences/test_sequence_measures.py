import math
import pickle
from itertools import product

import numpy as np
import pytest

import cxkit as cx
from cxkit import complexity
from cxkit.complexity._sequences.hierarchy import _slope
from cxkit.symbolic import Machine, processes, vlmm

MEASURES = [
    complexity.excess_entropy,
    complexity.stochastic_complexity,
    complexity.thermodynamic_depth,
    complexity.fluctuation_complexity,
    complexity.self_dissimilarity,
    complexity.hierarchical_complexity,
]
PARITY = Machine([[0, 1, 0], [1, 0, -1]], [[0.4, 0.4, 0.2], [0.5, 0.5, 0]])


def entropy(law):
    law = np.asarray(law)[np.asarray(law) > 0]
    return -law @ np.log2(law)


def covers(found, truth):
    return found.interval[0] - 1e-12 <= truth <= found.interval[1] + 1e-12


def sequential_code(trials, order):
    k, counts, length = len({a for trial in trials for a in trial}), {}, 0
    for trial in trials:
        for i, a in enumerate(trial):
            seen = counts.setdefault(tuple(trial[i - order : i]), []) if i >= order else []
            length -= math.log2((seen.count(a) + 0.5) / (len(seen) + k / 2))
            seen.append(a)
    return length


@pytest.mark.parametrize("seed", range(5))
def test_stochastic_complexity_is_the_shortest_sequential_code(seed):
    machine = processes.random_machine(3, 2 + seed % 2, rng=seed)
    trials = [machine.sample(n, rng=n).tolist() for n in (300, 2, 90)]
    codes = [sequential_code(trials, m) + math.log2((m + 1) * (m + 2)) for m in range(30)]
    found = complexity.stochastic_complexity(cx.trials(*trials))
    helps = min(codes) < 392 * math.log2(len(machine.alphabet)) - math.log2(100)
    assert (found.value, found.order) == (pytest.approx(min(codes)), np.argmin(codes) * helps)
    assert complexity.stochastic_complexity(cx.trials(*trials), order=9).value == pytest.approx(
        sequential_code(trials, 9)
    )


def test_a_coin_costs_half_a_log_to_learn():
    found = complexity.stochastic_complexity(processes.coin(0.3).sample(10_000, rng=0))
    assert found.order == 0
    assert found.model == pytest.approx(1 + math.log2(10_000 * math.pi / 2) / 2, abs=0.01)


def test_depth_is_the_entropy_of_the_paths_to_each_state():
    machine = processes.random_machine(4, 3, rng=2)
    moves = np.array([np.bincount(*row, 4) for row in zip(machine.next_state, machine.probabilities, strict=True)])
    paths = np.einsum("a,ab,bc,cd->dabc", machine.stationary, moves, moves, moves).reshape(4, -1)
    expected = [entropy(row / row.sum()) for row in paths]
    found = complexity.thermodynamic_depth(machine, 3)
    assert found.by_state == pytest.approx(expected)
    assert found.value == pytest.approx(machine.stationary @ expected)
    long = complexity.thermodynamic_depth(machine, 10**6)
    assert machine.stationary @ long.by_state == pytest.approx(long.value)
    assert covers(complexity.thermodynamic_depth(machine.sample(20_000, rng=0), 3), found.value)


def test_noise_and_cycles_are_shallow():
    for x in (processes.coin().sample(1000, rng=0), "aabab" * 100):
        assert complexity.thermodynamic_depth(x, 10).value == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("length", [1, 3])
def test_fluctuation_by_definition(length):
    machine = processes.foulkes()
    chance = machine.word_probability
    exact = sum(chance(w) * math.log2(chance(w[:-1]) / chance(w[1:])) ** 2 for w in product((0, 1), repeat=length + 1))
    assert complexity.fluctuation_complexity(machine, length=length).value == pytest.approx(exact)
    found = [complexity.fluctuation_complexity(machine.sample(5000, rng=seed), length=length) for seed in range(40)]
    assert sum(covers(one, exact) for one in found) >= 35


def test_fluctuation_of_causal_states_and_of_rare_words():
    assert complexity.fluctuation_complexity(processes.even(), length=None).value == pytest.approx(2 / 3)
    assert covers(complexity.fluctuation_complexity(processes.even().sample(5000, rng=0), length=None), 2 / 3)
    coins = [complexity.fluctuation_complexity(processes.coin().sample(4000, rng=i), length=7).value for i in range(9)]
    assert np.mean(coins) < 0.015  # the plain estimate is 0.065


def test_self_dissimilarity_of_a_chain():
    machine, laws = Machine([[0, 1], [0, 1]], [[0.9, 0.1], [0.1, 0.9]]), []
    for scale in (1, 2, 4, 8):
        move = np.linalg.matrix_power(machine.probabilities, scale)
        laws.append(np.einsum("ab,bc->abc", move / 2, move).ravel())
    exact = entropy(np.mean(laws, axis=0)) - np.mean([entropy(law) for law in laws])
    found = complexity.self_dissimilarity(machine)
    assert found.value == pytest.approx(exact)
    assert found.matrix[3, 0] == pytest.approx(
        entropy((laws[0] + laws[3]) / 2) - (entropy(laws[0]) + entropy(laws[3])) / 2
    )
    assert sum(covers(complexity.self_dissimilarity(machine.sample(5000, rng=i)), exact) for i in range(40)) >= 35


def test_self_dissimilarity_of_pictures():
    noise, board = np.random.default_rng(0).integers(3, size=(100, 120)), np.indices((42, 42)).sum(axis=0) % 2
    assert complexity.self_dissimilarity(noise).value < 0.001
    holed = np.where(np.eye(42), np.nan, board)
    for picture in (board, board.tolist(), cx.trials(board, board[:21]), holed):
        assert complexity.self_dissimilarity(picture, scales=[1, 2], nan_policy="omit").value == pytest.approx(
            1, abs=0.01
        )


@pytest.mark.parametrize("machine", [PARITY, processes.even(), processes.rrxor(), processes.refractory_neuron(0.5, 3)])
def test_forbidden_words_are_counted_as_by_brute_force(machine):
    allowed = machine.word_probability
    words = (product(machine.alphabet, repeat=length) for length in range(2, 7))
    expected = [sum(not allowed(w) and allowed(w[1:]) * allowed(w[:-1]) > 0 for w in each) for each in words]
    assert complexity.hierarchical_complexity(machine, max_length=6).counts.tolist() == [0, *expected]


@pytest.mark.parametrize(
    ("machine", "rate", "endless"),
    [(processes.coin(), 0, False), (processes.golden_mean(), 0, False), (processes.even(), 0, True), (PARITY, 1, True)],
)
def test_hierarchical_complexity_of_machines_and_their_samples(machine, rate, endless):
    for x in (machine, machine.sample(20_000, rng=0)):
        found = complexity.hierarchical_complexity(x)
        assert (found.value, found.endless) == (pytest.approx(rate), endless)
        assert found.topological_entropy == pytest.approx(cx.symbolic.topological_entropy(machine))


def test_rules_that_no_machine_holds_give_a_slope():
    x, y, signs = 0.1, 0.1, []
    for _ in range(20_100):
        x, y = 1 - 1.4 * x * x + 0.3 * y, x
        signs.append(x > 0)
    assert _slope(np.array([0, 1, 2, 4, 8, 16, 9, 2, 0, 0]), 0.95)[0] == pytest.approx(math.log(2))
    assert _slope(np.array([0, 1, 2, 4, 8, 16, 0, 0, 0, 0]), 0.95) is None
    henon = complexity.hierarchical_complexity(signs[100:])
    assert henon.counts[:4].tolist() == [0, 0, 0, 3]
    assert henon.interval[0] <= henon.value < henon.topological_entropy == pytest.approx(0.67, abs=0.02)


def noisy_cycle(n):
    """A cycle of three, seen together with a faint chain that costs a bit to follow and tells little."""
    return 2 * (np.arange(n) % 3) + np.cumsum(np.random.default_rng(0).random(n) < 0.35) % 2


def test_emergence_of_a_cycle():
    x = noisy_cycle(10_000)
    gain = 1 - (math.log2(3) + 1 - entropy([0.35, 0.65])) / math.log2(6)
    for coarse in (x // 2, lambda a: a // 2, dict(enumerate("aabbcc"))):
        found = complexity.emergence(x, coarse)
        assert found.emergent
        assert gain - 0.02 < found.interval[0] < gain < found.interval[1] < gain + 0.02


def test_no_emergence_by_copying_blurring_or_dropping_noise():
    rng = np.random.default_rng(0)
    x, golden = noisy_cycle(5000), processes.golden_mean().sample(5000, rng=0)
    for coarse in (x, x % 2, x * 0, rng.integers(2, size=5000)):
        assert not complexity.emergence(x, coarse).emergent
    assert not complexity.emergence(2 * golden + rng.integers(2, size=5000), golden).emergent


def test_emergence_between_machines(ax):
    found = pickle.loads(pickle.dumps(complexity.emergence(processes.golden_mean(), processes.even())))
    assert found.interval == pytest.approx([2 / 3 / entropy([1 / 3, 2 / 3])] * 2, abs=1e-5)
    assert found.plot(ax).has_data()


@pytest.mark.parametrize("measure", MEASURES)
def test_results_pickle_plot_and_change_base(measure, ax):
    x = processes.golden_mean().sample(1000, rng=0)
    found = pickle.loads(pickle.dumps(measure(x)))
    power = 2 if measure is complexity.fluctuation_complexity else 1
    assert float(measure(np.array(["no", "yes"])[x], base=4)) == pytest.approx(float(found) / 2**power)
    assert "bits" in repr(found)
    assert found.plot(ax).has_data()
    with pytest.raises(ValueError, match="position 1"):
        measure([0, np.nan, 1] * 50)


@pytest.mark.parametrize("number", [1, 2])
def test_grasshopper(data, number):
    x = cx.read(data / f"symbols/grasshopper_spikes_{number}.txt", bin=1000).data
    excess, code, depth, fluctuation, dissimilarity, rules = (measure(x) for measure in MEASURES)
    assert 0.05 < excess.value < 0.3
    assert "drift" in excess.reason  # the neuron adapts
    assert 0.35 < code.value / len(x) < cx.info.entropy(x)
    assert 0 < depth.dive < cx.info.entropy(x)
    rate = x.mean()  # no two spikes are adjacent
    assert fluctuation.value == pytest.approx(2 * rate * math.log2(1 / rate - 1) ** 2, rel=0.01)
    assert dissimilarity.interval[0] > 0
    assert rules.counts[:3].tolist() == [0, 1, 1]
    coarse = x[: len(x) // 10 * 10].reshape(-1, 10).max(axis=1)
    assert not complexity.emergence(x, coarse).emergent


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: complexity.stochastic_complexity(processes.even()), TypeError, "pass a sample"),
        (lambda: complexity.stochastic_complexity("abab", order=4), ValueError, "order"),
        (lambda: complexity.thermodynamic_depth("abab", 0), ValueError, "steps"),
        (lambda: complexity.fluctuation_complexity(range(100)), ValueError, "only once"),
        (lambda: complexity.self_dissimilarity("ab" * 12), ValueError, "lower scales"),
        (lambda: complexity.self_dissimilarity("ab" * 99, scales=[2, 2]), ValueError, "different"),
        (lambda: complexity.emergence("abc" * 99, {"a": 0}), ValueError, "no entry"),
        (lambda: complexity.emergence(processes.even(), {0: 0, 1: 0}), TypeError, "pass a sample"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(("k", "n"), [(2, 100_000), (4, 3000), (100, 5000), (1000, 5000)])
def test_noise_has_no_model_however_long_the_contexts(k, n):
    for seed in range(3):
        found = cx.complexity.stochastic_complexity(np.random.default_rng(seed).integers(k, size=n))
        assert found.order == 0
        assert 0 <= found.model < 0.03 * found


def test_too_many_symbols_for_their_states_are_refused():
    walk = np.cumsum(np.random.default_rng(0).integers(-30, 31, size=2000)) % 300
    with pytest.raises(ValueError, match="merge the symbols"):
        cx.complexity.thermodynamic_depth(walk)


def test_a_machine_at_a_vast_scale():
    cycle = Machine([[1, -1], [2, -1], [-1, 0]], [[1, 0], [1, 0], [0, 1]])
    far, near = ([1, scale] for scale in (3 * 2**18, 3))
    assert complexity.self_dissimilarity(cycle, scales=far) == complexity.self_dissimilarity(cycle, scales=near) > 0.9
    forgotten = [complexity.self_dissimilarity(processes.even(), scales=[1, scale]) for scale in (60, 2**20)]
    assert forgotten[0] == pytest.approx(forgotten[1])


def test_states_that_share_a_context_do_not_count_its_data_again():
    ones = np.where(np.arange(64) % 2, 0.4, 0.7)
    ones[0b010011] = 0.97  # its prefixes become states, which predict from the contexts 0 and 1
    source = Machine((2 * np.arange(64)[:, None] + [0, 1]) % 64, np.column_stack((1 - ones, ones)))
    found = [
        complexity.fluctuation_complexity(vlmm(source.sample(30_000, rng=seed)), length=None) for seed in range(40)
    ]
    assert np.mean([np.ptp(each.interval) for each in found]) == pytest.approx(3.92 * np.std(found), rel=0.25)
