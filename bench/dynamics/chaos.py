"""Accuracy and false alarms of the default estimates.

python -m bench.dynamics.chaos [accuracy | alarms] [REPLICATES]
"""

import cmath
import sys
from collections.abc import Callable

import numpy as np
from scipy.signal import lfilter

from cxkit import dynamics

Source = Callable[[int, np.random.Generator], np.ndarray]


def iterate(step: Callable, state: complex, n: int) -> np.ndarray:
    return np.array([(state := step(state)).real for _ in range(n + 500)])[500:]


def tent(n: int, rng: np.random.Generator) -> np.ndarray:
    return iterate(lambda x: 1.9 * min(x, 1 - x), rng.random(), n)


def ikeda(n: int, rng: np.random.Generator) -> np.ndarray:
    return iterate(lambda z: 1 + 0.9 * z * cmath.exp(0.4j - 6j / (1 + abs(z) ** 2)), 0.1 * rng.random(), n)


def mackey_glass(n: int, rng: np.random.Generator) -> np.ndarray:
    """With a lag of 17, in steps of 0.1, sampled at every tenth."""
    x, decay = [rng.uniform(0.8, 1.2)] * 171, np.exp(-0.01)
    for _ in range(10 * n + 20_000):
        past = (x[-171] + x[-170]) / 2
        x.append(decay * x[-1] + (1 - decay) * 2 * past / (1 + past**10))
    return np.array(x[-10 * n :: 10])


def lorenz(dt: float) -> Source:
    return lambda n, rng: dynamics.lorenz(n, dt=dt, rng=rng)[:, 0]


def henon(n: int, rng: np.random.Generator) -> np.ndarray:
    return dynamics.henon(n, rng=rng)[:, 0]


def standard(x: np.ndarray) -> np.ndarray:
    return (x - x.mean()) / x.std()


def noisy(source: Source, level: float) -> Source:
    return lambda n, rng: standard(source(n, rng)) + level * rng.normal(size=n)


def through(function: Callable, source: Source) -> Source:
    return lambda n, rng: function(standard(source(n, rng)))


def autoregression(*weights: float) -> Source:
    return lambda n, rng: lfilter([1], [1, *-np.array(weights)], rng.normal(size=n))


def pink(n: int, rng: np.random.Generator) -> np.ndarray:
    return np.fft.irfft(np.fft.rfft(rng.normal(size=2 * n)) / np.sqrt(np.arange(n + 1).clip(1)))[:n]


def sine(n: int, rng: np.random.Generator) -> np.ndarray:
    return np.sin(np.arange(n) / rng.uniform(1.5, 15) + rng.uniform(0, 7))


#: The source, its length and dt, and the published exponent and dimension.
CHAOS: dict[str, tuple[Source, int, float, float, float]] = {
    "Logistic, r = 4": (lambda n, rng: dynamics.logistic(n, rng=rng), 5000, 1, 0.693, 1),
    "Logistic, r = 3.7": (lambda n, rng: dynamics.logistic(n, r=3.7, rng=rng), 5000, 1, 0.354, 1),
    "Tent, slope 1.9": (tent, 5000, 1, 0.642, 1),
    "Hénon": (henon, 5000, 1, 0.419, 1.21),
    "Hénon, 1% noise": (noisy(henon, 0.01), 5000, 1, 0.419, 1.21),
    "Ikeda": (ikeda, 10_000, 1, 0.507, 1.69),
    "Lorenz, dt = 0.005": (lorenz(0.005), 100_000, 0.005, 0.906, 2.05),
    "Lorenz, dt = 0.01": (lorenz(0.01), 10_000, 0.01, 0.906, 2.05),
    "Lorenz, dt = 0.02": (lorenz(0.02), 20_000, 0.02, 0.906, 2.05),
    "Lorenz, dt = 0.1": (lorenz(0.1), 5000, 0.1, 0.906, 2.05),
    "Lorenz, dt = 0.02, 1% noise": (noisy(lorenz(0.02), 0.01), 20_000, 0.02, 0.906, 2.05),
    "Lorenz, dt = 0.02, 8 bits": (through(lambda x: (50 * x).round(), lorenz(0.02)), 20_000, 0.02, 0.906, 2.05),
    "Rössler, dt = 0.1": (lambda n, rng: dynamics.rossler(n, rng=rng)[:, 0], 30_000, 0.1, 0.0714, 1.99),
    "Mackey-Glass, lag 17": (mackey_glass, 20_000, 1, 0.0052, 1.95),
}
NOISE: dict[str, Source] = {
    "White noise": autoregression(0),
    "AR(1), 0.9": autoregression(0.9),
    "1/f noise": pink,
    "Random walk": autoregression(1),
    "AR(2) with a sharp peak": autoregression(1.9, -0.98),
    "exp(2 AR(1))": through(lambda x: np.exp(2 * x), autoregression(0.9)),
    "tanh(3 AR(1))": through(lambda x: np.tanh(3 * x), autoregression(0.9)),
    "exp(1/f noise)": through(np.exp, pink),
    "Random walk, cubed": through(lambda x: x**3, autoregression(1)),
    "AR(1), rounded to 1 sd": through(np.round, autoregression(0.9)),
    "AR(1) driven by Student's t, 2": lambda n, rng: lfilter([1], [1, -0.8], rng.standard_t(2, n)),
    "Sine": sine,
    "Sine, 10% noise": noisy(sine, 0.1),
    "Two sines, 2% noise": noisy(lambda n, rng: sine(n, rng) + 0.7 * sine(n, rng), 0.02),
    "Period 8, 1% noise": noisy(lambda n, rng: dynamics.logistic(n, r=3.55, rng=rng), 0.01),
}


def summary(estimates: list, truth: float) -> str:
    found = [one for one in estimates if one.value is not None]
    if not found:
        return f"{truth:g} | none | 0"
    values, covered = [one.value for one in found], sum(one.interval[0] <= truth <= one.interval[1] for one in found)
    return f"{truth:g} | {np.mean(values):.3g} ± {np.std(values):.1g} | {covered} of {len(found)}"


def accuracy(replicates: int, rng: np.random.Generator) -> None:
    print(f"\nMean ± sd of {replicates} series, and how many of the estimates' intervals hold the published value.\n")
    print("| System | Samples | Exponent | Found | Covered | Dimension | Found | Covered | Nonlinear |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    for name, (source, n, dt, exponent, dimension) in CHAOS.items():
        series = [source(n, rng) for _ in range(replicates)]
        exponents = summary([dynamics.lyapunov(x, dt=dt, workers=1) for x in series], exponent)
        dimensions = summary([dynamics.correlation_dimension(x, workers=1) for x in series], dimension)
        print(f"| {name} | {n:,} | {exponents} | {dimensions} | {sum(map(nonlinear, series))} |", flush=True)


def nonlinear(x: np.ndarray) -> bool:
    return dynamics.nonlinearity_test(x, n_resamples=19, workers=1).nonlinear


def alarms(replicates: int, rng: np.random.Generator) -> None:
    print(f"\nHow many of {replicates} series, of 1,000 to 8,000 samples, get each verdict.\n")
    print("| Source | An exponent | A dimension | Nonlinear |\n|---|--:|--:|--:|")
    for name, source in NOISE.items():
        series = [source(1000 << i % 4, rng) for i in range(replicates)]
        exponents = sum(dynamics.lyapunov(x, workers=1).value is not None for x in series)
        dimensions = [value for x in series if (value := dynamics.correlation_dimension(x, workers=1).value)]
        spread = f" ({min(dimensions):.2f} to {max(dimensions):.2f})" if dimensions else ""
        print(f"| {name} | {exponents} | {len(dimensions)}{spread} | {sum(map(nonlinear, series))} |", flush=True)


if __name__ == "__main__":
    for table, usual in ((accuracy, 10), (alarms, 40)):
        if sys.argv[1:2] in ([], [table.__name__]):
            table(int(sys.argv[2]) if sys.argv[2:] else usual, np.random.default_rng(0))
