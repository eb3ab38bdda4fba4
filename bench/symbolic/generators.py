"""The accuracy and speed of generator: python -m bench.symbolic.generators large | strings | small | time [SEED]

Loss is the held-out bits a symbol above those of the true source. Times are CPU seconds on one thread.
"""

import itertools
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import cxkit as cx
from cxkit.symbolic import EdgeEmittingHMM, Machine, causal_states, ctw, generator, processes

KINDS = ("unifilar", "edge-emitting", "state-emitting")
SIZES = ((12, 5), (25, 18), (40, 8), (50, 22), (64, 12), (72, 5))
LEARNERS = (partial(causal_states, workers=1), ctw, partial(generator, workers=1))


def sparse_distributions(shape: tuple[int, ...], density: float, rng: np.random.Generator) -> np.ndarray:
    """Along the last axis: flat Dirichlet distributions, each on a random part of the entries but at least one."""
    draws = rng.random(shape)
    weights = rng.exponential(size=shape) * ((draws < density) | (draws == draws.min(axis=-1, keepdims=True)))
    return weights / weights.sum(axis=-1, keepdims=True)


def random_source(kind: str, n: int, k: int, rng: np.random.Generator) -> EdgeEmittingHMM:
    """After the recipe of the PAutomaC competition (Verwer, Eyraud and de la Higuera 2014), but never ending."""
    while True:
        emissions = sparse_distributions((n, k), rng.uniform(0.3, 0.8), rng)
        density = 0 if kind == "unifilar" else rng.uniform(0.03, 0.15)
        successors = sparse_distributions((1 if kind == "state-emitting" else k, n, n), density, rng)
        source = EdgeEmittingHMM(emissions.T[:, :, None] * successors, start=np.full(n, 1 / n))
        if np.mean(source.stationary > 0) > 0.7:
            return EdgeEmittingHMM(source.transitions, start=source.stationary)


def with_ends(source: EdgeEmittingHMM, rng: np.random.Generator) -> EdgeEmittingHMM:
    """A source of strings. A fifth of the states can emit one more symbol, which ends the string."""
    n = source.n_states
    start, ending = sparse_distributions((n,), 0.1, rng), 0.6 * rng.random(n) * (np.arange(n) % 5 == 0)
    going_on = source.transitions * (1 - ending)[:, None]
    return EdgeEmittingHMM([*going_on, np.outer(ending, start)], start=start)


def strings_of(source: EdgeEmittingHMM, n_symbols: int, rng: np.random.Generator) -> cx.Trials:
    x = source.sample(n_symbols, rng=rng)
    return cx.trials(*np.split(x, 1 + np.flatnonzero(x == source.alphabet[-1]))[:-1])


def timed(
    learner: Callable[[Any], Any], data: Any, clock: Callable[[], float] = time.process_time
) -> tuple[Any, float]:
    began = clock()
    return learner(data), clock() - began


def compare(rng: np.random.Generator, strings: bool) -> None:
    print("source, states, symbols | loss of causal_states, ctw, generator | its states, seconds | h, E covered")
    rows = []
    for kind, (n, k) in itertools.product(KINDS, SIZES[::2] if strings else SIZES):
        source = random_source(kind, n, k, rng)
        if strings:
            source = with_ends(source, rng)
        x, y = (
            strings_of(source, size, rng) if strings else source.sample(size, rng=rng) for size in (300_000, 50_000)
        )
        fits = [timed(learner, x) for learner in LEARNERS]
        losses = [(source.log_likelihood(y) - model.log_likelihood(y)) / 50_000 / np.log(2) for model, _ in fits]
        model, seconds = fits[-1]
        rows.append([*losses, losses[-1] - min(losses[:-1]), seconds])
        figures = " ".join(f"{loss:.4f}" for loss in losses)
        print(
            f"{kind:14} {n} {k:2} | {figures} | {model.n_states:3} {seconds:4.1f} |",
            *covered(model, source),
            flush=True,
        )
    for name, summary in (("mean", np.mean), ("worst", np.max)):
        print(name, "losses, lag behind the better rival, and seconds:", summary(rows, axis=0).round(4).tolist())


def covered(model: EdgeEmittingHMM, source: EdgeEmittingHMM) -> list[bool]:
    return [low <= getattr(source, name) <= high for name, (low, high) in model.intervals().items()]


def flipped(machine: Machine, probability: float) -> np.ndarray:
    transitions = np.zeros((2, machine.n_states, machine.n_states))
    state, symbol = np.nonzero(machine.next_state >= 0)
    transitions[symbol, state, machine.next_state[state, symbol]] = machine.probabilities[state, symbol]
    return (1 - probability) * transitions + probability * transitions[::-1]


def regimes(switch: float, bias: float) -> np.ndarray:
    moves, emissions = (np.array([[1 - p, p], [p, 1 - p]]) for p in (switch, bias))
    return emissions[:, :, None] * moves


def small(rng: np.random.Generator, samples: int = 30) -> None:
    print("source | fraction with no more states than it has | h, E covered | their widths | seconds")
    for name, transitions in {
        "simple nonunifilar source": np.array([[[0, 0], [0.5, 0]], [[0.5, 0.5], [0, 0.5]]]),
        "even, 5% flipped": flipped(processes.even(), 0.05),
        "RRXOR, 5% flipped": flipped(processes.rrxor(), 0.05),
        "regimes of 100 steps": regimes(0.01, 0.3),
        "regimes of 1,000 steps": regimes(0.001, 0.4),
    }.items():
        source, rows = EdgeEmittingHMM(transitions), []
        for _ in range(samples):
            model, seconds = timed(LEARNERS[-1], source.sample(30_000, rng=rng))
            widths = np.ptp(list(model.intervals().values()), axis=1)
            rows.append([model.n_states <= source.n_states, *covered(model, source), *widths, seconds])
        print(f"{name:26}", *(f"{figure:.3f}" for figure in np.mean(rows, axis=0)), flush=True)


def times(rng: np.random.Generator) -> None:
    source = random_source("edge-emitting", 40, 8, rng)
    for n in (1000, 10_000, 150_000, 300_000, 600_000, 1_200_000):
        print(f"n = {n:,}: {timed(LEARNERS[-1], source.sample(n, rng=rng))[1]:.1f} s", flush=True)
    x = source.sample(300_000, rng=rng)
    one, two = (timed(partial(generator, workers=workers), x, time.perf_counter)[1] for workers in (1, 2))
    print(f"By the wall clock, two threads are {one / two:.2f} times as fast as one")


if __name__ == "__main__":
    studies = {"large": partial(compare, strings=False), "strings": partial(compare, strings=True)}
    study = (studies | {"small": small, "time": times})[sys.argv[1]]
    study(np.random.default_rng(int(sys.argv[2]) if len(sys.argv) > 2 else 0))
