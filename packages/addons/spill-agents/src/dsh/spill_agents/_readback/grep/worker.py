"""Runs the scans of one count: on a thread, or in a child process if the thread is starved.

RE2 gives up the GIL for each match. Beside a busy thread it then waits about 5 ms to get it back, so 150,000
matches would take minutes. A child process has a GIL of its own, but takes a while to start. So a count
begins on a thread, and moves to a child once it has spent more time waiting than a start would cost.
"""

import asyncio
import pickle
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Self

from dsh.spill.bridge import run_blocking
from dsh.spill_agents._readback.grep.pattern import Pattern
from dsh.spill_agents._readback.grep.scan import Found, scan
from dsh.spill_agents._readback.grep.steps import Step
from dsh.spill_agents._readback.process import start_child

# How long a scan runs on a thread before its waiting is looked at, and how much waiting is put up with.
_SLICE_SECONDS = 0.25
_PATIENCE_SECONDS = 0.2


class Worker:
    def __init__(self, pattern: Pattern) -> None:
        self._pattern = pattern
        self._waited = 0.0
        self._child: subprocess.Popen[bytes] | None = None
        self._may_use_child = True
        self._lock = threading.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._may_use_child = False
        if self._child is not None:
            self._child.kill()
        if self._child is not None or self._lock.locked():
            await asyncio.shield(run_blocking(self._close))

    def scan(self, step: Step, cursor: int, seconds: float) -> Found:
        """Do `scan.scan`. This blocks."""
        with self._lock:
            if self._may_use_child and self._waited >= _PATIENCE_SECONDS:
                try:
                    return self._scan_in_child(step, cursor, seconds)
                except (OSError, EOFError, pickle.UnpicklingError):
                    self._may_use_child = False
        started, worked = time.perf_counter(), time.thread_time()
        found = scan(self._pattern, step, cursor, min(seconds, _SLICE_SECONDS))
        self._waited += time.perf_counter() - started - (time.thread_time() - worked)
        return found

    def _scan_in_child(self, step: Step, cursor: int, seconds: float) -> Found:
        if self._child is None:
            self._child = start_child(__name__, subprocess.PIPE, subprocess.PIPE, subprocess.DEVNULL)
        assert self._child.stdin
        assert self._child.stdout
        self._child.stdin.write(pickle.dumps((self._pattern.request, step, cursor, seconds)))
        self._child.stdin.flush()
        found: Found = pickle.load(self._child.stdout)
        return found

    def _close(self) -> None:
        with self._lock:
            if self._child is not None:
                # Leaving closes the pipes, which fails if a write was cut short.
                with suppress(OSError), self._child:
                    self._child.kill()


def main() -> None:
    """Be the child: answer each request until the parent is gone."""
    pattern = None
    while True:
        request, *arguments = pickle.load(sys.stdin.buffer)
        pattern = pattern or Pattern(request)
        sys.stdout.buffer.write(pickle.dumps(scan(pattern, *arguments)))
        sys.stdout.buffer.flush()
