"""Picks the text to show with each match in one step: its line or a window, and context. It does no I/O."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from dsh.spill_agents._readback import wording
from dsh.spill_agents._readback.artifact import count_newlines
from dsh.spill_agents._readback.grep.matcher import Matcher
from dsh.spill_agents._readback.grep.pattern import Pattern, Span
from dsh.spill_agents._readback.page import size_of
from dsh.spill_policy.text import char_start, clip_head, clip_tail, decode

# Context lines lie within this many stored bytes of their match. A block's margins hold at least as many.
NEAR = 16 * 1024
# A line that shows in more bytes than this is shown in windows.
WIDTH = 1000


class Row(NamedTuple):
    line: int
    """How many lines after the one that the block's data starts in."""
    mark: str
    text: str
    piece: tuple[int, ...] = ()
    """For part of a line: the stored offsets of its start, its end and any match."""

    def show(self, first_line: int) -> str:
        line = first_line + self.line
        return f"{wording.piece(line, *self.piece) if self.piece else line}{self.mark}{self.text}"


class Hit(NamedTuple):
    """A matching line, or one match in a long line, with its context. It always fits a page."""

    rows: list[Row]
    start: int
    """The stored offset from which a search finds this hit first."""
    end: int
    """The stored offset from which a search finds the next."""


@dataclass(frozen=True)
class Search:
    pattern: Pattern
    context: int
    room: int
    largest: int
    """A number as long as any line number or offset in the artifact, to measure rows by."""

    @cached_property
    def width(self) -> int:
        label = f"{wording.piece(*[self.largest] * 4)}:\n{wording.GROUP_BREAK}\n"
        return min(WIDTH, self.room - len(label), self.room // 2)

    def size(self, row: Row) -> int:
        return size_of(row.show(self.largest)) + 1


class Block:
    """The visible text of one step. It is searched once."""

    def __init__(self, search: Search, matcher: Matcher) -> None:
        self._search, self._matcher = search, matcher
        self._opens_line, self._visible, self._text = matcher.opens_line, matcher.visible, matcher.text
        self._find = matcher.find

    def hits(self, own: range, cursor: int, deadline: float) -> tuple[list[Hit], bool]:
        """Return the hits that start at the offsets in `own`, and whether they are all.

        They stop once they are more than a page, or after the `deadline`, since each may cost a whole scan.
        What is before offset `cursor` has been dealt with, and is neither searched nor shown again.
        """
        start, end = self._matcher.bounds(own, cursor)
        floor = self._visible.index(cursor)
        match = self._find(start)
        hits: list[Hit] = []
        size = line = counted = 0
        while match and match[0] < end:
            if hits and (size > self._search.room or time.perf_counter() > deadline):
                return hits, False
            line += count_newlines(self._text, counted, match[0])
            counted = match[0]
            hit, floor, match = self._hit(match, line, floor)
            hits.append(hit)
            size += sum(len(row.show(1)) + 1 for row in hit.rows)
        return hits, True

    def _hit(self, match: Span, line: int, floor: int) -> tuple[Hit, int, Span | None]:
        """Return a match's hit, which shows nothing before `floor`, with the new floor and the next match."""
        text, visible, search = self._text, self._visible, self._search
        at = visible.stored(match[0])
        near, far = visible.index(at - NEAR), visible.index(at + NEAR)
        # Either end of the line is -1 if it is not near.
        line_start = text.rfind(b"\n", max(near - 1, 0), match[0]) + 1
        if line_start == 0 and not (near == 0 and self._opens_line):
            line_start = -1
        line_end = text.find(b"\n", match[0], far)
        # A line that is mostly escapes must count as long, or short, for all its matches alike.
        compact = (
            min(line_start, line_end) >= 0
            and visible.stored(line_end) - visible.stored_end(line_start) < NEAR
        )
        if compact and clip_head(whole := text[line_start:line_end], search.width) == whole:
            row, start, end = Row(line, ":", decode(whole)), line_start, line_end + 1
            following = self._find(end)
        else:
            row, start, end, following = self._window(line, match, floor)

        spare = (search.room - search.size(row) - len(wording.GROUP_BREAK + "\n")) // 2
        before, after = [], []
        if line_start >= 0:
            before = self._context(self._lines_before(line_start, max(floor, near)), line, -1, spare)
        if line_end >= 0:
            ceiling = min(following[0], far) if following else far
            after = self._context(self._lines_after(line_end + 1, ceiling), line, 1, spare)
        start = before[-1][1][0] if before else start
        end = after[-1][1][1] + 1 if after else end
        rows = [*(row for row, _ in reversed(before)), row, *(row for row, _ in after)]
        hit = Hit(rows, visible.stored_end(start), visible.stored_end(end))
        return hit, end, following

    def _window(self, line: int, match: Span, floor: int) -> tuple[Row, int, int, Span | None]:
        """Return the row for a match in a long line, its span, and the next match.

        Windows never overlap: each stops where the next match starts.
        """
        text, visible = self._text, self._visible
        side = self._search.width // 6
        at = char_start(text, match[0])
        rest = text[at : at + 6 * side + 3].partition(b"\n")[0]
        most = len(clip_head(rest, 4 * side))
        if match[1] - at > most:
            return self._two_ends(line, (at, match[1]), floor)
        start = at - len(clip_tail(text[max(at - side - 3, min(floor, at)) : at].rpartition(b"\n")[2], side))
        # An empty match takes a whole window, or there would be one for each character.
        core = match[1] - at if match[1] > match[0] else most
        end = at + core + len(clip_head(rest[core:], side))
        following = self._find(at + core)
        if following and following[0] == end == at + len(rest):
            following = self._find(end + 1)
        elif following and following[0] < end:
            end = char_start(text, following[0])
        piece = (
            visible.stored(start),
            max(visible.stored_end(end), visible.stored(start) + 1),
            visible.stored(at),
        )
        row = Row(line, ":", decode(text[start:end]), piece)
        return row, start, end + (text[end : end + 1] == b"\n"), following

    def _two_ends(self, line: int, match: Span, floor: int) -> tuple[Row, int, int, Span | None]:
        """Do `_window` for a match too long to show: its two ends, and a word of the pattern between them."""
        text, visible = self._text, self._visible
        following = self._find(match[1] + (text[match[1] : match[1] + 1] == b"\n"))
        low = max(text.rfind(b"\n", 0, match[0]) + 1, min(floor, match[0]))
        high = text.find(b"\n", match[1]) % len(text)
        high = max(min(high, char_start(text, following[0])) if following else high, match[1])
        side = (
            self._search.width - 2 * len(wording.left_out(self._search.largest, self._search.largest))
        ) // 6
        spans: list[Span] = []
        for place in sorted({*match, self._search.pattern.landmark(text, match) or match[0]}):
            at = char_start(text, place)
            start = at - len(clip_tail(text[max(at - side - 3, low) : at], side))
            end = at + len(clip_head(text[at : min(at + side + 3, high)], side))
            spans.append((spans.pop()[0] if spans and start <= spans[-1][1] else start, end))
        shown = decode(text[slice(*spans[0])])
        for (_, stop), (start, end) in pairwise(spans):
            shown += wording.left_out(visible.stored_end(stop), visible.stored(start)) + decode(
                text[start:end]
            )
        start, end = spans[0][0], spans[-1][1]
        row = Row(
            line, ":", shown, (visible.stored(start), visible.stored_end(end), visible.stored(match[0]))
        )
        return row, start, end + (text[end : end + 1] == b"\n"), following

    def _context(self, spans: Iterator[Span], line: int, step: int, spare: int) -> list[tuple[Row, Span]]:
        """Return a row for each of the lines, outwards from the match, while they fit in `spare` bytes."""
        rows = []
        for distance, (start, end) in zip(range(1, self._search.context + 1), spans, strict=False):
            shown = clip_head(self._text[start:end], self._search.width)
            piece: tuple[int, ...] = ()
            if len(shown) < end - start:
                shown = clip_head(shown, self._search.width // 3)
                piece = (self._visible.stored(start), self._visible.stored_end(start + len(shown)))
            row = Row(line + step * distance, "-", decode(shown), piece)
            spare -= self._search.size(row)
            if spare < 0:
                break
            rows.append((row, (start, end)))
        return rows

    def _lines_before(self, start: int, floor: int) -> Iterator[Span]:
        while start > floor:
            end = start - 1
            start = self._text.rfind(b"\n", 0, end) + 1
            if start >= floor and (start or self._opens_line):
                yield start, end

    def _lines_after(self, start: int, ceiling: int) -> Iterator[Span]:
        while (end := self._text.find(b"\n", start, ceiling)) >= 0:
            yield start, end
            start = end + 1
