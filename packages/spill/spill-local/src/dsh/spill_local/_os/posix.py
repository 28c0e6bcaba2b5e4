"""The operating system interface on Linux, macOS and other POSIX systems.

A directory is opened and checked once. Every later call goes through its descriptor, so nobody can swap the
directory for another after the check.
"""

import fcntl
import os
import shlex
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from dsh.spill import SpillStorageError

_DIRECTORY = os.O_RDONLY | os.O_DIRECTORY


class Directory:
    """An open directory that only this user can change. No method follows a symlink."""

    def __init__(self, fd: int, path: str, role: str) -> None:
        self._fd = fd
        self.path = path
        status = os.fstat(fd)
        if status.st_uid != os.geteuid():
            problem = "belongs to another user; chown it or choose another root"
        elif status.st_mode & 0o022:
            problem = f"is writable by other users; run chmod 700 {shlex.quote(path)} or choose another root"
        else:
            return
        os.close(fd)
        raise SpillStorageError(f"{role} {path} {problem}")

    @classmethod
    def root(cls, path: Path, *, create: bool = False) -> Self:
        """Open a store's root. The user chose this path, so symlinks in it are followed."""
        try:
            fd = os.open(path, _DIRECTORY)
        except FileNotFoundError:
            if not create:
                raise
            for folder in (*reversed(path.parents), path):
                if not folder.exists():
                    _make_private(os.fspath(folder), None)
            fd = os.open(path, _DIRECTORY)
        return cls(fd, os.fspath(path), "spill root")

    def child(self, name: str, *, create: bool = False) -> "Directory":
        """Open a session directory."""
        path = os.path.join(self.path, name)
        if create:
            _make_private(name, self._fd)
        try:
            fd = os.open(name, _DIRECTORY | os.O_NOFOLLOW, dir_fd=self._fd)
        except FileNotFoundError:
            raise
        except OSError as error:
            status = os.stat(name, dir_fd=self._fd, follow_symlinks=False)
            if not stat.S_ISDIR(status.st_mode):
                kind = "a symlink" if stat.S_ISLNK(status.st_mode) else "not a directory"
                raise SpillStorageError(f"session directory {path} is {kind}; remove it") from error
            if status.st_uid != os.geteuid():
                raise SpillStorageError(
                    f"session directory {path} belongs to another user; chown it or choose another root"
                ) from error
            raise
        return Directory(fd, path, "session directory")

    def has_child(self, name: str) -> bool:
        """Tell whether `name` is a directory, and not a symlink, that this user owns."""
        try:
            status = os.stat(name, dir_fd=self._fd, follow_symlinks=False)
        except FileNotFoundError:
            return False
        return stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        os.close(self._fd)

    def names(self) -> list[str]:
        return os.listdir(self._fd)

    def status(self, name: str) -> os.stat_result | None:
        """Return the status of a regular file that this user owns, or `None` for anything else."""
        try:
            status = os.stat(name, dir_fd=self._fd, follow_symlinks=False)
        except FileNotFoundError:
            return None
        return status if _is_our_file(status) else None

    @contextmanager
    def create(self, name: str) -> Iterator[int]:
        """Create a private file for writing. Raise `FileExistsError` if the name is taken."""
        fd = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=self._fd)
        try:
            os.fchmod(fd, 0o600)
            yield fd
        finally:
            os.close(fd)

    @contextmanager
    def open(self, name: str) -> Iterator[int]:
        """Open a regular file that this user owns. Anything else raises `FileNotFoundError`."""
        if self.status(name) is None:
            raise FileNotFoundError(name)
        # If the file is swapped for a FIFO after the check, opening must not wait for a writer.
        fd = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=self._fd)
        try:
            yield fd
        finally:
            os.close(fd)

    def link(self, source: str, target: str) -> None:
        """Give a file a second name. Unlike a rename, this never overwrites."""
        os.link(source, target, src_dir_fd=self._fd, dst_dir_fd=self._fd, follow_symlinks=False)

    def remove(self, name: str) -> bool:
        """Remove a file, and tell whether it was still there."""
        try:
            os.unlink(name, dir_fd=self._fd)
        except FileNotFoundError:
            return False
        return True

    def remove_if_empty(self, name: str) -> None:
        with suppress(OSError):
            os.rmdir(name, dir_fd=self._fd)

    def flush(self) -> None:
        """Return once the directory's list of names is on the disk."""
        flush(self._fd)


def try_lock(fd: int) -> bool:
    """Lock a file until it is closed or its process dies. Return `False` if it is locked already."""
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def flush(fd: int) -> None:
    """Return once a file's content is on the disk."""
    os.fsync(fd)


def read_at(fd: int, start: int, length: int) -> bytes:
    """Read a range. One system call may give less than was asked, even from a regular file."""
    parts = []
    while length > 0 and (part := os.pread(fd, length, start)):
        parts.append(part)
        start += len(part)
        length -= len(part)
    return b"".join(parts)


def touch(fd: int) -> None:
    """Mark a file as used now. On a read-only mount, reading goes on without the mark."""
    # The kernel's own stamp is too coarse to order saves and reads that follow each other closely.
    now = time.time_ns()
    with suppress(OSError):
        os.utime(fd, ns=(now, now))


def _is_our_file(status: os.stat_result) -> bool:
    return stat.S_ISREG(status.st_mode) and status.st_uid == os.geteuid()


def _make_private(name: str, parent_fd: int | None) -> None:
    try:
        os.mkdir(name, 0o700, dir_fd=parent_fd)
    except FileExistsError:
        return
    # The umask may have removed the owner's own permissions.
    os.chmod(name, 0o700, dir_fd=parent_fd)
