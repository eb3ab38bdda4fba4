"""Two simple processes that give power laws, and so show that a power law is no sign of complexity."""

import numpy as np

from cx_ext.powerlaw import sampling
from cxkit._core.options import real, whole, within
from cxkit._core.parallel.seeding import kernel_seed
from cxkit._core.types import Array, Seed
from cxkit.powerlaw._distribution import MAX_VALUES


def simon(n: int, innovation: float, *, rng: Seed = None) -> Array:
    """The sizes of the groups, oldest first, after `n` items have arrived in Simon's (1955) process.

    An item starts a new group with probability `innovation`, and otherwise joins one in proportion to its size. The
    sizes approach Yule's distribution, whose tail has the exponent 1 + 1 / (1 - innovation).

    >>> int(simon(1000, 0.1, rng=0).sum())
    1000
    """
    return sampling.simon(whole(n, "n", 1, MAX_VALUES), real(innovation, "innovation", 0, 1), kernel_seed(rng))


def reed_hughes(n: int, growth: float = 1.0, rate: float = 1.0, *, volatility: float = 0.0, rng: Seed = None) -> Array:
    """`n` sizes that grow from 1 as exp(growth t) until a random time, which comes at `rate` (Reed and Hughes 2002).

    They follow a power law with the exponent 1 + rate / growth. With `volatility`, the logarithm of a size is a
    Brownian motion with the drift `growth`. There is then a power law on each side of 1, and the upper one has the
    exponent 1 + b, where b is the positive root of volatility² b² / 2 + growth b = rate.
    """
    n, rate = whole(n, "n", 0, MAX_VALUES), real(rate, "rate", above=0)
    volatility = within(volatility, "volatility", 0)
    growth = real(growth, "growth") if volatility else real(growth, "growth", above=0)
    generator = np.random.default_rng(rng)
    with np.errstate(over="ignore", invalid="ignore"):
        times = generator.standard_exponential(n) / rate
        noise = volatility * np.sqrt(times) * generator.standard_normal(n) if volatility else 0
        sizes: Array = np.exp(growth * times + noise)
    if not np.isfinite(sizes).all():
        raise ValueError("a size is past the range of floats; lower growth or volatility, or raise rate")
    return sizes
