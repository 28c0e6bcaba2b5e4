"""A range of the text as its author wrote it, for the kinds that find structure with regular expressions.

Colour codes, a byte order mark and a tool's line numbers are taken out, and the return before a newline
becomes a space. Offsets are mapped between that and the stored bytes, so places stay true.
"""

from array import array
from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate
from typing import Generic, TypeVar

from dsh.spill_policy.preview._content import Content, once_per_content
from dsh.spill_policy.preview._numbering import is_numbered, without_numbers
from dsh.spill_policy.preview._wording import shorten
from dsh.spill_policy.text import decode, strip_escapes, visible

_T = TypeVar("_T")

_BOM = b"\xef\xbb\xbf"
_OPENING_BYTES = 6144
_USUAL_LINE = 2048
_WINDOW_BYTES = 4096
_MOST_WINDOWS = 48


class Plain:
    """The text from `start` to `end`, cut to whole lines unless they are very long."""

    def __init__(self, content: Content, start: int, end: int) -> None:
        start = max(start, 0)
        data = content.read(start, end - start)
        if content.starts_line(start):
            first = len(_BOM) * data.startswith(_BOM)
        else:
            first = data.find(b"\n", 0, _USUAL_LINE) + 1
        last = 0 if end >= content.size else data.rfind(b"\n", -_USUAL_LINE) + 1
        data = data[first : last or None]
        self.content = content
        self.start, self.end = start + first, start + first + len(data)
        self.is_whole = start == 0 and self.end == content.size
        if not data.endswith(b"\n"):
            data += b"\n"
        if b"\r" in data:
            data = data.replace(b"\r\n", b" \n")
        self.data = strip_escapes(data)
        """It ends with a newline."""
        if has_line_numbers(content):
            self.data = b"\n".join(without_numbers(self.data.split(b"\n")))
        is_changed = len(self.data) != len(data)
        self._stored_lines = _line_starts(data) if is_changed else None
        self._lines = _line_starts(self.data) if is_changed else None

    def stored(self, at: int) -> int:
        """Return the stored offset of a place in `data`."""
        return min(self.start + _moved(at, self._lines, self._stored_lines), self.end)

    def local(self, offset: int) -> int:
        """Return the place in `data` of a stored offset."""
        return _moved(offset - self.start, self._stored_lines, self._lines)

    def place(self, at: int) -> str:
        """Return the line number of a place in `data`, or its offset if it is far into a long line."""
        is_far = at > _USUAL_LINE // 4 and self.data.find(b"\n", at - _USUAL_LINE // 4, at) < 0
        return f"byte {self.stored(at)}" if is_far else str(self.content.line_at(self.stored(at)))


class Parsed(Generic[_T]):
    """A parse of the text's start, and of a limited number of small windows past it."""

    def __init__(self, plain: Plain, parse: Callable[[Plain], _T], first: _T | None = None) -> None:
        """`first` is the parse of `plain`, if that has been made."""
        self.first = first or parse(plain)
        self._plain, self._parse = plain, parse
        self._windows: dict[int, _T] = {}

    def holding(self, offset: int) -> _T | None:
        """Return a parse that holds `offset`, unless that would be too much work."""
        if offset < self._plain.end:
            return self.first
        cell = offset - offset % _WINDOW_BYTES
        if cell not in self._windows and len(self._windows) < _MOST_WINDOWS:
            reach = cell - _WINDOW_BYTES, cell + _WINDOW_BYTES + _USUAL_LINE
            self._windows[cell] = self._parse(Plain(self._plain.content, *reach))
        return self._windows.get(cell)


@once_per_content
def opening(content: Content) -> bytes:
    """Return the first lines, by which a kind can quickly say that the text is of another sort."""
    return Plain(content, 0, _OPENING_BYTES).data


def label(data: bytes, limit: int) -> str:
    """Return the visible words of `data` on one line, in at most `limit` bytes."""
    return shorten(decode(visible(b" ".join(data.split())[: 4 * limit])), limit)


@once_per_content
def has_line_numbers(content: Content) -> bool:
    lines = strip_escapes(content.read(0, _OPENING_BYTES)).split(b"\n", 60)[:-1]
    # `rg --heading` numbers its lines too, but parts them by file.
    return is_numbered(lines) and not {b"", b"\r", b"--"}.intersection(lines[5:-3])


def _line_starts(data: bytes) -> "array[int]":
    return array("L", accumulate((len(line) + 1 for line in data.split(b"\n")), initial=0))


def _moved(at: int, lines: "array[int] | None", other_lines: "array[int] | None") -> int:
    """A line's start stays its start. Any other place keeps its distance from the line's end."""
    if lines is None or other_lines is None:
        return at
    line = min(max(bisect_right(lines, at) - 1, 0), len(lines) - 2)
    start = other_lines[line]
    return start if at == lines[line] else max(other_lines[line + 1] - (lines[line + 1] - at), start)
