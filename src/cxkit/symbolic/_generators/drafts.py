"""A generator in training, as dense matrices: random starts, and splits and mergers of its states."""

from dataclasses import dataclass

import numpy as np

from cxkit._core.types import Array
from cxkit.symbolic._generators.edges import Edges
from cxkit.symbolic._model import normalized

#: In a random start, a favoured successor weighs this many times as much as all the others.
LEANING = 3
#: A split multiplies the edges by lognormal noise of this spread, and mixes in this much of a random start.
SHAKE, MIXED_IN = 0.5, 0.1


@dataclass(frozen=True, eq=False)
class Draft:
    """`transitions` is [symbol, from, to]. If `tied`, a state's symbol and its successor are independent."""

    transitions: Array
    occupancy: Array
    start: Array
    tied: bool = False

    @property
    def n_states(self) -> int:
        return len(self.start)

    @classmethod
    def of_weights(cls, weights: Array, occupancy: Array, start: Array, tied: bool) -> "Draft":
        if tied:
            weights = weights.sum(axis=2, keepdims=True) * weights.sum(axis=0)
        return cls(weights / weights.sum(axis=(0, 2), keepdims=True), normalized(occupancy), normalized(start), tied)

    @classmethod
    def random(cls, frequencies: Array, n: int, tied: bool, rng: "np.random.Generator") -> "Draft":
        """Each state leans towards the next, and every fourth towards itself.

        Long chains and lasting regimes are hard to reach from a chain that forgets at once.
        """
        k = len(frequencies)
        shapes = ((k, n, 1), (n, n)) if tied else ((k, n, n), ())
        weights = frequencies[:, None, None] * np.exp(sum(rng.normal(size=shape) for shape in shapes))
        states = np.arange(n)
        weights[:, states, np.roll(states, -1)] *= LEANING * n
        weights[:, states[::4], states[::4]] *= LEANING * n
        return cls.of_weights(weights, np.ones(n), np.ones(n), tied)

    @classmethod
    def of_edges(cls, counts: Edges, occupancy: Array, start: Array) -> "Draft":
        """With nothing quite 0, since the gradient could never move that."""
        weights = counts.matrices() + 1 / (counts.k * counts.n_states)
        return cls.of_weights(weights, occupancy + 1e-6, start + 1e-6, tied=False)

    def split(self, n: int, rarest: bool, rng: "np.random.Generator") -> "Draft":
        """Copy the commonest or `rarest` states until there are n, and shake the edges so that the copies part."""
        original = np.resize(np.argsort(self.occupancy if rarest else -self.occupancy, kind="stable"), n)
        fraction = 1 / np.bincount(original)[original]
        weights = self.transitions[:, original][:, :, original] * fraction
        by_symbol, by_target = rng.normal(size=(len(weights), n, 1)), rng.normal(size=(n, n))
        fresh = Draft.random(weights.sum(axis=(1, 2)), n, self.tied, rng).transitions
        weights = (1 - MIXED_IN) * weights * np.exp(SHAKE * (by_symbol + by_target)) + MIXED_IN * fresh
        occupancy, start = self.occupancy[original] * fraction, self.start[original] * fraction
        return Draft.of_weights(weights, occupancy, start, self.tied)

    def merged(self, groups: Array) -> "Draft":
        """One state for each number in `groups`."""
        into = np.eye(groups.max() + 1)[groups]
        flow = into.T @ (self.transitions * self.occupancy[:, None]) @ into
        return Draft.of_weights(flow, self.occupancy @ into, self.start @ into, self.tied)


def cheapest_groups(costs: Array, n: int) -> Array:
    """Label the states with n groups, by joining the cheapest pairs. Joined groups cost the sum of their pairs."""
    costs, groups = costs + np.diag(np.full(len(costs), np.inf)), np.arange(len(costs))
    for _ in range(len(costs) - n):
        kept, joined = np.unravel_index(costs.argmin(), costs.shape)
        costs[kept] = costs[:, kept] = costs[kept] + costs[joined]
        costs[joined] = costs[:, joined] = np.inf
        groups[groups == joined] = kept
    return np.unique(groups, return_inverse=True)[1]
