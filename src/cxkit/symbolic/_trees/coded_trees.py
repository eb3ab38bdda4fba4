"""Context trees chosen by the length of their code: the tree's shape, then the data given the tree."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from cx_ext.symbolic import tree_pruning
from cxkit._core.data.symbols import Symbols
from cxkit._core.limits import MAX_DEPTH
from cxkit._core.types import Array
from cxkit.symbolic._trees.contexts import Contexts, levels_of

#: Nats charged for each split while pruning, and not in the code. Without them, spurious splits slip in.
CAUTION = 2.0
#: The Dirichlet priors that are tried on the leaves, from Jeffreys's to one for leaves that are nearly deterministic.
#: Over more than MANY_SYMBOLS, 1 / k is sparser than all of them, and is tried too.
PRIORS, MANY_SYMBOLS = (1 / 2, 1 / 8, 1 / 32), 64
#: Over more than FEW_SYMBOLS, a leaf whose symbols are about equally likely would pay so much to learn that, that
#: splitting its data too thin to learn anything would seem to gain. So a leaf may have a flat prior instead.
FEW_SYMBOLS, FLAT_PRIORS, FLAT_PROBABILITY = 4, (4.0, 1000.0), 0.05
#: A context that is seen less often cannot pay for a split.
LEAST_COUNT = 4


class Costs(NamedTuple):
    """For `k` outcomes: the nats at the root, each node's gain over its parent, and its regret under a prior."""

    k: int
    root_nats: float
    divergence: Array
    regrets: Callable[[float], Array]

    @classmethod
    def of_symbols(cls, tree: Contexts) -> "Costs":
        regrets = partial(tree_pruning.regrets, tree.row, tree.counts, tree.total, tree.k)
        return cls(tree.k, tree.root_nats, tree.divergence, regrets)


class CodedTrees:
    """All subtrees of the data's context tree, under the Dirichlet prior on leaves that suits the data best."""

    def __init__(self, symbols: Symbols, costs_of: Callable[[Contexts], Costs] = Costs.of_symbols) -> None:
        k = symbols.k
        leaf = math.log(k / (k - 1)) if k > 1 else 0.0
        self.tree = tree = Contexts.stack(levels_of(symbols, MAX_DEPTH, LEAST_COUNT, math.log(k) + CAUTION), k)
        n_outcomes, root_nats, divergence, regrets = costs_of(tree)
        priors = [*PRIORS] + [1 / n_outcomes] * (n_outcomes > MANY_SYMBOLS)
        # Symbols too near a segment's start to reach a child stay with the node, and keep their part of its cost.
        handed_down = tree.over_children(tree.total) / tree.total
        gained = np.where(handed_down > 0, tree.over_children(divergence) - math.log(k) - (k - 1) * leaf, -np.inf)
        flat = np.minimum(*map(regrets, FLAT_PRIORS)) - math.log(FLAT_PROBABILITY) if n_outcomes > FEW_SYMBOLS else None
        options = []
        for prior in priors:
            regret = (
                regrets(prior)
                if flat is None
                else np.minimum(regrets(prior) - math.log(1 - len(FLAT_PRIORS) * FLAT_PROBABILITY), flat)
            )
            self.unsplit = root_nats + regret[0] + leaf + math.log(len(priors))
            self.gain = gained + regret * handed_down - tree.over_children(regret)
            options.append((self.best()[0], self.unsplit, self.gain))
        _, self.unsplit, self.gain = min(options, key=lambda option: option[0])

    def best(self, charge: float = CAUTION) -> tuple[float, Contexts]:
        """The code length, in nats, of the best subtree when each split is charged extra; and that subtree."""
        keep = tree_pruning.best_subtree(self.tree.parent, self.gain - charge)
        split = self.tree.over_children(keep) > 0
        return self.unsplit - float(self.gain[split].sum()), self.tree.subtree(keep)
