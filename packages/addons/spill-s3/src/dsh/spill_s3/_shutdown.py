"""Keeps the interpreter alive until obstore's threads are done with it.

They call into Python when a request ends or is cancelled. If Python is shutting down by then they panic,
and can abort a process whose work had succeeded.
"""

import asyncio
import atexit
import time
from collections.abc import Awaitable
from typing import Any, TypeVar

_T = TypeVar("_T")

# A thread finishes with a request a moment after Python sees it end, and nothing signals when.
_GRACE_SECONDS = 0.05
# Enough for an abandoned save to clean up.
_LONGEST_WAIT = 2.5

_open: set[asyncio.Future[Any]] = set()
_idle_at = 0.0


def tracked(request: Awaitable[_T]) -> asyncio.Future[_T]:
    """Return the future of one of obstore's requests, which an exit will wait for briefly."""
    future = asyncio.ensure_future(request)
    _open.add(future)
    future.add_done_callback(_ended)
    return future


def forget_requests() -> None:
    """Stop waiting for the open requests. In a forked child they are the parent's, and never end."""
    _open.clear()


def _ended(future: asyncio.Future[Any]) -> None:
    global _idle_at
    _idle_at = time.monotonic() + _GRACE_SECONDS
    _open.discard(future)


@atexit.register
def _wait_until_idle() -> None:
    give_up = time.monotonic() + _LONGEST_WAIT
    while (_open or time.monotonic() < _idle_at) and time.monotonic() < give_up:
        time.sleep(0.005)
