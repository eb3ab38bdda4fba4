"""The cases: each kernel of the five core families, on generated data."""

from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

import cxkit as cx
from cx_ext.common.context_counts import Levels
from cx_ext.common.word_counts import WordCounts

SYMBOLS, POINTS, SIDE = 1 << 22, 100_000, 1024


class Case(NamedTuple):
    """One run of the job that `make` returns does this many `elements`, and must read and write `bytes` for each."""

    name: str
    element: str
    elements: int
    bytes: float
    make: Callable[[], Any]


def symbols(k: int, shape: Any = SYMBOLS, dtype: Any = np.uint8) -> Any:
    return np.random.default_rng(0).integers(k, size=shape, dtype=dtype)


def normal(*shape: int) -> Any:
    return np.random.default_rng(0).normal(size=shape)


def contexts(loops: ModuleType) -> list[Case]:
    def tree(k: int, depth: int) -> Any:
        codes = symbols(k, 1 << 20)
        return loops.Entered(lambda: list(Levels(codes, np.array([0, len(codes)]), k, depth, 2, -1)))

    def hashed() -> Any:
        return loops.Entered(partial(WordCounts(4).add, symbols(4, dtype=np.uint16), np.array([0, SYMBOLS]), 0, 7))

    return [
        Case("table-2^9", "symbol", SYMBOLS, 1, lambda: loops.Words(symbols(2), 2, 9)),
        Case("table-4^11", "symbol", SYMBOLS, 17, lambda: loops.Words(symbols(4), 4, 11)),
        Case("hashed-4-depth-7", "symbol", SYMBOLS, 2, hashed),
        Case("tree-4-depth-12", "symbol and level", 13 << 20, 32, partial(tree, 4, 12)),
    ]


def automata(loops: ModuleType) -> list[Case]:
    def stepper(rule: Any, *shape: int) -> Any:
        return cx.lattice.stepper(cx.lattice.Automaton(rule, symbols(2, shape)))

    def steps(name: str, size: float, rule: Any, shape: tuple[int, ...] = (SIDE, SIDE), n: int = 8) -> Case:
        return Case(name, "cell", n * int(np.prod(shape)), size, lambda: loops.Steps(stepper(rule, *shape), n))

    def tile() -> Any:
        return loops.Tile(cx.lattice.Automaton("B3/S23", symbols(2, (144, 144)), boundary="open")._grid._tiles)

    def gas(model: str) -> Any:
        return loops.Entered(partial(cx.lattice.LatticeGas(model, (SIDE, SIDE), density=0.3, rng=0).step, 256))

    # A plane takes 64 bits for 48 cells, and is read and written once in 8 generations.
    plane = 2 / 6 / 8
    return [
        steps("rule-30", plane, cx.lattice.elementary(30), (SIDE**2,)),
        steps("life", plane, "B3/S23"),
        steps("life-8192", plane, "B3/S23", (8192, 8192)),
        steps("day-and-night", plane, "B3678/S34678"),
        steps("generations", 3 * plane, "345/2/4"),
        steps("cyclic-14", 4 * plane, cx.lattice.cyclic(14)),
        Case("life-open-tile", "cell", 8 * 48 * 48, plane, tile),
        Case("unpack-and-pack", "cell", SIDE**2, 2 + 8 * plane, lambda: loops.Transfer(stepper("B3/S23", SIDE, SIDE))),
        steps("bytes-3d", 2, cx.lattice.cyclic(5), (100, 100, 100)),
        steps("bytes-radius-5", 2, "R5,C0,M1,S34..58,B34..45,NM"),
        *(
            Case(f"gas-{model}", "site", 256 * SIDE**2, links / 4, partial(gas, model))
            for model, links in (("hpp", 4), ("fhp1", 6), ("fhp3", 7))
        ),
    ]


def metropolis(loops: ModuleType) -> list[Case]:
    def spins(name: str, sites: int, size: float, model: Any, job: Any = loops.Sweep, n: int = 1) -> Case:
        return Case(name, "spin", n * sites, size, lambda: job((m := model().sweep(50))._engine, 1 / m.temperature, n))

    def glass() -> Any:
        weights = np.triu(normal(512, 512), 1) / 512**0.5
        return cx.montecarlo.Ising(weights + weights.T, 1, rng=0)

    ising = partial(cx.montecarlo.Ising, rng=0)
    return [
        spins("ising-2d", SIDE**2, 1 / 4, partial(ising, (SIDE, SIDE), 2.269)),
        spins("ising-3d", 100**3, 1 / 4, partial(ising, (100, 100, 100), 4.51)),
        spins("ising-measure", SIDE**2, 1 / 8, partial(ising, (SIDE, SIDE), 2.269), loops.Measure),
        # Clusters vary in size, so it takes many sweeps to get a steady time.
        spins("ising-wolff", 32**2, 2, partial(ising, (32, 32), 2.269, algorithm="wolff"), n=1000),
        spins("dense-glass", 512, 2, glass),
        spins("potts-3", 256**2, 2, partial(cx.montecarlo.Potts, (256, 256), temperature=1.0, states=3, rng=0)),
        *(Case(f"gaussian-{d}d", "step", 10_000, 16 * d, partial(loops.Walk, 10_000, d)) for d in (1, 10)),
        Case("uniform", "draw", 10_000, 0, partial(loops.Draws, 10_000)),
    ]


def kdtree(loops: ModuleType) -> list[Case]:
    return [
        Case("build-3d", "point", POINTS, 56, lambda: loops.Build(normal(POINTS, 3))),
        Case("nearest-3d", "point", POINTS, 96, lambda: loops.Neighbors(normal(POINTS, 3), 4)),
        Case("nearest-8d", "point", POINTS // 5, 136, lambda: loops.Neighbors(normal(POINTS // 5, 8), 4)),
        Case("count-3d", "point", POINTS, 48, lambda: loops.Counts(normal(POINTS, 3), 0.2)),
        Case("pairs-3d", "point", POINTS, 32, lambda: loops.Pairs(normal(POINTS, 3), 0.2)),
    ]


def information(loops: ModuleType) -> list[Case]:
    pairs = 2, SYMBOLS
    return [
        Case("range-int64", "sample", SYMBOLS, 8, lambda: loops.Span(symbols(8, pairs, np.int64), 8)),
        Case("joint-int8", "sample", SYMBOLS, 2, lambda: loops.Joint(symbols(8, pairs), 8)),
        Case("joint-int64", "sample", SYMBOLS, 16, lambda: loops.Joint(symbols(8, pairs, np.int64), 8)),
        Case("entropy", "count", 1 << 16, 8, lambda: loops.Entropy(symbols(100, 1 << 16, np.int64) + 1)),
        Case("plugin", "sample", SYMBOLS, 2, lambda: loops.Plugin(symbols(8, pairs))),
        Case("count-on-line", "sample", POINTS, 32, lambda: loops.OnLine(normal(POINTS), np.full(POINTS, 0.01))),
        Case("kraskov-1+1", "sample", POINTS, 16, lambda: loops.Kraskov(normal(3, POINTS, 1), False)),
        Case("kraskov-2+2", "sample", POINTS, 32, lambda: loops.Kraskov(normal(3, POINTS, 2), False)),
        Case("kraskov-given", "sample", POINTS, 24, lambda: loops.Kraskov(normal(3, POINTS, 1), True)),
    ]


def cases(loops: ModuleType) -> list[Case]:
    families = contexts, automata, metropolis, kdtree, information
    return [case._replace(name=f"{family.__name__}/{case.name}") for family in families for case in family(loops)]
