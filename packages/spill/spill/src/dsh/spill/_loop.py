"""An asyncio event loop that opens no file descriptor of its own.

The standard loop opens three, and other threads wake it by sending on a socket. A crowded process may have no
descriptor to spare, and a sandbox may forbid sending. This loop sleeps on a `threading.Event` instead. In all
else it is the standard loop, so a store can use sockets and subprocesses on it.
"""

import asyncio
import selectors
import sys
import threading
from typing import TYPE_CHECKING

if sys.platform == "win32":
    # Windows has no such limit on descriptors, and only this loop can run subprocesses there.
    Loop = asyncio.ProactorEventLoop
else:
    # While it waits for a store's sockets, the loop looks this often for news from other threads.
    _POLL_SECONDS = 0.002

    if TYPE_CHECKING or not hasattr(selectors, "PollSelector"):
        _Base = selectors.SelectSelector
    else:
        _Base = selectors.PollSelector

    class _Selector(_Base):
        def __init__(self) -> None:
            super().__init__()
            self.woken = threading.Event()

        def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
            if self.get_map():
                return super().select(_POLL_SECONDS if timeout is None else min(timeout, _POLL_SECONDS))
            self.woken.wait(timeout)
            self.woken.clear()
            return []

    class Loop(asyncio.SelectorEventLoop):
        """Overrides asyncio's three hooks for its wake-up socket. If they go, that socket is used again."""

        def __init__(self) -> None:
            selector = _Selector()
            self._woken = selector.woken
            super().__init__(selector)

        def _make_self_pipe(self) -> None:
            pass

        def _close_self_pipe(self) -> None:
            pass

        def _write_to_self(self) -> None:
            self._woken.set()
