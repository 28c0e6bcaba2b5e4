"""The passages that best answer a question, for read-back: the preview's ranking, with each line numbered."""

from typing import BinaryIO, NamedTuple

from dsh.spill_policy.preview import _wording
from dsh.spill_policy.preview._content import FileContent, TextContent
from dsh.spill_policy.preview._engine import recognise
from dsh.spill_policy.preview._layout import Layout
from dsh.spill_policy.preview._pieces import Note, Reading
from dsh.spill_policy.preview._relevance import Intent, rank
from dsh.spill_policy.preview._returns import SplitAtReturns
from dsh.spill_policy.preview._view import Span, View
from dsh.spill_policy.text import encode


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
    units, shown = set(), 0
    for match in waiting:
        if layout.add(match.piece, room):
            units.add(match.unit)
        # A piece that is too large for any page is passed over.
        elif units:
            break
        shown += 1
    if units and (total := len(units | matches.good_units())) > len(units):
        layout.add(Note(_wording.matches_shown(len(units), total, reading.unit), content.size), max_bytes)
    return Passages(layout.text(), shown, shown < len(waiting))


class _NumberedView(View):
    """Puts its number before each line, as `grep -n` does, and the offset before a part of a line."""

    def __init__(self, view: View) -> None:
        super().__init__(view.content)
        self._plain = view

    def show(self, start: int, end: int) -> Span:
        span = self._plain.show(start, end)
        lines = span.text.removesuffix(b"\n").split(b"\n")
        if isinstance(self.content, SplitAtReturns):
            return span._replace(opens=False)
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
        is_first, is_last = not above.end, below.start == below.end
        opening = "" if above.closes else _wording.CUT + "\n"
        rule = "" if is_first or is_last else _wording.RULE + "\n"
        line = 1 if isinstance(self._view.content, SplitAtReturns) else below.first_line
        return opening + rule + ("" if below.opens else _wording.part_of_line(line, below.start))

    def text(self) -> str:
        return (
            self._quotes(b"").decode().removesuffix("\n")
            + "\n" * (len(self._spans) > 2)
            + self._note_text().decode()
        )
