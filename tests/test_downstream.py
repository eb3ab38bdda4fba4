"""Builds docs/examples/downstream as a package of its own, and compares its answers with Python's."""

import copy
import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
from collections import Counter

import numpy as np
import pytest

import cxkit as cx
from cxkit._core.parallel.seeding import spawn


@pytest.fixture(scope="module")
def downstream(root, tmp_path_factory):
    pytest.importorskip("Cython")
    if os.name != "nt" and not shutil.which(os.environ.get("CC", sysconfig.get_config_var("CC")).split()[0]):
        pytest.skip("there is no C compiler")
    folder = shutil.copytree(root / "docs" / "examples" / "downstream", tmp_path_factory.mktemp("package") / "source")
    command, environment = [sys.executable, "setup.py", "build_ext", "--inplace"], os.environ | {"CFLAGS": "-O0 -g0"}
    build = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    assert build.returncode == 0, build.stdout + build.stderr
    path = folder / f"downstream{sysconfig.get_config_var('EXT_SUFFIX')}"
    spec = importlib.util.spec_from_file_location("downstream", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev"])
@pytest.mark.parametrize("shape", [(7, 1), (500, 3), (300, 9)])
def test_neighbours(downstream, rng, metric, shape):
    points, queries = rng.normal(size=shape).round(1), rng.normal(size=(41, shape[1]))
    tree, chebyshev = cx.neighbors.KDTree(points, metric=metric), metric == "chebyshev"
    np.testing.assert_equal(downstream.neighbors(points, queries, 7, chebyshev), tree.query(queries, 7))
    np.testing.assert_equal(downstream.neighbors(points, None, 2, chebyshev, 2), tree.query_self(2, theiler=2))
    assert downstream.neighbors(points, queries[:0], 1)[0].shape == (0, 1)


@pytest.mark.parametrize("strict", [False, True])
def test_counts_of_neighbours(downstream, rng, strict):
    points, radii = rng.integers(9, size=(400, 2)).astype(float), rng.integers(6, size=400).astype(float)
    expected = cx.neighbors.KDTree(points).count(points, radii, strict=strict)
    np.testing.assert_equal(downstream.crowding(points, radii, strict), expected)


@pytest.mark.parametrize("depth", [0, 1, 4])
def test_contexts_accumulate_over_chunks(downstream, rng, depth):
    codes = rng.integers(3, size=1000, dtype=np.uint8)
    counts = downstream.contexts(np.split(codes, [1, 1, 3, 500]), 3, depth).ravel()
    text = "".join(map(str, codes))
    words = Counter(int(text[i - depth : i + 1], 3) for i in range(depth, len(text)))
    assert counts.tolist() == [words[word] for word in range(3 ** (depth + 1))]


def test_plugin_information(downstream, rng):
    x = rng.integers(126, 131, size=5000, dtype=np.uint8)
    y = x % 3 + rng.integers(2, size=5000, dtype=np.uint8)
    assert downstream.plugin(x, y) == pytest.approx(cx.info.mutual_information(x, y, method="plugin"), abs=1e-12)


@pytest.mark.parametrize("dims", [(1, 1, 0), (2, 1, 0), (1, 3, 0), (1, 1, 1), (2, 1, 2)])
@pytest.mark.parametrize(("n", "decimals"), [(6, 12), (1501, 12), (1000, 1)])
def test_kraskov_information(downstream, rng, dims, n, decimals):
    common = rng.normal(size=(n, 1))
    x, y, z = ((common + rng.standard_t(3, size=(n, dim))).round(decimals) for dim in dims)
    expected = cx.info.mutual_information(x, y, given=z if dims[2] else None, method="ksg", k=3)
    assert downstream.kraskov(x, y, z, 3) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("boundary", ["periodic", "fixed"])
@pytest.mark.parametrize(
    ("rule", "shape"),
    [
        (cx.lattice.elementary(30), (131,)),
        ("B3/S23", (37, 101)),
        ("B026/S1", (20, 50)),
        ("345/2/4", (20, 50)),
        (cx.lattice.cyclic(40), (19, 23)),
        (cx.lattice.cyclic(3), (5, 6, 7)),
        ("R5,C0,M1,S34..58,B34..45,NM", (40, 45)),
        ("R2,C0,M0,S5..9,B0..7,NM", (21, 22)),
    ],
)
def test_automata(downstream, rng, rule, shape, boundary):
    automaton = cx.lattice.Automaton(rule, rng.integers(2, size=shape), boundary=boundary).step()
    stepper, steps = cx.lattice.stepper(automaton), np.array([0, 1, 8, 3, 17])
    np.testing.assert_equal(downstream.evolve(stepper, None, steps), [automaton.step(n).cells for n in steps])
    automaton.cells = start = rng.integers(automaton.states, size=shape, dtype=np.uint8)
    np.testing.assert_equal(downstream.evolve(stepper, start.ravel(), steps), [automaton.step(n).cells for n in steps])
    assert stepper.generation == automaton.generation


@pytest.mark.parametrize("options", [{"boundary": "open"}, {"noise": 0.1}, {"update": "random"}])
def test_only_bounded_certain_automata_have_a_stepper(options):
    with pytest.raises(ValueError, match="a stepper needs"):
        cx.lattice.stepper(cx.lattice.Automaton("B3/S23", np.eye(4, dtype=int), **options))


@pytest.mark.parametrize(("shape", "algorithm"), [((30, 31), "metropolis"), ((9, 9), "wolff")])
def test_ising(downstream, shape, algorithm):
    model, temperatures = cx.montecarlo.Ising(shape, 1, algorithm=algorithm, rng=0), np.array([np.inf, 3, 2, 2, 0])
    twin = copy.deepcopy(model)
    trace = downstream.cool(cx.montecarlo.sweeper(model), temperatures)
    for twin.temperature, row in zip(temperatures, trace, strict=True):
        assert row.tolist() == [twin.sweep().energy, twin.magnetization]
    np.testing.assert_equal(model.spins, twin.spins)


def test_metropolis_walks_the_same_path(downstream):
    def log_density(x):
        return (2 * np.log(x) - x).sum() if x.min() > 0 else -np.inf

    step = np.array([1.0, 2, 3])
    chain = cx.montecarlo.metropolis(log_density, [1, 2, 3], 300, chains=1, step=step, warmup=0, every=2, rng=1)
    seed = spawn(1, 1)[0].generate_state(4, np.uint64)
    assert seed[0] & 1  # else `seeded` would change it
    samples, accepted = downstream.sample_gamma(3, [1, 2, 3], step, 300, 2, seed)
    np.testing.assert_equal(samples, chain.samples[0])
    assert accepted == round(600 * chain.acceptance_rate.item())


def test_generator_gives_the_published_stream(downstream):
    # The first outputs of xoshiro256++ from the state (1, 2, 3, 4).
    first, second, third = 41943041, 58720359, 3588806011781223
    assert downstream.draws(np.arange(1, 5, dtype=np.uint64)) == (first, (second >> 11) / 2**53, third * 1000 >> 64)


POINTS, BYTES, SEED = np.arange(20.0).reshape(10, 2), np.arange(4, dtype=np.uint8), np.ones(4, np.uint64)
LINE = cx.lattice.Automaton(cx.lattice.elementary(30), [0, 1, 0, 0])


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("n must be at least 1", lambda d: d.neighbors(POINTS[:0], POINTS, 1)),
        ("points must hold finite", lambda d: d.neighbors(POINTS * np.nan, POINTS, 1)),
        ("queries must hold finite", lambda d: d.neighbors(POINTS, POINTS * 1e200, 1)),
        ("rescale", lambda d: d.neighbors(POINTS * 1e-200, None, 1)),
        ("k must be at most 10", lambda d: d.neighbors(POINTS, POINTS, 11)),
        ("k must be at most 5", lambda d: d.neighbors(POINTS, None, 6, False, 2)),
        ("radii must not", lambda d: d.crowding(POINTS, -np.ones(10), False)),
        ("codes must be at most 2", lambda d: d.contexts([BYTES], 3, 1)),
        ("n must be at least 1", lambda d: d.plugin(BYTES[:0], BYTES[:0])),
        ("k must be at most 9", lambda d: d.kraskov(POINTS, POINTS, POINTS, 10)),
        ("y must hold finite", lambda d: d.kraskov(POINTS, POINTS + np.inf, POINTS, 1)),
        ("the state 3", lambda d: d.evolve(cx.lattice.stepper(LINE), BYTES, np.array([1]))),
        ("negative", lambda d: d.evolve(cx.lattice.stepper(LINE), None, np.array([-1]))),
        ("temperature", lambda d: d.cool(cx.montecarlo.sweeper(cx.montecarlo.Ising(8, 1)), np.array([np.nan]))),
        ("-inf at the start", lambda d: d.sample_gamma(3, [-1], np.ones(1), 5, 1, SEED)),
        ("returned nan", lambda d: d.sample_gamma(np.nan, [2], np.ones(1), 5, 1, SEED)),
        ("step must be positive", lambda d: d.sample_gamma(3, [1], np.zeros(1), 5, 1, SEED)),
    ],
)
def test_bad_arguments_raise(downstream, message, call):
    with pytest.raises(ValueError, match=message):
        call(downstream)
