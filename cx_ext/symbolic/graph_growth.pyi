from typing import Any

from numpy.typing import NDArray

def grow(
    codes: NDArray[Any],
    futures: NDArray[Any],
    k: int,
    size: int,
    anchors: NDArray[Any],
    critical: float,
    most: int,
    n_inputs: int,
) -> NDArray[Any]: ...
