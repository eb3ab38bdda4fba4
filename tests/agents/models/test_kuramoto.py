import _thread
import threading

import networkx as nx
import numpy as np
import pytest
from scipy.integrate import solve_ivp

from cxkit.agents import SIR, Continuous, Grid, Kuramoto, MinorityGame


def reference(model, weights, time):
    def slopes(_, phases):
        z = np.exp(1j * phases)
        return model.frequencies + model.coupling * ((z.mean() if weights is None else weights @ z) / z).imag

    return np.exp(1j * solve_ivp(slopes, (0, time), model.phases, "DOP853", [time], rtol=1e-11, atol=1e-9).y[:, 0])


def errors(model, weights, steps):
    truth = reference(model, weights, steps * model._dt)
    return np.abs(np.exp(1j * model.step(steps).phases) - truth)


@pytest.mark.parametrize(("coupling", "width"), [(1, 1), (2.5, 1), (4, 1), (10, 1), (3e4, 5e3), (0.004, 0.001)])
def test_lorentzian_order(coupling, width):
    r = Kuramoto(3000, coupling=coupling, width=width, dt=0.1 / width, rng=0).run(500).r[300:].mean()
    assert r == pytest.approx(np.sqrt(max(1 - 2 * width / coupling, 0)), abs=0.03 if coupling < 2 else 0.01)


def test_the_transient_follows_ott_and_antonsen_with_random_frequencies():
    frequencies = 1000 + np.random.default_rng(0).standard_cauchy(50_000)
    run = Kuramoto(50_000, coupling=3, frequencies=frequencies, phases=0, dt=0.5).run(6)
    np.testing.assert_allclose(run.r, (3 - 2 * np.exp(-run.time)) ** -0.5, atol=0.01)


@pytest.mark.parametrize("dt", [0.01, 2.5])
def test_two_oscillators_lock_or_slip_as_adler_says(dt):
    locked = Kuramoto(2, coupling=2, frequencies=[0, 1], phases=0, dt=dt).step(round(20 / dt))
    assert np.exp(1j * np.diff(locked.phases)) == pytest.approx(np.exp(1j * np.pi / 6), abs=1e-7)
    slipping = Kuramoto(2, coupling=3, frequencies=[0, 5], phases=0, dt=2 * np.pi / 4).step(10)
    assert np.exp(1j * np.diff(slipping.phases)) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize(
    ("frequencies", "coupling", "bound"),
    [
        (np.linspace(-1, 1, 20), -2, 1e-7),
        (np.linspace(-1, 1, 20), 300, 1e-7),
        (np.random.default_rng(1).standard_cauchy(100), 4, 1e-5),
        (np.random.default_rng(2).standard_cauchy(1000), 4, 3e-3),
        (np.repeat([-60, 0, 60], [300, 1400, 300]), 1, 1e-3),  # fast clusters, each of which must still pull together
    ],
)
def test_phases_match_a_tight_solver(frequencies, coupling, bound):
    model = Kuramoto(len(frequencies), coupling=coupling, frequencies=frequencies, rng=0)
    assert errors(model, None, 20).max() < bound


def test_an_outlier_neither_slows_nor_disturbs_the_rest():
    frequencies, phases = np.linspace(-1, 1, 9), np.arange(10.0)
    alone = Kuramoto(9, coupling=0.9 * 3, frequencies=frequencies, phases=phases[:9]).step(30)
    joined = Kuramoto(10, coupling=3, frequencies=[*frequencies, 2e9 * np.pi], phases=phases).step(30)
    np.testing.assert_allclose(joined.phases[:9], alone.phases, atol=1e-6)


@pytest.mark.parametrize("normalize", ["mean", "degree", None])
def test_weighted_directed_networks(normalize):
    rng = np.random.default_rng(0)
    graph = rng.normal(size=(30, 30)) * (rng.random((30, 30)) < 0.2)
    graph[3] = 0
    weights = graph - np.diag(graph.diagonal())
    degrees = np.abs(weights).sum(axis=1, keepdims=True)
    weights = weights / {"mean": degrees.mean(), "degree": np.maximum(degrees, 1e-9), None: 1}[normalize]
    assert errors(Kuramoto(30, coupling=1.5, space=graph, normalize=normalize, rng=0), weights, 20).max() < 1e-5


def test_heavy_tails_on_a_large_network():
    graph = nx.random_regular_graph(6, 1500, seed=0)
    error = errors(Kuramoto(1500, coupling=3, space=graph, rng=0), nx.to_scipy_sparse_array(graph) / 6, 10)
    assert error.mean() < 2e-4
    assert error.max() < 1e-2


def test_grids_free_oscillators_and_new_couplings(ax):
    on_grid, on_ring = (Kuramoto(9, coupling=2, space=s, rng=0).run(9) for s in (Grid([9]), nx.cycle_graph(9)))
    np.testing.assert_allclose(on_grid, on_ring, atol=1e-12)
    for model in (Kuramoto(50, coupling=5, space=np.eye(50), rng=0), Kuramoto(50, coupling=5, rng=0).step(3)):
        model.coupling *= model.steps == 0
        assert errors(model, np.zeros((50, 50)), 10).max() < 1e-9
    assert len(model.plot(ax).collections[0].get_offsets()) == 50


@pytest.mark.parametrize(
    "make",
    [
        lambda: Kuramoto(300, coupling=3, rng=0),
        lambda: MinorityGame(301, memory=3, rng=0),
        lambda: SIR(10**5, infection=1e-4, recovery=0, space=Grid([10**5]), rng=0),
    ],
)
def test_ctrl_c_leaves_a_whole_step(make):
    model, timer = make().step(), threading.Timer(0.05, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        model.step(10**9)
    assert model.run(3).equals(make().step(model.steps - 3).run(3))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"population": 10**9}, "population must be"),
        ({"coupling": np.inf}, "coupling must be"),
        ({"coupling": 1e20}, "substeps, past the limit"),
        ({"frequencies": [1, np.nan, 3]}, "position 1"),
        ({"frequencies": 1, "width": 2}, "one or the other"),
        ({"phases": [1, 2]}, "one for each"),
        ({"dt": 0}, "dt must be"),
        ({"refine": 0.5}, "refine must be from 1"),
        ({"space": Grid(2)}, "4 sites"),
        ({"space": Continuous(2)}, "graph or a Grid"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Kuramoto(**{"population": 3, "coupling": 1} | options).run(1)
