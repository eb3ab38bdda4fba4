"""Makes an automaton from a pattern file."""

import math
import re
from collections.abc import Sequence
from typing import cast

import numpy as np

from cxkit._core.data.grids import as_shape
from cxkit._core.files import GZIP, decode, name_of, read_bytes, unpack
from cxkit._core.types import Array, FilePath
from cxkit.lattice._automaton import Automaton
from cxkit.lattice._formats import Pattern, parse_pattern
from cxkit.lattice._notation import parse, split_topology
from cxkit.lattice._open import DENSE, OpenGrid


def read_pattern(path: FilePath, *, rule: str | None = None) -> Automaton:
    """The automaton in an RLE, .cells, Life 1.05, Life 1.06 or MCell file, which may be gzipped.

    It has the file's rule, or Life if that names none, unless `rule` gives another. It is open unless the rule names a
    topology, or MCell's a board. LifeHistory is read as Life. A rule that cxkit cannot run raises ValueError.
    """
    try:
        raw = read_bytes(path)
        text = decode((unpack(raw) if raw.startswith(GZIP) else raw).removesuffix(b"\x1a"), "it")
        pattern = parse_pattern(text, rule)
        named, histories = re.subn(r"(?i)history(?=\s*(:|$))", "", pattern.rule or "B3/S23")
        # In History rules odd states are alive. So they are if b and o were typed as B and O, states 2 and 15.
        capitals = pattern.states.max(initial=0) == 15 and np.isin(pattern.states, (2, 15)).all()
        two_states = parse(rule or named)[0].local_rule(2).states == 2
        if pattern.coloured and two_states:
            pattern = pattern._replace(states=np.minimum(pattern.states, 1))
        elif histories or (capitals and two_states):
            pattern = pattern._replace(states=pattern.states & 1)
        return _automaton(pattern, rule or named)
    except ValueError as error:
        raise ValueError(f"{name_of(path)}: {error}") from None


def _automaton(pattern: Pattern, rule: str) -> Automaton:
    places, states, shape, origin = pattern.places, pattern.states, pattern.shape, pattern.origin
    topology = split_topology(rule)[1]
    if topology is None or not any(topology.sides):
        automaton = Automaton(rule, np.zeros((0, 0)), boundary="open", origin=origin)
        if states.max(initial=0) >= automaton.states:
            raise ValueError(f"it has cells in state {states.max()}, but {rule} has only {automaton.states} states")
        grid = cast(OpenGrid, automaton._grid)
        if 0 < math.prod(shape) <= DENSE * len(states):
            grid.load(_drawn(pattern, shape))
        else:
            grid.scatter(places, states)
        automaton._shown = (0, 0), shape
    else:
        spans = [int(column.max(initial=0)) + 1 for column in places.T]
        sides = [max(min(n, side or n), span) for n, side, span in zip(shape, topology.sides, spans, strict=True)]
        automaton = Automaton(rule, _drawn(pattern, sides), origin=origin)
    automaton._grid.generation = pattern.generation
    return automaton


def _drawn(pattern: Pattern, shape: Sequence[int]) -> Array:
    cells = np.zeros(as_shape(shape), np.uint8)
    cells[tuple(pattern.places.T)] = pattern.states
    return cells
