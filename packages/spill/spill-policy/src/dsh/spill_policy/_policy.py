"""When to spill, and what to do when saving fails."""

import asyncio
import copy
import logging
import os
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping, Sequence
from typing import BinaryIO, Literal, Self

from dsh.spill import (
    SaveStreamSpill,
    SaveTextSpill,
    SpillContext,
    SpillOwner,
    SpillRef,
    SpillSource,
    SpillStorageError,
    SpillStore,
    SpillStreamWriter,
)
from dsh.spill_policy._limits import Limits, ToolOverrides, stored_size
from dsh.spill_policy._plan import AsSent, Plan, plans, texts_of, with_texts
from dsh.spill_policy._render import render
from dsh.spill_policy._result import TextBlock, ToolCall, ToolResult
from dsh.spill_policy._waiting import run_sync, within
from dsh.spill_policy._wording import NOT_SAVED, saved_at
from dsh.spill_policy.preview._content import Content, FileContent, TextContent

logger = logging.getLogger("dsh.spill_policy")


class SpillPolicy:
    """Saves an oversized tool result, and replaces it with a preview and a notice that fit the cap.

    Run it as the last step after a tool, so that it bounds what the host's other hooks let through.
    It keeps no state between calls, so threads and tasks can share one.

    Args:
        store: Where to save, or a context that is asked at each call.
        max_inline_bytes: The cap, in UTF-8 bytes, on a result and on its replacement. At least 1,024.
        preview: `"auto"`, `"head-tail"`, or a function of the text and a budget in bytes.
        preview_bytes: A smaller size for the replacement, notice included.
        max_inline_tokens: A second cap, as hard as the first. It needs `count_tokens`.
        count_tokens: Returns the number of tokens in a text. It never gets more than the byte cap.
        max_turn_bytes: A budget that the `ToolCall.batch_size` calls of one turn share equally.
        per_tool: Other settings for some tools, by name.
        skip_tools: Tools whose results are never touched, such as a host's own bounded `read`.
        hint: Returns the notice's advice to the model, in place of the store's.
        save_timeout: Seconds after which a save counts as failed. `None` waits for ever.
        on_failure: If nothing could be saved, `"inline"` keeps the original, and `"preview"` gives a
            bounded preview that says the rest was not saved. Both log a warning.
    """

    def __init__(
        self,
        store: SpillStore | SpillContext | None,
        *,
        max_inline_bytes: int = 16_384,
        preview: Literal["auto", "head-tail"] | Callable[[str, int], str] = "auto",
        preview_bytes: int | None = None,
        max_inline_tokens: int | None = None,
        count_tokens: Callable[[str], int] | None = None,
        max_turn_bytes: int | None = None,
        per_tool: Mapping[str, ToolOverrides] | None = None,
        skip_tools: Collection[str] = (),
        hint: Callable[[SpillRef], str] | None = None,
        save_timeout: float | None = 30.0,
        on_failure: Literal["inline", "preview"] = "inline",
    ) -> None:
        if not isinstance(store, SpillStore | SpillContext | None):
            raise TypeError(f"store must be a SpillStore or a SpillContext, not {type(store).__name__}")
        if isinstance(skip_tools, str):
            raise TypeError(f"skip_tools takes a collection of names, such as [{skip_tools!r}]")
        if hint is not None and not callable(hint):
            raise TypeError("hint must be a function that takes a SpillRef and returns text")
        if save_timeout is not None and not save_timeout > 0:
            raise ValueError(f"save_timeout must be a positive number of seconds or None, not {save_timeout}")
        if on_failure not in ("inline", "preview"):
            raise ValueError(f'on_failure must be "inline" or "preview", not {on_failure!r}')
        self._provider = store
        self._limits = Limits(
            max_inline_bytes=max_inline_bytes,
            max_inline_tokens=max_inline_tokens,
            max_turn_bytes=max_turn_bytes,
            preview_bytes=preview_bytes,
            preview=preview,
            count_tokens=count_tokens,
        )
        self._per_tool = {name: self._limits.overridden(name, new) for name, new in (per_tool or {}).items()}
        self._skip_tools = frozenset(skip_tools)
        self._hint = hint
        self._save_timeout = save_timeout
        self._on_failure = on_failure

    @property
    def store(self) -> SpillStore | None:
        """The store that a save would go to now."""
        return self._provider.spill_store if isinstance(self._provider, SpillContext) else self._provider

    @property
    def max_inline_bytes(self) -> int:
        """The cap for a tool that has no override."""
        return self._limits.max_inline_bytes

    def with_default_hint(self, hint: Callable[[SpillRef], str]) -> Self:
        """Return a copy that uses `hint` in place of the store's. The policy's own `hint` still wins."""
        twin = copy.copy(self)
        twin._hint = self._hint or hint
        return twin

    def fits(self, call: ToolCall, *texts: str) -> bool:
        """Tell whether a result made of these texts would be left alone."""
        if call.tool_name in self._skip_tools:
            return True
        limits = self._limits_for(call)
        return limits.allow(texts, limits.threshold(call.batch_size))

    async def post_execute(
        self,
        call: ToolCall,
        result: ToolResult,
        *,
        as_sent: Callable[[ToolResult], Sequence[str]] | None = None,
    ) -> ToolResult:
        """Return `result` itself if it fits, or else a copy with its text replaced.

        The replacement stands where the first text block with its label stood. If the host quotes or
        wraps text on its way to the model, pass `as_sent`, which returns the texts that the host would
        send for a result. The caps then hold for those.
        """
        sent = as_sent or texts_of
        return result if self.fits(call, *sent(result)) else await self._spill(call, result, sent)

    def post_execute_sync(
        self,
        call: ToolCall,
        result: ToolResult,
        *,
        as_sent: Callable[[ToolResult], Sequence[str]] | None = None,
    ) -> ToolResult:
        """Do `post_execute` from any thread, with or without a running event loop."""
        sent = as_sent or texts_of
        return result if self.fits(call, *sent(result)) else run_sync(self._spill(call, result, sent))

    async def bound_text(self, call: ToolCall, text: str) -> str:
        """Return `text` itself if it fits, or else its replacement."""
        if self.fits(call, text):
            return text
        return texts_of(await self._spill(call, ToolResult(content=[TextBlock(text)]), texts_of))[0]

    def bound_text_sync(self, call: ToolCall, text: str) -> str:
        """Do `bound_text` from any thread, with or without a running event loop."""
        return text if self.fits(call, text) else run_sync(self.bound_text(call, text))

    async def bound_file(self, call: ToolCall, file: BinaryIO) -> str | None:
        """Return the replacement for all of a seekable file, or `None` if its content should stay inline.

        The bytes are measured and saved as they are, which needs a store that is a `SpillStreamWriter`.
        Memory stays flat, unless `preview` is a function, which gets the whole text.
        """
        content, limits = FileContent(file), self._limits_for(call)
        small = file.seek(0, os.SEEK_END) <= limits.threshold(call.batch_size)
        if call.tool_name in self._skip_tools or (small and limits.token_load([content.text()]) <= 1):
            return None
        replaced = await self._replace(call, iter([Plan({"result": content})]))
        return None if replaced is None else replaced["result"]

    def _limits_for(self, call: ToolCall) -> Limits:
        return self._per_tool.get(call.tool_name, self._limits)

    async def _spill(self, call: ToolCall, result: ToolResult, as_sent: AsSent) -> ToolResult:
        if not texts_of(result):
            return result
        limits = self._limits_for(call)
        texts = await self._replace(call, plans(result, limits, call.batch_size, as_sent))
        if texts is None:
            return result
        bounded = with_texts(result, texts)
        # A share of the turn can be smaller than a notice, and then the original may be the shorter.
        size = stored_size("\n".join(as_sent(bounded)))
        return (
            result
            if limits.allow(texts_of(result), size) and limits.allow(as_sent(result), size)
            else bounded
        )

    async def _replace(self, call: ToolCall, candidates: Iterator[Plan]) -> dict[str, str] | None:
        """Carry out the first plan whose notices fit. Return its texts, or `None` to keep the original."""
        cause = "its locator and hint are too long for the cap"
        for plan in candidates:
            try:
                refs = await within(self._save_timeout, self._save(call, plan.saved))
                whereabouts = [saved_at(ref.locator, self._hint_for(ref)) for ref in refs]
                if texts := await self._render(call, plan, whereabouts):
                    return texts
            except Exception as error:
                cause = str(error) or type(error).__name__
                break
        texts = None
        if self._on_failure == "preview":
            for fallback in (plan, *candidates):
                texts = texts or await self._render(call, fallback, [NOT_SAVED] * len(fallback.saved))
        outcome = "only a preview remains" if texts else "it stays inline, whole"
        logger.warning("could not spill the output of %r, so %s: %s", call.tool_name, outcome, cause)
        return texts

    async def _render(self, call: ToolCall, plan: Plan, whereabouts: list[str]) -> dict[str, str] | None:
        return await asyncio.to_thread(render, plan, whereabouts, self._limits_for(call), call.batch_size)

    async def _save(self, call: ToolCall, parts: Mapping[str, Content]) -> list[SpillRef]:
        store = self.store
        if store is None:
            raise SpillStorageError("there is no store")
        if call.session_id is None:
            raise SpillStorageError("the call has no session")
        owner = SpillOwner(session_id=call.session_id)
        name = f"{call.tool_name}.txt"
        refs = []
        for label, content in parts.items():
            source = SpillSource(tool_name=call.tool_name, call_id=call.call_id, label=label)
            if isinstance(content, TextContent):
                text = SaveTextSpill(owner=owner, source=source, suggested_name=name, content=content.text())
                refs.append(await store.save_text(text))
            elif isinstance(store, SpillStreamWriter):
                stream = SaveStreamSpill(
                    owner=owner, source=source, suggested_name=name, chunks=_chunks(content)
                )
                refs.append(await store.save_stream(stream))
            else:
                raise SpillStorageError(f"{type(store).__name__} has no save_stream, which a file needs")
        return refs

    def _hint_for(self, ref: SpillRef) -> str:
        if self._hint is not None:
            try:
                return self._hint(ref)
            except Exception:
                logger.warning("the hint function failed, so the store's hint is used", exc_info=True)
        return ref.retrieval_hint


async def _chunks(content: Content) -> AsyncIterator[bytes]:
    blocks = content.blocks()
    while block := await asyncio.to_thread(next, blocks, b""):
        yield block
