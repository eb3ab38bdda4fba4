from typing import Any

from numpy.typing import NDArray

def propagate(
    starts: NDArray[Any],
    neighbors: NDArray[Any],
    weights: NDArray[Any],
    field: NDArray[Any],
    order: NDArray[Any],
    reverse: NDArray[Any],
    messages: NDArray[Any],
    damping: float,
) -> float: ...
def relax(
    starts: NDArray[Any],
    neighbors: NDArray[Any],
    weights: NDArray[Any],
    field: NDArray[Any],
    order: NDArray[Any],
    marginals: NDArray[Any],
) -> float: ...
