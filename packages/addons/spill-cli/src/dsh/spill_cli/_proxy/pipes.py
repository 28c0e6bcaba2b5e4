"""Lines in and out of file descriptors.

Blocking threads do this, not the event loop: they add the least to a round trip, and they work on
files and terminals as well as on pipes and sockets.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from typing import NamedTuple, Self, TypeVar

from dsh.spill_cli._os import takes_at_once

MAX_MESSAGE_BYTES = 256 * 2**20
_BLOCK = 2**16
_END = 2**12

_T = TypeVar("_T")


class Ends(NamedTuple):
    """The start and the end of a line that cannot be handled whole."""

    head: bytes
    tail: bytes

    @classmethod
    def of(cls, line: bytes) -> Self:
        return cls(line[:_END], line[-_END:])


def read_lines(fd: int) -> Iterator[bytes | Ends]:
    """Yield each line with its newline, or only the ends of one over the limit. A failure ends the input."""
    with suppress(OSError), open(fd, "rb", buffering=_BLOCK) as stream:
        while line := stream.readline(MAX_MESSAGE_BYTES + 1):
            if line.endswith(b"\n"):
                yield line
            elif len(line) <= MAX_MESSAGE_BYTES:
                yield line + b"\n"
            else:
                head, line = Ends.of(line)
                while not line.endswith(b"\n") and (block := stream.readline(_BLOCK)):
                    line = line[-_END:] + block
                yield Ends(head, line[-_END:])


class Outlet:
    """Writes whole lines in order, for any thread, and never makes the sender wait."""

    def __init__(self, fd: int) -> None:
        self._fd = fd
        self._backlog: deque[bytes] = deque()
        self._backlog_bytes = 0
        self._open = True
        self._lock = threading.Lock()
        self._work = threading.Condition(self._lock)
        self._room = threading.Condition(self._lock)
        self.closed: Future[None] = start_thread(self._write_backlog)
        """Done once the reader has gone, or `close` has taken effect."""

    def send(self, line: bytes) -> None:
        with self._lock:
            if not self._open:
                return
            if not self._backlog and takes_at_once(self._fd, len(line)):
                # After a failure the line joins the backlog, whose writer meets the same failure.
                with suppress(OSError):
                    line = line[os.write(self._fd, line) :]
            if line:
                self._backlog.append(line)
                self._backlog_bytes += len(line)
                self._work.notify()

    def wait_for_room(self, most_bytes: int) -> None:
        """Block while more than `most_bytes` wait to be written."""
        if self._backlog_bytes > most_bytes:
            with self._lock:
                self._room.wait_for(lambda: self._backlog_bytes <= most_bytes or not self._open)

    def close(self) -> None:
        """Close the descriptor once the backlog is written."""
        with self._lock:
            self._open = False
            self._work.notify()

    def _write_backlog(self) -> None:
        with suppress(OSError):
            while self._wait_for_work():
                written = 0
                while written < len(self._backlog[0]):
                    written += os.write(self._fd, memoryview(self._backlog[0])[written:])
                with self._lock:
                    self._backlog_bytes -= len(self._backlog.popleft())
                    self._room.notify_all()
        with self._lock:
            self._open = False
            self._room.notify_all()
        os.close(self._fd)

    def _wait_for_work(self) -> bool:
        with self._lock:
            self._work.wait_for(lambda: self._backlog or not self._open)
            return bool(self._backlog)


def start_thread(work: Callable[[], _T]) -> Future[_T]:
    """Run `work` in a thread that does not keep the process alive, since it may block for ever."""
    ended: Future[_T] = Future()
    ended.set_running_or_notify_cancel()

    def run() -> None:
        try:
            ended.set_result(work())
        except BaseException as error:
            ended.set_exception(error)
            raise

    threading.Thread(target=run, daemon=True).start()
    return ended
