"""The stored bytes of a string or a file, read in blocks so that memory stays flat."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property, wraps
from itertools import accumulate
from typing import Any, BinaryIO, TypeVar

from dsh.spill_policy.text import LineIndex, char_start, decode, encode

_T = TypeVar("_T")

_BLOCK = 128 * 1024
_KEPT_BLOCKS = 4
# Within a block that is kept, newlines are counted once for each stretch of this size.
_STRETCH = 4096
_LONGEST_LINE = 256 * 1024
_CUT_REACH = 160


class Content(ABC):
    """The text to preview, as the bytes that are stored. It may be too large for memory."""

    def __init__(self) -> None:
        self._kept: dict[int, tuple[bytes, list[int]]] = {}
        self._answers: dict[object, Any] = {}

    @property
    def size(self) -> int:
        """The size in bytes."""
        return self._size

    @property
    def line_count(self) -> int:
        return self._line_count

    def read(self, start: int, length: int) -> bytes:
        """Return a range, which is short at the end."""
        start, end, parts = max(start, 0), min(start + length, self._size), []
        while start < end:
            mark = self._index.before_offset(start)
            parts.append(self._block(mark.block)[0][start - mark.offset : end - mark.offset])
            start += len(parts[-1]) or end
        return b"".join(parts)

    def blocks(self) -> Iterator[bytes]:
        """Yield all the bytes in order. A block's edges may fall anywhere."""
        number = 0
        while block := self._kept[number][0] if number in self._kept else self._load(number):
            yield block
            number += 1

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """Yield each line's offset and its bytes, newline included. A line over 256 KiB comes in parts."""
        offset, rest = 0, b""
        for block in self.blocks():
            *lines, rest = (rest + block).split(b"\n")
            for line in lines:
                yield offset, line + b"\n"
                offset += len(line) + 1
            if len(rest) > _LONGEST_LINE:
                yield offset, rest
                offset, rest = offset + len(rest), b""
        if rest:
            yield offset, rest

    def line_at(self, offset: int) -> int:
        """Return the number of the line that holds the byte at `offset`."""
        offset = max(offset, 0)
        mark = self._index.before_offset(offset)
        (block, counts), inside = self._block(mark.block), offset - mark.offset
        if not counts:
            stretches = range(0, len(block), _STRETCH)
            counts += accumulate((block.count(b"\n", at, at + _STRETCH) for at in stretches), initial=0)
        return mark.line + counts[inside // _STRETCH] + block.count(b"\n", inside - inside % _STRETCH, inside)

    def line_start(self, line: int) -> int:
        """Return the offset at which a line starts, or `size` if there is no such line."""
        mark = self._index.before_line(line)
        block = self._block(mark.block)[0]
        return mark.offset + len(block) - len(block.split(b"\n", max(line - mark.line, 0))[-1])

    def starts_line(self, offset: int) -> bool:
        """Tell whether a line starts at `offset`."""
        return offset == 0 or self.read(offset - 1, 1) == b"\n"

    def cut_near(self, offset: int) -> int:
        """Return a good place to cut, at or a little before `offset`: between lines, sentences or words."""
        if not 0 < offset < self._size:
            return min(max(offset, 0), self._size)
        start = max(offset - _CUT_REACH, 0)
        data = self.read(start, offset - start + 4)
        for border in (b"\n", b"\\n", b". ", "。".encode(), b", ", b" ", b","):
            if (at := data.rfind(border, 0, offset - start)) >= 0:
                return start + at + len(border)
        return start + char_start(data, offset - start)

    def text(self) -> str:
        """Return the whole content. For a file, this loads it."""
        return decode(b"".join(self.blocks()))

    @abstractmethod
    def _load(self, number: int) -> bytes:
        """Return a block, which is empty past the end."""

    def _block(self, number: int) -> tuple[bytes, list[int]]:
        """Return a block and its newline counts, if they are known yet. The last few blocks are kept."""
        self._kept[number] = kept = self._kept.pop(number, None) or (self._load(number), [])
        if len(self._kept) > _KEPT_BLOCKS:
            del self._kept[next(iter(self._kept))]
        return kept

    @cached_property
    def _index(self) -> LineIndex:
        index = LineIndex()
        for block in self.blocks():
            index.add(block)
        return index

    @cached_property
    def _size(self) -> int:
        return self._index.end.offset

    @cached_property
    def _line_count(self) -> int:
        return self._index.end.line - self.starts_line(self._size)


class TextContent(Content):
    def __init__(self, text: str) -> None:
        super().__init__()
        self._text = text

    def _load(self, number: int) -> bytes:
        return encode(self._text[number * _BLOCK : (number + 1) * _BLOCK])

    def text(self) -> str:
        return self._text


class FileContent(Content):
    def __init__(self, file: BinaryIO) -> None:
        super().__init__()
        self._file = file

    def _load(self, number: int) -> bytes:
        self._file.seek(number * _BLOCK, os.SEEK_SET)
        return self._file.read(_BLOCK)


def once_per_content(work: Callable[[Content], _T]) -> Callable[[Content], _T]:
    """Remember a function's answer for as long as the content lives, since several kinds may ask."""

    @wraps(work)
    def remembered(content: Content) -> _T:
        if work not in content._answers:
            content._answers[work] = work(content)
        answer: _T = content._answers[work]
        return answer

    return remembered
