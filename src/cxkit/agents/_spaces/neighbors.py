"""Who is near whom, for agents in columns."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cx_ext.agents import neighborhoods
from cxkit._core.data.arrays import numeric_array
from cxkit._core.results.style import counted
from cxkit._core.types import Array, Seed
from cxkit.agents._input import as_generator, check_links, read_only


class Layout(NamedTuple):
    """Agent i is on site home[i]. The sites next to site s are links[starts[s]:starts[s + 1]], and s is not one."""

    home: Array
    starts: Array
    links: Array


class Neighbors:
    """Each agent's neighbours, where they stood when `Space.neighbors` was called. No agent is its own neighbour.

    Agents that share a site are handled together, so only `pairs` costs more where they crowd.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    def __len__(self) -> int:
        return len(self._layout.home)

    def __repr__(self) -> str:
        return f"<Neighbors of {counted(len(self), 'agent')}: {counted(int(self.count.sum()), 'ordered pair')}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Neighbors, (self._layout,)

    @cached_property
    def count(self) -> Array:
        """How many neighbours each agent has."""
        return read_only(self.sum(np.ones(len(self), np.int64)))

    def sum(self, values: Any) -> Array:
        """For each agent, the sum of `values` over its neighbours. They have a number or a vector for each agent."""
        array = _summable(values, len(self), "agents")
        result = np.empty(array.shape, array.dtype)
        for place in np.ndindex(array.shape[1:]) if array.ndim > 1 else [()]:
            neighborhoods.add_up(*self._layout, array[:, *place], result[:, *place])
        return result

    def mean(self, values: Any, *, alone: Any = None) -> Array:
        """As `sum`, for the mean. An agent with no neighbour gets `alone`, by default its own value."""
        total = self.sum(values)
        count = self.count.reshape(-1, *[1] * (total.ndim - 1))
        return np.where(count, total / np.maximum(count, 1), numeric_array(values if alone is None else alone, "alone"))

    def pick(self, rng: Seed) -> Array:
        """The row of one random neighbour of each agent, or the agent's own if it has none."""
        return self._buckets.pick(self.count, as_generator(rng).random(4))

    @cached_property
    def pairs(self) -> tuple[Array, Array]:
        """Rows (i, j) such that each j is a neighbour of its i, in order of i."""
        check_links(total := int(self.count.sum()))
        others = np.empty(total, np.int64)
        self._buckets.list_all(others)
        return read_only(np.repeat(np.arange(len(self)), self.count)), read_only(others)

    def sum_pairs(self, values: Any) -> Array:
        """For each agent i, the sum of `values` over its `pairs`. They have a number or a vector for each pair."""
        array = _summable(values, int(self.count.sum()), "pairs")
        result, some = np.zeros((len(self), *array.shape[1:]), array.dtype), self.count > 0
        result[some] = np.add.reduceat(array, (np.cumsum(self.count) - self.count)[some])
        return result

    @cached_property
    def _buckets(self) -> neighborhoods.Buckets:
        return neighborhoods.Buckets(*self._layout)


def _summable(values: Any, n: int, rows: str) -> Array:
    array = numeric_array(values, "values")
    if array.shape[:1] != (n,):
        raise ValueError(
            f"values must have a row for each of the {n:,} {rows}, but have shape {array.shape}; "
            "after births or deaths, ask the space for neighbours again"
        )
    return array.astype(np.int64 if np.can_cast(array.dtype, np.int64) else np.float64, copy=False)
