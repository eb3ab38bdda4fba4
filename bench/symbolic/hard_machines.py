"""causal_states on hard sources: python -m bench.symbolic.hard_machines [SEED [SAMPLES]]

Large unifilar sources, panels with absorbing states, cohorts whose subjects differ, and a source of endless states.
"""

import sys
import time

import numpy as np

import cxkit as cx
from cxkit.symbolic import Machine, causal_states, markov_chain, processes

SIZES = ((45, 24), (60, 4), (80, 12), (100, 20), (120, 6), (150, 3), (150, 24), (256, 8), (100, 200))
STICKY = np.array([[0.9, 0.07, 0.03], [0.05, 0.9, 0.05], [0.1, 0.1, 0.8]])


def unifilar_source(n_states: int, k: int, rng: np.random.Generator) -> Machine:
    """Each state emits a random subset of the symbols, as in the PAutomaC competition, but no more than about 20."""
    while True:
        emitted = rng.random((n_states, k)) < min(rng.uniform(0.3, 0.8), 20 / k)
        emitted[np.arange(n_states), rng.integers(k, size=n_states)] |= ~emitted.any(axis=1)
        weights = rng.exponential(size=emitted.shape) * emitted
        graph, morphs = rng.integers(n_states, size=emitted.shape), weights / weights.sum(axis=1, keepdims=True)
        source = Machine(graph, morphs, start=np.eye(n_states)[0])
        if np.count_nonzero(source.stationary) > 0.7 * n_states:
            return Machine(graph, morphs, start=source.stationary).minimize()


def chain(transitions: np.ndarray, start: np.ndarray | None = None) -> Machine:
    return Machine(np.tile(np.arange(len(transitions)), (len(transitions), 1)), transitions, start=start)


def panel(rng: np.random.Generator) -> list[np.ndarray]:
    """Life courses that begin in state 0, seldom go back, and end in one of up to three absorbing states."""
    k = int(rng.integers(3, 10))
    moves = np.triu(0.3 * rng.dirichlet(np.ones(k), k), 1) + np.tril(0.02 * (rng.random((k, k)) < 0.2), -1)
    moves[k - int(rng.integers(1, 1 + k // 3)) :] = 0
    source, length = chain(moves + np.diag(1 - moves.sum(axis=1)), np.eye(k)[0]), int(rng.integers(8, 30))
    return [source.sample(length, rng=rng) for _ in range(rng.integers(100, 1000))]


def cohort(rng: np.random.Generator) -> cx.Trials:
    """25 subjects, each a chain with rates of its own."""
    subjects = (chain(np.array([rng.dirichlet(0.3 + 50 * row) for row in STICKY])) for _ in range(25))
    return cx.trials(*(subject.sample(800, rng=rng) for subject in subjects))


def large(rng: np.random.Generator) -> None:
    print("| States | Symbols | States found | Loss, bits | Seconds |\n|--:|--:|--:|--:|--:|")
    for n_states, k in SIZES:
        source = unifilar_source(n_states, k, rng)
        x, y, began = source.sample(400_000, rng=rng), source.sample(100_000, rng=rng), time.process_time()
        fit = causal_states(x, workers=1)
        seconds, loss = time.process_time() - began, (fit.surprisal(y) - source.surprisal(y)).mean()
        print(f"| {source.n_states} | {k} | {fit.n_states} | {loss:.4f} | {seconds:.1f} |", flush=True)


def panels(rng: np.random.Generator, samples: int) -> None:
    for gaps in (0, 0.2):
        behind = []
        for _ in range(samples):
            courses = [np.ma.masked_array(course, rng.random(len(course)) < gaps) for course in panel(rng)]
            past, rest = cx.trials(*courses[::2]), cx.trials(*courses[1::2])
            ours, chains = (
                np.concatenate(list(fit.surprisal(rest))) for fit in (causal_states(past), markov_chain(past))
            )
            behind.append(np.nanmean(ours - chains))
        print(f"Panels, {gaps:.0%} gaps: {np.mean(behind):+.3f} bits against a chain, at worst {max(behind):+.3f}")


def intervals(rng: np.random.Generator, samples: int) -> None:
    pairs = [[causal_states(cohort(rng)).intervals() for _ in range(2)] for _ in range(samples)]
    for name in ("entropy_rate", "statistical_complexity", "excess_entropy"):
        overlap = np.mean([a[name][0] <= b[name][1] and b[name][0] <= a[name][1] for a, b in pairs])
        print(f"Two cohorts, {name}: the intervals overlap in {overlap:.0%}", flush=True)
    fits = (causal_states(processes.simple_nonunifilar().sample(30_000, rng=rng)) for _ in range(samples))
    low, high = np.transpose([fit.intervals()["statistical_complexity"] for fit in fits])
    print(
        f"Simple nonunifilar source: the interval holds C = 2.7115 in {np.mean((low <= 2.7115) & (high >= 2.7115)):.0%}"
    )


if __name__ == "__main__":
    seed, samples = ([*map(int, sys.argv[1:]), 40] if len(sys.argv) > 1 else [0, 40])[:2]
    generator = np.random.default_rng(seed)
    panels(generator, samples)
    intervals(generator, samples)
    large(generator)
