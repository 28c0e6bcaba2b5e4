"""Answers a call of the grep tool. Lines are gathered until a page is full, and then the rest are counted."""

import time
from contextlib import aclosing
from dataclasses import dataclass, field

from dsh.spill import SpillError
from dsh.spill.bridge import run_blocking
from dsh.spill_agents._readback import wording
from dsh.spill_agents._readback.artifact import Artifact
from dsh.spill_agents._readback.grep.counting import Count, Progress, count, unmatched_lines
from dsh.spill_agents._readback.grep.hits import NEAR, Block, Hit, Search
from dsh.spill_agents._readback.grep.matcher import Matcher
from dsh.spill_agents._readback.grep.pattern import Pattern, Request
from dsh.spill_agents._readback.grep.steps import Step, prepare, walk
from dsh.spill_agents._readback.grep.tally import tally
from dsh.spill_agents._readback.grep.visible import Visible
from dsh.spill_agents._readback.page import Answer, Page, size_of
from dsh.spill_policy.text import clip_head, decode


@dataclass
class _Listing:
    """The rows of one page, and why it ended."""

    left: int
    rows: list[str] = field(default_factory=list)
    resume: int | None = None
    """The offset for the next call, unless the search reached the end."""
    full: bool = False
    caveat: str = ""

    def add(self, rows: list[str], start: int) -> bool:
        """Add the rows that a search from offset `start` finds first, and tell whether they fit."""
        self.left -= size_of("\n".join(rows)) + 1
        if self.left < 0 and self.rows:
            self.resume, self.full = start, True
        else:
            self.rows += rows
        return not self.full


async def grep(
    artifact: Artifact,
    page: Page,
    *,
    pattern: str,
    ignore_case: bool,
    literal: bool,
    context: int,
    byte: int,
    invert: bool,
    output: str,
    skip: int,
) -> Answer:
    """Answer a search of the text from offset `byte` on."""
    if invert and output == "tally":
        raise SpillError(wording.INVERTED_TALLY)
    if skip and output != "tally":
        raise SpillError(wording.SKIP_WITHOUT_TALLY)
    byte = artifact.offset(byte)
    await prepare(artifact, byte)
    compiled = Pattern(Request(pattern, ignore_case, literal, capture=output == "tally"))
    deadline = time.perf_counter() + page.limits.seconds
    if output == "tally":
        return await tally(artifact, page, compiled, byte, deadline, max(skip, 0))
    if output == "count":
        total = await page.once(lambda: count(artifact, compiled, byte, deadline, invert=invert))
        return _count_answer(page, total, "" if invert else compiled.tip)

    search = Search(compiled, context, page.room, artifact.size)
    found = await (_list_unmatched if invert else _list_matches)(artifact, search, byte, deadline)
    if found.resume is None:
        note = (
            wording.NO_MORE_MATCHES
            if found.rows or byte
            else wording.ALL_MATCH
            if invert
            else wording.NO_MATCH
        )
        tip = "" if found.rows or invert else compiled.tip
        return page.answer(found.rows, wording.footer(note, tip, found.caveat), 0 if found.rows else 1)
    then = page.call(byte=found.resume)
    if not found.full:
        note = wording.search_timed_out(page.limits.seconds)
        return page.answer(found.rows, wording.footer(note, found.caveat, then=then), 2)
    # Each page gives the total, and only the first counts it.
    key = hash((compiled.request, invert))
    total = artifact.entry.totals.get(key) or await count(artifact, compiled, 0, deadline, invert=invert)
    artifact.entry.totals = {key: total}
    note = wording.more_matches(total.lines, total.repeats, total.stopped)
    return page.answer(found.rows, wording.footer(note, found.caveat or total.caveat, then=then))


def _count_answer(page: Page, total: Count, tip: str) -> Answer:
    notes = [wording.repeats(total.lines + total.repeats) if total.repeats else "", total.caveat]
    if total.stopped is not None:
        note = wording.stopped_at(total.stopped, page.limits.seconds)
        return page.answer(
            [str(total.lines)], wording.footer(note, *notes, then=page.call(byte=total.stopped)), 2
        )
    if not total.lines:
        notes.append(tip)
    text = f"{total.lines}\n{wording.footer(*notes)}" if any(notes) else str(total.lines)
    return Answer(text, 0 if total.lines else 1)


async def _list_matches(artifact: Artifact, search: Search, cursor: int, deadline: float) -> _Listing:
    def hits_in(step: Step, cursor: int) -> tuple[list[Hit], bool]:
        matcher = Matcher(search.pattern, step.data, step.start, last=step.last)
        return Block(search, matcher).hits(step.own, cursor, deadline)

    found, last_line = _Listing(search.room), 0
    async with aclosing(walk(artifact, search.pattern, cursor, numbered=True)) as steps:
        async for step in steps:
            hits, done = await run_blocking(hits_in, step, cursor) if step.own else ([], True)
            first_line = await artifact.line_at(step.start) if hits else 0
            for hit in hits:
                shown = [row.show(first_line) for row in hit.rows]
                if found.rows and search.context > 0 and first_line + hit.rows[0].line > last_line + 1:
                    shown.insert(0, wording.GROUP_BREAK)
                if not found.add(shown, hit.start):
                    return found
                cursor, last_line = hit.end, first_line + hit.rows[-1].line
            found.caveat = step.caveat or found.caveat
            resume = max(cursor, step.stop) if done else cursor
            late = time.perf_counter() > deadline
            if resume < artifact.size and (late or not done):
                found.resume, found.full = resume, not late
                break
    return found


async def _list_unmatched(artifact: Artifact, search: Search, start: int, deadline: float) -> _Listing:
    found, progress = (
        _Listing(search.room),
        Progress(artifact, search.pattern, start, deadline, numbered=True),
    )
    async with aclosing(unmatched_lines(artifact, progress)) as lines:
        async for line in lines:
            offset = await artifact.offset_of(line, ahead=NEAR)
            if not found.add(
                [_whole_line(await artifact.read(offset, offset + NEAR), offset, line, search)], offset
            ):
                break
        else:
            found.resume = None if progress.complete else progress.offset
    found.caveat = progress.caveat
    return found


def _whole_line(data: bytes, start: int, line: int, search: Search) -> str:
    """Return the row for the line that `data` starts with: all of it, or the start of a long one."""
    stored, newline, _ = data.partition(b"\n")
    visible = Visible(stored + b"\n", start)
    text = visible.text[:-1]
    if (newline or len(data) < NEAR) and clip_head(text, search.width) == text:
        return f"{line}:{decode(text)}"
    head = clip_head(text, search.width // 3)
    return f"{wording.piece(line, start, max(visible.stored_end(len(head)), start + 1))}:{decode(head)}"
