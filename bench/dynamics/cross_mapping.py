"""How often `cross_map` converges, in each direction, on coupled and uncoupled pairs.

Run as ``python -m bench.dynamics.cross_mapping [RUNS]``.
"""

import sys
from functools import partial

import numpy as np
from scipy.signal import lfilter

import cxkit as cx

WARM_UP = 100


def red(rng, n, memory):
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(2, n + WARM_UP)))[:, WARM_UP:]


def season(n, period=12):
    return np.sin(2 * np.pi * np.arange(n) / period + np.array([[0], [1]]))


def copy(rng, n, memory, lag=1):
    x = red(rng, n + lag, memory)[0]
    return np.array([x[lag:], x[:-lag] + 0.2 * rng.normal(size=n)])


def logistic(rng, n, forward, backward=0.0, lag=1, rate=3.7, noise=0.0):
    x, y = rng.uniform(0.2, 0.6, (2, n + WARM_UP))
    for t in range(lag, n + WARM_UP):
        x[t] = x[t - 1] * (3.8 - 3.8 * x[t - 1] - backward * y[t - 1])
        y[t] = y[t - 1] * (rate - rate * y[t - 1] - forward * x[t - lag])
    return np.array([x, y])[:, WARM_UP:] + noise * rng.normal(size=(2, n))


def filtered(rng, n):
    x, noise = red(rng, n, 0.5)
    return x, lfilter([0, 1], [1, -0.6], x) + 0.5 * noise


def rossler_lorenz(rng, n, coupling):
    a, b, c, x, y, z = rng.uniform(1, 2, 6).tolist()
    samples, dt = [], 0.002
    for step in range(25 * (n + WARM_UP)):
        a, b, c = a - 6 * dt * (b + c), b + 6 * dt * (a + 0.15 * b), c + 6 * dt * (0.2 + c * (a - 5.7))
        x, y, z = x + 10 * dt * (y - x), y + dt * (28 * x - y - x * z + coupling * b * b), z + dt * (x * y - 8 / 3 * z)
        if step % 25 == 0:
            samples.append((b, y))
    return np.transpose(samples[WARM_UP:])


PAIRS = {
    "uncoupled: white noise, 60": partial(red, n=60, memory=0),
    "uncoupled: red noise, 300": partial(red, n=300, memory=0.95),
    "uncoupled: random walks, 300": lambda rng: red(rng, 300, 0).cumsum(axis=1),
    "uncoupled: trends, 300": lambda rng: red(rng, 300, 0.5) + np.arange(300) / 50,
    "uncoupled: seasons, 360": lambda rng: season(360) + 0.5 * red(rng, 360, 0),
    "uncoupled: seasons, 72": lambda rng: season(72) + 0.5 * red(rng, 72, 0.5),
    "uncoupled: weekly seasons, 520": lambda rng: season(520, 52.18) + 0.5 * red(rng, 520, 0.8),
    "uncoupled: seasonal outbreaks, 360": lambda rng: np.exp(1.5 * season(360) + 0.5 * red(rng, 360, 0.5)),
    "uncoupled: logistic maps, 400": partial(logistic, n=400, forward=0),
    "uncoupled: Rössler, Lorenz, 1000": partial(rossler_lorenz, n=1000, coupling=0),
    "one way: white copy, 500": partial(copy, n=500, memory=0),
    "one way: red copy, 500": partial(copy, n=500, memory=0.98),
    "one way: red copy at lag 5, 500": partial(copy, n=500, memory=0.7, lag=5),
    "one way: copy with seasons, 360": lambda rng: season(360) + 0.5 * copy(rng, 360, 0.3),
    "one way: linear filter, 500": partial(filtered, n=500),
    "one way: logistic maps, 100": partial(logistic, n=100, forward=0.2),
    "one way: logistic maps, weak, 400": partial(logistic, n=400, forward=0.05),
    "one way: logistic maps, periodic, 400": partial(logistic, n=400, forward=0.1, rate=3.5),
    "one way: logistic maps, noisy, 400": partial(logistic, n=400, forward=0.2, noise=0.03),
    "one way: logistic maps at lag 4, 400": partial(logistic, n=400, forward=0.2, lag=4),
    "one way: logistic maps, strong, 400": partial(logistic, n=400, forward=0.8, rate=3.1),
    "one way: Rössler, Lorenz, 1000": partial(rossler_lorenz, n=1000, coupling=2),
    "both ways: logistic maps, 1000": partial(logistic, n=1000, forward=0.1, backward=0.02, rate=3.5),
    "both ways: chaotic maps, 1000": partial(logistic, n=1000, forward=0.1, backward=0.1),
}

if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    print(f"{'pair, samples':40} x -> y   lag  y -> x   lag")
    for name, draw in PAIRS.items():
        pairs = [draw(np.random.default_rng(seed)) for seed in range(runs)]
        row = f"{name:40}"
        for order in (1, -1):
            found = [cx.dynamics.cross_map(*pair[::order], n_resamples=39, sizes=[8]) for pair in pairs]
            row += f"{np.mean([one.converges for one in found]):7.0%}{np.median([one.lag for one in found]):6.0f} "
        print(row, flush=True)
