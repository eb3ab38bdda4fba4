from typing import Any

from numpy.typing import NDArray

def tally(
    path: NDArray[Any], codes: NDArray[Any], bounds: NDArray[Any], symbol_bits: int, tables: NDArray[Any]
) -> None: ...
def dependence(table: NDArray[Any], groups: int, least: float, scratch: NDArray[Any]) -> float: ...
