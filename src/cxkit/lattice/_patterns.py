"""Reads pattern files. The format is told by the content, so that it does not depend on a name."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from cx_ext.lattice import rle
from cxkit._core.data.grids import as_shape
from cxkit._core.files import GZIP, decode, name_of, read_bytes, unpack
from cxkit._core.types import Array, FilePath
from cxkit.lattice._automaton import Automaton
from cxkit.lattice._notation import parse, split_topology
from cxkit.lattice._open import DENSE, OpenGrid

MOST_SIDE, MOST_LIVE, MOST_EMPTY = 1 << 23, 1 << 26, 1 << 30
NUMBER = r"[-+]?\d{1,18}"
PAIR = rf"({NUMBER})[\s,;]+({NUMBER})"
# The possessive repeats (*+ and ++) keep the time linear on lines that do not match.
HEADER = r"(?i)x\s*=\s*(?P<x>-?\d+)[\s,;]*y\s*=\s*(?P<y>-?\d++)[\s,;]*+"
OTHER_KEYS = r"(?:(?!rule)[a-z]++\s*+=\s*+[^\s,;]*+[\s,;]*+){0,9}"
HEADER += rf"{OTHER_KEYS}(?:rule\s*=\s*+(?P<rule>.*?)(?:(?<![\s,;])[\s,;]++{OTHER_KEYS})?)?"
#: In RLE, #R with two numbers is a place.
RULE_NOTE = r"(?i)#r(?:ule)?\s*+[=:]?\s*+([bs]?\d*+\s*+/.*|b\d*s\d*|(?<=\s)[a-z]\S*)"
ALIVE, DEAD = "*OoXx", "."

#: A line's number, and its text without the space round it.
Lines = list[tuple[int, str]]


class Pattern(NamedTuple):
    """`places` are the rows and columns of the live cells in a box of this `shape`, whose corner is at `origin`."""

    places: Array
    states: Array
    shape: tuple[int, ...]
    rule: str | None
    origin: tuple[int, int] | None = None
    generation: int = 0


def read_pattern(path: FilePath, *, rule: str | None = None) -> Automaton:
    """The automaton in an RLE, .cells, Life 1.05 or Life 1.06 file, which may be gzipped.

    It has the file's rule, or Life if that names none, unless `rule` gives another. It is open unless the rule names a
    topology. LifeHistory is read as Life.
    """
    try:
        raw = read_bytes(path)
        text = decode((unpack(raw) if raw.startswith(GZIP) else raw).removesuffix(b"\x1a"), "it")
        pattern = _pattern([(i, line.strip()) for i, line in enumerate(text.splitlines(), 1)])
        named, histories = re.subn(r"(?i)history(?=\s*(:|$))", "", pattern.rule or "B3/S23")
        # In History rules odd states are alive. So they are if b and o were typed as B and O, states 2 and 15.
        capitals = pattern.states.max(initial=0) == 15 and np.isin(pattern.states, (2, 15)).all()
        if histories or (capitals and parse(rule or named)[0].law_in(2).states == 2):
            pattern = pattern._replace(states=pattern.states & 1)
        return _automaton(pattern, rule or named)
    except ValueError as error:
        raise ValueError(f"{name_of(path)}: {error}") from None


def _automaton(pattern: Pattern, rule: str) -> Automaton:
    places, states, shape, _, origin, generation = pattern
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
    automaton._grid.generation = generation
    return automaton


def _drawn(pattern: Pattern, shape: Sequence[int]) -> Array:
    cells = np.zeros(as_shape(shape), np.uint8)
    cells[tuple(pattern.places.T)] = pattern.states
    return cells


def _pattern(lines: Lines) -> Pattern:
    notes = [line for _, line in lines if line.startswith("#")]
    body = [(i, line) for i, line in lines if line and line[0] not in "#!"]
    rule = next((match[1] for note in notes if (match := re.fullmatch(RULE_NOTE, note))), None)
    if header := next((i for i, line in body if "=" in line and re.match(r"(?i)x\s*=", line)), 0):
        return _rle(lines[header - 1 :], notes, rule)
    if body and body[0][1].startswith("[M2]"):
        raise ValueError("it is in Golly's macrocell format; save it as RLE")
    if body and re.fullmatch(PAIR, body[0][1]):
        return _listed(body, rule)
    if any("$" in line or "!" in line for _, line in body):
        return _rle([(0, "x = 0, y = 0"), *lines[body[0][0] - 1 :]], notes, rule)
    if not body and not notes and not any(line for _, line in lines):
        raise ValueError("it is empty")
    return _pictured(lines, rule)


def _rle(lines: Lines, notes: list[str], rule: str | None) -> Pattern:
    if not (header := re.fullmatch(HEADER, lines[0][1])):
        raise ValueError(f"line {lines[0][0]} is no header of the form x = 3, y = 3, rule = B3/S23")
    stated = [max(int(header[side][:19]), 0) for side in "yx"]
    body = [(i, line) for i, line in lines[1:] if not line.startswith("#")]
    text = "\n".join(line for _, line in body).partition("!")[0].encode("ascii", "replace")
    try:
        live = rle.decode(text, None, None, MOST_SIDE)
    except ValueError as error:
        position, cause = error.args
        raise ValueError(f"line {body[text.count(10, 0, position)][0]}: {cause}") from None
    if live > (most := min(max(1000 * len(text), MOST_LIVE >> 4), MOST_LIVE)):
        raise ValueError(f"it has {live:,} live cells, past the limit of {most:,} for a file of its size")
    places, states = np.empty((live, 2), np.int64), np.empty(live, np.uint8)
    rle.decode(text, places, states, MOST_SIDE)
    # As in Golly, the stated size need not be right.
    found = [int(column.max(initial=-1)) + 1 for column in places.T]
    if max(stated) > MOST_SIDE or math.prod(stated) > max(MOST_EMPTY, 4 * math.prod(found)):
        raise ValueError(
            f"its header asks for {stated[1]:,} x {stated[0]:,} cells, past the limit of {MOST_SIDE:,} a side, or of "
            f"{MOST_EMPTY:,} that the pattern does not span"
        )
    extended = " ".join(note for note in notes if note.upper().startswith("#CXRLE"))
    place, age = re.search(rf"(?i)pos\s*=\s*{PAIR}", extended), re.search(r"(?i)gen\s*=\s*(\d{1,18})", extended)
    shape, origin = tuple(map(max, stated, found)), (int(place[2]), int(place[1])) if place else None
    return Pattern(places, states, shape, header["rule"] or rule, origin, int(age[1]) if age else 0)


def _listed(body: Lines, rule: str | None) -> Pattern:
    """Life 1.06: the column and the row of a live cell on each line."""
    text = "\n".join(line for _, line in body)
    if odd := re.search(rf"(?m)^(?!{NUMBER}(?:[^\S\n]|[,;])+{NUMBER}$)", text):
        number = body[text.count("\n", 0, odd.start())][0]
        raise ValueError(f"line {number} is not the two coordinates of a cell")
    numbers = np.fromiter(map(int, text.replace(",", " ").replace(";", " ").split()), np.int64)
    return _scattered(numbers.reshape(-1, 2)[:, ::-1], rule)


def _pictured(lines: Lines, rule: str | None) -> Pattern:
    """Plain text and Life 1.05: rows of dots and marks, in blocks that may each begin with #P and their place.

    An empty line is a row only in plain text.
    """
    rows: list[str] = []
    starts: list[tuple[int, int]] = []
    y, x, plain = 0, 0, not any(line.lower().startswith(("#life", "#p")) for _, line in lines)
    for number, line in lines:
        if line.startswith(("#", "!")):
            if block := re.fullmatch(rf"#[Pp](?:\s*{PAIR})?", line):
                y, x = int(block[2] or 0), int(block[1] or 0)
        elif strange := line.lstrip(ALIVE + DEAD)[:1]:
            raise ValueError(f"line {number} has {strange!r}, which is neither a live cell (O or *) nor a dead one (.)")
        elif line or (plain and rows):
            rows.append(line)
            starts.append((y, x))
            y += 1
    live = np.flatnonzero(np.frombuffer("".join(rows).encode(), np.uint8) != ord(DEAD))
    bounds = np.cumsum([0, *map(len, rows)])
    corners = np.array(starts, np.int64).reshape(-1, 2)
    corners[:, 1] -= bounds[:-1]
    places = np.repeat(corners, np.diff(np.searchsorted(live, bounds)), axis=0)
    places[:, 1] += live
    return _scattered(places, rule)


def _scattered(places: Array, rule: str | None) -> Pattern:
    states = np.ones(len(places), np.uint8)
    if not len(places):
        return Pattern(places, states, (0, 0), rule)
    y, x = places.min(axis=0).tolist()
    height, width = (places.max(axis=0) - (y, x) + 1).tolist()
    if max(height, width) > MOST_SIDE:
        raise ValueError(f"it spans {width:,} x {height:,} cells, past the limit of {MOST_SIDE:,} a side")
    return Pattern(places - (y, x), states, (height, width), rule, (y, x))
