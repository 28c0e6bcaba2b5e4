"""How stored bytes become text, for previews and read-back alike.

Lines end at `\\n` only and count from 1, as in `grep -n` and `sed`. Offsets count stored bytes.
A byte that is not UTF-8 shows as `\\xNN`, so it takes four bytes of a budget.

Visible text is what a terminal would show. These are hidden: escape sequences, control characters, byte order
marks, and the character before a backspace. Tabs stay. So do separators, such as a form feed or a return
inside a line, until a line is shown alone: a search must not join the words on either side of one.
"""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from itertools import accumulate, islice, repeat
from typing import NamedTuple

__all__ = [
    "ESCAPE",
    "HIDDEN_STARTS",
    "LineIndex",
    "Mark",
    "char_start",
    "clip_head",
    "clip_tail",
    "decode",
    "encode",
    "mask_hidden",
    "split_lines",
    "strip_escapes",
    "strip_hidden",
    "visible",
]

ESCAPE = re.compile(
    rb"\x1b(?:\[[0-?]{0,128}+[ -/]{0,8}+[@-~]|[\]P_][^\x07\x1b\n]{0,2048}+(?:\x07|\x1b\\)|[ -/]{0,8}+[0-~])"
)
"""Matches one terminal escape sequence. A match never holds a newline and is under 4,096 bytes."""

# `in` finds a number in bytes several times faster than it finds a string.
_BACKSPACE, _NEWLINE, _RETURN, _ESC = b"\b\n\r\x1b"
_SEPARATORS, _NEXT_LINE = b"\n\v\f\r\x1c\x1d\x1e\x1f", "\x85"
_CONTROLS = bytes(set(range(32)) - set(b"\b\t" + _SEPARATORS)) + b"\x7f"
_CONTROLS_TO_NUL = bytes.maketrans(_CONTROLS, bytes(len(_CONTROLS)))
# The C1 control characters other than `_NEXT_LINE`, and the byte order mark, in UTF-8.
_WIDE_CONTROLS = re.compile(rb"\xc2[\x80-\x84\x86-\x9f]|\xef\xbb\xbf")
# The lookbehind tries each run once, so the cost stays linear.
_FINAL_RETURNS = re.compile(rb"\r(?<![\r\0]\r)[\r\0]*+(?=\n)|\0(?<![\r\0]\0)[\r\0]*+(?=\n)")
_COLOUR = re.compile(rb"\x1b\[[0-9;]{0,32}[mK]")
_MANY_LINES, _FEW_COLOURS = 4096, 8

HIDDEN_STARTS = _CONTROLS + b"\b\r\xc2\xef"
"""Text that holds none of these bytes has nothing hidden."""


def encode(text: str) -> bytes:
    """Return the bytes that a store keeps for `text`."""
    return text.encode(errors="backslashreplace")


def decode(data: bytes) -> str:
    """Return `data` as it is shown. The result always encodes as strict UTF-8."""
    return data.decode(errors="backslashreplace")


def split_lines(data: bytes) -> list[bytes]:
    """Return the lines of `data` without their `\\n`. A last line need not have one."""
    lines = data.split(b"\n")
    if not lines[-1]:
        lines.pop()
    return lines


def strip_escapes(data: bytes) -> bytes:
    """Return `data` without terminal escape sequences. Line numbers do not change."""
    return ESCAPE.sub(b"", data) if _ESC in data else data


def visible(line: bytes) -> bytes:
    """Return the visible text of one line, as valid UTF-8. Separators go too, so cut off redraws first."""
    text = strip_hidden(line).translate(None, _SEPARATORS)
    return text if text.isascii() else decode(text).replace(_NEXT_LINE, "").encode()


def strip_hidden(data: bytes) -> bytes:
    """Return the visible bytes of any number of lines. Separators stay, except returns that end a line."""
    if _BACKSPACE in data:
        return mask_hidden(data).replace(b"\0", b"")
    text = data if data.isascii() else _WIDE_CONTROLS.sub(_nuls, data)
    text = ((len(text) > _MANY_LINES and _without_colours(text)) or strip_escapes(text)).translate(
        None, _CONTROLS
    )
    if _RETURN not in text or _NEWLINE not in text:
        return text
    text = text.replace(b"\r\n", b"\n")
    return _FINAL_RETURNS.sub(b"", text) if b"\r\n" in text else text


def mask_hidden(data: bytes) -> bytes:
    """Return `data` with a NUL for each byte that `strip_hidden` drops, to map offsets between the two."""
    masked = ESCAPE.sub(_nuls, _WIDE_CONTROLS.sub(_nuls, data)).translate(_CONTROLS_TO_NUL)
    if b"\b" in masked:
        masked = b"\n".join(map(_apply_backspaces, masked.split(b"\n")))
    return _FINAL_RETURNS.sub(_nuls, masked) if b"\r" in masked else masked


def _without_colours(data: bytes) -> bytes | None:
    """Put a NUL in place of each escape sequence, if all are a few kinds of colour code. Else return `None`.

    A log repeats the same few codes, and `replace` is several times faster than a regular expression.
    """
    for _ in range(_FEW_COLOURS):
        if (at := data.find(_ESC)) < 0:
            return data
        if not (code := _COLOUR.match(data, at)):
            break
        data = data.replace(code[0], b"\0")
    return None


def _nuls(match: re.Match[bytes]) -> bytes:
    return bytes(len(match[0]))


def _apply_backspaces(line: bytes) -> bytes:
    """Mask each backspace in a line, and the character that it erases."""
    if b"\b" not in line:
        return line
    characters = list(line.decode(errors="surrogateescape"))
    shown: list[int] = []
    unerasable = f"\0{_SEPARATORS.decode()}{_NEXT_LINE}"
    for at, character in enumerate(characters):
        if character == "\b":
            characters[at] = "\0"
            if shown:
                erased = shown.pop()
                characters[erased] = "\0" * len(characters[erased].encode(errors="surrogateescape"))
        elif character not in unerasable:
            shown.append(at)
    return "".join(characters).encode(errors="surrogateescape")


def char_start(data: bytes, offset: int) -> int:
    """Return `offset`, moved back to the start of the character if it falls inside one."""
    if offset < len(data) and data[offset] & 0xC0 == 0x80:
        for start in range(offset - 1, max(offset - 4, -1), -1):
            if start + _char_size(data, start) > offset:
                return start
    return offset


def clip_head(data: bytes, limit: int) -> bytes:
    """Return the longest start of `data` that splits no character and shows in `limit` bytes.

    If `data` is itself cut from something longer, pass three bytes more than `limit`.
    """

    def head(size: int) -> bytes:
        return data[: char_start(data, size)]

    most = max(min(limit, len(data)), 0)
    if most and _shown_size(head(most)) > limit:
        most = bisect_right(range(most), limit, key=lambda size: _shown_size(head(size))) - 1
    return head(most)


def clip_tail(data: bytes, limit: int) -> bytes:
    """Return the longest end of `data` that splits no character and shows in `limit` bytes.

    If `data` is itself cut from something longer, pass three bytes more than `limit`.
    """

    def tail(offset: int) -> bytes:
        start = char_start(data, offset)
        return data[offset if start == offset else start + _char_size(data, start) :]

    if limit <= 0:
        return b""
    first = max(len(data) - limit, 0)
    if _shown_size(tail(first)) > limit:
        first = bisect_left(range(len(data)), True, first, key=lambda at: _shown_size(tail(at)) <= limit)
    return tail(first)


def _char_size(data: bytes, start: int) -> int:
    """Return the size of the character at `start`: 1 if no valid one begins there."""
    return len(data[start : start + 4].decode(errors="surrogateescape")[0].encode(errors="surrogateescape"))


def _shown_size(data: bytes) -> int:
    return len(decode(data).encode())


class Mark(NamedTuple):
    """The start of a block in a `LineIndex`."""

    block: int
    """The block's number, from 0."""
    offset: int
    line: int
    """The number of the line that holds `offset`."""


def _count_newlines(data: bytes, start: int, end: int) -> int:
    # `count` looks at every byte. `replace` jumps between newlines, which is faster unless lines are short.
    block = data[start:end]
    if block.count(b"\n", 0, 2048) > 2048 // 48:
        return block.count(b"\n")
    return len(block) - len(block.replace(b"\n", b""))


class LineIndex:
    """The line number at the start of each block of a text, so that finding a line reads only one block.

    It holds no text and does no I/O. One thread may add to it while others look things up.

    Args:
        count_newlines: Counts the newlines in `data[start:end]`, for a caller that has a faster way.
    """

    def __init__(self, count_newlines: Callable[[bytes, int, int], int] = _count_newlines) -> None:
        self._count_newlines = count_newlines
        self._offsets = array("Q", [0])
        self._lines = array("Q", [1])

    @property
    def end(self) -> Mark:
        """Where the next block will start. Its `offset` is the size of what has been added."""
        return self._mark(len(self._offsets) - 1)

    def add(self, data: bytes, start: int = 0, end: int | None = None, *, block_size: int = 0) -> None:
        """Add `data[start:end]` as the text's next block, or as several of `block_size` bytes."""
        end = len(data) if end is None else end
        if start < end:
            starts = range(start, end, block_size or end - start)
            ends = [*starts[1:], end]
            counts = map(self._count_newlines, repeat(data), starts, ends)
            shift = self._offsets[-1] - start
            # Lookups go by the length of `_offsets`, so it grows last.
            self._lines.extend(islice(accumulate(counts, initial=self._lines[-1]), 1, None))
            self._offsets.extend([offset + shift for offset in ends])

    def before_offset(self, offset: int) -> Mark:
        """Return the start of the block that holds `offset`, or `end` if none does."""
        return self._mark(bisect_right(self._offsets, offset) - 1)

    def before_line(self, line: int) -> Mark:
        """Return the start of the block that holds the newline before `line`, or `end` if none does."""
        return self._mark(max(bisect_left(self._lines, line, hi=len(self._offsets)) - 1, 0))

    def _mark(self, block: int) -> Mark:
        return Mark(block, self._offsets[block], self._lines[block])
