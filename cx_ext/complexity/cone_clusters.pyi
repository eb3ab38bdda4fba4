from typing import Any

from numpy.typing import NDArray

def cluster(
    table: NDArray[Any], sizes: NDArray[Any], limits: NDArray[Any], inflation: float
) -> tuple[NDArray[Any], NDArray[Any]]: ...
