from typing import Any

from numpy.typing import NDArray

def forward(system: Any, y: NDArray[Any], lengths: NDArray[Any], run: Any) -> int: ...
def backward(
    system: Any,
    lengths: NDArray[Any],
    run: Any,
    means: NDArray[Any],
    covariances: NDArray[Any],
    remaining: NDArray[Any],
) -> None: ...
def drive(T: NDArray[Any], states: NDArray[Any]) -> None: ...
