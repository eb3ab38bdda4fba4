from typing import Any, final

from numpy.typing import NDArray

@final
class WordCounts:
    n_words: int
    n_symbols: int
    def __init__(self, k: int) -> None: ...
    def add(
        self,
        codes: NDArray[Any],
        bounds: NDArray[Any],
        skip: int,
        depth: int,
        among: WordCounts | None = None,
        known: int = 0,
    ) -> None: ...
    def insert(self, text: NDArray[Any], ends: NDArray[Any], length: int) -> None: ...
    def holds(self, text: NDArray[Any], ends: NDArray[Any], length: int) -> NDArray[Any]: ...
    def to_arrays(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]: ...
