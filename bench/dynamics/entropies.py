"""Entropies, Lempel-Ziv complexity and correlation sums."""

from collections.abc import Iterator
from functools import partial

import antropy
import numpy as np
import scipy.spatial

from bench.cases import Race
from cxkit import dynamics


def by_scipy(x: np.ndarray, radii: np.ndarray, dimension: int, delay: int) -> np.ndarray:
    """Of its two ways to count, the one by bins is the quicker with many radii."""
    tree = scipy.spatial.KDTree(dynamics.embed(x, dimension, delay))
    return (tree.count_neighbors(tree, radii, cumulative=False).cumsum() - tree.n) / (tree.n * (tree.n - 1))


def by_cxkit(x: np.ndarray, radii: np.ndarray, dimension: int, delay: int) -> np.ndarray:
    return dynamics.correlation_sum(x, radii, dimension=dimension, delay=delay, theiler=0, workers=1)


def against_antropy(name: str, ours: partial, theirs: partial, target: float) -> Race:
    return Race(name, ours, {"antropy": theirs}, partial(np.isclose, rtol=1e-9), target)


def cases() -> Iterator[Race]:
    rng = np.random.default_rng(0)
    noise, lorenz = rng.normal(size=10**6), dynamics.lorenz(20_000, dt=0.02, rng=0)[:, 0].copy()
    for name, x, target in (("noise", noise[:20_000], 3), ("Lorenz x", lorenz, 3), ("noise", noise[:1000], 1)):
        ours, theirs = partial(dynamics.sample_entropy, x, workers=1), partial(antropy.sample_entropy, x)
        yield against_antropy(f"Sample entropy, {len(x):,} samples of {name}", ours, theirs, target)
    for n, order, target in ((10**6, 3, 3), (10**6, 4, 3), (10**6, 6, 3), (1000, 3, 1)):
        ours, theirs = (partial(f, noise[:n], order) for f in (dynamics.permutation_entropy, antropy.perm_entropy))
        yield against_antropy(f"Permutation entropy of order {order}, {n:,} samples", ours, theirs, target)
    for n, target in ((10**5, 50), (1000, 1)):
        bits = rng.integers(2, size=n)
        ours, theirs = partial(dynamics.lempel_ziv, bits), partial(antropy.lziv_complexity, bits)
        yield against_antropy(f"Lempel-Ziv complexity, {n:,} bits", ours, theirs, target)
    henon = dynamics.henon(20_000, rng=0)[:, 0]
    for name, x, dimension, delay, top in (
        ("Lorenz x", lorenz, 3, 8, 3.0),
        ("Lorenz x", lorenz, 5, 8, 0.3),
        ("Hénon x", henon, 2, 1, 1.0),
        ("Hénon x", henon[:1000], 2, 1, 1.0),
    ):
        arguments = (x, x.std() * np.geomspace(top / 300, top, 20), dimension, delay)
        title = f"Correlation sums at 20 radii up to {top:g} sd, {len(x):,} samples of {name} in {dimension}-D"
        yield Race(title, partial(by_cxkit, *arguments), {"SciPy": partial(by_scipy, *arguments)}, np.allclose, 3)
