"""Every call that needs POSIX: signals, process groups and waiting on a descriptor."""

import os
import select
import signal
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from dsh.spill_cli._terminal import warn

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
USER_SIGNALS = (signal.SIGUSR1, signal.SIGUSR2)


def exit_status(returncode: int) -> int:
    """Return a child's status as a shell reports it: 128+n for signal n."""
    return 128 - returncode if returncode < 0 else returncode


def launch_failure(command: Sequence[str], error: OSError) -> int:
    """Say why a command did not start, and return the status that a shell would."""
    missing = isinstance(error, FileNotFoundError)
    warn(f"cannot run {command[0]}: {'command not found' if missing else error.strerror}")
    return 127 if missing else 126


def signal_group(pid: int, signum: int) -> None:
    """Signal the process group that `pid` leads, if any of it is left."""
    # macOS reports a group that holds only zombies as a permission error.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signum)


@contextmanager
def caught_signals(signums: Sequence[int]) -> Iterator[deque[int]]:
    """Queue these signals instead of dying of them. One that is ignored, as under nohup, stays so."""
    caught: deque[int] = deque()
    previous = {
        signum: signal.signal(signum, lambda number, _: caught.append(number))
        for signum in signums
        if signal.getsignal(signum) != signal.SIG_IGN
    }
    try:
        yield caught
    finally:
        for signum, handler in previous.items():
            signal.signal(signum, handler)


def typed_at_terminal(signum: int) -> bool:
    """Tell whether a signal likely came from the keyboard, and so reached our whole process group."""
    if signum in (signal.SIGINT, signal.SIGQUIT):
        for fd in (1, 2):
            with suppress(OSError):
                return os.tcgetpgrp(fd) == os.getpgrp()
    return False


def readable(fd: int, timeout: float) -> bool:
    return bool(select.select([fd], [], [], timeout)[0])
