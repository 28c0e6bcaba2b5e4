"""Searching an artifact: blocks are fetched ahead and searched a step at a time, until a page is full."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import NamedTuple

from dsh.spill.bridge import run_blocking
from dsh.spill_agents._readback import wording
from dsh.spill_agents._readback.artifact import BLOCK, STRIDE, Artifact, in_order
from dsh.spill_agents._readback.grep.hits import NEAR, Block, Hit, Search
from dsh.spill_agents._readback.grep.pattern import Pattern
from dsh.spill_agents._readback.page import Answer, Page, size_of

# How much is searched at once. Up to four copies of it are made.
_STEP = 512 * 1024
# What a step sees of its neighbours: room for context, and for any match of bounded length.
_MARGIN = 2 * NEAR
# What it sees of a line that goes on past the margin, if a match may be of any length.
_REACH = 256 * 1024
# RE2 cannot be interrupted, so a larger program takes smaller steps: bytes times size stays under this.
_WORK = 2**27


class _Step(NamedTuple):
    own: range
    """The offsets at which this step's matches may start. It is empty if there can be none."""
    start: int
    """The offset of `data`."""
    data: memoryview
    """The bytes at those offsets, with margins."""
    cuts_a_line: bool


async def grep(
    artifact: Artifact,
    page: Page,
    *,
    pattern: str,
    ignore_case: bool,
    literal: bool,
    context: int,
    byte: int,
) -> Answer:
    """Answer a search of the text from offset `byte` on."""
    compiled = Pattern(pattern, ignore_case=ignore_case, literal=literal)
    cursor = byte = artifact.offset(byte)
    search = Search(compiled, context, page.room, artifact.size)
    affordable = max(_WORK // compiled.size, _MARGIN)
    reach = min(_REACH, affordable) if compiled.unbounded else _MARGIN

    def hits_in(step: _Step, cursor: int) -> tuple[list[Hit], bool]:
        last = step.start + len(step.data) == artifact.size
        return Block(search, bytes(step.data), step.start, last=last).hits(step.own, cursor, deadline)

    await artifact.count_to(byte - _MARGIN)
    deadline = time.monotonic() + page.limits.seconds
    rows: list[str] = []
    left, last_line, caveat = page.room, 0, ""
    async with aclosing(_steps(artifact, compiled, byte, min(_STEP, affordable), reach)) as steps:
        async for step in steps:
            hits, done = await run_blocking(hits_in, step, cursor) if step.own else ([], True)
            first_line = await artifact.line_at(step.start) if hits else 0
            for hit in hits:
                shown = [row.show(first_line) for row in hit.rows]
                if rows and context > 0 and first_line + hit.rows[0].line > last_line + 1:
                    shown.insert(0, wording.GROUP_BREAK)
                left -= size_of("\n".join(shown)) + 1
                if left < 0 and rows:
                    then = page.call(byte=hit.start)
                    return page.answer(rows, wording.footer(wording.MORE_MATCHES, caveat, then=then))
                rows += shown
                cursor, last_line = hit.end, first_line + hit.rows[-1].line
            if compiled.unbounded and step.cuts_a_line:
                caveat = wording.reach_tip(reach)
            resume = max(cursor, step.own.stop) if done else cursor
            if resume < artifact.size and time.monotonic() > deadline:
                note = wording.search_timed_out(page.limits.seconds)
                return page.answer(rows, wording.footer(note, caveat, then=page.call(byte=resume)), 2)
    if rows:
        return page.answer(rows, wording.footer(wording.NO_MORE_MATCHES, caveat))
    note = wording.NO_MORE_MATCHES if byte else wording.NO_MATCH
    return page.answer([], wording.footer(note, compiled.tip, caveat), 1)


async def _steps(
    artifact: Artifact, pattern: Pattern, first: int, size: int, reach: int
) -> AsyncGenerator[_Step, None]:
    """Yield steps of `size` bytes from offset `first` to the end, counting lines on the way."""
    async with aclosing(_blocks(artifact, first, reach)) as blocks:
        async for block, data in blocks:
            base = _margin_before(block.start)
            artifact.hold(base, data)
            for at in block[::size]:
                end = min(at + size, block.stop) - base
                line_end = data.find(b"\n", end - 1, end + reach) + 1 or min(end + reach, len(data))
                cut = line_end == end + reach < artifact.size - base
                # Ruling a step out takes less than handing it to a thread would.
                own = range(base + pattern.first_chance(data, at - base, line_end), base + end)
                start = _margin_before(own.start)
                yield _Step(own, start, memoryview(data)[start - base : max(line_end, end + _MARGIN)], cut)


async def _blocks(artifact: Artifact, first: int, reach: int) -> AsyncGenerator[tuple[range, bytes], None]:
    """Yield the offsets of each block, with its bytes and margins."""

    async def fetch(start: int, size: int = BLOCK) -> tuple[range, bytes]:
        end = min(start + size, artifact.size)
        return range(start, end), await artifact.fetch(_margin_before(start), end + reach)

    # A common pattern fills its page from the first step, so nothing is fetched ahead of that.
    yield await fetch(first, _STEP)
    async with aclosing(in_order(fetch, range(first + _STEP, artifact.size, BLOCK))) as blocks:
        async for block in blocks:
            yield block


def _margin_before(offset: int) -> int:
    return max(offset - _MARGIN, 0) // STRIDE * STRIDE
