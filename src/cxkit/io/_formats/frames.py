"""Tables that come typed: pandas objects and arrays in memory, and Parquet and Feather files."""

from typing import IO, Any

import numpy as np

from cxkit._core.data.trials import Trials, recordings_of
from cxkit._core.extras import needs
from cxkit._core.files import check_size
from cxkit._core.types import Array
from cxkit.io._cells.column import Column
from cxkit.io._cells.labels import tidy
from cxkit.io._formats.parts import library_errors
from cxkit.io._layout import Layout
from cxkit.io._table import Table

_INDEXES_OF_TIMES = ("DatetimeIndex", "PeriodIndex", "TimedeltaIndex")


def is_table(data: Any) -> bool:
    """Whether data in memory have several columns, or times of their own."""
    first = recordings_of(data)[0]
    shape = np.shape(first[:1] if isinstance(first, list | tuple) else first if hasattr(first, "shape") else ())
    return _has_times(first) or hasattr(first, "columns") or (len(shape) == 2 and shape[1] > 1)


def table_of(data: Any, layout: Layout) -> Table:
    """Data in memory. An index of times, or with names, gives further columns."""
    import pandas as pd

    parts = [pd.DataFrame(part) for part in recordings_of(data)]
    headed = not isinstance(parts[0].columns, pd.RangeIndex)
    if not headed and layout.rows is None and any(part.shape[1] > max(10 * len(part), 16) for part in parts):
        raise ValueError("it has far more columns than rows; pass cx.trials(*array) for trials, or else array.T")
    if any(set(part.columns) != set(parts[0].columns) for part in parts):
        raise ValueError("its trials differ in their columns")
    frame = pd.concat(parts) if len(parts) > 1 else parts[0]
    if frame.empty:
        raise ValueError("it holds no data")
    columns = [column_of(str(name), cells, layout.decimal) for name, cells in frame.items()]
    for level, name in enumerate(frame.index.names):
        if name is not None or _has_times(frame):
            index = frame.index.get_level_values(level).to_series()
            columns.append(column_of(str(name or "time"), index, layout.decimal))
    lengths = [len(part) for part in parts if len(part)] if isinstance(data, Trials) else None
    return Table(columns, "array", headed, lengths)


def column_of(name: str, cells: Any, decimal: str | None = None) -> Column:
    """A pandas Series as a column."""
    import pandas as pd

    categorical = isinstance(cells.dtype, pd.CategoricalDtype)
    if categorical and cells.cat.categories.dtype.kind in "iuf":
        cells = cells.astype(float if cells.hasnans else cells.cat.categories.dtype)
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.to_timestamp()
    if cells.dtype.kind == "M":
        zoned = cells.dt.tz is not None
        return Column(name, (cells.dt.tz_convert(None) if zoned else cells).to_numpy(), unit="UTC" * zoned)
    if cells.dtype.kind in "iufbm":
        with_gaps = not isinstance(cells.dtype, np.dtype) and cells.hasnans
        numbers = cells.to_numpy(float, na_value=np.nan) if with_gaps else cells.to_numpy()
        return Column(name, numbers, categorical=categorical)
    try:
        codes, distinct = pd.factorize(cells)
    except TypeError:  # lists in the cells
        codes, distinct = pd.factorize(cells.map(str))
    texts = [tidy(str(cell)) for cell in distinct.tolist()]
    if codes.min() < 0:
        codes[codes < 0] = len(texts)
        texts.append("")
    # Categories of words may be dates, or numbers with a stray word: Parquet writers make them to save space.
    return Column(name, codes, texts, decimal=decimal)


def array_column(name: str, cells: Array, unit: str = "") -> Column:
    if cells.dtype.kind in "SUO":
        texts = (cell.decode("utf-8", "replace") if isinstance(cell, bytes) else str(cell) for cell in cells.tolist())
        return Column.of_text(name, list(texts))
    return Column(name, cells.astype(cells.dtype.newbyteorder("="), copy=False), unit=unit)


def read_arrow(stream: IO[bytes], layout: Layout, notes: list[str]) -> tuple[Table, Layout]:
    with needs("pyarrow", "reading Parquet and Feather", "formats"):
        from pyarrow import feather, parquet

    is_parquet = stream.read(4) == b"PAR1"
    stream.seek(0)
    name = "Parquet" if is_parquet else "Feather"
    with library_errors(f"a {name} file that can be read"):
        if is_parquet:
            file = parquet.ParquetFile(stream)
            check_size(8 * file.metadata.num_rows * file.metadata.num_columns)
        frame = (file.read() if is_parquet else feather.read_table(stream)).to_pandas(date_as_object=False)
    notes.append(f"Read a {name} table.")
    return table_of(frame, layout), layout


def _has_times(data: Any) -> bool:
    return type(getattr(data, "index", None)).__name__ in _INDEXES_OF_TIMES
