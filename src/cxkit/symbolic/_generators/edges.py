"""The edges of a generator, as a sparse list."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cx_ext.symbolic import generators
from cxkit._core.data.labels import code_dtype
from cxkit._core.types import Array
from cxkit.symbolic._machines.structure import closed_classes, limit_distribution


@dataclass(frozen=True, eq=False)
class Edges:
    """Edge e leads from source[e] to target[e] and emits symbol[e], one of `k`. Its `weight` is positive.

    The weights are probabilities or counts. The edges are sorted by source, symbol and target, and none is repeated.
    """

    n_states: int
    k: int
    source: Array
    symbol: Array
    target: Array
    weight: Array

    @classmethod
    def gathered(cls, n_states: int, k: int, source: Array, symbol: Array, target: Array, weight: Array) -> "Edges":
        """From edges in any order. The weights of repeated ones are added, and those of weight 0 left out."""
        used = weight > 0
        keys, edge = np.unique(((source.astype(np.int64) * k + symbol) * n_states + target)[used], return_inverse=True)
        source, symbol, target = (part.astype(np.int32) for part in np.unravel_index(keys, (n_states, k, n_states)))
        return cls(n_states, k, source, symbol, target, np.bincount(edge, weight[used]))

    @classmethod
    def of_matrices(cls, matrices: Array) -> "Edges":
        symbol, source, target = np.nonzero(matrices)
        return cls.gathered(matrices.shape[1], len(matrices), source, symbol, target, matrices[symbol, source, target])

    @classmethod
    def of_machine(cls, next_state: Array, weights: Array) -> "Edges":
        (n, k), (source, symbol) = next_state.shape, np.nonzero(next_state >= 0)
        return cls.gathered(n, k, source, symbol, next_state[source, symbol], weights[source, symbol])

    def __len__(self) -> int:
        return len(self.weight)

    @cached_property
    def totals(self) -> Array:
        """The weight that leaves each state."""
        return np.bincount(self.source, self.weight, self.n_states)

    @cached_property
    def emissions(self) -> Array:
        """The weight of each symbol in each state: (states, symbols)."""
        return self.by_state_and_symbol(self.source, self.weight)

    @property
    def is_unifilar(self) -> bool:
        """Whether a state and a symbol fix the next state."""
        return len(self) == np.count_nonzero(self.emissions)

    def by_state_and_symbol(self, states: Array, values: Array) -> Array:
        """Sums of a value for each edge, by its symbol and by `states`, which is the source or the target."""
        return np.bincount(states * self.k + self.symbol, values, self.n_states * self.k).reshape(-1, self.k)

    def after(self, belief: Array, symbol: int) -> Array:
        return np.bincount(self.target, belief[self.source] * self.weight * (self.symbol == symbol), self.n_states)

    def before(self, vector: Array) -> Array:
        return self.by_state_and_symbol(self.source, self.weight * vector[self.target])

    def matrices(self) -> Array:
        """The weights as [symbol, source, target]."""
        matrices = np.zeros((self.k, self.n_states, self.n_states))
        matrices[self.symbol, self.source, self.target] = self.weight
        return matrices

    def table(self, column: Array, n_columns: int) -> tuple[Array, Array]:
        """The targets, or -1, and the weights, in a row for each source and the given `column` for each edge."""
        targets = np.full((self.n_states, n_columns), -1, np.int32)
        weights = np.zeros(targets.shape)
        targets[self.source, column], weights[self.source, column] = self.target, self.weight
        return targets, weights

    def normalized(self) -> "Edges":
        return replace(self, weight=self.weight / self.totals[self.source])

    def having(self, kept: Array) -> "Edges":
        return Edges(self.n_states, self.k, self.source[kept], self.symbol[kept], self.target[kept], self.weight[kept])

    def among(self, states: Array) -> "Edges":
        """The edges between `states`, which are numbered in that order."""
        number = np.full(self.n_states, -1)
        number[states] = np.arange(len(states))
        source, target = number[self.source], number[self.target]
        weight = np.where((source >= 0) & (target >= 0), self.weight, 0)
        return Edges.gathered(len(states), self.k, source, self.symbol, target, weight)

    def reversed(self, stationary: Array) -> "Edges":
        """The probabilities with time running backwards."""
        flow = stationary[self.source] * self.weight
        return Edges.gathered(self.n_states, self.k, self.target, self.symbol, self.source, flow).normalized()

    @cached_property
    def closed_classes(self) -> list[Array]:
        """The states of each strongly connected component that no edge leaves."""
        return closed_classes(self._packed[0])

    def long_run(self, start: Array | None) -> Array:
        """The stationary distribution that the state tends to from `start`, which one closed class does not need."""
        targets, weights = self._packed
        return limit_distribution(targets, weights, None if start is None else start[:, None] * weights)

    @cached_property
    def _packed(self) -> tuple[Array, Array]:
        """The chain of states, in the form of a machine that has a symbol for each of a state's successors."""
        chain = Edges.gathered(self.n_states, 1, self.source, np.zeros_like(self.symbol), self.target, self.weight)
        rank_in_row = np.arange(len(chain)) - np.searchsorted(chain.source, chain.source)
        return chain.table(rank_in_row, rank_in_row.max() + 1)

    def sample(self, first_states: Array, length: int, seed: Array) -> Array:
        """A row of `length` symbols from each of `first_states`."""
        codes = np.empty((len(first_states), length), code_dtype(self.k))
        rows = np.searchsorted(self.source, np.arange(self.n_states + 1))
        generators.sample(rows, self.symbol, self.target, self.weight, first_states.astype(np.int64), seed, codes)
        return codes
