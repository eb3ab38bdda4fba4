"""Tracks a machine's state along data."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cx_ext.symbolic import machines
from cxkit._core.data.symbols import Symbols
from cxkit._core.types import Array
from cxkit.symbolic._model import novel_probability


class Filter(NamedTuple):
    """The arguments of `cx_ext.symbolic.machines.run_filter` that come from the machine."""

    next_state: Array
    emission: Array
    restart_row: Array
    restart_state: Array
    restart_weight: Array
    leak: float = 0.0
    negligible: float = 1e-300
    novel: float = 0.0

    @classmethod
    def exact(cls, next_state: Array, probabilities: Array, stationary: Array) -> "Filter":
        """After an impossible move, it restarts from the distribution of the state given only that symbol."""
        n, k = next_state.shape
        flow = stationary[:, None] * probabilities
        used = flow > 0
        keys, cell = np.unique((np.arange(k) * n + next_state)[used], return_inverse=True)
        weights = np.bincount(cell, flow[used]) / flow.sum(axis=0)[keys // n]
        # Row k is the stationary distribution. After a symbol that no state emits, the likeliest state stands in for
        # it.
        states, silent = np.flatnonzero(stationary), np.flatnonzero(~used.any(axis=0))
        keys = np.concatenate((keys, k * n + states, silent * n + stationary.argmax()))
        weights = np.concatenate((weights, stationary[states], np.ones(len(silent))))
        order = np.argsort(keys)
        rows = np.searchsorted(keys[order], np.arange(k + 2) * n)
        return cls(next_state, probabilities, rows, (keys[order] % n).astype(np.int32), weights[order])

    def smoothed(self, emission: Array, n: int, k: int, leak: float) -> "Filter":
        """For a model fitted to n symbols of k kinds. Beliefs far smaller than its leak of 1 / n are dropped."""
        return self._replace(
            emission=emission, leak=leak, negligible=min(1e-9, 1e-3 / n), novel=novel_probability(k, n)
        )

    def probabilities(self, symbols: Symbols) -> Array:
        out = np.empty(len(symbols))
        machines.run_filter(*self, symbols.codes, symbols.bounds, out, None)
        return out

    def in_chunks(self, symbols: Symbols) -> Iterator[Array]:
        """The `probabilities`, a chunk at a time."""
        belief, start = None, 0
        for part in symbols.chunks():
            out, goes_on = np.empty(len(part)), start and symbols.bounds[symbols.bounds.searchsorted(start)] > start
            belief = machines.run_filter(*self, part.codes, part.bounds, out, None, belief if goes_on else None)
            start += len(part)
            yield out

    def next_distribution(self, history: Symbols, stationary: Array) -> Array:
        """The distribution of the symbol after one segment."""
        belief = machines.run_filter(*self, history.codes, history.bounds, None, None) if len(history) else stationary
        return np.asarray(belief @ self.emission / belief.sum())

    def path(self, symbols: Symbols) -> Array:
        """The state before each symbol, or -1 while others are more than one in 10^12 likely."""
        out = np.empty(len(symbols), np.int32)
        machines.run_filter(*self._replace(negligible=1e-12), symbols.codes, symbols.bounds, None, out)
        return out

    def states_after(self, symbols: Symbols) -> Any:
        """The state after each symbol, in the shape of the user's data."""
        # One more symbol at the end of each segment makes the state after its last a state before.
        bounds = symbols.bounds + np.arange(len(symbols.bounds))
        path = self.path(Symbols(np.insert(symbols.codes, symbols.bounds[1:], 0), bounds, symbols.alphabet))
        return symbols.scatter(path[1:] if len(bounds) == 2 else np.delete(path, bounds[:-1]), -1)
