import pickle

import numpy as np
import pandas as pd
import pytest
from series import autoregressive, network, random_links

import cxkit as cx
from cxkit.info import infer_network


def test_ten_nodes_and_fifteen_links():
    rng = np.random.default_rng(0)
    links = random_links(rng, 10, 15, 3)
    found = infer_network(network(rng, 10, links, 2000), max_lag=3)
    right = set(found.edges) & set(links)
    assert len(right) >= 0.9 * max(len(links), len(found.edges))
    assert all(found.lags[edge] == (links[edge],) for edge in right)


@pytest.mark.parametrize("links", [{(0, 1): 1, (1, 2): 1}, {(0, 1): 1, (0, 2): 2}], ids=["chain", "common driver"])
@pytest.mark.parametrize("kind", ["linear", "gaussian", "ksg", "nonlinear", "symbols", "mixed"])
def test_no_direct_link_where_there_is_none(links, kind):
    rng = np.random.default_rng(1)
    through = (lambda value: 3 * np.cos(1.5 * value)) if kind == "nonlinear" else (lambda value: 2 * value)
    table = network(rng, 3, links, 800, coupling=0.5, through=through)
    if kind in ("symbols", "mixed"):
        table = pd.DataFrame(rng.random((800, 3)) < [0.5, 0.1, 0.1])
        for (source, target), lag in links.items():
            table[target] ^= np.roll(table[source], lag)
        table[2] = table[2] + 0.3 * rng.normal(size=800) if kind == "mixed" else table[2].map(str)
    found = infer_network(table, max_lag=2, method=kind if kind in ("gaussian", "ksg") else None)
    assert found.lags == {edge: (lag,) for edge, lag in links.items()}


def test_independent_series_seldom_get_a_link():
    tables = (autoregressive(np.random.default_rng(seed), 400, 0.9, 3).T for seed in range(100))
    assert np.mean([bool(infer_network(table, max_lag=2, method="gaussian").edges) for table in tables]) <= 0.1


def test_a_shared_stimulus_is_no_link():
    rng = np.random.default_rng(0)
    stimulus = 2 * rng.normal(size=100)
    response = np.column_stack([np.roll(stimulus, lag) for lag in range(3)])
    trials = cx.trials(*(network(rng, 3, {(2, 0): 1}, 100, coupling=0.5) + response for _ in range(20)))
    assert (2, 0) in (found := infer_network(trials, max_lag=2)).edges
    assert not {(0, 1), (1, 2), (0, 2)} & set(found.edges)


def test_labels_constants_and_the_figure(ax):
    table = pd.DataFrame(network(np.random.default_rng(0), 2, {(1, 0): 2}, 500, coupling=0.5), columns=["$a", "b"])
    table["flat"] = 1.5
    found = pickle.loads(pickle.dumps(infer_network(table, max_lag=2, workers=2)))
    assert [infer_network(table, max_lag=2, targets=[node]).edges for node in ("b", "$a")] == [[], [("b", "$a")]]
    assert found.adjacency.nonzero() == ([1], [0])
    assert found.to_frame().iloc[0].tolist() == ["b", "$a", (2,), found.transfer_entropy["b", "$a"]]
    assert found.transfer_entropy == infer_network(table, max_lag=2, workers=1).transfer_entropy
    assert [text.get_text() for text in found.plot(ax).texts] == ["$a", "b", "flat", "2"]


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((200,), {"max_lag": 1}, "table has one column"),
        ((30, 2), {"max_lag": 1}, "a network needs 82"),
        ((200, 2), {"max_lag": 0}, "max_lag must be from 1"),
        ((200, 2), {"max_lag": 1, "alpha": 1e-12}, "more than the limit"),
    ],
)
def test_bad_input(shape, options, message):
    with pytest.raises(ValueError, match=message):
        infer_network(np.random.default_rng(0).normal(size=shape), **options)


@pytest.mark.parametrize("lengths", [[400] * 2, [200] * 5, list(range(95, 107))])
def test_nor_is_it_in_few_trials_or_unequal_ones(lengths):
    rng = np.random.default_rng(0)
    stimulus = 2 * rng.normal(size=400)
    response = np.column_stack([np.roll(stimulus, lag) for lag in range(3)])
    trials = [network(rng, 3, {(2, 0): 1}, n, coupling=0.5) + response[:n] for n in lengths]
    assert infer_network(cx.trials(*trials), max_lag=2).edges == [(2, 0)]
    if len(lengths) < 8:
        with pytest.raises(ValueError, match="follow one stimulus"):
            infer_network(cx.trials(*(trial > 0 for trial in trials)), max_lag=2)


@pytest.mark.parametrize(
    "form", [lambda x: x.cumsum(0), lambda x: (x + 0.1).cumsum(0), lambda x: x + np.linspace(0, 2, 600)[:, None] ** 2]
)
def test_trends_and_random_walks_are_no_links(form):
    def edges(seed, links):
        table = form(network(np.random.default_rng(seed), 3, links, 600, coupling=0.5, memory=0))
        return infer_network(table, max_lag=2, method="gaussian").edges

    assert np.mean([bool(edges(seed, {})) for seed in range(60)]) <= 0.1
    assert edges(0, {(0, 1): 1}) == [(0, 1)]


def test_coarse_readings():
    table = np.rint(3 * network(np.random.default_rng(0), 3, {(0, 1): 1, (1, 2): 2}, 2000)).astype(int)
    assert infer_network(table, max_lag=2).lags == {(0, 1): (1,), (1, 2): (2,)}


@pytest.mark.parametrize("form", [np.asarray, np.signbit])
@pytest.mark.parametrize(
    "measure",
    [
        lambda table: infer_network(table, max_lag=1),
        cx.info.multi_information,
        lambda table: cx.info.pairwise(table, cx.info.transfer_entropy),
        lambda table: cx.info.partial_information(table, table[0]),
    ],
)
def test_a_column_of_dates_is_named(measure, form):
    table = pd.DataFrame(form(np.random.default_rng(0).normal(size=(200, 2))))
    table["day"] = pd.date_range("2020", periods=200).astype(str)
    with pytest.raises(ValueError, match=r"column 'day' of .* drop it, .*channels"):
        measure(table)
