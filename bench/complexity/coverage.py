"""How often the intervals of cx.complexity cover the truth: python -m bench.complexity.coverage [SAMPLES]"""

import sys
from collections.abc import Callable, Iterator

import numpy as np

import cxkit as cx
from cxkit.symbolic import Machine, processes

Source = Callable[[int, np.random.Generator], np.ndarray]


def hidden_switch(flip: float, noise: float) -> tuple[Source, float]:
    """A noisy view of a two-state chain, which has no finite machine; and its excess entropy, from all words of 22."""
    move, view = (np.array([[1 - p, p], [p, 1 - p]]) for p in (flip, noise))
    joint, entropies = np.full((1, 2), 0.5), []
    for _ in range(22):
        joint = (joint[:, None] @ move * view).reshape(-1, 2)
        entropies.append(-joint.sum(axis=1) @ np.log2(joint.sum(axis=1)))
    truth = entropies[-1] - 22 * (entropies[-1] - entropies[-2])
    return lambda n, rng: (np.cumsum(rng.random(n) < flip) + (rng.random(n) < noise)) % 2, truth


def sources() -> Iterator[tuple[str, Source, float]]:
    machines = {name: getattr(processes, name)() for name in ("coin", "golden_mean", "even", "foulkes", "rrxor")}
    machines["refractory_neuron"] = processes.refractory_neuron()
    machines["faint chain"] = Machine([[0, 1], [0, 1]], [[0.53, 0.47], [0.47, 0.53]])
    machines["random, 4 states"] = processes.random_machine(4, 2, rng=1)
    for name, machine in machines.items():
        yield name, lambda n, rng, machine=machine: machine.sample(n, rng=rng), machine.excess_entropy
    yield "hidden switch", *hidden_switch(0.05, 0.1)
    yield "long memory", lambda n, rng: cx.persistence.fgn(n, 0.9, rng=rng) > 0, np.inf


def main(samples: int) -> None:
    rng = np.random.default_rng(0)
    print("excess entropy: process, truth, n, mean, root mean square error, median width, covered, converged")
    for name, source, truth in sources():
        for n in (1000, 10_000):
            found = [cx.complexity.excess_entropy(source(n, rng)) for _ in range(samples)]
            values, (low, high) = np.array([one.value for one in found]), np.transpose([one.interval for one in found])
            print(
                f"{name:18} {truth:.3f} {n:6} {values.mean():.3f} {np.sqrt(np.mean((values - truth) ** 2)):.3f} "
                f"{np.median(high - low):.3f} {np.mean((low <= truth) & (truth <= high)):4.0%} "
                f"{np.mean([one.converged for one in found]):4.0%}",
                flush=True,
            )
    print("other measures, n = 10,000: covered")
    for measure in ("thermodynamic_depth", "fluctuation_complexity", "self_dissimilarity"):
        for name in ("coin", "even", "foulkes"):
            function, machine = getattr(cx.complexity, measure), getattr(processes, name)()
            low, high = np.transpose([function(machine.sample(10_000, rng=rng)).interval for _ in range(samples)])
            truth = function(machine).value
            print(f"{measure:24} {name:8} {np.mean((low <= truth + 1e-12) & (truth - 1e-12 <= high)):4.0%}")
    print("emergence at no true gain, n = 3,000: covered, called emergent")
    for name in ("golden_mean", "foulkes"):
        machine = getattr(processes, name)()
        tests = [cx.complexity.emergence(*(machine.sample(3000, rng=rng) for _ in "fc")) for _ in range(samples)]
        covered = np.mean([test.interval[0] <= 0 <= test.interval[1] for test in tests])
        print(f"{name:12} {covered:4.0%} {np.mean([test.emergent for test in tests]):4.0%}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 40)
