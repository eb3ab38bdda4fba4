from typing import Any

from numpy.typing import NDArray

def longest_words(child: NDArray[Any], codes: NDArray[Any], positions: NDArray[Any], step: int) -> NDArray[Any]: ...
def run(
    operators: NDArray[Any],
    limits: NDArray[Any],
    frequencies: NDArray[Any],
    floor: float,
    codes: NDArray[Any],
    bounds: NDArray[Any],
    seed: NDArray[Any] | None,
    out: NDArray[Any],
    predicted: NDArray[Any],
) -> None: ...
