"""The OS interface on Linux and macOS: signals, process groups and `select`."""

import asyncio
import os
import select
import signal
import subprocess
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Self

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


async def start_group(command: Sequence[str], stdin: int, stdout: int) -> asyncio.subprocess.Process:
    """Start a command as the leader of a new process group."""
    return await asyncio.create_subprocess_exec(*command, stdin=stdin, stdout=stdout, start_new_session=True)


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


class GroupWitness:
    """Tells a signal that was sent to our whole process group, as Ctrl-C is, from one sent to us alone.

    A signal handler cannot tell. So we keep an idle process in the group, and see if the signal killed it.
    """

    def __init__(self) -> None:
        self._process = self._start()

    def also_reached(self, pid: int, signum: int) -> bool:
        """Tell whether a signal that we have just caught reached the process `pid` too."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0.05)
        status = self._process.returncode
        if status is not None:
            self.close()
            self._process = self._start()
        with suppress(ProcessLookupError):
            return status == -signum and os.getpgid(pid) == os.getpgrp()
        return status == -signum

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()

    @staticmethod
    def _start() -> subprocess.Popen[bytes]:
        quiet = subprocess.DEVNULL
        command = ["/bin/sh", "-c", "ulimit -c 0; read _", "dsh-spill-witness"]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)


def print_bytes(data: bytes | memoryview) -> None:
    """Write all of `data` to stdout, even if whoever shares it has made it non-blocking."""
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(1, rest) :]
        except BlockingIOError:
            select.select([], [1], [])


def readable(fd: int, timeout: float) -> bool:
    return bool(select.select([fd], [], [], timeout)[0])


def takes_at_once(fd: int, size: int) -> bool:
    """Tell whether a write of `size` bytes would not block."""
    return size <= select.PIPE_BUF and bool(select.select([], [fd], [], 0)[1])


def claim_stdio() -> tuple[int, int]:
    """Return private, blocking copies of stdin and stdout, and send stray output to stderr."""
    stdin, stdout = os.dup(0), os.dup(1)
    os.set_blocking(stdin, True)
    os.set_blocking(stdout, True)
    os.dup2(2, 1)
    return stdin, stdout


def first_stop_signal() -> asyncio.Future[int]:
    """Catch the stop signals until the loop closes, and return a future for the first one."""
    loop = asyncio.get_running_loop()
    first: asyncio.Future[int] = loop.create_future()

    def note(signum: int) -> None:
        if not first.done():
            first.set_result(signum)

    for signum in STOP_SIGNALS:
        if signal.getsignal(signum) != signal.SIG_IGN:
            loop.add_signal_handler(signum, note, signum)
    return first


@contextmanager
def group_killed_at_exit(pid: int) -> Iterator[None]:
    """Kill the process group that `pid` leads when the block ends, or when we are killed inside it."""
    # No handler sees SIGKILL, so a shell waits for its input to close, as it does however we end.
    script = 'read _; kill -s KILL -- "-$1" 2>/dev/null'
    with subprocess.Popen(
        ["/bin/sh", "-c", script, "dsh-spill-guard", str(pid)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    ):
        yield


class Server:
    """A program with a pipe on its stdin and another on its stdout, which gets none of our signals.

    It and all that it starts are killed when the `with` block ends, or when we are killed inside it.
    The caller owns the descriptors `stdin` and `stdout`, and closes them.
    """

    def __init__(self, command: Sequence[str]) -> None:
        with server_pipes() as (self.stdin, self.stdout, its_stdin, its_stdout):
            self._process = subprocess.Popen(
                command, stdin=its_stdin, stdout=its_stdout, start_new_session=True
            )
        # No handler sees SIGKILL, so a shell waits for its input to close, as it does however we end.
        script = 'read _; kill -s KILL -- "-$1" 2>/dev/null'
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", script, "dsh-spill-guard", str(self._process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._guard.communicate()
        self._process.wait()

    def wait(self) -> int:
        """Block until the program itself exits, and return its status as a shell reports it."""
        return exit_status(self._process.wait())

    def terminate(self) -> None:
        """Ask it, and all that it started, to stop."""
        signal_group(self._process.pid, signal.SIGTERM)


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
