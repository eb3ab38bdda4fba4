"""Takes tables apart into their columns, keeping each one's type and the table's trials."""

from typing import Any

import numpy as np

from cxkit._core.data.arrays import as_samples, is_frame
from cxkit._core.data.trials import Trials, recordings_of
from cxkit._core.types import NanPolicy, Series


def names_of(table: Series) -> list[Any] | None:
    """The labels of a DataFrame's columns, which its trials must share; None for other tables."""
    names = [list(one.columns) for one in recordings_of(table) if is_frame(one)]
    if any(other != names[0] for other in names):
        raise ValueError("the trials differ in the names or the order of their columns")
    return names[0] if names else None


def check_width(width: int, name: str) -> None:
    if width < 2:
        raise ValueError(f"{name} has one column, but needs one for each of two or more variables")


def columns_of(table: Series, name: str, nan_policy: NanPolicy) -> list[Series]:
    """Each column as a series, with gaps of its own."""
    width = len(as_samples(table, name, nan_policy).columns)
    check_width(width, name)
    parts = [_split(one, width) for one in recordings_of(table)]
    return [Trials(column) for column in zip(*parts, strict=True)] if isinstance(table, Trials) else parts[0]


def _split(table: Any, width: int) -> list[Any]:
    if is_frame(table):
        return [table.iloc[:, j] for j in range(width)]
    if isinstance(table, list | tuple):
        return [[row[j] for row in table] for j in range(width)]
    array = np.asarray(table) if isinstance(table, np.matrix) else np.asanyarray(table)
    return [column.copy() for column in array.reshape(-1, width).T]
