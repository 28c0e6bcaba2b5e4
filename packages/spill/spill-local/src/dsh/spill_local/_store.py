"""The store: async methods over the blocking reader and writer."""

import asyncio
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

import platformdirs

from dsh.spill import (
    SaveStreamSpill,
    SaveTextSpill,
    SpillInfo,
    SpillLocator,
    SpillRef,
    SpillStorageError,
    SpillStore,
)
from dsh.spill.provider import encode_chunks
from dsh.spill_local import _reader
from dsh.spill_local._writer import Writer

_T = TypeVar("_T")
_HINT = "Grep this file, or read it in parts."


class LocalSpillStore(SpillStore):
    """Keeps each artifact in a private file, `<root>/session-<hash>/<random>-<safe name>`.

    The locator is the file's path. The store is also a `SpillReader` and a `SpillStreamWriter`.
    """

    def __init__(self, root: str | os.PathLike[str] | None = None, *, durable: bool = False) -> None:
        if root is not None and not os.fspath(root):
            raise ValueError("root is empty; give a directory, or None for the user's cache directory")
        self._root = Path(root or platformdirs.user_cache_dir("dsh-spill")).expanduser().absolute()
        self._durable = durable

    @property
    def root(self) -> Path:
        """The absolute path of the directory that holds the artifacts."""
        return self._root

    async def save_text(self, request: SaveTextSpill, /) -> SpillRef:
        """Save text from a worker thread. A failed or cancelled save leaves no partial file."""
        abandoned = threading.Event()

        def save() -> SpillRef:
            with self._faults(), closing(Writer(self._root, request, durable=self._durable)) as writer:
                writer.open()
                for chunk in encode_chunks(request.content):
                    writer.write(chunk)
                    if abandoned.is_set():
                        raise SpillStorageError("the save was cancelled")
                path = writer.publish()
            return self._saved(path, writer.size)

        try:
            return await asyncio.to_thread(save)
        finally:
            abandoned.set()

    async def save_stream(self, request: SaveStreamSpill, /) -> SpillRef:
        """Save bytes as they arrive, under the same rules."""
        writer = Writer(self._root, request, durable=self._durable)
        # With one thread, closing waits its turn behind a write that cancellation cut loose.
        thread = ThreadPoolExecutor(1, thread_name_prefix="dsh-spill-stream")

        async def step(action: Callable[..., _T], *args: object) -> _T:
            with self._faults():
                return await asyncio.wrap_future(thread.submit(action, *args))

        try:
            await step(writer.open)
            async for chunk in request.chunks:
                await step(writer.write, chunk)
            path = await step(writer.publish)
        finally:
            closed = thread.submit(writer.close)
            thread.shutdown(wait=False)
            await asyncio.shield(asyncio.wrap_future(closed))
        return self._saved(path, writer.size)

    async def describe(self, locator: SpillLocator, /) -> SpillInfo:
        """Return an artifact's record."""
        with self._faults():
            return await asyncio.to_thread(_reader.describe, self._root, locator)

    async def read_range(self, locator: SpillLocator, /, start: int, length: int) -> bytes:
        """Return part of an artifact."""
        if start < 0 or length < 0:
            raise ValueError(f"start and length must not be negative, not {start} and {length}")
        with self._faults():
            return await asyncio.to_thread(_reader.read_range, self._root, locator, start, length)

    def _saved(self, path: str, size: int) -> SpillRef:
        return SpillRef(locator=SpillLocator(path), bytes=size, retrieval_hint=_HINT)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SpillStorageError(
                f"cannot use spill root {self._root}: {error.strerror or error}"
            ) from error
