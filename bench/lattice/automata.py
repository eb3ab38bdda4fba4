"""Cellular automata against Golly's QuickLife, which needs `bgolly` on the path, and against a compiled byte loop."""

import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from bench.cases import Race, Speedup, Timed
from bench.compiled import load
from cx_ext.simd import dispatch
from cxkit.lattice import Automaton, Rule, cyclic

SIDE, STEPS = 1024, 1000
ACORN = [[0, 1, 0, 0, 0, 0, 0], [0, 0, 0, 1, 0, 0, 0], [1, 1, 0, 0, 1, 1, 1]]


def golly(path: Path, steps: int, algorithm: str = "QuickLife") -> Timed:
    """The final population, and the time between bgolly's own stamps at the first and the last generation."""
    command = ["bgolly", "-a", algorithm, "-b", "-m", str(steps), "-i", str(steps), str(path)]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    _, start, end, last = (line.split() for line in output.splitlines()[-4:])
    return Timed(float(end[0]) - float(start[0]), int(last[-1].replace(",", "")))


def stepped(
    rule: str | Rule, cells: np.ndarray, steps: int, boundary: str = "periodic", workers: int = 1
) -> np.ndarray:
    return Automaton(rule, cells, boundary=boundary).step(steps, workers=workers).cells


def population(rule: str, cells: ArrayLike, steps: int) -> int:
    return Automaton(rule, cells, boundary="open").step(steps, workers=1).population


def against_golly(folder: Path, soup: np.ndarray) -> Iterator[Race]:
    target = 10 if dispatch.isa == "avx512" else 5
    for name, rule, share in (
        ("Life", "B3/S23", 1),
        ("Day and Night", "B3678/S34678", 0.5),
        ("34 Life", "B34/S34", 0.5),
    ):
        Automaton(rule, soup, boundary="open").save(path := folder / "soup.rle")
        peers, opened = {"bgolly": partial(golly, path, STEPS)}, partial(population, rule, soup, STEPS)

        # Golly's grid is open, so the torus is checked against a tiling whose edges are too far away to be felt.
        def agree(torus: np.ndarray, theirs: int, rule: str = rule) -> bool:
            tiled = stepped(rule, np.pad(soup, STEPS, "wrap"), STEPS, "fixed")[STEPS:-STEPS, STEPS:-STEPS]
            return np.array_equal(torus, tiled) and population(rule, soup, STEPS) == theirs

        title = f"{name}, {SIDE} x {SIDE} soup, {STEPS:,} generations"
        yield Race(title, partial(stepped, rule, soup, STEPS), peers, agree, target * share)
        yield Race("The same on an open grid", opened, peers, int.__eq__, 1)
    Automaton("B3/S23", ACORN, boundary="open").save(path := folder / "acorn.rle")
    ours = partial(population, "B3/S23", ACORN, 5206)
    yield Race("Acorn to generation 5206, open", ours, {"bgolly": partial(golly, path, 5206)}, int.__eq__, 1)
    for rule in (
        "R5,C0,M1,S34..58,B34..45,NM",
        "R100,C0,M1,S10100..26934,B10100..20200,NM",
        "R30,C0,M1,S465..1240,B465..930,NN",
    ):
        Automaton(rule, soup, boundary="open").save(path := folder / "wide.rle")
        peers = {"bgolly": partial(golly, path, 20, "Larger than Life")}
        yield Race(f"{rule}, open, 20 generations", partial(population, rule, soup, 20), peers, int.__eq__, 1)


def cases() -> Iterator[Race | Speedup]:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        yield from against_golly(Path(folder), rng.integers(2, size=(SIDE, SIDE), dtype=np.uint8))
    for name, rule, numbers in (
        ("Cyclic, 4 colours, threshold 2", cyclic(4, 2), [4, 2]),
        ("Cyclic, 14 colours, threshold 1", cyclic(14), [14, 1]),
        ("Generations, Star Wars (345/2/4)", "345/2/4", [2, 2, 3, 5, 4]),
        ("Generations, 8 states (2345/34/8)", "2345/34/8", [3, 4, 2, 5, 8]),
    ):
        cells = rng.integers(Automaton(rule, [[0]]).states, size=(SIDE, SIDE), dtype=np.uint8)
        peer = partial(load("lattice/byte_automata.pyx").run, cells, bytes(numbers), STEPS)
        yield Race(name, partial(stepped, rule, cells, STEPS), {"byte loop": peer}, np.array_equal, 10)
    large = rng.integers(2, size=(8 * SIDE, 8 * SIDE), dtype=np.uint8)
    yield Speedup(f"Life, {8 * SIDE} x {8 * SIDE}", partial(stepped, "B3/S23", large, STEPS), 1.5)
