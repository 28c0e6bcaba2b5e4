"""The passages that best answer a question, for read-back: the preview's ranking, with each line numbered."""

from collections.abc import Iterator
from dataclasses import replace
from typing import BinaryIO, NamedTuple

from dsh.spill_policy.preview import _wording
from dsh.spill_policy.preview._content import FileContent, TextContent
from dsh.spill_policy.preview._engine import recognise
from dsh.spill_policy.preview._layout import Layout
from dsh.spill_policy.preview._numbering import is_numbered
from dsh.spill_policy.preview._pieces import Note, Piece, Quote, Reading
from dsh.spill_policy.preview._relevance import Intent, Match, rank
from dsh.spill_policy.preview._returns import SplitAtReturns
from dsh.spill_policy.preview._view import Span, View
from dsh.spill_policy.text import encode

_NEIGHBOURS = 4


class Passages(NamedTuple):
    """One page of what `find_passages` found."""

    text: str
    """The passages in the text's order, with their line numbers or jq paths. Empty if there are none."""
    shown: int
    """Add this to `skip` for the next page."""
    more: bool
    """Whether there is a next page."""


def find_passages(source: str | BinaryIO, question: str, *, max_bytes: int = 4096, skip: int = 0) -> Passages:
    """Return the passages that best match a question in plain words, ranked as a preview ranks them.

    Args:
        source: A text, or a seekable file of UTF-8. A file is read in blocks, so memory stays flat.
        question: What to look for. Only its words count; it is never a pattern.
        max_bytes: The most UTF-8 bytes that the answer may take.
        skip: How many of the best passages to leave out.
    """
    content = TextContent(source) if isinstance(source, str) else FileContent(source)
    reading = recognise(content, max_bytes)[1] or Reading(content)
    matches = rank(reading, Intent(task=question), max_bytes)
    waiting = matches.best_first[max(skip, 0) :]
    layout = _NumberedLayout(_NumberedView(reading._view))
    room = max_bytes - len(encode(_wording.brackets([_wording.matches_shown(999, 999, reading.unit)])))
    taken: list[Match] = []
    shown = 0
    for match in waiting:
        if layout.add(match.piece, room):
            taken.append(match)
        # A piece that is too large for any page is passed over.
        elif taken:
            break
        shown += 1
    ranked = {match.piece for match in matches.best_first}
    for part in _surroundings(reading, [match.piece for match in taken]):
        # A match belongs to its own page.
        if part not in ranked:
            layout.add(replace(part, alone=False), room)
    units = {match.unit for match in taken}
    if units and (total := len(units | matches.good_units())) > len(units):
        layout.add(Note(_wording.matches_shown(len(units), total, reading.unit), content.size), max_bytes)
    return Passages(layout.text(), shown, shown < len(waiting))


def _surroundings(reading: Reading, pieces: list[Piece]) -> Iterator[Quote]:
    """Yield the parts of the passages that hold the quotes or stand next to them, the nearest first."""
    for quote in pieces:
        if isinstance(quote, Quote):
            offsets = (at for at in (quote.end, quote.start - 1) if 0 <= at < reading.content.size)
            parts = [part for at in offsets for part in reading.around(at) if isinstance(part, Quote)]
            yield from sorted(parts, key=lambda part: abs(part.start - quote.start))[:_NEIGHBOURS]


class _NumberedView(View):
    """Puts its number before each line, as `grep -n` does, and the offset before a part of a line."""

    def __init__(self, view: View) -> None:
        super().__init__(view.content)
        self._plain = view
        # A second number on each line would only confuse. The layout then labels each passage instead.
        has_numbers = is_numbered(self.content.read(0, 8192).split(b"\n"))
        self.numbers_lines = not has_numbers and not isinstance(self.content, SplitAtReturns)

    def show(self, start: int, end: int) -> Span:
        span = self._plain.show(start, end)
        if not self.numbers_lines:
            return span
        lines = span.text.removesuffix(b"\n").split(b"\n")
        labels = [b"%d:" % number for number in range(span.first_line, span.first_line + len(lines))]
        # The layout labels a line's later part, since it may go on from the part before.
        labels[0] *= span.opens
        text = b"\n".join(label + line for label, line in zip(labels, lines, strict=True))
        return span._replace(text=text + b"\n" * span.text.endswith(b"\n"))

    def between(self, above: Span, below: Span, max_bytes: int) -> None:
        return None


class _NumberedLayout(Layout):
    """The line numbers show where the gaps are, so a short rule is marker enough."""

    def _marker(self, above: Span, below: Span) -> str:
        assert isinstance(self._view, _NumberedView)
        cut = "" if above.closes else _wording.CUT + "\n"
        if below.start == below.end:
            return cut
        if isinstance(self._view.content, SplitAtReturns):
            return cut + _wording.part_of_line(1, below.start) + "\n"
        rule = _wording.RULE + "\n" if above.end else ""
        if not below.opens:
            return cut + rule + _wording.part_of_line(below.first_line, below.start)
        return cut + (rule if self._view.numbers_lines else _wording.from_line(below.first_line) + "\n")

    def text(self) -> str:
        return (
            self._quotes(b"").decode().removesuffix("\n")
            + "\n" * (len(self._spans) > 2)
            + self._note_text().decode()
        )
