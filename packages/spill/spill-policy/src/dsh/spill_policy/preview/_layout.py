"""A preview as it is being put together: the pieces so far, their exact size, and their text.

Quotes stand in the text's order, with a marker in each gap. Notes stand after the first marker.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import pairwise

from dsh.spill_policy.preview import _wording
from dsh.spill_policy.preview._pieces import Note, Piece, Quote
from dsh.spill_policy.preview._returns import SplitAtReturns
from dsh.spill_policy.preview._view import Span, View
from dsh.spill_policy.text import encode

# A quote that closes a gap saves its marker, which is never longer than this.
_MOST_SAVED = 100
# A quote that adds less than this to the markers has opened no new gap.
_LEAST_MARKER = 16
_SHORTER_COUNTS = {1, *(10**power - 1 for power in range(12))}


class Layout:
    def __init__(self, view: View, already_shown: int = 0) -> None:
        """The first `already_shown` bytes count as shown, and are left out of the text."""
        content = view.content
        before = content.line_at(already_shown - 1) if already_shown else 0
        after = content.line_count + 1
        self._view = view
        self.already_shown = already_shown
        # An empty span at each end, so that every gap lies between two spans.
        self._spans = [
            Span(0, already_shown, b"", already_shown, 0, before, True, content.starts_line(already_shown)),
            Span(content.size, content.size, b"", 0, after, after, True, True),
        ]
        self._ends = [already_shown, content.size]
        self._links: dict[tuple[int, int], tuple[bytes, int | None]] = {}
        self._notes: dict[Note, list[Note]] = {}
        """Each note that is shown, with the notes directly under it."""
        self.size = len(self._link(*self._spans)[0])
        """The size of `text()`, or a little more."""

    def add(self, piece: Piece, limit: int) -> bool:
        """Add a piece and whatever it stands under, unless the size would then be over `limit`."""
        size, undo = self.size, list[Callable[[], object]]()
        if self._add(piece, limit, undo) and self.size <= limit:
            return True
        for step in reversed(undo):
            step()
        self.size = size
        return False

    def text(self) -> str:
        return self._quotes(self._note_text()).decode()

    def stored_bytes(self) -> int:
        """Return how many stored bytes are shown in place."""
        return self._spans[0].stored + sum(
            below.stored + (self._link(above, below)[1] or 0) for above, below in pairwise(self._spans)
        )

    def _quotes(self, notes: bytes) -> bytes:
        """Return the quotes and markers, with `notes` after the first marker, or else at the start."""
        parts = []
        for above, below in pairwise(self._spans) if len(self._spans) > 2 else ():
            link, stored = self._link(above, below)
            parts.append(link)
            if stored is None:
                parts.append(notes)
                notes = b""
            parts.append(below.text)
        return notes + b"".join(parts)

    def _note_text(self) -> bytes:
        return encode("".join(_wording.brackets(self._lines(note)) for note in self._blocks()))

    def _add(self, piece: Piece, limit: int, undo: list[Callable[[], object]]) -> bool:
        if piece.under is not None and not self._add(piece.under, limit, undo):
            return False
        if isinstance(piece, Note):
            self._add_note(piece, undo)
            return True
        return self._add_quote(piece, limit, undo)

    def _add_quote(self, quote: Quote, limit: int, undo: list[Callable[[], object]]) -> bool:
        """Add the parts of a quote that are not shown yet."""
        start, end = max(quote.start, self._ends[0]), min(quote.end, self._ends[-1])
        # No text shrinks so much when it is shown, and reading it would cost memory.
        if end - start > 64 * limit:
            return False
        while start < end:
            at = bisect_right(self._ends, start, hi=len(self._ends) - 1)
            above, below = self._spans[at - 1], self._spans[at]
            if start < below.start:
                span = self._view.show(start, min(end, below.start))
                if self.size + len(span.text) > limit + _MOST_SAVED:
                    return False
                links = len(self._link(above, span)[0]) + len(self._link(span, below)[0])
                links -= len(self._link(above, below)[0])
                if links >= _LEAST_MARKER and not quote.alone:
                    return False
                self._insert(at, span, undo)
                self.size += len(span.text) + links
            start = below.end
        return True

    def _insert(self, at: int, span: Span, undo: list[Callable[[], object]]) -> None:
        self._spans.insert(at, span)
        self._ends.insert(at, span.end)
        undo.append(lambda: (self._spans.pop(at), self._ends.pop(at)))

    def _add_note(self, note: Note, undo: list[Callable[[], object]]) -> None:
        if note in self._notes:
            return
        self._notes[note] = []
        undo.append(lambda: self._notes.pop(note))
        self.size += _line_size(note.text) + (_line_size(self._unlisted(note)) if note.total else 0)
        if isinstance(note.under, Note):
            siblings = self._notes[note.under]
            siblings.append(note)
            undo.append(siblings.pop)
            # The count of those left out gets shorter as it passes a power of ten, and goes at none.
            if (left := note.under.total - len(siblings)) in _SHORTER_COUNTS:
                self.size += _line_size(self._unlisted(note.under))
                self.size -= _line_size(_wording.more(left + 1, note.under.noun))
        else:
            self.size += len("[]")

    def _unlisted(self, note: Note) -> str:
        count = note.total - len(self._notes[note])
        return _wording.more(count, note.noun) if count > 0 else ""

    def _link(self, above: Span, below: Span) -> tuple[bytes, int | None]:
        """Return what stands between two spans, and how many stored bytes it shows: `None` for a marker."""
        if above.end == below.start:
            return b"", 0
        key = above.end, below.start
        if key not in self._links:
            marker = self._marker(above, below)
            text = self._view.between(above, below, len(marker.strip()))
            self._links[key] = text or (marker.encode(), None)
        return self._links[key]

    def _marker(self, above: Span, below: Span) -> str:
        content, offsets = self._view.content, (above.end, below.start)
        if isinstance(content, SplitAtReturns):
            gap = _wording.gap(1, 1, offsets)
        elif above.closes and below.opens and above.last_line + 1 < below.first_line:
            gap = _wording.gap(above.last_line + 1, below.first_line - 1)
        else:
            # A span opens its line after a redraw too, so only the content knows the gap's last line.
            gap = _wording.gap(above.last_line + above.closes, content.line_at(below.start - 1), offsets)
        return ("" if above.closes else "\n") + gap + self._view.remark(above, below) + "\n"

    def _blocks(self) -> list[Note]:
        outermost = (note for note in self._notes if not isinstance(note.under, Note))
        return sorted(outermost, key=lambda note: note.start)

    def _lines(self, note: Note) -> Iterator[str]:
        yield note.text
        for inner in sorted(self._notes[note], key=lambda inner: inner.start):
            yield from self._lines(inner)
        yield self._unlisted(note)


def _line_size(text: str) -> int:
    return len(encode(text)) + len("\n") if text else 0
