from typing import Any

from numpy.typing import NDArray

def patterns(x: NDArray[Any], bounds: NDArray[Any], order: int, delay: int) -> NDArray[Any]: ...
def pattern_counts(
    x: NDArray[Any], bounds: NDArray[Any], order: int, delay: int, size: int, gaps: bool
) -> NDArray[Any]: ...
