"""The store: async methods over the blocking reader and writer."""

import asyncio
import os
import threading
import weakref
from collections.abc import Callable
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

from dsh.spill import (
    SaveStreamSpill,
    SaveTextSpill,
    SessionId,
    SpillInfo,
    SpillLocator,
    SpillRef,
    SpillStorageError,
    SpillStore,
)
from dsh.spill.bridge import run_blocking
from dsh.spill.provider import encode_chunks, session_name
from dsh.spill_local import _os, _reader
from dsh.spill_local._retention import LocalArtifact, PruneReport, Sweep, list_artifacts
from dsh.spill_local._sweeper import Sweeper
from dsh.spill_local._writer import Writer

_T = TypeVar("_T")
_DEFAULT_MAX_AGE = timedelta(days=30)
_HINT = "Grep this file, or read it in parts."
_CANCELLED = "the save was cancelled"


class LocalSpillStore(SpillStore):
    """Keeps each artifact in a private file, `<root>/session-<hash>/<random>-<safe name>`.

    The locator is the file's path, with forward slashes. The store is also a `SpillReader` and a
    `SpillStreamWriter`. Limits are enforced in the background, from the first save on.

    Args:
        root: Where to keep artifacts; it is created when needed. The default, the user's cache
            directory, keeps them for 30 days. Any other root keeps them for ever, unless it has limits.
        max_age: Remove an artifact that has not been used for this long. A number counts seconds.
        max_bytes: Remove the least recently used artifacts while their content totals more than this.
        durable: Flush each artifact to the disk before its locator is returned.
    """

    def __init__(
        self,
        root: str | os.PathLike[str] | None = None,
        *,
        max_age: timedelta | float | None = None,
        max_bytes: int | None = None,
        durable: bool = False,
    ) -> None:
        self._is_default = root is None
        if root is None:
            if max_age is not None or max_bytes is not None:
                raise ValueError(
                    "other applications share the default root and count on its 30 days, "
                    "so max_age and max_bytes need a root of their own"
                )
            root, max_age = _os.default_root(), _DEFAULT_MAX_AGE
        if not os.fspath(root) or "\0" in os.fspath(root):
            raise ValueError(f"root must name a directory, not {root!r}")
        # The real path, so that processes that name this root differently still accept each other's locators.
        self._root = _os.real_path(os.path.expanduser(root))
        self._durable = durable
        self._max_age, self._max_bytes = _limits(max_age, max_bytes)
        if self._max_age == 0 or self._max_bytes == 0:
            raise ValueError("a limit of 0 would remove what was just saved; for no limit, pass None")
        self._sweeper = None
        if self._max_age or self._max_bytes:
            self._sweeper = Sweeper(self._root, self._max_age, self._max_bytes)
            weakref.finalize(self, self._sweeper.stop)

    @property
    def root(self) -> Path:
        """The directory that holds the artifacts, as an absolute path with no symlink in it."""
        return self._root

    async def save_text(self, request: SaveTextSpill, /) -> SpillRef:
        """Save text from a worker thread. A failed or cancelled save leaves no partial file."""
        cancelled = threading.Event()

        def save() -> SpillRef:
            with closing(Writer(self._root, request, durable=self._durable)) as writer:
                writer.open()
                for chunk in encode_chunks(request.content):
                    writer.write(chunk)
                    if cancelled.is_set():
                        raise SpillStorageError(_CANCELLED)
                locator = writer.publish()
            return self._saved(locator, writer.size)

        try:
            return await self._run(save)
        finally:
            cancelled.set()

    async def save_stream(self, request: SaveStreamSpill, /) -> SpillRef:
        """Save bytes as they arrive, under the same rules."""
        writer = Writer(self._root, request, durable=self._durable)
        # A step may outlive a cancellation. Closing must wait for it, and no step may start afterwards.
        lock = threading.Lock()
        closed = False

        async def step(action: Callable[..., _T], *args: object) -> _T:
            def unless_closed() -> _T:
                with lock:
                    if closed:
                        raise SpillStorageError(_CANCELLED)
                    return action(*args)

            return await self._run(unless_closed)

        def close() -> None:
            nonlocal closed
            with lock:
                closed = True
                writer.close()

        try:
            await step(writer.open)
            async for chunk in request.chunks:
                await step(writer.write, chunk)
            locator = await step(writer.publish)
        finally:
            await asyncio.shield(run_blocking(close))
        return await run_blocking(self._saved, locator, writer.size)

    async def describe(self, locator: SpillLocator, /) -> SpillInfo:
        """Return an artifact's record."""
        return await self._run(_reader.describe, self._root_of(locator), locator)

    async def read_range(self, locator: SpillLocator, /, start: int, length: int) -> bytes:
        """Return part of an artifact, and count that as a use of it."""
        if start < 0 or length < 0:
            raise ValueError(f"start and length must not be negative, not {start} and {length}")
        return await self._run(_reader.read_range, self._root_of(locator), locator, start, length)

    async def artifacts(self, session_id: SessionId | None = None) -> list[LocalArtifact]:
        """List the artifacts of one session or of all, oldest first. This renews none of them."""
        return await self._run(list_artifacts, self._root, _directory_of(session_id))

    async def prune(
        self,
        *,
        max_age: timedelta | float | None = None,
        max_bytes: int | None = None,
        session_id: SessionId | None = None,
        dry_run: bool = False,
    ) -> PruneReport:
        """Enforce limits now, on one session or on all, and remove abandoned partial writes.

        A limit that is not given is the store's own. With `dry_run`, only report.
        """
        age, size = _limits(max_age, max_bytes)
        sweep = Sweep(
            max_age=self._max_age if age is None else age,
            max_bytes=self._max_bytes if size is None else size,
            only_session=_directory_of(session_id),
            dry_run=dry_run,
        )
        return await self._run(sweep.run, self._root)

    async def delete_session(self, session_id: SessionId, *, dry_run: bool = False) -> PruneReport:
        """Remove all that a session saved. This also ends the locators that its forks inherited."""
        sweep = Sweep(everything=True, only_session=session_name(session_id), dry_run=dry_run)
        return await self._run(sweep.run, self._root)

    def _root_of(self, locator: str) -> Path:
        """Return the root to read from. The default store also opens what earlier releases left elsewhere."""
        if self._is_default and _os.path_below(self._root, locator) is None:
            for root in map(_os.real_path, _os.earlier_default_roots()):
                if _os.path_below(root, locator) is not None:
                    return root
        return self._root

    def _saved(self, locator: SpillLocator, size: int) -> SpillRef:
        if self._sweeper is not None:
            self._sweeper.saved(size)
        return SpillRef(locator=locator, bytes=size, retrieval_hint=_HINT)

    async def _run(self, action: Callable[..., _T], *args: object) -> _T:
        """Run blocking file work on a worker thread."""
        try:
            return await run_blocking(action, *args)
        except OSError as error:
            raise SpillStorageError(
                f"cannot use spill root {self._root.as_posix()}: {error.strerror or error}"
            ) from error


def _directory_of(session_id: SessionId | None) -> str | None:
    return None if session_id is None else session_name(session_id)


def _limits(max_age: timedelta | float | None, max_bytes: int | None) -> tuple[float | None, int | None]:
    seconds = max_age.total_seconds() if isinstance(max_age, timedelta) else max_age
    for name, value, kind in (
        ("max_age", seconds, "a timedelta or seconds"),
        ("max_bytes", max_bytes, "a number"),
    ):
        if value is not None and (not isinstance(value, int | float) or isinstance(value, bool)):
            raise TypeError(f"{name} must be {kind}, not {value!r}")
        if value is not None and not value >= 0:
            raise ValueError(f"{name} must not be negative; got {value}")
    return seconds, max_bytes
