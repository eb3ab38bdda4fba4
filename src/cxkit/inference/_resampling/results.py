"""What resampling returns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from cxkit._core.results.significance import Significance as Significance
from cxkit._core.results.significance import plot_replicates
from cxkit._core.results.style import readable
from cxkit._core.types import Array, Interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame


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
