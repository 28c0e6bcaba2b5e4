"""Ways to wait for a store that may never answer."""

import asyncio
import contextvars
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

_T = TypeVar("_T")


async def within(seconds: float | None, work: Coroutine[Any, Any, _T]) -> _T:
    """Await `work`, or raise `TimeoutError`. Unlike `wait_for`, do not wait for it to accept cancellation."""
    task = asyncio.create_task(work)
    try:
        await asyncio.wait([task], timeout=seconds)
        if not task.done():
            raise TimeoutError(f"no answer within {seconds:g} s")
        if task.cancelled():
            raise RuntimeError("the store cancelled its own save")
        return task.result()
    finally:
        task.cancel()
        task.add_done_callback(lambda done: done.cancelled() or done.exception())


def run_sync(work: Coroutine[Any, Any, _T]) -> _T:
    """Run `work` on a loop in a new thread, and return without waiting for that loop's worker threads."""
    outcome: Future[_T] = Future()
    caller_left: Future[None] = Future()

    async def main() -> None:
        task = asyncio.create_task(work)
        asyncio.wrap_future(caller_left).add_done_callback(lambda _: task.cancel())
        try:
            outcome.set_result(await task)
        except BaseException as error:
            outcome.set_exception(error)

    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(asyncio.run, main()), name="dsh-spill", daemon=True).start()
    try:
        return outcome.result()
    finally:
        if not outcome.done():
            caller_left.set_result(None)
