from typing import Any

from numpy.typing import NDArray

MOST_CELLS: int

def marginal_sums(
    head: NDArray[Any],
    tail: NDArray[Any],
    cell: NDArray[Any],
    levels: NDArray[Any],
    cells: NDArray[Any],
    weights: NDArray[Any],
    counts: bool,
    fixed: int,
    path: int,
) -> NDArray[Any]: ...
