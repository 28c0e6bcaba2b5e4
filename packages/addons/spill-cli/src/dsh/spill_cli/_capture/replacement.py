"""Saves output that is over the cap, and makes the preview and the notice that are printed in its place."""

import os
from collections.abc import Mapping
from typing import BinaryIO

from dsh.spill import CallId, SessionId, SpillStore
from dsh.spill.bridge import run_sync
from dsh.spill_cli._capture.settings import Settings
from dsh.spill_cli._invocation import command_line
from dsh.spill_cli._store import open_store, portable
from dsh.spill_cli._terminal import warn
from dsh.spill_policy import SpillPolicy, ToolCall

# More than a notice takes, apart from its locator and hint.
_NOTICE_BYTES = 128


def save_and_preview(
    file: BinaryIO,
    settings: Settings,
    *,
    tool_name: str,
    arguments: Mapping[str, object],
    streamed: bytes,
    remark: str,
) -> bytes | None:
    """Return what to print after `streamed`, the start of `file`, or `None` to print the rest of it whole.

    `remark` is a sentence for the notice, or empty.
    """
    opening = b"\n" if streamed and not streamed.endswith(b"\n") else b""
    room = settings.max_inline_bytes - len(streamed) - len(opening)
    policy = make_policy(settings, room - len("\n"), remark)
    call = ToolCall(
        session_id=SessionId(settings.session),
        tool_name=tool_name,
        call_id=CallId(str(os.getpid())),
        task=settings.task,
        reason=settings.reason,
        arguments=arguments,
    )
    text = run_sync(policy.bound_file(call, file, already_shown=len(streamed)))
    if text is None:
        return None
    if len(text.encode()) > room:
        warn("the locator is too long for the half of the cap that --stream leaves, so the output is whole")
        return None
    return opening + f"{text}\n".encode()[:room]


def make_policy(settings: Settings, room: int, remark: str = "") -> SpillPolicy:
    """Return a policy whose replacements take at most `room` bytes, and name our read-back commands."""
    # The last newline counts towards --preview-bytes.
    size = min(room, settings.preview_bytes - len("\n")) if settings.preview_bytes else room
    store = open_store(settings.location)

    def hint(locator: str) -> str:
        spare = room - _NOTICE_BYTES - len(os.fsencode(locator)) - len(remark)
        advice = _read_back_hint(settings.location, store, size)
        # The locator matters more than the advice, where a small cap cannot hold both.
        return "\n".join(filter(None, [remark, advice if len(os.fsencode(advice)) <= spare else ""]))

    return SpillPolicy(
        store,
        max_inline_bytes=settings.max_inline_bytes,
        preview_bytes=max(size, 1),
        hint=lambda ref: hint(ref.locator),
        # A gigabyte may take long, and a remote store has a deadline of its own.
        save_timeout=None,
    )


def _read_back_hint(location: str | None, store: SpillStore, preview_bytes: int) -> str:
    """Return the notice's advice: the commands that read an artifact of this store back."""
    store_flag = [] if location is None else ["--store", portable(location, store)]

    def line(name: str, *operands: str) -> str:
        return f"`{command_line([name, *store_flag, *operands])}`"

    find = line("find", "QUESTION", "LOCATOR")
    whole = (
        f"Ask it with {find}, search with {line('grep', 'PATTERN', 'LOCATOR')}, "
        f"filter JSON or a table with {line('query', 'JQ_FILTER', 'LOCATOR')}, "
        f"or page with {line('read', 'LOCATOR', '--line', 'N')}."
    )
    if len(os.fsencode(whole)) <= max(preview_bytes // 8, 256):
        return whole
    # A long path, four times over, would crowd out a small preview.
    return f"Ask it with {find}. Likewise: grep PATTERN, query JQ_FILTER (JSON or a table), read --line N."
