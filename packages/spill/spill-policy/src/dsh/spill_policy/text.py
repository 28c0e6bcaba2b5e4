"""How stored bytes become text, for previews and read-back alike.

Lines end at `\\n` only and count from 1, as in `grep -n` and `sed`. Offsets count stored bytes.
A byte that is not UTF-8 shows as `\\xNN`, so it takes four bytes of a budget.
"""

import re
from bisect import bisect_left, bisect_right

__all__ = [
    "ESCAPE",
    "char_start",
    "clip_head",
    "clip_tail",
    "decode",
    "encode",
    "split_lines",
    "strip_escapes",
]

ESCAPE = re.compile(
    rb"\x1b(?:\[[0-?]{0,128}+[ -/]{0,8}+[@-~]|[\]P_][^\x07\x1b\n]{0,2048}+(?:\x07|\x1b\\)|[ -/]{0,8}+[0-~])"
)
"""Matches one terminal escape sequence. A match never holds a newline and is under 4,096 bytes."""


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
    return ESCAPE.sub(b"", data) if b"\x1b" in data else data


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
