"""The store. It turns a save into an object's key, and an untrusted locator back into that key."""

import asyncio
import math
from collections.abc import AsyncIterable, AsyncIterator
from typing import Any, Self

from obstore.store import MemoryStore, S3Store

from dsh.spill import (
    SaveStreamSpill,
    SaveTextSpill,
    SpillInfo,
    SpillLocator,
    SpillNotFoundError,
    SpillRef,
    SpillStore,
)
from dsh.spill.provider import artifact_name, encode_chunks, is_artifact_key, session_name
from dsh.spill_s3._client import Client
from dsh.spill_s3._config import bucket_of, build_store
from dsh.spill_s3._format import decode_record, encode_record, record_key
from dsh.spill_s3._upload import upload

_HINT = "This is an S3 object, not a local file. Search it or read it in parts with an S3 client."


class S3SpillStore(SpillStore):
    """Keeps each artifact in a private object, `s3://<bucket>/<prefix>/session-<hash>/<random>-<safe name>`.

    The locator is that URI. The store is also a `SpillReader` and a `SpillStreamWriter`, and threads
    and event loops can share one.

    Args:
        store: An obstore `S3Store`, whose prefix, credentials, timeouts and retries are used as they
            are, or a `MemoryStore` for tests.
        stall_timeout: Seconds without progress after which an operation raises `SpillStorageError`.
    """

    def __init__(self, store: S3Store | MemoryStore, *, stall_timeout: float = 10.0) -> None:
        if not isinstance(store, S3Store | MemoryStore):
            raise TypeError(
                f"store must be an obstore S3Store, not {type(store).__name__}; for a URL, use from_url"
            )
        if not 0 < stall_timeout < math.inf:
            raise ValueError(f"stall_timeout must be a positive number of seconds, not {stall_timeout}")
        self._base = _base_uri(store)
        self._client = Client(store, stall_timeout)

    @classmethod
    def from_url(
        cls, url: str, *, machine_credentials: bool | None = None, stall_timeout: float = 10.0, **config: Any
    ) -> Self:
        """Return a store on `s3://BUCKET/PREFIX`. It sends no request; a bad setting raises `ValueError`.

        Args:
            url: The bucket, which must exist, and a prefix if you want one.
            machine_credentials: With no keys, whether to use the role of the instance, container or pod.
                By default only if `DSH_SPILL_S3_MACHINE_CREDENTIALS` is `1`.
            stall_timeout: As for the class.
            **config: Arguments for obstore's `S3Store`, such as `endpoint`, `region`, `access_key_id`,
                `secret_access_key` or `credential_provider`. They override the `AWS_*` variables.
        """
        store = build_store(url, config, machine_credentials=machine_credentials)
        return cls(store, stall_timeout=stall_timeout)

    async def save_text(self, request: SaveTextSpill, /) -> SpillRef:
        """Save text, encoding it a piece at a time."""
        return await self._save(request, _encoded(request.content))

    async def save_stream(self, request: SaveStreamSpill, /) -> SpillRef:
        """Save bytes as they arrive: from 5 MiB, as a multipart upload. Waiting for them is no stall."""
        return await self._save(request, request.chunks)

    async def describe(self, locator: SpillLocator, /) -> SpillInfo:
        """Return an artifact's record."""
        key = self._key(locator)
        return decode_record(await self._client.read(record_key(key)), await self._client.size(key))

    async def read_range(self, locator: SpillLocator, /, start: int, length: int) -> bytes:
        """Return part of an artifact. Only that part is transferred."""
        if start < 0 or length < 0:
            raise ValueError(f"start and length must not be negative, not {start} and {length}")
        return await self._client.read(self._key(locator), start, length)

    async def _save(self, request: SaveTextSpill | SaveStreamSpill, chunks: AsyncIterable[bytes]) -> SpillRef:
        key = f"{session_name(request.owner.session_id)}/{artifact_name(request.suggested_name)}"
        size = await upload(self._client, key, encode_record(request), chunks)
        return SpillRef(locator=SpillLocator(self._base + key), bytes=size, retrieval_hint=_HINT)

    def _key(self, locator: str) -> str:
        """Return the part of an untrusted locator below the prefix, if it could be an artifact's."""
        key = locator.removeprefix(self._base)
        if key == locator or key.count("/") > 1 or ".." in key.split("/"):
            raise SpillNotFoundError.foreign()
        if not is_artifact_key(key):
            raise SpillNotFoundError.gone()
        return key


def _base_uri(store: S3Store | MemoryStore) -> str:
    if isinstance(store, MemoryStore):
        return "memory:///"
    bucket = bucket_of(store)
    return f"s3://{bucket}/{store.prefix}/" if store.prefix else f"s3://{bucket}/"


async def _encoded(text: str) -> AsyncIterator[bytes]:
    for chunk in encode_chunks(text):
        yield chunk
        await asyncio.sleep(0)
