"""Closes a context tree into a machine, whose state is the longest part of a context that the past ends with."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cxkit._core.limits import check_cells
from cxkit._core.types import Array
from cxkit.symbolic._machines.evidence import Evidence, recurrent_part
from cxkit.symbolic._trees.contexts import Contexts
from cxkit.symbolic._trees.predictor import TreePredictor

#: A past that matches no child of a node is most like the start of a trial, if there are so many of those to go by.
ENOUGH_STARTS = 5
#: A machine of more states predicts with its tree, which is far quicker than filtering over them all.
MOST_FILTERED = 256


class Closure(NamedTuple):
    """A graph without missing edges that starts in state 0, and the tree's node that each state predicts with."""

    graph: Array
    node: Array


def close(tree: Contexts) -> Closure:
    """Aho and Corasick's automaton. A state's failure link is its parent, since the states include all subwords."""
    check_cells(len(tree), tree.k)
    parent, symbol = tree.parent.tolist(), tree.symbol.tolist()
    child = {edge: state for state, edge in enumerate(zip(parent, symbol, strict=True)) if state}
    node = list(range(len(tree)))
    # A word is its `prefix` and then its `newest` symbol. Words whose prefix is not yet a state make it one.
    prefix, newest, depth = [0], [0], [0]
    state = 1
    while state < len(parent):
        above = parent[state]
        depth.append(depth[above] + 1)
        newest.append(newest[above] if above else symbol[state])
        edge = (prefix[above], symbol[state])
        if above and edge not in child:
            check_cells(len(parent) + 1, tree.k)
            child[edge] = len(parent)
            parent.append(edge[0])
            symbol.append(edge[1])
            node.append(node[edge[0]])
        prefix.append(child[edge] if above else 0)
        state += 1
    parents, prefixes, newests, depths = map(np.array, (parent, prefix, newest, depth))
    order = np.argsort(depths, kind="stable")
    levels = np.split(order, np.cumsum(np.bincount(depths)))
    graph = np.zeros((len(parent), tree.k), np.int32)
    for states, longer in pairwise(levels):
        graph[states] = graph[parents[states]]
        graph[prefixes[longer], newests[longer]] = longer
    return Closure(graph, np.array(node))


def closed_machine(tree: TreePredictor, closure: Closure) -> tuple[Evidence, Array]:
    """The `recurrent_part` of a tree's closure."""
    nodes = tree._nodes
    counts = nodes.dense(tree._counts[0] if tree._pooled else nodes.leftover_counts(ENOUGH_STARTS))[closure.node]
    usage = (nodes.total - nodes.over_children(nodes.total))[closure.node]
    evidence, states = recurrent_part(closure.graph, counts, int(nodes.total[0]), closure.node, usage)
    return replace(evidence, tree=tree if evidence.n_states > MOST_FILTERED else None), states
