import itertools
import math
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import cxkit as cx
from cxkit.symbolic import causal_states, ctw, markov_chain, processes, vlmm


def all_trees(k, depth, beta, word=()):
    """Each as its leaves and its prior."""
    yield [word], beta if depth else 1
    if depth:
        for parts in itertools.product(*(list(all_trees(k, depth - 1, beta, (a, *word))) for a in range(k))):
            yield [leaf for leaves, _ in parts for leaf in leaves], (1 - beta) * math.prod(p for _, p in parts)


def joint(trials, k, depth, beta):
    """The probability of each tree together with the data, by Pólya urns."""
    found = {}
    for leaves, p in all_trees(k, depth, beta):
        seen = Counter()
        for x in trials:
            for i in range(depth, len(x)):
                leaf = next(leaf for leaf in leaves if tuple(x[i - len(leaf) : i]) == leaf)
                p *= (seen[leaf, x[i]] + 0.5) / (seen[leaf] + k / 2)
                seen.update([leaf, (leaf, x[i])])
        found[frozenset(leaves)] = p
    return found


@given(st.data(), st.sampled_from([(2, 0), (2, 1), (2, 3), (3, 2)]), st.sampled_from([0.2, 0.5, 0.8]))
def test_equals_the_sum_over_all_trees(data, shape, beta):
    k, depth = shape
    trials = data.draw(st.lists(st.lists(st.integers(0, k - 1), min_size=4, max_size=25), min_size=1, max_size=3))
    assume(len(set().union(*trials)) == k)
    model, trees = ctw(cx.trials(*trials), max_depth=depth, beta=beta), joint(trials, k, depth, beta)
    evidence = sum(trees.values())
    assert model.log_evidence == pytest.approx(math.log(evidence))
    assert model.map_posterior == pytest.approx(max(trees.values()) / evidence)
    if beta >= 0.5:
        assert trees[frozenset(model.map_tree.contexts)] == pytest.approx(max(trees.values()))
    past = data.draw(st.lists(st.integers(0, k - 1), min_size=depth, max_size=depth))
    law = [sum(joint([*trials, [*past, a]], k, depth, beta).values()) / evidence for a in range(k)]
    assert model.predict_proba(past) == pytest.approx(law)
    assert model.surprisal([*past, 1])[-1] == pytest.approx(-math.log2(law[1]))


def test_pewee(data):
    x = cx.read(data / "symbols/pewee.txt").data
    model = ctw(x, max_depth=10)
    assert (model.beta, model.map_tree.n_leaves, len(model.map_tree.contexts)) == (0.75, 11, 11)
    assert model.log_evidence == pytest.approx(-367.1928, abs=5e-5)
    assert model.map_posterior == pytest.approx(0.12436, abs=5e-6)
    tree = vlmm(x, method="bayes", max_depth=10, beta=0.75)
    assert (tree.contexts, tree.posterior) == (model.map_tree.contexts, pytest.approx(model.map_posterior))


def test_lambda_phage(data):
    model = ctw(cx.read(data / "symbols/lambda_phage.fa").data, max_depth=10, beta=7 / 8)
    assert (model.map_tree.order, model.map_tree.n_leaves) == (5, 37)
    assert model.map_posterior == pytest.approx(0.31184, abs=5e-6)


@pytest.mark.parametrize("recording", [1, 2])
def test_grasshopper(data, recording):
    x = cx.read(data / f"symbols/grasshopper_spikes_{recording}.txt", kind="events", bin=1000).data
    model = ctw(x, max_depth=30)
    assert model.log_evidence > ctw(x[30:], max_depth=0).log_evidence + 200
    assert model.predict_proba([0] * 30 + [1])[1] < 0.002  # refractory
    assert model.entropy_rate == pytest.approx(causal_states(x).entropy_rate, abs=0.01)


@pytest.mark.parametrize(("n", "depth"), [(300, 40), (20_000, 6)])
def test_online_predictions_multiply_to_the_evidence(n, depth):
    x = processes.foulkes().sample(n, rng=0)
    whole, half = ctw(x, max_depth=depth), ctw(x[: n // 2], max_depth=depth)
    online = whole.online_surprisal(base=math.e)
    assert online[depth:].sum() == pytest.approx(-whole.log_evidence)
    assert half.online_surprisal(x[n // 2 :], base=math.e) == pytest.approx(online[n // 2 :])
    assert half.update(x[n // 2 :]).log_evidence == whole.log_evidence
    for i in range(n // 2, n // 2 + 10):
        assert ctw(x[:i], max_depth=depth).predict_proba(x[:i])[x[i]] == pytest.approx(math.exp(-online[i]))


@pytest.mark.parametrize(("k", "depth"), [(2, 0), (2, 12), (3, 4), (5, 30)])
def test_single_updates_predict_as_a_recount_does_without_one(k, depth):
    x = processes.random_machine(4, k, rng=0).sample(400, rng=0).tolist()
    x[300] = None
    model = ctw(cx.trials(x[:40], x[40:250]), max_depth=depth)
    for i in range(250, 400):
        if x[i] is None:
            continue
        old, law = model, model.predict_proba(x[:i], nan_policy="omit")
        model = model.update(x[i - (x[i - 1] is None) : i + 1], nan_policy="omit")
        whole = ctw(cx.trials(x[:40], x[40 : i + 1]), max_depth=depth, nan_policy="omit")
        for past in (x[: i + 1], x[i - 2 : i], x[:35], [0, 9, 1]):
            expected = whole.predict_proba(past, nan_policy="omit")
            assert model.predict_proba(past, nan_policy="omit") == pytest.approx(expected)
    assert "_tree" not in vars(model)
    assert old.predict_proba(x[301:399]) == pytest.approx(law)
    assert pickle.loads(pickle.dumps(model)).log_evidence == model.log_evidence == whole.log_evidence


@pytest.mark.parametrize("k", [30, 60, 300])
def test_independent_symbols_of_a_large_alphabet_show_no_memory(k):
    for each in (3, 6, 12, 25):
        model = ctw(np.random.default_rng(0).integers(k, size=each * k))
        assert model.map_tree.order == 0


@pytest.mark.parametrize(("name", "n"), [("rrxor", 1000), ("even", 200), ("refractory_neuron", 3000)])
def test_the_interval_allows_for_memory_that_trees_miss(name, n):
    process = getattr(processes, name)()
    low, high = np.transpose([ctw(process.sample(n, rng=seed)).intervals()["entropy_rate"] for seed in range(10)])
    assert ((low <= process.entropy_rate) & (process.entropy_rate <= high)).sum() >= 9


def test_gaps_cut_like_trials():
    x = processes.even().sample(400, rng=0).tolist()
    apart = ctw(cx.trials(x[:200], x[200:]), max_depth=4).log_evidence
    assert ctw([*x[:200], None, *x[200:]], max_depth=4, nan_policy="omit").log_evidence == apart
    assert ctw(x[:200], max_depth=4).update([None, *x[200:]], nan_policy="omit").log_evidence == apart


@pytest.mark.parametrize("process", [processes.coin(), processes.golden_mean(), processes.foulkes()])
def test_entropy_rate_and_its_interval(process):
    models = [ctw(process.sample(3000, rng=seed)) for seed in range(20)]
    assert np.mean([model.entropy_rate for model in models]) == pytest.approx(process.entropy_rate, abs=0.01)
    low, high = np.transpose([model.intervals()["entropy_rate"] for model in models])
    assert ((low <= process.entropy_rate) & (process.entropy_rate <= high)).sum() >= 17
    assert np.mean(high - low) < 0.12


def test_default_depth_suits_long_memory_and_short_trials():
    assert vlmm(processes.refractory_neuron().sample(50_000, rng=0), method="bayes").order == 19
    short = cx.trials(*processes.golden_mean().sample(4000, rng=0).reshape(-1, 5))
    assert vlmm(short, method="bayes").contexts == [(0,), (1,)]


def test_samples_follow_the_predictions():
    model = ctw(processes.random_machine(3, 3, rng=0).sample(40, rng=0), max_depth=2)
    x = model.sample(200_000, rng=0).astype(int)
    counts = np.bincount(x[:-2] * 9 + x[1:-1] * 3 + x[2:]).reshape(9, 3)
    for row, past in zip(counts, itertools.product(range(3), repeat=2), strict=True):
        assert row / row.sum() == pytest.approx(model.predict_proba(past), abs=2.5 / math.sqrt(row.sum()))
    assert sum(model.word_probability(word) for word in itertools.product(range(3), repeat=4)) == pytest.approx(1)


@pytest.mark.parametrize("criterion", ["bic", "cv"])
def test_ranks_with_other_models(criterion):
    candidates = {"ctw": ctw, "states": causal_states, "order 1": lambda x: markov_chain(x, 1)}
    choice = cx.inference.select(processes.even().sample(5000, rng=0), candidates, criterion=criterion, workers=1)
    assert list(np.argsort(choice.table["delta"])) == [1, 0, 2]


def test_awkward_input(ax):
    assert ctw("aaaa").entropy_rate == 0
    wide = ctw(np.random.default_rng(0).integers(2000, size=5000), max_depth=3)
    assert wide.map_tree.order == 0
    assert wide.predict_proba([5, 6]).sum() == pytest.approx(1)
    x = np.array([0, 0, 1] * 50, np.uint8)
    model = ctw(x, max_depth=4)
    x[:] = 0
    assert pickle.loads(pickle.dumps(model)).log_evidence == model.log_evidence
    assert 8 < model.surprisal([0, 7, 1])[1] < math.inf
    assert model.word_probability([0, 7]) == 0
    assert "Posterior" in model.plot(ax).get_title()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ctw("abab", max_depth=4), "lower max_depth"),
        (lambda: ctw("abab", max_depth=257), "max_depth"),
        (lambda: ctw("abab", beta=1), "beta"),
        (lambda: vlmm("abab", beta=0.5), "bayes"),
        (lambda: vlmm("abab", method="bayes", cutoff=2), "cutoff"),
        (lambda: ctw("abab").update("abc"), "position 2"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
