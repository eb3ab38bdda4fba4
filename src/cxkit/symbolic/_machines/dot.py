"""State diagrams in Graphviz's DOT language."""

from typing import NamedTuple

import numpy as np

from cxkit._core.types import Array

# Graphviz reads backslash sequences and HTML entities inside quotes.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n"})


class Diagram(NamedTuple):
    """What a state diagram shows. `alphabet` has the text of each column."""

    alphabet: Array
    next_state: Array
    probabilities: Array
    stationary: Array

    def to_dot(self) -> str:
        symbols = self.alphabet.tolist()
        lines = ["digraph machine {", "  rankdir = LR;", "  node [shape = circle];"]
        for state, a in np.argwhere(self.next_state >= 0).tolist():
            label = quoted(f"{symbols[a]}: {self.probabilities[state, a]:.4g}")
            lines.append(f"  {state} -> {self.next_state[state, a]} [label = {label}];")
        return "\n".join([*lines, "}", ""])


def quoted(text: str) -> str:
    return '"' + "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text).translate(_ESCAPES) + '"'
