"""Source code: an outline of its definitions, and for an intent the functions that match, quoted exactly.

`definitions` finds the classes and functions, `stretch` splits them into parts, and `outline` lists them.
"""

import re
from collections.abc import Sequence

from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._kinds.source.definitions import without_comments
from dsh.spill_policy.preview._kinds.source.outline import outline
from dsh.spill_policy.preview._kinds.source.stretch import Stretch
from dsh.spill_policy.preview._numbering import is_numbered, without_numbers
from dsh.spill_policy.preview._pieces import Piece, Quote, Reading

# A file up to this size is read closely from end to end. Of a larger one, the start is, and then a few
# windows around the intent's hits.
_WHOLE_BYTES, _WHOLE_LINES = 512 * 1024, 16_000
_START_BYTES = 128 * 1024
_WINDOW_BYTES = 8 * 1024
_MOST_WINDOWS = 24
_END_LINE_BYTES = 160

_SAMPLE_BYTES = 16 * 1024
_SAMPLE_LINES = 200
_CODE = re.compile(rb"[;{}()\[\],:]$|\w\(| [:+|-]?= |^\s*(?:#\w|@|import |from |return|end$|use |package )")
_SENTENCE = re.compile(rb"\s*(?:[-*>] )?[A-Za-z][a-z']*(?:[,.]? [A-Za-z`][\w'`-]*){6}")


class SourceKind:
    name = "source"

    def read(self, content: Content, max_bytes: int, /) -> Reading | None:
        sample = content.read(0, _SAMPLE_BYTES).split(b"\n")
        numbered = is_numbered(sample)
        if not _looks_like_code(without_numbers(sample) if numbered else sample):
            return None
        is_small = content.size <= _WHOLE_BYTES and content.line_count <= _WHOLE_LINES
        end = content.size if is_small else min(_START_BYTES, content.line_start(_WHOLE_LINES // 4))
        stretch = _stretch(content, 0, end, numbered)
        return _SourceReading(content, stretch, max_bytes) if stretch.definitions else None


def _looks_like_code(lines: list[bytes]) -> bool:
    """A manual can quote much code, so count the fences and the sentences outside comments too."""
    code = [line[:200] for line in without_comments(lines) if line][:_SAMPLE_LINES]
    statements = sum(_CODE.search(line) is not None for line in code)
    sentences = sum(_SENTENCE.match(line) is not None for line in code)
    fences = sum(line.startswith(b"```") for line in code[2:-2])
    return not fences and statements * 3 >= len(code) and sentences * 12 <= len(code)


def _stretch(content: Content, start: int, end: int, numbered: bool) -> Stretch:
    """Read the whole lines within a range."""
    data = content.read(start, end - start)
    first = data.find(b"\n") + 1 if start else 0
    last = len(data) if end >= content.size else data.rfind(b"\n") + 1
    return Stretch(start + first, data[first:last], numbered)


class _SourceReading(Reading):
    unit = "function"

    def __init__(self, content: Content, start: Stretch, max_bytes: int) -> None:
        super().__init__(content, outline(start, max_bytes, is_whole=start.holds(content.size - 1)))
        self._start = start
        self._windows: dict[int, Stretch] = {}

    def ends(self, max_bytes: int) -> Sequence[Quote]:
        # Half a line of code is of no use, so the ends are whole lines, unless those are long.
        content, (head, tail) = self.content, super().ends(max_bytes)
        end = content.line_start(max(content.line_at(head.end), 2))
        start = content.line_start(min(content.line_at(tail.start - 1) + 1, content.line_count))
        return [
            Quote(0, end) if abs(end - head.end) <= _END_LINE_BYTES else head,
            Quote(start, content.size) if abs(start - tail.start) <= _END_LINE_BYTES else tail,
        ]

    def around(self, offset: int) -> Sequence[Piece]:
        stretch, window = self._start, offset - offset % _WINDOW_BYTES
        if not stretch.holds(offset):
            if window not in self._windows and len(self._windows) < _MOST_WINDOWS:
                reach = window - _WINDOW_BYTES, window + _WINDOW_BYTES * 3 // 2
                self._windows[window] = _stretch(self.content, *reach, stretch.numbered)
            stretch = self._windows.get(window, stretch)
        return (stretch.holds(offset) and stretch.around(offset)) or super().around(offset)
