"""Spills one oversized result: saves it, writes its replacement, and reports what happened.

`run` and `run_sync` take the same steps. They differ only in how they wait: `run` keeps the preview's work
off the host's event loop, and `run_sync` does it in the caller's thread.
"""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import BinaryIO, NamedTuple, Self

from dsh.spill import SpillRef, SpillStorageError, SpillStore
from dsh.spill.bridge import run_blocking
from dsh.spill_policy._earlier import Earlier, confirm, trim
from dsh.spill_policy._events import SpillEvent
from dsh.spill_policy._limits import joined_size
from dsh.spill_policy._memory import Saved, digest, saved_texts, session_key
from dsh.spill_policy._plan import Original, OriginalFile, OriginalResult, Plan
from dsh.spill_policy._render import Part, Rendered, previewed, render
from dsh.spill_policy._result import AsSent, TextBlock, ToolCall, ToolResult, texts_of, without_intent
from dsh.spill_policy._saving import cause_of, save, within, within_sync
from dsh.spill_policy._settings import Settings
from dsh.spill_policy._wording import NOT_SAVED, locator_lines

logger = logging.getLogger("dsh.spill_policy")

_NO_ROOM = "its locator and hint are too long for the cap"


class _Outcome(NamedTuple):
    rendered: Rendered | None
    """`None` if the original stays."""
    refs: Sequence[SpillRef] = ()
    error: Exception | None = None


class Spill:
    """Both ways to run it return the new text for each label, or `None` to keep the original."""

    def __init__(
        self, settings: Settings, store: SpillStore | None, call: ToolCall, original: Original
    ) -> None:
        self._settings, self._call, self._original = settings, call, original
        self._limits = settings.limits_for(call)
        self._store = store
        self._started = time.perf_counter()
        self._bytes_in = 0

    @classmethod
    def of_result(
        cls, settings: Settings, store: SpillStore | None, call: ToolCall, result: ToolResult, as_sent: AsSent
    ) -> Self:
        return cls(settings, store, call, OriginalResult(result, as_sent))

    @classmethod
    def of_text(cls, settings: Settings, store: SpillStore | None, call: ToolCall, text: str) -> Self:
        return cls.of_result(settings, store, call, ToolResult(content=[TextBlock(text)]), texts_of)

    @classmethod
    def of_file(
        cls, settings: Settings, store: SpillStore | None, call: ToolCall, file: BinaryIO, already_shown: int
    ) -> Self | None:
        """Return `None` if the file fits."""
        original, limits = OriginalFile(file, already_shown), settings.limits_for(call)
        if original.fits(limits, limits.threshold(call.batch_size)):
            return None
        return cls(settings, store, call, original)

    async def run(self) -> dict[str, str] | None:
        try:
            for plan in self._original.plans(self._limits, self._call.batch_size):
                saved = await within(self._settings.save_timeout, self._save(plan))
                if outcome := await run_blocking(self._replace, plan, *saved):
                    break
            else:
                raise SpillStorageError(_NO_ROOM)
        except Exception as error:
            outcome = await run_blocking(self._give_up, error)
        return self._report(outcome)

    def run_sync(self) -> dict[str, str] | None:
        try:
            for plan in self._original.plans(self._limits, self._call.batch_size):
                saved = within_sync(self._settings.save_timeout, self._save(plan))
                if outcome := self._replace(plan, *saved):
                    break
            else:
                raise SpillStorageError(_NO_ROOM)
        except Exception as error:
            outcome = self._give_up(error)
        return self._report(outcome)

    async def _save(self, plan: Plan) -> tuple[list[SpillRef], Earlier | None]:
        refs = [await save(self._store, self._call, label, content) for label, content in plan.saved.items()]
        # Only a text that is not far over the cap can be a replacement in a wrapper.
        if len(refs) == 1 and refs[0].bytes <= 2 * self._limits.max_inline_bytes and not plan.already_shown:
            return refs, await confirm(self._store, *plan.saved.values())
        return refs, None

    def _replace(self, plan: Plan, refs: Sequence[SpillRef], earlier: Earlier | None) -> _Outcome | None:
        """Write the replacement for what was saved, or return `None` if the plan's notices do not fit."""
        if earlier is None:
            rendered = self._render(plan, [self._ending(ref) for ref in refs])
        else:
            (uncut,), first = refs, earlier.notice
            refs = [replace(uncut, locator=first.locator, bytes=first.size), uncut]
            part = Part(
                first.size, first.lines, self._ending(refs[0]), lambda _: trim(earlier, uncut.locator)
            )
            # Its pieces were chosen already, so as few as possible are cut.
            rendered = render(plan, [part], self._limits, self._limits.threshold(self._call.batch_size))
        return rendered and self._outcome(rendered, refs)

    def _ending(self, ref: SpillRef) -> str:
        return locator_lines(ref.locator, self._settings.hint_for(ref))

    def _give_up(self, error: Exception) -> _Outcome:
        outcome = _Outcome(None)
        try:
            rendered = None
            if self._settings.on_failure == "preview":
                for plan in self._original.plans(self._limits, self._call.batch_size):
                    if rendered := self._render(plan, [NOT_SAVED] * len(plan.saved)):
                        break
            outcome = self._outcome(rendered, ())
        except Exception:
            logger.warning("could not preview the output of %r", self._call.tool_name, exc_info=True)
        left = "only a preview remains" if outcome.rendered else "it stays inline, whole"
        logger.warning(
            "could not spill the output of %r, so %s: %s", self._call.tool_name, left, cause_of(error)
        )
        # The traceback's frames hold the result, which an event must not keep alive.
        return outcome._replace(error=error.with_traceback(None))

    def _render(self, plan: Plan, endings: Sequence[str]) -> Rendered | None:
        parts = previewed(plan, endings, self._settings, self._call)
        return render(plan, parts, self._limits, self._limits.target(self._call.batch_size))

    def _outcome(self, rendered: Rendered | None, refs: Sequence[SpillRef]) -> _Outcome:
        if self._settings.on_spill is not None:  # Measuring reads all the text, so it is done off the loop.
            self._bytes_in = self._original.size()
        # A share of the turn can be smaller than a notice, and then the original may be the shorter.
        if rendered and self._original.fits(self._limits, rendered.sent_bytes):
            rendered = None
        if rendered and len(rendered.texts) == len(refs) == 1 and self._settings.max_history_bytes:
            # When the history clears this very replacement, its note leads straight to the original.
            key = digest(session_key(self._store, self._call.session_id), *rendered.texts.values())
            saved_texts.add(key, Saved(refs[0].locator, refs[0].bytes))
        return _Outcome(rendered, refs)

    def _report(self, outcome: _Outcome) -> dict[str, str] | None:
        rendered = outcome.rendered
        if self._settings.on_spill is not None:
            event = SpillEvent(
                call=without_intent(self._call),
                refs=tuple(outcome.refs),
                bytes_in=self._bytes_in,
                bytes_out=joined_size(list(rendered.texts.values())) if rendered else self._bytes_in,
                kind=rendered.kind if rendered else None,
                seconds=time.perf_counter() - self._started,
                error=outcome.error,
            )
            try:
                self._settings.on_spill(event)
            except Exception:
                logger.warning("on_spill failed", exc_info=True)
        return rendered.texts if rendered else None
