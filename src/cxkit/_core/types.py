"""Type aliases for signatures."""

from collections.abc import Callable, Iterable, Sized
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from matplotlib.axes import Axes as Axes
    from pandas import DataFrame as DataFrame
else:  # these libraries load on first use
    Axes = DataFrame = Any

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
#: Samples in order: a list, array, table or iterator, a string of one-character symbols, or `trials` of these.
Series: TypeAlias = Iterable[Any] | Sized
Seed: TypeAlias = "int | np.random.SeedSequence | np.random.Generator | None"
Workers: TypeAlias = "int | Callable[..., Iterable[Any]] | Executor | None"
NanPolicy: TypeAlias = Literal["raise", "omit"]
FilePath: TypeAlias = str | PathLike[str]
Interval: TypeAlias = tuple[float, float]
