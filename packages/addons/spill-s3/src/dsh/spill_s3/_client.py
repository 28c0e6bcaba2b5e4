"""Sends requests to the bucket.

A request fails if it makes no progress for `stall_timeout` seconds. obstore's errors become
`SpillStorageError` or `SpillNotFoundError`, with messages that are safe to show to a model.
"""

import asyncio
import io
import logging
import math
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TypeVar

from obstore.store import MemoryStore, S3Store

from dsh.spill import SpillError, SpillNotFoundError, SpillStorageError
from dsh.spill_s3 import _errors
from dsh.spill_s3._fork import Connection
from dsh.spill_s3._shutdown import tracked

if TYPE_CHECKING:
    from obstore import AsyncWritableFile

_T = TypeVar("_T")
logger = logging.getLogger("dsh.spill_s3")

# The bytes that must move in each `stall_timeout`, for a download and for an upload.
_DOWNLOAD_STEP = 16 * 1024
_UPLOAD_STEP = 128 * 1024
# Larger than any object, but small enough for servers to parse.
_MAX_OFFSET = 2**62


class Client:
    def __init__(self, store: S3Store | MemoryStore, stall_timeout: float) -> None:
        self._connection = Connection(store)
        self._stall_timeout = stall_timeout

    @property
    def store(self) -> S3Store | MemoryStore:
        return self._connection.get()[1]

    def open_writer(self, key: str, **options: object) -> "AsyncWritableFile":
        obstore, store = self._connection.get()
        writer: AsyncWritableFile = obstore.open_writer_async(store, key, **options)
        return writer

    async def size(self, key: str) -> int:
        with _as_spill_errors(reading=True):
            return (await self._wait_for(self.store.head_async(key)))["size"]

    async def read(self, key: str, start: int = 0, length: int = _MAX_OFFSET) -> bytes:
        """Return a range of an object, in one request unless the range is empty."""
        if length == 0 or start >= _MAX_OFFSET:
            await self.size(key)
            return b""
        with _as_spill_errors(reading=True):
            span = (start, min(start + length, _MAX_OFFSET))
            try:
                response = await self._wait_for(self.store.get_async(key, options={"range": span}))
            except Exception as error:
                # A range that starts at the end has no error type of its own.
                if _errors.is_a(error, "GenericError") and start >= await self.size(key):
                    return b""
                raise
            data = io.BytesIO()
            pieces = response.stream(min_chunk_size=_DOWNLOAD_STEP)
            first, end = response.range
            while data.tell() < end - first:
                data.write(await self._wait_for(anext(pieces)))
            return data.getvalue()

    async def create(self, key: str, data: bytes | bytearray, content_type: str) -> None:
        """Write a whole object, unless its name is taken."""
        put = self.store.put_async(key, data, mode="create", attributes={"Content-Type": content_type})

        async def is_stored() -> bool:
            return await self.read(key, 0, len(data) + 1) == data

        await self.send(put, key, len(data), is_stored)

    async def send(
        self,
        upload: Awaitable[object],
        key: str,
        size: int,
        is_stored: Callable[[], Awaitable[bool]] | None = None,
    ) -> None:
        """Wait for a step in the upload of `key`, which may have to move `size` bytes.

        If the answer to a request that succeeded is lost, obstore sends it again, and the server then says
        that the name is taken or the upload unknown. `is_stored` tells whether that is what happened.

        obstore reports nothing until a request ends, and a part is 5 MiB, so a slow link looks like a
        hung server. A second request tells them apart: while the server answers that, the step gets
        time in proportion to its size.
        """
        sending = tracked(upload)
        limit = self._stall_timeout * max(1, math.ceil(size / _UPLOAD_STEP))
        watching: asyncio.Future[object] = asyncio.create_task(self._wait_for_silence(key))
        with _as_spill_errors(reading=False):
            try:
                await asyncio.wait([sending, watching], timeout=limit, return_when=asyncio.FIRST_COMPLETED)
                if not sending.done():
                    raise SpillStorageError(
                        _errors.stalled(self._stall_timeout if watching.done() else limit)
                    )
            finally:
                sending.cancel()
                watching.cancel()
            error = sending.exception()
            if error and is_stored and _errors.is_a(error, "AlreadyExistsError", "FileNotFoundError"):
                with suppress(SpillError):
                    if await is_stored():
                        return
            sending.result()

    async def _wait_for_silence(self, key: str) -> None:
        """Return once the server has been silent for `stall_timeout` seconds."""
        with suppress(TimeoutError):
            while True:
                async with asyncio.timeout(self._stall_timeout):
                    await asyncio.sleep(self._stall_timeout / 4)
                    while not await self._is_up(key):  # noqa: ASYNC110 (there is no event to await)
                        await asyncio.sleep(self._stall_timeout / 10)

    async def _is_up(self, key: str) -> bool:
        try:
            await tracked(self.store.head_async(key))
        except Exception as error:
            return _errors.is_a(error, "FileNotFoundError", "PermissionDeniedError")
        return True

    async def _wait_for(self, request: Awaitable[_T]) -> _T:
        # Unlike asyncio.timeout, this accepts an answer that came while other code held up the loop.
        future = tracked(request)
        try:
            await asyncio.wait([future], timeout=self._stall_timeout)
            if not future.done():
                raise SpillStorageError(_errors.stalled(self._stall_timeout))
            return future.result()
        finally:
            future.cancel()


@contextmanager
def _as_spill_errors(*, reading: bool) -> Iterator[None]:
    try:
        yield
    except SpillError:
        raise
    except Exception as error:
        if reading and isinstance(error, FileNotFoundError) and "<Code>NoSuchBucket<" not in str(error):
            raise SpillNotFoundError.gone() from None
        # obstore's message holds the endpoint, and some hosts show a model the whole traceback.
        logger.debug("an S3 request failed: %s", error)
        raise SpillStorageError(_errors.failed(error)) from None
