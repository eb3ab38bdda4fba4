"""Carries distributions forward in time, and finds when they come near the stationary one. Distributions are rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cxkit._core.parallel.jobs import progress
from cxkit._core.types import Array

#: States up to which a matrix may be made dense, to be squared.
MOST_DENSE = 2048
#: Products of a move and a distribution in the search for a mixing time.
MOST_WORK = 10**11
#: A step of a sparse matrix costs as much as this many moves, however small it is.
OVERHEAD = 20_000


def may_square(matrix: Any) -> bool:
    n = matrix.shape[0]
    return bool(n <= MOST_DENSE or matrix.nnz > n * n / 8)


def squared(power: Array) -> Array:
    """The rows are scaled back to a sum of 1, or their rounding would double each time."""
    power = np.where(power < 1e-150, 0, power)  # products that underflow are slow
    square = np.concatenate([rows @ power for rows in np.array_split(power, 1 + len(power) ** 3 // 10**10)])
    return np.asarray(square / square.sum(axis=1, keepdims=True))


def stepped(distribution: Array, matrix: Any, steps: int) -> Array:
    n = len(distribution)
    if may_square(matrix) and steps * (matrix.nnz + OVERHEAD) > steps.bit_length() * n**3 / 20:
        power = matrix.toarray()
        while steps:
            distribution = distribution @ power if steps & 1 else distribution
            steps >>= 1
            power = squared(power) if steps else power
        return distribution
    forward = matrix.T
    for step in progress(range(steps), "stepping", steps):
        distribution, before = forward @ distribution, distribution
        if step % 64 == 0 and np.array_equal(distribution, before):
            break
    return np.asarray(distribution / distribution.sum())


def distance_from(stationary: Array, distributions: Array) -> float:
    """The greatest total variation."""
    return float(np.abs(distributions - stationary).sum(axis=1).max() / 2)


def mixing_steps(matrix: Any, stationary: Array, starts: Array | None, distance: float) -> int:
    """The fewest steps that bring every start within `distance`, which never grows with time."""
    n, distance = len(stationary), distance * (1 + 1e-12)  # so that rounding does not decide a tie
    starts = np.arange(n) if starts is None else starts
    if 1 - stationary[starts].min() <= distance:
        return 0
    if not may_square(matrix):
        forward = matrix.T.tocsr()
        return slowest_start(lambda p: (forward @ p.T).T, matrix.nnz, stationary, starts, distance)[0]
    powers = [matrix.toarray()]
    skipped = 0
    while distance_from(stationary, powers[-1][starts]) > distance:
        if skipped + len(powers) > 1000:
            raise ValueError("the chain takes over 10^300 steps to mix, past the range of floats")
        powers.append(squared(powers[-1]))
        if len(powers) > 54:  # rounding decides the digits below these
            del powers[0]
            skipped += 1
    distributions, steps = np.eye(n)[starts], 0
    for power in powers[-2::-1]:
        later, steps = distributions @ power, 2 * steps
        if distance_from(stationary, later) > distance:
            distributions, steps = later, steps + 1
    return (steps + 1) << skipped


def slowest_start(
    advance: Callable[[Array], Array], cost: int, stationary: Array, starts: Array, distance: float
) -> tuple[int, list[int]]:
    """Steps a few starts at a time. Returns the most steps that any needed, and the starts that needed them."""
    n, steps = len(stationary), 0
    slowest: list[int] = []
    if len(starts) * cost * 20 > MOST_WORK:
        raise ValueError(f"following {len(starts):,} starts is past the limit of work; pass a few states as start")
    batches = np.array_split(starts, -(-len(starts) // max(1, min(64, (1 << 22) // n))))
    for batch in progress(batches, "mixing"):
        distributions, taken = np.zeros((len(batch), n), order="F"), 0
        distributions[np.arange(len(batch)), batch] = 1
        far = np.ones(len(batch), bool)
        while far.any():
            distributions, taken = advance(distributions), taken + 1
            if taken * (len(starts) * (cost + 4 * n) + len(batches) * OVERHEAD) > MOST_WORK:
                raise ValueError(
                    "the chain mixes too slowly to follow within the limit of work; pass a few states as start, or "
                    "use 1 / spectral_gap"
                )
            if taken >= steps:
                before, far = far, np.abs(distributions - stationary).sum(axis=1) / 2 > distance
        slowest, steps = (slowest if taken == steps else []) + batch[before].tolist(), taken
    return steps, slowest
