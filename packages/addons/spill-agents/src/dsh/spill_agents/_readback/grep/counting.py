"""Passes over every match in an artifact, to count the lines that match or to list those that do not.

`Progress.scans` runs the steps until the end or the deadline. A tally is built on it too.
"""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import NamedTuple

from dsh.spill.bridge import run_blocking
from dsh.spill_agents._readback.artifact import Artifact
from dsh.spill_agents._readback.grep.pattern import Pattern
from dsh.spill_agents._readback.grep.scan import Found
from dsh.spill_agents._readback.grep.steps import Step, walk
from dsh.spill_agents._readback.grep.worker import Worker


class Progress:
    """One pass over an artifact from offset `start`. Pass `numbered` if line numbers will be asked for."""

    def __init__(
        self, artifact: Artifact, pattern: Pattern, start: int, deadline: float, *, numbered: bool
    ) -> None:
        self._artifact, self._pattern, self._deadline = artifact, pattern, deadline
        self._numbered = numbered
        self.offset = start
        """All matches that start before this have been yielded."""
        self.caveat = ""

    @property
    def complete(self) -> bool:
        return self.offset >= self._artifact.size

    async def scans(self) -> AsyncGenerator[tuple[Step, Found | None], None]:
        """Yield what is found in each step, which may take several scans, or `None` if it was ruled out."""
        async with (
            Worker(self._pattern) as worker,
            aclosing(walk(self._artifact, self._pattern, self.offset, numbered=self._numbered)) as steps,
        ):
            async for step in steps:
                self.caveat = step.caveat or self.caveat
                while self.offset < step.stop:
                    found = None
                    if step.own:
                        found = await run_blocking(
                            worker.scan, step, self.offset, self._deadline - time.perf_counter()
                        )
                        self.offset = found.cursor
                    if found is None or found.done:
                        self.offset = min(max(self.offset, step.stop), self._artifact.size)
                    yield step, found
                    if time.perf_counter() > self._deadline:
                        return

    async def lines_passed(self) -> int:
        """Return the number of the last line that ends before `offset`."""
        if self.complete:
            return await self._artifact.line_count() if self._artifact.size else 0
        return await self._artifact.line_at(self.offset) - 1


class Count(NamedTuple):
    lines: int
    repeats: int
    """The matches in long lines, other than the first of each."""
    stopped: int | None
    """The offset at which the time ran out, if it did."""
    caveat: str


async def count(artifact: Artifact, pattern: Pattern, start: int, deadline: float, *, invert: bool) -> Count:
    """Count the lines from offset `start` on that match, or that do not."""
    lines = repeats = 0
    # Where the last match ended, if that was inside a long line, which can match again in a later step.
    inside: int | None = None
    progress = Progress(artifact, pattern, start, deadline, numbered=invert)
    async with aclosing(progress.scans()) as scans:
        async for step, found in scans:
            if found and found.flags:
                again = found.flags[0] if inside is not None and inside >= step.line_start else 0
                lines += found.flags.count(1) - again
                repeats += found.repeats + again
                inside = found.cursor if found.in_line else None
    if invert:
        before = await artifact.line_at(start) - 1 if start else 0
        passed = max(await progress.lines_passed(), await artifact.line_at(inside - 1) if inside else 0)
        lines, repeats = passed - before - lines, 0
    return Count(lines, repeats, None if progress.complete else progress.offset, progress.caveat)


async def unmatched_lines(artifact: Artifact, progress: Progress) -> AsyncGenerator[int, None]:
    """Yield the number of each line that does not match."""
    line = await artifact.line_at(progress.offset)
    async with aclosing(progress.scans()) as scans:
        async for step, found in scans:
            first = await artifact.line_at(step.start) + found.line if found else 0
            flags = found.flags if found else b""
            passed = max(await progress.lines_passed(), first + flags.rfind(1))
            while line <= passed:
                if first <= line < first + len(flags) and flags[line - first]:
                    line = first + (flags.find(0, line - first) % (len(flags) + 1))
                else:
                    yield line
                    line += 1
