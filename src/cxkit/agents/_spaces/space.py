"""What all spaces do."""

from abc import ABC, abstractmethod
from random import Random
from typing import TYPE_CHECKING, Any

from cxkit._core.types import Array, Seed
from cxkit.agents._group import Group
from cxkit.agents._plot import Outline, plot_space
from cxkit.agents._spaces.neighbors import Layout, Neighbors

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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

    def plot(self, agents: Any = None, color: Any = None, *, ax: "Axes | None" = None) -> "Axes":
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
