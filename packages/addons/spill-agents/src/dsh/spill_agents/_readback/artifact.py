"""One artifact's bytes and line numbers, fetched from a store no further than a call needs.

An artifact never changes, so its line index is kept between calls. The index grows as blocks are fetched.
"""

import asyncio
import threading
from collections import OrderedDict, deque
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable
from contextlib import aclosing
from typing import Any, TypeVar

import stringzilla  # type: ignore[import-not-found]

from dsh.spill import SpillError, SpillInfo, SpillLocator, SpillNotFoundError, SpillReader
from dsh.spill_agents._readback import wording
from dsh.spill_policy.text import LineIndex

_T = TypeVar("_T")

# The distance between the index's marks, and so the most that a seek reads in vain.
STRIDE = 16 * 1024
# What one request fetches in a scan. Each costs a thread hop or a round trip, and `_AHEAD` are in memory.
BLOCK = 3 * 1024 * 1024
_AHEAD = 3
# The cache's size in marks of 16 bytes, and how many marks an entry's own size counts for.
_CACHE_MARKS = 512 * 1024
_ENTRY_MARKS = 256


def count_newlines(data: bytes, start: int, end: int) -> int:
    # `bytes.count` is several times slower, and would be most of the cost of a first read.
    count: int = stringzilla.count(data, b"\n", start, end)
    return count


async def in_order(
    work: Callable[[int], Coroutine[Any, Any, _T]], starts: Iterable[int]
) -> AsyncGenerator[_T, None]:
    """Yield `work(start)` for each start, with a few running ahead."""
    running: deque[asyncio.Task[_T]] = deque()
    try:
        for start in starts:
            running.append(asyncio.create_task(work(start)))
            if len(running) == _AHEAD:
                yield await running.popleft()
        while running:
            yield await running.popleft()
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)


class Entry:
    """What is remembered of an artifact. It holds none of the content."""

    def __init__(self, info: SpillInfo) -> None:
        self.info = info
        self.index = LineIndex(count_newlines)
        """It has a mark at each multiple of `STRIDE`, as far as lines have been counted."""
        self.weight = info.bytes // STRIDE + _ENTRY_MARKS
        self._lock = threading.Lock()

    def count_lines(self, start: int, data: bytes) -> None:
        """Extend the index with `data`, which is at offset `start`, if the index ends inside it."""
        stop = start + len(data)
        if stop < self.info.bytes:
            stop -= stop % STRIDE
        with self._lock:
            if (counted := self.index.end.offset) >= start:
                self.index.add(data, counted - start, stop - start, block_size=STRIDE)


class IndexCache:
    """The entries that were used last. Threads can share it."""

    def __init__(self) -> None:
        self._entries: OrderedDict[str, Entry] = OrderedDict()
        self._weight = 0
        self._lock = threading.Lock()

    def get(self, locator: str) -> Entry | None:
        with self._lock:
            if locator in self._entries:
                self._entries.move_to_end(locator)
            return self._entries.get(locator)

    def add(self, locator: str, info: SpillInfo) -> Entry:
        with self._lock:
            if locator not in self._entries:
                self._entries[locator] = Entry(info)
                self._weight += self._entries[locator].weight
            entry = self._entries[locator]
            while self._weight > _CACHE_MARKS and len(self._entries) > 1:
                self._weight -= self._entries.popitem(last=False)[1].weight
            return entry


class Artifact:
    """An artifact for the length of one call."""

    def __init__(self, store: SpillReader, locator: SpillLocator, entry: Entry) -> None:
        self.locator = locator
        self.size = entry.info.bytes
        self.index = entry.index
        self._entry = entry
        self._store = store
        self._fetched = False
        self._held = (0, b"")

    def offset(self, byte: int) -> int:
        """Return the offset that a `byte` argument means. A negative one counts from the end."""
        if byte > 0 and byte >= self.size:
            raise SpillError(wording.no_such_byte(self.size))
        return max(self.size + byte, 0) if byte < 0 else byte

    async def fetch(self, start: int, end: int) -> bytes:
        """Return the bytes from `start` to `end` or the artifact's end, from the store."""
        length = min(end, self.size) - start
        if length <= 0:
            return b""
        self._fetched = True
        data = await self._store.read_range(self.locator, start, length)
        if len(data) != length:
            raise SpillNotFoundError.gone()
        return data

    async def confirm(self) -> None:
        """Raise if the artifact is gone, for an answer that came from the index alone."""
        if not self._fetched:
            await self._store.describe(self.locator)

    def hold(self, start: int, data: bytes) -> None:
        """Count the lines of fetched data, and keep it for the next `read`."""
        self._entry.count_lines(start, data)
        self._held = (start, data)

    async def read(self, start: int, end: int) -> bytes:
        """Do `fetch`, unless the bytes are held already."""
        held_start, held = self._held
        if held_start <= start and min(end, self.size) <= held_start + len(held):
            return held[start - held_start : end - held_start]
        data = await self.fetch(start, end)
        self.hold(start, data)
        return data

    async def line_at(self, offset: int, *, ahead: int = 0) -> int:
        """Return the number of the line that holds `offset`, and hold `ahead` bytes from there."""
        await self.count_to(offset - offset % STRIDE)
        mark = self.index.before_offset(offset)
        data = await self.read(mark.offset, offset + ahead)
        return mark.line + count_newlines(data, 0, offset - mark.offset)

    async def line_count(self) -> int:
        return await self.line_at(self.size - 1)

    async def offset_of(self, line: int, *, ahead: int) -> int:
        """Return where a line starts, or `size` if there is none, and hold `ahead` bytes from there."""
        if line == 1:
            return 0
        while (end := self.index.end).line < line:
            if end.offset == self.size:
                return self.size
            # Guess from the lines so far, and go no further than that: on a remote store each byte costs.
            guess = end.offset * line // end.line
            await self.count_to(guess + guess // 32 + 4 * STRIDE, line=line)
        mark = self.index.before_line(line)
        data = await self.read(mark.offset, mark.offset + STRIDE + ahead)
        return mark.offset + len(data) - len(data.split(b"\n", line - mark.line)[-1])

    async def count_to(self, end: int, line: int | None = None) -> None:
        """Extend the index to offset `end`, or until it has reached `line`."""
        end = min(end + -end % STRIDE, self.size)
        if end <= self.index.end.offset:
            return

        async def fetch(start: int) -> tuple[int, bytes]:
            return start, await self.fetch(start, min(start + BLOCK, end))

        async with aclosing(in_order(fetch, range(self.index.end.offset, end, BLOCK))) as blocks:
            async for start, data in blocks:
                self.hold(start, data)
                if line is not None and self.index.end.line >= line:
                    return
