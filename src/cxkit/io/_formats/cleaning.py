"""A table's text with everything that is no data taken out, as a stream for pandas."""

import io
import re
from collections.abc import Iterator

from cxkit._core.results.style import counted
from cxkit.io._formats.body import MARGIN, Body, count_footer
from cxkit.io._formats.header import Header
from cxkit.io._formats.lines import Lines, parted, split
from cxkit.io._table import listed


class Cleaned(io.TextIOBase):
    """Lines that are no data are left empty, so that pandas counts lines as an editor does."""

    def __init__(self, lines: Lines, header: Header, body: Body) -> None:
        self._lines, self._header, self._body = lines, header, body
        self._comments = self._empty_rows = 0
        self._footer: list[str] = []
        self._blocks = filter(None, self._all_blocks())

    def read(self, size: int | None = -1) -> str:
        """The next block, whatever its size."""
        return next(self._blocks, "")

    def notes(self) -> Iterator[str]:
        """What was taken out below the header, once it has all been read."""
        if self._comments:
            yield f"Skipped {counted(self._comments, 'comment line')} among the data."
        if self._empty_rows > 1:
            yield f"Skipped {self._empty_rows:,} empty rows; write NA where a value is missing."
        if self._footer:
            yield f"Skipped as totals or notes: {listed(self._footer, 3)}."

    def _all_blocks(self) -> Iterator[str]:
        held, above = "", self._header.data_line
        for block in self._lines.text.blocks():
            if above:
                *skipped, block = block.split("\n", above)
                block, above = "\n" * len(skipped) + block, above - len(skipped)
            if len(block) > len(held) / 2:  # or else the footer may begin in the block before
                yield held
                held = ""
            held += self._cleaned(block)
        yield self._without_footer(held)

    def _cleaned(self, block: str) -> str:
        separator, header = self._lines.separator, self._header.written.strip()
        if separator is None:  # lines that alternate with empty ones have only had their ends doubled
            empty = block.strip("\n").count("\n\n")
            self._empty_rows += empty if empty < block.count("\n") / 3 else 0
        elif separator == " ":
            block = parted(block)
        else:
            mark = re.escape(separator)
            block, count = re.subn(rf'\n(?:"")? *{mark}[{mark}" ]*(?![^\n])', "\n", "\n" + block)
            block, self._empty_rows = block[1:], self._empty_rows + count
        if any(mark in block for mark in self._lines.comment_marks):
            block, count = self._lines.comment.subn("", block)
            self._comments += count
        if header and header in block:  # where two files were joined, which becomes a gap
            block = re.sub(rf"(?m)^ *{re.escape(header)} *$", (separator or "").join(["NA"] * self._body.width), block)
        return block

    def _without_footer(self, block: str) -> str:
        separator, lines = self._lines.separator, block.rstrip().rsplit("\n", 2 * MARGIN)
        last = [i for i in range(len(lines) > 2 * MARGIN, len(lines)) if lines[i].strip()]
        count = count_footer((split(lines[i], separator) for i in last[:0:-1]), self._body)
        if not count:
            return block
        self._footer = [lines[i].strip(f' "{separator or ""}') for i in last[-count:]]
        return "\n".join(lines[: last[-count]])
