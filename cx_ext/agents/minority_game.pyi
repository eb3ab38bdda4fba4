from typing import Any

from numpy.typing import NDArray

def play(
    table: NDArray[Any],
    scores: NDArray[Any],
    latest: NDArray[Any],
    stream: NDArray[Any],
    every: int,
    rows: NDArray[Any],
    clock: NDArray[Any],
) -> None: ...
