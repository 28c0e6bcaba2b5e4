"""Counts each distinct match, in bounded memory.

When the values outgrow the bound, the rarest are dropped. One that comes back starts again from zero, so its
count can be too low, but by no more than the sum of the counts at which values were dropped.
"""

from collections import Counter
from contextlib import aclosing

from dsh.spill.bridge import run_blocking
from dsh.spill_agents._readback import wording
from dsh.spill_agents._readback.artifact import Artifact
from dsh.spill_agents._readback.grep.counting import Progress
from dsh.spill_agents._readback.grep.pattern import Pattern
from dsh.spill_agents._readback.grep.scan import VALUE_BYTES
from dsh.spill_agents._readback.page import Answer, Page, size_of
from dsh.spill_policy.text import clip_head, decode

# The memory for values, and what each takes beside its own bytes.
_MEMORY, _OVERHEAD = 8 * 1024 * 1024, 100
# If the values do not fit one page anyway, the first page holds only this much: the top is what is wanted.
_TOP_BYTES = 1500


class Tally:
    def __init__(self) -> None:
        self.counts = Counter[bytes]()
        self.matches = 0
        self.shortfall = 0
        """The most by which a count may be too low. It is 0 if nothing was dropped."""
        self._memory = 0

    def add(self, values: Counter[bytes]) -> None:
        self.matches += values.total()
        self._memory += sum(len(value) + _OVERHEAD for value in values if value not in self.counts)
        self.counts.update(values)
        while self._memory > _MEMORY:
            median = sorted(self.counts.values())[len(self.counts) // 2]
            # A few of the rare stay, so that there is something to show if all are rare.
            kept = [
                item
                for at, item in enumerate(self.counts.items())
                if item[1] > median or at < len(self.counts) // 16
            ]
            self.counts = Counter(dict(kept))
            self._memory = sum(map(len, self.counts)) + _OVERHEAD * len(self.counts)
            self.shortfall += median


async def tally(
    artifact: Artifact, page: Page, pattern: Pattern, start: int, deadline: float, skip: int
) -> Answer:
    """Answer with the distinct matches from offset `start` on, most frequent first, less the first `skip`."""

    async def run() -> tuple[Tally, Progress]:
        totals, progress = Tally(), Progress(artifact, pattern, start, deadline, numbered=False)
        async with aclosing(progress.scans()) as scans:
            async for _, found in scans:
                if found and found.values:
                    await run_blocking(totals.add, found.values)
        return totals, progress

    totals, progress = await page.once(run)
    notes = [
        wording.tally_total(totals.matches, len(totals.counts), totals.shortfall),
        "" if progress.complete else wording.stopped_at(progress.offset, page.limits.seconds),
        progress.caveat,
    ]
    if not totals.matches and progress.complete:
        return page.answer([], wording.footer(wording.NO_MATCH, pattern.tip, progress.caveat), 1)
    room = page.room_beside(*notes)
    rows = await run_blocking(_rows, totals, skip, room)
    more = skip + len(rows) < len(totals.counts)
    then = page.call(skip=skip + len(rows), **({"byte": start} if start else {})) if more else None
    return page.answer(rows, wording.footer(*notes, then=then), 0 if progress.complete else 2)


def _rows(totals: Tally, skip: int, room: int) -> list[str]:
    rows: list[str] = []
    size = top = 0
    for value, number in totals.counts.most_common()[skip:]:
        shown = clip_head(value, min(VALUE_BYTES, room // 2))
        row = wording.tally_row(number, decode(shown), whole=shown == value)
        size += size_of(row) + 1
        if size > room and rows:
            return rows if skip else rows[:top]
        rows.append(row)
        top += size <= _TOP_BYTES
    return rows
