"""Where output comes from. A source yields chunks, and an empty one whenever it is kept waiting."""

import math
import subprocess
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress

from dsh.spill_cli import _os
from dsh.spill_cli._terminal import warn

# Seconds between looks at the signals and at the command.
_TICK = 0.1
# Seconds that a stopped command gets to exit, and that its background jobs may be silent.
_GRACE = 2.0
# Wrappers such as `timeout` and `uv run` can deliver one request to stop twice within this time.
_ECHO = 0.5
# How much we take from background jobs once the command has exited. Saving it must fit in 5 s too.
_LATE_SECONDS, _LATE_BYTES = 3.0, 32 * 2**20


class Input:
    """A file or stdin, read until it ends or a signal comes."""

    def __init__(self, fd: int, signals: deque[int]) -> None:
        self._reader = _os.Reader(fd)
        self._signals = signals

    def chunks(self) -> Iterator[bytes]:
        while not self._signals:
            if (chunk := self._reader.read(_TICK)) is None:
                return
            yield chunk
        yield self._reader.read(0) or b""

    def finish(self) -> int:
        """Return the exit status."""
        return _os.exit_status(-self._signals[0]) if self._signals else 0


class Command:
    """A running command. It passes our signals on, and decides how long to wait for more output."""

    def __init__(self, command: Sequence[str], signals: deque[int]) -> None:
        self._signals = signals
        self._stopped_at = self._kill_at = math.inf
        self._linger = 0.0
        self._child = _os.Child(command)
        self.still_writing = False
        """Whether we stopped reading while background jobs were writing."""

    def chunks(self) -> Iterator[bytes]:
        last_alive = last_output = time.monotonic()
        late_bytes = 0
        while True:
            self._pass_signals_on()
            # Looking before we read ensures one more read after the exit, for what the command left.
            exited = self._child.process.poll() is not None
            if (chunk := self._child.output.read(_TICK)) is None:
                break
            yield chunk
            now = time.monotonic()
            last_output = now if chunk else last_output
            if not exited:
                last_alive = now
                continue
            late_bytes += len(chunk)
            if now - max(last_alive, self._stopped_at) > self._linger:
                return
            if now - max(last_alive, last_output) > _GRACE:
                warn("the command has exited; any later output of its background jobs is not captured")
                return
            if now - last_alive > _LATE_SECONDS or late_bytes > _LATE_BYTES:
                self.still_writing = True
                warn("output was still coming from the command's background jobs; the rest is not captured")
                return
        while not self._exits_within(_TICK):
            self._pass_signals_on()
            yield b""

    def finish(self) -> int:
        """Stop the command if it still runs, and return its exit status."""
        self._child.close()
        if not self._exits_within(_GRACE):
            self._child.kill()
        return _os.exit_status(self._child.process.wait())

    def _pass_signals_on(self) -> None:
        while self._signals:
            signum = self._signals.popleft()
            if self._child.pass_on(signum):
                # The command's own children got it too, and may still write after it has exited.
                self._linger = _GRACE
            if signum in _os.STOP_SIGNALS:
                now = time.monotonic()
                self._stopped_at = min(self._stopped_at, now)
                # After one signal a command may take its time. After a second, it is killed.
                if now - self._stopped_at > _ECHO:
                    self._kill_at = min(self._kill_at, now + _GRACE)
        if time.monotonic() > self._kill_at:
            self._child.kill()

    def _exits_within(self, seconds: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._child.process.wait(seconds)
        return self._child.process.returncode is not None
