"""Random series whose truth is known. Each source is a function of a length and a generator."""

import argparse
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy.signal import lfilter

import cxkit as cx

Source: TypeAlias = Callable[[int, np.random.Generator], Any]
WARM_UP = 500


def arma(ar: Sequence[float] = (), ma: Sequence[float] = (), tail: float | None = None) -> Source:
    """Of variance 1, with normal errors, or Student's with `tail` degrees of freedom."""

    def draw(n: int, rng: np.random.Generator) -> Any:
        errors = rng.standard_t(tail, n + WARM_UP) if tail else rng.normal(size=n + WARM_UP)
        x = lfilter([1, *ma], [1, *(-one for one in ar)], errors)[WARM_UP:]
        return x / x.std()

    return draw


def fractional(hurst: float) -> Source:
    return lambda n, rng: cx.persistence.fgn(n, hurst, rng=rng)


def garch(alpha: float, beta: float) -> Source:
    def draw(n: int, rng: np.random.Generator) -> Any:
        x, variance = rng.normal(size=n + WARM_UP).tolist(), 1.0
        for t in range(len(x)):
            x[t] *= variance**0.5
            variance = 1 - alpha - beta + alpha * x[t] ** 2 + beta * variance
        return np.array(x[WARM_UP:])

    return draw


def walk(steps: Source, drift: float = 0) -> Source:
    return lambda n, rng: np.cumsum(steps(n, rng) + drift)


def exponential(source: Source, rate: float) -> Source:
    return lambda n, rng: np.exp(rate * source(n, rng))


def with_gaps(source: Source) -> Source:
    """A tenth of the samples go at random, and another tenth in one stretch."""

    def draw(n: int, rng: np.random.Generator) -> Any:
        missing, start = rng.random(n) < 0.1, rng.integers(n - n // 10)
        missing[start : start + n // 10] = True
        return np.ma.array(source(n, rng), mask=missing)

    return draw


def with_outlier(source: Source, size: float = 100) -> Source:
    def draw(n: int, rng: np.random.Generator) -> Any:
        x = source(n, rng)
        x[rng.integers(n)] += size * x.std()
        return x

    return draw


def tabulate(description: str, sizes: list[int], *tables: tuple[Callable[..., str], dict[str, Any]]) -> None:
    """Prints a row for each source. A table's function takes a source, a length, a count of samples and a generator."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--samples", type=int, default=200)
    parser.add_argument("--sizes", type=int, nargs="+", default=sizes)
    parser.add_argument("-k", nargs="+", default=[""], help="only the sources whose names hold one of these")
    options = parser.parse_args()
    print("| Source |", " | ".join(f"n = {n:,}" for n in options.sizes), "|")
    for measure, sources in tables:
        for name, source in sources.items():
            if any(text in name for text in options.k):
                cells = [measure(source, n, options.samples, np.random.default_rng(n)) for n in options.sizes]
                print(f"| {name} |", " | ".join(cells), "|", flush=True)
