from typing import Any

from numpy.typing import NDArray

def count_words(codes: NDArray[Any], bounds: NDArray[Any], k: int, length: int) -> NDArray[Any]: ...

class Levels:
    text: NDArray[Any]
    def __init__(
        self,
        codes: NDArray[Any],
        bounds: NDArray[Any] | None,
        k: int,
        max_depth: int,
        min_count: int,
        min_nats: float,
        words: list[NDArray[Any]] | None = None,
    ) -> None: ...
    def __iter__(self) -> Levels: ...
    def __next__(self) -> tuple[NDArray[Any], ...]: ...
