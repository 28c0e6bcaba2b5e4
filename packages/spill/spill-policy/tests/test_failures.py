import asyncio
import dataclasses
import io
import threading

import pytest

from dsh.spill import SpillContext, SpillStore
from dsh.spill_local import LocalSpillStore
from dsh.spill_policy import SpillPolicy, TextBlock, ToolResult

BIG = "".join(f"line {number}\n" for number in range(1, 20_001))


class HungStore(SpillStore):
    """Blocks in a worker thread, as a write to a dead mount does."""

    def __init__(self):
        self.entered, self.released, self.cancelled = (threading.Event() for _ in range(3))

    async def save_text(self, request, /):
        self.entered.set()
        try:
            await asyncio.to_thread(self.released.wait, 60)
        except asyncio.CancelledError:
            self.cancelled.set()
            raise


@pytest.fixture
async def hung():
    store = HungStore()
    yield store
    store.released.set()


@pytest.fixture(params=["no store", "no session", "Not a directory", "too long"])
def failing(request, tmp_path, store, call):
    """A store and a call that cannot give a usable locator, and the cause to expect in the log."""
    (tmp_path / "file").touch()
    return {
        "no store": (SpillContext(), call),
        "no session": (store, dataclasses.replace(call, session_id=None)),
        "Not a directory": (LocalSpillStore(tmp_path / "file" / "root"), call),
        "too long": (LocalSpillStore(tmp_path.joinpath(*["d" * 200] * 4)), call),
    }[request.param] + (request.param,)


async def test_a_failed_save_keeps_the_result_inline_and_warns(failing, caplog):
    store, call, cause = failing
    result = ToolResult(content=[TextBlock(BIG)])
    assert await SpillPolicy(store, max_inline_bytes=1024).post_execute(call, result) is result
    (record,) = caplog.records
    assert record.levelname == "WARNING"
    assert cause in record.message


async def test_the_opt_in_preview_says_that_the_rest_is_lost_and_shows_no_locator(failing):
    store, call, _ = failing
    result = await SpillPolicy(store, max_inline_bytes=1024, on_failure="preview").bound_text(call, BIG)
    assert len(result.encode()) <= 1024
    assert result.startswith("line 1\n")
    assert "The rest was not saved" in result
    assert "/" not in result


async def test_a_save_that_times_out_keeps_the_result_inline(hung, call, caplog):
    assert await SpillPolicy(hung, save_timeout=0.05).bound_text(call, BIG) is BIG
    assert "no answer within 0.05 s" in caplog.text


def test_the_sync_twin_returns_while_the_stores_thread_is_still_stuck(hung, call):
    assert SpillPolicy(hung, save_timeout=0.05).bound_text_sync(call, BIG) is BIG
    assert hung.cancelled.wait(60)


async def test_cancellation_propagates_and_reaches_the_store(hung, call):
    task = asyncio.create_task(SpillPolicy(hung).bound_text(call, BIG))
    await asyncio.to_thread(hung.entered.wait)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert await asyncio.to_thread(hung.cancelled.wait, 60)


@pytest.mark.parametrize("error", [KeyError("bug"), asyncio.CancelledError()])
async def test_a_buggy_store_does_not_turn_a_success_into_an_error(call, error):
    class Buggy(SpillStore):
        async def save_text(self, request, /):
            raise error

    assert await SpillPolicy(Buggy()).bound_text(call, BIG) is BIG
    assert SpillPolicy(Buggy()).bound_text_sync(call, BIG) is BIG


async def test_a_file_stays_inline_with_a_store_that_cannot_stream(hung, call, caplog):
    assert await SpillPolicy(hung).bound_file(call, io.BytesIO(BIG.encode())) is None
    assert "has no save_stream" in caplog.text


def test_the_sync_twin_times_out_on_a_store_that_blocks_its_loop(hung, call):
    class Blocking(SpillStore):
        async def save_text(self, request, /):
            hung.released.wait()

    policy = SpillPolicy(Blocking(), save_timeout=0.05, on_failure="preview")
    assert "The rest was not saved" in policy.bound_text_sync(call, BIG)
