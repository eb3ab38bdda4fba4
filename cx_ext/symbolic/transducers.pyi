from typing import Any

from numpy.typing import NDArray

def respond(
    next_state: NDArray[Any],
    cumulative: NDArray[Any],
    start: NDArray[Any],
    seed: NDArray[Any],
    inputs: NDArray[Any],
    bounds: NDArray[Any],
    out: NDArray[Any],
) -> None: ...
