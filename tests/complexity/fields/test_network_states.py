import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import cxkit as cx
from cxkit.complexity import local_causal_states

KARATE = nx.karate_club_graph()
APART = nx.disjoint_union_all([nx.cycle_graph(30), nx.path_graph(2), nx.empty_graph(5)])


def flips(times, nodes, chance):
    return np.cumsum(np.random.default_rng(0).random((times, nodes)) < chance, axis=0) % 2


@pytest.mark.parametrize("graph", [KARATE, APART, nx.star_graph(100), nx.empty_graph(5), nx.gn_graph(60, seed=0)])
def test_noise_has_one_state(graph):
    rng = np.random.default_rng(0)
    for k, times, depth in ((2, 500, 1), (5, 200, 2), (2, 6, 1)):
        field = rng.integers(k, size=(times, len(graph)))
        assert local_causal_states(field, graph=graph, past=depth, future=depth).n_states == 1
    shared = np.repeat(rng.integers(2, size=(500, 1)), len(graph), axis=1)
    assert local_causal_states(shared, graph=graph).n_states == 1


def test_links_have_a_direction():
    line, ring = np.random.default_rng(0).integers(2, size=2000), nx.cycle_graph(2000, nx.DiGraph)
    field = np.array([np.roll(line, t) for t in range(4)])
    states = local_causal_states(field, graph=ring)
    assert states.n_states == 2
    assert abs(np.corrcoef(states.labels.ravel(), field[1:-1].ravel())[0, 1]) == pytest.approx(1)
    assert local_causal_states(field, graph=ring.reverse()).n_states == 1


def test_nodes_with_rules_of_their_own_are_told_apart():
    field = flips(3000, 34, 0.05)
    field[:, :5] = np.random.default_rng(1).integers(2, size=(3000, 5))
    states = local_causal_states(field, graph=KARATE, speed=0)
    assert states.n_states == 3
    assert np.array_equal(states.labels == 2, np.broadcast_to(np.arange(34) < 5, states.labels.shape))


def test_a_ring_shows_the_particles_that_a_line_does():
    field = cx.lattice.Automaton(cx.lattice.elementary(110), np.random.default_rng(0).integers(2, size=600)).run(600)
    line, ring = (local_causal_states(field, graph=graph, past=4, future=4) for graph in (None, nx.cycle_graph(600)))
    assert np.corrcoef(line.local_complexity.ravel(), ring.local_complexity.ravel())[0, 1] > 0.8


def test_any_form_of_graph_and_field(ax):
    field, named = flips(300, 34, 0.1), nx.relabel_nodes(KARATE, str)
    expected = local_causal_states(field, graph=KARATE).labels
    table = pd.DataFrame(field, columns=list(named)).iloc[:, ::-1]
    for data, graph in ((field, nx.to_numpy_array(KARATE)), (field, nx.to_scipy_sparse_array(KARATE)), (table, named)):
        states = pickle.loads(pickle.dumps(local_causal_states(data, graph=graph)))
        assert np.array_equal(states.labels, expected)
    assert states.nodes == list(named)
    assert states.plot(ax).get_xlabel() == "node"


def test_gaps_and_trials():
    field = flips(100, 5, 0.1).astype(float)
    field[10, 2] = np.nan
    states = local_causal_states(cx.trials(field, field[50:]), graph=nx.path_graph(5, nx.DiGraph), nan_policy="omit")
    assert (np.argwhere(states.labels[0] < 0) + np.array([1, 0])).tolist() == [[9, 1], [9, 2], [11, 2], [11, 3]]
    assert states.labels[1].shape == (48, 5)


@pytest.mark.parametrize("name", ["karate", "dolphins", "celegansneural"])
def test_excitable_nodes_on_real_networks(data, name):
    text = (data / f"networks/{name}.gml").read_text().replace("directed 1", "directed 1 multigraph 1")
    graph, rng = nx.parse_gml(text, label="id"), np.random.default_rng(0)
    links, field = nx.to_numpy_array(graph) > 0, np.zeros((1500, len(graph)), int)
    for t in range(1, len(field)):
        fires = rng.random(len(graph)) < 0.02 + 0.1 * ((field[t - 1] == 1) @ links)
        field[t] = np.where(field[t - 1] == 0, fires, (field[t - 1] + 1) % 4)
    states = local_causal_states(field, graph=graph)
    # A node that has just fired is sure to be in its last refractory step two steps on, and no other is.
    fired = field[:-2] == 1
    assert np.isin(states.labels[~fired], states.labels[fired]).mean() < 0.01
    assert states.n_states >= 3
    assert local_causal_states(rng.permutation(field), graph=graph, speed=0).n_states < states.n_states


def test_bad_input():
    with pytest.raises(ValueError, match="each of the 34 nodes"):
        local_causal_states(flips(34, 100, 0.1), graph=KARATE)
    with pytest.raises(ValueError, match="no boundary"):
        local_causal_states(flips(100, 34, 0.1), graph=KARATE, boundary="open")
    with pytest.raises(ValueError, match="lower past"):
        local_causal_states(flips(9, 20_001, 0.1), graph=nx.star_graph(20_000), past=2)
