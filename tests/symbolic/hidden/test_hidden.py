import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from hmmlearn import hmm as learn

import cxkit as cx
from cxkit.symbolic import HiddenMarkov, causal_states, hmm, markov_chain, oom, processes, vlmm

MOVES = np.array([[0.9, 0.06, 0.04], [0.05, 0.9, 0.05], [0.1, 0.1, 0.8]])
SEPARATED = {
    "categorical": HiddenMarkov(MOVES, [[0.8, 0.1, 0.05, 0.05], [0.05, 0.8, 0.1, 0.05], [0.05, 0.05, 0.2, 0.7]]),
    "gaussian": HiddenMarkov(MOVES, means=[0, 4, 8], variances=[1, 1, 1]),
    "poisson": HiddenMarkov(MOVES, rates=[1, 8, 25]),
}


def twins(emission, n, rng, sparse=False, columns=1):
    """A random model, and the same in hmmlearn."""
    moves = rng.dirichlet(np.ones(n), n) * (np.triu(np.ones((n, n))) if sparse else 1)
    moves, start = moves / moves.sum(axis=1, keepdims=True), rng.dirichlet(np.ones(n))
    if emission == "categorical":
        peer, given = learn.CategoricalHMM(n, init_params=""), {"emissions": rng.dirichlet(np.ones(4), n)}
        peer.emissionprob_ = given["emissions"]
    elif emission == "poisson":
        peer, given = learn.PoissonHMM(n, init_params=""), {"rates": rng.uniform(0.5, 20, (n, columns))}
        peer.lambdas_ = given["rates"]
    else:
        peer, roots = learn.GaussianHMM(n, "full", init_params=""), rng.normal(size=(n, columns, columns + 2))
        given = {"means": rng.normal(0, 2, (n, columns)), "variances": roots @ roots.mT}
        peer.means_, peer.covars_ = given.values()
    peer.startprob_, peer.transmat_ = start, moves
    return HiddenMarkov(moves, start=start, **given), peer


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    ("emission", "columns"), [("categorical", 1), ("gaussian", 1), ("gaussian", 3), ("poisson", 1), ("poisson", 2)]
)
def test_likelihoods_paths_and_posteriors_equal_hmmlearns(emission, columns, sparse):
    rng = np.random.default_rng(0)
    for n in (1, 2, 3, 4, 5, 6, 7, 8, 11):
        model, peer = twins(emission, n, rng, sparse, columns)
        lengths = [300, 1, 40]
        data = cx.trials(*(model.sample(length, rng=rng) for length in lengths))
        x = np.concatenate(list(data)).reshape(-1, columns)
        assert model.log_likelihood(data) == pytest.approx(peer.score(x, lengths), rel=1e-11)
        assert -np.concatenate(list(model.surprisal(data, base=np.e))).sum() == pytest.approx(peer.score(x, lengths))
        assert np.allclose(np.concatenate(list(model.posterior(data))), peer.predict_proba(x, lengths), atol=1e-9)
        assert np.array_equal(np.concatenate(list(model.viterbi(data))), peer.predict(x, lengths))


@pytest.mark.parametrize(("emission", "columns"), [("categorical", 1), ("gaussian", 2), ("poisson", 2)])
@pytest.mark.parametrize("n", [3, 8, 9])
def test_one_step_equals_hmmlearns(emission, columns, n):
    model, peer = twins(emission, n, np.random.default_rng(1), columns=columns)
    x = model.sample(5000, rng=0)
    fitted = hmm(x, initial=model, max_iter=2)
    peer.n_iter = 1
    peer.fit(x.reshape(-1, columns))
    assert np.allclose(fitted.transitions, peer.transmat_, atol=1e-3)
    names = {"emissions": "emissionprob_", "rates": "lambdas_", "means": "means_", "variances": "covars_"}
    for ours, theirs in names.items():
        if hasattr(peer, theirs):
            assert np.allclose(getattr(fitted, ours), getattr(peer, theirs), atol=2e-3)


def test_gaps_are_summed_over():
    model, x = SEPARATED["categorical"], [0, None, None, 3, 1, None]
    words = [[0, a, b, 3, 1] for a, b in itertools.product(range(4), repeat=2)]
    assert model.log_likelihood(x, nan_policy="omit") == pytest.approx(np.log(sum(map(model.word_probability, words))))
    assert np.isnan(model.surprisal(x, nan_policy="omit")).tolist() == [value is None for value in x]
    paths = np.array(list(itertools.product(range(3), repeat=6)))
    joint = model.start[paths[:, 0]] * MOVES[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    joint *= model.emissions[paths[:, [0, 3, 4]], [0, 3, 1]].prod(axis=1)
    posterior = np.einsum("p,pts->ts", joint, np.eye(3)[paths]) / joint.sum()
    assert np.allclose(model.posterior(x, nan_policy="omit"), posterior)
    assert model.viterbi(x, nan_policy="omit").tolist() == paths[joint.argmax()].tolist()
    assert model.predict_proba(x, nan_policy="omit") == pytest.approx(posterior[-1] @ MOVES @ model.emissions)


def test_a_state_far_past_underflow_comes_back():
    model = HiddenMarkov(np.eye(2), means=[0, 100], variances=[1, 1], start=[0.5, 0.5])
    x = [0.0, 100, 100]
    assert model.log_likelihood(x) == pytest.approx(np.log(0.5) - 5000 - 1.5 * np.log(2 * np.pi))
    assert model.posterior(x).tolist() == [[0, 1]] * 3


def test_an_impossible_sequence_is_refused_with_its_position():
    sparse, dense = processes.simple_nonunifilar(), HiddenMarkov(MOVES, [[1, 0]] * 3)
    for model, x in ((sparse, [0, 0, 1, 1, 0]), (dense, [0, 0, 0, 1, 0])):
        assert model.log_likelihood(x) == -np.inf
        for method in (model.viterbi, model.posterior, model.predict_proba):
            with pytest.raises(ValueError, match="position 3 of trial 1"):
                method(cx.trials([0, 0], x))


@pytest.mark.parametrize("emission", SEPARATED)
def test_default_fits_reach_the_true_likelihood(emission):
    truth = SEPARATED[emission]
    samples = [truth.sample(1000, rng=seed) for seed in range(20)]
    fits = [hmm(x, 3, emission=emission) for x in samples]
    assert sum(fit.log_likelihood(x) >= truth.log_likelihood(x) for fit, x in zip(fits, samples, strict=True)) >= 19
    assert all(fit.converged for fit in fits)
    assert np.allclose(np.mean([fit.transitions for fit in fits], axis=0), MOVES, atol=0.04)


@pytest.mark.parametrize(("emission", "criterion"), [("categorical", "cv"), ("gaussian", "bic"), ("poisson", "bic")])
def test_the_number_of_states_is_found_across_gaps_and_trials(emission, criterion):
    x = np.ma.MaskedArray(SEPARATED[emission].sample(1500, rng=0), np.arange(1500) % 5 == 0)
    data = cx.trials(*x.reshape(3, -1))
    model = hmm(data, emission=emission, criterion=criterion)
    assert (model.n_states, model.evidence.n, list(model.evidence.scores)) == (3, 1200, [1, 2, 3, 4, 5, 6])
    if criterion == "bic":
        assert model.evidence.scores[3] == pytest.approx(cx.inference.bic(model, data), abs=0.5)


def test_noise_has_one_state_and_rounding_adds_none():
    assert hmm(processes.coin().sample(2000, rng=0)).n_states == 1
    assert hmm((2 * np.random.default_rng(0).normal(0, 1.5, 2000)).round() / 2, 1).emission == "gaussian"
    assert hmm(SEPARATED["gaussian"].sample(1500, rng=0).round(), emission="gaussian").n_states == 3


@pytest.mark.parametrize(
    ("truth", "n"),
    [
        (HiddenMarkov(MOVES, rates=[2, 8, 18]), 300),
        (HiddenMarkov(MOVES, rates=[900, 1000, 1100]), 500),
        (HiddenMarkov(MOVES, rates=[[1, 4], [4, 1], [6, 6]]), 500),
        (HiddenMarkov(MOVES, means=[100, 200, 300], variances=[4, 4, 4]), 500),
        (HiddenMarkov(MOVES, np.random.default_rng(0).dirichlet(0.3 * 0.9 ** np.arange(60), 3)), 2000),
    ],
)
def test_whole_numbers_get_the_emissions_that_made_them(truth, n):
    model = hmm(truth.sample(n, rng=0).round().astype(int))
    assert (model.emission, model.n_states) == (truth.emission, 3)


def test_many_states_are_counted():
    truth = HiddenMarkov(0.8 * np.eye(9) + 0.2 / 9, means=4 * np.arange(9), variances=np.ones(9))
    model = hmm(x := truth.sample(1000, rng=0), restarts=2)
    assert (model.n_states, list(model.evidence.scores)) == (9, list(range(1, 13)))
    assert model.log_likelihood(x) >= truth.log_likelihood(x)


def test_a_state_spent_on_an_outlier_is_pointed_out():
    x = SEPARATED["gaussian"].sample(500, rng=0)
    assert not hmm(x, 3).notes
    x[100] = 1e9
    assert "outliers take up 1 state" in hmm(x, 3).notes[0]


def test_a_rare_regime_in_a_long_recording_is_found():
    x = HiddenMarkov([[0.9, 0.1], [0.1, 0.9]], means=[0, 4], variances=[1, 1]).sample(60_000, rng=0)
    x[900:960] = np.random.default_rng(0).normal(12, 1, 60)
    assert hmm(x, 3, workers=1).means == pytest.approx([0, 4, 12], abs=0.4)


def test_trials_that_start_alike_get_their_own_start():
    truth = HiddenMarkov([[0.8, 0.2], [0, 1]], rates=[1, 9], start=[1, 0])
    model = hmm(cx.trials(*(truth.sample(12, rng=seed) for seed in range(100))), 2, emission="poisson")
    assert model.start[0] > 0.95
    steady = hmm(SEPARATED["gaussian"].sample(500, rng=0), 3)
    assert np.array_equal(steady.start, steady.stationary)


def test_a_plateau_is_left_or_reported():
    truth = SEPARATED["categorical"]
    x = truth.sample(2000, rng=0)
    flat = HiddenMarkov(np.full((3, 3), 1 / 3), np.full((3, 4), 1 / 4))
    model = hmm(x, initial=flat)
    assert model.log_likelihood(x) > truth.log_likelihood(x) or not model.converged
    assert model.log_likelihood(x) > markov_chain(x, 0).log_likelihood(x) + 100
    stopped, needless = hmm(x, 3, max_iter=3), hmm([0] * 50, 2)
    assert (stopped.n_iter, stopped.converged, needless.converged) == (3, False, False)
    assert "max_iter" in stopped.notes[0]
    assert "merged" in needless.notes[0]


def test_a_state_never_visited_and_a_move_never_seen():
    x = SEPARATED["gaussian"].sample(300, rng=0)
    model = hmm(x, initial=HiddenMarkov(MOVES, means=[0, 6, 1e6], variances=[1, 1, 1]), max_iter=5)
    assert np.allclose(model.transitions.sum(axis=1), 1)
    assert (model.variances > 0).all()
    bits = hmm("ab" * 100).surprisal("abbab?abab")
    assert np.isfinite(bits).all()
    assert bits[2] > 8
    assert bits[-1] < 0.01


def test_units_and_workers_do_not_matter():
    x = SEPARATED["gaussian"].sample(400, rng=0)
    model = hmm(x, 3, workers=1)
    assert np.allclose(hmm(1e-30 * (x + 1e6), 3).variances, 1e-60 * model.variances, rtol=1e-3, atol=0)

    def remote(function, jobs):
        return [pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(function))(job))) for job in jobs]

    with ThreadPoolExecutor(2) as pool:
        for workers in (2, pool, remote):
            assert np.array_equal(hmm(x, 3, workers=workers).transitions, model.transitions)


def test_predictions_and_samples_follow_the_model():
    model = SEPARATED["poisson"]
    x, states = model.sample_with_states(50_000, rng=0)
    assert np.bincount(states, x) / np.bincount(states) == pytest.approx(model.rates, rel=0.02)
    law = model.predict_proba(x[:9])
    assert law.sum() == pytest.approx(1, abs=1e-12)
    assert law @ np.arange(len(law)) == pytest.approx(model.predict(x[:10])[-1])
    assert law[x[9]] == pytest.approx(2 ** -model.surprisal(x[:10])[-1])
    wide = twins("gaussian", 2, np.random.default_rng(0), columns=2)[0]
    x, states = wide.sample_with_states(50_000, rng=0)
    assert np.allclose(np.cov(x[states == 1].T), wide.variances[1], atol=0.15)
    assert hmm("aab" * 30).predict("aabaab")[2:].tolist() == list("baab")


def test_intervals_have_the_width_of_a_standard_error():
    x = HiddenMarkov(MOVES, means=[0, 50, 100], variances=[1, 1, 1]).sample(1000, rng=0)
    model = hmm(x, 3)
    low, high = model.intervals(x)["means"]
    assert high - low == pytest.approx(3.92 / np.sqrt(1000 * model.stationary), rel=0.25)


@pytest.mark.parametrize("machine", [processes.even(), processes.rrxor(), processes.foulkes(), processes.coin(0.3)])
def test_the_causal_states_of_a_disguised_machine(machine):
    # A state for each edge, and then two copies of each that nothing tells apart.
    sources, symbols = np.nonzero(machine.next_state >= 0)
    moves = (machine.next_state[sources, symbols][:, None] == sources) * machine.probabilities[sources, symbols]
    found = HiddenMarkov(np.kron(moves, [[0.3, 0.7], [0.6, 0.4]]), np.eye(2)[symbols.repeat(2)]).to_machine()
    assert found.n_states == machine.n_states
    assert found.entropy_rate == pytest.approx(machine.entropy_rate)
    assert found.statistical_complexity == pytest.approx(machine.statistical_complexity)


def test_the_simple_nonunifilar_source_has_no_finite_machine():
    source = processes.simple_nonunifilar()
    with pytest.raises(ValueError, match="infinitely many"):
        source.to_machine()
    # It is a renewal process, with m 0s between 1s with probability m / 2^(m + 1), so 4 symbols to each 1.
    m = np.arange(1, 200)
    gaps = m * 0.5 ** (m + 1)
    assert source.to_machine(tolerance=1e-4).entropy_rate == pytest.approx(-gaps @ np.log2(gaps) / 4, abs=1e-7)


@pytest.mark.parametrize(
    "options", [{"criterion": "bic"}, {"criterion": "cv", "folds": 2}, {"method": "blocked", "folds": 2}]
)
def test_select_ranks_all_kinds_of_model(options):
    x = HiddenMarkov([[0.98, 0.02], [0.02, 0.98]], [[0.8, 0.2], [0.2, 0.8]]).sample(3000, rng=0)
    fits = {"hmm": partial(hmm, n_states=2), "oom": oom, "vlmm": vlmm, "chain": markov_chain, "states": causal_states}
    ranked = cx.inference.select(x, fits, **options).table["delta"]
    assert set(ranked.sort_values().index[:2]) == {"hmm", "oom"}


@pytest.mark.parametrize("number", [1, 2])
def test_grasshopper_spikes_are_predicted_better_than_by_their_rate(data, number):
    x = cx.read(data / f"symbols/grasshopper_spikes_{number}.txt", bin=2000).data
    past, rest = np.split(x, [len(x) * 4 // 5])
    flat, tree = (model.surprisal(rest).mean() for model in (markov_chain(past, 0), vlmm(past)))
    for model in (hmm(past), oom(past)):
        assert model.surprisal(rest).mean() < min(flat - 0.04, tree + 0.02)
        assert model.predict_proba([0, 0, 0, 1])[1] < 0.05  # the refractory period


@pytest.mark.parametrize("emission", SEPARATED)
def test_figures(ax, emission):
    model = SEPARATED[emission]
    assert len(model.plot(ax).get_legend().get_texts()) == 3
    ax.clear()
    x = model.sample(200, rng=0)
    assert sum(len(line.get_xdata()) for line in model.plot(ax, data=cx.trials(x, x)).lines[1:]) == 400


NOISE = np.random.default_rng(0).normal(size=200)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: HiddenMarkov(MOVES), "give one of"),
        (lambda: HiddenMarkov([[0.5, 0.6], [1, 0]], rates=[1, 2]), "row 0"),
        (lambda: HiddenMarkov(MOVES, rates=[1, 2]), "each of the 3 states"),
        (lambda: HiddenMarkov(np.eye(2), rates=[1, 2]), "give start"),
        (lambda: HiddenMarkov(MOVES, means=[0, 1, 2], variances=[1, 0, 1]), "positive"),
        (lambda: HiddenMarkov(np.eye(1025), rates=np.ones(1025)), "1,024"),
        (lambda: hmm([0, 1, 0], 4), "too few"),
        (lambda: hmm(np.zeros(10**6, bool), 1000), "past the limit"),
        (lambda: hmm(NOISE, emission="poisson"), "position 0"),
        (lambda: hmm(np.c_[NOISE, 3 * NOISE + 1]), "linear function"),
        (lambda: hmm(np.ones(9), emission="gaussian"), "constant"),
        (lambda: hmm([0, 5], initial=SEPARATED["categorical"].to_machine), "HiddenMarkov"),
        (lambda: SEPARATED["gaussian"].viterbi(np.c_[NOISE, NOISE]), "1 column"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
