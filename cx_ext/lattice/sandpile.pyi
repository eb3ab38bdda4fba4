from typing import Any

from numpy.typing import NDArray

RIM: int

def drop(
    grid: NDArray[Any], sites: NDArray[Any], size: NDArray[Any], area: NDArray[Any], duration: NDArray[Any]
) -> None: ...
def relax(grid: NDArray[Any]) -> None: ...
