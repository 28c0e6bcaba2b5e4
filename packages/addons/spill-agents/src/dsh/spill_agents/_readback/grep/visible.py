"""The text of a block as a terminal shows it, with the way back to stored offsets."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from io import BytesIO

from dsh.spill_policy.text import ESCAPE

# `re` holds the GIL, so it gets a little at a time. Offsets are worked out only in the pieces that matter.
_PIECE = 16 * 1024
_LONGEST_ESCAPE = 4096
# A terminal in between turns CRLF into two returns and a newline.
_RETURN = re.compile(rb"\r(?=\r?\n)")
_BOM = b"\xef\xbb\xbf"


class Visible:
    """`data`, which is stored at offset `start`, without escapes, a BOM, or the returns that end lines."""

    def __init__(self, data: bytes, start: int) -> None:
        if start == 0 and data.startswith(_BOM):
            data, start = data[len(_BOM) :], len(_BOM)
        self._start = start
        self._layers = []
        for mark, hidden, cut in ((b"\x1b", ESCAPE, _between_escapes), (b"\r", _RETURN, _between_returns)):
            if mark in data:
                self._layers.append(_Without(data, hidden, cut))
                data = self._layers[-1].text
        self.text = data

    def stored(self, index: int) -> int:
        """Return the stored offset of `text[index]`."""
        for layer in reversed(self._layers):
            index = layer.to_source(index)
        return self._start + index

    def stored_end(self, index: int) -> int:
        """Return the stored offset just after `text[:index]`, which is before any escapes that follow."""
        return self.stored(index - 1) + 1 if index else self._start

    def index(self, offset: int) -> int:
        """Return where in `text` the first visible byte at or after a stored offset is."""
        index = max(offset - self._start, 0)
        for layer in self._layers:
            index = layer.from_source(index)
        return min(index, len(self.text))


class _Without:
    """`source` without what `hidden` matches. `cut` moves an offset on to one that is inside no match."""

    def __init__(self, source: bytes, hidden: re.Pattern[bytes], cut: Callable[[bytes, int], int]) -> None:
        self._source, self._hidden = source, hidden
        self._cuts, self._text_cuts = [0], [0]
        self._tables: dict[int, tuple[list[int], list[int]]] = {}
        text = BytesIO()
        while (start := self._cuts[-1]) < len(source):
            self._cuts.append(min(cut(source, start + _PIECE), len(source)))
            text.write(hidden.sub(b"", source[start : self._cuts[-1]]))
            self._text_cuts.append(text.tell())
        self.text = text.getvalue()

    def to_source(self, index: int) -> int:
        starts, text_starts = self._runs(bisect_right(self._text_cuts, index, hi=len(self._cuts) - 1) - 1)
        run = bisect_right(text_starts, index) - 1
        return starts[run] + index - text_starts[run]

    def from_source(self, index: int) -> int:
        piece = bisect_right(self._cuts, index, hi=len(self._cuts) - 1) - 1
        starts, text_starts = self._runs(piece)
        run = bisect_left(starts, index + 1) - 1
        run_end = text_starts[run + 1] if run + 1 < len(starts) else self._text_cuts[piece + 1]
        return min(text_starts[run] + index - starts[run], run_end)

    def _runs(self, piece: int) -> tuple[list[int], list[int]]:
        """Return where each run of kept bytes in a piece starts, in the source and in the text."""
        if piece not in self._tables:
            starts, text_starts = [self._cuts[piece]], [self._text_cuts[piece]]
            for match in self._hidden.finditer(self._source, starts[0], self._cuts[piece + 1]):
                text_starts.append(text_starts[-1] + match.start() - starts[-1])
                starts.append(match.end())
            self._tables[piece] = starts, text_starts
        return self._tables[piece]


def _between_escapes(data: bytes, offset: int) -> int:
    found = data.find(b"\x1b", offset, offset + _LONGEST_ESCAPE)
    if found < 0:
        return offset + _LONGEST_ESCAPE
    # Only the terminator of a title or link is an ESC that does not start a sequence.
    return found + 2 if data[found + 1 : found + 2] == b"\\" else found


def _between_returns(data: bytes, offset: int) -> int:
    found = data.find(b"\n", offset, offset + 2)
    return offset if found < 0 else found + 1
