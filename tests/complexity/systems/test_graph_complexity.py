import math
import pickle
from itertools import combinations, permutations, product

import networkx as nx
import numpy as np
import pytest
from scipy import optimize, special

from cxkit.complexity import graph_complexity, information_flow, maximize_flow, tse
from cxkit.complexity._systems import graph_ensembles


def all_graphs(n, directed):
    """Each graph's links as bits, and its adjacency matrix."""
    pairs = np.array(list((permutations if directed else combinations)(range(n), 2)))
    links = np.array(list(product((0, 1), repeat=len(pairs))))
    matrices = np.zeros((len(links), n, n), int)
    matrices[:, pairs[:, 0], pairs[:, 1]] = links
    return links, matrices if directed else matrices + matrices.transpose(0, 2, 1)


def by_brute_force(links, matrices, weights, elements):
    rows = links if elements == "links" else matrices @ 2 ** np.arange(matrices.shape[1])
    return tse(dict(zip(map(tuple, rows.tolist()), weights / weights.sum(), strict=True)), kind="distribution")


@pytest.mark.parametrize("elements", ["links", "nodes"])
@pytest.mark.parametrize("ensemble", ["erdos-renyi", "degrees", "expected-degrees"])
@pytest.mark.parametrize("graph", [nx.house_graph(), nx.path_graph(5), nx.DiGraph([(0, 1), (1, 2), (2, 3), (3, 0)])])
def test_ensembles_agree_with_all_graphs(graph, ensemble, elements):
    links, matrices = all_graphs(len(graph), graph.is_directed())
    degrees = np.hstack([matrices.sum(axis=1), matrices.sum(axis=2)])
    own = np.hstack([nx.to_numpy_array(graph).sum(axis) for axis in (0, 1)])
    if ensemble == "degrees":
        weights = 1.0 * (degrees == own).all(axis=1)
    elif ensemble == "erdos-renyi":
        weights = np.where(links, nx.density(graph), 1 - nx.density(graph)).prod(axis=1)
    else:
        fit = optimize.minimize(lambda t: special.logsumexp((degrees - own) @ t), np.zeros(len(own)), tol=1e-9)
        weights = np.exp(degrees @ fit.x)
    expected = by_brute_force(links, matrices, weights, elements)
    result = graph_complexity(graph, ensemble=ensemble, elements=elements)
    assert (result, result.excess_entropy) == pytest.approx((expected, expected.excess_entropy), abs=1e-4)
    assert result.curve == pytest.approx(expected.curve, abs=1e-4)


def test_erdos_renyi_nodes_peak_at_a_half_and_links_give_zero():
    graphs = [nx.gnm_random_graph(9, m, seed=m) for m in range(37)]
    values = [graph_complexity(graph, ensemble="erdos-renyi") for graph in graphs]
    assert (np.argmax(values), values[0], values[-1]) == (18, 0, 0)
    assert values[18] == pytest.approx(9 * 80 / 12)
    assert not any(graph_complexity(graph, ensemble="erdos-renyi", elements="links") for graph in graphs)


@pytest.mark.parametrize("graph", [nx.star_graph(50), nx.complete_graph(40), nx.empty_graph(40), nx.path_graph(2)])
def test_degrees_that_allow_one_graph(graph):
    for ensemble, elements in product(("degrees", "expected-degrees"), ("links", "nodes")):
        assert graph_complexity(graph, ensemble=ensemble, elements=elements).interval == (0, 0)


@pytest.mark.parametrize("elements", ["links", "nodes"])
@pytest.mark.parametrize(
    "graph", [nx.cycle_graph(7), nx.gnm_random_graph(8, 15, 1), nx.gnm_random_graph(6, 12, 1, True)]
)
def test_approximation_is_near_the_listed_value(graph, elements, monkeypatch):
    exact = graph_complexity(graph, elements=elements)
    monkeypatch.setattr(graph_ensembles, "MOST_LISTED", 0)
    result = graph_complexity(graph, elements=elements, n_graphs=40)
    assert "Bethe" in result.method
    assert result.interval[0] < exact < result.interval[1]
    assert result == pytest.approx(exact, rel=0.1, abs=2)


def test_large_matchings_and_permutations():
    def log_matchings(n):
        return (math.lgamma(n + 1) - math.lgamma(n / 2 + 1)) / math.log(2) - n / 2

    matching = graph_complexity(nx.Graph([(i, i + 50) for i in range(50)]))
    assert matching.excess_entropy == pytest.approx(log_matchings(100), abs=1)
    # Of k nodes, j are matched outside, which leaves a matching of the other n - k - j.
    expected = 0
    for k, j in product(range(101), repeat=2):
        if j <= min(k, 100 - k) and (k - j) % 2 == 0:
            ways = math.log2(math.comb(k, j) * math.perm(100 - k, j)) + log_matchings(k - j)
            rest = log_matchings(100 - k - j)
            expected += 2 ** (ways + rest - log_matchings(100)) * ((1 - k / 100) * log_matchings(100) - rest)
    assert matching.interval[0] < expected < matching.interval[1] < 1.1 * expected
    cycle = graph_complexity(nx.cycle_graph(60, nx.DiGraph))
    assert cycle.excess_entropy == pytest.approx(math.log2(math.factorial(60) / math.e), abs=0.5)


def test_forms_of_a_graph():
    graph = nx.gnm_random_graph(14, 30, 0)
    matrix = nx.to_numpy_array(graph)
    forms = (nx.MultiGraph([*graph.edges] * 2), 3 * matrix + np.eye(14), nx.to_scipy_sparse_array(graph), 1 - matrix)
    expected = graph_complexity(graph, ensemble="expected-degrees")
    assert [graph_complexity(form, ensemble="expected-degrees") for form in forms] == pytest.approx([expected] * 4)
    shipped = lambda function, jobs: map(pickle.loads(pickle.dumps(function)), jobs)  # noqa: E731
    assert graph_complexity(graph, workers=2) == graph_complexity(matrix, workers=shipped)


@pytest.mark.parametrize(("name", "n", "m"), [("karate", 34, 78), ("dolphins", 62, 159), ("celegansneural", 297, 2148)])
def test_real_networks(data, name, n, m):
    text = (data / "networks" / f"{name}.gml").read_text()
    graph = nx.parse_gml(text.replace("directed 1", "directed 1 multigraph 1"), label="id")
    simple, p = nx.Graph(graph), m / math.comb(n, 2)
    values = [graph_complexity(simple, ensemble=e, n_graphs=2) for e in ("erdos-renyi", "expected-degrees", "degrees")]
    assert values[0] == pytest.approx(-(p * math.log2(p) + (1 - p) * math.log2(1 - p)) * n * (n * n - 1) / 12)
    # Each ensemble constrains the one before it.
    assert values[0].excess_entropy > values[1].excess_entropy > values[2].excess_entropy > 0
    assert values[2] == pytest.approx(values[1], rel=0.15)
    assert graph_complexity(graph, ensemble="erdos-renyi", elements="links") == 0
    links = graph_complexity(graph, elements="links", n_graphs=2)
    assert 0 < links < links.excess_entropy * links.n_elements / 2
    hubs = simple.subgraph(sorted(simple, key=simple.degree)[-5:])
    assert 0.1 < maximize_flow(hubs, restarts=2).least_flow < 1.001


@pytest.mark.parametrize(("n", "states"), [(2, 2), (6, 2), (3, 3)])
def test_complete_graphs_carry_parity(n, states):
    field = maximize_flow(nx.complete_graph(n), states=states, base=states)
    assert list(field.flows.values()) == pytest.approx([1] * math.comb(n, 2))
    assert field.excess_entropy == pytest.approx(n - 1)


def test_path_reaches_the_optimum_of_a_global_search():
    def loss(chances):
        middle, *ends = np.stack([chances, 1 - chances], axis=1)
        law = np.einsum("b,ba,bc->abc", middle, ends[:2], ends[2:])
        whole, ab, bc, a, c = (special.entr(law.sum(out)).sum() for out in ((), 2, 0, (1, 2), (0, 1)))
        return -(min(bc - c, ab - a) + special.entr(law.sum(1)).sum() - whole) / math.log(2)

    best = optimize.differential_evolution(loss, [(0, 1)] * 5, seed=0, popsize=10, tol=1e-3)
    assert -best.fun - 1e-4 < maximize_flow(nx.path_graph(3)).least_flow < -best.fun + 0.005


def test_the_distribution_has_the_graphs_independences(ax):
    graph = nx.diamond_graph()
    graph.add_edge("$a", "b")
    graph.add_node("alone")
    field = pickle.loads(pickle.dumps(maximize_flow(graph, restarts=4)))
    for (i, a), (j, b) in combinations(enumerate(field.nodes), 2):
        flow = information_flow(field.distribution, i, j, kind="distribution")
        assert flow > 0.499 if graph.has_edge(a, b) else flow == 0
    assert field.flows["$a", "b"] == pytest.approx(1)
    assert len(field.plot(ax).lines) == 6


@pytest.mark.parametrize(
    ("function", "graph", "message"),
    [
        (maximize_flow, nx.path_graph(13), "past the limit"),
        (maximize_flow, nx.DiGraph([(0, 1)]), "undirected"),
        (maximize_flow, np.eye(3), "no link"),
        (graph_complexity, nx.path_graph(2001), "expected-degrees"),
        (graph_complexity, [[0]], "one node"),
        (graph_complexity, np.ones((2, 3)), "square"),
    ],
)
def test_bad_graphs(function, graph, message):
    with pytest.raises(ValueError, match=message):
        function(graph)
