"""The root-mean-square error of entropy_rate, in bits, by each method: python -m bench.info.entropy_rate [SAMPLES]

Each cell is "block / kontoyiannis". At n = 1,000,000 there are a quarter as many samples.
"""

import sys
from collections.abc import Callable

import numpy as np

from cxkit.info import entropy_rate
from cxkit.symbolic import Machine, processes

METHODS = ("block", "kontoyiannis")
SIZES = (10**3, 10**4, 10**5, 10**6)

Process = Callable[[np.random.Generator], Machine]


def die(k: int) -> Machine:
    return Machine(np.zeros((1, k), int), np.full((1, k), 1 / k))


CASES: dict[str, Process] = {
    "Fair coin": lambda rng: processes.coin(),
    "Coin, p = 0.1": lambda rng: processes.coin(0.1),
    "Uniform, 4 symbols": lambda rng: die(4),
    "Uniform, 26 symbols": lambda rng: die(26),
    "Uniform, 200 symbols": lambda rng: die(200),
    "Golden mean": lambda rng: processes.golden_mean(),
    "Even": lambda rng: processes.even(),
    "Foulkes": lambda rng: processes.foulkes(),
    "RRXOR": lambda rng: processes.rrxor(),
    "Refractory neuron": lambda rng: processes.refractory_neuron(),
    "Random machines": lambda rng: processes.random_machine(int(rng.integers(3, 13)), int(rng.integers(2, 5)), rng=rng),
}


def errors(process: Process, n: int, seed: int) -> list[float]:
    rng = np.random.default_rng([seed, n])
    truth = process(rng)
    x = truth.sample(n, rng=rng)
    return [entropy_rate(x, method=method) - truth.entropy_rate for method in METHODS]


if __name__ == "__main__":
    samples = int(sys.argv[1]) if len(sys.argv) > 1 else 40
    print("| Process | " + " | ".join(f"n = {n:,}" for n in SIZES) + " |")
    print("|---|" + "--:|" * len(SIZES))
    for name, process in CASES.items():
        cells = [name]
        for n in SIZES:
            found = [errors(process, n, seed) for seed in range(samples if n < 10**6 else max(samples // 4, 1))]
            cells.append(" / ".join(f"{error:.4f}" for error in np.sqrt(np.mean(np.square(found), axis=0))))
        print("| " + " | ".join(cells) + " |", flush=True)
