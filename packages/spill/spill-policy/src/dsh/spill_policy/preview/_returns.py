"""Text whose lines end with a carriage return alone.

It is stored as one line, and every marker says so. Kinds read it with a newline in place of each return, so
it gets the same pieces as the usual form of the file.
"""

import re

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.text import strip_escapes

_SAMPLE_BYTES = 8192
_FEW_STATES = 4
_NOT_LETTERS = re.compile(rb"[^A-Za-z\r]+")


class SplitAtReturns(Content):
    def __init__(self, content: Content) -> None:
        super().__init__()
        self._content = content

    def _load(self, number: int) -> bytes:
        return self._content._load(number).replace(b"\r", b"\n")


def ends_lines_with_returns(content: Content) -> bool:
    """Tell such text from a progress bar, which starts with a return or keeps repeating its words."""
    if content.line_count > 1:
        return False
    sample = strip_escapes(content.read(0, _SAMPLE_BYTES))
    if sample.startswith(b"\r") or sample.count(b"\r") <= _FEW_STATES:
        return False
    has_cells = min(sample.count(mark) for mark in (b"\r", max(b",", b"\t", b";", key=sample.count)))
    words = set(_NOT_LETTERS.sub(b"", sample).split(b"\r"))
    return len(words) > _FEW_STATES or (has_cells == sample.count(b"\r") and b"%" not in sample)
