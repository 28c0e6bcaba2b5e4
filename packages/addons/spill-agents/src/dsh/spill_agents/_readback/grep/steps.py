"""Walks an artifact in steps. Blocks are fetched ahead, and text that cannot match is skipped.

A step owns a range of offsets, where its matches may start, and sees a margin of its neighbours.
"""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import NamedTuple

from dsh.spill_agents._readback import wording
from dsh.spill_agents._readback.artifact import STRIDE, Artifact, block_ranges, in_order
from dsh.spill_agents._readback.grep.hits import NEAR
from dsh.spill_agents._readback.grep.pattern import Pattern

# How much is searched at once. Several copies of it are made.
_STEP = 512 * 1024
# What a step sees of its neighbours: room for context, and for any match of bounded length.
_MARGIN = 2 * NEAR
# What it sees of a line that goes on past the margin, if a match may be of any length.
_REACH = 256 * 1024
# RE2 cannot be interrupted, so a larger program takes smaller steps: bytes times size stays under this.
_WORK = 2**27


class Step(NamedTuple):
    own: range
    """The offsets at which this step's matches may start. It is empty if there can be none."""
    stop: int
    """Where the next step starts."""
    start: int
    """The offset of `data`."""
    data: bytes
    """The bytes at the `own` offsets, with margins."""
    last: bool
    """Whether `data` reaches the end of the artifact."""
    line_start: int
    """The offset of the line that holds the first `own` offset, as far back as the walk has seen."""
    caveat: str
    """What the model must be told if a match may have been missed."""


async def walk(
    artifact: Artifact, pattern: Pattern, first: int, *, numbered: bool
) -> AsyncGenerator[Step, None]:
    """Yield the steps from offset `first` to the end. If they will be `numbered`, count lines on the way."""
    line_start = first
    affordable = max(_WORK // pattern.size, _MARGIN)
    size = min(_STEP, affordable)
    reach = min(_REACH, affordable) if pattern.unbounded else _MARGIN
    async with aclosing(_blocks(artifact, first, reach)) as blocks:
        async for block, data in blocks:
            base = _margin_before(block.start)
            artifact.hold(base, data)
            for at in block[::size]:
                end = min(at + size, block.stop) - base
                line_end = data.find(b"\n", end - 1, end + reach) + 1 or min(end + reach, len(data))
                cuts_a_line = line_end == end + reach < artifact.size - base
                if numbered:
                    # A step at a time, so that the next passes find its bytes in the processor's cache.
                    artifact.entry.count_lines(base, data, base + line_end)
                # Ruling a step out takes less than handing it to a thread would.
                lines = pattern.prefilter.narrow(data, at - base, line_end)
                own = range(base + lines.start, base + min(lines.stop, end))
                start = _margin_before(own.start)
                seen = data[start - base : max(lines.stop, own.stop - base + _MARGIN)] if own else b""
                caveat = wording.reach_tip(reach) if cuts_a_line and pattern.unbounded else ""
                last = start + len(seen) == artifact.size
                yield Step(
                    own, base + end, start, seen, last, own.start if own.start > at else line_start, caveat
                )
                if (newline := data.rfind(b"\n", at - base, end)) >= 0:
                    line_start = base + newline + 1


async def prepare(artifact: Artifact, first: int) -> None:
    """Wait for a turn, and count the lines before offset `first`. Neither counts towards the time limit."""
    await artifact.take_turn()
    await artifact.count_to(first - _MARGIN)


async def _blocks(artifact: Artifact, first: int, reach: int) -> AsyncGenerator[tuple[range, bytes], None]:
    """Yield the offsets of each block, with its bytes and margins."""

    async def fetch(block: range) -> tuple[range, bytes]:
        return block, await artifact.fetch(_margin_before(block.start), block.stop + reach)

    # A common pattern fills its page from the first step, so nothing is fetched ahead of that.
    yield await fetch(range(first, min(first + _STEP, artifact.size)))
    async with aclosing(in_order(fetch, block_ranges(first + _STEP, artifact.size))) as blocks:
        async for block in blocks:
            yield block


def _margin_before(offset: int) -> int:
    return max(offset - _MARGIN, 0) // STRIDE * STRIDE
