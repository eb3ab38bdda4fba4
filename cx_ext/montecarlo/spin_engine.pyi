from typing import Any

from numpy.typing import NDArray

SEED_BYTES: int

class Engine:
    state: NDArray[Any]
    constants: tuple[Any, ...]
    cost: int
    def __init__(self, state: NDArray[Any], memory: bytes, *constants: Any) -> None: ...
    @property
    def saved_memory(self) -> bytes: ...
    @property
    def sweeps(self) -> int: ...
    def refresh(self) -> None: ...
    def observe(self) -> tuple[float, float]: ...

def advance(engine: Engine, beta: float, n: int) -> None: ...
def run(
    engines: list[Engine],
    betas: NDArray[Any],
    every: int,
    out: NDArray[Any],
    swaps: NDArray[Any],
    lowest: NDArray[Any] | None,
    lowest_state: NDArray[Any] | None,
    stop: NDArray[Any],
) -> None: ...
