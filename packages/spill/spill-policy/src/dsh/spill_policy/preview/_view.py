"""How a range of stored bytes reads in a preview.

Most kinds show the bytes as they are. The log kind has a view of its own, which shows what a terminal would.
"""

from typing import NamedTuple

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.text import decode, strip_escapes


class Span(NamedTuple):
    """A range of stored bytes, ready to show."""

    start: int
    end: int
    text: bytes
    """Valid UTF-8."""
    stored: int
    """How many of the stored bytes `text` stands for."""
    first_line: int
    last_line: int
    opens: bool
    closes: bool
    """Whether it holds the start of its first line, and the end of its last."""


class View:
    """Shows the stored bytes, without escape codes unless `verbatim`."""

    def __init__(self, content: Content, *, verbatim: bool = False) -> None:
        self.content = content
        self._verbatim = verbatim

    def show(self, start: int, end: int) -> Span:
        """Return a range that is not empty."""
        content = self.content
        data = content.read(start, end - start)
        text = data if self._verbatim else strip_escapes(data)
        first = content.line_at(start)
        return Span(
            start,
            end,
            text if text.isascii() else decode(text).encode(),
            len(data),
            first,
            first + data.count(b"\n", 0, -1),
            content.starts_line(start),
            data.endswith(b"\n") or end == content.size,
        )

    def between(self, above: Span, below: Span, max_bytes: int) -> tuple[bytes, int] | None:
        """Return the text of a gap and its stored size, if showing it takes no more than `max_bytes`."""
        if below.start - above.end > max_bytes:
            return None
        span = self.show(above.end, below.start)
        return (span.text, span.stored) if len(span.text) <= max_bytes else None

    def remark(self, above: Span, below: Span) -> str:
        """Return what follows the marker of a gap."""
        return ""
