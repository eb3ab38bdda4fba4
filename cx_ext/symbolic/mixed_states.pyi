from typing import Any

from numpy.typing import NDArray

def excess_entropy(
    next_state: NDArray[Any],
    probability: NDArray[Any],
    stationary: NDArray[Any],
    entropy: NDArray[Any],
    can_meet: NDArray[Any] | None,
    tolerance: float,
    width: int,
    budget: int,
) -> tuple[float, float, float, int]: ...

class Observer:
    def __init__(self, n_states: int, can_meet: NDArray[Any]) -> None: ...
