from typing import Any

from numpy.typing import NDArray

def sample(
    next_state: NDArray[Any],
    cumulative: NDArray[Any],
    start: NDArray[Any],
    seed: NDArray[Any],
    bounds: NDArray[Any],
    out: NDArray[Any],
) -> None: ...
def run_filter(
    next_state: NDArray[Any],
    emission: NDArray[Any],
    restart_row: NDArray[Any],
    restart_state: NDArray[Any],
    restart_weight: NDArray[Any],
    leak: float,
    negligible: float,
    novel: float,
    codes: NDArray[Any],
    bounds: NDArray[Any],
    probability: NDArray[Any] | None,
    known: NDArray[Any] | None,
    first_row: NDArray[Any],
    before: NDArray[Any] | None = None,
) -> NDArray[Any]: ...
