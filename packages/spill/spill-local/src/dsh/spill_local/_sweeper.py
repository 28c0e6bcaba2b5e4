"""Decides when a store's limits are enforced, and does it on a thread of its own."""

import atexit
import logging
import os
import threading
import time
from pathlib import Path

from dsh.spill import SpillStorageError
from dsh.spill_local._retention import Sweep

logger = logging.getLogger("dsh.spill_local")

# Sweep by age ten times in an artifact's life, within these bounds in seconds.
_SHORTEST_WAIT, _LONGEST_WAIT = 0.1, 3600.0
# Sweep after saving this share of the quota. That bounds the excess, and spreads a sweep over many saves.
_QUOTA_STEP = 0.1
# While saves run, a sweep works and rests for these many seconds in turn, since both need the GIL.
_WORK, _REST = 0.005, 0.045
# How long an exiting process waits for a sweep. Without the wait, a short command would never sweep.
_EXIT_WAIT = 2.0


class Sweeper:
    """Sweeps after the first save, and then by the clock and by the bytes saved, until it is stopped."""

    def __init__(self, root: Path, max_age: float | None, max_bytes: int | None) -> None:
        self._root = root
        self._max_age = max_age
        self._max_bytes = max_bytes
        self._interval = min(max((max_age or float("inf")) / 10, _SHORTEST_WAIT), _LONGEST_WAIT)
        self._reset()

    def _reset(self) -> None:
        self._pid = os.getpid()
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._unswept = 0
        self._due = self._stopping = False
        self._last_save = self._rested = 0.0

    def saved(self, size: int) -> None:
        if self._pid != os.getpid():  # A forked child inherits neither the thread nor a usable lock.
            self._reset()
        with self._changed:
            self._last_save = time.monotonic()
            self._unswept += size
            if self._thread is None:
                self._due = True
                self._thread = threading.Thread(target=self._run, name="dsh-spill-sweep", daemon=True)
                atexit.register(self._finish)
                self._thread.start()
            elif self._max_bytes is not None and self._unswept >= self._max_bytes * _QUOTA_STEP:
                self._due = True
                self._changed.notify()

    def stop(self) -> None:
        """Let the thread end once no sweep is due."""
        if self._pid == os.getpid():
            with self._changed:
                self._stopping = True
                self._changed.notify()

    def _finish(self) -> None:
        self.stop()
        if self._thread is not None:
            self._thread.join(_EXIT_WAIT)

    def _run(self) -> None:
        while self._wait_for_turn():
            sweep = Sweep(
                max_age=self._max_age, max_bytes=self._max_bytes, spare_newest=True, pause=self._pause
            )
            try:
                sweep.run(self._root)
            except (OSError, SpillStorageError) as error:
                logger.warning("could not sweep %s: %s", self._root, error)
        atexit.unregister(self._finish)

    def _wait_for_turn(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._due or self._stopping, self._interval)
            go = self._due or not self._stopping
            self._due, self._unswept, self._rested = False, 0, time.monotonic()
            return go

    def _pause(self) -> None:
        # If the next sweep is due already, saves are outrunning us, and the quota matters more than they do.
        if time.monotonic() - self._rested > _WORK and not (self._due or self._stopping):
            if self._last_save > self._rested - _REST:
                time.sleep(_REST)
            self._rested = time.monotonic()
