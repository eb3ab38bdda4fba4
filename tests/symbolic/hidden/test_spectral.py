import itertools

import numpy as np
import pytest

import cxkit as cx
from cxkit.symbolic import causal_states, oom, processes, psr


@pytest.mark.parametrize("n", [2000, 50_000])
@pytest.mark.parametrize(("name", "rank"), [("coin", 1), ("even", 2), ("simple_nonunifilar", 2)])
def test_the_rank_is_the_dimension_of_the_process(name, rank, n):
    process = getattr(processes, name)()
    fresh = process.sample(20_000, rng=99)
    for seed in range(2):
        model = oom(process.sample(n, rng=seed))
        assert model.rank == rank
        assert model.surprisal(fresh).mean() < process.surprisal(fresh).mean() + 0.002 + 20 / n


def test_the_causal_states_of_the_nonunifilar_source_keep_growing():
    x = processes.simple_nonunifilar().sample(10**6, rng=0)
    small, middle, large = (causal_states(x[:n]).n_states for n in (1000, 30_000, 10**6))
    assert small < middle < large
    assert oom(x).rank == 2


def test_operators_multiply_to_the_probabilities_of_words():
    process = processes.random_machine(4, 3, rng=0)
    model = oom(process.sample(100_000, rng=0))
    assert model.rank == 4
    for word in itertools.product(range(3), repeat=3):
        product = np.linalg.multi_dot(model.operators[list(word)])
        assert product[0, 0] == pytest.approx(process.word_probability(word), abs=0.005)


@pytest.mark.parametrize("seed", range(6))
def test_predictions_are_laws_even_when_the_rank_is_far_too_high(seed):
    rng = np.random.default_rng(seed)
    model = oom(processes.random_machine(3, 2 + seed % 2, rng=rng).sample(400, rng=rng), 8)
    k = len(model.alphabet)
    assert sum(map(model.word_probability, itertools.product(range(k), repeat=4))) == pytest.approx(1)
    wild = rng.integers(k, size=3000)
    assert np.isfinite(bits := model.surprisal(wild)).all()
    for t in (0, 1, 50, 2999):
        law = model.predict_proba(wild[:t])
        assert law.sum() == pytest.approx(1)
        assert 0 < law[wild[t]] == pytest.approx(2 ** -bits[t])


def test_samples_follow_the_model():
    model = oom(processes.even().sample(5000, rng=0))
    x = model.sample(100_000, rng=0)
    shares = np.bincount(4 * x[:-2] + 2 * x[1:-1] + x[2:], minlength=8) / len(x)
    assert shares == pytest.approx(list(map(model.word_probability, itertools.product((0, 1), repeat=3))), abs=0.01)


def test_cycles_trials_gaps_and_strangers():
    cycle = np.tile(np.random.default_rng(0).integers(2, size=30), 100)
    assert oom(cycle).surprisal(cycle)[30:].mean() < 0.01
    x = processes.even().sample(6000, rng=0)
    trials = x.reshape(-1, 12)[::-1]
    for data in (cx.trials(*trials), np.ma.MaskedArray(trials.ravel(), np.arange(6000) % 12 == 0)):
        model = oom(data)
        assert model.rank == 2
        assert model.word_probability([0, 1, 0]) < 0.002  # it would span a cut
    assert np.isfinite(model.surprisal([0, 1, 0, 7, 1, 1])).all()
    assert model.word_probability([7]) == 0
    assert (oom([0]).rank, oom([5] * 99).predict_proba([5]).tolist()) == (1, [1])


def switch(n, rng, follow=0.0):
    """A lamp that "press" toggles, seen wrongly one time in five. The policy may `follow` what it saw last."""
    actions, seen, lamp = [], [0], 0
    for u, v, w, z in rng.random((n, 4)):
        actions.append(seen[-1] if z < follow else int(u < 0.5))
        lamp ^= actions[-1] ^ int(v < 0.05)
        seen.append(lamp ^ int(w < 0.2))
    return np.array(["leave", "press"])[actions], np.array(seen[1:])


@pytest.mark.parametrize("follow", [0, 0.5])
def test_a_psr_predicts_as_the_exact_filter_does(follow):
    rng = np.random.default_rng(0)
    model, (actions, seen) = psr(*switch(40_000, rng, follow)), switch(2000, rng)
    lit, exact = 0.5, []
    for action, light in zip(actions, seen, strict=True):
        lit = 0.05 + 0.9 * (1 - lit if action == "press" else lit)
        weights = np.array([1 - lit, lit]) * ([0.2, 0.8] if light else [0.8, 0.2])
        exact.append(weights.sum())
        lit = weights[1] / weights.sum()
    assert model.rank == 2 or follow
    chances = 2 ** -model.surprisal(actions, seen)
    assert np.abs(chances - exact).mean() < 0.02
    assert model.predict_proba(actions[:20], seen[:20])[int(actions[20] == "press"), seen[20]] == pytest.approx(
        chances[20]
    )
    assert model.word_probability(actions[:5], seen[:5]) == pytest.approx(chances[:5].prod())
    assert model.log_likelihood((actions, seen)) == pytest.approx(np.log(chances).sum())
    assert model.surprisal(actions, model.sample(actions, rng=0)).mean() == pytest.approx(
        -np.log2(exact).mean(), abs=0.04
    )


def test_a_psr_takes_trials_and_gaps_in_either_sequence():
    actions, seen = switch(6000, np.random.default_rng(0))
    actions, seen = np.ma.MaskedArray(actions, np.arange(6000) % 99 == 0), np.where(np.arange(6000) % 70, seen, np.nan)
    data = [cx.trials(*each.reshape(3, -1)) for each in (actions, seen)]
    model = psr(*data, nan_policy="omit")
    assert model.rank == 2
    bits = np.concatenate(list(model.surprisal(*data, nan_policy="omit")))
    assert np.array_equal(np.isnan(bits), actions.mask | np.isnan(seen))
    with pytest.raises(ValueError, match="position 1 of actions"):
        model.sample(["press", "kick"])
    assert np.array_equal(model.sample(actions, rng=0).mask, actions.mask)
    assert np.array_equal(model.predict_proba(["press", None], [0, 1], nan_policy="omit"), model.predict_proba([], []))
    assert np.isfinite(model.surprisal(["press", "kick", "press"], [0, 1, 0])).all()


def test_faint_dimensions_are_found_in_short_data():
    assert [oom(processes.even().sample(100, rng=seed)).rank for seed in range(5)] == [2] * 5
    process = processes.rrxor()
    fresh = process.sample(5000, rng=99)
    bits = [oom(process.sample(1000, rng=seed)).surprisal(fresh).mean() for seed in range(3)]
    assert np.mean(bits) < process.entropy_rate + 0.15


def test_bad_input_and_figure(ax):
    with pytest.raises(ValueError, match="lower rank"):
        oom("ab" * 50, 3)
    with pytest.raises(ValueError, match="same length"):
        psr([0, 1], [0])
    with pytest.raises(ValueError, match="past the limit"):
        psr(np.arange(300), np.arange(300))
    assert oom(processes.even().sample(2000, rng=0)).plot(ax).lines[0].get_xdata().tolist() == [1, 2]
