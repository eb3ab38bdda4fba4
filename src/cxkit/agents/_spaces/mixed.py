"""The space in which everyone is near everyone."""

from random import Random
from typing import Any

import numpy as np

from cxkit._core.types import Array
from cxkit.agents._input import head_count
from cxkit.agents._spaces.sites import Sites


class WellMixed(Sites):
    """Every agent is a neighbour of every other. For `positions`, pass the `Columns`, or the number of agents.

    >>> WellMixed().neighbors(3).sum([1, 10, 100]).tolist()
    [110, 101, 11]
    """

    def __init__(self) -> None:
        super().__init__(1)

    def __repr__(self) -> str:
        return "WellMixed()"

    def _homes(self, positions: Any) -> Array:
        return self._numbers(positions)

    def _numbers(self, positions: Any) -> Array:
        n = len(positions) if hasattr(positions, "__len__") else positions
        return np.zeros(head_count(n, "the number of agents"), np.int32)

    def _number(self, position: Any) -> int:
        if position is not None:
            raise ValueError(f"a well-mixed space has no position {position!r}; assign the model's space first")
        return 0

    def _position(self, number: int) -> None:
        return None

    def _anywhere(self, random: Random) -> None:
        return None

    def _make_table(self, radius: int) -> tuple[Array, Array]:
        return np.zeros(2, np.int64), np.zeros(0, np.int32)
