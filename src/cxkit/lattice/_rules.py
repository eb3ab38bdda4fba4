"""Families of rules, and the one form to which every rule is brought and from which an engine is chosen.

A `neighborhood` is a name, with a `radius`, or a list of offsets. The names are "moore", "von_neumann", "hexagonal" and
"circular". The first two and the last fit any dimension.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np

from cxkit._core.data.arrays import numeric_array
from cxkit._core.data.grids import as_states
from cxkit._core.limits import MAX_RULE
from cxkit._core.options import choice, whole
from cxkit._core.parallel.jobs import progress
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

    @property
    def fills_empty_space(self) -> bool:
        return any(table[0, 0] for table in self.tables)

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


def elementary(number: int) -> Rule:
    """Wolfram's rule `number` on a line: its bit 4 left + 2 own + right is the next state."""
    bits = np.unpackbits(np.array([whole(number, "number", 0, 255)], np.uint8), bitorder="little")
    local = positional(bits.reshape(2, 2, 2), np.array([[-1], [0], [1]]))
    return Rule(f"elementary {number}", partial(only, local, f"elementary({number})"), f"W{number}")


def cyclic(colors: int, threshold: int = 1, *, neighborhood: Any = "moore", radius: int = 1) -> Rule:
    """A cell takes the next of the `colors`, round a cycle, if `threshold` or more of its neighbours have that."""
    colors, threshold = whole(colors, "colors", 2, MOST_STATES), whole(threshold, "threshold", 1)
    name = f"cyclic, {colors} colours, threshold {threshold}"
    return Rule(name, partial(_threshold_rule, NEXT, colors, threshold, neighborhood, radius))


def excitable(states: int = 3, threshold: int = 1, *, neighborhood: Any = "moore", radius: int = 1) -> Rule:
    """Greenberg and Hastings's medium. A resting cell (0) fires (1) if `threshold` or more of its neighbours do.

    It then passes through the other states, and rests again.
    """
    states, threshold = whole(states, "states", 2, MOST_STATES), whole(threshold, "threshold", 1)
    name = f"excitable, {states} states, threshold {threshold}"
    return Rule(name, partial(_threshold_rule, ONES, states, threshold, neighborhood, radius))


def totalistic(code: Any, states: int = 2, *, neighborhood: Any = "moore", radius: int = 1) -> Rule:
    """The next state follows from the sum of the states of a cell and its neighbours.

    `code` is a list with the next state for each sum from 0 up, or Wolfram's number, whose digits in base `states` are
    that list from its end. A 2-D table is indexed by a cell's state and the sum of its neighbours' alone.
    """
    states = whole(states, "states", 2, MOST_STATES)
    numbered = isinstance(code, Integral)
    checked = whole(code, "code", 0) if numbered else as_states(code, "code", states).copy()
    name = f"totalistic {code}" if numbered else "totalistic"
    return Rule(name, partial(_totalistic_rule, checked, states, neighborhood, radius))


def table(rule: Any, states: int | None = None, *, neighborhood: Any = "moore", radius: int = 1) -> Rule:
    """Any rule: an array with an axis for each cell of the neighbourhood, or a function or dict of their states' tuple.

    The cells are in the order of the offsets, or for a named neighbourhood in reading order, with the cell itself in
    the middle. The array may also be flattened. A function is called once for every case, when an automaton first
    needs it. By default `states` is the length of the array's axes, or 2.

    >>> table(lambda cells: max(cells), 3, neighborhood="von_neumann")
    Rule(name='table of 3 states')
    """
    if isinstance(rule, Mapping):
        rule = partial(_look_up, dict(rule))
    elif not callable(rule):
        rule = numeric_array(rule, "the rule").copy()
        flattened = rule.ndim < 2 and np.shape(neighborhood)[:1] != (1,)
        states = len(rule) if states is None and not flattened else states
    states = whole(2 if states is None else states, "states", 2, MOST_STATES)
    return Rule(f"table of {states} states", partial(_table_rule, rule, states, neighborhood, radius, {}))


def positional(outcomes: Array, offsets: Array) -> LocalRule:
    """The local rule for an array with an axis for each offset: the neighbours' states are the digits of the sum."""
    states, others = len(outcomes), offsets.any(axis=1)
    if others.all():
        by_own = np.broadcast_to(outcomes, (states, *outcomes.shape))
    else:
        by_own = np.moveaxis(outcomes, others.argmin(), 0)
    weights = states ** np.arange(others.sum(), dtype=np.int64)[::-1]
    return LocalRule(VALUES, offsets[others], weights, (by_own.reshape(states, -1).copy(),))


def _look_up(outcomes: Mapping[tuple[int, ...], int], case: tuple[int, ...]) -> int:
    if case not in outcomes:
        raise ValueError(f"the rule has no entry for the neighbourhood {case}")
    return outcomes[case]


def _table_rule(
    rule: Any, states: int, neighborhood: Any, radius: int, made: dict[int, LocalRule], dimensions: int
) -> LocalRule:
    if dimensions not in made:
        offsets = offsets_of(neighborhood, radius, dimensions, centre=True)
        check_table(states, states ** min(int(offsets.any(axis=1).sum()), 64))
        if len(np.unique(offsets, axis=0)) < len(offsets):
            raise ValueError("neighborhood has an offset twice")
        wanted, count = (states,) * len(offsets), states ** len(offsets)
        if callable(rule):
            rule = np.array(list(map(rule, progress(product(range(states), repeat=len(offsets)), "tabulating", count))))
        if rule.shape not in (wanted, (count,)):
            raise ValueError(
                f"the table has shape {rule.shape}, but in {dimensions}-D the neighbourhood has {len(offsets)} cells, "
                f"and with {states} states needs {wanted}"
            )
        made[dimensions] = positional(as_states(rule.reshape(wanted), "the rule", states), offsets)
    return made[dimensions]


def _threshold_rule(
    sees: int, states: int, threshold: int, neighborhood: Any, radius: int, dimensions: int
) -> LocalRule:
    offsets = offsets_of(neighborhood, radius, dimensions, centre=False)
    enough = np.arange(len(offsets) + 1) >= threshold
    if sees == ONES:
        return counting(sees, offsets, decaying(enough, np.zeros_like(enough), states))
    check_table(states, len(enough))
    return counting(sees, offsets, (np.arange(states, dtype=np.uint16)[:, None] + enough) % states)


def _totalistic_rule(code: int | Array, states: int, neighborhood: Any, radius: int, dimensions: int) -> LocalRule:
    offsets = offsets_of(neighborhood, radius, dimensions, centre=False)
    offsets = offsets[offsets.any(axis=1)]
    sums = len(offsets) * (states - 1) + 1
    check_table(states, sums)
    if isinstance(code, int):
        rest, code = code, np.zeros(sums + states - 1, np.uint8)
        for total in range(len(code)):
            rest, code[total] = divmod(rest, states)
        if rest:
            raise ValueError(f"code has more than {len(code)} digits in base {states}, but there are only so many sums")
    if code.shape == (sums + states - 1,):
        return counting(VALUES, offsets, np.lib.stride_tricks.sliding_window_view(code, sums))
    if code.shape != (states, sums):
        raise ValueError(
            f"code has shape {code.shape}, but needs {(sums + states - 1,)}, or {(states, sums)} by own state"
        )
    return counting(VALUES, offsets, code)
