"""A graph as a typical member of an ensemble of random graphs (Olbrich, Ay, Bertschinger and Jost 2008)."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from cxkit._core.data.graphs import as_simple_graph
from cxkit._core.entropies.settings import settings_of
from cxkit._core.options import choice, whole
from cxkit._core.results.intervals import as_confidence_level
from cxkit._core.types import Array, Seed, Workers
from cxkit.complexity._systems.fixed_degrees import Ensemble, fixed_degrees
from cxkit.complexity._systems.tse import TSE, in_units

MAX_FIXED_NODES = 2000


def graph_complexity(
    graph: Any,
    *,
    ensemble: str = "degrees",
    elements: str = "nodes",
    normalize: bool = False,
    n_graphs: int | None = None,
    confidence_level: float = 0.95,
    base: float = 2,
    rng: Seed = 0,
    workers: Workers = None,
) -> TSE:
    """The TSE complexity, with the excess entropy, of random graphs like `graph`. Weights and loops are ignored.

    Parameters
    ----------
    graph
        A networkx graph, or a dense or sparse adjacency matrix.
    ensemble
        ``"erdos-renyi"``: independent links at the graph's density. ``"degrees"``: all simple graphs with its degrees,
        equally likely. ``"expected-degrees"``: independent links that give its degrees on average (Park and Newman).
    elements
        ``"links"``, one bit for each possible link; or ``"nodes"``, the rows of the adjacency matrix.
    n_graphs
        How many graphs to draw, where those with the same degrees are too many to list. By default 16, and
        down to 4 for large graphs, which scatter less.

    >>> graph_complexity([[0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0]], ensemble="erdos-renyi")
    <TSE: 5 bits, 4 elements, nodes of undirected graphs, erdos-renyi>
    """
    confidence_level = as_confidence_level(confidence_level)
    settings = settings_of(base=base, rng=rng, workers=workers)
    choice(ensemble, "ensemble", ("erdos-renyi", "degrees", "expected-degrees"))
    choice(elements, "elements", ("links", "nodes"))
    choice(normalize, "normalize", (False, True))
    n_graphs = None if n_graphs is None else whole(n_graphs, "n_graphs", 2, 100_000)
    (links, _), directed = as_simple_graph(graph, "graph")
    n, method = links.shape[0], f"{elements} of {'' if directed else 'un'}directed graphs, {ensemble}"
    if n < 2:
        raise ValueError("graph has one node, but needs two or more")
    if ensemble == "degrees":
        if n > MAX_FIXED_NODES:
            raise ValueError(
                f'graph has {n:,} nodes, past the limit of {MAX_FIXED_NODES:,}; pass ensemble="expected-degrees"'
            )
        graphs = Ensemble(links.astype(bool).toarray(), directed, elements == "nodes")
        result = fixed_degrees(graphs, n_graphs, settings, confidence_level)
        method += "" if result.method == "plugin" else f", {result.method}"
    elif elements == "links":
        result = _shared_in_pairs(n * (n - 1) // (1 if directed else 2), 0.0)
    elif directed:
        result = _shared_in_pairs(n, 0.0)
    else:
        degrees = np.diff(links.indptr)
        expected = degrees if ensemble == "expected-degrees" else np.full(n, degrees.mean())
        result = _shared_in_pairs(n, _entropy(expected))
    return in_units(replace(result, method=method, confidence_level=confidence_level), base, normalize)


def _shared_in_pairs(n: int, entropy: float) -> TSE:
    """Of elements made of independent links, each of which two of them hold. `entropy` is that of all such links."""
    sizes, value = np.unique(np.linspace(0, n, 1001).round().astype(np.int64)), entropy * (n + 1) / 6
    curve = entropy * (sizes / n) * (n - sizes) / max(n - 1, 1)
    return TSE(value, (value, value), math.e, sizes, curve, entropy, "exact")


def _entropy(degrees: Array) -> float:
    """The greatest entropy of undirected graphs with these mean degrees, as the minimum of its convex dual."""
    from scipy.optimize import minimize
    from scipy.special import entr, expit

    values, counts = np.unique(degrees, return_counts=True)
    # Nodes that are linked to none or to all have no freedom.
    while len(values) and (values[0] == 0 or values[-1] == counts.sum() - 1):
        values, counts = (values[1:], counts[1:]) if values[0] == 0 else (values[:-1] - counts[-1], counts[:-1])
    pairs = np.outer(counts, counts) - np.diag(counts)
    if len(values) < 2:
        p = values / (counts - 1)
        return float(pairs.sum() * (entr(p) + entr(1 - p)).sum() / 2)
    ends = counts * values.astype(float)
    scale = np.sqrt(ends)

    def dual(scaled: Array) -> tuple[float, Array]:
        logs = np.add.outer(scaled / scale, scaled / scale)
        value = (pairs * np.logaddexp(0, logs)).sum() / 2 - scale @ scaled
        return value, ((pairs * expit(logs)).sum(axis=1) - ends) / scale

    start = scale * np.log(values / np.sqrt(ends.sum()))
    return float(minimize(dual, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-15, "gtol": 1e-10}).fun)
