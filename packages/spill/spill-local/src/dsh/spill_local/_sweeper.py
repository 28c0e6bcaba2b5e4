"""Enforces a store's limits in the background.

The first save starts a thread. It sweeps at once, and then whenever enough time has passed or enough bytes
have been saved. It ends when the store is dropped or the process exits. If no thread can be started, the
save that makes a sweep due runs it.
"""

import atexit
import logging
import math
import threading
import time
import weakref
from collections.abc import Callable
from pathlib import Path

from dsh.spill import SpillStorageError
from dsh.spill_local._os import after_fork
from dsh.spill_local._retention import Sweep

logger = logging.getLogger("dsh.spill_local")

# Sweep by age ten times in an artifact's life, within these bounds in seconds.
_SHORTEST_WAIT, _LONGEST_WAIT = 0.1, 3600.0
# Sweep after saving this share of the quota. That bounds the excess, and spreads a sweep over many saves.
_QUOTA_STEP = 0.1
# While saves run, a sweep works and rests for this many seconds in turn, since both need the GIL.
_WORK_SECONDS, _REST_SECONDS = 0.005, 0.045
# How long an exiting process waits for a sweep. Without the wait, a short command would never sweep.
_EXIT_WAIT = 2.0


class Sweeper:
    """Sweeps after the first save, and then by the clock and by the bytes saved, until it is stopped."""

    def __init__(self, root: Path, max_age: float | None, max_bytes: int | None) -> None:
        self._root = root
        self._max_age = max_age
        self._max_bytes = max_bytes
        self._interval = min(max((max_age or math.inf) / 10, _SHORTEST_WAIT), _LONGEST_WAIT)
        self._reset()
        _sweepers.add(self)

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._bytes_since_sweep = 0
        self._due = self._stopping = False
        self._last_save = self._last_rest = 0.0
        self._last_sweep = -math.inf

    def saved(self, size: int) -> None:
        with self._changed:
            self._last_save = time.monotonic()
            self._bytes_since_sweep += size
            if self._max_bytes is not None and self._bytes_since_sweep >= self._max_bytes * _QUOTA_STEP:
                self._due = True
                self._changed.notify()
            if self._thread is not None:
                return
            self._due |= self._last_save - self._last_sweep >= self._interval
            if self._start_thread() or not self._due:
                return
            self._begin_sweep()
        self._sweep(pause=lambda: None)

    def stop(self) -> None:
        """Let the thread end once no sweep is due."""
        with self._changed:
            self._stopping = True
            self._changed.notify()

    def _start_thread(self) -> bool:
        thread = threading.Thread(target=self._run, name="dsh-spill-sweep", daemon=True)
        try:
            thread.start()
        except RuntimeError:  # The process is at its limit, or is Python 3.12 after the main thread returned.
            return False
        self._thread = thread
        atexit.register(self._finish)
        return True

    def _finish(self) -> None:
        self.stop()
        if self._thread is not None:
            self._thread.join(_EXIT_WAIT)

    def _run(self) -> None:
        while self._wait_until_due():
            self._sweep(self._pause)
        atexit.unregister(self._finish)

    def _begin_sweep(self) -> None:
        self._due, self._bytes_since_sweep = False, 0
        self._last_sweep = self._last_rest = time.monotonic()

    def _sweep(self, pause: Callable[[], None]) -> None:
        sweep = Sweep(max_age=self._max_age, max_bytes=self._max_bytes, keep_newest=True, pause=pause)
        try:
            sweep.run(self._root)
        except (OSError, SpillStorageError) as error:
            logger.warning("could not sweep %s: %s", self._root, error)

    def _wait_until_due(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._due or self._stopping, self._interval)
            should_sweep = self._due or not self._stopping
            self._begin_sweep()
            return should_sweep

    def _pause(self) -> None:
        # If the next sweep is due already, saves are outrunning us, so do not rest.
        if time.monotonic() - self._last_rest > _WORK_SECONDS and not (self._due or self._stopping):
            if self._last_save > self._last_rest - _REST_SECONDS:
                time.sleep(_REST_SECONDS)
            self._last_rest = time.monotonic()


_sweepers: weakref.WeakSet[Sweeper] = weakref.WeakSet()


def _reset_sweepers() -> None:
    """A forked child inherits neither a sweeper's thread nor a lock that it can use."""
    for sweeper in _sweepers:
        sweeper._reset()


after_fork(_reset_sweepers)
