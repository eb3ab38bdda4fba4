"""Whether the default `hurst` covers: python -m bench.persistence.hurst [--samples 200] [--sizes 300 1000] [-k TEXT]

A cell has the percentage of samples that are covered or declined, the percentage declined, the root mean square error
and the median width of the interval.
"""

from typing import Any

import numpy as np
from scipy.signal import lfilter

import cxkit as cx
from bench.series.sources import Source, arma, fractional, garch, tabulate, walk, with_gaps, with_outlier


def with_step(source: Source, size: float) -> Source:
    return lambda n, rng: source(n, rng) + size * (np.arange(n) > n * rng.uniform(0.3, 0.7))


def filtered(source: Source, phi: float) -> Source:
    return lambda n, rng: lfilter([1], [1, -phi], source(n + 100, rng))[100:]


SOURCES: dict[str, tuple[Source, float]] = {
    "white": (arma(), 0.5),
    "white, t(2)": (arma(tail=2), 0.5),
    "GARCH": (garch(0.1, 0.85), 0.5),
    **{f"AR(1) {phi}": (arma([phi]), 0.5) for phi in (-0.4, 0.15, 0.3, 0.5, 0.7, 0.9, 0.95)},
    "AR(1) 0.6, gaps": (with_gaps(arma([0.6])), 0.5),
    "ARMA(1, 1)": (arma([0.9], [-0.6]), 0.5),
    "MA(1)": (arma([], [0.5]), 0.5),
    "AR(2)": (arma([0.4, 0.3]), 0.5),
    "white, step 1.5": (with_step(arma(), 1.5), 0.5),
    **{f"fractional {hurst}": (fractional(hurst), hurst) for hurst in (0.3, 0.6, 0.7, 0.8, 0.9)},
    "fractional 0.8, outlier": (with_outlier(fractional(0.8)), 0.8),
    "fractional 0.8, gaps": (with_gaps(fractional(0.8)), 0.8),
    "fractional 0.7, step 3": (with_step(fractional(0.7), 3), 0.7),
    "fractional 0.7 through AR(1) 0.4": (filtered(fractional(0.7), 0.4), 0.7),
    "walk": (walk(arma()), 1.5),
    "walk of AR(1) 0.4": (walk(arma([0.4])), 1.5),
    **{f"motion {hurst}": (walk(fractional(hurst)), 1 + hurst) for hurst in (0.2, 0.8)},
}


def accuracy(case: tuple[Source, float], n: int, samples: int, rng: np.random.Generator) -> str:
    source, truth = case
    found: list[Any] = [one for _ in range(samples) if (one := cx.persistence.hurst(source(n, rng))).value is not None]
    if not found:
        return "100, 100"
    values, (low, high) = np.array([one.value for one in found]), np.transpose([one.interval for one in found])
    missed, error = np.sum((truth < low) | (high < truth)), np.sqrt(np.mean((values - truth) ** 2))
    percentages = f"{100 - 100 * missed / samples:.0f}, {100 - 100 * len(found) / samples:.0f}"
    return f"{percentages}, {error:.3f}, {np.median(high - low):.2f}"


if __name__ == "__main__":
    tabulate(__doc__, [300, 1000, 10_000], (accuracy, SOURCES))
