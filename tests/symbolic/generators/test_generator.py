import pickle

import numpy as np
import pytest

import cxkit as cx
from cx_ext.symbolic.generator_training import Trainer
from cxkit._core.data.symbols import as_symbols
from cxkit.symbolic import EdgeEmittingHMM, causal_states, generator, load, markov_chain, processes
from cxkit.symbolic._generators.search import folds_of
from cxkit.symbolic._generators.streams import Stream

SIMPLE_NONUNIFILAR = EdgeEmittingHMM([[[0, 0], [0.5, 0]], [[0.5, 0.5], [0, 0.5]]])
TWO_REGIMES = EdgeEmittingHMM(np.array([[0.7, 0.3], [0.3, 0.7]])[:, :, None] * [[0.99, 0.01], [0.01, 0.99]])


def flipped(machine, probability):
    transitions = np.zeros((2, machine.n_states, machine.n_states))
    state, symbol = np.nonzero(machine.next_state >= 0)
    transitions[symbol, state, machine.next_state[state, symbol]] = machine.probabilities[state, symbol]
    return EdgeEmittingHMM((1 - probability) * transitions + probability * transitions[::-1])


def loss(model, source):
    y = source.sample(30_000, rng=99)
    return model.surprisal(y).mean() - source.surprisal(y).mean()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def fitted():
    return generator(SIMPLE_NONUNIFILAR.sample(3000, rng=0))


@pytest.mark.parametrize(("n", "n_windows"), [(3, 1), (16, 2), (21, 13), (40, 9)])
def test_the_kernel_agrees_with_plain_forward_backward(rng, n, n_windows):
    k, length = 3, 20
    transitions = rng.exponential(size=(k, n, n))
    transitions /= transitions.sum(axis=(0, 2), keepdims=True)
    occupancy, start = rng.dirichlet(np.ones(n), 2)
    matrices = np.concatenate((transitions, np.broadcast_to([[occupancy], [start]], (2, n, n))))
    stream, origins = rng.integers(k + 2, size=50, dtype=np.int32), rng.integers(50, size=(2, n_windows))
    counts, log_likelihood = np.zeros_like(matrices), 0
    for origin in origins.ravel():
        codes, forward, backward = stream.take(range(origin, origin + length), mode="wrap"), [occupancy], np.ones(n)
        for code in codes:
            forward.append(forward[-1] @ matrices[code])
        for code, before in zip(codes[::-1], forward[-2::-1], strict=True):
            counts[code] += np.outer(before, backward) * matrices[code] / forward[-1].sum()
            backward = matrices[code] @ backward
        log_likelihood += np.log(forward[-1].sum())
    trainer = Trainer(transitions, occupancy, start, stream, n_windows, length)
    assert trainer.log_likelihood(origins) == pytest.approx(log_likelihood, rel=1e-5)
    assert trainer.expected_counts(origins)[0] == pytest.approx(counts, rel=1e-4)


@pytest.mark.parametrize(
    "source", [SIMPLE_NONUNIFILAR, flipped(processes.even(), 0.05), flipped(processes.rrxor(), 0.05), TWO_REGIMES]
)
def test_small_nonunifilar_sources(source):
    model = generator(source.sample(30_000, rng=1))
    assert model.n_states == source.n_states
    assert loss(model, source) < 0.001
    for name, (low, high) in model.intervals(confidence_level=0.99).items():
        assert low < getattr(source, name) < high < low + 0.15


def test_a_source_that_no_small_machine_predicts(rng):
    weights = rng.exponential(size=(6, 20, 20)) * (rng.random((6, 20, 20)) < 0.04)
    weights[0, np.arange(20), np.arange(20) - 1] += 0.2
    source = EdgeEmittingHMM(weights / weights.sum(axis=(0, 2), keepdims=True))
    x = source.sample(60_000, rng=rng)
    model = generator(x)
    assert 17 <= model.n_states <= 22
    assert loss(model, source) < 0.005 < loss(causal_states(x), source) / 3


@pytest.mark.parametrize("process", [processes.coin(), processes.even(), processes.rrxor()])
def test_a_unifilar_source_gets_its_machine(process):
    model = generator(process.sample(20_000, rng=2))
    assert model.n_states == model.to_machine().n_states == process.n_states
    low, high = model.intervals()["excess_entropy"]
    assert low <= process.excess_entropy < high


def test_panels_with_an_absorbing_state(rng):
    stages = cx.trials(*np.minimum((rng.random((600, 12)) < 0.25).cumsum(axis=1), 3))
    training, held_out = cx.trials(*list(stages)[:400]), cx.trials(*list(stages)[400:])
    model = generator(training)
    assert model.log_likelihood(held_out) > markov_chain(training, 1).log_likelihood(held_out) - 0.01 * 2400
    assert model.predict_proba([])[:2] == pytest.approx([0.75, 0.25], abs=0.06)
    assert (model.entropy_rate, model.excess_entropy, model.intervals()) == (None, None, {})
    assert "long run" in model.notes[-1]


def test_strings_with_a_start_and_an_end(rng):
    # In a*b$, or with the same probability in ba*$, the first run of a's has a mean length of 1.
    runs = ["a" * (length - 1) for length in rng.geometric(0.5, 1500)]
    model = generator(cx.trials(*(f"{run}b$" if i % 2 else f"b{run}$" for i, run in enumerate(runs))))
    for word, probability in {"b$": 0.5, "ab$": 0.125, "baa$": 0.0625, "aba$": 0}.items():
        assert model.word_probability(word) == pytest.approx(probability, abs=0.02)
    assert "Nothing ever follows $" in model.notes[0]
    assert "".join(model.sample(3000, rng=0)).count("$") == pytest.approx(1000, rel=0.1)


def test_frequent_gaps(rng):
    source = flipped(processes.even(), 0.05)
    model = generator(np.ma.MaskedArray(source.sample(30_000, rng=rng), rng.random(30_000) < 0.2))
    assert model.n_states == 2
    assert loss(model, source) < 0.002


def test_intervals_allow_for_subjects_who_differ(rng):
    def cohort(rates):
        return cx.trials(*(rng.random((len(rates), 400)) < np.reshape(rates, (-1, 1))))

    alike, unlike = (generator(cohort(rates)).intervals() for rates in ([0.2] * 20, np.linspace(0.02, 0.4, 20)))
    assert np.ptp(unlike["entropy_rate"]) > 3 * np.ptp(alike["entropy_rate"])


@pytest.mark.parametrize("n_states", [1, 3, 20])
def test_a_given_number_of_states(n_states):
    model = generator(processes.golden_mean().sample(600, rng=0), n_states)
    assert model.transitions.shape == (2, n_states, n_states)
    assert model.transitions.sum(axis=(0, 2)) == pytest.approx(1)


def test_bounds_on_the_work():
    model = generator(processes.rrxor().sample(20_000, rng=0), max_states=3, max_samples=2000)
    assert model.n_states == max(model.evidence.scores) == 3
    assert model.evidence.n <= 2000
    assert "of the 20,000 symbols" in model.notes[0]
    assert "stopped at 3 states" in model.notes[1]


@pytest.mark.parametrize("data", ["a", "ab", "a" * 100, "ab" * 9, list(range(40)), cx.trials(*"abc" * 9)])
def test_short_and_degenerate_data(data):
    model = generator(data)
    assert np.isfinite(model.log_likelihood(data))
    assert model.predict_proba(data).sum() == pytest.approx(1)
    assert model.n_states <= 2
    assert all(0 <= low <= high < np.inf for low, high in model.intervals().values())


def test_every_fold_of_short_trials_with_gaps_has_symbols(rng):
    for _ in range(300):
        lengths = rng.integers(8, 25, rng.integers(2, 5))
        parts = (np.ma.MaskedArray(rng.integers(2, size=n), rng.random(n) < 0.3) for n in lengths)
        stream = Stream.of(as_symbols(cx.trials(*parts)))
        for training, held_out in folds_of(stream):
            assert 0 < held_out.stream.n_symbols == stream.n_symbols - training.stream.n_symbols < stream.n_symbols


def test_unseen_symbols_and_moves_are_unlikely_but_possible(fitted):
    bits = fitted.surprisal([1, 0, 0, 1, 7, 1])
    assert np.isfinite(bits).all()
    assert min(bits[2], bits[4]) > 8


@pytest.mark.parametrize(
    ("message", "options"),
    [("n_states", {"n_states": 0}), ("n_states", {"n_states": 257}), ("max_states", {"n_states": 3, "max_states": 2})],
)
def test_bad_options(message, options):
    with pytest.raises(ValueError, match=message):
        generator("abba" * 10, **options)


def test_threads_do_not_change_the_result():
    x = SIMPLE_NONUNIFILAR.sample(1000, rng=0)
    assert np.array_equal(generator(x, workers=1).transitions, generator(x, workers=3).transitions)


def test_a_fitted_model_comes_back_bit_for_bit(tmp_path, fitted):
    x = processes.coin().sample(100, rng=0)
    for model in (fitted, generator(processes.even().sample(500, rng=0))):
        model.save(tmp_path / "a.json")
        for twin in (load(tmp_path / "a.json"), pickle.loads(pickle.dumps(model))):
            twin.save(tmp_path / "b.json")
            assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()
            assert np.array_equal(twin.surprisal(x), model.surprisal(x))
            assert twin.intervals() == model.intervals()


def test_select_takes_it():
    x = flipped(processes.rrxor(), 0.05).sample(4000, rng=0)
    assert cx.inference.select(x, {"generator": generator, "chain": markov_chain}).best == "generator"


def test_a_noisy_cycle(rng):
    x = np.tile([0, 0, 0, 1, 0, 1, 1, 0, 0, 1, 1, 1], 300) ^ (rng.random(3600) < 0.05)
    model = generator(x)
    low, high = model.intervals(confidence_level=0.99)["entropy_rate"]
    assert model.n_states == 12
    assert low < 0.2864 < high


def test_it_predicts_finch_song_best(data):
    bouts = (data / "recordings/finch_song.txt").read_text().split()
    training, held_out = cx.trials(*bouts[:80:2]), cx.trials(*bouts[1:80:2])
    rivals = [fit(training).log_likelihood(held_out) for fit in (causal_states, cx.symbolic.ctw)]
    assert generator(training).log_likelihood(held_out) > max(rivals)


def test_structure_that_the_data_barely_resolve_leaves_e_unbounded(rng):
    weights = rng.exponential(size=(8, 30, 30)) * (rng.random((8, 30, 30)) < 0.02)
    weights[0, np.arange(30), np.arange(30) - 1] += 0.2
    source = EdgeEmittingHMM(weights / weights.sum(axis=(0, 2), keepdims=True))
    model = generator(source.sample(3000, rng=rng), max_states=16)
    assert model.intervals()["excess_entropy"][1] == np.inf
    assert "no upper bound" in model.notes[-1]
