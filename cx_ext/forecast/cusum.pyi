from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

def watch(
    values: NDArray[Any],
    recent: NDArray[Any],
    sums: NDArray[Any],
    ages: NDArray[Any],
    threshold: float,
    uniform: Callable[[], float],
    quantile: Callable[[float], float],
) -> int: ...
