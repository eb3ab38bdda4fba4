"""From the named arrays of a file to one table, with the rate, times and channel names that lie beside them."""

import math
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cxkit._core.data.step import Step
from cxkit._core.files import check_size
from cxkit._core.types import Array
from cxkit.io._cells.column import Column
from cxkit.io._formats.frames import array_column
from cxkit.io._formats.parts import named_parts, several_parts
from cxkit.io._layout import Layout
from cxkit.io._table import Table, listed, name_key

_RATE = re.compile(r"fs|sr|srate|sfreq|rate|fsample|hz|sampl(e|ing)(rate|freq|frequency)(hz)?")
_TIME = re.compile(r"t|times?|timestamps?|dates?|tvec")
_NAMES = re.compile(r"((ch|chan|channel|column)s?)?(names?|labels?)|channels|chans|columns")


class Variable(NamedTuple):
    """An array that is loaded only when it is chosen. `kind` is NumPy's letter, and `size` is in bytes."""

    shape: tuple[int, ...]
    kind: str
    size: int
    load: Callable[[], Array]
    attributes: Mapping[str, Any] = {}

    @classmethod
    def of(cls, array: Array) -> "Variable":
        return cls(array.shape, array.dtype.kind, array.nbytes, lambda: array)

    @property
    def sides(self) -> tuple[int, ...]:
        return tuple(n for n in self.shape if n != 1)

    def values(self) -> Array:
        check_size(max(self.size, math.prod(self.shape)))
        return self.load()


def table_of_variables(
    variables: dict[str, Variable], what: str, layout: Layout, notes: list[str]
) -> tuple[Table, Layout]:
    keys = named_parts(variables, layout.key) if layout.key is not None else _only_data(variables, layout)
    chosen = [variables[key] for key in keys]
    beside = {name: one for name, one in variables.items() if name not in keys}
    if not keys or (len(keys) > 1 and (len({one.sides for one in chosen}) > 1 or len(chosen[0].sides) != 1)):
        raise ValueError(f"{listed(keys)} are not vectors of one length, so they make no table")
    shape = " x ".join(f"{n:,}" for n in chosen[0].shape)
    notes.append(f"Read {listed(keys)} ({shape}) of {what}.")
    if len(keys) > 1:
        columns = [
            array_column(key, checked(one.values()).ravel(), _unit(one)) for key, one in zip(keys, chosen, strict=True)
        ]
        table, rows = Table(columns, "array"), layout.rows
    else:
        table, rows = _table(keys[0], chosen[0], beside, layout, notes)
    if step := _step(chosen[0], beside):
        table = replace(table, step=step)
    elif table.lengths is None and (name := _one_of(beside, _TIME, lambda one: one.sides == (len(table),))):
        time = array_column("time", checked(beside[name].values()).ravel(), _unit(beside[name]))
        table = replace(table, columns=[*table.columns, time], source="array")
    return table, replace(layout, key=keys[0] if len(keys) == 1 else tuple(keys), rows=rows)


def table_of_array(
    array: Array, layout: Layout, notes: list[str], names: list[str] | None = None
) -> tuple[Table, str | None]:
    """Also gives what its rows were taken for. Those of a wide array are trials, and a tall one is a table."""
    if array.dtype.names:
        return Table([array_column(name, array[name].ravel()) for name in array.dtype.names], "array"), layout.rows
    array, rows = array.reshape(len(array), -1), layout.rows
    if rows is None and array.shape[1] > len(array):
        if names and len(names) == len(array):
            rows = "channels"
        elif layout.column is None and not (names and len(names) == array.shape[1]):
            rows = "trials"
            notes += ["Took its rows as trials; if they are channels, give --rows channels."] * (len(array) > 1)
    if rows == "trials" and layout.column is None:
        return Table([array_column("1", array.ravel())], "sequence", False, [array.shape[1]] * len(array)), rows
    channels = array if rows == "channels" else array.T
    names = names if names and len(names) == len(channels) else None
    columns = [array_column(names[j] if names else str(j + 1), cells) for j, cells in enumerate(channels)]
    return Table(columns, "array", headed=bool(names)), rows


def checked(array: Array) -> Array:
    """The array without its axes of length 1, if it is one or two axes of plain numbers, times or text."""
    array = array if array.ndim in (1, 2) else array.squeeze()
    if array.ndim not in (1, 2) or not array.size:
        raise ValueError(f"its array has shape {array.shape}, and not one or two axes of data")
    for part in [array[name] for name in array.dtype.names] if array.dtype.names else [array]:
        is_text = part.dtype.kind == "O" and all(isinstance(cell, str | bytes) for cell in part.flat)
        if (part.dtype.kind not in "biufSUMm" and not is_text) or part.shape != array.shape or not part.itemsize:
            raise ValueError(f"its array has the type {array.dtype}, and not plain numbers, times or text")
        native = part.astype(part.dtype.newbyteorder("="), copy=False)
        if part.dtype.kind == "U" and np.frombuffer(native.tobytes(), np.uint32).max() > sys.maxunicode:
            raise ValueError("its array holds damaged text")
        if (
            part.dtype.kind in "Mm"
            and (abs(native[~np.isnat(native)].astype(f"{part.dtype.kind}8[Y]").view(int)) > 1e5).any()
        ):
            raise ValueError("its array holds times of over 100,000 years")
    return array


def _table(
    key: str, variable: Variable, beside: dict[str, Variable], layout: Layout, notes: list[str]
) -> tuple[Table, str | None]:
    array, unit = variable.values(), _unit(variable)
    if array.dtype.kind == "O" and array.size and all(isinstance(cell, np.ndarray) for cell in array.flat):
        trials = [cell.ravel() for cell in array.flat if cell.size]
        if not trials or any(sum(n > 1 for n in cell.shape) > 1 for cell in array.flat):
            raise ValueError(f"the cells of {key!r} are not vectors, so they make no trials")
        notes.append(f"Took its {len(trials):,} cells as trials.")
        column = array_column(key, checked(np.concatenate(trials)), unit)
        return Table([column], "sequence", False, list(map(len, trials))), layout.rows
    array = checked(array)
    if len(variable.sides) <= 1 and not array.dtype.names:
        return Table([array_column(key, array.ravel(), unit)], "array"), layout.rows
    table, rows = table_of_array(array, layout, notes, _channel_names(variable, beside))
    return replace(table, columns=[replace(column, unit=unit) for column in table.columns]), rows


def _only_data(variables: dict[str, Variable], layout: Layout) -> list[str]:
    """The one variable that is not a setting, nor the times or the names of another; or the one named as a column."""
    arrays = {name: one for name, one in variables.items() if math.prod(one.shape) > 1}
    if isinstance(layout.column, str) and layout.column in arrays and len(arrays[layout.column].sides) == 1:
        return [layout.column]

    def describes_another(name: str) -> bool:
        labels = _NAMES.fullmatch(_last(name)) and arrays[name].kind in "SUO"
        others = (one for other, one in arrays.items() if other != name)
        fits = len(arrays[name].sides) == 1 and any(arrays[name].sides[0] in one.sides for one in others)
        return bool(labels or _TIME.fullmatch(_last(name))) and fits

    data = [name for name in arrays if not describes_another(name)] or [*arrays]
    if not data:
        raise ValueError("it holds no array of data" + f", only {listed(variables)}" * bool(variables))
    if len(data) > 1:
        raise several_parts({name: " x ".join(f"{n:,}" for n in arrays[name].shape) for name in data})
    return data


def _last(name: str) -> str:
    return name_key(re.split("[./]", name)[-1])


def _one_of(variables: dict[str, Variable], pattern: re.Pattern[str], fits: Callable[[Variable], bool]) -> str | None:
    found = [name for name, one in variables.items() if pattern.fullmatch(_last(name)) and fits(one)]
    return found[0] if len(found) == 1 else None


def _setting(variable: Variable, beside: dict[str, Variable], pattern: re.Pattern[str], kinds: str) -> Array | None:
    """An attribute of the variable, or else a small variable beside it."""
    attributes = {name: Variable.of(np.asarray(value)) for name, value in variable.attributes.items()}
    for place in (attributes, beside):
        if name := _one_of(place, pattern, lambda one: one.kind in kinds and len(one.sides) <= (kinds == "SUO")):
            return place[name].values().ravel()
    return None


def _step(variable: Variable, beside: dict[str, Variable]) -> Step | None:
    if (rate := _setting(variable, beside, _RATE, "iuf")) is not None and 0 < rate[0] < np.inf:
        return Step(1 / float(rate[0]), "second")
    if (size := _setting(variable, beside, re.compile("dt"), "iuf")) is not None and 0 < size[0] < np.inf:
        return Step(float(size[0]), "")
    return None


def _texts(array: Array | None) -> list[str]:
    column: Column = array_column("", np.array([], str) if array is None else array)
    return [column.shown(row) for row in range(len(column))]


def _channel_names(variable: Variable, beside: dict[str, Variable]) -> list[str] | None:
    return _texts(_setting(variable, beside, _NAMES, "SUO")) or None


def _unit(variable: Variable) -> str:
    units = set(_texts(_setting(variable, {}, re.compile("units?"), "SUO")))
    return units.pop() if len(units) == 1 else ""
