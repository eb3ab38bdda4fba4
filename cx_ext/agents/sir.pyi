from typing import Any

from numpy.typing import NDArray

def survey(arrays: Any) -> None: ...
def advance(
    arrays: Any,
    probabilities: tuple[float, ...],
    aversion: NDArray[Any],
    stream: NDArray[Any],
    every: int,
    rows: NDArray[Any],
    clock: NDArray[Any],
) -> None: ...
