"""The operating system interface on Linux, macOS and other POSIX systems.

A directory is opened and checked once. Every later call goes through its descriptor, so nobody can swap the
directory for another after the check.
"""

import errno
import fcntl
import os
import pwd
import shlex
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from dsh.spill import SpillStorageError

assert sys.platform != "win32"

_DIRECTORY = os.O_RDONLY | os.O_DIRECTORY
_IS_MACOS = sys.platform == "darwin"


class Directory:
    """An open directory that only this user can change. No method follows a symlink."""

    def __init__(self, fd: int, path: str, role: str) -> None:
        self._fd = fd
        self._path = path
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
        path = os.path.join(self._path, name)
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
        """Remove a file, and tell whether it was still there.

        On Windows, this and `open` raise `BlockingIOError` if another program's use of the file forbids them.
        """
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
    # On macOS, fsync leaves the data in the drive's own cache. Some filesystems there offer nothing better.
    if (full_flush := getattr(fcntl, "F_FULLFSYNC", None)) is not None:
        try:
            fcntl.fcntl(fd, full_flush)
            return
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOTTY, errno.EINVAL):
                raise
    os.fsync(fd)


def touch(fd: int) -> None:
    """Mark a file as used now. On a read-only mount, reading goes on without the mark."""
    # The kernel's own stamp is too coarse to order saves and reads that follow each other closely.
    now = now_ns()
    with suppress(OSError):
        os.utime(fd, ns=(now, now))


def now_ns() -> int:
    """Return the time, on the clock that `touch` uses."""
    return time.time_ns()


def after_fork(action: Callable[[], None]) -> None:
    """Call `action` in each forked child."""
    os.register_at_fork(after_in_child=action)


def default_root() -> str:
    """Return our folder in the user's cache directory.

    The rule is written out here, because versions of platformdirs disagree about `XDG_CACHE_HOME`.
    """
    cache = os.environ.get("XDG_CACHE_HOME", "").strip()
    return os.path.join(cache if os.path.isabs(cache) else _standard_cache(), "dsh-spill")


def earlier_default_roots() -> list[str]:
    """Return where version 0.1.0, which asked platformdirs, may have put the default root instead."""
    cache = os.environ.get("XDG_CACHE_HOME", "")
    # Older versions of platformdirs ignore the variable on macOS, and elsewhere accept a relative path in it.
    if _IS_MACOS or not cache.strip():
        return [os.path.expanduser(os.path.join("~", _cache_in_home(), "dsh-spill"))]
    return [os.path.join(cache, "dsh-spill")]


def real_path(path: str) -> Path:
    """Return the absolute path with no link in it. Raise `ValueError` if the system forbids such a name."""
    return Path(os.path.realpath(path))


def path_below(root: Path, locator: str) -> str | None:
    """Return what follows the root in a locator, with forward slashes, or `None` if it has another start."""
    prefix = os.path.join(root, "")
    return locator.removeprefix(prefix) if locator.startswith(prefix) else None


def _standard_cache() -> str:
    home = os.environ.get("HOME", "")
    if not os.path.isabs(home):
        with suppress(KeyError):
            home = pwd.getpwuid(os.getuid()).pw_dir
    if not os.path.isabs(home):
        raise RuntimeError("this user has no home directory; set HOME or XDG_CACHE_HOME, or choose a root")
    return os.path.join(home, _cache_in_home())


def _cache_in_home() -> str:
    return "Library/Caches" if _IS_MACOS else ".cache"


def _is_our_file(status: os.stat_result) -> bool:
    return stat.S_ISREG(status.st_mode) and status.st_uid == os.geteuid()


def _make_private(name: str, parent_fd: int | None) -> None:
    try:
        os.mkdir(name, 0o700, dir_fd=parent_fd)
    except FileExistsError:
        return
    # The umask may have removed the owner's own permissions.
    os.chmod(name, 0o700, dir_fd=parent_fd)
