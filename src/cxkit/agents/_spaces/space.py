"""What all spaces do: say who is near whom."""

from abc import ABC, abstractmethod
from functools import cached_property
from random import Random
from typing import Any, NamedTuple

import numpy as np

from cx_ext.agents import neighborhoods
from cxkit._core.data.arrays import numeric_array, read_only
from cxkit._core.results.style import counted
from cxkit._core.types import Array, Axes, Seed
from cxkit.agents._group import Group
from cxkit.agents._input import as_generator, check_links
from cxkit.agents._plot import Outline, plot_space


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


class Space(ABC):
    """Says who is near whom. It knows nothing of steps or of data.

    Agents in columns keep their positions in an array of their own, and pass it in. Agents that are objects are
    tracked by the space as they move.
    """

    @abstractmethod
    def random_positions(self, n: int, rng: Seed, *, distinct: bool = False) -> Array:
        """`n` positions, uniformly at random, and no two the same if `distinct`."""

    def neighbors(self, positions: Any = None, radius: float = 1) -> Neighbors:
        """For agents at `positions`, the others within `radius` of each. Without them, there is one on each site."""
        return Neighbors(self._layout(getattr(positions, "position", positions), radius))

    @abstractmethod
    def walk(self, positions: Any, rng: Seed, distance: float = 1) -> Array:
        """New positions: each a random other site within `distance`, or in continuous space a point that far away."""

    @abstractmethod
    def at(self, position: Any, radius: float = 0) -> list[Any]:
        """The `Agent`s within `radius` of a position."""

    def plot(self, agents: Any = None, color: Any = None, *, ax: Axes | None = None) -> Axes:
        """Draws agents, given as their positions, or as a `Group` or `Columns` with a ``position``.

        `color` has a value for each, or names an attribute.
        """
        label = color if isinstance(color, str) else None
        if isinstance(agents, Group):
            color = color if label is None else agents.get(label)
            agents = self._as_array([agent.position for agent in agents[:]])
        elif hasattr(agents, "position"):
            color, agents = color if label is None else agents[label], agents.position
        elif label is not None:
            raise ValueError(f"color is {label!r}, but bare positions have no attributes; pass the values")
        return plot_space(self._outline(), self._checked(agents), color, ax, label)

    def _outline(self) -> Outline:
        return Outline()

    def _as_array(self, positions: list[Any]) -> Any:
        """Objects' positions as columns hold them."""
        return positions

    @abstractmethod
    def _checked(self, positions: Any) -> Array:
        """The positions in their standard form."""

    @abstractmethod
    def _layout(self, positions: Any, radius: float) -> Layout: ...

    def _reverse_layout(self, positions: Any, radius: float) -> Layout:
        """With links to the sites that have each one as a neighbour."""
        return self._layout(positions, radius)

    # What an Agent asks of its space. See also object_agents.pyx.

    @abstractmethod
    def _enter(self, agent: Any, position: Any) -> None: ...

    @abstractmethod
    def _leave(self, agent: Any) -> None: ...

    @abstractmethod
    def _is_used(self) -> bool: ...

    @abstractmethod
    def _anywhere(self, random: Random) -> Any: ...

    def _shifted(self, position: Any, by: Any) -> Any:
        raise TypeError(f"a {type(self).__name__} space has no directions; use walk(), or assign a position")
