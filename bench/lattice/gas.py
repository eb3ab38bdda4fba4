"""The FHP gases against a compiled loop with one byte a site. Both get the same coins, so every site must agree."""

import copy
from collections.abc import Iterator
from functools import partial

import numpy as np

from bench.cases import Race, Speedup
from bench.compiled import load
from cxkit.lattice import LatticeGas

SIDE, STEPS = 1024, 1000


def collision_table(model: str) -> np.ndarray:
    """The states of a cycle go to the next one if the coin is set, else to the one before. Link 6 is at rest."""
    cycles = [[{0, 3}, {1, 4}, {2, 5}], [{0, 2, 4}, {1, 3, 5}]]
    if model == "fhp3":
        full = set(range(7))
        cycles += [[state | {6} for state in cycle] for cycle in cycles]
        cycles += [[full - state for state in cycle] for cycle in cycles]  # holes collide as particles do
        for i in range(6):
            ahead, left, back_left, _, back_right, right = ((i + turn) % 6 for turn in range(6))
            two = [{ahead, 6}, {left, right}]
            three = [{ahead, left, back_right}, {ahead, right, back_left}, {left, right, 6}]
            cycles += [two, three, *([full - state for state in cycle[::-1]] for cycle in (two, three))]
    table = np.tile(np.arange(128, dtype=np.uint8), (2, 1))
    for cycle in cycles:
        states = [sum(1 << link for link in state) for state in cycle]
        table[0, states], table[1, states] = np.roll(states, 1), np.roll(states, -1)
    return table.ravel()


def mixed(z: np.ndarray) -> np.ndarray:
    """The output of SplitMix64."""
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9
    z = (z ^ z >> 27) * 0x94D049BB133111EB
    return z ^ z >> 31


def coins_of(gas: LatticeGas) -> tuple[np.ndarray, ...]:
    """The gas's own coins for the run, a byte for each. The baseline is not charged for making them."""
    strips, gamma = gas._strips, 0x9E3779B97F4A7C15
    moments = mixed(np.arange(STEPS, dtype=np.uint64) + strips.seed + gamma)
    states = moments[:, None] + np.arange(strips.n, dtype=np.uint64) + gamma
    coins, keys = (
        np.unpackbits(words.astype("<u8").view(np.uint8), axis=1, bitorder="little") << 7
        for words in (strips.coins[:, None], mixed(states))
    )
    return coins, (mixed(states + gamma) % 64 * 8).astype(np.int64), keys


def stepped(gas: LatticeGas, workers: int = 1) -> np.ndarray:
    return copy.deepcopy(gas).step(STEPS, workers=workers).cells


def cases() -> Iterator[Race | Speedup]:
    for model, name in (("fhp1", "FHP-I"), ("fhp3", "FHP-III")):
        gas = LatticeGas(model, SIDE, density=0.3, velocity=(0, 0.1), rng=0)
        peer = partial(load("lattice/byte_gas.pyx").run, gas.cells, collision_table(model), *coins_of(gas))
        title = f"{name}, {SIDE} x {SIDE}, {STEPS:,} steps"
        yield Race(title, partial(stepped, gas), {"byte loop": peer}, np.array_equal, 10)
    large = LatticeGas("fhp3", 4 * SIDE, density=0.3, rng=0)
    yield Speedup(f"FHP-III, {4 * SIDE} x {4 * SIDE}, {STEPS:,} steps", partial(stepped, large), 1.4)
