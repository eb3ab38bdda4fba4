"""Makes an automaton from a pattern file. Formats are told apart by content, so nothing depends on a file's name."""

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
OTHER_KEYS = r"(?:(?!rule)[a-z]++\s*+=\s*+[^\s,;/]*+(?!/)[\s,;]*+){0,9}"
HEADER += rf"{OTHER_KEYS}(?:rule\s*=\s*+(?P<rule>.*?)(?:(?<![\s,;])[\s,;]++{OTHER_KEYS})?)?"
#: Lines that state a rule, whether or not it is one that cxkit knows.
RULE_NOTES = (
    rf"(?i:#r)(?!\s++{NUMBER}\s++{NUMBER}$)(?:\s++|(?=[\d/=:]|(?i:[bs][\d/])))[=:\s]*+(.+)",  # two numbers are a place
    r"#U\s++(\S+)|#T\s++(\S*/\S*)",  # Xlife's
    r"(?i)#rules?\b[=:\s]*+(.+)",
    r"(?i)(?:!|#[cd]?)?\s*+rule(?:s|string)?(?:\s*+[=:]\s*+(.+)|\s++([^\s/]*+/\S*+))",  # a comment or a title
)
#: MCell's families whose rules are written as Golly writes them. Those of others can look the same, and differ.
MCELL_GAMES = ("life", "generations", "larger than life")
#: MCell writes the states above 24 with other first letters than RLE.
MCELL_LETTERS = str.maketrans("abcdefghij", "pqrstuvwxy")
NO_HEADER = (0, "x = 0, y = 0")
ALIVE, DEAD = "*OoXx", "."

#: A line's number, and its text without the space round it.
Lines = list[tuple[int, str]]


class Pattern(NamedTuple):
    """`places` are the rows and columns of the live cells in a box of this `shape`, whose corner is at `origin`.

    If it is `coloured`, the live cells of a rule with two states may have any state but 0.
    """

    places: Array
    states: Array
    shape: tuple[int, ...]
    rule: str | None
    origin: tuple[int, int] | None = None
    generation: int = 0
    coloured: bool = False


def parse_pattern(text: str, chosen_rule: str | None) -> Pattern:
    """With a `chosen_rule`, what the file says of its own rule need not make sense."""
    lines = [(i, line.strip()) for i, line in enumerate(text.splitlines(), 1)]
    body = [(i, line) for i, line in lines if line and line[0] not in "#!"]
    if body and body[0][1].startswith("[M2]"):
        raise ValueError("it is in Golly's macrocell format; save it as RLE")
    if included := next((i for i, line in lines if re.match(rf"#I\s++\S++\s++{PAIR}", line)), 0):
        raise ValueError(f"line {included} includes another pattern, as Xlife does; save the whole as RLE")
    if header := next((i for i, line in body if "=" in line and re.match(r"(?i)x\s*=", line)), 0):
        pattern = _rle(lines[header - 1 :], [line for _, line in lines if line.upper().startswith("#CXRLE")])
    elif any(re.match(r"(?i)#mcell\b", line) for _, line in lines) or (not body and _mcell_fields(lines, "L")):
        return _mcell(lines, chosen_rule)
    elif not body:
        raise ValueError("it has only comments, and no cells" if text.strip() else "it is empty")
    elif re.fullmatch(PAIR, body[0][1]):
        pattern = _listed(body)
    elif any("$" in line or "!" in line for _, line in body):
        pattern = _rle([NO_HEADER, *lines[body[0][0] - 1 :]], [])
    else:
        pattern = _pictured(lines)
    return pattern if pattern.rule else pattern._replace(rule=_noted_rule(lines, chosen_rule))


def _noted_rule(lines: Lines, chosen_rule: str | None) -> str | None:
    notes = [line for _, line in lines if line.startswith(("#", "!", "r", "R"))]
    matches = (re.fullmatch(form, note) for note in notes for form in RULE_NOTES)
    rules = ["".join(match.groups("")) for match in matches if match]
    if chosen_rule is None and len({rule.lower() for rule in rules}) > 1:
        other = next(rule for rule in rules if rule.lower() != rules[0].lower())
        raise ValueError(f"it names two rules, {rules[0][:80]!r} and {other[:80]!r}; pass the one to run as the rule")
    return rules[0] if rules else None


def _mcell_fields(lines: Lines, key: str) -> Lines:
    return [(i, line[len(key) + 1 :].strip()) for i, line in lines if line.upper().split(maxsplit=1)[:1] == [f"#{key}"]]


def _mcell(lines: Lines, chosen_rule: str | None) -> Pattern:
    """Each line is #KEY and a value. The #L lines hold run lengths, and the pattern lies in the middle of its board."""
    if stray := next((i for i, line in lines if line and not line.startswith("#")), 0):
        raise ValueError(f"line {stray} does not begin with #, as each line of an MCell file must")
    if not (cells := [(i, runs.translate(MCELL_LETTERS)) for i, runs in _mcell_fields(lines, "L")]):
        raise ValueError("it has no #L lines, which hold the cells of an MCell file")
    pattern = _rle([NO_HEADER, *cells], [])._replace(coloured=True)
    if chosen_rule is not None:
        return pattern
    game, rule, board, wrap, extras = (
        "".join(value for _, value in _mcell_fields(lines, key)) for key in ("GAME", "RULE", "BOARD", "WRAP", "DIV")
    )
    if (game or "life").lower() not in (MCELL_GAMES if rule else ("life",)):
        raise ValueError(f"it has no rule that cxkit can run, since its #GAME is {game[:80]!r}; pass a rule")
    if re.search(r"(?i)#system,\s*act=1", extras):
        raise ValueError("its #DIV lines disturb the cells at each step; to run without them, pass a rule")
    if not board:
        return pattern._replace(rule=rule)
    if not (size := re.fullmatch(r"(?i)(\d{1,9})\s*[x×]\s*(\d{1,9})", board)) or wrap not in ("", "0", "1"):
        raise ValueError("it needs a board of the form #BOARD 200x100, and #WRAP 0 or 1")
    width, height = int(size[1]), int(size[2])
    y, x = ((side + 1 - span) // 2 - side // 2 for side, span in zip((height, width), pattern.shape, strict=True))
    return pattern._replace(rule=f"{rule or 'B3/S23'}:{'T' if wrap == '1' else 'P'}{width},{height}", origin=(y, x))


def _rle(lines: Lines, extensions: list[str]) -> Pattern:
    """`lines` begin with the header. `extensions` are the #CXRLE lines."""
    if not (header := re.fullmatch(HEADER, lines[0][1])):
        raise ValueError(f"line {lines[0][0]} is no header of the form x = 3, y = 3, rule = B3/S23")
    stated = [max(int(header[side][:19]), 0) for side in "yx"]
    body = [(i, line) for i, line in lines[1:] if not line.startswith("#")]
    runs, closed, rest = "\n".join(line for _, line in body).partition("!")
    text = runs.encode("ascii", "replace")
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
    if not closed and stated[0] > found[0]:
        raise ValueError(f"it is cut short: it has {found[0]:,} of its {stated[0]:,} rows, and no closing !")
    if not live and (rest.strip() or not (closed or runs.strip())):
        raise ValueError("it has no cells before its closing !" if closed else "it has no cells after its header")
    extended = " ".join(extensions)
    place, age = re.search(rf"(?i)pos\s*=\s*{PAIR}", extended), re.search(r"(?i)gen\s*=\s*(\d{1,18})", extended)
    shape, origin = tuple(map(max, stated, found)), (int(place[2]), int(place[1])) if place else None
    return Pattern(places, states, shape, header["rule"], origin, int(age[1]) if age else 0)


def _listed(body: Lines) -> Pattern:
    """Life 1.06: the column and the row of a live cell on each line."""
    text = "\n".join(line for _, line in body)
    if odd := re.search(rf"(?m)^(?!{NUMBER}(?:[^\S\n]|[,;])+{NUMBER}$)", text):
        number = body[text.count("\n", 0, odd.start())][0]
        raise ValueError(f"line {number} is not the two coordinates of a cell")
    numbers = np.fromiter(map(int, text.replace(",", " ").replace(";", " ").split()), np.int64)
    return _scattered(numbers.reshape(-1, 2)[:, ::-1])


def _pictured(lines: Lines) -> Pattern:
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
            elif re.match(r"#[Pp]\s*+[-+\d]", line):
                raise ValueError(f"line {number} is not the place of a block, such as #P -1 4")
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
    return _scattered(places)


def _scattered(places: Array) -> Pattern:
    states = np.ones(len(places), np.uint8)
    if not len(places):
        return Pattern(places, states, (0, 0), None)
    y, x = places.min(axis=0).tolist()
    height, width = (places.max(axis=0) - (y, x) + 1).tolist()
    if max(height, width) > MOST_SIDE:
        raise ValueError(f"it spans {width:,} x {height:,} cells, past the limit of {MOST_SIDE:,} a side")
    return Pattern(places - (y, x), states, (height, width), None, (y, x))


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
