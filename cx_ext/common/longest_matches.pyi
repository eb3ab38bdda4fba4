from typing import Any

from numpy.typing import NDArray

def longest_previous(codes: NDArray[Any], bounds: NDArray[Any], k: int) -> NDArray[Any]: ...
