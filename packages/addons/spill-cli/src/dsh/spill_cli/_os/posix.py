"""The OS interface on Linux and macOS: signals, process groups and `select`."""

import errno
import fcntl
import os
import select
import signal
import stat
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import BinaryIO, NoReturn, Self

from dsh.spill_cli._os.common import CHUNK_BYTES, exit_status, server_pipes

assert sys.platform != "win32"

HAS_SHELL_PREFIX = True
SCRIPT_SUFFIX = ""
STOP_SIGNALS: tuple[int, ...] = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
USER_SIGNALS: tuple[int, ...] = (signal.SIGUSR1, signal.SIGUSR2)


class Reader:
    """Reads a descriptor without waiting for ever."""

    def __init__(self, fd: int) -> None:
        self._fd = fd

    def read(self, timeout: float) -> bytes | None:
        """Return what has come, which is empty if nothing did in `timeout` seconds, or `None` at the end."""
        if not select.select([self._fd], [], [], timeout)[0]:
            return b""
        return os.read(self._fd, CHUNK_BYTES) or None


class Child:
    """A command whose stdout and stderr are one pipe, so that their order is kept.

    It stays in our process group: it can read the terminal, and whoever kills the group kills it too.
    """

    def __init__(self, command: Sequence[str]) -> None:
        # Inherited descriptors stay open, so that `diff <(a) <(b)` works.
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, close_fds=False
        )
        assert self.process.stdout is not None
        self._pipe = self.process.stdout
        self.output = Reader(self._pipe.fileno())
        self._witness = _GroupWitness()

    def pass_on(self, signum: int) -> bool:
        """See that the command gets a signal that we caught, once. Tell whether its children got it too."""
        if self._witness.also_reached(self.process.pid, signum):
            return True
        self.process.send_signal(signum)
        return False

    def close(self) -> None:
        """Stop reading, and ask the command to stop if it still runs."""
        self._witness.close()
        self._pipe.close()
        self.process.terminate()

    def kill(self) -> None:
        self.process.kill()


class _GroupWitness:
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
        # macOS reports a group that holds only zombies as a permission error.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGTERM)


def become(command: Sequence[str]) -> NoReturn:
    """Execute a command in place of this process."""
    # Python ignores these two, and the command would inherit that.
    for signum in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(signum, signal.SIG_DFL)
    os.execvp(command[0], list(command))


def run_attached(command: Sequence[str]) -> int:
    """Run a command on our own streams, pass our signals on to it, and return its status."""
    process = subprocess.Popen(command, close_fds=False)
    for signum in STOP_SIGNALS + USER_SIGNALS:
        signal.signal(signum, lambda number, _: process.send_signal(number))
    return exit_status(process.wait())


def open_stdout_file() -> BinaryIO | None:
    """Open for reading the file that stdout and stderr both go to. Return `None` unless it is empty."""
    with suppress(OSError):
        status = os.fstat(1)
        if stat.S_ISREG(status.st_mode) and not status.st_size and os.path.samestat(status, os.fstat(2)):
            # Our own descriptor is for writing only.
            if sys.platform == "darwin":
                return open(fcntl.fcntl(1, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"), "rb")
            return open("/proc/self/fd/1", "rb")
    return None


def print_bytes(data: bytes | memoryview) -> None:
    """Write all of `data` to stdout, even if whoever shares it has made it non-blocking."""
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(1, rest) :]
        except BlockingIOError:
            select.select([], [1], [])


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


def shell_line(words: Sequence[str]) -> str:
    """Return a line that a shell splits into exactly these words."""
    import shlex  # Not needed for output that fits.

    return shlex.join(words)


def name_for_user(name: str) -> str:
    """Return a name for this user's own folder in the temporary directory, which others share."""
    return f"{name}-{os.geteuid()}"


def claim_folder(path: str, *, create: bool) -> None:
    """Raise `OSError` unless `path`, in the temporary directory, is fit to be a store's root."""
    if create:
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)
    # Anyone can guess the name, and make a folder or a link there first.
    status = os.lstat(path)
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid():
        raise PermissionError(errno.EPERM, "not a folder of this user's", path)
