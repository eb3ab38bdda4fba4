"""Tracks a machine's state along data."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cx_ext.symbolic import machines
from cxkit._core.data.symbols import Symbols
from cxkit._core.types import Array
from cxkit.symbolic._model import novel_probability


class Filter(NamedTuple):
    """The arguments of `cx_ext.symbolic.machines.run_filter` that come from the machine.

    With k symbols, row k of `restart` is the belief where nothing is known. Row k + 1, if there is one, begins a trial.
    """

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
        # After a symbol that no state emits, the likeliest state stands in for the belief.
        states, silent = np.flatnonzero(stationary), np.flatnonzero(~used.any(axis=0))
        keys = np.concatenate((keys, k * n + states, silent * n + stationary.argmax()))
        weights = np.concatenate((weights, stationary[states], np.ones(len(silent))))
        order = np.argsort(keys)
        rows = np.searchsorted(keys[order], np.arange(k + 2) * n)
        return cls(next_state, probabilities, rows, (keys[order] % n).astype(np.int32), weights[order])

    def beginning_with(self, first: Array, doubt: float = 0.0) -> "Filter":
        """Trials begin with the move (s, a) with probability first[s, a]; a fraction `doubt` of them begin anywhere.

        Each state that can be first gets a copy, which emits as trials begin and is never entered.
        """
        start, anywhere = first.sum(axis=1), slice(self.restart_row[-2], None)
        states = np.flatnonzero(start)
        weights = np.append((1 - doubt) * start[states], doubt * self.restart_weight[anywhere])
        copies = np.append(len(start) + np.arange(len(states), dtype=np.int32), self.restart_state[anywhere])
        return self._replace(
            next_state=np.vstack((self.next_state, self.next_state[states])),
            emission=np.vstack((self.emission, first[states] / start[states, None])),
            restart_row=np.append(self.restart_row, self.restart_row[-1] + np.count_nonzero(weights)),
            restart_state=np.append(self.restart_state, copies[weights > 0]),
            restart_weight=np.append(self.restart_weight, weights[weights > 0]),
        )

    def smoothed(self, emission: Array, n: int, k: int, leak: float) -> "Filter":
        """For a model fitted to n symbols of k kinds. Beliefs far smaller than its leak of 1 / n are dropped."""
        return self._replace(
            emission=emission, leak=leak, negligible=min(1e-9, 1e-3 / n), novel=novel_probability(k, n)
        )

    @property
    def has_beginning(self) -> bool:
        return bool(len(self.restart_row) > self.next_state.shape[1] + 2)

    def first_belief(self, resumed: bool) -> Array:
        """The belief at the start of a trial, or else of a segment that is `resumed` within one."""
        row = self._first_rows(resumed)
        entries = slice(self.restart_row[row], self.restart_row[row + 1])
        return np.bincount(self.restart_state[entries], self.restart_weight[entries], len(self.next_state))

    def probabilities(self, symbols: Symbols) -> Array:
        out = np.empty(len(symbols))
        self._run(symbols, out, None)
        return out

    def in_chunks(self, symbols: Symbols) -> Iterator[Array]:
        """The `probabilities`, a chunk at a time."""
        belief, start = None, 0
        for part in symbols.chunks():
            out, goes_on = np.empty(len(part)), start and symbols.bounds[symbols.bounds.searchsorted(start)] > start
            belief = self._run(part, out, None, belief if goes_on else None)
            start += len(part)
            yield out

    def next_distribution(self, history: Symbols) -> Array:
        """The distribution of the symbol after one segment."""
        belief = self._run(history, None, None) if len(history) else self.first_belief(history.missing is not None)
        return np.asarray(belief @ self.emission / belief.sum())

    def path(self, symbols: Symbols) -> Array:
        """The state before each symbol, or -1 while others are more than one in 10^12 likely or a trial begins."""
        out = np.empty(len(symbols), np.int32)
        self._replace(negligible=1e-12)._run(symbols, None, out)
        if self.has_beginning:
            out[symbols.bounds[:-1][~symbols.resumed]] = -1
        return out

    def _first_rows(self, resumed: Any) -> Any:
        return np.where(resumed, self.next_state.shape[1], len(self.restart_row) - 2)

    def _run(self, symbols: Symbols, out: Array | None, known: Array | None, before: Array | None = None) -> Array:
        rows = self._first_rows(symbols.resumed)
        return machines.run_filter(*self, symbols.codes, symbols.bounds, out, known, rows, before)

    def states_after(self, symbols: Symbols) -> Any:
        """The state after each symbol, in the shape of the user's data."""
        # One more symbol at the end of each segment makes the state after its last a state before.
        bounds = symbols.bounds + np.arange(len(symbols.bounds))
        codes = np.insert(symbols.codes, symbols.bounds[1:], 0)
        path = self.path(Symbols(codes, bounds, symbols.alphabet, cut_resumed=symbols.resumed))
        return symbols.scatter(path[1:] if len(bounds) == 2 else np.delete(path, bounds[:-1]), -1)
