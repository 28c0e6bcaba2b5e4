"""The stored bytes of a string or a file, read in blocks so that memory stays flat."""

import os
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import BinaryIO

from dsh.spill_policy.text import decode, encode

_BLOCK = 128 * 1024


class Content(ABC):
    """Random access to the bytes, and their line numbers. The first use costs one pass."""

    @abstractmethod
    def _block(self, number: int) -> bytes:
        """Return a block, which is empty past the end. Its edges may fall anywhere."""

    def text(self) -> str:
        """Return the whole content. For a file, this loads it."""
        return decode(b"".join(self.blocks()))

    @cached_property
    def _index(self) -> tuple[list[int], list[int]]:
        """The offset of each block and the newlines before it, with a last entry for the end."""
        offsets, newlines = [0], [0]
        while block := self._block(len(offsets) - 1):
            offsets.append(offsets[-1] + len(block))
            newlines.append(newlines[-1] + _count_newlines(block))
        return offsets, newlines

    @property
    def size(self) -> int:
        return self._index[0][-1]

    @cached_property
    def line_count(self) -> int:
        return self.line_at(self.size - 1) if self.size else 0

    def read(self, start: int, length: int) -> bytes:
        """Return a range, which is short at the end."""
        offsets = self._index[0]
        end = min(start + length, self.size)
        parts = []
        number = bisect_right(offsets, start) - 1
        while start < end and offsets[number] < end:
            parts.append(self._block(number)[max(start - offsets[number], 0) : end - offsets[number]])
            number += 1
        return b"".join(parts)

    def blocks(self) -> Iterator[bytes]:
        """Yield all the bytes in order. A block's edges may fall anywhere."""
        number = 0
        while block := self._block(number):
            yield block
            number += 1

    def line_at(self, offset: int) -> int:
        """Return the number of the line that holds the byte at `offset`."""
        offsets, newlines = self._index
        number = bisect_right(offsets, offset) - 1
        return newlines[number] + self._block(number).count(b"\n", 0, offset - offsets[number]) + 1


def _count_newlines(block: bytes) -> int:
    # `count` looks at every byte. `replace` leaps between newlines, which is faster unless lines are short.
    if block.count(b"\n", 0, 2048) > 2048 // 48:
        return block.count(b"\n")
    return len(block) - len(block.replace(b"\n", b""))


class TextContent(Content):
    def __init__(self, text: str) -> None:
        self._text = text

    def _block(self, number: int) -> bytes:
        return encode(self._text[number * _BLOCK : (number + 1) * _BLOCK])

    def text(self) -> str:
        return self._text


class FileContent(Content):
    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def _block(self, number: int) -> bytes:
        self._file.seek(number * _BLOCK, os.SEEK_SET)
        return self._file.read(_BLOCK)
