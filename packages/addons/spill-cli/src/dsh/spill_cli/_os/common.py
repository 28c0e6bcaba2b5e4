"""The part of the OS interface that is the same on every system."""

import os
import signal
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from dsh.spill_cli._terminal import warn

CHUNK_BYTES = 1024 * 1024


def exit_status(returncode: int) -> int:
    """Return a child's status as a shell reports it: 128+n for signal n, which comes here as -n."""
    if returncode < 0:
        return 128 - returncode
    # A crash on Windows has a code of 32 bits, which `sys.exit` passes on only as a signed number.
    return returncode - 2**32 if returncode >= 2**31 else returncode


def launch_failure(command: Sequence[str], error: OSError) -> int:
    """Say why a command did not start, and return the status that a shell would."""
    missing = isinstance(error, FileNotFoundError)
    warn(f"cannot run {command[0]}: {'command not found' if missing else error.strerror}")
    return 127 if missing else 126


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


@contextmanager
def server_pipes() -> Iterator[tuple[int, int, int, int]]:
    """Yield our ends of a server's stdin and stdout, then its own, which are closed afterwards."""
    its_stdin, stdin = os.pipe()
    stdout, its_stdout = os.pipe()
    try:
        yield stdin, stdout, its_stdin, its_stdout
    except BaseException:
        os.close(stdin)
        os.close(stdout)
        raise
    finally:
        os.close(its_stdin)
        os.close(its_stdout)
