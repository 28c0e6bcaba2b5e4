"""One artifact's bytes and line numbers, fetched from a store no further than a call needs."""

import asyncio
import threading
from array import array
from bisect import bisect_left
from collections import OrderedDict, deque
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable
from contextlib import aclosing
from typing import Any, TypeVar

import stringzilla  # type: ignore[import-not-found]

from dsh.spill import SpillError, SpillInfo, SpillLocator, SpillNotFoundError, SpillReader
from dsh.spill_agents._readback import wording

_T = TypeVar("_T")

# The distance between the index's marks, and so the most that a seek reads in vain.
STRIDE = 16 * 1024
# What one request fetches in a scan. Each costs a thread hop or a round trip, and `_AHEAD` are in memory.
BLOCK = 3 * 1024 * 1024
_AHEAD = 3
# The cache's size in marks of 8 bytes, and what an artifact's record counts for.
_CACHE_MARKS = 512 * 1024
_RECORD_MARKS = 256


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


class Index:
    """What is remembered of an artifact, which never changes. It holds none of the content."""

    def __init__(self, info: SpillInfo) -> None:
        self.info = info
        self.marks = array("Q", [0])
        """The number of newlines before each multiple of `STRIDE`, and before the end, as far as counted."""
        self.weight = info.bytes // STRIDE + _RECORD_MARKS
        self._lock = threading.Lock()

    @property
    def counted(self) -> int:
        return min((len(self.marks) - 1) * STRIDE, self.info.bytes)

    def extend(self, start: int, data: bytes) -> None:
        """Count on through `data`, which is at offset `start`, if it holds where counting stopped."""
        with self._lock:
            first = self.counted - start
            last = len(data) if start + len(data) == self.info.bytes else len(data) - STRIDE + 1
            if first >= 0:
                total = self.marks[-1]
                for at in range(first, last, STRIDE):
                    total += count_newlines(data, at, at + STRIDE)
                    self.marks.append(total)


class IndexCache:
    """The indexes that were used last. Threads can share it."""

    def __init__(self) -> None:
        self._indexes: OrderedDict[str, Index] = OrderedDict()
        self._weight = 0
        self._lock = threading.Lock()

    def get(self, locator: str) -> Index | None:
        with self._lock:
            if locator in self._indexes:
                self._indexes.move_to_end(locator)
            return self._indexes.get(locator)

    def add(self, locator: str, index: Index) -> None:
        with self._lock:
            if self._indexes.setdefault(locator, index) is index:
                self._weight += index.weight
            while self._weight > _CACHE_MARKS and len(self._indexes) > 1:
                self._weight -= self._indexes.popitem(last=False)[1].weight


class Artifact:
    """An artifact for the length of one call."""

    def __init__(self, store: SpillReader, locator: SpillLocator, index: Index) -> None:
        self.locator = locator
        self.size = index.info.bytes
        self.index = index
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
        self.index.extend(start, data)
        self._held = (start, data)

    async def read(self, start: int, end: int) -> bytes:
        """Do `fetch`, unless the bytes are in hand."""
        held_start, held = self._held
        if held_start <= start and min(end, self.size) <= held_start + len(held):
            return held[start - held_start : end - held_start]
        data = await self.fetch(start, end)
        self.hold(start, data)
        return data

    async def line_at(self, offset: int, *, ahead: int = 0) -> int:
        """Return the number of the line that holds `offset`, and have `ahead` bytes from there in hand."""
        mark = offset // STRIDE
        await self.count_to(mark * STRIDE)
        data = await self.read(mark * STRIDE, offset + ahead)
        return self.index.marks[mark] + count_newlines(data, 0, offset % STRIDE) + 1

    async def line_count(self) -> int:
        return await self.line_at(self.size - 1)

    async def offset_of(self, line: int, *, ahead: int) -> int:
        """Return where a line starts, or `size` if there is none, with `ahead` bytes from there in hand."""
        if line == 1:
            return 0
        marks = self.index.marks
        while marks[-1] < line - 1 and (counted := self.index.counted) < self.size:
            # Guess from the lines so far, and go no further than that: on a remote store each byte costs.
            guess = counted * line // (marks[-1] + 1)
            await self.count_to(guess + guess // 32 + 4 * STRIDE, newlines=line - 1)
        if marks[-1] < line - 1:
            return self.size
        mark = bisect_left(marks, line - 1) - 1
        data = await self.read(mark * STRIDE, (mark + 1) * STRIDE + ahead)
        return mark * STRIDE + len(data) - len(data.split(b"\n", line - 1 - marks[mark])[-1])

    async def count_to(self, end: int, newlines: int | None = None) -> None:
        """Extend the index to `end`, or until it has passed that many newlines."""
        end = min(end + -end % STRIDE, self.size)
        if end <= self.index.counted:
            return

        async def fetch(start: int) -> tuple[int, bytes]:
            return start, await self.fetch(start, min(start + BLOCK, end))

        async with aclosing(in_order(fetch, range(self.index.counted, end, BLOCK))) as blocks:
            async for start, data in blocks:
                self.hold(start, data)
                if newlines is not None and self.index.marks[-1] >= newlines:
                    return
