"""How fast the paths of a graph multiply with their length."""

import math
from typing import Any

import numpy as np

from cxkit._core.markov.remainder import factorized
from cxkit._core.types import Array


def path_growth_rate(source: Array, target: Array, n: int) -> float:
    """The growth rate of the paths in a graph, in nats: that of its fastest strongly connected part."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    matrix = csr_array((np.ones(len(source)), (source, target)), shape=(n, n))
    count, part = connected_components(matrix, connection="strong")
    inner = np.bincount(part[source], part[source] == part[target], count)
    parts = (np.flatnonzero(part == each) for each in np.flatnonzero(inner > np.bincount(part)))  # more than a cycle
    return math.log(max((_largest_eigenvalue(matrix[nodes][:, nodes]) for nodes in parts), default=1))


def _largest_eigenvalue(matrix: Any) -> float:
    """Of an irreducible matrix. Iteration suits graphs that mix fast, and elimination those that do not."""
    from scipy.sparse import eye_array

    n = matrix.shape[0]
    if n <= 100:
        return float(np.linalg.eigvals(matrix.toarray()).real.max())
    vector = np.ones(n)
    for _ in range(2000):
        image = matrix @ vector
        ratios = image / vector
        low, high = float(ratios.min()), float(ratios.max())  # Collatz and Wielandt's bounds
        if high - low < 1e-12 * high:
            break
        vector += 4 * image  # a little laziness damps periodic graphs
        vector = np.maximum(vector / vector.max(), 1e-280)
    # x I - matrix has positive pivots exactly if x is above the eigenvalue.
    while high - low >= 1e-12 * high:
        middle = (low + high) / 2
        try:
            above = bool((factorized(middle * eye_array(n) - matrix).U.diagonal() > 0).all())
        except RuntimeError:  # a pivot of 0
            above = False
        low, high = (low, middle) if above else (middle, high)
    return (low + high) / 2
