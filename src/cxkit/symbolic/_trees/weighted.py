"""The context tree of some data, with the posterior probability that each node is a leaf."""

import math
from collections.abc import Iterator

import numpy as np

from cx_ext.symbolic.ctw import Mixture
from cxkit._core.data.symbols import Symbols
from cxkit._core.limits import MAX_NODES
from cxkit._core.types import Array
from cxkit.symbolic._trees.contexts import Contexts, Level, levels_of

#: Over more symbols than this, the usual prior would split independent data too thin to learn from, and seem to gain.
FEW_SYMBOLS = 32


def default_log_split(k: int) -> float:
    """ln(1 - beta). For a large alphabet beta itself rounds to 1."""
    return -max(k - 1, 1) * (math.log(2) if k <= FEW_SYMBOLS else math.log(k) / 4)


class Weighted:
    """The arrays are those of ctw.pyx. `counts` and `total` leave out the symbols that are context only."""

    def __init__(self, symbols: Symbols, depth: int, beta: float, log_split: float) -> None:
        nodes, self.position, self.text = _repeated_words(symbols, depth)
        self.nodes, self.depth, self.prior_log_odds = nodes, depth, log_split - math.log(beta)
        self.counts, self.total = nodes.counts.copy(), nodes.total.copy()
        tables = nodes.first_child, nodes.symbol, nodes.row, nodes.next_symbol
        self.mixture = Mixture(
            tables, self.counts, self.total, self.position, self.text, symbols.k, depth, math.log(beta), log_split
        )
        self.mixture.discount(symbols.codes, symbols.bounds)
        self.stop, self.log_odds, self.split, *logs = self.mixture.weigh(np.array(nodes.level_starts))
        self.log_evidence, self.log_joint = logs


def _repeated_words(symbols: Symbols, depth: int) -> tuple[Contexts, Array, Array]:
    """The tree down to the words that occur once, where each node's word ends in the text, and that text."""
    levels, positions = levels_of(symbols, depth, 2), []

    def watched() -> Iterator[Level]:
        nodes = 0
        for level in map(Level._make, levels):
            positions.append(level.position)
            if (nodes := nodes + len(level.position)) > MAX_NODES:
                raise ValueError(
                    f"a depth of {depth} needs over {MAX_NODES:,} contexts for these data; "
                    f"lower max_depth to {len(positions) - 2} or less"
                )
            yield level

    return Contexts.stack(watched(), symbols.k), np.concatenate(positions), levels.text
