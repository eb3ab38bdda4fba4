import itertools

import numpy as np
import pytest

from cxkit.symbolic import Machine, markov_chain, processes

INSERTION = Machine([[1, 2], [2, 2], [-1, 0]], [[0.5, 0.5], [0.5, 0.5], [0, 1]])


def sparse_machine(seed):
    rng = np.random.default_rng(seed)
    while True:
        n = rng.integers(2, 5)
        weights = rng.random((n, 3)) * rng.permuted(np.tile([1, 1, 0], (n, 1)), axis=1)
        try:
            return Machine(rng.integers(n, size=(n, 3)), weights / weights.sum(axis=1, keepdims=True)).minimize()
        except ValueError:
            continue


def states_after(machine, word):
    states = set(range(machine.n_states))
    for symbol in word:
        states = {int(machine.next_state[state, symbol]) for state in states} - {-1}
    return states


def test_the_random_insertion_process_has_its_published_complexities():
    assert INSERTION.statistical_complexity == pytest.approx(1.5219, abs=1e-4)
    assert INSERTION.reverse().statistical_complexity == pytest.approx(1.8464, abs=1e-4)
    assert INSERTION.causal_irreversibility == pytest.approx(1.5219 - 1.8464, abs=2e-4)


@pytest.mark.parametrize("machine", [INSERTION, processes.even(), processes.foulkes(), processes.rrxor()])
def test_the_reverse_gives_reversed_words_their_probability(machine):
    reverse = machine.reverse()
    for word in itertools.product(range(2), repeat=5):
        assert reverse.word_probability(word[::-1]) == pytest.approx(machine.word_probability(word), abs=1e-9)
    assert reverse.excess_entropy == pytest.approx(machine.excess_entropy, abs=1e-5)
    assert reverse.reverse().n_states == machine.n_states


def test_a_reverse_of_endless_states_is_refused():
    machine = processes.random_machine(5, 3, rng=0)
    assert machine.causal_irreversibility is None
    with pytest.raises(ValueError, match="infinitely many"):
        machine.reverse(max_states=50)


def test_markov_orders_of_the_examples():
    examples = ("coin", "golden_mean", "foulkes", "refractory_neuron", "even", "rrxor")
    assert [getattr(processes, name)().markov_order for name in examples] == [0, 1, 4, 19, np.inf, np.inf]
    assert markov_chain(processes.foulkes().sample(5000, rng=0), 3).to_machine().markov_order == 3


@pytest.mark.parametrize("seed", range(40))
def test_markov_order_and_names_against_all_words(seed):
    machine = sparse_machine(seed)
    # Four states make six pairs, so a finite order is at most 6.
    left = [[states_after(machine, word) for word in itertools.product(range(3), repeat=n)] for n in range(7)]
    orders = [n for n, sets in enumerate(left) if max(map(len, sets)) == 1]
    assert machine.markov_order == min(orders, default=np.inf)
    for state, name in enumerate(machine.state_names):
        if lengths := [n for n, sets in enumerate(left) if {state} in sets]:
            assert (len(name), states_after(machine, map(int, name))) == (lengths[0], {state})


def test_names_of_the_examples():
    assert processes.foulkes().state_names == ("000", "0001", "11", "101", "10", "1001", "100")
    assert processes.even().state_names == ("0", "01")
    assert Machine([[0, 1], [-1, 0]], [[0.5, 0.5], [0, 1]], ["dry", "wet"]).state_names == ("dry", "dry wet")
    assert processes.refractory_neuron(refractory=40).state_names[0] == "0" * 40
