from typing import Any

from numpy.typing import NDArray

def context_of(first_child: NDArray[Any], symbol: NDArray[Any], history: NDArray[Any]) -> tuple[int, int]: ...
def predict(
    first_child: NDArray[Any],
    symbol: NDArray[Any],
    row: NDArray[Any],
    next_symbol: NDArray[Any],
    count: NDArray[Any],
    total: NDArray[Any],
    k: int,
    smoothing: float,
    codes: NDArray[Any],
    bounds: NDArray[Any],
    out: NDArray[Any],
) -> None: ...
def sample(
    first_child: NDArray[Any],
    symbol: NDArray[Any],
    row: NDArray[Any],
    next_symbol: NDArray[Any],
    cumulative: NDArray[Any],
    seed: NDArray[Any],
    out: NDArray[Any],
) -> None: ...
