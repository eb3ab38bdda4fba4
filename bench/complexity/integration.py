"""TSE complexity against dit. Run as a script, it measures how often intervals cover, and the Bethe approximation."""

from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

import numpy as np
from scipy.signal import lfilter

import cxkit as cx
from bench.cases import Growth, Race
from cxkit.complexity._systems import graph_ensembles


def chain(rng: np.random.Generator, rows: int, width: int, flip: float = 0.1) -> np.ndarray:
    """Each bit copies the one before it, or with the chance `flip` does not."""
    return np.cumsum(rng.random((rows, width)) < np.r_[0.5, [flip] * (width - 1)], axis=1) % 2


def cases() -> Iterator[Race | Growth]:
    import dit

    rng, tse = np.random.default_rng(0), partial(cx.complexity.tse, workers=1)
    for name, table in (("a chain", chain(rng, 20_000, 12)), ("noise", chain(rng, 200_000, 12, 0.5))):
        rows, counts = np.unique(table, axis=0, return_counts=True)
        law = dit.Distribution(["".join(map(str, row)) for row in rows], counts / len(table))
        peers = {"dit": partial(dit.multivariate.tse_complexity, law)}
        yield Race(f"Exact TSE, 12 bits, {len(table):,} rows of {name}", partial(tse, table), peers, np.isclose, 100)
    yield Growth("TSE, 12 bits, rows", partial(tse, table[:100_000]), partial(tse, np.tile(table, (5, 1))), 15)


def coverage(repeats: int = 200) -> None:
    rng = np.random.default_rng(0)
    for width, flip, rows in (
        (4, 0.1, 200),
        (8, 0.1, 1000),
        (8, 0.5, 1000),
        (12, 0.1, 1000),
        (12, 0.1, 20_000),
        (12, 0.3, 3000),
    ):
        flips = np.diff(np.indices((2,) * width), axis=0) != 0
        truth = cx.complexity.tse(np.where(flips, flip, 1 - flip).prod(axis=0) / 2, kind="distribution")
        tables = (chain(rng, rows, width, flip) for _ in range(repeats))
        report(f"{rows:,} rows of {width} bits, flips {flip}", truth, [cx.complexity.tse(table) for table in tables])
    for width, link, rows in ((4, 0.6, 100), (10, 0.6, 300), (10, 0, 300), (16, 0.6, 40)):
        covariance = link ** np.abs(np.subtract.outer(range(width), range(width))).astype(float)
        truth = cx.complexity.tse(covariance, kind="covariance")
        tables = rng.multivariate_normal(np.zeros(width), covariance, (repeats, rows))
        report(f"{rows:,} rows of {width} normals, correlation {link}", truth, list(map(cx.complexity.tse, tables)))
    for width in (4, 12, 30):
        tables = lfilter([1], [1, -0.9], rng.normal(size=(repeats, 1000, width)), axis=1)
        report(f"1,000 rows of {width} independent AR(1) series", 0, list(map(cx.complexity.tse, tables)))
    found = [cx.complexity.tse(covariance, kind="covariance", n_orders=32, rng=seed) for seed in range(repeats)]
    report("32 orders of that covariance", truth, found)


def report(name: str, truth: float, found: list[cx.complexity.TSE]) -> None:
    covered = np.mean([one.interval[0] <= truth <= one.interval[1] for one in found])
    counted = np.mean([one + one.bias * (one.method == "corrected") for one in found])
    print(f"{name}: truth {truth:.3f}, mean {np.mean(found):.3f}, counted {counted:.3f}, covered {covered:.0%}")


def bethe() -> None:
    import networkx as nx

    graphs = [nx.cycle_graph(8), nx.cubical_graph(), nx.gnm_random_graph(9, 13, 1), nx.gnm_random_graph(7, 14, 1, True)]
    for graph in graphs:
        for elements in ("nodes", "links"):
            found = []
            for most in (1 << 20, 0):
                with patch.object(graph_ensembles, "MOST_LISTED", most):
                    found.append(cx.complexity.graph_complexity(graph, elements=elements, n_graphs=200))
            print(f"{graph}, {elements}: listed {found[0]:.1f}, approximated {found[1]:.1f}")


if __name__ == "__main__":
    coverage()
    bethe()
