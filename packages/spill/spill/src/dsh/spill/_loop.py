"""An asyncio event loop that needs no socket, and no file descriptor until its tasks use one.

The standard loop opens three descriptors, and other threads wake it by sending on a socket. A crowded process
may have none to spare, and a sandbox may forbid sending. This loop sleeps on a queue, or on a pipe once
it has files to watch. In all else it is the standard loop, with sockets and subprocesses.
"""

import asyncio
import os
import selectors
import sys
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

if sys.platform == "win32":
    # Windows has no such limit on descriptors, and only this loop can run subprocesses there.
    Loop = asyncio.ProactorEventLoop
else:
    # Unlike epoll and kqueue, these need no descriptor. Some systems, and gevent, have no `poll`.
    _Base: Any = getattr(selectors, "PollSelector", selectors.SelectSelector)

    class _Selector(_Base):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            # Unlike an `Event`, a `SimpleQueue` is safe to use from a signal handler.
            self._wakes: SimpleQueue[None] = SimpleQueue()
            self._pipe: tuple[int, ...] = ()
            # Keeps `wake` from writing to a closed descriptor. A signal handler may enter it again.
            self._lock = threading.RLock()

        def register(self, fileobj: Any, events: int, data: Any = None) -> Any:
            if not self._pipe:
                reader, writer = os.pipe()
                os.set_blocking(writer, False)
                super().register(reader, selectors.EVENT_READ)
                self._pipe = (reader, writer)
            return super().register(fileobj, events, data)

        def wake(self) -> None:
            with self._lock, suppress(BlockingIOError):  # A full pipe wakes the loop too.
                if self._pipe:
                    os.write(self._pipe[1], b"\0")
                else:
                    self._wakes.put(None)

        def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
            if not self._pipe:
                with suppress(Empty):
                    self._wakes.get(timeout=timeout)
                    while True:
                        self._wakes.get_nowait()
                return []
            ready = super().select(timeout)
            files = [(key, events) for key, events in ready if key.fd != self._pipe[0]]
            if len(files) < len(ready):
                os.read(self._pipe[0], 4096)
            return files

        def close(self) -> None:
            super().close()
            with self._lock:
                pipe, self._pipe = self._pipe, ()
                for fd in pipe:
                    os.close(fd)

    class Loop(asyncio.SelectorEventLoop):
        """Overrides asyncio's private methods for its wake-up socket. The tests fail if those change."""

        def __init__(self) -> None:
            selector = _Selector()
            self._wake = selector.wake
            super().__init__(selector)

        def _make_self_pipe(self) -> None:
            pass

        def _close_self_pipe(self) -> None:
            pass

        def _write_to_self(self) -> None:
            self._wake()
