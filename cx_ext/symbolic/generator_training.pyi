from typing import Any

from numpy.typing import NDArray

class Trainer:
    def __init__(
        self,
        transitions: NDArray[Any],
        occupancy: NDArray[Any],
        start: NDArray[Any],
        stream: NDArray[Any],
        n_windows: int,
        length: int,
    ) -> None: ...
    def log_likelihood(self, origins: NDArray[Any]) -> float: ...
    def expected_counts(self, origins: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]: ...
    def train(
        self, origins: NDArray[Any], prior: NDArray[Any], rate: float, tied: bool, unaveraged: int, stop: NDArray[Any]
    ) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]: ...
