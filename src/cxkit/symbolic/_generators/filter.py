"""Tracks the distribution of a generator's state along a stream."""

from collections.abc import Iterator

import numpy as np

from cx_ext.symbolic import generators
from cxkit._core.data.symbols import Symbols
from cxkit._core.types import Array
from cxkit.symbolic._generators.edges import Edges
from cxkit.symbolic._generators.streams import Stream
from cxkit.symbolic._model import normalized

#: A state that the long run never visits counts this much, so that the states which it leads to stay possible.
TRANSIENT_WEIGHT = 1e-12
_NOWHERE = np.zeros(0, np.int64)


class Filter:
    """The forward algorithm for the probabilities `edges`, with trials that begin from `start`.

    The state after a gap is drawn from `occupancy`. With probability escape[state, symbol], and after an impossible
    symbol, it is drawn from `arrivals`, its distribution given only that symbol. A symbol outside the alphabet has
    probability `novel`.
    """

    def __init__(
        self,
        edges: Edges,
        start: Array,
        occupancy: Array,
        escape: Array | None = None,
        arrivals: Array | None = None,
        novel: float = 0.0,
    ) -> None:
        n, k = edges.n_states, edges.k
        if arrivals is None:
            flow = (occupancy + TRANSIENT_WEIGHT)[edges.source] * edges.weight
            arrivals = edges.by_state_and_symbol(edges.target, flow)
        arrivals = normalized(np.where(arrivals.any(axis=0), arrivals, occupancy[:, None]).T)
        draws = np.vstack((arrivals, occupancy, start, occupancy))
        code, state = np.nonzero(draws)
        keys = np.concatenate((edges.symbol.astype(np.int64) * (n + 1) + edges.source, code * (n + 1) + n))
        order = np.argsort(keys, kind="stable")
        self._rows = np.searchsorted(keys[order], np.arange(len(draws) * (n + 1) + 1))
        self._target = np.concatenate((edges.target, state)).astype(np.int32)[order]
        self._weight = np.concatenate((edges.weight, draws[code, state]))[order]
        escape = np.zeros((n, k)) if escape is None else escape
        self._escape = np.vstack((escape.T, np.ones((2, n)), np.full(n, novel)))
        self.occupancy, self.start, self.emissions = occupancy, start, edges.emissions + escape

    def run(self, codes: Array, belief: Array, wanted: Array = _NOWHERE) -> tuple[Array, Array]:
        """Update `belief` by `codes`. Returns their probabilities, and the beliefs before the `wanted` of them."""
        return generators.run_filter(self._rows, self._target, self._weight, self._escape, codes, belief, wanted)

    def probabilities(self, stream: Stream) -> Array:
        """That of each code given those before it, which is 1 for a marker."""
        return self.run(stream.codes, self.occupancy.copy())[0]

    def in_chunks(self, symbols: Symbols) -> Iterator[Array]:
        """The probability of each symbol, a chunk at a time."""
        belief, start = self.occupancy.copy(), 0
        for part in symbols.chunks():
            stream = Stream.of(part)
            goes_on = int(symbols.bounds[symbols.bounds.searchsorted(start)] > start)  # then its marker is skipped
            yield self.run(stream.codes[goes_on:], belief)[0][~stream.is_marker[goes_on:]]
            start += len(part)
