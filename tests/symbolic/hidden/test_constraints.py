"""Fits that are held to zeros, to known states or to diagonal covariances."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from hmmlearn import hmm as learn

import cxkit as cx
from cxkit.symbolic import HiddenMarkov, hmm, load
from cxkit.symbolic._hidden.baum_welch import forward_backward
from cxkit.symbolic._hidden.labels import labelled

ONE_WAY = HiddenMarkov([[0.8, 0.2], [0, 1]], [[0.7, 0.3], [0.2, 0.8]], start=[1, 0])
RELAPSING = HiddenMarkov([[0.85, 0.15], [0.05, 0.95]], [[0.75, 0.25], [0.1, 0.9]])
MOVES = [[0.9, 0.06, 0.04], [0.05, 0.9, 0.05], [0.1, 0.1, 0.8]]
OVERLAPPING = HiddenMarkov(MOVES, means=[2, 0, 1], variances=[1, 1, 1])
DIAGONAL = HiddenMarkov(MOVES, means=[[0, 0, 0], [3, 1, 0], [6, 0, 2]], variances=[[1, 2, 3], [1, 1, 1], [2, 0.5, 1]])


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("labels", [[-1] * 6, [-1, -1, 1, -1, -1, 2]])
def test_expectations_equal_sums_over_all_paths(sparse, labels):
    moves = np.triu(MOVES) if sparse else np.array(MOVES)
    model = HiddenMarkov(moves / moves.sum(axis=1, keepdims=True), rates=[1, 3, 5], start=[0.5, 0.3, 0.2])
    seen = labelled(model._observed([0, 2, None, 4, 2, 7], "omit"), np.array(labels), [6])
    likelihoods, counts, total = np.exp(model._parameters.emissions.log_table(seen))[seen.codes], np.zeros((3, 3)), 0
    for path in map(np.array, itertools.product(*(range(3) if label < 0 else [label] for label in labels))):
        weight = (
            model.start[path[0]] * model.transitions[path[:-1], path[1:]].prod() * likelihoods[range(6), path].prod()
        )
        np.add.at(counts, (path[:-1], path[1:]), weight)
        total += weight
    score, found = forward_backward(model._parameters, seen, np.empty((6, 3)), np.empty(6))
    assert score == pytest.approx(np.log(total))
    assert found == pytest.approx(counts / total)


def test_forbidden_moves_stay_forbidden_and_the_fit_equals_hmmlearns():
    trials = [RELAPSING.sample(15, rng=seed) for seed in range(100)]
    model = hmm(cx.trials(*trials), initial=ONE_WAY)
    peer = learn.CategoricalHMM(2, init_params="", n_iter=500, tol=1e-4)
    peer.startprob_, peer.transmat_, peer.emissionprob_ = ONE_WAY.start, ONE_WAY.transitions, ONE_WAY.emissions
    peer.fit(np.concatenate(trials)[:, None], [15] * 100)
    assert (model.transitions[1, 0], model.start[1], model.n_parameters, model.converged) == (0, 0, 3, True)
    assert model.transitions == pytest.approx(peer.transmat_, abs=0.005)
    assert model.intervals(cx.trials(*trials[:20]), n_resamples=39)["transitions"][1][1, 0] == 0


@pytest.mark.parametrize("start", [[1, 0], None])
def test_a_forbidden_move_is_not_made_however_much_it_would_gain(start):
    x = np.repeat([0, 10, 0], [200, 300, 100]) + np.random.default_rng(0).normal(size=600)
    model = hmm(x, initial=HiddenMarkov(ONE_WAY.transitions, means=[0, 10], variances=[1, 1], start=start))
    assert model.means == pytest.approx([0, 7.5], abs=0.2)
    assert model.evidence.curve[-1] == pytest.approx(model.log_likelihood(x))


def test_zero_emissions_and_rates_stay_zero():
    counts = HiddenMarkov(RELAPSING.transitions, rates=[0.3, 5]).sample(500, rng=0)
    assert hmm(counts, initial=HiddenMarkov(RELAPSING.transitions, rates=[0, 3])).rates[0] == 0
    silent = HiddenMarkov(RELAPSING.transitions, [[1, 0], [0.3, 0.7]])
    assert hmm(RELAPSING.sample(500, rng=0), initial=silent).emissions[0].tolist() == [1, 0]


def test_data_that_the_zeros_rule_out_are_refused_with_the_position():
    with pytest.raises(ValueError, match=r"position 3 .* zeros of initial"):
        hmm([0, 1, 1, 0], initial=HiddenMarkov(ONE_WAY.transitions, np.eye(2), start=[1, 0]))


def test_full_labels_give_the_counted_estimates():
    x, states = OVERLAPPING.sample_with_states(2000, rng=0)
    model, counts = hmm(x, labels=states), np.zeros((3, 3))
    np.add.at(counts, (states[:-1], states[1:]), 1)
    assert model.means == pytest.approx([x[states == state].mean() for state in range(3)])
    assert model.transitions == pytest.approx(counts / counts.sum(axis=1, keepdims=True), abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("emission", ["gaussian", "categorical"])
def test_a_few_labels_fix_the_states_and_the_rest_of_the_data_still_count(seed, emission):
    x, states = OVERLAPPING.sample_with_states(3000, rng=seed)
    data = x if emission == "gaussian" else np.digitize(x, [0, 1, 2])
    model = hmm(data, labels=np.ma.masked_array(states, np.random.default_rng(seed).random(3000) > 0.05))
    assert model.transitions == pytest.approx(np.array(MOVES), abs=0.12)
    assert (model.viterbi(data) == states).mean() > 0.7


def test_labels_may_be_names_come_in_trials_and_leave_states_out():
    x, states = HiddenMarkov(MOVES, means=[8, 0, 4], variances=[1, 1, 1]).sample_with_states(600, rng=0)
    names = [["wake", "deep", None][state] if t % 5 == 0 else None for t, state in enumerate(states)]
    model = hmm(cx.trials(x[:200], x[200:]), range(2, 5), labels=cx.trials(names[:200], names[200:]))
    assert model.means == pytest.approx([0, 8, 4], abs=0.3)
    assert model.notes == ("State 0 is deep, 1 is wake.",)
    assert hmm(x, 3, labels=np.where(states == 2, 2, np.nan)).means[2] == pytest.approx(4, abs=0.3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": [0, 1]}, "same length, not 4 and 2"),
        ({"labels": [None] * 4}, "no state"),
        ({"labels": [0, -1, 1, -1]}, "mask the samples"),
        ({"labels": [0, 0, 0, None]}, "give n_states"),
        ({"labels": [0, 1, 2, 0], "n_states": 2}, "3 different states"),
        ({"labels": [0, 1, 0, 1], "initial": ONE_WAY}, "position 2"),
        ({"covariance": "tied"}, "covariance must be"),
        ({"covariance": "diagonal", "emission": "poisson"}, "goes with Gaussian"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        hmm([0, 1, 1, 0], **options)


def test_diagonal_covariances_reach_hmmlearns_maximum(tmp_path):
    x = DIAGONAL.sample(1500, rng=0)
    model, peer = hmm(x, covariance="diagonal"), learn.GaussianHMM(3, "diag", init_params="", n_iter=200, tol=1e-4)
    peer.startprob_, peer.transmat_, peer.means_ = DIAGONAL.start, DIAGONAL.transitions, DIAGONAL.means
    peer.covars_ = DIAGONAL.variances.diagonal(0, 1, 2)
    assert model.variances == pytest.approx(peer.fit(x).covars_, rel=0.01)
    assert model.n_parameters == 6 + 18
    assert hmm(x, initial=model).covariance == "diagonal"
    assert hmm(x, initial=model, covariance="full").variances.all()
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert (loaded.n_parameters, loaded.log_likelihood(x)) == (24, model.log_likelihood(x))


def test_diagonal_covariances_take_columns_that_depend_on_each_other():
    x = DIAGONAL.sample(300, rng=0)
    assert hmm(np.column_stack((x, x.sum(axis=1))), 3, covariance="diagonal").means.shape == (3, 4)


def test_a_saved_diagonal_model_opens():
    model = load(Path(__file__).parents[1] / "saved" / "hmm_diagonal_v1.json")
    assert (model.covariance, model.n_parameters) == ("diagonal", 24)
    assert model.means == pytest.approx(DIAGONAL.means, abs=0.5)
