"""Opens a file, and hands it to the reader of its format. The first bytes tell which, so no name can mislead."""

import io
import os
import re
from typing import IO

from cxkit._core.files import GZIP, check_size, read_bytes, unpack
from cxkit._core.types import FilePath
from cxkit.io._formats import arrays, frames, signals, text, workbook
from cxkit.io._layout import Layout
from cxkit.io._table import Table

_READERS = {
    rb"\x93NUMPY": arrays.read_npy,
    rb"MATLAB 5\.0": arrays.read_matlab,
    rb"MATLAB 7\.3|\x89HDF\r\n": arrays.read_hdf5,
    rb"CDF[\x01\x02]": arrays.read_netcdf,
    rb"PAR1[\0-\x1f]|ARROW1\0|FEA1": frames.read_arrow,
    rb"(RIFF|RIFX|RF64)....WAVE": signals.read_wav,
    rb"(0 {7}|\xffBIOSEMI).{160}\d\d\D\d\d\D\d\d\d\d\D\d\d\D\d\d": signals.read_edf,
}
_REFUSED = {
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Office file; save it as .xlsx or CSV",
    rb"BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|\x28\xb5\x2f\xfd": "an archive; unpack it first",
    rb"%PDF-|\x89PNG|\xff\xd8\xff|GIF8[79]a": "a document or a picture, and no recording",
    rb"\x80[\x02-\x05]": "a pickle, which could run code; save the data as .npy or Parquet",
}


def load(path: FilePath, layout: Layout, notes: list[str]) -> tuple[Table, Layout]:
    """The file's table, and the layout with what the format decided: the key, encoding, separator and so on."""
    with _opened(path) as stream:
        if _start(stream).startswith(GZIP):
            notes.append("Unpacked gzip.")
            return _table(io.BytesIO(unpack(stream.read())), path, layout, notes)
        return _table(stream, path, layout, notes)


def _opened(path: FilePath) -> IO[bytes]:
    if path == "-" or not os.path.isfile(path):  # a pipe can be read only once
        return io.BytesIO(read_bytes(path))
    check_size(os.path.getsize(path))
    return open(os.fspath(path), "rb")


def _start(stream: IO[bytes]) -> bytes:
    start = stream.read(256)
    stream.seek(0)
    return start


def _table(stream: IO[bytes], path: FilePath, layout: Layout, notes: list[str]) -> tuple[Table, Layout]:
    start = _start(stream)
    for signature, what in _REFUSED.items():
        if re.match(signature, start):
            raise ValueError(f"it is {what}")
    for signature, reader in _READERS.items():
        if re.match(signature, start, re.DOTALL):
            return reader(stream, layout, notes)
    if start.startswith(b"PK\x03\x04"):
        is_npz = bool(re.match(rb".{30}[^\0]*?\.npy", start, re.DOTALL))
        return (arrays.read_npz if is_npz else workbook.read_workbook)(stream, layout, notes)
    if layout.key is not None:
        raise ValueError("it is text, and has no sheets or variables for a key to choose from")
    return text.read_text(stream, os.fspath(path), layout, notes)
