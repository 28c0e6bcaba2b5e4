"""Writes one artifact, so that its name appears only when it is whole."""

import os
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path

from dsh.spill import SaveStreamSpill, SaveTextSpill, SpillInfo, SpillStorageError
from dsh.spill.provider import artifact_name, session_name
from dsh.spill_local._format import Record, partial_name, record_name, token_of
from dsh.spill_local._posix import Directory, touch, try_lock, write_all

# Each retry needs a sweep to win a race of microseconds.
_ATTEMPTS = 8


class Writer:
    """Call `open`, `write` and `publish` in turn, and `close` whatever happened. Each may block."""

    def __init__(self, root: Path, request: SaveTextSpill | SaveStreamSpill, *, durable: bool) -> None:
        self._root_path = root
        self._request = request
        self._durable = durable
        self._cleanup = ExitStack()
        self._published = False
        self.size = 0

    def open(self) -> None:
        missing = None
        for _ in range(_ATTEMPTS):
            try:
                if self._claim():
                    return
            except FileNotFoundError as error:  # A sweep removed the session directory while it was empty.
                missing = error
            self.close()
        raise missing or SpillStorageError(f"another process keeps removing new files in {self._root_path}")

    def _claim(self) -> bool:
        hold = self._cleanup.enter_context
        self._name = artifact_name(self._request.suggested_name)
        self._partial = partial_name(token_of(self._name))
        self._root = hold(Directory.root(self._root_path, create=True))
        self._session = hold(self._root.child(session_name(self._request.owner.session_id), create=True))
        self._fd = hold(self._session.create(self._partial))
        self._cleanup.callback(self._session.remove, self._partial)
        # Until it is locked, a sweep takes the file for abandoned.
        return try_lock(self._fd) and os.fstat(self._fd).st_nlink > 0

    def write(self, data: bytes) -> None:
        write_all(self._fd, data)
        self.size += len(data)

    def publish(self) -> str:
        """Record the artifact, give it its name, and return its path."""
        request = self._request
        info = SpillInfo(
            bytes=self.size, owner=request.owner, source=request.source, created=datetime.now(UTC)
        )
        record = record_name(token_of(self._name))
        with self._session.create(record) as fd:
            self._cleanup.callback(self._withdraw, record)
            write_all(fd, Record(self._name, info).encode())
            if self._durable:
                os.fsync(fd)
                os.fsync(self._fd)
        # A slow stream's last write may be long past.
        touch(self._fd)
        self._session.link(self._partial, self._name)
        self._cleanup.callback(self._withdraw, self._name)
        if self._durable:
            self._session.sync()
            self._root.sync()
        self._published = True
        return os.path.join(self._session.path, self._name)

    def _withdraw(self, name: str) -> None:
        if not self._published:
            self._session.remove(name)

    def close(self) -> None:
        # What cannot be removed now is left for a sweep, and must not hide the save's own outcome.
        with suppress(OSError):
            self._cleanup.close()
