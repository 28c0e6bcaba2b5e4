"""One artifact's bytes and line numbers, fetched from a store no further than a call needs.

An artifact never changes, so its line index is kept between calls. The index grows as blocks are fetched.
"""

import asyncio
import tempfile
from collections import OrderedDict, deque
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable, Iterator
from contextlib import AsyncExitStack, aclosing, suppress
from typing import IO, Any, BinaryIO, TypeVar, cast

import stringzilla  # type: ignore[import-not-found]

from dsh.spill import SpillError, SpillInfo, SpillLocator, SpillNotFoundError, SpillReader
from dsh.spill.bridge import run_blocking
from dsh.spill_agents._readback import wording
from dsh.spill_agents._readback.turns import Turns, fork_safe_lock
from dsh.spill_policy.text import LineIndex

_T = TypeVar("_T")

# The distance between the index's marks, and so the most that a seek reads in vain.
STRIDE = 16 * 1024
# What one request fetches in a scan. Each costs a thread hop or a round trip, and `_AHEAD` are in memory.
BLOCK = 3 * 1024 * 1024
_AHEAD = 3
# A read that fetches no more than this needs no turn, and an artifact of this size is small.
_SMALL_FETCH = 256 * 1024
# The cache's size in marks of 16 bytes, and how many marks an entry's own size counts for.
_CACHE_MARKS = 512 * 1024
_ENTRY_MARKS = 256
_ONE_FOR_NEWLINE = bytes(byte == ord("\n") for byte in range(256))
_LOCK = fork_safe_lock()
# How many calls may scan at once. Small artifacts have a line of their own, so as not to wait for large ones.
_SCANS, _SMALL_SCANS = Turns(4), Turns(4)
# The lines of this many strides are counted together, so that they stay in the processor's cache.
_COUNTED_AT_ONCE = 16


def count_newlines(data: bytes, start: int, end: int) -> int:
    count: int = stringzilla.count(data, b"\n", start, end)
    return count


def _sum_bytes(data: bytes, start: int, end: int) -> int:
    total: int = stringzilla.bytesum(memoryview(data)[start:end])
    return total


def block_ranges(start: int, end: int) -> Iterator[range]:
    """Yield the offsets of each block to fetch from `start` to `end`."""
    while start < end:
        # Every thread that has fetched a block keeps that much memory, and a crowd uses many threads.
        size = BLOCK // 4 if _SCANS.crowded else BLOCK
        yield range(start, min(start + size, end))
        start += size


async def in_order(
    work: Callable[[range], Coroutine[Any, Any, _T]], blocks: Iterable[range]
) -> AsyncGenerator[_T, None]:
    """Yield `work(block)` for each block, with a few running ahead."""
    running: deque[asyncio.Task[_T]] = deque()
    try:
        for block in blocks:
            running.append(asyncio.create_task(work(block)))
            if len(running) == _AHEAD:
                yield await running.popleft()
        while running:
            yield await running.popleft()
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)


def _discard(file: IO[bytes]) -> None:
    # Closing flushes, which fails again after a write to a full disk.
    with suppress(OSError):
        file.close()


class Entry:
    """What is remembered of an artifact. It holds none of the content."""

    def __init__(self, info: SpillInfo) -> None:
        self.info = info
        self.index = LineIndex(_sum_bytes)
        """It has a mark at each multiple of `STRIDE`, as far as lines have been counted."""
        self.totals: dict[int, Any] = {}
        """The count for the last search that overflowed a page, by the hash of its arguments."""
        self.weight = info.bytes // STRIDE + _ENTRY_MARKS

    def count_lines(self, start: int, data: bytes, stop: int | None = None) -> None:
        """Extend the index with `data`, which is at offset `start`, up to `stop`, if it ends inside that."""
        stop = start + len(data) if stop is None else stop
        if stop < self.info.bytes:
            stop -= stop % STRIDE
        with _LOCK:
            while start <= (counted := self.index.end.offset) < stop:
                # This is most of the cost of a first read. Adding up ones takes half the time of `count`.
                part = memoryview(data)[
                    counted - start : min(counted + _COUNTED_AT_ONCE * STRIDE, stop) - start
                ]
                self.index.add(stringzilla.translate(part, _ONE_FOR_NEWLINE), block_size=STRIDE)


class IndexCache:
    """The entries that were used last. Threads can share it."""

    def __init__(self) -> None:
        self._entries: OrderedDict[str, Entry] = OrderedDict()
        self._weight = 0

    def get(self, locator: str) -> Entry | None:
        with _LOCK:
            if locator in self._entries:
                self._entries.move_to_end(locator)
            return self._entries.get(locator)

    def add(self, locator: str, info: SpillInfo) -> Entry:
        with _LOCK:
            if locator not in self._entries:
                self._entries[locator] = Entry(info)
                self._weight += self._entries[locator].weight
            entry = self._entries[locator]
            while self._weight > _CACHE_MARKS and len(self._entries) > 1:
                self._weight -= self._entries.popitem(last=False)[1].weight
            return entry


class Artifact:
    """An artifact for the length of one call. `cleanup` is closed when that call ends."""

    def __init__(
        self, store: SpillReader, locator: SpillLocator, entry: Entry, cleanup: AsyncExitStack
    ) -> None:
        self.locator = locator
        self.size = entry.info.bytes
        self.index = entry.index
        self.entry = entry
        self._cleanup = cleanup
        self._has_turn = False
        self._store = store
        self._fetched = False
        self._block = self._last_read = (0, b"")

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

    async def take_turn(self, turns: Turns | None = None) -> None:
        """Wait until this call may hold large blocks. It keeps its turn until it ends."""
        if not self._has_turn:
            turns = turns or (_SCANS if self.size > _SMALL_FETCH else _SMALL_SCANS)
            await self._cleanup.enter_async_context(turns.take())
            self._has_turn = True

    async def blocks(self, start: int, end: int) -> AsyncGenerator[tuple[int, bytes], None]:
        """Yield the offset and the bytes of each block in a range."""

        async def fetch(block: range) -> tuple[int, bytes]:
            return block.start, await self.fetch(block.start, block.stop)

        if end - start > _SMALL_FETCH:
            await self.take_turn()
        async with aclosing(in_order(fetch, block_ranges(start, end))) as blocks:
            async for block in blocks:
                yield block

    async def copy_to(self, file: BinaryIO) -> None:
        """Write all the bytes to a file, and rewind it."""
        async with aclosing(self.blocks(0, self.size)) as blocks:
            async for _, data in blocks:
                await run_blocking(file.write, data)
        await run_blocking(file.flush)
        file.seek(0)

    def temporary_file(self) -> BinaryIO:
        """Return a private file that is removed when the call ends."""
        file = tempfile.TemporaryFile()  # noqa: SIM115
        self._cleanup.push_async_callback(lambda: asyncio.shield(run_blocking(_discard, file)))
        return cast(BinaryIO, file)

    def hold(self, start: int, data: bytes) -> None:
        """Keep a block that a scan has fetched, for `read`."""
        self._block = (start, data)

    async def read(self, start: int, end: int) -> bytes:
        """Do `fetch`, unless the bytes are held already."""
        for held_start, held in (self._block, self._last_read):
            if held_start <= start and min(end, self.size) <= held_start + len(held):
                return held[start - held_start : end - held_start]
        data = await self.fetch(start, end)
        self.entry.count_lines(start, data)
        self._last_read = (start, data)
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
        async with aclosing(self.blocks(self.index.end.offset, end)) as blocks:
            async for start, data in blocks:
                self.entry.count_lines(start, data)
                self.hold(start, data)
                if line is not None and self.index.end.line >= line:
                    return
