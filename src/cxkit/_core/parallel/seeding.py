"""Random streams."""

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
