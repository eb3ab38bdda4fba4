"""`cx.read`, which also works out the layout, against `pandas.read_csv`, which only parses."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import cxkit as cx
from bench.cases import Footprint, Race


def agree(recording: Any, table: pd.DataFrame) -> bool:
    return np.array_equal(np.ravel(recording.data), table.select_dtypes("number").to_numpy().ravel())


def cases() -> Iterator[Race | Footprint]:
    if hasattr(pd.options.mode, "max_threads"):
        pd.options.mode.max_threads = 1
    rng = np.random.default_rng(0)
    tables = {
        "10^6 dated rows": pd.DataFrame(
            {"date": pd.date_range("2000", periods=10**6, freq="min"), "x": rng.normal(size=10**6).round(3)}
        ),
        "200,000 x 12 numbers": pd.DataFrame(rng.normal(size=(200_000, 12)).round(5)).add_prefix("channel "),
        "10^6 numbers, one a line": pd.DataFrame({"x": rng.normal(size=10**6)}),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            table.to_csv(path := Path(folder, "table.csv"), index=False)
            yield Race(f"`read`, {name}", partial(cx.read, path), {"pandas": partial(pd.read_csv, path)}, agree, 0.5)
            ours = f"import pandas; from cxkit import read\nread({str(path)!r})"
            yield Footprint("The same, in memory", ours, 2, f"import pandas\npandas.read_csv({str(path)!r})")
