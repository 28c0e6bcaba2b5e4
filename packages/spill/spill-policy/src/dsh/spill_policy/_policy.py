"""The public policy. It decides whether a result is oversized, and leaves the work to other modules.

`_spill` replaces one result, and `_history` bounds the sum of a request's results.
"""

import copy
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, BinaryIO, Literal, Self

from dsh.spill import SpillContext, SpillRef, SpillStore
from dsh.spill_policy._events import SpillEvent
from dsh.spill_policy._limits import Limits, ToolOverrides
from dsh.spill_policy._result import ToolCall, ToolResult, texts_of, with_texts
from dsh.spill_policy._settings import Settings, tool_names

if TYPE_CHECKING:
    from dsh.spill_policy.preview import Kind


class SpillPolicy:
    """Saves an oversized tool result, and replaces it with a preview and a notice that fit the cap.

    Run it as the last step after a tool, so that it bounds what the host's other hooks let through.
    Threads, tasks and conversations can share one.

    Args:
        store: Where to save, or a context that is asked at each call.
        max_inline_bytes: The cap, in UTF-8 bytes, on a result and on its replacement. At least 1,024.
        preview: `"auto"`, `"head-tail"`, or a function of the text and a budget in bytes.
        preview_bytes: A smaller size for the replacement, notice included.
        max_inline_tokens: A second cap, as hard as the first. It needs `count_tokens`.
        count_tokens: Returns the number of tokens in a text. It never gets more than the byte cap.
        max_turn_bytes: A budget that the `ToolCall.batch_size` calls of one turn share equally.
        max_history_bytes: A budget for all the tool results in one request. See `bound_history`.
        keep_tools: Tools whose results `bound_history` never clears, such as a plan.
        per_tool: Other settings for some tools, by name.
        skip_tools: Tools whose results are never spilled, such as a host's own bounded `read`.
        hint: Returns the notice's advice to the model, in place of the store's.
        save_timeout: Seconds after which a save counts as failed. `None` waits for ever.
        on_failure: If nothing could be saved, `"inline"` keeps the original, and `"preview"` gives a
            bounded preview that says the rest was not saved. Both log a warning.
        kinds: Your own kinds of text for the `"auto"` preview. They are asked before the built-in ones.
        use_intent: Whether a call's `task`, `reason` and `arguments` steer its preview.
        on_spill: Gets a `SpillEvent` for each oversized result, in the caller's thread, before the call
            returns. If it raises, that is logged and nothing else changes.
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
        max_history_bytes: int | None = None,
        keep_tools: Collection[str] = (),
        per_tool: Mapping[str, ToolOverrides] | None = None,
        skip_tools: Collection[str] = (),
        hint: Callable[[SpillRef], str] | None = None,
        save_timeout: float | None = 30.0,
        on_failure: Literal["inline", "preview"] = "inline",
        kinds: "Sequence[Kind]" = (),
        use_intent: bool = True,
        on_spill: Callable[[SpillEvent], object] | None = None,
    ) -> None:
        # These load asyncio and the previews. Importing this package stays light, and yet no call has to
        # import anything, which would stall an event loop and needs a free file descriptor.
        from dsh.spill_policy._history import History
        from dsh.spill_policy._spill import Spill

        if not isinstance(store, SpillStore | SpillContext | None):
            raise TypeError(f"store must be a SpillStore or a SpillContext, not {type(store).__name__}")
        self._provider, self._spill, self._history = store, Spill, History
        limits = Limits(
            max_inline_bytes=max_inline_bytes,
            max_inline_tokens=max_inline_tokens,
            max_turn_bytes=max_turn_bytes,
            preview_bytes=preview_bytes,
            preview=preview,
            count_tokens=count_tokens,
        )
        self._settings = Settings(
            limits=limits,
            per_tool={name: limits.overridden(name, new) for name, new in (per_tool or {}).items()},
            skip_tools=tool_names("skip_tools", skip_tools),
            max_history_bytes=max_history_bytes,
            keep_tools=tool_names("keep_tools", keep_tools),
            use_intent=use_intent,
            kinds=tuple(kinds),
            hint=hint,
            save_timeout=save_timeout,
            on_failure=on_failure,
            on_spill=on_spill,
        )

    @property
    def store(self) -> SpillStore | None:
        """The store that a save would go to now."""
        return self._provider.spill_store if isinstance(self._provider, SpillContext) else self._provider

    @property
    def max_inline_bytes(self) -> int:
        """The cap for a tool that has no override."""
        return self._settings.limits.max_inline_bytes

    # Unlike a property, these let a subclass keep an attribute of the same name.
    @cached_property
    def max_turn_bytes(self) -> int | None:
        """The budget that the calls of one turn share."""
        return self._settings.limits.max_turn_bytes

    @cached_property
    def max_history_bytes(self) -> int | None:
        """The budget for all the tool results in one request."""
        return self._settings.max_history_bytes

    @cached_property
    def skip_tools(self) -> frozenset[str]:
        """The tools whose results are never spilled."""
        return self._settings.skip_tools

    def with_default_hint(self, hint: Callable[[SpillRef], str]) -> Self:
        """Return a copy that uses `hint` in place of the store's. The policy's own `hint` still wins."""
        twin = copy.copy(self)
        twin._settings = replace(self._settings, hint=self._settings.hint or hint)
        return twin

    def fits(self, call: ToolCall, *texts: str) -> bool:
        """Tell whether a result made of these texts would be left alone."""
        if call.tool_name in self._settings.skip_tools:
            return True
        limits = self._settings.limits_for(call)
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
        if self.fits(call, *sent(result)) or not texts_of(result):
            return result
        texts = await self._spill.of_result(self._settings, self.store, call, result, sent).run()
        return with_texts(result, texts) if texts else result

    def post_execute_sync(
        self,
        call: ToolCall,
        result: ToolResult,
        *,
        as_sent: Callable[[ToolResult], Sequence[str]] | None = None,
    ) -> ToolResult:
        """Do `post_execute` from any thread, with or without a running event loop."""
        sent = as_sent or texts_of
        if self.fits(call, *sent(result)) or not texts_of(result):
            return result
        texts = self._spill.of_result(self._settings, self.store, call, result, sent).run_sync()
        return with_texts(result, texts) if texts else result

    async def bound_text(self, call: ToolCall, text: str) -> str:
        """Return `text` itself if it fits, or else its replacement."""
        if self.fits(call, text):
            return text
        texts = await self._spill.of_text(self._settings, self.store, call, text).run()
        return texts["result"] if texts else text

    def bound_text_sync(self, call: ToolCall, text: str) -> str:
        """Do `bound_text` from any thread, with or without a running event loop."""
        if self.fits(call, text):
            return text
        # A subclass that overrides `bound_text` changes both.
        if type(self).bound_text is not SpillPolicy.bound_text:
            from dsh.spill.bridge import run_sync

            return run_sync(self.bound_text(call, text))
        texts = self._spill.of_text(self._settings, self.store, call, text).run_sync()
        return texts["result"] if texts else text

    async def bound_file(self, call: ToolCall, file: BinaryIO, *, already_shown: int = 0) -> str | None:
        """Return the replacement for all of a seekable file, or `None` if its content should stay inline.

        The bytes are measured and saved as they are, which needs a store that is a `SpillStreamWriter`.
        Memory stays flat, unless `preview` is a function, which gets the whole text. If the caller has
        printed the first `already_shown` bytes itself, the preview is of the rest.
        """
        if call.tool_name in self._settings.skip_tools:
            return None
        spill = self._spill.of_file(self._settings, self.store, call, file, already_shown)
        texts = await spill.run() if spill else None
        return texts["result"] if texts else None

    async def bound_history(
        self, entries: Sequence[tuple[ToolCall, str]], *, as_sent: Callable[[int, str], str] | None = None
    ) -> list[str]:
        """Return the text to send for each of a request's tool results, which come oldest first.

        Once they exceed `max_history_bytes`, the oldest are saved and replaced by notes that give their
        locators. Every other text is returned as the same object. The newest turn, which is the last
        `call.batch_size` entries, always stays. Pass the original texts each time: a note that is
        passed back stays as it is, but its artifact is no longer renewed.

        If the host quotes or wraps a text, pass `as_sent`. Given an entry's index and its text or its note,
        it returns what the host would send. The budget then holds for that.
        """
        if self.max_history_bytes is None or not entries:
            return [text for _, text in entries]
        return await self._history(self._settings, self.store, self.max_history_bytes, entries, as_sent).run()

    def bound_history_sync(
        self, entries: Sequence[tuple[ToolCall, str]], *, as_sent: Callable[[int, str], str] | None = None
    ) -> list[str]:
        """Do `bound_history` from any thread, with or without a running event loop."""
        if self.max_history_bytes is None or not entries:
            return [text for _, text in entries]
        return self._history(self._settings, self.store, self.max_history_bytes, entries, as_sent).run_sync()
