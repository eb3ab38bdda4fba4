"""State diagrams in Graphviz's DOT language."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cxkit._core.types import Array

if TYPE_CHECKING:
    from cxkit.symbolic._machines.machine import Machine

# Graphviz reads backslash sequences and HTML entities inside quotes.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})


class Diagram(NamedTuple):
    """What a diagram needs of a machine, for a model that is not one. `alphabet` has the text of each column."""

    alphabet: Array
    next_state: Array
    probabilities: Array
    stationary: Array
    n_states: int


def quoted(text: str) -> str:
    return '"' + "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text).translate(_ESCAPES) + '"'


def to_dot(machine: "Machine | Diagram") -> str:
    symbols = machine.alphabet.tolist()
    lines = ["digraph machine {", "  rankdir = LR;", "  node [shape = circle];"]
    for state, a in np.argwhere(machine.next_state >= 0).tolist():
        label = quoted(f"{symbols[a]}: {machine.probabilities[state, a]:.4g}")
        lines.append(f"  {state} -> {machine.next_state[state, a]} [label = {label}];")
    return "\n".join([*lines, "}", ""])
