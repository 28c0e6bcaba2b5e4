"""Writes one artifact, so that its name appears only when it is complete.

The content goes into a partial file, which stays locked so that a sweep leaves it alone. Then the record is
written, the content gets its final name by a hard link, and the partial name is removed.
"""

import os
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path

from dsh.spill import SaveStreamSpill, SaveTextSpill, SpillInfo, SpillLocator, SpillStorageError
from dsh.spill.provider import artifact_name, session_name
from dsh.spill_local._files import write_all
from dsh.spill_local._format import Record, partial_name, record_name, token_of
from dsh.spill_local._locator import make_locator
from dsh.spill_local._os import Directory, flush, now_ns, touch, try_lock

# A sweep can remove a new directory or file in the microseconds before it is locked. Then we try again.
_ATTEMPTS = 8


class Writer:
    """Call `open`, `write` and `publish` in turn, and `close` whatever happened. Each may block."""

    def __init__(self, root: Path, request: SaveTextSpill | SaveStreamSpill, *, durable: bool) -> None:
        self._root_path = root
        self._request = request
        self._session_name = session_name(request.owner.session_id)
        self._durable = durable
        self._cleanup = ExitStack()
        self._published = False
        self.size = 0

    def open(self) -> None:
        missing = None
        for _ in range(_ATTEMPTS):
            try:
                if self._create_partial():
                    return
            except FileNotFoundError as error:  # A sweep removed the session directory while it was empty.
                missing = error
            self.close()
        raise missing or SpillStorageError(f"another process keeps removing new files in {self._root_path}")

    def _create_partial(self) -> bool:
        """Create and lock the partial file. Return `False` if a sweep got to it first."""
        hold = self._cleanup.enter_context
        self._name = artifact_name(self._request.suggested_name)
        self._partial = partial_name(token_of(self._name))
        self._root = hold(Directory.root(self._root_path, create=True))
        self._session = hold(self._root.child(self._session_name, create=True))
        self._fd = hold(self._session.create(self._partial))
        self._cleanup.callback(self._session.remove, self._partial)
        return try_lock(self._fd) and os.fstat(self._fd).st_nlink > 0

    def write(self, data: bytes) -> None:
        write_all(self._fd, data)
        self.size += len(data)

    def publish(self) -> SpillLocator:
        """Record the artifact, give it its name, and return its locator."""
        request = self._request
        info = SpillInfo(
            bytes=self.size,
            owner=request.owner,
            source=request.source,
            created=datetime.fromtimestamp(now_ns() / 1e9, UTC),
        )
        record = record_name(token_of(self._name))
        with self._session.create(record) as fd:
            self._cleanup.callback(self._remove_unless_published, record)
            write_all(fd, Record(self._name, info).encode())
            if self._durable:
                flush(fd)
                flush(self._fd)
        # Age counts from now, however long ago a slow stream last wrote.
        touch(self._fd)
        self._session.link(self._partial, self._name)
        self._cleanup.callback(self._remove_unless_published, self._name)
        if self._durable:
            self._session.flush()
            self._root.flush()
        self._published = True
        return make_locator(self._root_path, self._session_name, self._name)

    def _remove_unless_published(self, name: str) -> None:
        if not self._published:
            self._session.remove(name)

    def close(self) -> None:
        # What cannot be removed now is left for a sweep, and must not hide the save's own outcome.
        with suppress(OSError):
            self._cleanup.close()
