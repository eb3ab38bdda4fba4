"""The linear systems of a Markov chain that leaves a set of states, solved without subtraction.

States are removed in groups, and the paths through them become direct moves. Each pivot is the sum of the rates away
from a state (Grassmann, Taksar and Heyman 1985), so rare moves and long times keep their relative precision.
"""

from typing import Any, NamedTuple

import numpy as np

from cxkit._core.markov.remainder import RemainderSolver, too_slow
from cxkit._core.types import Array

#: States that are removed together from a dense matrix, and the most for which a sparse remainder is made dense.
GROUP, MOST_DENSE = 96, 2500
#: Moves that removal may create.
MOST_FILL = 10_000_000
#: Jumps before an escape, beyond which the other solvers keep under eight digits, and under five.
PRECISE, SLOWEST = 1e8, 1e11


class Level(NamedTuple):
    """`inverse` solves the system among the `removed` states; `out` leads to the `kept`, and `back` from them."""

    removed: Any
    kept: Any
    inverse: Any
    out: Any
    back: Any


class Escape:
    """Solves A x = b, where A = diag(row sums of `rates` + `leak`) - `rates`. Every state must lead to a leak."""

    def __init__(self, rates: Any, leak: Array) -> None:
        self._levels: list[Level] = []
        self._core: RemainderSolver | None = None
        # A large chain loses only the states that cost nothing, unless it proves too slow for the other solvers.
        rest = self._remove_sparse(rates, leak, MOST_FILL // 4 if len(leak) <= 5 * MOST_DENSE else 0)
        if not _fits(rest[0]):
            core = RemainderSolver(*rest)
            if core.jumps > PRECISE and core.width <= MOST_DENSE:
                rest = self._remove_sparse(*rest, MOST_FILL)
            if not _fits(rest[0]):
                if core.jumps > SLOWEST:
                    raise too_slow()
                self._core = core
                return
        self._remove_dense(rest[0].toarray(), rest[1])

    def solve(self, b: Array, *, transposed: bool = False) -> Array:
        """`b` has a row for each state."""
        levels = self._levels
        if transposed:
            levels = [Level(at.removed, at.kept, at.inverse.T, at.back.T, at.out.T) for at in levels]
        parts = []
        with np.errstate(all="ignore"):
            for level in levels:
                parts.append(level.inverse @ b[level.removed])
                b = b[level.kept] + level.back @ parts[-1]
            x = b if self._core is None else self._core.solve(b, transposed)
            for level, part in zip(levels[::-1], parts[::-1], strict=True):
                whole = np.empty((len(part) + len(x), *x.shape[1:]))
                whole[level.removed], whole[level.kept] = part + level.inverse @ (level.out @ x), x
                x = whole
        if not np.isfinite(x).all():
            raise ValueError("the chain takes over 10^308 steps to pass between some states, past the range of floats")
        return x

    @np.errstate(all="ignore")
    def _remove_sparse(self, rates: Any, leak: Array, room: int) -> tuple[Any, Array]:
        """With `room` for that many new moves. Returns a system that can be made dense, or else the leanest."""
        from scipy import sparse

        generator, work, most = np.random.default_rng(0), 0, 1.2 * rates.nnz + room
        leanest = len(self._levels), rates, leak
        while len(leak) > GROUP and not _is_dense(rates):
            removed = _unlinked(rates, generator)
            kept = np.flatnonzero(~removed)
            out, stay = rates[removed][:, kept], rates[kept]
            back, work = stay[:, removed], work + rates.nnz
            fill = np.diff(out.indptr).astype(float) @ np.bincount(back.indices, minlength=out.shape[0])
            if fill > 2 * most or rates.nnz > most or work > 10 * most + 50 * room:
                if len(leak) <= MOST_DENSE:
                    break
                del self._levels[leanest[0] :]
                return leanest[1:]
            inverse = sparse.diags_array(1 / (out.sum(axis=1) + leak[removed]), format="csr")
            self._levels.append(Level(np.flatnonzero(removed), kept, inverse, out, back))
            rates = without_diagonal(stay[:, kept] + back @ (inverse @ out))
            leak = leak[kept] + back @ (inverse @ leak[removed])
            if not room and rates.nnz <= leanest[1].nnz:
                leanest = len(self._levels), rates, leak
        return rates, leak

    @np.errstate(all="ignore")
    def _remove_dense(self, rates: Array, leak: Array) -> None:
        first, rest = slice(GROUP), slice(GROUP, None)
        while len(leak):
            out, back = rates[first, rest], rates[rest, first]
            inverse = _inverse(rates[first, first], leak[first] + out.sum(axis=1))
            self._levels.append(Level(first, rest, inverse, out, back))
            rates[rest, rest] += back @ (inverse @ out)
            rates, leak = rates[rest, rest], leak[rest] + back @ (inverse @ leak[first])


def escape_from(rates: Any, inside: Array) -> Escape:
    rows = rates[inside]
    return Escape(rows[:, inside], rows @ (1.0 - inside))


def _is_dense(rates: Any) -> bool:
    n = rates.shape[0]
    return bool(rates.nnz >= n * n / (4 if n > MOST_DENSE else 25))


def _fits(rates: Any) -> bool:
    return rates.shape[0] <= MOST_DENSE or _is_dense(rates)


def without_diagonal(matrix: Any) -> Any:
    """Overwrites the matrix, which is in compressed rows."""
    matrix.data[matrix.indices == sources(matrix)] = 0
    matrix.eliminate_zeros()
    return matrix


def sources(matrix: Any) -> Array:
    """The row of each entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=matrix.indices.dtype), np.diff(matrix.indptr))


def _unlinked(rates: Any, generator: np.random.Generator) -> Array:
    """States with few links and none to each other, by rounds of Luby's (1986) algorithm."""
    n, i, j = rates.shape[0], sources(rates), rates.indices
    links = np.diff(rates.indptr) * (1.0 + np.bincount(j, minlength=n))
    key = links + generator.permutation(n) / n
    chosen, free = np.zeros(n, bool), links <= 1.5 * np.median(links)
    ends = i, j
    for _ in range(3):
        both = free[ends[0]] & free[ends[1]]
        ends = ends[0][both], ends[1][both]
        winners = free.copy()
        winners[np.where(key[ends[0]] > key[ends[1]], *ends)] = False
        chosen |= winners
        free &= ~winners
        free[ends[0][winners[ends[1]]]] = free[ends[1][winners[ends[0]]]] = False
    return chosen


def _inverse(rates: Array, leak: Array) -> Array:
    """Gauss-Jordan elimination, on the rates, the leak and the identity side by side."""
    n = len(leak)
    table = np.column_stack([rates, leak, np.eye(n)])
    for k in range(n):
        live = table[:, k + 1 : n + k + 2]
        live[k] /= live[k, : n - k].sum()
        table[k, k] = 0
        live += table[:, k, None] * live[k]
    return table[:, n + 1 :]
