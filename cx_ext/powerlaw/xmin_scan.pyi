from typing import Any

from numpy.typing import NDArray

def scan(
    logs: NDArray[Any],
    counts: NDArray[Any],
    values: NDArray[Any] | None,
    xmax: float,
    step: float,
    fixed: bool,
    least: int,
) -> tuple[int, float, float, int] | None: ...
def scaled_zeta(slope: float, starts: NDArray[Any], xmax: float) -> NDArray[Any]: ...
