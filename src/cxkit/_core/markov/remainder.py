"""What is left of a chain's linear system when removing more states would make it dense."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from cxkit._core.types import Array

Result = TypeVar("Result")

#: The widest cut through the chain for which a sparse LU factorisation stays small.
WIDEST = 2500
ROUNDS = 100


class RemainderSolver:
    """Chains that mix fast suit iteration, and fill in under LU. Those that mix slowly are the other way round."""

    def __init__(self, rates: Any, leak: Array) -> None:
        from scipy import sparse

        self._exits = rates.sum(axis=1) + leak
        self._system = sparse.eye_array(len(leak), format="csr") - sparse.diags_array(1 / self._exits) @ rates
        self._factors: Any = None
        self.width = width(rates)
        try:
            jumps = self._column(np.ones(len(leak)), False)
        except (ValueError, RuntimeError):  # no convergence, or a pivot lost to rounding
            jumps = np.zeros(1)
        #: The most jumps before an escape, on average. The error can reach this many times that of a float.
        self.jumps = jumps.max() if jumps.min() > 0.5 else np.inf

    def solve(self, b: Array, transposed: bool) -> Array:
        columns = b.reshape(len(b), -1).T
        if transposed:
            x = [self._column(column, True) / self._exits for column in columns]
        else:
            x = [self._column(column / self._exits, False) for column in columns]
        return np.transpose(x).reshape(b.shape)

    def _column(self, b: Array, transposed: bool) -> Array:
        from scipy.sparse.linalg import gcrotmk

        system, x, size = self._system.T if transposed else self._system, np.zeros(len(b)), np.abs(b).max()
        recycled: list[Any] = []
        cost = self.width**3 / (500 * len(b))
        for count in range(ROUNDS):
            residual = b - system @ x
            if np.abs(residual).max() <= 1e-14 * (size + np.abs(x).max()):
                return x
            # Iteration goes on until it has cost about as much as a factorisation would.
            if self._factors is None and self.width <= WIDEST and count > min(cost, ROUNDS / 2) - 1:
                self._factors = factorized(self._system)
            if self._factors is not None:
                x += self._factors.solve(residual, "T" if transposed else "N")
            else:
                x += gcrotmk(system, residual, rtol=1e-7, atol=0, maxiter=3, m=20, k=10, CU=recycled)[0]
        raise too_slow()


def too_slow() -> ValueError:
    return ValueError("the chain is too large and too slow to mix for an accurate answer; merge states that mix fast")


def width(system: Any) -> float:
    """About how many states it takes to cut the chain in two."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    rank, entries = np.argsort(reverse_cuthill_mckee(system)), system.tocoo()
    return float(np.quantile(np.abs(rank[entries.row] - rank[entries.col]), 0.9)) if entries.nnz else 0.0


def factorized(system: Any) -> Any:
    """Without pivoting, which a diagonally dominant system does not need."""
    from scipy.sparse.linalg import splu

    return interruptible(splu, system.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})


def interruptible(function: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
    """Waits for one long compiled call on another thread, so that Ctrl-C gets through."""
    results: list[Result] = []
    errors: list[Exception] = []

    def call() -> None:
        try:
            results.append(function(*arguments, **options))
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=call, daemon=True)
    thread.start()
    thread.join()
    if errors:
        raise errors[0]
    return results[0]
