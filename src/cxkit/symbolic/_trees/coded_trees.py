"""Context trees chosen by the length of their code: the tree's shape, then the data given the tree."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from cx_ext.symbolic import tree_pruning
from cxkit._core.data.symbols import Symbols
from cxkit._core.limits import MAX_DEPTH
from cxkit._core.types import Array
from cxkit.symbolic._trees.contexts import Contexts, levels_of

#: Nats charged for each split while pruning, and not in the code. Without them, chance splits slip in.
CAUTION = 2.0
PRIORS = (1 / 2, 1 / 8, 1 / 32)


class CodedTrees:
    """All subtrees of the data's context tree, under the Dirichlet prior on leaves that suits the data best.

    With several inputs the symbols are pairs, and a leaf codes the outputs that follow each input apart.
    """

    def __init__(self, symbols: Symbols, n_inputs: int = 1) -> None:
        k = symbols.k
        leaf = math.log(k / (k - 1)) if k > 1 else 0.0
        self.tree = tree = Contexts.stack(levels_of(symbols, MAX_DEPTH, 4, math.log(k) + CAUTION), k)
        n_outputs = k // n_inputs
        priors = [*PRIORS] + [1 / n_outputs] * (n_outputs > 64)
        root_nats, divergence, regrets = _coding(tree, n_inputs)
        # Symbols too near a segment's start to reach a child stay with the node, and keep their share of its cost.
        handed_down = tree.over_children(tree.total) / tree.total
        gained = np.where(handed_down > 0, tree.over_children(divergence) - math.log(k) - (k - 1) * leaf, -np.inf)
        # Over a large alphabet, a leaf whose symbols are about equally likely would pay so much to learn that, that
        # splitting its data too thin to learn anything would seem to gain. So each leaf may use a flat prior instead.
        flat = np.minimum(regrets(4.0), regrets(1000.0)) - math.log(0.05) if n_outputs > 4 else None
        options = []
        for prior in priors:
            regret = regrets(prior) if flat is None else np.minimum(regrets(prior) - math.log(0.9), flat)
            self.unsplit = root_nats + regret[0] + leaf + math.log(len(priors))
            self.gain = gained + regret * handed_down - tree.over_children(regret)
            options.append((self.best()[0], self.unsplit, self.gain))
        _, self.unsplit, self.gain = min(options, key=lambda option: option[0])

    def best(self, charge: float = CAUTION) -> tuple[float, Contexts]:
        """The code length, in nats, of the best subtree when each split is charged extra; and that subtree."""
        keep = tree_pruning.best_subtree(self.tree.parent, self.gain - charge)
        split = self.tree.over_children(keep) > 0
        return self.unsplit - float(self.gain[split].sum()), self.tree.subtree(keep)


def penalised_tree(symbols: Symbols, depth: int, penalty: float) -> Contexts:
    """The tree with the greatest log-likelihood, less `penalty` nats for each context."""
    # A context whose data hold fewer nats than one more context costs cannot gain from a split.
    tree = Contexts.stack(levels_of(symbols, depth, 2, penalty), symbols.k)
    # An only child differs from its parent just by lacking the first symbols of segments, which is no gain.
    added = np.diff(tree.first_child) - 1
    gain = np.where(added > 0, tree.over_children(tree.divergence) - penalty * added, 0)
    return tree.subtree(tree_pruning.best_subtree(tree.parent, gain))


def _coding(tree: Contexts, n_inputs: int) -> tuple[float, Array, Callable[[float], Array]]:
    """The nats at the root, each node's gain over its parent, and its regret under a prior: all given the inputs."""
    if n_inputs == 1:
        return tree.root_nats, tree.divergence, partial(tree_pruning.regrets, tree.row, tree.counts, tree.total, tree.k)
    n_outputs = tree.k // n_inputs
    given = tree.next_symbol // n_outputs
    first = np.flatnonzero(np.diff(tree.entry_node * n_inputs + given, prepend=-1))
    counts, row = np.add.reduceat(tree.counts, first), np.append(first, len(given))
    inputs = replace(tree, row=np.searchsorted(first, tree.row), next_symbol=given[first], counts=counts)

    def regrets(prior: float) -> Array:
        return np.add.reduceat(tree_pruning.regrets(row, tree.counts, counts, n_outputs, prior), inputs.row[:-1])

    return tree.root_nats - inputs.root_nats, tree.divergence - inputs.divergence, regrets
