"""Levels, coverage and errors: python -m bench.symbolic.dynamics partition|words|entropy|coherence|alarms [SAMPLES]"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import cxkit as cx
from cxkit import symbolic
from cxkit.symbolic import Machine, processes

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from orbits import MAPS, orbit

Draw = Callable[..., Any]


def sticky(k: int, leave: float) -> Machine:
    return Machine(np.tile(np.arange(k), (k, 1)), np.eye(k) * (1 - leave) + (1 - np.eye(k)) * leave / (k - 1))


def cycle(n: int, rng: np.random.Generator, noise: float = 0.0) -> Any:
    return np.resize([0, 0, 1, 0, 1, 1, 1], n) ^ (rng.random(n) < noise)


def regimes(n: int, rng: np.random.Generator) -> Any:
    """A coin whose bias switches every 500 tosses or so. No finite machine is right for it."""
    return (rng.random(n) < np.where(sticky(2, 0.002).sample(n, rng=rng), 0.1, 0.3)).astype(int)


def stimulated(count: int, n: int, rng: np.random.Generator) -> Any:
    rate = 0.5 + 0.45 * np.sin(np.arange(n // count) ** 1.2 / 20)
    return cx.trials(*(rng.random((count, n // count)) < rate))


def ragged(n: int, rng: np.random.Generator) -> Any:
    return cx.trials(*(cycle(n // part, rng, 0.02) for part in (2, 3, 6)))


def partition(samples: int) -> None:
    print("The largest error of a threshold, at n = 200, 1,000, 10,000, and 10,000 with noise of 0.01")
    for name, (step, cuts) in MAPS.items():
        worst = []
        for n, noise in ((200, 0), (1000, 0), (10_000, 0), (10_000, 0.01)):
            series = (orbit(step, n, i) + np.random.default_rng(i).normal(0, noise, n) for i in range(samples))
            found = [symbolic.generating_partition(x, len(cuts) + 1).thresholds for x in series]
            worst.append(max(np.inf if each is None else np.abs(each - cuts).max() for each in found))
        print(f"{name:14}", *(f"{error:8.1g}" for error in worst))


def words(samples: int) -> None:
    print("The share of samples with a false word of up to 20 symbols, at n = 300, 3,000 and 30,000")
    cases: dict[str, Draw] = {
        "coin": processes.coin().sample,
        "coin, p = 0.05": processes.coin(0.05).sample,
        "26 letters": lambda n, rng: rng.integers(26, size=n),
        "sticky": sticky(4, 0.005).sample,
        "regimes": regimes,
        "Foulkes": processes.foulkes().sample,
    }
    for name, draw in cases.items():
        rng = np.random.default_rng(0)
        found = [
            [bool(symbolic.forbidden_words(draw(n, rng=rng), 20)) for _ in range(samples)] for n in (300, 3000, 30_000)
        ]
        print(f"{name:16}", np.mean(found, axis=1))


def entropy(samples: int) -> None:
    print("The root-mean-square error in bits, and the coverage, at n = 1,000 and 30,000")
    cases = {
        name: getattr(processes, name)() for name in ("golden_mean", "even", "rrxor", "foulkes", "refractory_neuron")
    }
    for name, machine in (cases | {"coin, p = 0.1": processes.coin(0.1)}).items():
        truth, cells = symbolic.topological_entropy(machine), []
        for n in (1000, 30_000):
            found = [symbolic.topological_entropy(machine.sample(n, rng=i)) for i in range(samples)]
            covered = np.mean([each.interval[0] - 1e-9 <= truth <= each.interval[1] + 1e-9 for each in found])
            cells.append(f"{np.mean([(each.value - truth) ** 2 for each in found]) ** 0.5:.4f} {covered:.2f}")
        print(f"{name:18}", *cells, sep="   ")


def coherence(samples: int) -> None:
    print("The share of independent pairs with p <= 0.05, at n = 2,000")
    cases: dict[str, Draw] = {
        "even": processes.even().sample,
        "sticky": sticky(2, 0.01).sample,
        "neuron": processes.refractory_neuron(0.1, 5).sample,
        "cycle": cycle,
        "noisy cycle": partial(cycle, noise=0.05),
        "3 noisy cycles": ragged,
        "4 stimulated": partial(stimulated, 4),
        "10 stimulated": partial(stimulated, 10),
    }
    rng = np.random.default_rng(0)
    for name, draw in cases.items():
        tests = [symbolic.coherence(draw(2000, rng=rng), draw(2000, rng=rng), n_resamples=99) for _ in range(samples)]
        print(f"{name:16}", np.mean([test.pvalue <= 0.05 for test in tests]))

    def coupled(n: int) -> tuple[Any, Any]:
        x, other, which = (sticky(2, 0.1).sample(n, rng=rng) for _ in range(3))
        return x, np.where(which, x, other)

    measure = partial(symbolic.coherence, machines=(sticky(2, 0.1),) * 2, n_resamples=19)
    truth = measure(*coupled(2_000_000)).value
    intervals = np.array([measure(*coupled(2000)).interval for _ in range(samples)])
    print("coverage", np.mean((intervals[:, 0] <= truth) & (truth <= intervals[:, 1])))


def alarms(samples: int) -> None:
    print("At a stated rate of 0.01, from 60,000 normal symbols: the mean rate, and the share of detectors above 0.01")
    overfitted = partial(symbolic.markov_chain, order=10)
    cases: dict[str, tuple[Draw, Callable[[Any], Any]]] = {
        "even, fitted": (processes.even().sample, lambda x: symbolic.causal_states),
        "neuron, fitted": (processes.refractory_neuron().sample, lambda x: symbolic.causal_states),
        "even, order 1": (processes.even().sample, lambda x: partial(symbolic.markov_chain, order=1)),
        "Foulkes, order 10": (processes.foulkes().sample, lambda x: overfitted),
        "the same, own data": (processes.foulkes().sample, overfitted),
        "regimes": (regimes, lambda x: symbolic.vlmm),
        "noisy cycle": (partial(cycle, noise=0.02), lambda x: symbolic.vlmm),
    }
    rng = np.random.default_rng(0)
    for name, (draw, model) in cases.items():
        rates = []
        for _ in range(samples):
            normal = draw(60_000, rng=rng)
            try:
                detector = symbolic.AnomalyDetector(model(normal), normal)
            except ValueError:
                continue
            rates.append(detector.scan(draw(500_000, rng=rng)).flagged.mean())
        print(f"{name:20} {np.mean(rates):.4f} {np.mean(np.array(rates) > 0.01):.2f}, {samples - len(rates)} refused")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "3 trials")
    studies = {study.__name__: study for study in (partition, words, entropy, coherence, alarms)}
    studies[sys.argv[1]](int(sys.argv[2]) if len(sys.argv) > 2 else 100)
