"""The lines of the whole content, for the forms that must count them one by one."""

from collections.abc import Iterator

from dsh.spill_policy._preview.content import Content

MAX_COUNTED = 64 * 2**20
"""Larger content is not counted in Python, line by line."""

_MAX_LINE = 2**20


def rows(content: Content) -> Iterator[bytes]:
    """Yield each line without its newline. Raise `ValueError` at one that is too long to hold."""
    rest = b""
    for block in content.blocks():
        *lines, rest = (rest + block).split(b"\n")
        yield from lines
        if len(rest) > _MAX_LINE:
            raise ValueError("a line is too long")
    if rest:
        yield rest
