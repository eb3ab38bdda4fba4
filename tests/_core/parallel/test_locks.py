"""Threads that share an object must leave it as the same calls would, made one after another."""

import copy
import gc
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest

import cxkit as cx
from cxkit._core.parallel import locks
from cxkit.agents import SIR, Agent, AggregateSIR, Continuous, DeterministicSIR, Kuramoto, MinorityGame, Model
from cxkit.lattice import Automaton, LatticeGas, Sandpile
from cxkit.montecarlo import Ising, ParallelTempering, Potts

SOUP = np.random.default_rng(0).integers(2, size=(128, 128))
NOISE = np.random.default_rng(0).normal(size=400)
GOLDEN_MEAN = cx.symbolic.processes.golden_mean()
THREADS, CALLS = 4, 10


class Walker(Agent):
    def step(self):
        self.model.meetings += len(self.neighbors(2))
        self.walk()


class Crowd(Model):
    def setup(self):
        self.space, self.meetings = Continuous(30), 0
        for _ in range(200):
            Walker(self)


def stepping(model):
    return model.step(20), repr(model)


def sweeping(model):
    return model.sweep(20), repr(model)


def watching(detector):
    return [detector.update(0) for _ in range(100)]


# How to make each object, a call that changes it, and what shows its state.
CASES = {
    "open automaton": (lambda: Automaton("B3/S23", SOUP, boundary="open"), stepping, lambda a: a.cells),
    "bit automaton": (lambda: Automaton("B3/S23", np.tile(SOUP, (4, 4))), stepping, lambda a: a.cells),
    "noisy automaton": (lambda: Automaton("B3/S23", SOUP, noise=0.01, rng=0), stepping, lambda a: a.cells),
    "gas": (lambda: LatticeGas("fhp3", 256, density=0.3, rng=0), stepping, lambda gas: gas.cells),
    "sandpile": (lambda: Sandpile(32, heights=2, rng=0), lambda pile: pile.drop(3000), lambda pile: pile.heights),
    "Ising": (lambda: Ising((64, 64), 2.3, rng=0), sweeping, lambda model: model.spins),
    "Potts": (lambda: Potts((32, 32), 1, states=3, algorithm="wolff", rng=0), sweeping, lambda model: model.spins),
    "tempering": (lambda: ParallelTempering((32, 32), [2, 2.1], rng=0), sweeping, lambda t: t.replicas[0].spins),
    "SIR": (lambda: SIR(50_000, infection=0.03, recovery=0.01, infected=500, rng=0), stepping, lambda m: m.health),
    "aggregate SIR": (lambda: AggregateSIR(10**6, infection=0.02, recovery=0.01, infected=99, rng=0), stepping, repr),
    "deterministic SIR": (lambda: DeterministicSIR(10**6, infection=0.02, recovery=0.01), stepping, repr),
    "Kuramoto": (lambda: Kuramoto(300, coupling=1, rng=0), lambda model: model.run(20), lambda model: model.phases),
    "minority game": (lambda: MinorityGame(5001, memory=4, rng=0), stepping, lambda game: game.scores),
    "a user's model": (lambda: Crowd(rng=0), lambda model: model.step(), lambda model: (model.steps, model.meetings)),
    "anomaly detector": (
        lambda: cx.symbolic.AnomalyDetector(GOLDEN_MEAN, window=50),
        lambda detector: detector.update("101" * 777),
        lambda detector: (detector.position, detector._pending),
    ),
    "drift detector": (cx.forecast.DriftDetector, watching, lambda detector: detector._sums),
    "adaptive forecast": (
        lambda: cx.forecast.adaptive(NOISE),
        lambda model: model.update(NOISE[:50]),
        lambda model: (model._seen, model._detector._sums),
    ),
}


@pytest.fixture
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.usefixtures("frequent_switches")
@pytest.mark.parametrize("name", CASES)
def test_threads_get_the_serial_result(name):
    make, change, state = CASES[name]
    shared, serial, start = make(), make(), threading.Barrier(THREADS)

    def work(_):
        start.wait()
        for _ in range(CALLS):
            change(shared)

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(work, range(THREADS)))
    for _ in range(THREADS * CALLS):
        change(serial)
    np.testing.assert_equal(state(shared), state(serial))


@pytest.mark.parametrize("name", CASES)
def test_a_call_waits_its_turn(name):
    """A race need not show in the test above, but a missing lock always shows here."""
    make, change, _ = CASES[name]
    change(shared := make())
    with ThreadPoolExecutor(1) as pool, locks._locks[id(shared)]:
        call = pool.submit(change, shared)
        assert not wait([call], timeout=0.05).done
    call.result()


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_does_not_wait_for_its_original(duplicate):
    model = Ising((8, 8), 2, rng=0).sweep()
    other = duplicate(model)
    with ThreadPoolExecutor(1) as pool, locks._locks[id(model)]:
        assert pool.submit(other.sweep).result(timeout=30).sweeps == 2


def test_a_lock_goes_with_its_object():
    pile = Sandpile(4)
    key = id(pile)
    assert key in locks._locks
    del pile
    gc.collect()
    assert key not in locks._locks
