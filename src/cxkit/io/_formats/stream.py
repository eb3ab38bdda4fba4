"""Text that is decoded a block at a time, so that a large table is never held as text."""

import codecs
import io
import os
import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from typing import IO

from cxkit._core.files import encoding_of

#: In bytes or characters. The layout is judged from the first block.
BLOCK = 1 << 17
_FEWEST_LINES = 16


class Text:
    """Its blocks hold whole lines, with one kind of line end, space and accent, and nothing that cannot be seen."""

    def __init__(self, stream: IO[bytes], encoding: str | None) -> None:
        self._stream = stream
        self.size = stream.seek(0, io.SEEK_END)
        stream.seek(0)
        try:
            self.encoding = encoding or encoding_of(self._telling_bytes(), "it")
            "".encode(self.encoding)
        except LookupError:
            raise ValueError(f"there is no encoding called {encoding!r}") from None
        except ValueError as error:
            raise ValueError(f"{error}; give its --encoding") from None

    @property
    def path(self) -> str | None:
        """The file, if pandas can read it from disk. It miscounts the lines that a bare carriage return ends."""
        self._stream.seek(0)
        name, has_bare_returns = getattr(self._stream, "name", None), re.search(rb"\r[^\n]", self._stream.read(BLOCK))
        is_plain = isinstance(name, str) and self.encoding == "utf-8" and not has_bare_returns
        return os.path.abspath(str(name)) if is_plain else None

    @classmethod
    def of(cls, text: str) -> "Text":
        return cls(io.BytesIO(text.encode("utf-8", "replace")), "utf-8")

    @cached_property
    def head(self) -> str:
        """The first block; or more, if its lines are so long that it has few."""
        head, blocks = "", self.blocks()
        while head.count("\n") < _FEWEST_LINES and len(head) < _FEWEST_LINES * BLOCK and (block := next(blocks, "")):
            head += block
        return head

    @cached_property
    def is_short(self) -> bool:
        """Whether the first block is all of it."""
        return self.size < BLOCK

    def whole(self) -> str:
        return self.head if self.is_short else "".join(self.blocks())

    def blocks(self) -> Iterator[str]:
        self._stream.seek(0)
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(self.encoding)(), translate=True)
        pending: list[str] = []
        try:
            while raw := self._stream.read(BLOCK):
                text = decoder.decode(raw, final=self._stream.tell() == self.size)
                if len(raw) == BLOCK and (end := text.rfind("\n") + 1):
                    yield _plain("".join([*pending, text[:end]]))
                    pending = [text[end:]]
                else:
                    pending.append(text)
        except UnicodeError as error:
            raise ValueError(f"it is not {self.encoding} throughout ({error}); give its --encoding") from None
        if rest := "".join(pending):
            yield _plain(rest)

    def _telling_bytes(self) -> bytes:
        """The first blocks that are not ASCII, up to one that ends between characters."""
        blocks: list[bytes] = []
        while not (blocks and blocks[-1][-1:].isascii()) and (raw := self._stream.read(BLOCK)):
            if blocks or not raw.isascii():
                blocks.append(raw)
        return b"".join(blocks)


def _plain(text: str) -> str:
    if "\x1b" in text:
        text = re.sub(r"\x1b\[[\d;]*m", "", text)  # a terminal's colours
    if not text.isascii():
        text = re.sub(r"[^\S\n\t ]", " ", re.sub("[\u200b\ufeff]", "", unicodedata.normalize("NFC", text)))
    return text.rstrip("\0\x1a") if text.endswith(("\0", "\x1a")) else text
