import numpy as np
import pytest

from cxkit.symbolic import Machine, causal_states, processes


@pytest.mark.parametrize(("n_states", "k", "emitted", "n"), [(90, 10, 4, 120_000), (6, 1000, 40, 30_000)])
def test_large_machines_and_alphabets_are_recovered(n_states, k, emitted, n):
    rng = np.random.default_rng(0)
    morphs = rng.permuted(np.pad(rng.dirichlet(np.ones(emitted), n_states), ((0, 0), (0, k - emitted))), axis=1)
    truth = Machine(rng.integers(n_states, size=(n_states, k)), morphs).minimize()
    fit, rest = causal_states(truth.sample(n, rng=rng)), truth.sample(20_000, rng=rng)
    assert fit.n_states == pytest.approx(truth.n_states, rel=0.1)
    assert (fit.surprisal(rest) - truth.surprisal(rest)).mean() < 0.02


@pytest.mark.parametrize("source", [processes.foulkes(), processes.simple_nonunifilar(), processes.rrxor()])
def test_max_states_gives_the_machines_of_the_curve(source):
    x = source.sample(10_000, rng=0)
    full = causal_states(x)
    curve = full.bits_lost(x)
    assert list(curve) == list(range(1, full.n_states + 1))
    assert curve[full.n_states] == pytest.approx(0, abs=1e-9)
    assert (np.diff(list(curve.values())) < 1e-3).all()
    for size, lost in curve.items():
        small = causal_states(x, max_states=size)
        assert small.n_states <= size
        assert (small.surprisal(x) - full.surprisal(x)).mean() == pytest.approx(lost, abs=1e-6)


def test_two_states_are_the_best_two_by_brute_force():
    x, best = processes.foulkes().sample(5000, rng=0), np.inf
    for graph in np.ndindex(2, 2, 2, 2):
        counts, state = np.full((2, 2), 1e-9), 0
        for symbol in x.tolist():
            counts[state, symbol] += 1
            state = graph[2 * state + symbol]
        best = min(best, -(counts * np.log2(counts / counts.sum(axis=1, keepdims=True))).sum() / len(x))
    assert causal_states(x, max_states=2).surprisal(x).mean() == pytest.approx(best, abs=0.002)


def test_a_machine_cut_short_says_so_and_its_intervals_are_for_the_source():
    truth = processes.foulkes()
    small = causal_states(truth.sample(10_000, rng=1), max_states=2)
    assert "The data show 7 states" in small.notes[0]
    low, high = small.intervals()["entropy_rate"]
    assert low < truth.entropy_rate < high
    assert small.intervals()["statistical_complexity"][1] == np.inf
    with pytest.raises(ValueError, match="max_states"):
        causal_states([0, 1], max_states=0)
