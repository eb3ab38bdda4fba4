"""Example processes over the symbols 0, 1, ..., each as its epsilon-machine if that is finite."""

import numpy as np

from cx_ext.symbolic.transition_graphs import components
from cxkit._core.limits import MAX_ALPHABET, check_cells
from cxkit._core.options import real, whole
from cxkit._core.types import Array, Seed
from cxkit.symbolic._hidden.model import HiddenMarkov
from cxkit.symbolic._machines.machine import Machine

__all__ = [
    "coin",
    "even",
    "foulkes",
    "golden_mean",
    "random_machine",
    "refractory_neuron",
    "rrxor",
    "simple_nonunifilar",
]


def coin(p: float = 0.5) -> Machine:
    """Independent symbols, each 1 with probability `p`."""
    return _binary([(0, 0, _probability(p))])


def even(p: float = 0.5) -> Machine:
    """Runs of 1s have even length, so no finite history fixes the state. A pair starts with probability `p`."""
    return _binary([(0, 1, _probability(p)), (-1, 0, 1)])


def golden_mean(p: float = 0.5) -> Machine:
    """No two 0s in a row. A 1 follows a 1 with probability `p`."""
    return _binary([(1, 0, _probability(p)), (-1, 0, 1)])


def foulkes() -> Machine:
    """Foulkes's (1959) process, whose states are the suffixes 000, 0001, 11, 101, 10, 1001 and 100."""
    sixteenths = {"000": 13, "0001": 13, "11": 1, "101": 12, "10": 7, "1001": 4, "100": 7}

    def state(past: str) -> int:
        return next(i for i, suffix in enumerate(sixteenths) if past.endswith(suffix))

    return _binary([(state(past + "0"), state(past + "1"), ones / 16) for past, ones in sixteenths.items()])


def rrxor() -> Machine:
    """Random, random, XOR: two fair bits and then their sum modulo 2, over and over."""
    return _binary([(1, 2, 0.5), (3, 4, 0.5), (4, 3, 0.5), (0, -1, 0), (-1, 0, 1)])


def refractory_neuron(rate: float = 0.04, refractory: int = 19) -> Machine:
    """Fires (1) with probability `rate` at each step, except in the `refractory` steps after a spike."""
    n = whole(refractory, "refractory", 0, 100_000) + 1
    return _binary([(0, 1 % n, _probability(rate))] + [((state + 1) % n, -1, 0) for state in range(1, n)])


def simple_nonunifilar(p: float = 0.5, q: float = 0.5) -> HiddenMarkov:
    """The simple non-unifilar source: two hidden states, but infinitely many causal states.

    A moves to B with probability `p`, and B back to A with probability `q`. That return emits 1, and every other step
    0. A `HiddenMarkov` emits from its states, so here there are three: A, B, and A just after a 1.
    """
    p, q = _probability(p), _probability(q)
    return HiddenMarkov([[1 - p, p, 0], [0, 1 - q, q], [1 - p, p, 0]], [[1, 0], [1, 0], [0, 1]])


def random_machine(
    states: int, symbols: int, *, separation: float = 0.15, rarest: float = 0.05, rng: Seed = None
) -> Machine:
    """A strongly connected machine with random edges and probabilities.

    Any two states' morphs are `separation` apart or more, in L1. The graph is redrawn until every state is
    visited at least `rarest` times as often as the average one, so that a sample can show them all.
    """
    n, k = whole(states, "states", 1, 1000), whole(symbols, "symbols", 2, MAX_ALPHABET)
    check_cells(n, k)
    separation, rarest = real(separation, "separation", below=2), real(rarest, "rarest", below=1)
    generator = np.random.default_rng(rng)
    morphs = _separated_morphs(n, k, separation, generator)
    for attempt in range(2000):
        graph = generator.integers(n, size=(n, k), dtype=np.int32)
        if attempt >= 1000 or n > 20:  # large random graphs are hardly ever strongly connected
            graph[np.arange(n), morphs.argmax(axis=1)] = (np.arange(n) + 1) % n
        if not components(graph).any() and (machine := Machine(graph, morphs)).stationary.min() * n >= rarest:
            return machine
    raise ValueError(
        f"found no graph whose rarest state is visited {rarest} times as often as the average; lower rarest"
    )


def _separated_morphs(n: int, k: int, separation: float, rng: "np.random.Generator") -> Array:
    if k == 2:  # drawing by rejection rarely fits a dozen states on a line
        if (room := 0.98 - (n - 1) * separation / 2) >= 0:
            ones = 0.01 + np.sort(rng.random(n)) * room + np.arange(n) * separation / 2
            return rng.permutation(np.column_stack((1 - ones, ones)))
    else:
        morphs = np.zeros((0, k))
        for _ in range(200 * n):
            morph = rng.dirichlet(np.ones(k))
            if (np.abs(morphs - morph).sum(axis=1) >= separation).all():
                morphs = np.vstack((morphs, morph))
            if len(morphs) == n:
                return morphs
    raise ValueError(f"{n} states over {k} symbols do not fit {separation} apart; lower separation")


def _probability(p: float) -> float:
    return real(p, "the probability", above=0, below=1)


def _binary(states: list[tuple[int, int, float]]) -> Machine:
    """Each state is where a 0 leads, where a 1 leads, and the probability of a 1."""
    return Machine([state[:2] for state in states], [(1 - p, p) for *_, p in states])
