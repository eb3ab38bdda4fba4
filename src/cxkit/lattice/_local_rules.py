"""The one form to which every rule is brought, and from which an engine is chosen."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from cxkit._core.limits import MAX_RULE
from cxkit._core.options import choice, whole
from cxkit._core.types import Array

#: What a cell adds up over its neighbours: their states, those in state 1, or those in the state after its own.
VALUES, ONES, NEXT = range(3)
MOST_STATES, MOST_AXES, MOST_RADIUS = 256, 8, 500
MOST_NEIGHBORS = 1 << 21

SHAPES: dict[str, Callable[[Array, int], Array]] = {
    "moore": lambda offsets, radius: np.ones(len(offsets), bool),
    "von_neumann": lambda offsets, radius: np.abs(offsets).sum(axis=1) <= radius,
    "hexagonal": lambda offsets, radius: np.abs(offsets[:, 0] - offsets[:, 1]) <= radius,
    "circular": lambda offsets, radius: (offsets**2).sum(axis=1) <= radius * (radius + 1),
}


@dataclass(frozen=True, eq=False)
class LocalRule:
    """A cell adds up `weights` times what it `sees` at its `offsets`, and its next state is table[state, sum].

    Generation g follows tables[g % len(tables)].
    """

    sees: int
    offsets: Array
    weights: Array
    tables: tuple[Array, ...]

    @property
    def states(self) -> int:
        return len(self.tables[0])

    @cached_property
    def radii(self) -> list[int]:
        return [int(np.abs(column).max(initial=0)) for column in self.offsets.T]

    def over_dead_background(self) -> "LocalRule":
        """Golly's reading of a two-state rule with B0: cells are inverted whenever the background would be alive."""
        table = self.tables[0]
        if self.states > 2 or not table[0, 0]:
            return self
        inverted = table[::-1, ::-1]
        return replace(self, tables=(1 - inverted,) if table[1, -1] else (1 - table, inverted.copy()))


@dataclass(frozen=True, eq=False)
class Rule:
    """A rule for `Automaton`. `notation` is how Golly writes it, if it can."""

    name: str
    local_rule: Callable[[int], LocalRule] = field(repr=False)
    notation: str | None = field(default=None, repr=False)


def only(local: LocalRule, name: str, dimensions: int) -> LocalRule:
    if dimensions != local.offsets.shape[1]:
        raise ValueError(f"{name} is a rule for {local.offsets.shape[1]}-D cells, but cells is {dimensions}-D")
    return local


def counting(sees: int, offsets: Array, table: Array) -> LocalRule:
    return LocalRule(sees, offsets, np.ones(len(offsets), np.int64), (np.ascontiguousarray(table, np.uint8),))


def check_table(states: int, columns: int) -> None:
    if states * columns > MAX_RULE:
        raise ValueError(
            f"the rule needs a table of over {MAX_RULE:,} entries, which is the limit; use fewer states or neighbours"
        )


def decaying(born: Array, survives: Array, states: int) -> Array:
    """The table in which dead cells are born and live ones survive at these sums, and the others age and die."""
    check_table(states, len(born))
    table = np.repeat(((np.arange(states) + 1) % states).astype(np.uint8)[:, None], len(born), axis=1)
    table[0], table[1, survives] = born, 1
    return table


def offsets_of(neighborhood: Any, radius: int, dimensions: int, *, centre: bool) -> Array:
    """A named neighbourhood in reading order, with or without its centre; or the user's own offsets as they are."""
    if not isinstance(neighborhood, str):
        offsets = np.asarray(neighborhood)
        offsets = offsets[:, None] if offsets.ndim == 1 else offsets
        if offsets.dtype.kind not in "iu" or offsets.ndim != 2 or not offsets.size:
            raise TypeError("neighborhood must be a name, or a list of whole-number offsets such as [(0, -1), (0, 1)]")
        if offsets.shape[1] != dimensions:
            raise ValueError(f"the offsets of neighborhood are {offsets.shape[1]}-D, but cells is {dimensions}-D")
        whole(max(int(offsets.max()), -int(offsets.min())), "the largest offset", 0, MOST_RADIUS)
        return offsets.astype(np.int64)
    name = neighborhood.lower().replace(" ", "_").replace("-", "_")
    choice(name, "neighborhood", SHAPES)
    side = 2 * whole(radius, "radius", 1, MOST_RADIUS) + 1
    if name == "hexagonal" and dimensions != 2:
        raise ValueError(f"the hexagonal neighbourhood is 2-D, but cells is {dimensions}-D")
    if side**dimensions > MOST_NEIGHBORS:
        raise ValueError(f"a radius of {radius} in {dimensions}-D is past the limit of {MOST_NEIGHBORS:,} neighbours")
    cube = np.indices((side,) * dimensions, np.int64).reshape(dimensions, -1).T - radius
    chosen = SHAPES[name](cube, radius)
    chosen[len(cube) // 2] = centre
    return np.compress(chosen, cube, axis=0)
