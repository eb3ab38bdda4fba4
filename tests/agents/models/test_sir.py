import networkx as nx
import numpy as np
import pytest
from scipy import integrate, optimize, stats

from cxkit.agents import SIR, AggregateSIR, Continuous, DeterministicSIR, Grid, sweep


def exact_law(n, infected, a, b, c, steps):
    """The chance of each (S, I, R), from the rule that each agent picks one of the other living agents."""
    law = {(n - infected, infected, 0): 1.0}
    binomial = lambda k, p: enumerate(stats.binom.pmf(range(k + 1), k, p))  # noqa: E731
    for _ in range(steps):
        after = {}
        for (s, i, r), p in law.items():
            dying = [list(binomial(i - healed, c / (1 - b))) for healed in range(i + 1)]
            healing = list(binomial(i, b))
            for fresh, p1 in binomial(s, a * i / max(s + i + r - 1, 1) if s else 0):
                for healed, p2 in healing:
                    for dead, p3 in dying[healed]:
                        state = (s - fresh, i + fresh - healed - dead, r + healed)
                        after[state] = after.get(state, 0) + p * p1 * p2 * p3
        law = after
    return law


def fit(seen, law):
    common = [state for state, p in law.items() if p * seen.sum() > 10]
    counts, expected = [seen.get(state, 0) for state in common], [law[state] * seen.sum() for state in common]
    return stats.chisquare([*counts, seen.sum() - sum(counts)], [*expected, seen.sum() - sum(expected)]).pvalue


@pytest.mark.parametrize("model", [SIR, AggregateSIR])
@pytest.mark.parametrize(("n", "infected", "steps", "b", "c"), [(5, 2, 3, 0.2, 0.3), (24, 10, 1, 0.15, 0.1)])
def test_totals_have_the_exact_distribution(model, n, infected, steps, b, c):
    parameters = {"population": n, "infected": infected, "infection": 0.6, "recovery": b, "death": c}
    runs = sweep(model, parameters, replicates=3000, steps=steps, rng=0)
    seen = runs[runs.step == steps].value_counts(["susceptible", "infected", "recovered"])
    assert fit(seen, exact_law(n, infected, 0.6, b, c, steps)) > 0.001
    assert fit(seen, exact_law(n, infected, 0.5, b, c, steps)) < 0.001


SPACES = {
    "mixed": lambda: {},
    "grid": lambda: {"space": Grid((100, 200), periodic=False)},
    "crowded": lambda: {"space": Grid(30), "radius": 0},
    "sparse": lambda: {"space": Grid(600), "radius": 4},
    "large": lambda: {"space": Grid(200)},
    "continuous": lambda: {"space": Continuous(1)},
    "moving": lambda: {"space": Grid(100), "movement": 2},
    "directed": lambda: {"space": nx.fast_gnp_random_graph(20_000, 1.5e-4, seed=0, directed=True)},
}


@pytest.mark.parametrize("name", SPACES)
def test_each_agent_runs_the_risk_that_its_neighbors_pose(name):
    n, aversion = 20_000, np.random.default_rng(0).random(20_000)
    options = {"aversion": aversion, "symptoms": 0.7, "false_symptoms": 0.2, **SPACES[name]()}
    model = SIR(n, infection=0.8, recovery=0.1, death=0.2, infected=2000, rng=0, **options)
    risks, caught, averse = [], [], []
    for _ in range(10):
        health, near = model.health, model.space.neighbors(getattr(model, "positions", n), model.radius)
        threat = near.sum(health == 1) - aversion * near.sum((health == 1) & model.symptomatic)
        risks.append((0.8 * threat / np.maximum(near.sum(health != 3), 1))[health == 0])
        caught.append(model.step().health[health == 0] == 1)
        averse.append(aversion[health == 0] > 0.5)
        assert (model.health[health > 1] == health[health > 1]).all()
        assert np.bincount(model.health).tolist() == list(model.observe().values())
    risks, caught, averse = map(np.concatenate, (risks, caught, averse))
    assert not caught[risks == 0].any()
    for group in (averse, ~averse, risks > risks.mean(), risks < risks.mean()):
        assert abs((caught - risks)[group].sum()) < 4 * np.sqrt((risks * (1 - risks))[group].sum())
    for state, share in enumerate((0.2, 0.7, 0.2, 0)):
        shown = model.symptomatic[model.health == state]
        assert stats.binomtest(shown.sum(), len(shown), share).pvalue > 1e-4


def test_agents_and_totals_follow_the_equations_when_steps_are_short():
    options = {"infection": 0.01, "recovery": 0.002, "death": 0.001, "infected": 20_000}
    truth = DeterministicSIR(10**6, **options).run(3000, every=50)
    for model in (SIR, AggregateSIR):
        assert np.abs(model(10**6, **options, rng=0).run(3000, every=50) - truth).to_numpy().max() < 0.008 * 10**6


def test_aversion_lowers_the_peak_as_far_as_symptoms_show():
    def peak(model=SIR, infection=0.4, **options):
        return model(200_000, infection=infection, recovery=0.1, infected=200, rng=0, **options).run(300).infected.max()

    assert peak() > 1.3 * peak(aversion=0.4) > 2 * peak(aversion=0.6)
    assert peak(aversion=1) == 200
    assert peak(aversion=1, symptoms=0) == pytest.approx(peak(), rel=0.02)
    assert peak(aversion=0.5, symptoms=0.6) == pytest.approx(peak(AggregateSIR, 0.4 * 0.7), rel=0.02)


@pytest.mark.parametrize(("a", "b", "n"), [(0.3, 0.1, 1e3), (0.11, 0.1, 1e9), (50, 10, 1e15), (0.1, 0.3, 10)])
def test_final_size_and_invariant_of_the_equations(a, b, n):
    run = DeterministicSIR(n, infection=a, recovery=b).run(6000, every=7)
    final = optimize.brentq(lambda r: r / n - 1 + (1 - 1 / n) * np.exp(-a / b * r / n), 1, n)
    assert run.recovered.iloc[-1] == pytest.approx(final, rel=1e-7)
    np.testing.assert_allclose(run.susceptible, (n - 1) * np.exp(-a / b * run.recovered / n), rtol=1e-7)
    np.testing.assert_allclose(run.sum(axis=1), n, rtol=1e-8)
    assert (run >= 0).all(axis=None)


def test_the_equations_mix_only_the_living_and_take_new_rates():
    def slopes(t, y):
        s, i, r, _ = y
        fresh = (0.5 if t < 20 else 0.2) * s * i / (s + i + r)
        return -fresh, fresh - 0.15 * i, 0.05 * i, 0.1 * i

    truth = integrate.solve_ivp(slopes, (0, 60), (899, 1, 100, 0), rtol=1e-11, atol=1e-11).y[:, -1]
    model = DeterministicSIR(1000, infection=0.5, recovery=0.05, death=0.1, recovered=100).step(20)
    model.infection = 0.2
    np.testing.assert_allclose(model.run(40).iloc[-1], truth, rtol=1e-6)
    assert DeterministicSIR(9, infection=3, recovery=0, death=1).run(5000).dead.iloc[-1] == pytest.approx(9)


@pytest.mark.parametrize("model", [SIR, AggregateSIR, DeterministicSIR])
def test_edges(model):
    assert model(5, infection=1, recovery=0, infected=0).run(3).to_numpy().tolist() == [[5, 0, 0, 0]] * 4
    assert model(1, infection=1, recovery=0, death=1).run(60).iloc[-1].round(6).tolist() == [0, 0, 0, 1]
    assert model(9, infection=0, recovery=0, recovered=3).run(2).iloc[-1].round(6).tolist() == [5, 1, 3, 0]


def test_infection_travels_one_link_a_step_against_the_arrows():
    model = SIR(5, infection=1, recovery=1, infected=[3], space=nx.path_graph(5, nx.DiGraph))
    assert model.step(2).to_frame().health.str[0].sum() == "sirrs"


def test_default_radius_and_figure(ax):
    model = SIR(5000, infection=1, recovery=0, space=Continuous((3, 1, 2)), rng=0)
    assert model.space.neighbors(model.positions, model.radius).count.mean() == pytest.approx(8, rel=0.03)
    model = SIR(12, infection=1, recovery=0, infected=[5], space=Grid((3, 4)))
    assert np.argwhere(model.plot(ax).images[0].get_array()).tolist() == [[1, 1]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"population": 0}, "population must be"),
        ({"population": 10**10}, "population must be"),
        ({"infection": np.nan}, "infection must be"),
        ({"recovery": 0.7, "death": 0.4}, "at most 1"),
        ({"infected": 11}, "infected must be"),
        ({"infected": 0.5}, "infected must be an integer"),
        ({"infected": [1, 1]}, "twice"),
        ({"infected": [10]}, "below 10"),
        ({"infected": [1], "recovered": [1]}, "not in infected"),
        ({"infected": 6, "recovered": 6}, "exceed"),
        ({"aversion": [0.5] * 3}, "one for each"),
        ({"aversion": 2}, "from 0 to 1"),
        ({"symptoms": -1}, "symptoms must be"),
        ({"radius": 2}, "need a space"),
        ({"space": nx.path_graph(3)}, "has 3 nodes"),
        ({"space": Grid(3), "positions": [(0, 0)]}, "has 1 rows"),
        ({"space": Grid(3), "movement": 0.5}, "must be an integer"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        SIR(**{"population": 10, "infection": 0.5, "recovery": 0.1} | options)
