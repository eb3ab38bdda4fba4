"""What resampling returns."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from cxkit._core.results.style import readable
from cxkit._core.types import Array, Interval
from cxkit.inference._plot import plot_replicates

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

ALTERNATIVES = ("greater", "less", "two-sided")


@readable
@dataclass(frozen=True, eq=False)
class Significance:
    """A statistic, and the values it takes under the null hypothesis. `alternative` says which count against it."""

    statistic: float
    null: Array = field(repr=False)
    alternative: str = field(default="greater", repr=False)
    pvalue: float = field(init=False)

    def __post_init__(self) -> None:
        if np.isnan(self.statistic) or np.isnan(self.null).any():
            raise ValueError("the statistic is NaN for the data or for a replicate, so there is no p-value")
        # Replicates that tie with the data up to rounding count as ties.
        tied = np.isclose(self.null, self.statistic, rtol=1e-12, atol=0)
        above, below = (
            int((side | tied).sum()) + 1 for side in (self.null > self.statistic, self.null < self.statistic)
        )
        reached = (above, below, 2 * min(above, below))[ALTERNATIVES.index(self.alternative)]
        object.__setattr__(self, "pvalue", min(reached / (len(self.null) + 1), 1.0))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        return plot_replicates(self.null, self.statistic, f"data (p = {self.pvalue:.3g})", ax)


@readable
@dataclass(frozen=True, eq=False)
class Bootstrap:
    """An estimate with its 95% interval, and the replicates behind that."""

    value: float
    interval: Interval
    replicates: Array = field(repr=False)
    standard_error: float | None = field(default=None, repr=False)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        return plot_replicates(self.replicates, self.value, "data", ax, self.interval)


def deviation_of(replicates: Array) -> float:
    size = float(np.abs(replicates).max()) or 1.0  # squares could overflow
    return float((replicates / size).std(ddof=1)) * size if len(replicates) > 1 and size < math.inf else math.inf


@dataclass(frozen=True, eq=False, repr=False)
class Tabled:
    """A result that prints as a line and its `table`."""

    table: "DataFrame"

    def _title(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{self._title()}\n{self.table.to_string(float_format=_short, max_rows=60)}"

    def to_frame(self) -> "DataFrame":
        return self.table.copy()


def _short(value: float) -> str:
    return f"{value:.1f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def table_of(names: list[Any], columns: dict[str, Any]) -> "DataFrame":
    import pandas as pd

    return pd.DataFrame(columns, pd.Index(names, tupleize_cols=False))
