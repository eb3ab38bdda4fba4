"""Reading files, and writing files whole or not at all."""

import codecs
import io
import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from cxkit._core.limits import MAX_FILE
from cxkit._core.types import FilePath

GZIP = b"\x1f\x8b"


def name_of(path: FilePath) -> str:
    return "standard input" if path == "-" else os.fspath(path)


def read_bytes(path: FilePath) -> bytes:
    if path == "-":
        if sys.stdin is None or sys.stdin.closed:
            raise ValueError("standard input is closed")
        return b"".join(_blocks(sys.stdin.buffer))
    with open(path, "rb") as stream:
        check_size(os.fstat(stream.fileno()).st_size)
        return b"".join(_blocks(stream))


def _blocks(stream: IO[bytes]) -> list[bytes]:
    blocks, size = [], 0
    while block := stream.read(1 << 24):
        size += len(block)
        check_size(size)
        blocks.append(block)
    return blocks


def unpack(raw: bytes) -> bytes:
    import zlib
    from gzip import GzipFile

    try:
        stream = GzipFile(fileobj=io.BytesIO(raw))
        head = stream.read(min(10 * len(raw) + (1 << 24), MAX_FILE))
        # What unpacks to far more than usual is measured before it is kept.
        while stream.read(1 << 24):
            check_size(stream.tell())
        return head if stream.tell() == len(head) else GzipFile(fileobj=io.BytesIO(raw)).read()
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"it is a damaged gzip file ({error})") from None


def check_size(size: int) -> None:
    if size > MAX_FILE:
        raise ValueError(f"it holds more than the limit of {MAX_FILE:,} bytes")


def encoding_of(raw: bytes, name: str) -> str:
    """That of the byte-order mark; or else UTF-8 or Windows-1252, whichever the bytes are valid in."""
    if raw.removeprefix(codecs.BOM_UTF8).isascii():
        return "utf-8"
    from bs4 import UnicodeDammit

    # Any bytes are valid Latin-1, which keeps it from guessing further.
    encoding = str(UnicodeDammit(raw, user_encodings=["utf-8", "cp1252", "latin-1"]).original_encoding)
    if not encoding.startswith(("utf", "cp1252")):
        raise ValueError(f"{name} is binary, or text that is neither UTF-8 nor Windows-1252")
    return encoding


def decode(raw: bytes, name: str) -> str:
    return raw.decode(encoding_of(raw, name)).removeprefix("\ufeff")


def write_text(path: FilePath, text: str | Iterable[str]) -> None:
    write_bytes(
        path, (part.encode("utf-8", "backslashreplace") for part in ([text] if isinstance(text, str) else text))
    )


def write_bytes(path: FilePath, chunks: Iterable[bytes]) -> None:
    """A failure or an interruption leaves any earlier file as it was."""
    if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe cannot be replaced
        with open(path, "wb") as stream:
            stream.writelines(chunks)
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb") as stream:
            stream.writelines(chunks)
            stream.flush()
            os.fsync(stream.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if draft.exists():
            draft.unlink()
