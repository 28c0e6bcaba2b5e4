"""Bounds the sum of the tool results in one request, by replacing the oldest with notes.

A request first gets the notes that earlier requests had, which needs no store. If it is still over the
budget, there is a cut: the oldest results are saved and cleared until half the budget is free. So most
requests begin exactly as the one before did, and the provider's prompt cache holds.

The store's part, `_use_store`, only saves and renews artifacts. It may be cut short by the timeout at any
point, so the caller decides afterwards what to clear, from whatever has been saved by then.
"""

import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

from dsh.spill import SpillStore
from dsh.spill_policy import _memory
from dsh.spill_policy._archive import Archive
from dsh.spill_policy._limits import stored_size
from dsh.spill_policy._memory import Conversation, Saved, digest, session_key
from dsh.spill_policy._result import ToolCall
from dsh.spill_policy._saving import cause_of, within, within_sync
from dsh.spill_policy._settings import Settings
from dsh.spill_policy._wording import NOTE_START, history_note

logger = logging.getLogger("dsh.spill_policy")

_AT_ONCE = 8
_RENEW_SECONDS = 3600.0
# After a timeout, or a failure that took this long to come, the store is left alone for a while.
_SLOW_SECONDS, _PAUSE_SECONDS = 2.0, 120.0
# No locator is shorter than its 64 random bits in hex.
_SHORTEST_LOCATOR = 16
_SHORTEST_NOTE = len(history_note("", 0, "x" * _SHORTEST_LOCATOR))


@dataclass(slots=True)
class _Old:
    """A result that may be cleared."""

    index: int
    call: ToolCall
    text: str
    size: int
    key: bytes
    """Names its text, which is saved once however many results have it."""
    result_key: bytes
    """Tells it from other results with that text, which stay inline until a cut reaches them."""
    cleared: bool


class History:
    """One request's results. Both ways to run it return the text to send for each."""

    def __init__(
        self,
        settings: Settings,
        store: SpillStore | None,
        budget: int,
        entries: Sequence[tuple[ToolCall, str]],
        as_sent: Callable[[int, str], str] | None,
    ) -> None:
        self._budget, self._timeout, self._as_sent = budget, settings.save_timeout, as_sent
        self._archive = Archive(store)
        self._texts = [text for _, text in entries]
        self._old: list[_Old] = []
        self._whole_size = 0
        newest = entries[-1][0]
        # Policies with no store have nothing in common, and each gives its own warning.
        scope = cache(partial(session_key, settings if store is None else store))
        repeats: Counter[tuple[bytes, str, str]] = Counter()
        for index, (call, text) in enumerate(entries):
            if not isinstance(text, str):
                raise TypeError(f"the text of entry {index} must be a str, not {type(text).__name__}")
            size = self._size(index, text)
            self._whole_size += size
            is_old = index < len(entries) - newest.batch_size
            if is_old and size > _SHORTEST_NOTE and call.tool_name not in settings.keep_tools:
                key = digest(scope(call.session_id), text)
                repeats[same := (key, call.tool_name, call.call_id)] += 1
                result_key = b"%b%x" % (key, hash((same, repeats[same], budget)))
                cleared = bool(_memory.cleared_results.get(result_key))
                self._old.append(_Old(index, call, text, size, key, result_key, cleared))
        self._conversation = _memory.conversations.add(scope(newest.session_id), Conversation())
        self._archive.recall(old.key for old in self._old)
        self._locator_size = _SHORTEST_LOCATOR
        self._notes, self._total = self._lay_out()
        self._cutting = self._total > budget and not self._cut_can_wait()

    async def run(self) -> list[str]:
        if self._needs_store():
            started = time.monotonic()
            try:
                await within(self._timeout, self._use_store())
            except Exception as error:
                self._archive.error = error
            self._after_store(started)
        return self._finish()

    def run_sync(self) -> list[str]:
        if self._needs_store():
            started = time.monotonic()
            try:
                within_sync(self._timeout, self._use_store())
            except Exception as error:
                self._archive.error = error
            self._after_store(started)
        return self._finish()

    def _size(self, index: int, text: str) -> int:
        return stored_size(self._as_sent(index, text) if self._as_sent else text)

    def _note(self, old: _Old, saved: Saved | None) -> tuple[str, int]:
        """Return a result's note and the bytes that it frees. If nothing is saved yet, both are guesses."""
        name = old.call.tool_name
        if saved is None:
            note = history_note(name, len(old.text), "x" * self._locator_size)
        else:
            note = history_note(name, saved.size, saved.locator, saved.is_preview, saved.originals)
        # If the host passes a note back, a new one would save a few digits and bury its locator.
        if old.text.startswith(NOTE_START) and len(old.text) < 2 * len(note):
            return note, 0
        return note, max(old.size - self._size(old.index, note), 0)

    def _lay_out(self) -> tuple[dict[int, str], int]:
        """Return the notes of the results that are cleared, by index, and the request's size with them."""
        notes, total = {}, self._whole_size
        for old in self._old:
            if old.cleared and (saved := self._archive.saved.get(old.key)):
                note, freed = self._note(old, saved)
                if freed:
                    notes[old.index], total = note, total - freed
        return notes, total

    def _worth_clearing(self, old: _Old) -> bool:
        return old.index not in self._notes and self._note(old, self._archive.saved.get(old.key))[1] > 0

    def _cut_can_wait(self) -> bool:
        """If the notes alone exceed the budget, no cut can meet it. Then wait until one frees half of it."""
        if self._notes_size(self._notes) <= self._budget:
            return False
        return sum(old.size for old in self._old if self._worth_clearing(old)) < self._budget // 2

    def _notes_size(self, notes: dict[int, str]) -> int:
        return sum(self._size(index, note) for index, note in notes.items())

    def _needs_store(self) -> bool:
        if time.monotonic() < self._conversation.paused_until:
            return False
        if self._cutting and any(map(self._worth_clearing, self._old)):
            return True
        due = time.time() - _RENEW_SECONDS
        return any(
            self._archive.saved[old.key].renewed_at < due for old in self._old if old.index in self._notes
        )

    async def _use_store(self) -> None:
        noted = [old for old in self._old if old.index in self._notes]
        if self._cutting:
            noted += await self._save_oldest()
        await self._archive.renew({old.key: (old.call, old.text) for old in noted}, _AT_ONCE)

    async def _save_oldest(self) -> list[_Old]:
        """Save enough results for a cut, a few at a time. Return those that it will clear."""
        archive, chosen = self._archive, []
        excess = self._total - self._budget // 2
        waiting = filter(self._worth_clearing, self._old)
        while excess > 0 and archive.failures_in_a_row < _AT_ONCE:
            batch: list[_Old] = []
            expected = 0
            while expected < excess and len(batch) < _AT_ONCE and (old := next(waiting, None)):
                batch.append(old)
                expected += self._note(old, archive.saved.get(old.key))[1]
            if not batch:
                break
            await archive.save({old.key: (old.call, old.text) for old in batch})
            for old in batch:
                if saved := archive.saved.get(old.key):
                    self._locator_size = len(saved.locator)
                    excess -= self._note(old, saved)[1]
                    chosen.append(old)
        return chosen

    def _after_store(self, started: float) -> None:
        conversation, error, now = self._conversation, self._archive.error, time.monotonic()
        if isinstance(error, TimeoutError) or (error and now - started > _SLOW_SECONDS):
            conversation.paused_until = now + _PAUSE_SECONDS
        if error and not conversation.warned_of_store:
            logger.warning("could not save or renew old tool results, so some may stay: %s", cause_of(error))
        conversation.warned_of_store = error is not None
        self._notes, self._total = self._lay_out()

    def _finish(self) -> list[str]:
        notes, total = dict(self._notes), self._total
        for old in self._old if self._cutting else ():
            if total <= self._budget // 2:
                break
            if old.index not in notes and (saved := self._archive.saved.get(old.key)):
                note, freed = self._note(old, saved)
                if freed:
                    notes[old.index], total = note, total - freed
                    _memory.cleared_results.add(old.result_key, True)
        if total > self._budget and not self._conversation.warned_of_notes:
            self._warn_of_notes(notes)
        return [notes.get(index, text) for index, text in enumerate(self._texts)]

    def _warn_of_notes(self, notes: dict[int, str]) -> None:
        size = self._notes_size(notes)
        if size > self._budget:
            self._conversation.warned_of_notes = True
            logger.warning(
                "the notes for %d old tool results take %d bytes, which is over max_history_bytes (%d); "
                "raise it, or drop old messages",
                len(notes),
                size,
                self._budget,
            )
