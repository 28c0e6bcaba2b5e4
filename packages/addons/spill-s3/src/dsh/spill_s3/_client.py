"""Requests to the bucket, each under the deadline and failing only with the seam's errors."""

import asyncio
import io
import logging
import math
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import obstore
from obstore.exceptions import GenericError, PermissionDeniedError
from obstore.store import MemoryStore, S3Store

from dsh.spill import SpillError, SpillNotFoundError, SpillStorageError
from dsh.spill_s3 import _wording
from dsh.spill_s3._shutdown import tracked

_T = TypeVar("_T")
logger = logging.getLogger("dsh.spill_s3")

# The least that counts as progress: in a download, and in an upload whose server still answers.
_DOWNLOAD_STEP = 16 * 1024
_UPLOAD_STEP = 128 * 1024
# Beyond any object, and within what servers parse as an offset.
_FAR = 2**62


class Client:
    def __init__(self, store: S3Store | MemoryStore, stall_timeout: float) -> None:
        self.store = store
        self._seconds = stall_timeout

    async def size(self, key: str) -> int:
        with _faults(reading=True):
            return (await self._answer(obstore.head_async(self.store, key)))["size"]

    async def read(self, key: str, start: int = 0, length: int = _FAR) -> bytes:
        """Return a range of an object, in one request unless the range is empty."""
        if length == 0 or start >= _FAR:
            await self.size(key)
            return b""
        with _faults(reading=True):
            span = (start, min(start + length, _FAR))
            try:
                response = await self._answer(obstore.get_async(self.store, key, options={"range": span}))
            except GenericError:
                # A range that starts at the end has no error type of its own.
                if start >= await self.size(key):
                    return b""
                raise
            data = io.BytesIO()
            pieces = response.stream(min_chunk_size=_DOWNLOAD_STEP)
            first, end = response.range
            while data.tell() < end - first:
                data.write(await self._answer(anext(pieces)))
            return data.getvalue()

    async def create(self, key: str, data: bytes | bytearray, content_type: str) -> None:
        """Write a whole object, unless its name is taken."""
        put = obstore.put_async(
            self.store, key, data, mode="create", attributes={"Content-Type": content_type}
        )
        await self.send(put, key, len(data))

    async def send(self, upload: Awaitable[object], key: str, size: int) -> None:
        """Wait for a step in the upload of `key`, which may have to move `size` bytes.

        obstore reports nothing until a request ends, and a part is 5 MiB, so a slow link looks like a
        hung server. A second request tells them apart: while the server answers that, the step gets
        time in proportion to its size.
        """
        sending = tracked(upload)
        limit = self._seconds * max(1, math.ceil(size / _UPLOAD_STEP))
        watching: asyncio.Future[object] = asyncio.create_task(self._watch(key))
        with _faults(reading=False):
            try:
                await asyncio.wait([sending, watching], timeout=limit, return_when=asyncio.FIRST_COMPLETED)
                if not sending.done():
                    raise SpillStorageError(_wording.stalled(self._seconds if watching.done() else limit))
                sending.result()
            finally:
                sending.cancel()
                watching.cancel()

    async def _watch(self, key: str) -> None:
        """Return once the server has been silent for the length of the deadline."""
        with suppress(TimeoutError):
            while True:
                async with asyncio.timeout(self._seconds):
                    await asyncio.sleep(self._seconds / 4)
                    while not await self._is_up(key):  # noqa: ASYNC110 (only asking can tell)
                        await asyncio.sleep(self._seconds / 10)

    async def _is_up(self, key: str) -> bool:
        try:
            await tracked(obstore.head_async(self.store, key))
        except Exception as error:
            return isinstance(error, FileNotFoundError | PermissionDeniedError)
        return True

    async def _answer(self, request: Awaitable[_T]) -> _T:
        # Unlike asyncio.timeout, this accepts an answer that came while other code held up the loop.
        future = tracked(request)
        try:
            await asyncio.wait([future], timeout=self._seconds)
            if not future.done():
                raise SpillStorageError(_wording.stalled(self._seconds))
            return future.result()
        finally:
            future.cancel()


@contextmanager
def _faults(*, reading: bool) -> Iterator[None]:
    try:
        yield
    except SpillError:
        raise
    except Exception as error:
        if reading and isinstance(error, FileNotFoundError) and "<Code>NoSuchBucket<" not in str(error):
            raise SpillNotFoundError.gone() from None
        # obstore's message holds the endpoint, and some hosts show a model the whole traceback.
        logger.debug("an S3 request failed: %s", error)
        raise SpillStorageError(_wording.failed(error)) from None
