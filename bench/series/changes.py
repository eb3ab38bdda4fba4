"""The error rates of `change_points`: python -m bench.series.changes [--samples 200] [--sizes 200 1000] [-k TEXT]

For a source without changes, a cell is the percentage of samples that were given one. For the others it is the
percentage with the right number of changes, and then that of changes which were also inside their 95% intervals.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

import cxkit as cx
from bench.series.sources import Source, arma, exponential, fractional, garch, tabulate, walk, with_gaps, with_outlier
from cxkit.symbolic import processes

WHITE = arma()


def shaped(shape: Callable[[Any, Any], Any], noise: Source = WHITE) -> Source:
    """`shape` takes the sample's number, and the same as a fraction of the length."""
    return lambda n, rng: shape(np.arange(n), np.arange(n) / n) + noise(n, rng)


def cut(source: Source, classes: int = 2) -> Source:
    def draw(n: int, rng: np.random.Generator) -> Any:
        x = source(n, rng)
        return np.digitize(x, np.quantile(x, np.arange(1, classes) / classes))

    return draw


def chain(stay: float, k: int = 2, noise: float = 0) -> Source:
    """A symbol repeats with probability `stay`, and is then replaced by a random one with probability `noise`."""

    def draw(n: int, rng: np.random.Generator) -> Any:
        x = np.cumsum((rng.random(n) > stay) * rng.integers(1, k, n)) % k
        return np.where(rng.random(n) < noise, rng.integers(k, size=n), x)

    return draw


def parity(fidelity: float) -> Source:
    """Each bit is the sum of the last two with this probability, so bits and pairs are all equally common."""

    def draw(n: int, rng: np.random.Generator) -> Any:
        x = (rng.random(n) > fidelity).astype(int).tolist()
        for t in range(2, n):
            x[t] ^= x[t - 1] ^ x[t - 2]
        return np.array(x)

    return draw


def machine(process: Any) -> Source:
    return lambda n, rng: np.asarray(process.sample(n, rng=rng))


def scaled(source: Source, factor: float = 1, shift: float = 0) -> Source:
    return lambda n, rng: factor * source(n, rng) + shift


def level_step(source: Source, size: float) -> tuple[Source, ...]:
    return source, scaled(source, shift=size)


SEASON = shaped(lambda t, u: 3 * u + 2 * np.sin(np.pi * t / 6))
STEADY: dict[str, Source] = {
    "white": WHITE,
    "white, t(3)": arma(tail=3),
    "white, Cauchy": arma(tail=1),
    **{f"AR(1) {phi}": arma([phi]) for phi in (-0.5, 0.5, 0.8, 0.95)},
    "AR(1) 0.9, t(3)": arma([0.9], tail=3),
    "AR(1) 0.8, lognormal": exponential(arma([0.8]), 1),
    "ARMA(1, 1)": arma([0.9], [-0.6]),
    "MA(1)": arma([], [0.8]),
    "AR(2), modulus 0.95": arma([1.6, -0.9025]),
    **{f"fractional {hurst}": fractional(hurst) for hurst in (0.6, 0.75, 0.9)},
    "fractional 0.8, outlier": with_outlier(fractional(0.8)),
    "fractional 0.8, gaps": with_gaps(fractional(0.8)),
    "walk": walk(WHITE),
    "walk, drift": walk(WHITE, 0.2),
    "walk, t(3)": walk(arma(tail=3)),
    "walk, gaps": with_gaps(walk(WHITE)),
    "walk, geometric": exponential(walk(WHITE), 0.02),
    "walk, geometric GARCH": exponential(walk(garch(0.1, 0.85)), 0.01),
    "walk in noise": lambda n, rng: 0.1 * walk(WHITE)(n, rng) + WHITE(n, rng),
    **{f"GARCH {a}, {b}": garch(a, b) for a, b in ((0.1, 0.85), (0.05, 0.93), (0.09, 0.9), (0.2, 0.7))},
    "trend": shaped(lambda t, u: 2 * u),
    "trend, curved, gaps": with_gaps(shaped(lambda t, u: 30 * (u - 0.3) ** 2)),
    "slow cycle": shaped(lambda t, u: 2 * np.sin(20 * u)),
    "trend and season": SEASON,
    "trend and season, gaps": with_gaps(SEASON),
    "trend times season": lambda n, rng: (
        np.linspace(1, 4, n) * (1 + 0.3 * np.sin(np.pi * np.arange(n) / 6)) * (1 + 0.05 * WHITE(n, rng))
    ),
    "symbols: coin": chain(0.5),
    "symbols: 10 letters": cut(WHITE, 10),
    "symbols: runs of 30": chain(0.967, 4),
    "symbols: noisy runs of 20": chain(0.95, 2, 0.5),
    "symbols: even process": machine(processes.even()),
    "symbols: AR(1) 0.95 in 4": cut(arma([0.95]), 4),
    "symbols: fractional 0.85 in 2": cut(fractional(0.85)),
    "symbols: fractional 0.75 in 6": cut(fractional(0.75), 6),
}
#: Each source takes over from the last.
CHANGING: dict[str, tuple[Source, ...]] = {
    **{f"step 1.5 in AR(1) {phi}": level_step(arma([phi]), 1.5) for phi in (0, 0.3, 0.5, 0.7, 0.8, 0.9)},
    "step 1.5 in t(3)": level_step(arma(tail=3), 1.5),
    "step 100 in AR(1) 0.5": level_step(arma([0.5]), 100),
    "step 1.5, gaps": level_step(with_gaps(arma([0.3])), 1.5),
    "variance x 2": (WHITE, scaled(WHITE, 2**0.5)),
    "variance x 2 in AR(1) 0.6": (arma([0.6]), scaled(arma([0.6]), 2**0.5)),
    "variance x 4": (WHITE, scaled(WHITE, 2)),
    "variance / 100": (WHITE, scaled(WHITE, 0.1)),
    "step 2 and variance x 4": (WHITE, scaled(WHITE, 2, 2)),
    "3 steps": level_step(WHITE, 1.5) * 2,
    "9 steps": level_step(WHITE, 2.5) * 5,
    "symbols: coin, then 0.8 to 0.2": (chain(0.5), lambda n, rng: (rng.random(n) < 0.2).astype(int)),
    "symbols: stay 0.7, then 0.4": (chain(0.7), chain(0.4)),
    "symbols: 4, stay 0.25, then 0.55": (chain(0.25, 4), chain(0.55, 4)),
    "symbols: coin, then parity": (chain(0.5), parity(0.8)),
    "symbols: even, then golden mean": (machine(processes.even()), machine(processes.golden_mean())),
    "symbols: 3 changes": (chain(0.8), chain(0.3)) * 2,
}


def false_changes(source: Source, n: int, samples: int, rng: np.random.Generator) -> str:
    return f"{100 * np.mean([len(cx.change_points(source(n, rng)).positions) > 0 for _ in range(samples)]):.0f}"


def true_changes(sources: tuple[Source, ...], n: int, samples: int, rng: np.random.Generator) -> str:
    k, counted, covered = len(sources), 0, 0
    for _ in range(samples):
        truth = (n * (np.arange(1, k) + rng.uniform(-0.3, 0.3, k - 1)) / k).astype(int)
        parts = zip(sources, [0, *truth], [*truth, n], strict=True)
        seed = rng.integers(1 << 32)  # the same for each, so that the noise runs on through a change
        x = np.ma.concatenate([source(n, np.random.default_rng(seed))[start:stop] for source, start, stop in parts])
        low, high = cx.change_points(x).intervals.T
        if len(low) == len(truth):
            counted += 1
            covered += np.mean((low <= truth) & (truth <= high))
    return f"{100 * counted / samples:.0f}, {100 * covered / samples:.0f}"


if __name__ == "__main__":
    tabulate(__doc__, [200, 1000, 10_000], (false_changes, STEADY), (true_changes, CHANGING))
