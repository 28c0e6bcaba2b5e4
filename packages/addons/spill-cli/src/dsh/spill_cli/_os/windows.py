"""The OS interface on Windows.

A pipe cannot be polled here, so a thread reads it. The console itself sends Ctrl-C to every program that is
attached to it. Each program that we start is in a job object, so none outlives us.
"""

import errno
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from typing import BinaryIO, NoReturn, Self

from dsh.spill_cli._os.common import CHUNK_BYTES, exit_status, server_pipes
from dsh.spill_cli._os.windows_quoting import shell_line as shell_line

assert sys.platform == "win32"

from dsh.spill_cli._os.windows_job import Job  # noqa: E402

# Windows has no `exec`, with which the prefix gets out of the way of hooks and servers.
HAS_SHELL_PREFIX = False
SCRIPT_SUFFIX = ".exe"
STOP_SIGNALS: tuple[int, ...] = (signal.SIGINT, signal.SIGBREAK)
USER_SIGNALS: tuple[int, ...] = ()


class Reader:
    """Reads a descriptor without waiting for ever."""

    def __init__(self, fd: int) -> None:
        self._chunks: queue.Queue[bytes | OSError | None] = queue.Queue(1)
        # Closing a descriptor waits for a read of it to end, so the thread has its own.
        threading.Thread(target=self._read_ahead, args=(os.dup(fd),), daemon=True).start()

    def read(self, timeout: float) -> bytes | None:
        """Return what has come, which is empty if nothing did in `timeout` seconds, or `None` at the end."""
        try:
            chunk = self._chunks.get(timeout=timeout)
        except queue.Empty:
            return b""
        if isinstance(chunk, OSError):
            raise chunk
        return chunk

    def _read_ahead(self, fd: int) -> None:
        try:
            while chunk := os.read(fd, CHUNK_BYTES):
                self._chunks.put(chunk)
            self._chunks.put(None)
        except OSError as error:
            self._chunks.put(error)
        finally:
            os.close(fd)


class Child:
    """A command whose stdout and stderr are one pipe, so that their order is kept."""

    def __init__(self, command: Sequence[str]) -> None:
        self._job = Job(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.process = self._job.process
        assert self.process.stdout is not None
        with self.process.stdout as pipe:
            self.output = Reader(pipe.fileno())

    def pass_on(self, signum: int) -> bool:
        """Return `True`: the console has sent the signal to the command and to its children."""
        return True

    def close(self) -> None:
        """End the command if it still runs, and whatever it left running."""
        self._job.close()

    def kill(self) -> None:
        self._job.close()


class Server:
    """A program with a pipe on its stdin and another on its stdout.

    It and all that it starts are killed when the `with` block ends, or when we are killed inside it.
    The caller owns the descriptors `stdin` and `stdout`, and closes them.
    """

    def __init__(self, command: Sequence[str]) -> None:
        with server_pipes() as (self.stdin, self.stdout, its_stdin, its_stdout):
            self._job = Job(command, stdin=its_stdin, stdout=its_stdout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._job.close()
        self._job.process.wait()

    def wait(self) -> int:
        """Block until the program itself exits, and return its status."""
        return exit_status(self._job.process.wait())

    def terminate(self) -> None:
        """Do nothing. Windows has no request to stop but Ctrl-C, which reaches the server when it does us."""


def become(command: Sequence[str]) -> NoReturn:
    raise NotImplementedError("only the shell prefix needs this")


def run_attached(command: Sequence[str]) -> int:
    raise NotImplementedError("only the shell prefix needs this")


def open_stdout_file() -> BinaryIO | None:
    raise NotImplementedError("only the shell prefix needs this")


def print_bytes(data: bytes | memoryview) -> None:
    """Write all of `data` to stdout, unchanged."""
    if os.isatty(1):
        # This shows UTF-8 on a console, whatever its code page.
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
        return
    rest = memoryview(data)
    try:
        while rest:
            rest = rest[os.write(1, rest) :]
    except OSError as error:
        # That is how the C library reports a pipe whose reader has left.
        if error.errno == errno.EINVAL:
            raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from error
        raise


def takes_at_once(fd: int, size: int) -> bool:
    """Return `False`, since any write to a pipe may block."""
    return False


def claim_stdio() -> tuple[int, int]:
    """Return private copies of stdin and stdout, and send stray output to stderr."""
    # Python has put both in binary mode, and a copy keeps that.
    stdin, stdout = os.dup(0), os.dup(1)
    os.dup2(2, 1)
    # While a thread waits to read a pipe, anything that asks about it waits too, as a DLL may on loading.
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return stdin, stdout


def name_for_user(name: str) -> str:
    """Return `name` itself, since each user has a temporary directory of their own."""
    return name


def claim_folder(path: str, *, create: bool) -> None:
    """Raise `OSError` unless `path`, in the temporary directory, is fit to be a store's root."""
    # A missing root is left for the store to create, with its access list.
    if not create:
        os.stat(path)
