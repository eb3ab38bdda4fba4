"""Spins against mcising and dwave-samplers, and the sampler against emcee. Answers must agree within their noise."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import dimod
import emcee
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler
from mcising import IsingSimulation
from scipy import LowLevelCallable, sparse

from bench.cases import Race
from bench.compiled import load
from cxkit.montecarlo import Ising, ess, metropolis

CRITICAL = 2.269
SCALES = np.arange(1.0, 6.0)
PRECISION = SCALES**-2
#: Each sampler runs long enough for this many effective samples of every coordinate.
EFFECTIVE = 10_000


def lattice_race(side: int, sweeps: int, target: float) -> Race:
    """Both go on from one state that is near equilibrium. The answer is the mean of ten energies along the way."""
    model = Ising((side, side), CRITICAL, start="up", rng=0).sweep(20_000)
    peer = IsingSimulation(side, 1.0, 0.0, 0.0, 0.0, 0)
    peer.set_spins(model.spins.copy())

    def ours() -> float:
        return float(model.sample(10, every=sweeps // 10).energy.mean())

    def theirs() -> float:
        return float(np.mean([(peer.sweep(sweeps // 10, temperature=CRITICAL), peer.energy())[1] for _ in range(10)]))

    title = f"Ising Metropolis, {side} x {side}, {sweeps:,} sweeps"
    return Race(title, ours, {"mcising": theirs}, lambda a, b: abs(a - b) < min(12 / side, 0.25), target)


def graph_race(nodes: int, degree: int, temperature: float, sweeps: int) -> Race:
    """A spin glass with bonds of +1 and -1. Each side starts from its own form of the graph, and is timed in full."""
    rng = np.random.default_rng(0)
    upper = sparse.triu(sparse.random_array((nodes, nodes), density=degree / nodes, rng=rng), 1, format="coo")
    upper.data = rng.choice([-1.0, 1.0], upper.nnz)
    graph = (upper + upper.T).tocsr()
    model = dimod.BQM.from_numpy_vectors(np.zeros(nodes), (*upper.coords, -upper.data), 0, "SPIN")
    schedule = {"beta_schedule_type": "custom", "beta_schedule": np.full(sweeps, 1 / temperature)}

    def ours() -> float:
        return Ising(graph, temperature, rng=0).sweep(sweeps).energy

    def theirs() -> float:
        return float(SimulatedAnnealingSampler().sample(model, seed=0, **schedule).first.energy) / nodes

    title = f"Metropolis, {nodes:,} nodes of degree {degree}, T = {temperature}, {sweeps:,} sweeps"
    return Race(title, ours, {"dwave-samplers": theirs}, lambda a, b: abs(a - b) < 4 * np.sqrt(degree / nodes), 2)


def log_density(x: np.ndarray) -> float:
    return -0.5 * (x * x) @ PRECISION


def ours_sampled(target: Any, n: int) -> np.ndarray:
    return metropolis(target, np.zeros(5), n, rng=0, workers=1).samples


def emcee_sampled(n: int) -> np.ndarray:
    """It starts from exact draws, and so is not charged for a warm-up. Its walkers count as independent chains."""
    start = np.random.default_rng(0).normal(size=(32, 5)) * SCALES
    sampler = emcee.EnsembleSampler(32, 5, log_density)
    sampler.run_mcmc(emcee.State(start, random_state=np.random.RandomState(0).get_state()), n)
    return np.swapaxes(sampler.get_chain(), 0, 1)


def long_enough(sample: Callable[[int], np.ndarray], pilot: int) -> Callable[[], np.ndarray]:
    return partial(sample, round(pilot * EFFECTIVE / ess(sample(pilot)).min()))


def both_right(*runs: np.ndarray) -> bool:
    return all(
        abs(ess(x).min() / EFFECTIVE - 1) < 0.2
        and np.abs(x.mean(axis=(0, 1)) / SCALES).max() < 0.04
        and np.abs(x.std(axis=(0, 1)) / SCALES - 1).max() < 0.03
        for x in runs
    )


def cases() -> Iterator[Race]:
    yield lattice_race(256, 1000, 25)
    yield lattice_race(2048, 50, 25)
    yield lattice_race(255, 1000, 25)
    yield lattice_race(16, 100_000, 5)
    yield graph_race(10_000, 6, 2.0, 2000)
    yield graph_race(100, 4, 2.0, 10_000)
    yield graph_race(500, 250, 16.0, 5000)
    peers = {"emcee": long_enough(emcee_sampled, 10_000)}
    compiled = LowLevelCallable.from_cython(load("montecarlo/gaussian_target.pyx"), "log_density")
    for name, target, ratio in (("Python", log_density, 3), ("compiled", compiled, 100)):
        ours = long_enough(partial(ours_sampled, target), 10_000)
        yield Race(f"{EFFECTIVE:,} effective samples, 5-D Gaussian, {name} target", ours, peers, both_right, ratio)
