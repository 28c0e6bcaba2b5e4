"""Chooses which of a reading's pieces fit a budget. Every kind goes through here.

The room goes, in order, to a little of the head and the tail, to urgent pieces such as failures, to what
matches the intent, and to the kind's other pieces. The surer the matches, the more of it they may take.
Whatever is left goes back to the head and the tail.
"""

import sys
from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from dsh.spill_policy.preview import _wording
from dsh.spill_policy.preview._content import Content
from dsh.spill_policy.preview._layout import Layout
from dsh.spill_policy.preview._pieces import Note, Piece, Quote, Reading
from dsh.spill_policy.preview._relevance import NO_MATCHES, Matches
from dsh.spill_policy.preview._returns import SplitAtReturns
from dsh.spill_policy.preview._view import View
from dsh.spill_policy.text import decode, encode

# The bytes that the head and the tail get together, however many pieces there are.
_LEAST_ENDS = 120
# Once the room is nearly used up, this many pieces in a row that do not fit end the search for one that does.
_NEARLY_FULL = 80
_MOST_MISSES = 100
_MOST_PIECES = 100_000
# The share of the budget that urgent pieces, such as a log's failures, leave for matches that are sure.
_KEPT_FROM_URGENT = 0.2


class Preview(NamedTuple):
    text: str
    shown_bytes: int | None
    """How many stored bytes the text stands for; `None` if that cannot be known."""
    kind: str = "text"


EMPTY = Preview("", 0)


def compose(reading: Reading, budget: int, matches: Matches = NO_MATCHES, already_shown: int = 0) -> Preview:
    """Return the reading's best preview within `budget` bytes, or head-tail if not even its ends fit."""
    layout = Layout(reading._view, already_shown)
    least = reading.ends(_LEAST_ENDS)
    if not all(layout.add(quote, budget) for quote in least):
        return head_tail(reading.content, budget, already_shown)
    chosen: list[Piece] = []
    if isinstance(reading.content, SplitAtReturns):
        chosen += _fill(layout, [Note(_wording.RETURNS, -1)], budget)
    if matches.confidence:
        urgent = takewhile(lambda piece: piece.urgent, reading.pieces())
        chosen += _fill(layout, urgent, budget - int(budget * matches.confidence * _KEPT_FROM_URGENT))
        limit = layout.size + int((budget - layout.size) * matches.confidence)
        chosen += _fill_with_matches(layout, reading, matches, limit)
    chosen += _fill(layout, reading.pieces(), budget)
    if reading.ends(budget) != least:
        layout = _with_longer_ends(reading, chosen, budget, already_shown) or layout
    return Preview(layout.text(), layout.stored_bytes())


def head_tail(content: Content, budget: int, already_shown: int = 0) -> Preview:
    """Return the two ends of the content, verbatim."""
    left = content.size - already_shown
    if left <= budget and len(encode(whole := decode(content.read(already_shown, left)))) <= budget:
        return Preview(whole, content.size)
    layout = Layout(View(content, verbatim=True), already_shown)
    if (room := budget - _longest_marker(content)) <= 0 or not _add_ends(
        layout, Reading(content), room, budget
    ):
        return Preview("", already_shown)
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


def _fill_with_matches(layout: Layout, reading: Reading, matches: Matches, limit: int) -> list[Piece]:
    """Add the matches that fit, and a note if any good one is left out, so that the rest is not missed."""
    units = {match.piece: match.unit for match in matches.best_first}
    longest = _wording.matches_shown(len(units), len(units), reading.unit)
    chosen = _fill(layout, units, limit - len(encode(_wording.brackets([longest]))))
    shown = {units[piece] for piece in chosen}
    if shown and (total := len(shown | matches.good_units())) > len(shown):
        note = Note(_wording.matches_shown(len(shown), total, reading.unit), reading.content.size)
        chosen += _fill(layout, [note], limit)
    return chosen


def _with_longer_ends(
    reading: Reading, chosen: list[Piece], budget: int, already_shown: int
) -> Layout | None:
    """Lay the chosen pieces out again, with the longest ends that fit."""
    layout = Layout(reading._view, already_shown)
    bare, marker = layout.size, _longest_marker(reading.content)
    for piece in chosen:
        # What stood next to the short ends must stay, even before the long ones are there.
        layout.add(replace(piece, alone=True) if isinstance(piece, Quote) else piece, sys.maxsize)
    # With quotes between them, each end may lengthen the marker beside it.
    slack = marker // 2 if layout.stored_bytes() > already_shown else 0
    room = budget - (layout.size - bare) - marker - slack
    return layout if room > _LEAST_ENDS and _add_ends(layout, reading, room, budget) else None


def _add_ends(layout: Layout, reading: Reading, room: int, budget: int) -> bool:
    # The part of the head that is shown already takes no room. The tail goes first, as it must then fit.
    ends = reading.ends(room + min(layout.already_shown, room))
    added = [layout.add(quote, budget) for quote in reversed(ends)]
    return all(added) or (layout.already_shown > 0 and any(added))


def _longest_marker(content: Content) -> int:
    lines = content.line_count
    return len(_wording.gap(lines - 1, lines, (content.size, content.size))) + len("\n\n")
