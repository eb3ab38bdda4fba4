from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from cx_ext.lattice.stepper import Stepper

class Form:
    def __init__(
        self,
        sees: int,
        itemsize: int,
        taps: NDArray[Any],
        weights: NDArray[Any],
        table: NDArray[Any],
        cases: NDArray[Any],
        relative: bool,
    ) -> None: ...

class Box:
    size: int
    first: int
    stop: int
    def __init__(
        self,
        sides: Sequence[int],
        margins: Sequence[int],
        wraps: Sequence[bool],
        sums: NDArray[Any] | None,
        stride: int,
    ) -> None: ...
    def prepare(self, form: Form, cells: NDArray[Any]) -> None: ...
    def step(self, form: Form, old: NDArray[Any], new: NDArray[Any], part: tuple[int, int]) -> None: ...
    def run(self, first: Form, second: Form, old: NDArray[Any], new: NDArray[Any], steps: int) -> None: ...
    def disturb(
        self, new: NDArray[Any], old: NDArray[Any] | None, states: int, probability: float, random: NDArray[Any]
    ) -> None: ...
    def update_singly(
        self, form: Form, offsets: NDArray[Any], cells: NDArray[Any], random: NDArray[Any], count: int
    ) -> None: ...

class ByteStepper(Stepper):
    def __init__(
        self,
        shape: tuple[int, ...],
        states: int,
        generation: int,
        pace: int,
        box: Box,
        forms: Sequence[Form],
        cells: NDArray[Any],
    ) -> None: ...
