from typing import Any

from numpy.typing import NDArray

from cx_ext.montecarlo.spin_engine import Engine

BLOCK_WORDS: int

class Lattice(Engine): ...

def unpack(state: NDArray[Any], labels: NDArray[Any]) -> None: ...
