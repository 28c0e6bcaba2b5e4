"""Where output comes from. A source yields chunks, and an empty one whenever it is kept waiting."""

import math
import os
import subprocess
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress

from dsh.spill_cli._posix import STOP_SIGNALS, exit_status, readable, typed_at_terminal
from dsh.spill_cli._terminal import warn

_CHUNK = 1024 * 1024
_TICK = 0.1
# How long a stopped command gets to exit, and its background jobs to write more.
_GRACE = 2.0


class Input:
    """A file or stdin, read until it ends or a signal comes."""

    def __init__(self, fd: int, signals: deque[int]) -> None:
        self._fd = fd
        self._signals = signals

    def chunks(self) -> Iterator[bytes]:
        while not self._signals:
            if not readable(self._fd, _TICK):
                yield b""
            elif chunk := os.read(self._fd, _CHUNK):
                yield chunk
            else:
                return
        if readable(self._fd, 0):
            yield os.read(self._fd, _CHUNK)

    def finish(self) -> int:
        """Return the exit status."""
        return exit_status(-self._signals[0]) if self._signals else 0


class Command:
    """A child whose stdout and stderr are one pipe, so that their order is kept.

    It stays in our process group: it can read the terminal, and whoever kills the group kills it too.
    """

    def __init__(self, command: Sequence[str], signals: deque[int]) -> None:
        self._signals = signals
        self._stopping = False
        self._kill_at = math.inf
        # Inherited descriptors stay open, so that `diff <(a) <(b)` works.
        self._process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, close_fds=False
        )
        assert self._process.stdout is not None
        self._pipe = self._process.stdout

    def chunks(self) -> Iterator[bytes]:
        fd = self._pipe.fileno()
        last_active = time.monotonic()
        while True:
            self._pass_signals_on()
            exited = self._process.poll() is not None
            chunk = b""
            if readable(fd, _TICK) and not (chunk := os.read(fd, _CHUNK)):
                break
            yield chunk
            if exited and self._stopping:
                return
            if chunk or not exited:
                last_active = time.monotonic()
            elif time.monotonic() - last_active > _GRACE:
                warn("the command has exited; any later output of its background jobs is not captured")
                return
        while not self._exits_within(_TICK):
            self._pass_signals_on()
            yield b""

    def finish(self) -> int:
        """Stop the command if it still runs, and return its exit status."""
        self._pipe.close()
        self._process.terminate()
        if not self._exits_within(_GRACE):
            self._process.kill()
        return exit_status(self._process.wait())

    def _pass_signals_on(self) -> None:
        while self._signals:
            signum = self._signals.popleft()
            if not typed_at_terminal(signum):
                self._process.send_signal(signum)
            if signum in STOP_SIGNALS:
                # Asked once, a command may take its time. Asked twice, it must not hold its output hostage.
                if self._stopping:
                    self._kill_at = min(self._kill_at, time.monotonic() + _GRACE)
                self._stopping = True
        if time.monotonic() > self._kill_at:
            self._process.kill()

    def _exits_within(self, seconds: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode is not None
