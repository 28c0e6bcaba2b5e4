"""The visible text of a block, with the way back to stored offsets.

The text is rewritten a piece at a time. Offsets are worked out only in the pieces that are asked about.
"""

import re
from abc import ABC, abstractmethod
from bisect import bisect_right

import stringzilla  # type: ignore[import-not-found]

from dsh.spill_policy.text import ESCAPE, HIDDEN_STARTS, char_start, mask_hidden, strip_hidden

# `re` holds the GIL, so it gets a little at a time.
_PIECE = 16 * 1024
_LONGEST_ESCAPE = 4096
_SHOWN_RUN = re.compile(rb"[^\0]+")
# A place between two characters that are both sure to be shown, unless they are inside an escape sequence.
_PLAIN_PAIR = re.compile(rb"(?<=[^\0-\x1f\x7f])(?=[^\0-\x1f\x7f-\xbf][^\0-\x1f\x7f]{4})")

Runs = tuple[list[int], list[int]]
"""Where each run of a piece starts in the source, and in the text. Offsets within a run move together."""


class Rewritten(ABC):
    """A `text` that is made from a source, and maps offsets both ways."""

    def __init__(self, source: bytes) -> None:
        self._source = source
        self._cuts, self._text_cuts = [0], [0]
        self._tables: dict[int, Runs] = {}
        pieces = []
        while (start := self._cuts[-1]) < len(source):
            self._cuts.append(self._cut(start + _PIECE) if start + _PIECE < len(source) else len(source))
            pieces.append(self._rewrite(source[start : self._cuts[-1]]))
            self._text_cuts.append(self._text_cuts[-1] + len(pieces[-1]))
        self.text = b"".join(pieces)

    @abstractmethod
    def _cut(self, offset: int) -> int:
        """Return a place in the source, at `offset` or soon after, where it can be cut in two."""

    @abstractmethod
    def _rewrite(self, piece: bytes) -> bytes: ...

    @abstractmethod
    def _runs(self, piece: bytes) -> Runs:
        """Return the runs of a piece. The first starts at 0 on both sides."""

    def to_source(self, index: int) -> int:
        if index >= len(self.text):
            return len(self._source)
        piece = bisect_right(self._text_cuts, index) - 1
        starts, text_starts = self._table(piece)
        index -= self._text_cuts[piece]
        run = bisect_right(text_starts, index) - 1
        return self._cuts[piece] + starts[run] + index - text_starts[run]

    def from_source(self, offset: int) -> int:
        if offset >= len(self._source):
            return len(self.text)
        piece = bisect_right(self._cuts, offset) - 1
        starts, text_starts = self._table(piece)
        offset -= self._cuts[piece]
        run = bisect_right(starts, offset) - 1
        base, end = self._text_cuts[piece : piece + 2]
        run_end = base + text_starts[run + 1] if run + 1 < len(starts) else end
        return min(base + text_starts[run] + offset - starts[run], run_end)

    def _table(self, piece: int) -> Runs:
        if piece not in self._tables:
            self._tables[piece] = self._runs(self._source[self._cuts[piece] : self._cuts[piece + 1]])
        return self._tables[piece]


class _WithoutHidden(Rewritten):
    def _cut(self, offset: int) -> int:
        source, limit = self._source, offset + _LONGEST_ESCAPE
        if (newline := source.find(b"\n", offset, limit)) >= 0:
            return newline + 1
        pair = _PLAIN_PAIR.search(source, offset, limit)
        cut = pair.start() if pair else max(char_start(source, min(limit, len(source))), offset)
        opening = source.rfind(b"\x1b", max(cut - _LONGEST_ESCAPE, 0), cut)
        escape = ESCAPE.match(source, opening) if opening >= 0 else None
        return max(cut, escape.end()) if escape else cut

    def _rewrite(self, piece: bytes) -> bytes:
        return strip_hidden(piece)

    def _runs(self, piece: bytes) -> Runs:
        starts, text_starts, shown = [0], [0], 0
        for run in _SHOWN_RUN.finditer(mask_hidden(piece)):
            starts.append(run.start())
            text_starts.append(shown)
            shown += run.end() - run.start()
        return starts, text_starts


class Visible:
    """The visible `text` of `data`, which is stored at offset `start`."""

    def __init__(self, data: bytes, start: int) -> None:
        self._start = start
        self._shown = _WithoutHidden(data) if stringzilla.find_first_of(data, HIDDEN_STARTS) >= 0 else None
        self.text = self._shown.text if self._shown else data

    def stored(self, index: int) -> int:
        """Return the stored offset of `text[index]`."""
        return self._start + (self._shown.to_source(index) if self._shown else index)

    def stored_end(self, index: int) -> int:
        """Return the stored offset just after `text[:index]`, which is before any escapes that follow."""
        return self.stored(index - 1) + 1 if index else self._start

    def index(self, offset: int) -> int:
        """Return where in `text` the first visible byte at or after a stored offset is."""
        offset = max(offset - self._start, 0)
        return self._shown.from_source(offset) if self._shown else min(offset, len(self.text))
