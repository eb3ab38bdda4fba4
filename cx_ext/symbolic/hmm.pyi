from typing import Any

from numpy.typing import NDArray

def forward_backward(
    table: NDArray[Any],
    codes: NDArray[Any],
    bounds: NDArray[Any],
    transitions: NDArray[Any],
    start: NDArray[Any],
    posterior: NDArray[Any] | None,
    factors: NDArray[Any] | None,
    usage: NDArray[Any] | None,
) -> tuple[float, NDArray[Any]]: ...
def level(table: NDArray[Any], counts: NDArray[Any]) -> float: ...
def propagate(
    table: NDArray[Any],
    codes: NDArray[Any],
    bounds: NDArray[Any],
    transitions: NDArray[Any],
    start: NDArray[Any],
    ahead: NDArray[Any] | None,
    scores: NDArray[Any],
) -> NDArray[Any]: ...
def viterbi(
    table: NDArray[Any],
    codes: NDArray[Any],
    bounds: NDArray[Any],
    arrivals: NDArray[Any],
    start: NDArray[Any],
    scores: NDArray[Any],
    path: NDArray[Any],
) -> int: ...
def draw(cumulative: NDArray[Any], rows: NDArray[Any], seed: NDArray[Any], out: NDArray[Any]) -> None: ...
def normal_table(
    values: NDArray[Any],
    means: NDArray[Any],
    whitening: NDArray[Any],
    constants: NDArray[Any],
    diagonal: bool,
    table: NDArray[Any],
) -> None: ...
def normal_moments(
    values: NDArray[Any], means: NDArray[Any], weights: NDArray[Any], diagonal: bool
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]: ...
