from typing import Any

from numpy.typing import NDArray

def sample(
    rows: NDArray[Any],
    symbol: NDArray[Any],
    target: NDArray[Any],
    probability: NDArray[Any],
    first_states: NDArray[Any],
    seed: NDArray[Any],
    out: NDArray[Any],
) -> None: ...
def run_filter(
    rows: NDArray[Any],
    target: NDArray[Any],
    weight: NDArray[Any],
    escape: NDArray[Any],
    stream: NDArray[Any],
    belief: NDArray[Any],
    wanted: NDArray[Any],
) -> tuple[NDArray[Any], NDArray[Any]]: ...
