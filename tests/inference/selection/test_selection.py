import math
import pickle
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from inference import scenarios
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import KFold, ShuffleSplit, TimeSeriesSplit, cross_val_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import cxkit as cx
from cxkit.forecast import ar
from cxkit.inference import Average, aic, bic, cross_validate, description_length, select, vc_bound
from cxkit.symbolic import markov_chain, processes

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3))
Y = X @ [1, -2, 0] + RNG.normal(size=60)
SERIES = scenarios.autoregression([0.6], 300, 0)


@pytest.mark.parametrize(
    ("options", "splitter"),
    [
        ({}, TimeSeriesSplit(5)),
        ({"folds": 6, "gap": 2, "window": 20}, TimeSeriesSplit(6, gap=2, max_train_size=20)),
        ({"method": "kfold", "folds": 4}, KFold(4)),
        ({"method": ShuffleSplit(3, random_state=0)}, ShuffleSplit(3, random_state=0)),
    ],
)
def test_agrees_with_scikit_learn_in_any_order_of_arguments(options, splitter):
    expected = -cross_val_score(Ridge(), X, Y, cv=splitter, scoring="neg_mean_squared_error")
    assert cross_validate((X, Y), Ridge(), **options).losses == pytest.approx(expected)
    assert cross_validate(X, Ridge(), Y, **options).loss == pytest.approx(expected.mean())


def test_leave_one_out_and_generalised_match_their_closed_forms():
    design = np.c_[np.ones(60), X]
    hat = design @ np.linalg.pinv(design)
    residuals = Y - hat @ Y
    for method, leverage in (("loo", np.diag(hat)), ("gcv", 4 / 60)):
        found = cross_validate((X, Y), LinearRegression(), method=method).loss
        assert found == pytest.approx(np.mean((residuals / (1 - leverage)) ** 2))
    assert cross_validate((X, Y), DecisionTreeRegressor(), method="gcv").loss == math.inf


def test_the_default_fits_only_the_past_and_blocks_stay_apart():
    seen = []

    def spy(data):
        seen.append(data)
        return SimpleNamespace(predict=lambda x: np.r_[0, x[:-1]])

    assert cross_validate(np.arange(60.0), spy).loss == 1
    assert [each.tolist() for each in seen] == [list(range(stop)) for stop in range(10, 60, 10)]
    cross_validate(np.arange(60.0), spy, method="blocked", folds=3, gap=4)
    assert [each.tolist() for each in seen[-2]] == [list(range(16)), list(range(44, 60))]


def test_held_out_symbols_are_scored_given_their_past_within_trials_and_gaps():
    a, b = (processes.golden_mean().sample(60, rng=seed).astype(float) for seed in (0, 1))
    b[[0, 30]] = np.nan
    result = cross_validate(cx.trials(a, b), partial(markov_chain, order=1), folds=2, nan_policy="omit")
    nats = markov_chain(a[:40], 1).surprisal(cx.trials(a, b), base=math.e, nan_policy="omit")
    assert result.losses[0] == pytest.approx(np.r_[nats[0][40:], nats[1][1:20]].mean())
    nats = markov_chain(cx.trials(a, b[1:20]), 1).surprisal(b, base=math.e, nan_policy="omit")
    assert result.losses[1] == pytest.approx(np.nanmean(nats[20:]))


def test_leaving_one_out_of_a_sequence_makes_no_false_move():
    text = "abc" * 8
    models = [markov_chain(cx.trials(text[:t], text[t + 1 :]), 1) for t in range(1, 23)]
    expected = [model.surprisal(text, base=math.e)[t] for t, model in enumerate(models, 1)]
    assert cross_validate(text, partial(markov_chain, order=1), method="loo").losses[1:-1] == pytest.approx(expected)


def test_a_fit_may_return_a_frozen_distribution_or_a_fitted_estimator():
    assert bic(lambda x: stats.norm(x.mean(), x.std()), Y) == pytest.approx(bic(stats.norm, Y))
    assert cross_validate((X, Y), lambda x, y: Ridge().fit(x, y)).loss == cross_validate((X, Y), Ridge()).loss
    assert select((X, Y), [Ridge(1), Ridge(1000)]).best == "Ridge(alpha=1)"


def test_criteria_have_their_closed_forms():
    fit = stats.norm(Y.mean(), Y.std()).logpdf(Y).sum()
    assert aic(stats.norm, Y) == pytest.approx(4 - 2 * fit)
    assert bic(stats.norm, Y) == pytest.approx(2 * math.log(60) - 2 * fit)
    assert description_length(processes.coin(), "0110" * 4) == pytest.approx(16 + 2 + 1 + math.log2(2.865064))
    assert vc_bound(0.1, 1000, 5) == pytest.approx(0.2 + 0.004 * (5 * math.log2(400 * math.e) + math.log2(80)))
    assert vc_bound(0.1, 1000, 5, method="additive") == pytest.approx(
        0.1 + math.sqrt((5 * math.log(400 * math.e) + math.log(80)) / 1000)
    )
    assert vc_bound(0, 10, 10**6) > 1


@pytest.mark.parametrize("case", [scenarios.finds_ar_order, scenarios.finds_markov_order])
def test_bic_finds_the_order(case):
    assert np.mean([case(seed) for seed in range(30)]) >= 0.9


def test_structural_risk_finds_the_number_of_intervals():
    x = RNG.random(4000)
    y = ((x > 0.3) & (x < 0.6)) ^ (RNG.random(4000) < 0.05)
    leaves = [2, 3, 10, 100]
    result = select((x, y), DecisionTreeClassifier(), max_leaf_nodes=leaves, dimensions=leaves)
    assert result.best == 3
    assert result.table["error"].idxmin() == 100
    assert result.table["bound"].min() > 0.05


def test_selection_has_weights_averages_pickles_and_plots(ax):
    result = pickle.loads(pickle.dumps(select(SERIES, ar, order=range(4), criterion="aic")))
    evidence = np.exp([-aic(ar(SERIES, order), SERIES) / 2 for order in range(4)])
    weights = evidence / evidence.sum()
    assert list(result.weights.values()) == pytest.approx(weights)
    expected = weights @ [ar(SERIES, order).predict(SERIES) for order in range(4)]
    assert result.average().predict(SERIES) == pytest.approx(expected)
    assert [label.get_text() for label in result.plot(ax).get_yticklabels()] == list("0123")
    assert "Best by aic" in repr(result)


def test_cross_validated_selection_ignores_workers_and_shares_ties():
    candidates = {"a": Ridge(), "b": Ridge(), "tree": DecisionTreeRegressor(splitter="random", max_depth=1)}
    one, two = (select(X, candidates, Y, workers=workers) for workers in (1, 2))
    assert one.table.equals(two.table)
    assert one.weights == {"a": 0.5, "b": 0.5, "tree": 0}


def test_an_average_is_a_mixture():
    average = Average([stats.norm(0), stats.norm(10)], [1, 3])
    assert average.log_likelihood([4.0]) == pytest.approx(np.log(stats.norm.pdf([4, 6]) @ [0.25, 0.75]))
    assert np.mean([average.sample(1, rng=seed) > 5 for seed in range(400)]) == pytest.approx(0.75, abs=0.06)
    labels = np.where(Y > 0, "up", "down")
    votes = select((X, labels), LogisticRegression(), C=[0.1, 1]).average().predict(X)
    assert np.mean(votes == labels) > 0.8


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cross_validate(SERIES, ar(SERIES, 1)), "fitted already"),
        (lambda: cross_validate(SERIES, np.mean), "must return a model"),
        (lambda: cross_validate(SERIES, Ridge()), r"\(X, y\)"),
        (lambda: cross_validate((X, Y[1:]), Ridge()), "same number of rows"),
        (lambda: cross_validate([1.0, np.nan], stats.norm), "data has nan at position 1"),
        (lambda: cross_validate([1.0, 2.0], stats.norm), "too few"),
        (lambda: cross_validate(Y, stats.norm, gap=50), "nothing to train on"),
        (lambda: cross_validate(Y, stats.norm, shuffle=True), "does not apply"),
        (lambda: cross_validate(np.zeros(200_000), stats.norm, method="loo"), "past the limit"),
        (lambda: cross_validate(SERIES, partial(ar, order=1), method="kfold", shuffle=True), "break up a series"),
        (lambda: select(Y, []), "empty"),
        (lambda: select(Y, stats.norm), "one function"),
        (lambda: select(Y, [stats.norm], criterion="r2"), "one of"),
        (lambda: select(Y, [stats.norm], criterion="bic", folds=3), "alone"),
        (lambda: select(Y, [stats.uniform()]), "no candidate"),
        (lambda: select((X, Y), [Ridge()], dimensions=[4]), "two classes"),
        (lambda: Average([stats.norm()], [-1]), "weights"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def with_gaps(x, fraction):
    return np.ma.masked_array(x, np.random.default_rng(1).random(len(x)) < fraction)


@pytest.mark.parametrize("criterion", ["bic", "cv"])
def test_gaps_favour_no_model_for_bridging_them(criterion):
    candidates = {"chain": partial(markov_chain, order=1), "hmm": partial(cx.symbolic.hmm, n_states=2, restarts=4)}
    sticky = cx.symbolic.Machine([[0, 1], [0, 1]], [[0.95, 0.05], [0.05, 0.95]])
    table = select(with_gaps(sticky.sample(1500, rng=0), 0.3), candidates, criterion=criterion).table
    assert np.asarray(table["delta"])[0] < 0.005  # bridging would gain 0.1 nats a symbol
    hidden = cx.symbolic.HiddenMarkov(sticky.probabilities, [[0.85, 0.15], [0.15, 0.85]])
    assert select(with_gaps(hidden.sample(3000, rng=0), 0.1), candidates, criterion=criterion).best == "hmm"


def test_models_that_all_bridge_gaps_are_ranked_on_all_they_know():
    x = cx.symbolic.HiddenMarkov([[0.98, 0.02], [0.02, 0.98]], [[0.9, 0.1], [0.1, 0.9]]).sample(1000, rng=0)
    assert select(np.ma.masked_array(x, np.arange(1000) % 2), cx.symbolic.hmm, n_states=[1, 2]).best == 2
