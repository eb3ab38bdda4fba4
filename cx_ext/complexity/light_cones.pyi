from typing import Any

from numpy.typing import NDArray

def weighted_sums(
    cells: NDArray[Any],
    starts: NDArray[Any],
    width: int,
    offsets: NDArray[Any],
    weights: NDArray[Any],
    keys: NDArray[Any],
) -> None: ...
def count(keys: NDArray[Any], groups: NDArray[Any], size: int) -> NDArray[Any]: ...
def assign(table: NDArray[Any], keys: NDArray[Any], groups: NDArray[Any]) -> None: ...
def may_recur(keys: NDArray[Any], groups: NDArray[Any], least: int) -> NDArray[Any]: ...
def tally_futures(
    cells: NDArray[Any],
    starts: NDArray[Any],
    width: int,
    offsets: NDArray[Any],
    weights: NDArray[Any],
    bits: int,
    groups: NDArray[Any],
    table: NDArray[Any],
) -> None: ...
def distant_sums(frames: NDArray[Any], shifts: NDArray[Any], groups: NDArray[Any], sums: NDArray[Any]) -> float: ...
def misfits(
    cells: NDArray[Any],
    starts: NDArray[Any],
    offsets: NDArray[Any],
    labels: NDArray[Any],
    rows: NDArray[Any],
    bounds: NDArray[Any],
    logs: NDArray[Any],
) -> NDArray[Any]: ...
def look_up(values: NDArray[Any], indices: NDArray[Any], out: NDArray[Any]) -> None: ...
def entropies(
    frames: NDArray[Any], order: NDArray[Any], bounds: NDArray[Any], n_states: int, resolution: float
) -> NDArray[Any]: ...
