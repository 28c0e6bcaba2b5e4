"""The threads behind `dsh.spill.bridge`.

`Threads` runs a job at once, on an idle thread or a new one. A `JobQueue` lets only a few jobs run at a time,
which bounds the memory and the files in use. A `ThreadPoolExecutor` would not do: it refuses work once the
main thread has returned, hangs in a forked child, and keeps a process alive while a job is stuck.
"""

import atexit
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from queue import Empty, SimpleQueue

Job = Callable[[], None]
"""It must not raise."""

_MOST_AT_ONCE = 16
# If a queue stands still for this long, its running jobs are taken to be stuck and no longer count.
_STUCK_SECONDS = 1.0
_IDLE_SECONDS = 2.0
# How long an exiting process lets a cancelled job clean up, such as by removing a partial file.
_EXIT_SECONDS = 2.0


class Threads:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget all threads, as a forked child must."""
        self._lock = threading.Condition()
        self._idle: list[SimpleQueue[Job]] = []
        self._busy: set[SimpleQueue[Job]] = set()

    def start(self, job: Job) -> bool:
        """Run `job` on another thread. Return `False` if there is none and none can be started."""
        if sys.is_finalizing():  # Other threads can no longer run Python.
            return False
        with self._lock:
            reused = bool(self._idle)
            inbox = self._idle.pop() if reused else SimpleQueue()
            self._busy.add(inbox)
            inbox.put(job)
        if not reused:
            try:
                threading.Thread(target=self._serve, args=(inbox,), name="dsh-spill", daemon=True).start()
            except RuntimeError:
                with self._lock:
                    self._busy.discard(inbox)
                return False
        return True

    def wait_at_exit(self) -> None:
        with self._lock:
            self._lock.wait_for(lambda: not self._busy, _EXIT_SECONDS)

    def _serve(self, inbox: SimpleQueue[Job]) -> None:
        while True:
            try:
                inbox.get(timeout=_IDLE_SECONDS)()
            except Empty:
                with self._lock:
                    if inbox in self._idle:  # Otherwise a job has just arrived.
                        self._idle.remove(inbox)
                        return
            else:
                with self._lock:
                    self._busy.discard(inbox)
                    self._idle.append(inbox)
                    self._lock.notify_all()


class JobQueue:
    """Runs jobs in order. A thread takes jobs from the queue for as long as it holds one of the slots."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        """Forget all jobs, as a forked child must."""
        self._lock = threading.Lock()
        self._jobs: deque[Job] = deque()
        self._slots: set[object] = set()
        self._this_thread = threading.local()
        self._last_progress = 0.0

    def submit(self, job: Job) -> None:
        """Run `job` in its turn. With no thread to run it, run it before returning."""
        with self._lock:
            self._jobs.append(job)
        self._take_slot()

    def give_up_slot(self) -> None:
        """If this thread is running a job, let the next one start. Call this before waiting for a job."""
        with self._lock:
            self._slots.discard(getattr(self._this_thread, "slot", None))
        self._take_slot()

    def bypass_stuck_jobs(self) -> None:
        """Let queued jobs start if the running ones are stuck. Call this now and then while a job waits."""
        with self._lock:
            if not self._jobs or time.monotonic() - self._last_progress < _STUCK_SECONDS:
                return
            self._slots.clear()
        for _ in range(_MOST_AT_ONCE):
            self._take_slot()

    def _take_slot(self) -> None:
        slot = object()
        with self._lock:
            if not self._jobs or len(self._slots) >= _MOST_AT_ONCE:
                return
            self._slots.add(slot)
            self._last_progress = time.monotonic()
        if not threads.start(partial(self._run_jobs, slot)):
            with self._lock:
                if len(self._slots) > 1:  # Another thread will reach the job.
                    self._slots.discard(slot)
            self._run_jobs(slot)

    def _run_jobs(self, slot: object) -> None:
        self._this_thread.slot = slot
        while True:
            with self._lock:
                if not self._jobs or slot not in self._slots:
                    self._slots.discard(slot)
                    return
                job = self._jobs.popleft()
                self._last_progress = time.monotonic()
            job()


threads = Threads()
shared_queue = JobQueue()
atexit.register(threads.wait_at_exit)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=threads.reset)
    os.register_at_fork(after_in_child=shared_queue.reset)
