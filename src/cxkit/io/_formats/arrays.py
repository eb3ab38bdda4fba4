"""Files of arrays, each read by its own library: NumPy's, MATLAB's, HDF5 and NetCDF."""

import math
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import IO, Any

import numpy as np

from cxkit._core.extras import needs
from cxkit._core.files import check_size
from cxkit._core.types import Array
from cxkit.io._cells.column import Column
from cxkit.io._formats.frames import array_column
from cxkit.io._formats.parts import library_errors
from cxkit.io._formats.variables import Variable, checked, table_of_array, table_of_variables
from cxkit.io._layout import Layout
from cxkit.io._table import Table

_SAFE = "an array of numbers or text that NumPy can load safely"


def read_npy(stream: IO[bytes], layout: Layout, notes: list[str]) -> tuple[Table, Layout]:
    with library_errors(_SAFE):
        variable = _numpy_variable(stream, partial(_numpy_array, stream))
    array = checked(variable.values())
    notes.append(f"Read a NumPy array of shape {array.shape}.")
    table, rows = table_of_array(array, layout, notes)
    return table, replace(layout, rows=rows)


def read_npz(stream: IO[bytes], layout: Layout, notes: list[str]) -> tuple[Table, Layout]:
    variables = {}
    with library_errors(_SAFE):
        archive = zipfile.ZipFile(stream)
        for name in archive.namelist():
            member = archive.open(name)
            variables[name.removesuffix(".npy")] = _numpy_variable(member, partial(_numpy_array, member))
    return table_of_variables(variables, "a NumPy archive", layout, notes)


def _numpy_variable(stream: IO[bytes], load: Callable[[], Array]) -> Variable:
    """From the header alone, so that a false shape takes no memory."""
    npy: Any = np.lib.format
    header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = header(stream)
    return Variable(shape, dtype.kind, math.prod(shape) * dtype.itemsize, load)


def _numpy_array(stream: IO[bytes]) -> Array:
    with library_errors(_SAFE):
        stream.seek(0)
        array: Array = np.load(stream, allow_pickle=False)
    return array


def read_matlab(stream: Any, layout: Layout, notes: list[str]) -> tuple[Table, Layout]:
    from scipy.io import loadmat, whosmat

    with library_errors("a MATLAB file that can be read"):
        check_size(sum(8 * math.prod(shape) for _, shape, _ in whosmat(stream)))
        stream.seek(0)
        content = {name: value for name, value in loadmat(stream).items() if not name.startswith("__")}
        variables = {
            path: Variable.of(array) for name, value in content.items() for path, array in _fields(name, value)
        }
    return table_of_variables(variables, "a MATLAB file", layout, notes)


def _fields(name: str, value: Any) -> Iterator[tuple[str, Array]]:
    """The arrays within a structure, by their dotted names. A cell array of words becomes an array of text."""
    if not isinstance(value, np.ndarray):  # a sparse matrix
        check_size(8 * math.prod(value.shape))
        yield name, value.toarray()
    elif value.dtype.names:
        for field in value.dtype.names:
            yield from _fields(f"{name}.{field}", value[field].item() if value.size == 1 else value[field])
    elif value.dtype.kind == "O" and all(
        isinstance(cell, np.ndarray) and cell.dtype.kind == "U" for cell in value.flat
    ):
        yield name, np.array(["".join(cell.flat) for cell in value.flat], str)
    elif value.dtype.kind == "U" and value.size == 1 and len(text := value.item()) > 4 * len(set(text)):  # symbols
        yield name, np.array(list(text))
    else:
        yield name, value


def read_hdf5(stream: IO[bytes], layout: Layout, notes: list[str]) -> tuple[Table, Layout]:
    """MATLAB's version 7.3 and NetCDF 4 are HDF5 too."""
    with needs("h5py", "reading HDF5, NetCDF 4 and MATLAB 7.3", "formats"):
        import h5py

    is_matlab = stream.read(6) == b"MATLAB"
    stream.seek(0)
    what, variables = "a MATLAB file" if is_matlab else "an HDF5 file", dict[str, Variable]()

    def visit(name: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset) and node.shape is not None and not name.startswith("#"):
            attributes = {**file.attrs, **node.parent.attrs, **node.attrs}
            if is_matlab:
                variables[name.replace("/", ".")] = _matlab_variable(node)
            else:
                variables[name] = Variable(
                    node.shape, node.dtype.kind, node.nbytes, partial(_dataset, node), attributes
                )

    with library_errors(f"{what} that can be read"):
        file = h5py.File(stream, "r")
    with file:
        with library_errors(f"{what} that can be read"):
            file.visititems(visit)  # which follows no link to another file
            is_netcdf = "_NCProperties" in file.attrs or any(
                "_Netcdf4Dimid" in v.attributes for v in variables.values()
            )
        if any("pandas_type" in variable.attributes for variable in variables.values()):
            raise ValueError("it is a pandas store, which may hold pickles; save the table as Parquet or CSV")
        if not is_netcdf:
            return table_of_variables(variables, what, layout, notes)
    stream.seek(0)
    return read_netcdf(stream, layout, notes, engine="h5netcdf")


def _dataset(node: Any) -> Array:
    if node.external or node.is_virtual:
        raise ValueError(f"{node.name!r} keeps its values in another file")
    with library_errors("an HDF5 file that can be read"):
        return np.asarray(node[()])


def _matlab_variable(node: Any) -> Variable:
    """MATLAB stores an array with its axes reversed, text as 16-bit numbers, and cells as references."""

    def load(node: Any, nested: bool = False) -> Array:
        check_size(node.nbytes)
        array = _dataset(node).T
        if node.attrs.get("MATLAB_empty"):
            return np.zeros(0)
        if node.attrs.get("MATLAB_class") == b"char":
            return np.array([row.astype("<u2").tobytes().decode("utf-16-le", "replace") for row in array])
        if array.dtype.kind != "O" or nested:
            return array
        with library_errors("a MATLAB file that can be read"):
            cells = np.fromiter((load(node.file[cell], nested=True) for cell in array.flat), object, array.size)
        return next(_fields("", cells))[1]

    if node.attrs.get("MATLAB_class") == b"char" or node.attrs.get("MATLAB_empty"):
        return Variable.of(load(node))
    return Variable(node.shape[::-1], node.dtype.kind, node.nbytes, partial(load, node))


def read_netcdf(stream: IO[bytes], layout: Layout, notes: list[str], engine: str = "scipy") -> tuple[Table, Layout]:
    """xarray applies the scale and masks the fill value. A variable's coordinates give its times and channels."""
    with needs("xarray", "reading NetCDF", "formats"):
        import xarray

        __import__(engine)

    with library_errors("a NetCDF file that can be read"):
        dataset = xarray.open_dataset(
            stream, engine=engine, decode_times=False, decode_timedelta=False, decode_coords="all"
        )
    with dataset:
        arrays = {
            str(name): _time_first(array)
            for name, array in dataset.data_vars.items()
            if not str(name).endswith(("_bnds", "_bounds"))
        }
        variables = {name: _netcdf_variable(dataset[name], dataset.attrs) for name in arrays}
        table, layout = table_of_variables(
            variables, "a NetCDF file", replace(layout, rows=layout.rows or "samples"), notes
        )
        array = arrays[layout.key if isinstance(layout.key, str) else str((layout.key or "")[0])]
        if table.step is None and table.lengths is None and array.dims[0] in array.coords and len(array) == len(table):
            table = replace(table, columns=[*table.columns, _netcdf_times(array[array.dims[0]])])
    return table, layout


def _time_first(array: Any) -> Any:
    array = array.squeeze()
    times = [dim for dim in array.dims if "time" in str(dim).lower() or " since " in str(array[dim].attrs.get("units"))]
    return array.transpose(*times[:1], ...)


def _netcdf_variable(stored: Any, settings: dict[Any, Any]) -> Variable:
    def load() -> Array:
        with library_errors("a NetCDF file that can be read"):
            return np.asarray(_time_first(stored.load()).values)

    array = _time_first(stored)
    attributes = settings | array.attrs
    if array.ndim == 2 and array.dims[1] in array.coords:
        attributes["names"] = array[array.dims[1]].values.astype(str)
    return Variable(array.shape, array.dtype.kind, array.nbytes, load, attributes)


def _netcdf_times(coordinate: Any) -> Column:
    """Dates where the calendar is the usual one. In a model's calendar they stay numbers, so that no day is absent."""
    import xarray

    with suppress(ValueError), library_errors("dated"):
        dates = xarray.decode_cf(xarray.Dataset({"dates": coordinate.variable}))["dates"].values
        if dates.dtype.kind == "M":
            return array_column("time", dates, "UTC")
    return array_column("time", coordinate.values, str(coordinate.attrs.get("units", "")).partition(" ")[0])
