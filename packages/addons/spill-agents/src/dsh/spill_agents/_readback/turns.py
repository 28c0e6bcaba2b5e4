"""Bounds the work in flight in the whole process, across threads and event loops.

A call takes a turn before it fetches blocks, and waits in line if none is free. A holder's event loop can be
blocked, even by a sync call that is itself in line. So holders show that their loop runs, and a waiter
takes over the turn of one that has stopped doing so.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from dsh.spill_agents._readback import _os

_CHECK_SECONDS = 0.25
# A turn is lost when its loop has been still for the first of these, or it has been held for the second.
_BLOCKED_SECONDS, _LONGEST_SECONDS = 2.0, 60.0


def fork_safe_lock() -> "threading.Lock":
    """Return a lock for short steps. A fork waits for it, so that the child never inherits it locked."""
    lock = threading.Lock()
    _os.at_fork(lock.acquire, lock.release, lock.release)
    return lock


class _Ticket:
    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.woken = asyncio.Event()
        self.granted = self.seen = 0.0
        self.timer = self.loop.call_later(_CHECK_SECONDS, self._beat)

    def _beat(self) -> None:
        self.seen = time.monotonic()
        self.timer = self.loop.call_later(_CHECK_SECONDS, self._beat)
        self.woken.set()

    def is_stuck(self, judge: "_Ticket") -> bool:
        now = time.monotonic()
        blocked = self.loop is not judge.loop and now - self.seen > _BLOCKED_SECONDS
        return blocked or now - self.granted > _LONGEST_SECONDS


class Turns:
    """Lets `count` calls work at a time, in the order in which they asked."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._reset()
        _os.at_fork(lambda: None, lambda: None, self._reset)

    def _reset(self) -> None:
        # Reentrant, since the garbage collector can end an abandoned call at any point.
        self._lock = threading.RLock()
        self._holders: set[_Ticket] = set()
        self._line: deque[_Ticket] = deque()

    @property
    def crowded(self) -> bool:
        """Whether more than one call is at work."""
        return len(self._holders) > 1

    @asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        ticket = _Ticket()
        try:
            with self._lock:
                self._line.append(ticket)
                self._call_next()
            while not self._may_start(ticket):
                await ticket.woken.wait()
                ticket.woken.clear()
            yield
        finally:
            ticket.timer.cancel()
            with self._lock:
                self._holders.discard(ticket)
                with suppress(ValueError):
                    self._line.remove(ticket)
                self._call_next()

    def _may_start(self, ticket: _Ticket) -> bool:
        with self._lock:
            if ticket not in self._line:
                return True
            for holder in list(self._holders):
                if holder.is_stuck(ticket):
                    self._holders.discard(holder)
                    self._grant(ticket)
                    return True
            return False

    def _call_next(self) -> None:
        while self._line and len(self._holders) < self._count:
            ticket = self._line[0]
            self._grant(ticket)
            with suppress(RuntimeError):  # Its loop has closed.
                ticket.loop.call_soon_threadsafe(ticket.woken.set)

    def _grant(self, ticket: _Ticket) -> None:
        self._line.remove(ticket)
        self._holders.add(ticket)
        ticket.granted = ticket.seen = time.monotonic()
