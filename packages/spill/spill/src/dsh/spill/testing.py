"""A pytest suite that checks a provider against the rules of the store interface."""

import asyncio
from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta
from typing import Any

from dsh.spill import (
    CallId,
    SaveStreamSpill,
    SaveTextSpill,
    SessionId,
    SpillLocator,
    SpillNotFoundError,
    SpillOwner,
    SpillReader,
    SpillRef,
    SpillSource,
    SpillStorageError,
    SpillStore,
    SpillStreamWriter,
)

try:
    import pytest
except ModuleNotFoundError as error:
    raise ImportError("dsh.spill.testing needs pytest; install dsh-spill[testing]") from error

__all__ = ["SpillReaderContract", "SpillStoreContract", "SpillStreamWriterContract"]

_OWNER = SpillOwner(session_id=SessionId("contract"))
_SOURCE = SpillSource(tool_name="bash", call_id=CallId("call-1"), label="result")
_TEXTS = {
    "empty": "",
    "newlines": "a\r\nb\rc\n\n\x0c",
    "bom": "\ufeffstart",
    "controls": "\x00\x1b[31m\x1a",
    "wide": "日本語 🙂 e\u0301",
    "surrogate": "caf\udce9",
    "large": "🙂 line\n" * 300_000,
}
_NAMES = {
    "empty": "",
    "dots": "..",
    "parent": "../../outside",
    "absolute": "/outside/file",
    "controls": "a\x00b\nc\x1b[0m",
    "shell": "$(x) `y`; 'z' %2F?#",
    "long": "n" * 1400,
    "wide": "日本語\udce9",
}


def _save(
    store: SpillStore,
    content: str,
    name: str = "out.txt",
    owner: SpillOwner = _OWNER,
    source: SpillSource = _SOURCE,
) -> SpillRef:
    request = SaveTextSpill(owner=owner, source=source, suggested_name=name, content=content)
    return asyncio.run(store.save_text(request))


def _odd_ids(text: str) -> tuple[SpillOwner, SpillSource]:
    source = SpillSource(tool_name=text, call_id=CallId(text), label=text)
    return SpillOwner(session_id=SessionId(text)), source


def _stream(store: SpillStreamWriter, *items: bytes | Exception) -> SpillRef:
    async def chunks() -> AsyncIterator[bytes]:
        for item in items:
            if isinstance(item, Exception):
                raise item
            yield item

    request = SaveStreamSpill(owner=_OWNER, source=_SOURCE, suggested_name="out.txt", chunks=chunks())
    return asyncio.run(store.save_stream(request))


class SpillStoreContract:
    """The rules for every store. Subclass it under a name that starts with `Test`.

    Give the subclass two fixtures: `store`, a working store, and `broken_store`, one whose backend
    really fails. Each operation runs in an event loop of its own, so no async plugin is needed.
    """

    def read_back(self, store: Any, ref: SpillRef) -> bytes:
        """Return an artifact's stored bytes. Override this if the store is not a `SpillReader`."""
        assert isinstance(store, SpillReader), "override read_back for a store that is not a SpillReader"
        return asyncio.run(store.read_range(ref.locator, 0, ref.bytes + 1))

    @pytest.mark.parametrize("text", _TEXTS.values(), ids=list(_TEXTS))
    def test_content_is_stored_whole_and_unchanged(self, store: SpillStore, text: str) -> None:
        expected = text.encode(errors="backslashreplace")
        ref = _save(store, text)
        assert ref.bytes == len(expected), "SpillRef.bytes must be the UTF-8 size"
        assert self.read_back(store, ref) == expected, "the stored bytes differ from the content"

    @pytest.mark.parametrize("name", _NAMES.values(), ids=list(_NAMES))
    def test_any_name_or_id_is_accepted(self, store: SpillStore, name: str) -> None:
        ref = _save(store, "content", name, *_odd_ids(name))
        assert ref.locator != name, "a suggested name is a hint, never the locator"
        assert ref.locator.isprintable(), "a locator is printed on one line"
        assert self.read_back(store, ref) == b"content"

    def test_the_model_gets_a_hint(self, store: SpillStore) -> None:
        assert _save(store, "content").retrieval_hint.strip(), "the retrieval hint is empty"

    def test_equal_requests_get_different_locators(self, store: SpillStore) -> None:
        assert _save(store, "same").locator != _save(store, "same").locator, "a locator can be guessed"

    def test_concurrent_saves_under_one_name_never_collide(self, store: SpillStore) -> None:
        async def save_all() -> list[SpillRef]:
            requests = (
                SaveTextSpill(owner=_OWNER, source=_SOURCE, suggested_name="same", content=str(number))
                for number in range(32)
            )
            return await asyncio.gather(*map(store.save_text, requests))

        stored = [self.read_back(store, ref) for ref in asyncio.run(save_all())]
        assert stored == [b"%d" % number for number in range(32)], "one save overwrote another"

    def test_a_failure_raises_a_storage_error(self, broken_store: SpillStore) -> None:
        with pytest.raises(SpillStorageError):
            _save(broken_store, "content")


class SpillReaderContract(SpillStoreContract):
    """Adds the rules for a store that is also a `SpillReader`."""

    @pytest.mark.parametrize("name", _NAMES.values(), ids=list(_NAMES))
    def test_describe_returns_what_was_recorded(self, store: Any, name: str) -> None:
        owner, source = _odd_ids(name)
        info = asyncio.run(store.describe(_save(store, "é", name, owner, source).locator))
        assert (info.bytes, info.owner, info.source) == (2, owner, source)
        assert abs(datetime.now(UTC) - info.created) < timedelta(hours=1)

    @pytest.mark.parametrize(
        ("start", "length"), [(0, 0), (0, 4), (3, 4), (8, 9), (10, 1), (99, 5), (1, 2**70), (2**70, 1)]
    )
    def test_a_range_is_short_or_empty_at_the_end(self, store: Any, start: int, length: int) -> None:
        locator = _save(store, "0123456789").locator
        assert asyncio.run(store.read_range(locator, start, length)) == b"0123456789"[start : start + length]

    @pytest.mark.parametrize(("start", "length"), [(-1, 1), (0, -1)])
    def test_a_negative_range_is_refused(self, store: Any, start: int, length: int) -> None:
        with pytest.raises(ValueError, match="negative"):
            asyncio.run(store.read_range(_save(store, "content").locator, start, length))

    @pytest.mark.parametrize("locator", ["", "..", "/outside/file", "other://bucket/key", "a\x00\udce9"])
    def test_a_foreign_locator_is_not_from_this_store(self, store: SpillReader, locator: str) -> None:
        _expect_not_found(store, locator, "not from this store")

    def test_a_miscopied_locator_is_reported_as_such(self, store: Any) -> None:
        locator = _save(store, "content").locator
        _expect_not_found(store, locator[:-1] + ("1" if locator[-1] == "0" else "0"), "expired or miscopied")


def _expect_not_found(store: SpillReader, locator: str, message: str) -> None:
    with pytest.raises(SpillNotFoundError, match=message):
        asyncio.run(store.describe(SpillLocator(locator)))
    for length in (0, 1):
        with pytest.raises(SpillNotFoundError, match=message):
            asyncio.run(store.read_range(SpillLocator(locator), 0, length))


class SpillStreamWriterContract(SpillStoreContract):
    """Adds the rules for a store that is also a `SpillStreamWriter`."""

    @pytest.mark.parametrize(
        "chunks",
        [[], [b"\xe6\x97", b"", b"\xa5\r\n\xff"], [bytes([number]) * 2**20 for number in range(12)]],
        ids=["empty", "not-utf-8", "large"],
    )
    def test_a_stream_is_stored_whole_and_unchanged(self, store: Any, chunks: list[bytes]) -> None:
        ref = _stream(store, *chunks)
        assert ref.bytes == sum(map(len, chunks))
        assert self.read_back(store, ref) == b"".join(chunks), "the stored bytes differ from the chunks"

    def test_an_error_from_the_chunks_propagates(self, store: SpillStreamWriter) -> None:
        with pytest.raises(OSError, match="the source broke"):
            _stream(store, b"start", OSError("the source broke"))

    def test_a_failed_stream_raises_a_storage_error(self, broken_store: SpillStreamWriter) -> None:
        with pytest.raises(SpillStorageError):
            _stream(broken_store, b"content")
