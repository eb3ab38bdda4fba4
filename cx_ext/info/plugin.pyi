from typing import Any

from numpy.typing import NDArray

def entropy(counts: NDArray[Any], n: int, correction: int) -> tuple[float, int]: ...
def joint_entropies(
    x: list[NDArray[Any]], y: list[NDArray[Any]], z: list[NDArray[Any]], correction: int
) -> tuple[float, float, float, float, int] | None: ...
