from typing import Any

from numpy.typing import NDArray

def sample(
    starts: NDArray[Any],
    targets: NDArray[Any],
    probabilities: NDArray[Any],
    state: int,
    seed: NDArray[Any],
    path: NDArray[Any],
) -> None: ...
