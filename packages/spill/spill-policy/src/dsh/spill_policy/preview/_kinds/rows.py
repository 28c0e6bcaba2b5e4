"""Whole stored lines, for the forms whose lines are records."""

from collections.abc import Iterator

from dsh.spill_policy.preview._content import Content

MAX_COUNTED = 64 * 2**20
"""Larger content is not counted in Python, line by line."""

MAX_RECORD = 256 * 1024
"""A longer line is not parsed."""

_USUAL_LINE = 4096


def rows(content: Content) -> Iterator[bytes]:
    """Yield each line without its newline. One over `MAX_RECORD` may lose its middle, but stays over."""
    rest = b""
    for block in content.blocks():
        *lines, rest = (rest[: MAX_RECORD + 1] + block).split(b"\n")
        yield from lines
    if rest:
        yield rest


def whole_rows(content: Content, start: int, end: int) -> tuple[int, bytes]:
    """Widen a range to whole lines, and return its start and its bytes, or raise `ValueError`."""
    for reach in (_USUAL_LINE, MAX_RECORD):
        low = max(start - reach, 0)
        data = content.read(low, end + reach - low) + b"\n" * (end + reach >= content.size)
        first, last = data.rfind(b"\n", 0, start - low) + 1, data.find(b"\n", min(end, content.size) - low)
        if (first or not low) and last >= 0:
            return low + first, data[first:last]
    raise ValueError("a line is too long")
