"""What a fitted generator keeps of its data, and how it smooths that to predict."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cxkit._core.types import Array
from cxkit.symbolic._generators.edges import Edges
from cxkit.symbolic._generators.filter import Filter
from cxkit.symbolic._generators.streams import Stream
from cxkit.symbolic._machines.machine import Machine
from cxkit.symbolic._model import normalized, novel_probability

#: The pseudocount, for each state, of all the edges that it was never seen to take.
UNSEEN = 0.5


class Precision(NamedTuple):
    """What the intervals need, in bits.

    The standard errors of the entropy rate and the excess entropy come from `n_batches` parts of the data. The model
    codes the data at `training_rate`, and new data at `optimism` more.
    """

    rate_error: float
    excess_error: float
    n_batches: int
    training_rate: float
    optimism: float


@dataclass(frozen=True, eq=False)
class Evidence:
    """The expected `counts` of a generator's edges in n symbols, which spend `occupancy` of their time in each state.

    `starts` counts the first states of the trials, and is None if those are like any others. A generator that is a
    `machine` keeps that to predict with. `scores` has the held-out bits a
    symbol for each number of states that was tried.
    """

    counts: Edges
    occupancy: Array
    starts: Array | None
    n: int
    n_parameters: int
    discount: float = 0.0
    machine: Machine | None = None
    precision: Precision | None = None
    scores: dict[int, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def code_length(self, stream: Stream) -> float:
        """In nats, with the smoothing."""
        if self.machine:
            return -self.machine.log_likelihood(stream.symbols())
        return float(-np.log(self.filter.probabilities(stream)).sum())

    @cached_property
    def filter(self) -> Filter:
        """Kneser-Ney smoothing (1995): each edge gives up `discount` of its count to edges that were not seen.

        Such an edge goes to a state that its symbol leads to from many states. Its symbol is one that many states
        emit, of those that are entered by the same symbols as its source.
        """
        counts, totals = self.counts, self.counts.totals + UNSEEN
        kept = np.maximum(counts.weight - self.discount, 0)
        edges = replace(counts, weight=kept / totals[counts.source])
        spare = 1 - edges.totals

        arrivals = counts.by_state_and_symbol(counts.target, np.minimum(counts.weight, 1))
        entered_by = normalized(counts.by_state_and_symbol(counts.target, counts.weight) + 1e-9)
        emits = np.minimum(counts.emissions, 1)
        after_symbol = normalized(entered_by.T @ emits + normalized(emits.sum(axis=0) + UNSEEN))
        escape = spare[:, None] * (entered_by @ after_symbol)

        start = self.occupancy if self.starts is None else normalized(self.starts + UNSEEN * self.occupancy)
        return Filter(edges, start, self.occupancy, escape, arrivals, novel_probability(counts.k, self.n))
