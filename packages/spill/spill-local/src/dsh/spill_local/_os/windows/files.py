"""Private directories and the files in them, on Windows.

Files are reached by path, since `os` has no calls relative to an open directory here. That is safe because
the root and the session directory are checked first: no other user can replace anything in them. Files are
opened so that others may still read and delete them, as on POSIX.
"""

import ctypes
import errno
import msvcrt
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from dsh.spill import SpillStorageError
from dsh.spill_local._os.windows import access, api, paths

assert sys.platform == "win32"

# A Windows lock blocks reads and writes of its range, so we lock one byte that no file reaches.
_LOCKED_BYTE = 2**62
# Windows refuses to list a directory while another sweep tries to remove it. We retry for this long.
_BUSY_SECONDS = 10.0
# File times count units of 100 ns from the year 1601.
_FILE_TIME_IN_1970 = 116_444_736_000_000_000
# This bit of a reparse tag marks a link or junction, as against a file that is compressed or in the cloud.
_LINK_TAG = 0x2000_0000


class Directory:
    """A directory that only this user can change. No method follows a link or a junction."""

    def __init__(self, path: Path, role: str) -> None:
        self._path = path
        self._literal = paths.literal(path)
        try:
            with _open_directory(self._literal, api.READ_CONTROL) as handle:
                problem = access.find_problem(handle, path.as_posix())
        except PermissionError:
            problem = access.NOT_OURS
        if problem:
            raise SpillStorageError(f"{role} {path.as_posix()} {problem}")

    @classmethod
    def root(cls, path: Path, *, create: bool = False) -> Self:
        if not os.path.isdir(paths.literal(path)):
            for folder in map(paths.literal, (*reversed(path.parents), path)):
                if os.path.isfile(folder):
                    raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
                if create and not os.path.exists(folder):
                    _make_private(folder)
        return cls(path, "spill root")

    def child(self, name: str, *, create: bool = False) -> "Directory":
        path = self._path / name
        if create:
            _make_private(self._at(name))
        status = os.lstat(self._at(name))
        if _is_link(status) or not stat.S_ISDIR(status.st_mode):
            kind = "a link or junction" if _is_link(status) else "not a directory"
            raise SpillStorageError(f"session directory {path.as_posix()} is {kind}; remove it")
        return Directory(path, "session directory")

    def has_child(self, name: str) -> bool:
        status = self._status_unless_link(name)
        return status is not None and stat.S_ISDIR(status.st_mode)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        pass

    def names(self) -> list[str]:
        give_up = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                return os.listdir(self._literal)
            except FileNotFoundError:
                return []
            except PermissionError:
                if time.monotonic() > give_up:
                    raise
                time.sleep(0.005)

    def status(self, name: str) -> os.stat_result | None:
        status = self._status_unless_link(name)
        return status if status is not None and stat.S_ISREG(status.st_mode) else None

    @contextmanager
    def create(self, name: str) -> Iterator[int]:
        rights = api.GENERIC_READ | api.GENERIC_WRITE
        with _open_file(self._at(name), rights, api.CREATE_NEW, access.owner_only(directory=False)) as fd:
            yield fd

    @contextmanager
    def open(self, name: str) -> Iterator[int]:
        if self.status(name) is None:
            raise FileNotFoundError(name)
        with _open_file(self._at(name), api.GENERIC_READ, api.OPEN_EXISTING, None) as fd:
            yield fd

    def link(self, source: str, target: str) -> None:
        os.link(self._at(source), self._at(target))

    def remove(self, name: str) -> bool:
        try:
            api.DeleteFile(self._at(name))
        except FileNotFoundError:
            return False
        return True

    def remove_if_empty(self, name: str) -> None:
        # Given a junction, this call would remove it whatever is behind it.
        if self.has_child(name):
            with suppress(OSError):
                os.rmdir(self._at(name))

    def flush(self) -> None:
        with _open_directory(self._literal, api.GENERIC_WRITE) as handle:
            api.FlushFileBuffers(handle)

    def _at(self, name: str) -> str:
        return os.path.join(self._literal, name)

    def _status_unless_link(self, name: str) -> os.stat_result | None:
        try:
            status = os.lstat(self._at(name))
        except (FileNotFoundError, PermissionError):  # The second for a file that is being deleted.
            return None
        return None if _is_link(status) else status


def flush(fd: int) -> None:
    os.fsync(fd)


def try_lock(fd: int) -> bool:
    place = ctypes.byref(api.Overlapped(offset=_LOCKED_BYTE))
    try:
        api.LockFileEx(msvcrt.get_osfhandle(fd), api.LOCKFILE_EXCLUSIVE_NO_WAIT, 0, 1, 0, place)
    except BlockingIOError:
        return False
    return True


def touch(fd: int) -> None:
    handle, now = msvcrt.get_osfhandle(fd), ctypes.byref(_file_time())
    with suppress(OSError):
        try:
            # A writer must use its own handle, or closing that could set the time again.
            api.SetFileTime(handle, None, now, now)
        except PermissionError:
            handle = api.ReOpenFile(handle, api.FILE_WRITE_ATTRIBUTES, api.FILE_SHARE_ALL, 0)
            try:
                api.SetFileTime(handle, None, now, now)
            finally:
                api.CloseHandle(handle)


def now_ns() -> int:
    # Before Python 3.13, `time.time_ns` moves in steps of 16 ms here.
    return (_file_time().value - _FILE_TIME_IN_1970) * 100


def after_fork(action: Callable[[], None]) -> None:
    """Do nothing, since Windows has no fork."""


def _file_time() -> ctypes.c_uint64:
    now = ctypes.c_uint64()
    api.GetSystemTimePreciseAsFileTime(ctypes.byref(now))
    return now


def _is_link(status: os.stat_result) -> bool:
    return bool(status.st_reparse_tag & _LINK_TAG)


def _make_private(path: str) -> None:
    with suppress(FileExistsError):
        api.CreateDirectory(path, access.owner_only(directory=True))


@contextmanager
def _open_directory(path: str, rights: int) -> Iterator[int]:
    flags = api.FILE_FLAG_BACKUP_SEMANTICS
    handle = api.CreateFile(path, rights, api.FILE_SHARE_ALL, None, api.OPEN_EXISTING, flags, None)
    try:
        yield handle
    finally:
        api.CloseHandle(handle)


@contextmanager
def _open_file(path: str, rights: int, mode: int, security: object) -> Iterator[int]:
    flags = api.FILE_FLAG_OPEN_REPARSE_POINT
    handle = api.CreateFile(path, rights, api.FILE_SHARE_ALL, security, mode, flags, None)
    try:
        fd = msvcrt.open_osfhandle(handle, os.O_BINARY | os.O_NOINHERIT)
    except OSError:
        api.CloseHandle(handle)
        raise
    try:
        yield fd
    finally:
        os.close(fd)
