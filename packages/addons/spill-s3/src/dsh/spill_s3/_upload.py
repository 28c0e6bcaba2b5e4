"""Writes one artifact: first its record, then its content, in one request if it is small or else in parts."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Awaitable
from contextlib import aclosing, suppress

from dsh.spill_s3._client import Client
from dsh.spill_s3._format import record_key
from dsh.spill_s3._shutdown import tracked

# The smallest part that S3 takes. Memory and the time between signs of progress both grow with it.
_PART_BYTES = 5 * 2**20
_PARTS_AT_ONCE = 2
_TEXT = "text/plain; charset=utf-8"
# The caller is waiting to hear of the failure, and a lifecycle rule removes whatever is left.
_CLEANUP_SECONDS = 1


async def upload(client: Client, key: str, record: bytes, chunks: AsyncIterable[bytes]) -> int:
    """Store the record and the content, and return the content's size."""
    async with aclosing(_parts(chunks)) as parts:
        first = await anext(parts)
        # A multipart upload cannot be exclusive, so the record claims the name for it.
        await client.create(record_key(key), record, "application/json")
        try:
            if len(first) < _PART_BYTES:
                await client.create(key, first, _TEXT)
                return len(first)
            return await _multipart(client, key, first, parts)
        except BaseException:
            await _try_cleanup(client.store.delete_async(record_key(key)))
            raise


async def _multipart(client: Client, key: str, part: bytearray, rest: AsyncIterator[bytearray]) -> int:
    writer = client.open_writer(
        key,
        attributes={"Content-Type": _TEXT},
        buffer_size=_PART_BYTES,
        max_concurrency=_PARTS_AT_ONCE,
    )
    in_flight = _PART_BYTES * (_PARTS_AT_ONCE + 1)
    size = 0
    try:
        while part:
            await client.send(writer.write(part), key, in_flight)
            size += len(part)
            part = await anext(rest, bytearray())
    except BaseException as error:
        # This is obstore's way to abort. It panics once `close` has begun, so that stays outside.
        await _try_cleanup(writer.__aexit__(type(error), error, None))
        raise

    async def is_stored() -> bool:
        return await client.size(key) == size

    await client.send(writer.close(), key, in_flight, is_stored)
    return size


async def _parts(chunks: AsyncIterable[bytes]) -> AsyncGenerator[bytearray, None]:
    """Yield full parts, then one that is short or empty."""
    part = bytearray()
    async for chunk in chunks:
        rest = memoryview(chunk)
        while (room := _PART_BYTES - len(part)) <= len(rest):
            part += rest[:room]
            yield part
            part, rest = bytearray(), rest[room:]
        part += rest
    yield part


async def _try_cleanup(cleanup: Awaitable[object]) -> None:
    with suppress(Exception):
        await asyncio.wait_for(tracked(cleanup), _CLEANUP_SECONDS)
