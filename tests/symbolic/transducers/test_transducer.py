import itertools
import math
import pickle

import numpy as np
import pytest

import cxkit as cx
from cxkit.symbolic import causal_states, processes, transducer

INPUTS = {
    "independent": lambda n, rng: rng.integers(2, size=n),
    "sticky": lambda n, rng: np.cumsum(rng.random(n) < 0.1) % 2,
    "even": lambda n, rng: processes.even().sample(n, rng=rng),
    "rrxor": lambda n, rng: processes.rrxor().sample(n, rng=rng),
    "feedback": None,
}
# Each is the next state, by state, input and output; and the chance of a 1, by state and input.
CHANNELS = {
    "memoryless": ([[[0, 0], [0, 0]]], [[0.1, 0.8]]),
    "delay": ([[[0, 0], [1, 1]]] * 2, [[0, 0], [1, 1]]),
    "noisy delay": ([[[0, 0], [1, 1]]] * 2, [[0.1, 0.1], [0.9, 0.9]]),
    "noisy parity": ([[[0, 0], [1, 1]], [[1, 1], [0, 0]]], [[0.1, 0.9], [0.9, 0.1]]),
    "hidden": ([[[0, 1], [2, 0]], [[1, 2], [0, 1]], [[2, 0], [1, 2]]], [[0.1, 0.5], [0.5, 0.9], [0.9, 0.2]]),
}


def run(channel, source, n, seed=0):
    """Inputs, outputs and the true log-likelihood. With feedback the input mostly copies the last output."""
    (moves, ones), rng = CHANNELS[channel], np.random.default_rng(seed)
    given = INPUTS[source] and INPUTS[source](n, rng).tolist()
    x, y, state, nats = [], [0], 0, 0
    for i, (u, v) in enumerate(rng.random((n, 2)).tolist()):
        x.append(given[i] if given else y[-1] ^ (v < 0.2))
        y.append(int(u < (p := ones[state][x[-1]])))
        nats += math.log(p if y[-1] else 1 - p)
        state = moves[state][x[-1]][y[-1]]
    return np.array(x), np.array(y[1:]), nats


@pytest.fixture(scope="module")
def delay():
    return transducer(*run("delay", "independent", 2000)[:2])


@pytest.mark.parametrize("source", INPUTS)
@pytest.mark.parametrize("channel", CHANNELS)
def test_finds_the_channel_whatever_drives_it(channel, source):
    model = transducer(*run(channel, source, 3000)[:2])
    assert model.n_states == len(CHANNELS[channel][0])
    # The even process never sends a 0 at odd parity. Every other fit must carry over to other inputs.
    assert bool(model.notes) == ((channel, source) == ("noisy parity", "even"))
    x, y, nats = run(channel, source, 3000) if model.notes else run(channel, "independent", 3000, seed=1)
    assert model.log_likelihood(x, y) / 3000 == pytest.approx(nats / 3000, abs=0.01)


def test_delay_channel(delay):
    assert (delay.entropy_rate, delay.n_parameters, delay.notes) == (0, 0, ())
    assert delay.statistical_complexity == pytest.approx(1, abs=0.01)
    assert delay.sample([1, 0, 0, 1, 1], rng=0)[1:].tolist() == [1, 0, 0, 1]
    assert delay.predict_proba([0, 1], [1, 0]) == pytest.approx(np.array([[0, 1], [0, 1]]), abs=0.005)
    assert delay.predict_proba([], []) == pytest.approx(0.5, abs=0.03)
    a, b, c = delay.states([0, 1, 0], [0, 0, 1])
    assert a == c == 1 - b
    assert delay.word_probability([0, 1], [0, 1]) == 0
    assert delay.word_probability([0, 1], [0, 0]) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(("k", "lag"), [(2, 3), (2, 7), (4, 2), (26, 1)])
def test_long_delays_and_large_alphabets(k, lag):
    x = np.random.default_rng(0).integers(k, size=20_000)
    model = transducer(x[lag:], x[:-lag])
    assert (model.n_states, model.entropy_rate) == (k**lag, 0)


@pytest.mark.parametrize("process", [processes.even(), processes.foulkes(), processes.refractory_neuron()])
def test_an_idle_input_leaves_the_causal_states(process):
    y = process.sample(30_000, rng=0)
    for x in (np.zeros_like(y), processes.golden_mean().sample(len(y), rng=1)):
        assert transducer(x, y).n_states == process.n_states
    assert transducer(y, y).n_states == 1


def test_long_data_are_searched_in_part_and_counted_in_full():
    rng = np.random.default_rng(0)
    x = processes.foulkes().sample(400_001, rng=rng)
    model = transducer(x[1:], x[:-1] ^ (rng.random(400_000) < 0.1))
    assert (model.n_states, model.counts.sum()) == (2, 400_000)
    assert model.entropy_rate == pytest.approx(0.469, abs=0.005)


def test_a_step_keeps_the_state_that_it_leaves_and_says_what_is_untried():
    x = np.repeat([0, 1], 500)
    model = transducer(x[1:], x[:-1])
    assert model.n_states == 2
    assert np.isnan(model.probabilities).any(axis=2).sum() == 1
    assert "never try 1 of the 4" in model.notes[0]
    assert len(model.sample([1, 1, 0, 0], rng=0)) == 4


def test_samples_follow_the_word_probabilities():
    model, word = transducer(*run("hidden", "independent", 5000)[:2]), [1, 0, 1]
    law = [model.word_probability(word, outputs) for outputs in itertools.product((0, 1), repeat=3)]
    assert sum(law) == pytest.approx(1)
    draws = np.array(list(model.sample(cx.trials(*[word] * 10_000), rng=0)))
    assert np.bincount(draws @ [4, 2, 1]) / 10_000 == pytest.approx(law, abs=0.015)


def test_trials_and_gaps():
    x = np.random.default_rng(0).integers(2, size=(200, 8)).astype(float)
    inputs, outputs = x[:, 1:].copy(), x[:, :-1].copy()
    inputs[::3, 2] = outputs[::4, 3] = outputs[0, 0] = np.nan
    pair = cx.trials(*inputs), cx.trials(*outputs)
    model = transducer(*pair, nan_policy="omit")
    assert (model.n_states, model.entropy_rate) == (2, 0)
    bits = np.array(list(model.surprisal(*pair, nan_policy="omit")))
    assert np.array_equal(np.isnan(bits), np.isnan(inputs + outputs))
    assert bits[3] == pytest.approx([1, 0, np.nan, 1, 0, 0, 0], abs=0.15, nan_ok=True)
    assert model.sample(pair[0], rng=0, nan_policy="omit")[3].mask.tolist() == np.isnan(inputs[3]).tolist()


def test_recovers_from_what_it_never_saw(delay):
    bits = delay.surprisal([0, 1, 1, 7, 0, 1, 0, 0], [0, 1, 1, 1, 1, 0, 9, 0])
    assert bits[[2, 5]].max() < 0.01
    assert 8 < bits[[1, 6]].min() <= bits.max() < 20
    assert bits[3] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_separate_grasshopper_recordings_do_not_drive_each_other(data, order):
    x, y = (cx.read(data / f"symbols/grasshopper_spikes_{i}.txt", kind="events", bin=1000).data[:9900] for i in order)
    model, alone = transducer(x, y), causal_states(y)
    assert model.entropy_rate == pytest.approx(alone.entropy_rate, abs=0.002)
    silent, driven = model.next_state[:, 0], model.next_state[:, 1]
    assert ((silent == driven) | (silent < 0) | (driven < 0)).all()


def test_diagram_pickle_and_cross_validation(ax):
    x, y, nats = run("noisy delay", "sticky", 3000)
    model = pickle.loads(pickle.dumps(transducer(np.array(['"', "$b$"])[x], y)))
    assert model.to_dot().count("->") == 8
    assert '1|\\": ' in model.to_dot()
    assert sum(text.get_text().count("|") for text in model.plot(ax).texts) == 8
    assert cx.inference.cross_validate((x, y), transducer, folds=2).loss == pytest.approx(-nats / 3000, abs=0.03)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: transducer([0, 1], [0]), "not 2 and 1"),
        (lambda _: transducer(cx.trials([0], [1]), [0, 1]), "number of trials, not 2 and 1"),
        (lambda _: transducer([0, None], [None, 1], nan_policy="omit"), "every step"),
        (lambda _: transducer(range(300), range(300)), "limit"),
        (lambda model: model.sample([0, 5]), "position 1"),
    ],
)
def test_refusals(delay, call, message):
    with pytest.raises(ValueError, match=message):
        call(delay)
