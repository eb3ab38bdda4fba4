from typing import Any

from numpy.typing import NDArray

from cx_ext.lattice.stepper import Stepper
from cx_ext.lattice.tiles import Tiles

class Strips:
    def __init__(
        self, circuit: tuple[Any, ...], shape: tuple[int, int], pitch: int, wraps_rows: bool, seams: NDArray[Any]
    ) -> None: ...
    def run(self, old: NDArray[Any], new: NDArray[Any], parity: int, steps: int, part: tuple[int, int]) -> None: ...

class BitStepper(Stepper):
    def __init__(
        self,
        shape: tuple[int, ...],
        states: int,
        generation: int,
        pace: int,
        strips: Strips,
        words: NDArray[Any],
        rows: slice,
    ) -> None: ...

class BitTiles(Tiles):
    def __init__(self, circuit: tuple[Any, ...], alternates: bool, limit: int) -> None: ...

def pack(cells: NDArray[Any], kind: int, words: NDArray[Any]) -> None: ...
def unpack(words: NDArray[Any], kind: int, cells: NDArray[Any]) -> None: ...
