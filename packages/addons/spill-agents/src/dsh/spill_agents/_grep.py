"""Searching an artifact: blocks are searched side by side, and their hits fill a page in order."""

import asyncio
import time
from contextlib import aclosing
from typing import NamedTuple

from dsh.spill_agents import _wording
from dsh.spill_agents._artifact import STRIDE, Artifact, in_order
from dsh.spill_agents._definitions import DEFAULT_CONTEXT
from dsh.spill_agents._hits import NEAR, Block, Hit, Search
from dsh.spill_agents._page import Answer, Page, size_of
from dsh.spill_agents._pattern import Pattern

# A few blocks are in memory at once, each with up to two copies of its visible text.
_STEP = 1024 * 1024
# What a block holds of its neighbours: room for context, and for any match of bounded length.
_MARGIN = 2 * NEAR
# What it holds of a line that goes on past the margin, if a match may be of any length.
_REACH = 256 * 1024
# RE2 cannot be interrupted, so a larger program gets smaller blocks: bytes times size stays under this.
_WORK = 2**27


class _Part(NamedTuple):
    start: int
    data: bytes
    own: range
    """The offsets at which this part's matches start. The rest of the data is margin."""

    def cuts_a_line(self, size: int) -> bool:
        return self.start + len(self.data) < size and self.data.find(b"\n", self.own.stop - self.start) < 0


async def grep(
    artifact: Artifact,
    page: Page,
    max_seconds: float,
    *,
    pattern: str,
    ignore_case: bool = False,
    literal: bool = False,
    context: int = DEFAULT_CONTEXT,
    byte: int = 0,
) -> Answer:
    """Answer a search of the text from offset `byte` on."""
    compiled = Pattern(pattern, ignore_case=ignore_case, literal=literal)
    cursor = byte = artifact.offset(byte)
    search = Search(compiled, context, page.room, artifact.size)
    affordable = max(_WORK // compiled.size, _MARGIN)
    step, reach = min(_STEP, affordable), min(_REACH, affordable)

    def hits_in(part: _Part, floor: int) -> list[Hit]:
        last = part.start + len(part.data) == artifact.size
        return Block(search, part.data, part.start, last=last).hits(part.own, floor)

    async def search_part(own: int) -> tuple[_Part, list[Hit]]:
        start, end = max(own - _MARGIN, 0) // STRIDE * STRIDE, min(own + step, artifact.size)
        data = await artifact.fetch(start, end + _MARGIN)
        if compiled.unbounded and data.find(b"\n", end - start) < 0:
            data += await artifact.fetch(end + _MARGIN, end + reach)
        part = _Part(start, data, range(own, end))
        return part, await asyncio.to_thread(hits_in, part, byte)

    await artifact.count_to(byte - _MARGIN)
    deadline = time.monotonic() + max_seconds
    rows: list[str] = []
    left, last_line, caveat = page.room, 0, ""
    async with aclosing(in_order(search_part, range(byte, artifact.size, step))) as parts:
        async for part, hits in parts:
            # The part was searched before we knew how far the last hit of the one before would reach.
            if hits and hits[0].start < cursor:
                hits = await asyncio.to_thread(hits_in, part, cursor)
            artifact.hold(part.start, part.data)
            first_line = await artifact.line_at(part.start)
            for hit in hits:
                shown = [row.show(first_line) for row in hit.rows]
                if rows and context > 0 and first_line + hit.rows[0].line > last_line + 1:
                    shown.insert(0, _wording.GROUP_BREAK)
                left -= size_of("\n".join(shown)) + 1
                if left < 0:
                    then = page.call(byte=hit.start)
                    return page.answer(rows, _wording.footer(_wording.MORE_MATCHES, caveat, then=then))
                rows += shown
                cursor, last_line = hit.end, first_line + hit.rows[-1].line
            if compiled.unbounded and part.cuts_a_line(artifact.size):
                caveat = _wording.reach_tip(reach)
            if (resume := max(cursor, part.own.stop)) < artifact.size and time.monotonic() > deadline:
                note = _wording.search_timed_out(max_seconds)
                return page.answer(rows, _wording.footer(note, caveat, then=page.call(byte=resume)), 2)
    if rows:
        return page.answer(rows, _wording.footer(_wording.NO_MORE_MATCHES, caveat))
    note = _wording.NO_MORE_MATCHES if byte else _wording.NO_MATCH
    return page.answer([], _wording.footer(note, compiled.tip, caveat), 1)
