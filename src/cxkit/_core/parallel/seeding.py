"""Random streams."""

from copy import copy
from typing import Any

import numpy as np

from cxkit._core.types import Array, Seed


def kernel_seed(rng: Seed) -> Array:
    """The four words that start a kernel's own generator."""
    return np.random.default_rng(rng).integers(1 << 64, size=4, dtype=np.uint64)


def seed_word(rng: Seed) -> int:
    """One 64-bit word, for noise that a kernel hashes from it. A small seed is its own word, which costs nothing."""
    return rng if type(rng) is int and 0 <= rng < 1 << 63 else int(kernel_seed(rng)[0])


def spawn(rng: Seed, n: int) -> "list[np.random.SeedSequence]":
    """One independent seed for each replicate, so that results do not depend on who runs which."""
    return np.random.SeedSequence(kernel_seed(rng).tolist()).spawn(n)


def spawnable(rng: Seed) -> "np.random.Generator":
    """A generator whose ``spawn`` repeats if `rng` does.

    NumPy spawns from the seed sequence that made a generator, and not from its state. A jumped generator has a random
    sequence, and a keyed one has none. So unless the state is the one that the sequence gives, it draws a new seed.
    """
    generator = np.random.default_rng(copy(rng) if isinstance(rng, np.random.SeedSequence) else rng)
    sequence, state = generator.bit_generator.seed_seq, generator.bit_generator.state
    if isinstance(sequence, np.random.SeedSequence) and np.random.PCG64(sequence).state == state:
        return generator
    return np.random.default_rng(kernel_seed(generator))


def seed_estimator(estimator: Any, seed: int) -> None:
    """Set each `random_state` of a scikit-learn estimator or pipeline that was left at None."""
    names = [name for name, value in estimator.get_params().items() if name.endswith("random_state") and value is None]
    estimator.set_params(**dict.fromkeys(names, seed))
