"""The entropy rate, statistical complexity and excess entropy of a machine, in bits."""

import math
from typing import NamedTuple

import numpy as np

from cx_ext.symbolic import mixed_states
from cxkit._core.types import Array
from cxkit.symbolic._machines.structure import meeting_pairs

#: The error in bits that the excess entropy is refined to, where the work allows.
TOLERANCE = 1e-6
_WIDTHS = (1 << 9, 1 << 11, 1 << 13, 1 << 15)
_BUDGET = 30_000_000
#: About this share of the entropy that merging beliefs creates shows up in the sum.
_USUAL_SHARE = 0.45


def bits(probabilities: Array) -> Array:
    """-p log2 p, elementwise."""
    result: Array = -probabilities * np.log2(np.where(probabilities > 0, probabilities, 1)) + 0
    return result


class MixedStateSum(NamedTuple):
    """The excess entropy lies between total - created and total + remaining."""

    total: float
    created: float
    remaining: float
    work: int

    @property
    def error(self) -> float:
        return self.created + self.remaining

    def estimate(self, share: float = _USUAL_SHARE) -> float:
        return max(self.total - share * self.created, 0.0)


class MixedStates:
    """Sums for the excess entropy of minimal machines on one graph."""

    def __init__(self, next_state: Array) -> None:
        self.graph = next_state
        self.can_meet = (
            meeting_pairs(next_state).view(np.uint8) if len(next_state) * next_state.size <= 1 << 17 else None
        )

    def sum(self, probabilities: Array, stationary: Array, width: int, tolerance: float, budget: int) -> MixedStateSum:
        entropies = bits(probabilities).sum(axis=1) * math.log(2)
        width, budget = max(width, len(self.graph)), budget + 20 * self.graph.size
        total, created, remaining, work = mixed_states.excess_entropy(
            self.graph, probabilities, stationary, entropies, self.can_meet, tolerance, width, budget
        )
        return MixedStateSum(total / math.log(2), created / math.log(2), remaining / math.log(2), work)

    def excess_entropy(self, probabilities: Array, stationary: Array) -> tuple[float, float]:
        """The excess entropy and a bound on its error."""
        best, share = self.sum(probabilities, stationary, _WIDTHS[0], 1e-13, _BUDGET), _USUAL_SHARE
        for width in _WIDTHS[1:]:
            if best.error <= TOLERANCE or best.work > _BUDGET / 4:
                break
            finer = self.sum(probabilities, stationary, width, 1e-9, _BUDGET)
            if finer.error < best.error and finer.created < best.created:
                # The share changes little with the width, so two sums measure it.
                share = min(max((best.total - finer.total) / (best.created - finer.created), 0), 1)
                best = finer
        return best.estimate(share), best.error


def efficiency(excess: Array | float, complexity: Array | float) -> Array:
    """E / C. A single state wastes nothing, so it counts as 1."""
    return np.divide(excess, complexity, out=np.ones(np.shape(complexity)), where=np.greater(complexity, 0))
