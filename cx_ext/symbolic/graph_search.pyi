from typing import Any

from numpy.typing import NDArray

class Walk:
    graph: NDArray[Any]
    counts: NDArray[Any]
    path: NDArray[Any]
    length: float
    def __init__(
        self, graph: NDArray[Any], codes: NDArray[Any], bounds: NDArray[Any], seed: NDArray[Any], n_inputs: int = 1
    ) -> None: ...
    def polish(self, splitting: bool = False) -> None: ...
