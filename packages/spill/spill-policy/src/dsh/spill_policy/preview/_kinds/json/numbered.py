"""JSON as a tool that reads files shows it, with a number before each line.

The numbers are turned into spaces, which JSON ignores, so every offset stays as it is stored.
"""

import re

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._kinds.plain import has_line_numbers, opening
from dsh.spill_policy.preview._numbering import without_numbers

_BLOCK = 128 * 1024
_MARGIN = 32  # longer than any line number, so one that crosses a block's edge is seen whole
_OPENS_EARLY = re.compile(rb"(?:.*\n){0,3}?[\[{]")


def without_line_numbers(content: Content) -> Content:
    """Return the content with its line numbers blanked, if it has some and may be JSON."""
    return (
        _Blanked(content) if has_line_numbers(content) and _OPENS_EARLY.match(opening(content)) else content
    )


class _Blanked(Content):
    def __init__(self, content: Content) -> None:
        super().__init__()
        self._content = content

    def _load(self, number: int) -> bytes:
        before = _MARGIN if number else 0
        lines = self._content.read(number * _BLOCK - before, before + _BLOCK + _MARGIN).split(b"\n")
        first, *others = without_numbers(lines)
        # The spaces go before the newline, so a value that opened a line still does.
        rest = ((b"\n" + bare).rjust(len(line) + 1) for line, bare in zip(lines[1:], others, strict=True))
        return (first.rjust(len(lines[0])) + b"".join(rest))[before : before + _BLOCK]
