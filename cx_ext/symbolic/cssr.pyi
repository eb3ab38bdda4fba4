from typing import Any

from numpy.typing import NDArray

def two_sample_p_value(x: NDArray[Any], y: NDArray[Any], chi2: bool) -> float: ...
def place(
    row: NDArray[Any],
    next_symbol: NDArray[Any],
    count: NDArray[Any],
    order: NDArray[Any],
    state: NDArray[Any],
    pooled: NDArray[Any],
    n_states: int,
    alpha: float,
    first_alpha: float,
    chi2: bool,
) -> tuple[int, int]: ...
