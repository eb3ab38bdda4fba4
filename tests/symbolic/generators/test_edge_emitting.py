import itertools
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import cxkit as cx
from cxkit.symbolic import EdgeEmittingHMM, HiddenMarkov, load, processes

SIMPLE_NONUNIFILAR = np.array([[[0, 0], [0.5, 0]], [[0.5, 0.5], [0, 0.5]]])
RANDOM_INSERTION = np.array([[[0, 0.5, 0], [0, 0, 0.5], [0, 0, 0]], [[0, 0, 0.5], [0, 0, 0.5], [1, 0, 0]]])
SAVED = Path(__file__).parents[1] / "saved"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def random_transitions(rng, k, n, density=1.0):
    weights = rng.exponential(size=(k, n, n)) * (rng.random((k, n, n)) < density)
    weights[0, np.arange(n), (np.arange(n) + 1) % n] += 0.3
    return weights / weights.sum(axis=(0, 2), keepdims=True)


def word_probability(start, transitions, word):
    for symbol in word:
        start = start @ transitions[symbol]
    return start.sum()


def block_entropy(model, length):
    joint = model.stationary[None]
    for _ in range(length):
        joint = (joint @ model.transitions).reshape(-1, model.n_states)
    p = joint.sum(axis=1)
    return -p[p > 0] @ np.log2(p[p > 0])


@pytest.mark.parametrize("density", [0.3, 1])
@pytest.mark.parametrize("seed", range(3))
def test_probabilities_are_products_of_the_matrices(seed, density):
    rng = np.random.default_rng(seed)
    transitions, start = random_transitions(rng, 3, 5, density), rng.dirichlet(np.ones(5))
    model = EdgeEmittingHMM(transitions, start=start)
    assert model.transitions == pytest.approx(transitions)
    assert model.stationary @ transitions.sum(axis=0) == pytest.approx(model.stationary)
    for word in itertools.product(range(3), repeat=3):
        assert model.word_probability(word) == pytest.approx(word_probability(start, transitions, word))
    x = model.sample(12, rng=rng).tolist()
    following = [word_probability(start, transitions, [*x, a]) for a in range(3)]
    assert model.predict_proba(x) == pytest.approx(following / np.sum(following))
    assert model.predict_proba([]) == pytest.approx((start @ transitions).sum(axis=1))


def test_trials_begin_at_the_start_and_gaps_resume_from_anywhere(rng):
    transitions, start = random_transitions(rng, 2, 3), np.array([0, 0, 1.0])
    model = EdgeEmittingHMM(transitions, start=start)
    data = cx.trials([0, 1, None, 1, 1], [None, 0], [1, 0])
    parts = [(start, [0, 1]), (model.stationary, [1, 1]), (model.stationary, [0]), (start, [1, 0])]
    expected = sum(np.log(word_probability(first, transitions, word)) for first, word in parts)
    assert model.log_likelihood(data, nan_policy="omit") == pytest.approx(expected)
    anywhere = (model.stationary @ transitions).sum(axis=1)
    assert model.predict_proba([0, None], nan_policy="omit") == pytest.approx(anywhere)


def test_samples_have_the_probabilities_of_words(rng):
    model = EdgeEmittingHMM(random_transitions(rng, 2, 4, 0.5), alphabet="ba")
    x = "".join(model.sample(100_000, rng=rng))
    for word in map("".join, itertools.product("ab", repeat=3)):
        frequency = np.mean([x.startswith(word, t) for t in range(0, len(x), 3)])
        assert frequency == pytest.approx(model.word_probability(word), abs=0.01)


def test_measures_of_the_simple_nonunifilar_source():
    # As a renewal process, with runs of n ones at probability n / 2^(n + 1) (Marzen and Crutchfield 2015).
    source, n = EdgeEmittingHMM(SIMPLE_NONUNIFILAR), np.arange(1, 60)
    runs = n / 2.0 ** (n + 1)
    rate = -runs @ np.log2(runs) / (runs @ (n + 1))
    excess = block_entropy(source, 18) - 18 * rate
    assert (source.entropy_rate, source.excess_entropy) == pytest.approx((rate, excess), abs=1e-3)
    for truth, (low, high) in zip((rate, excess), source.intervals(confidence_level=0.999).values(), strict=True):
        assert low < truth < high < low + 0.005
    with pytest.raises(ValueError, match="more than 1,000 causal states"):
        source.to_machine()


def test_reverse_reads_words_backwards(rng):
    model = EdgeEmittingHMM(random_transitions(rng, 3, 4, 0.5))
    reverse = model.reverse()
    for word in itertools.product(range(3), repeat=4):
        assert reverse.word_probability(word[::-1]) == pytest.approx(model.word_probability(word))


def test_causal_states_of_the_random_insertion_process():
    # Crutchfield, Ellison and Mahoney (2009).
    forward = EdgeEmittingHMM(RANDOM_INSERTION)
    backward = forward.reverse()
    assert forward.to_machine().statistical_complexity == pytest.approx(1.5219, abs=1e-4)
    assert backward.to_machine().statistical_complexity == pytest.approx(1.8464, abs=1e-4)
    assert backward.entropy_rate == pytest.approx(0.6)
    assert backward.excess_entropy == pytest.approx(forward.excess_entropy, abs=1e-5)


def test_a_state_emitting_model_is_a_special_case():
    moves, emissions = np.array([[0.9, 0.1], [0.3, 0.7]]), np.array([[0.8, 0.2], [0.1, 0.9]])
    x = processes.coin().sample(200, rng=0)
    model = EdgeEmittingHMM(emissions.T[:, :, None] * moves)
    assert model.surprisal(x) == pytest.approx(HiddenMarkov(moves, emissions).surprisal(x))


def test_a_mixture_of_two_coins_needs_a_start():
    transitions = np.array([np.diag([0.5, 0.9]), np.diag([0.5, 0.1])])
    with pytest.raises(ValueError, match="give start"):
        EdgeEmittingHMM(transitions)
    mixture = EdgeEmittingHMM(transitions, start=[0.25, 0.75])
    assert mixture.stationary == pytest.approx([0.25, 0.75], abs=1e-5)
    assert mixture.entropy_rate == pytest.approx(0.25 + 0.75 * 0.469, abs=1e-3)
    assert mixture.excess_entropy == pytest.approx(0.8113, abs=1e-3)


def test_what_the_model_cannot_emit():
    source = EdgeEmittingHMM(SIMPLE_NONUNIFILAR)
    assert np.isinf(source.surprisal([1, 0, 0, 1, 7, 1])).tolist() == [False, False, True, False, True, False]
    with pytest.raises(ValueError, match="position 2 of history"):
        source.predict_proba([1, 0, 0])


@pytest.mark.parametrize(
    ("message", "arguments"),
    [
        ("must have shape", {"transitions": np.eye(2)}),
        ("must have shape", {"transitions": np.ones((2, 2, 3)) / 6}),
        ("fails in state 0", {"transitions": [np.eye(2), np.eye(2)]}),
        ("fails in state 1", {"transitions": [[[0.5, 0.5], [np.nan, 1]]]}),
        ("fails in state 1", {"transitions": [[[0.5, 0.5], [-0.5, 1.5]]]}),
        ("2 different symbols", {"transitions": SIMPLE_NONUNIFILAR, "alphabet": "abc"}),
        ("start must", {"transitions": SIMPLE_NONUNIFILAR, "start": [0.5, 0.6]}),
    ],
)
def test_bad_models_are_refused(message, arguments):
    with pytest.raises(ValueError, match=message):
        EdgeEmittingHMM(**arguments)


def test_diagram_has_every_edge():
    source = EdgeEmittingHMM(SIMPLE_NONUNIFILAR, "ab")
    edges = ('0 -> 0 [label = "b: 0.5"]', '0 -> 1 [label = "b: 0.5"]', '1 -> 0 [label = "a: 0.5"]')
    assert all(edge in source.to_dot() for edge in edges)
    assert sorted(text.get_text() for text in source.plot().texts) == ["0", "1", "a: 0.5", *["b: 0.5"] * 3]


def test_save_then_load(tmp_path, rng):
    model = EdgeEmittingHMM(random_transitions(rng, 3, 4, 0.5), "abc", start=[0.1, 0.2, 0.3, 0.4])
    model.save(tmp_path / "m.json")
    for twin in (load(tmp_path / "m.json"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(twin.transitions, model.transitions)
        assert np.array_equal(twin.sample(50, rng=0), model.sample(50, rng=0))


def test_chunks_of_long_data_join_up(monkeypatch, rng):
    model = EdgeEmittingHMM(random_transitions(rng, 2, 3), start=[0, 0, 1])
    data = cx.trials(*(np.ma.MaskedArray(model.sample(n, rng=rng), rng.random(n) < 0.1) for n in (40, 3, 25)))
    whole = model.log_likelihood(data)
    monkeypatch.setattr("cxkit._core.data.stored.CHUNK", 7)
    assert model.log_likelihood(data) == pytest.approx(whole)


def test_version_1_files_open_whole(tmp_path):
    # These files stay as they are for good: every later release must read them.
    for name in ("generator_v1.json", "generator_machine_v1.json"):
        load(SAVED / name).save(tmp_path / name)
        assert json.loads((tmp_path / name).read_text()) == json.loads((SAVED / name).read_text())
    model = load(SAVED / "generator_v1.json")  # of the simple nonunifilar source
    assert model.log_likelihood([0, 1, 0, 0, 0, 1]) == pytest.approx(-3.0769991074229024)
    assert model.intervals()["entropy_rate"] == pytest.approx((0.668, 0.685), abs=0.002)
    assert load(SAVED / "generator_machine_v1.json").to_machine().n_states == 2  # of the golden mean


@pytest.mark.parametrize(
    "damage",
    [
        {"target": [0, 1, 1, 0, 2]},
        {"target": [0, 0, 1, 0, 1]},
        {"symbol": [0, 0, 2, 0, 0]},
        {"source": [0, 0, 0, 1]},
        {"weight": [1, 1, 1, 1, -1]},
        {"n_states": 3},
        {"n_states": 10**12},
        {"evidence": {}},
    ],
)
def test_damaged_files_are_refused(tmp_path, damage):
    (tmp_path / "m.json").write_text(json.dumps(json.loads((SAVED / "generator_v1.json").read_text()) | damage))
    with pytest.raises(ValueError, match="damaged"):
        load(tmp_path / "m.json")
