"""Keeps an artifact behind each note of one request: saves texts, renews them, and replaces any that is gone.

It uses only the public store interfaces. An empty read finds out whether an artifact exists, and renews it
in a store that counts a read as a use. A store that is not a `SpillReader` is assumed to keep what it saved.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager

from dsh.spill import SpillLocator, SpillNotFoundError, SpillReader, SpillStore
from dsh.spill_policy._memory import Saved, saved_texts, saves_under_way
from dsh.spill_policy._result import ToolCall
from dsh.spill_policy._saving import save
from dsh.spill_policy._wording import NOTICE_SEARCH_SIZE, quoted_notices
from dsh.spill_policy.preview._content import TextContent

# How long a request waits for another that is saving the same text, before it saves the text too.
_WAIT_SECONDS, _POLL_SECONDS = 5.0, 0.005

Texts = Mapping[bytes, tuple[ToolCall, str]]
"""Results by the key of their text."""


class Archive:
    def __init__(self, store: SpillStore | None) -> None:
        self.store = store
        self.saved: dict[bytes, Saved] = {}
        self.error: Exception | None = None
        self.failures_in_a_row = 0
        self._reader = store if isinstance(store, SpillReader) else None
        self._fresh: set[bytes] = set()

    def recall(self, keys: Iterable[bytes]) -> None:
        """Look up what the process has saved already."""
        self.saved = {key: saved for key in keys if (saved := saved_texts.get(key))}

    async def save(self, texts: Texts) -> None:
        """Save all the texts that are not saved yet, at once. A failure is recorded, not raised."""
        await asyncio.gather(*(self._save(key, *texts[key]) for key in texts if key not in self.saved))

    async def renew(self, texts: Texts, at_once: int) -> None:
        """Renew the texts' artifacts, least recently renewed first, and save again any that is gone."""
        keys = [key for key in texts if key in self.saved and key not in self._fresh]
        keys.sort(key=lambda key: self.saved[key].renewed_at)
        for start in range(0, len(keys), at_once):
            if self.failures_in_a_row >= at_once:
                return
            await asyncio.gather(*(self._renew(key, *texts[key]) for key in keys[start : start + at_once]))

    async def _save(self, key: bytes, call: ToolCall, text: str) -> None:
        try:
            async with _one_at_a_time(key):
                self.saved[key] = saved_texts.get(key) or saved_texts.add(
                    key, await self._new_artifact(call, text)
                )
            self._fresh.add(key)
            self.failures_in_a_row = 0
        except Exception as error:
            self._failed(error)

    async def _new_artifact(self, call: ToolCall, text: str) -> Saved:
        notices = quoted_notices(text[-NOTICE_SEARCH_SIZE:])
        originals = [one.locator for one in notices if await self._is_own(call, one.locator, one.size)]
        ref = await save(self.store, call, "result", TextContent(text))
        return Saved(ref.locator, ref.bytes, bool(notices), tuple(originals))

    async def _renew(self, key: bytes, call: ToolCall, text: str) -> None:
        saved = self.saved[key]
        saved.renewed_at = time.time()
        try:
            if await self._touch(saved.locator):
                saved.originals = tuple(
                    [locator for locator in saved.originals if await self._touch(locator)]
                )
                self.failures_in_a_row = 0
                return
        except Exception as error:
            self._failed(error)
            return
        # If the next save fails too, the result goes back inline: a dead locator is never shown.
        saved_texts.forget(key, saved)
        del self.saved[key]
        await self._save(key, call, text)

    async def _touch(self, locator: SpillLocator) -> bool:
        """Renew an artifact, and tell whether it still exists."""
        try:
            if self._reader is not None:
                await self._reader.read_range(locator, 0, 0)
        except SpillNotFoundError:
            return False
        return True

    async def _is_own(self, call: ToolCall, locator: SpillLocator, size: int) -> bool:
        """Tell whether the store's record says that this very call saved the artifact."""
        if self._reader is None:
            return False
        try:
            info = await self._reader.describe(locator)
        except Exception:  # The locator is a tool's text, and must not be able to fail the save.
            return False
        recorded = (info.owner.session_id, info.source.tool_name, info.source.call_id, info.bytes)
        return recorded == (call.session_id, call.tool_name, call.call_id, size) and await self._touch(
            locator
        )

    def _failed(self, error: Exception) -> None:
        self.error = error
        self.failures_in_a_row += 1


@asynccontextmanager
async def _one_at_a_time(key: bytes) -> AsyncIterator[None]:
    """Wait until no other request is saving a text. It polls, since the other may be on another loop."""
    while True:
        ours = time.monotonic() + _WAIT_SECONDS
        deadline = saves_under_way.add(key, ours)
        if deadline is ours or deadline < time.monotonic():
            break
        await asyncio.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        saves_under_way.forget(key, deadline)
