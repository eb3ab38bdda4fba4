import copy
import itertools
import os
import pickle
import signal
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

import cxkit as cx
from cx_ext.simd import dispatch
from cxkit.montecarlo import Ising, ParallelTempering, Potts, belief_propagation, exact, mcse, mean_field, scan

ALGORITHMS = ["metropolis", "heat-bath", "barker", "wolff"]
RNG = np.random.default_rng(0)
UPPER = np.triu(RNG.normal(size=(6, 6)) * (RNG.random((6, 6)) < 0.7))
GLASS = UPPER + np.triu(UPPER, 1).T


def energy_of(model, graph, spins):
    """Of a batch of arrangements, from the definition."""
    axes, ising = tuple(range(1, spins.ndim)), isinstance(model, Ising)
    pair = np.multiply if ising else np.equal
    if graph is None:
        bonds = sum(pair(spins, np.roll(spins, 1, axis)).sum(axes) for axis in axes)
    else:
        bonds = (np.triu(graph) * pair(spins[:, :, None], spins[:, None])).sum((1, 2))
    if ising:
        return -model.coupling * bonds - (model.field * spins).sum(axes)
    field = model.field if np.ndim(model.field) else model.field * np.eye(model.states)[0]
    return -model.coupling * bonds - (field * np.eye(model.states)[spins]).sum((*axes, -1))


def arrangements(model):
    values = (-1, 1) if isinstance(model, Ising) else range(model.states)
    return np.array(list(itertools.product(values, repeat=np.prod(model.shape)))).reshape(-1, *model.shape)


def boltzmann(energies, temperature):
    weights = np.exp((energies.min() - energies) / temperature)
    return weights / weights.sum()


def p_value(counts, law):
    expected = law * counts.sum()
    cells = np.where(expected < 10, expected.argmax(), np.arange(len(law)))
    observed, expected = (np.bincount(cells, x)[np.unique(cells)] for x in (counts, expected))
    return stats.chisquare(observed, expected).pvalue


def counts_of(model, n, every):
    labels = model.sweep(300).run(n * every, every=every).reshape(n + 1, -1)
    labels = labels > 0 if isinstance(model, Ising) else labels
    sites = labels.shape[1]
    return np.bincount(labels @ model.states ** np.arange(sites)[::-1], minlength=model.states**sites)


def level_counts(trace, energies, law):
    levels, index = np.unique(energies.round(9), return_inverse=True)
    found = np.searchsorted((levels[1:] + levels[:-1]) / 2, trace)
    assert np.allclose(levels[found], trace)
    return np.bincount(found, minlength=len(levels)), np.bincount(index, law)


MODELS = [
    (Ising, (5,), 1.5, {}),
    (Ising, (6,), 2.0, {"coupling": -1, "field": 0.4}),
    (Ising, (3, 3), 4.0, {}),
    (Ising, (2, 4), 4.0, {"field": -0.3}),
    (Ising, (3, 1, 2), 3.0, {"coupling": -0.7}),
    (Ising, (2, 2, 2), 6.0, {"field": 0.5}),
    (Ising, (2, 3), 3.5, {"field": RNG.normal(size=(2, 3))}),
    (Ising, GLASS, 2.0, {"field": RNG.normal(size=6)}),
    (Potts, (2, 2), 1.5, {"states": 4, "field": 0.3}),
    (Potts, (6,), 1.0, {"states": 2, "field": [0.1, 0.4]}),
    (Potts, GLASS[:5, :5], 1.0, {"field": RNG.normal(size=(5, 3))}),
]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(("kind", "shape", "temperature", "options"), MODELS)
def test_frequencies_are_boltzmanns(kind, shape, temperature, options, algorithm):
    model = kind(shape, temperature, algorithm=algorithm, rng=1, **options)
    energies = energy_of(model, shape if np.ndim(shape) == 2 else None, arrangements(model))
    assert p_value(counts_of(model, 5000, 25), boltzmann(energies, temperature)) > 1e-4
    trace = model.sample(60_000, every=10).energy * np.prod(model.shape)
    assert p_value(*level_counts(trace, energies, boltzmann(energies, temperature))) > 1e-4
    assert p_value(*level_counts(trace, energies, boltzmann(energies, 1.07 * temperature))) < 1e-4


@pytest.mark.parametrize("algorithm", ["metropolis", "heat-bath", "wolff"])
def test_a_temperature_that_is_off_by_one_percent_fails(algorithm):
    model = Ising((4, 4), 3, algorithm=algorithm, rng=0).sweep(300)
    energies, trace = energy_of(model, None, arrangements(model)), model.sample(100_000, every=15).energy * 16
    cold, right, hot = (p_value(*level_counts(trace, energies, boltzmann(energies, t))) for t in (2.97, 3, 3.03))
    assert max(cold, hot) < 1e-4 < right


@pytest.mark.parametrize("algorithm", ["metropolis", "wolff"])
@pytest.mark.parametrize("temperature", [1e4, np.inf])
@pytest.mark.parametrize("shape", [(1,), (2,), (4,), (2, 2), (1, 3), np.ones((4, 4))])
def test_heat_does_not_lock_the_chain_in_a_cycle(shape, temperature, algorithm):
    model = Ising(shape, temperature, start="up", algorithm=algorithm, rng=2)
    counts = counts_of(model, 1500, 12)
    assert stats.chisquare(counts).pvalue > 1e-4


@given(
    st.lists(st.sampled_from([1, 2, 3, 4, 5, 7, 30, 63, 64, 65]), min_size=1, max_size=3),
    st.sampled_from(ALGORITHMS),
    st.sampled_from([-1.5, 0, 1]),
    st.sampled_from([0, 0.25]),
)
def test_measurements_match_the_spins(shape, algorithm, coupling, field):
    spins = np.random.default_rng(3).choice([-1, 1], shape)
    model = Ising(shape, 3, coupling=coupling, field=field, start=spins, algorithm=algorithm, rng=3)
    assert np.array_equal(model.spins, spins)
    trace = model.sample(2)
    assert trace.energy[-1] == model.energy == pytest.approx(energy_of(model, None, model.spins[None])[0] / spins.size)
    assert trace.magnetization[-1] == model.magnetization == pytest.approx(model.spins.mean())


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("shape", [(131,), (9, 67), (5, 7, 9), (3, 3, 3, 3), "dense"])
def test_zero_temperature_never_goes_uphill(shape, algorithm):
    weights = np.triu(np.random.default_rng(0).normal(size=(43, 43)), 1)
    graph = weights + weights.T if shape == "dense" else None
    model = Ising(shape if graph is None else graph, 0, field=0.1, algorithm=algorithm, rng=4)
    energies = np.append(model.energy, model.sample(100).energy)
    assert (np.diff(energies) <= 1e-12).all()
    assert energies[-1] < energies[0] - 0.3
    assert energies[-1] == pytest.approx(energy_of(model, graph, model.spins[None])[0] / model.spins.size)


@pytest.mark.parametrize("chance", [0.3, 2.0**-12, 1e-5])
def test_each_spin_has_its_own_exact_draw(chance):
    """Free spins under the heat bath are independent coins, so their number is binomial."""
    model = Ising((100, 130), 1, coupling=0, field=np.log(chance / (1 - chance)) / 2, algorithm="heat-bath", rng=5)
    up = ((model.sample(40_000).magnetization + 1) * 6500).round()
    mean, variance = 13_000 * chance, 13_000 * chance * (1 - chance)
    assert abs(up.mean() - mean) < 4 * np.sqrt(variance / len(up))
    assert up.var() == pytest.approx(variance, rel=0.06)


@pytest.mark.parametrize(
    ("shape", "algorithm", "n"),
    [((128, 128), "metropolis", 30_000), ((99, 131), "heat-bath", 30_000), ((48, 48), "wolff", 3000)],
)
def test_onsager(shape, algorithm, n):
    cold, hot = (Ising(shape, t, start="up", algorithm=algorithm, rng=6).sweep(300).sample(n) for t in (2, 3))
    for values, truth in ((cold.energy, -1.74556), (abs(cold.magnetization), 0.91132), (hot.energy, -0.81731)):
        assert abs(values.mean() - truth) < 4 * mcse(values) < 5e-3


@pytest.mark.parametrize("shape", [(5, 7, 67), (2, 9, 70), (3, 2, 130), (65, 3)])
def test_bits_agree_with_a_list_of_bonds(shape):
    """A field that is given site by site takes the model off the bit kernel."""
    bits, bonds = (
        Ising(shape, 5, coupling=-1, field=field, rng=0).sweep(200).sample(n).energy
        for field, n in ((0.7, 50_000), (np.full(shape, 0.7), 8000))
    )
    assert abs(bits.mean() - bonds.mean()) < 4 * np.hypot(mcse(bits), mcse(bonds)) < 0.01


@pytest.mark.parametrize("temperature", [0.6, 1, 5, 100])
@pytest.mark.parametrize("length", [1000, 1001])
def test_ring(length, temperature):
    energy = Ising(length, temperature, rng=7).sweep(5000).sample(50_000).energy
    assert abs(energy.mean() + np.tanh(1 / temperature)) < 4 * mcse(energy) < 1e-3


def test_binder_cumulants_cross_at_the_critical_point():
    small, large = (scan((side, side), [2.22, 2.27, 2.32], rng=side) for side in (16, 32))
    crossing = small.crossing(large)
    assert crossing.value == pytest.approx(2.269, rel=0.005)
    assert crossing.error < 0.005
    with pytest.raises(ValueError, match="do not cross"):
        small.crossing(small)


@pytest.mark.parametrize("options", [{}, {"field": -0.2, "tempering": True}])
def test_error_bars_cover(options):
    temperatures = np.tile([2.3, 3.2], 100)
    batches = np.split(temperatures, 100) if options else [temperatures]
    scans = [scan((4, 4), batch, sweeps=6000, rng=i, workers=1, **options) for i, batch in enumerate(batches)]
    truths = [exact(Ising((4, 4), t, field=options.get("field", 0))) for t in temperatures[:2]]
    for name in ("energy", "magnetization", "heat_capacity", "susceptibility", "binder"):
        known = "absolute_magnetization" if name == "magnetization" and not options else name
        truth = np.tile([getattr(t, known) for t in truths], 100)
        values, errors = (np.concatenate([getattr(s, column) for s in scans]) for column in (name, f"{name}_error"))
        assert 0.9 <= np.mean(abs(values - truth) < 1.96 * errors) <= 0.99


def test_scan_at_the_extremes_and_without_domain_walls(ax):
    result = scan((64, 64), [0, 0.5, np.inf], rng=0)
    assert result.energy == pytest.approx([-2, -2, 0], abs=1e-3)
    assert result.heat_capacity[[0, 2]].tolist() == [0, 0]
    assert scan((64, 64), [0.5], coupling=-1, rng=0).energy == pytest.approx(-2, abs=1e-3)
    assert scan((8, 8), [0.2], states=5, rng=0).magnetization == pytest.approx(1, abs=1e-3)
    assert result.to_frame().shape == (3, 12)
    assert result.plot(ax, quantity="binder") is ax
    with pytest.warns(UserWarning, match="independent"):
        scan((64, 64), [2.27], sweeps=200, rng=0)


def test_scan_does_not_depend_on_workers():
    frames = [scan((8, 8), [2, 2.5, 3], rng=1, workers=w).to_frame() for w in (1, 3, map)]
    assert frames[0].equals(frames[1])
    assert frames[0].equals(frames[2])


@pytest.mark.parametrize("algorithm", ["metropolis", "wolff"])
@pytest.mark.parametrize(("shape", "options"), [((3, 3), {}), (GLASS, {"field": 0.2}), (GLASS, {"states": 3})])
def test_tempering_samples_every_temperature(shape, options, algorithm):
    ladder = ParallelTempering(shape, [3, 1.4, 2], algorithm=algorithm, rng=8, **options).sweep(300)
    model = ladder.replicas[0]
    energies = energy_of(model, shape if np.ndim(shape) == 2 else None, arrangements(model))
    traces = ladder.sample(15_000, every=12).energy.T * model.spins.size
    for temperature, trace in zip(ladder.temperatures, traces, strict=True):
        assert p_value(*level_counts(trace, energies, boltzmann(energies, temperature))) > 1e-4
    assert ladder.swap_rates.min() > 0.2
    assert ladder.best_energy * model.spins.size == pytest.approx(energies.min())


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_annealing_finds_the_ground_state(scale):
    weights = np.triu(np.random.default_rng(1).normal(size=(18, 18)), 1) * scale
    model = Ising(weights + weights.T, 1, rng=9)
    result = model.anneal()
    assert result.best_energy == pytest.approx(exact(model).ground_energy, rel=1e-9)
    assert energy_of(model, weights, result.best_spins[None])[0] / 18 == pytest.approx(result.best_energy)
    assert model.temperature == 0


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(("kind", "shape"), [(Ising, (33, 70)), (Ising, GLASS), (Potts, (9, 8))])
def test_a_run_can_be_split_or_pickled(kind, shape, algorithm):
    whole, parts = (kind(shape, 2.3, algorithm=algorithm, rng=10) for _ in range(2))
    parts.sweep(3).sample(5, every=2)
    parts = pickle.loads(pickle.dumps(parts))
    parts.run(10, every=4)
    parts = copy.deepcopy(parts).sweep(17)
    copy.copy(parts).sweep()
    assert np.array_equal(whole.sweep(40).spins, parts.spins)
    assert (parts.sweeps, parts.energy) == (40, whole.energy)


def test_tempering_can_be_split_or_pickled():
    whole, parts = (ParallelTempering((6, 6), [2, 2.3, 2.6], rng=0) for _ in range(2))
    parts = pickle.loads(pickle.dumps(parts.sweep(7)))
    assert np.array_equal(whole.sample(50).energy[7:], parts.sample(43).energy)


def test_every_instruction_set_gives_the_same_run():
    code = (
        "import zlib, numpy as np; from cxkit.montecarlo import Ising, Potts\n"
        "w = np.random.default_rng(0).normal(size=(45, 45))\n"
        "models = [Ising(s, 3, field=h, algorithm=a, rng=0)\n"
        "for s in (999, (70, 1031), (9, 10, 11), (3,) * 4, w + w.T)\n"
        "for h in (0, 0.1) for a in ('metropolis', 'barker')] + [Potts((30, 30), 1, rng=0)]\n"
        "print([(m.sample(50).energy.sum(), zlib.crc32(m.spins)) for m in models])"
    )
    outputs = {
        subprocess.run(
            [sys.executable, "-c", code], env=os.environ | {"CXKIT_ISA": isa}, capture_output=True, check=True
        ).stdout
        for isa in dispatch.available
    }
    assert len(outputs) == 1


def test_graph_forms_agree():
    networkx = pytest.importorskip("networkx")
    graph = networkx.relabel_nodes(networkx.from_numpy_array(GLASS), dict(enumerate("abcdef")))
    models = [Ising(form, 1, rng=0).sweep(20) for form in (graph, GLASS, GLASS.tolist(), sparse.coo_matrix(GLASS))]
    assert len({model.spins.tobytes() for model in models}) == 1
    assert models[0].nodes == list("abcdef")
    for field in ({"f": 2, "a": 1}, pd.Series([2, 1], ["f", "a"])):
        assert Ising(graph, 1, field=field).field.tolist() == [1, 0, 0, 0, 0, 2]
    antiferromagnet = scan(networkx.grid_2d_graph(40, 40, periodic=True), [0.3], coupling=-1, sweeps=200, rng=0)
    assert antiferromagnet.energy == pytest.approx(-2, abs=1e-4)


def test_parameters_can_change_during_a_run(ax):
    model = Ising((20, 20), 1, start="down", rng=0)
    model.field = 5
    assert model.energy == 3
    assert model.sweep(20).magnetization == 1
    model.coupling, model.spins = 2, -model.spins
    assert (model.energy, model.sweeps) == (1, 20)
    assert model.plot(ax) is model.sample(5).plot(ax) is ax


def test_snapshots_go_into_information_measures():
    frames = Ising(100, 1.0, rng=0).sweep(500).run(100_000, every=20)
    truth = 1 - stats.entropy([1 + np.tanh(1), 1 - np.tanh(1)], base=2)
    assert cx.info.mutual_information(frames[:, 0], frames[:, 1]) == pytest.approx(truth, abs=0.04)


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
@pytest.mark.parametrize(
    "work", [lambda: Ising((64, 64), 2).sweep(10**15), lambda: scan((8, 8), [1, 2, 3], sweeps=10**15, workers=2)]
)
def test_ctrl_c_stops_every_thread(work):
    before = set(threading.enumerate())
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        work()
    for thread in set(threading.enumerate()) - before:
        thread.join(20)
        assert not thread.is_alive()


@pytest.mark.parametrize(("kind", "shape", "temperature", "options"), MODELS)
def test_enumeration(kind, shape, temperature, options):
    model = kind(shape, temperature, **options)
    spins, result = arrangements(model), exact(model)
    energies = energy_of(model, shape if np.ndim(shape) == 2 else None, spins)
    law, n = boltzmann(energies, temperature), spins[0].size
    assert result.probabilities == pytest.approx(law)
    assert result.log_partition == pytest.approx(np.log(np.exp(-energies / temperature).sum()))
    assert result.energy * n == pytest.approx(law @ energies)
    assert result.heat_capacity * n == pytest.approx(law @ (energies - law @ energies) ** 2 / temperature**2)
    assert result.entropy * n == pytest.approx(stats.entropy(law))
    assert result.marginals[..., 1] == pytest.approx(np.tensordot(law, spins == 1, 1))
    assert mean_field(model).log_partition < result.log_partition


def test_enumeration_at_the_extremes():
    frozen, boiling = (exact(Ising(3, t, coupling=-0.1)) for t in (0, np.inf))
    assert frozen.probabilities == pytest.approx(np.array([0, 1, 1, 1, 1, 1, 1, 0]) / 6)
    assert boiling.log_partition == pytest.approx(3 * np.log(2))
    assert frozen.heat_capacity == boiling.heat_capacity == 0


@pytest.mark.parametrize("temperature", [1e-3, 0.7, np.inf])
@pytest.mark.parametrize("states", [2, 4])
def test_belief_propagation_is_exact_on_a_forest(states, temperature):
    rng, weights = np.random.default_rng(states), np.zeros((8, 8))
    for i in range(2, 7):
        weights[i, rng.integers(i)] = rng.normal()
    model = Potts(weights + weights.T, temperature, states=states, field=rng.normal(size=(8, states)))
    found, truth = belief_propagation(model), exact(model)
    assert found.converged
    assert found.marginals == pytest.approx(truth.marginals, abs=1e-9)
    assert (found.log_partition, found.energy) == pytest.approx((truth.log_partition, truth.energy))


@pytest.mark.parametrize("coupling", [1, -1])
def test_approximations_order_below_their_critical_points(coupling):
    for method, critical in ((mean_field, 4), (belief_propagation, 2 / np.log(2))):
        cold, hot = (method(Ising((6, 6), critical * x, coupling=coupling)) for x in (0.97, 1.03))
        assert cold.converged
        assert hot.marginals == pytest.approx(0.5)
        assert np.ptp(cold.marginals, axis=-1).min() > 0.25
    m = np.ptp(mean_field(Ising((6, 6), 3, coupling=coupling)).marginals[0, 0])
    assert m == pytest.approx(np.tanh(4 * m / 3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Ising((4, 0), 1), "shape"),
        (lambda: Ising((4.5, 4), 1), "integer"),
        (lambda: Ising((10**6, 10**6), 1), "limit"),
        (lambda: Ising((40_000, 40_000), 1, algorithm="wolff"), "limit"),
        (lambda: Ising(4, -1), "temperature"),
        (lambda: Ising(4, np.nan), "temperature"),
        (lambda: Ising(4, [1, 2]), "one number"),
        (lambda: Ising(4, "hot"), "real numbers"),
        (lambda: Ising(4, 1, coupling=np.inf), "coupling"),
        (lambda: Ising(4, 1, field=[0, np.nan, 0, 0]), r"field.*at \(1,\)"),
        (lambda: Ising(4, 1, field=[0, 1]), "shape"),
        (lambda: Ising(4, 1, start=[0, 1, 1, 0]), r"-1 and \+1"),
        (lambda: Ising(4, 1, start="cold"), "start"),
        (lambda: Ising(4, 1, algorithm="gibbs"), "heat-bath"),
        (lambda: Ising(UPPER, 1), "undirected"),
        (lambda: Potts(4, 1, states=1), "states"),
        (lambda: Potts(4, 1, start=[0, 1, 2, 3]), "from 0 to 2"),
        (lambda: Ising(4, 1).sweep(-1), "n must"),
        (lambda: Ising(4, 1).sample(10**12), "limit"),
        (lambda: Ising(4, 1).sample(5, every=0), "every"),
        (lambda: Ising(4, 1).anneal([]), "temperatures"),
        (lambda: scan(4, 2.0), "sequence"),
        (lambda: exact(Ising((6, 6), 1)), "limit"),
        (lambda: exact(GLASS), "Ising"),
        (lambda: mean_field(Ising(4, 0)), "above 0"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
