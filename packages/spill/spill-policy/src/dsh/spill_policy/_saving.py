"""Calls to the store: saving a result's texts, and waiting for a store that may never answer."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from typing import Any, TypeVar

from dsh.spill import (
    SaveStreamSpill,
    SaveTextSpill,
    SpillOwner,
    SpillRef,
    SpillSource,
    SpillStorageError,
    SpillStore,
    SpillStreamWriter,
)
from dsh.spill.bridge import run_blocking, run_sync
from dsh.spill_policy._result import ToolCall
from dsh.spill_policy.preview._content import Content, TextContent

_T = TypeVar("_T")
_SELF_CANCELLED = "the store cancelled its own save"


async def save(store: SpillStore | None, call: ToolCall, label: str, content: Content) -> SpillRef:
    """Save one artifact: text with `save_text`, and a file with `save_stream`."""
    if store is None:
        raise SpillStorageError("there is no store")
    if call.session_id is None:
        raise SpillStorageError("the call has no session")
    owner = SpillOwner(session_id=call.session_id)
    source = SpillSource(tool_name=call.tool_name, call_id=call.call_id, label=label)
    name = f"{call.tool_name}.txt"
    if isinstance(content, TextContent):
        text = SaveTextSpill(owner=owner, source=source, suggested_name=name, content=content.text())
        return await store.save_text(text)
    if not isinstance(store, SpillStreamWriter):
        raise SpillStorageError(f"{type(store).__name__} has no save_stream, which a file needs")
    stream = SaveStreamSpill(owner=owner, source=source, suggested_name=name, chunks=_chunks(content))
    return await store.save_stream(stream)


async def within(seconds: float | None, work: Coroutine[Any, Any, _T]) -> _T:
    """Await `work`, or raise `TimeoutError`. Unlike `wait_for`, do not wait for it to accept cancellation."""
    task = asyncio.create_task(work)
    try:
        await asyncio.wait([task], timeout=seconds)
        if not task.done():
            raise TimeoutError(f"no answer within {seconds:g} s")
        if task.cancelled():
            raise SpillStorageError(_SELF_CANCELLED)
        return task.result()
    finally:
        task.cancel()
        task.add_done_callback(lambda done: done.cancelled() or done.exception())


def within_sync(seconds: float | None, work: Coroutine[Any, Any, _T]) -> _T:
    """Do `within` from blocking code."""
    try:
        return run_sync(work, timeout=seconds)
    except asyncio.CancelledError:
        raise SpillStorageError(_SELF_CANCELLED) from None


def cause_of(error: Exception) -> str:
    """Return what a warning says of `error`."""
    return str(error) or type(error).__name__


async def _chunks(content: Content) -> AsyncIterator[bytes]:
    blocks = content.blocks()
    while block := await run_blocking(next, blocks, b""):
        yield block
