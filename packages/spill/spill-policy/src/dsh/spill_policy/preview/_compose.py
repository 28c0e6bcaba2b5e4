"""Chooses which of a reading's pieces fit a budget. Every kind goes through here.

A little of the head and the tail goes in first, then the pieces in the order offered. Whatever room they
leave goes back to the head and the tail.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dsh.spill_policy.preview import _wording
from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._layout import Layout
from dsh.spill_policy.preview._pieces import Piece, Quote, Reading
from dsh.spill_policy.preview._view import View
from dsh.spill_policy.text import decode, encode

# The bytes that the head and the tail get together, however many pieces there are.
_LEAST_ENDS = 120
# Once the room is nearly used up, this many pieces in a row that do not fit end the search for one that does.
_NEARLY_FULL = 80
_MOST_MISSES = 100
_MOST_PIECES = 100_000


class Preview(NamedTuple):
    text: str
    shown_bytes: int | None
    """How many stored bytes the text stands for; `None` if that cannot be known."""
    kind: str = "text"


EMPTY = Preview("", 0)


def compose(reading: Reading, budget: int) -> Preview:
    """Return the reading's best preview within `budget` bytes, or head-tail if not even its ends fit."""
    layout = Layout(reading._view)
    least = reading.ends(_LEAST_ENDS)
    if not all(layout.add(quote, budget) for quote in least):
        return head_tail(reading.content, budget)
    chosen = _fill(layout, reading.pieces(), budget)
    layout = _with_longer_ends(reading, chosen, least, budget) or layout
    return Preview(layout.text(), layout.stored_bytes())


def head_tail(content: Content, budget: int) -> Preview:
    """Return the two ends of the content, verbatim."""
    if content.size <= budget and len(encode(whole := decode(content.read(0, content.size)))) <= budget:
        return Preview(whole, content.size)
    if (room := budget - _longest_marker(content)) <= 0:
        return EMPTY
    layout = Layout(View(content, verbatim=True))
    for quote in Reading(content).ends(room):
        layout.add(quote, budget)
    return Preview(layout.text(), layout.stored_bytes())


def _fill(layout: Layout, pieces: Iterable[Piece], limit: int) -> list[Piece]:
    """Add each piece that fits, and return those."""
    chosen, misses = [], 0
    for _, piece in zip(range(_MOST_PIECES), pieces, strict=False):
        if layout.add(piece, limit):
            chosen.append(piece)
            misses = 0
        elif limit - layout.size < _NEARLY_FULL and (misses := misses + 1) == _MOST_MISSES:
            break
    return chosen


def _with_longer_ends(
    reading: Reading, chosen: list[Piece], least: Sequence[Quote], budget: int
) -> Layout | None:
    """Lay the chosen pieces out again, with the longest ends that fit, if any longer than `least` do."""
    if reading.ends(budget) == least:
        return None
    layout = Layout(reading._view)
    bare, marker = layout.size, _longest_marker(reading.content)
    for piece in chosen:
        layout.add(
            Quote(piece.start, piece.end, under=piece.under) if isinstance(piece, Quote) else piece, 2**62
        )
    # Each end may lengthen the marker beside it.
    room = budget - (layout.size - bare) - marker - (marker // 2 if layout.stored_bytes() else 0)
    if room > _LEAST_ENDS and all(layout.add(quote, budget) for quote in reading.ends(room)):
        return layout
    return None


def _longest_marker(content: Content) -> int:
    lines = content.line_count
    return len(_wording.gap(lines - 1, lines, (content.size, content.size))) + len("\n\n")
