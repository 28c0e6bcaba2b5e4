"""Where output comes from. A source yields chunks, and an empty one whenever it is kept waiting."""

import math
import os
import subprocess
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress

from dsh.spill_cli._os import STOP_SIGNALS, exit_status
from dsh.spill_cli._os.posix import GroupWitness, readable
from dsh.spill_cli._terminal import warn

_CHUNK = 1024 * 1024
_TICK = 0.1
# Seconds that a stopped command gets to exit, and that its background jobs get to write more.
_GRACE = 2.0
# Wrappers such as `timeout` and `uv run` can deliver one request to stop twice within this time.
_ECHO = 0.5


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
        self._stopped_at = self._kill_at = math.inf
        self._linger = 0.0
        # Inherited descriptors stay open, so that `diff <(a) <(b)` works.
        self._process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, close_fds=False
        )
        assert self._process.stdout is not None
        self._pipe = self._process.stdout
        self._witness = GroupWitness()

    def chunks(self) -> Iterator[bytes]:
        fd = self._pipe.fileno()
        last_alive = last_output = time.monotonic()
        while True:
            self._pass_signals_on()
            exited = self._process.poll() is not None
            chunk = b""
            if readable(fd, _TICK) and not (chunk := os.read(fd, _CHUNK)):
                break
            yield chunk
            now = time.monotonic()
            last_output = now if chunk else last_output
            if not exited:
                last_alive = now
            elif now - max(last_alive, self._stopped_at) > self._linger:
                return
            elif now - max(last_alive, last_output) > _GRACE:
                warn("the command has exited; any later output of its background jobs is not captured")
                return
        while not self._exits_within(_TICK):
            self._pass_signals_on()
            yield b""

    def finish(self) -> int:
        """Stop the command if it still runs, and return its exit status."""
        self._witness.close()
        self._pipe.close()
        self._process.terminate()
        if not self._exits_within(_GRACE):
            self._process.kill()
        return exit_status(self._process.wait())

    def _pass_signals_on(self) -> None:
        while self._signals:
            signum = self._signals.popleft()
            if self._witness.also_reached(self._process.pid, signum):
                # The command's own children got it too, and may still write after it has exited.
                self._linger = _GRACE
            else:
                self._process.send_signal(signum)
            if signum in STOP_SIGNALS:
                now = time.monotonic()
                self._stopped_at = min(self._stopped_at, now)
                # After one signal a command may take its time. After a second, it is killed.
                if now - self._stopped_at > _ECHO:
                    self._kill_at = min(self._kill_at, now + _GRACE)
        if time.monotonic() > self._kill_at:
            self._process.kill()

    def _exits_within(self, seconds: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode is not None
