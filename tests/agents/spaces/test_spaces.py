import io
import itertools
import pickle

import networkx as nx
import numpy as np
import pytest
from scipy import sparse, stats

from cxkit.agents import Agent, Columns, Continuous, Grid, Model, Network, WellMixed, _input
from cxkit.agents._spaces import continuous, sites


def gaps(positions, sides, periodic):
    apart = np.abs(positions[:, None] - positions[None])
    return np.where(periodic, np.minimum(apart, np.array(sides) - apart), apart)


def random_case(kind, rng):
    """A space, positions in it, a radius, and a function from positions to the distances between them."""
    n, dim = int(rng.choice([1, 2, 7, 9, 16, 40, 150])), rng.integers(1, 4)
    periodic = (rng.random(dim) < 0.5).tolist()
    if kind == "mixed":
        return WellMixed(), np.zeros(n), 1, lambda p: np.zeros((len(p), len(p)))
    if kind == "network":
        graph = nx.gnp_random_graph(12, rng.random() / 3, seed=int(rng.integers(999)), directed=bool(periodic[0]))
        graph.add_edge(0, 0)
        hops = nx.floyd_warshall_numpy(graph)
        return Network(graph), rng.integers(12, size=n), int(rng.integers(4)), lambda p: hops[np.ix_(p, p)]
    sides = rng.choice([1, 2, 3, 4, 7, 60], dim)
    if kind == "continuous":
        space, radius = Continuous(sides, periodic=periodic), rng.choice([0, 0.5, 1, 2.3, 100])
        positions = space.random_positions(n, rng)
        positions = np.floor(2 * positions) / 2 if rng.random() < 0.5 else positions  # ties and duplicates
        return space, positions, radius, lambda p: np.sqrt((gaps(p, sides, periodic) ** 2).sum(axis=2))
    space, norm = Grid(sides, periodic=periodic, neighborhood=kind), np.max if kind == "moore" else np.sum
    positions = rng.integers(-4, 4, size=(n, dim)) % sides
    return space, positions, int(rng.integers(4)), lambda p: norm(gaps(p, sides, periodic), axis=2)


KINDS = ["mixed", "network", "continuous", "moore", "von neumann"]


@pytest.mark.parametrize("kind", KINDS)
def test_neighbors_of_columns_match_all_distances(kind):
    rng = np.random.default_rng(0)
    for _ in range(80):
        space, positions, radius, distances = random_case(kind, rng)
        n = len(positions)
        truth = (distances(positions) <= radius) & ~np.eye(n, dtype=bool)
        near, values = space.neighbors(positions, radius), rng.normal(size=(n, 2))
        assert near.count.tolist() == truth.sum(axis=1).tolist()
        assert sorted(zip(*near.pairs, strict=True)) == sorted(zip(*np.nonzero(truth), strict=True))
        np.testing.assert_allclose(near.sum(values), truth @ values, atol=1e-12)
        np.testing.assert_allclose(near.sum_pairs(values[near.pairs[1]]), truth @ values, atol=1e-12)
        means = [values[row].mean(axis=0) if row.any() else own for row, own in zip(truth, values, strict=True)]
        np.testing.assert_allclose(near.mean(values), means, atol=1e-12)
        picked = pickle.loads(pickle.dumps(near)).pick(rng)
        assert np.where(truth.any(axis=1), truth[range(n), picked], picked == range(n)).all()


@pytest.mark.parametrize("kind", KINDS)
def test_neighbors_of_objects_follow_moves_births_and_deaths(kind, monkeypatch):
    monkeypatch.setattr(sites, "MAX_REMEMBERED", -2000)  # so that the small cases forget all the time
    rng = np.random.default_rng(1)
    for _ in range(12):
        model = Model(rng=rng)
        model.space, positions, radius, distances = random_case(kind, rng)
        for position in positions:
            Agent(model, position=None if kind == "mixed" else position)
        for _ in range(4):
            for agent in model.agents:
                agent.neighbors(radius)
                agent.walk()
                if rng.random() < 0.2:
                    agent.spawn() if rng.random() < 0.6 else agent.remove()
            model = pickle.loads(pickle.dumps(model)) if rng.random() < 0.3 else model
            if not (agents := list(model.agents)):
                break
            for agent, row in zip(agents, distances(model.agents.get("position")) <= radius, strict=True):
                truth = [other.id for other in itertools.compress(agents, row)]
                assert sorted(other.id for other in model.space.at(agent.position, radius)) == truth
                truth.remove(agent.id)
                assert sorted(other.id for other in agent.neighbors(radius)) == truth
                assert agent.random_neighbor(radius).id in (truth or [agent.id])


def test_a_deep_tree_with_more_pairs_than_first_allowed_for():
    positions = np.random.default_rng(0).random((1600, 2))
    truth = np.sqrt((gaps(positions, (1, 1), True) ** 2).sum(axis=2))
    for radius in (0.03, 0.45):
        pairs = Continuous(1).neighbors(positions, radius).pairs
        assert np.array_equal(pairs, np.nonzero((truth <= radius) & (truth > 0)))


def test_each_neighbor_is_picked_equally_often():
    positions, rng = [0, 0, 0, 1, 1, 4, 2], np.random.default_rng(0)
    model = Model(rng=0)
    model.space = Grid([5])
    agents = [Agent(model, position=position) for position in positions]
    near = model.space.neighbors(positions)
    for picks in ([near.pick(rng)[1] for _ in range(3000)], [agents[1].random_neighbor().id for _ in range(3000)]):
        assert stats.chisquare(np.bincount(picks)[[0, 2, 3, 4, 5]]).pvalue > 0.001


def test_a_huge_value_does_not_swamp_its_owners_sum():
    assert WellMixed().neighbors(3).sum([1e30, 1.0, 2.0])[0] == 3
    assert WellMixed().neighbors(Columns(3)).sum([np.nan, 1.0, 2.0])[0] == 3
    assert WellMixed().neighbors(300).sum(np.ones(300, np.int8))[0] == 299


def test_crowds_and_empty_expanses_cost_nothing():
    assert Grid(2).neighbors(np.zeros((200_000, 2), int)).count[0] == 199_999
    assert Grid(40_000).neighbors([(0, 0), (39_999, 39_999), (5, 5)]).count.tolist() == [1, 1, 0]
    assert np.abs(Grid(40_000).walk([(9, 9)] * 20, 0) - 9).max(axis=1).tolist() == [1] * 20


@pytest.mark.parametrize("space", [Grid(3), Continuous(3), Network(np.ones((2, 2))), WellMixed()])
def test_no_agents(space):
    near = space.neighbors(space.walk(space.random_positions(0, 0), 0))
    assert [len(x) for x in (near.count, near.pick(0), near.mean([]), near.pairs[0], near.sum_pairs([]))] == [0] * 5


@pytest.mark.parametrize(
    ("space", "start", "by", "end"),
    [
        (Grid(5, periodic=(True, False)), (4, 4), (1, 1), (0, 4)),
        (Grid(5, periodic=(True, False)), (0, 0), (-12, -3), (3, 2)),
        (Continuous(5, periodic=(True, False)), (4.5, 4.5), (1, 2), (0.5, 3.5)),
        (Continuous(5, periodic=(True, False)), (0, 4), (-1e-20, 1), (0, 5)),
        (Continuous(5, periodic=False), (1, 1), (-3, 11), (2, 2)),
    ],
)
def test_moves_wrap_and_reflect(space, start, by, end):
    model = Model()
    model.space = pickle.loads(pickle.dumps(space))
    agent = Agent(model, position=start)
    agent.move(by)
    assert agent.position == end == tuple(space.move([start], by)[0]) == tuple(space.move([start], [by])[0])


def test_displacement_takes_the_short_way():
    assert Continuous(10, periodic=(True, False)).displacement((9, 9), [(1, 1)]).tolist() == [[2, -8]]
    assert Grid(10).displacement(np.uint8([3, 0]), np.uint8([1, 9])).tolist() == [-2, -1]
    assert Continuous([10]).displacement([9.5, 1], 0.5).tolist() == [1, -0.5]


def test_walks():
    space, rng = Continuous((50, 50, 50)), np.random.default_rng(0)
    start = space.random_positions(2000, rng)
    steps = space.displacement(start, space.walk(start, rng, 2))
    np.testing.assert_allclose(np.linalg.norm(steps, axis=1), 2)
    assert stats.kstest(steps[:, 0], "uniform", (-2, 4)).pvalue > 0.001  # Archimedes
    places, counts = np.unique(Grid(4, periodic=False).walk(np.zeros((900, 2)), rng), axis=0, return_counts=True)
    assert places.tolist() == [[0, 1], [1, 0], [1, 1]]
    assert stats.chisquare(counts).pvalue > 0.001
    assert Network([[0, 1], [0, 0]]).walk([0, 1], rng).tolist() == [1, 1]


@pytest.mark.parametrize("taken", [[3, 3, 0], list(range(0, 60, 2))])
def test_vacancies_are_the_free_sites(taken):
    free = sorted(set(range(60)) - set(taken))
    assert sorted(Grid([60]).random_vacancies(len(free), 0, taken=taken)[:, 0]) == free
    model = Model(rng=0)
    model.space = Grid([60])
    agents = [Agent(model, position=position) for position in taken]
    for agent in agents * 5:
        agent.position = model.space.random_vacancy(model.random)
    free = sorted(set(range(60)) - {agent.position[0] for agent in agents})
    counts = np.bincount([model.space.random_vacancy(model.random)[0] for _ in range(3000)], minlength=60)
    assert stats.chisquare(counts[free], np.full(len(free), 3000 / len(free))).pvalue > 0.001


def test_networks_keep_their_labels():
    model = Model()
    model.space = nx.Graph([("b", "a"), ("a", (1, 2))])
    agents = [Agent(model, position=node) for node in model.space.sites]
    assert [other.position for other in agents[1].neighbors()] == model.space.around("a") == ["b", (1, 2)]
    assert Network(sparse.coo_array(([-2.0], ([0], [1])), shape=(2, 2))).neighbors().count.tolist() == [1, 0]


def test_too_many_pairs_are_refused(monkeypatch):
    for module in (_input, continuous):
        monkeypatch.setattr(module, "MAX_LINKS", 1000)
    for call in (
        lambda: Continuous(1).neighbors(np.zeros((40, 2))),
        lambda: WellMixed().neighbors(40).pairs,
        lambda: Grid(20).neighbors(),
        lambda: Network(nx.star_graph(40)).neighbors(radius=2),
    ):
        with pytest.raises(ValueError, match="past the limit"):
            call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Grid((0, 3)), "at least 1"),
        (lambda: Grid(10**6), "past the limit"),
        (lambda: Grid(3, periodic="no"), "periodic must be"),
        (lambda: Grid(3).neighbors([(0.5, 1)]), "whole numbers"),
        (lambda: Grid(3).neighbors(radius=1.5), "radius must be an integer"),
        (lambda: Grid(3).random_positions(10, 0, distinct=True), "only 9 sites"),
        (lambda: Grid(3).random_positions(1, None), "rng must be"),
        (lambda: Grid(3, periodic=False).neighbors([(0, 0), (3, 0)]), "within the walls.*position 1"),
        (lambda: Grid(3, periodic=False).at((-1, 0)), "outside the walls"),
        (lambda: Grid(3).at("ab"), "2 whole numbers"),
        (lambda: Continuous(np.inf), "size must be"),
        (lambda: Continuous(1).neighbors([(0, np.nan)]), "finite"),
        (lambda: Continuous(1).neighbors([(0, 0, 0)]), "shape"),
        (lambda: Continuous(1).neighbors([(0, 0)], -1), "radius must be at least 0"),
        (lambda: Continuous(1).neighbors(), "needs the agents' positions"),
        (lambda: Continuous(1).at((0, np.inf)), "finite"),
        (lambda: Network(np.ones((2, 2))).neighbors([2]), "from 0 to 1"),
        (lambda: Network(np.ones((2, 2))).at(-1), "no node"),
        (lambda: WellMixed().neighbors(3).sum([1, 2]), "a row for each"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_figures_show_the_agents(ax):
    people = Columns(2, position=[(0, 1), (2, 2)], kind=["x", "y"])
    assert np.argwhere(~Grid(3).plot(people, "kind", ax=ax).images[0].get_array().mask).tolist() == [[0, 1], [2, 2]]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["x", "y"]
    assert Continuous(3).plot(people.position, [0.1, 0.2], ax=ax).collections[0].get_offsets().tolist()[0] == [0, 1]
    assert len(Network(nx.path_graph(4)).plot(ax=ax).collections[-1].get_offsets()) == 4


def test_names_in_a_figure_are_not_read_as_formulas(ax):
    Grid((3, 3)).plot([(0, 0), (1, 1)], ["$x^$", "b"], ax=ax).figure.savefig(io.BytesIO())
    assert [text.get_text() for text in ax.get_legend().texts] == [r"\$x^\$", "b"]
