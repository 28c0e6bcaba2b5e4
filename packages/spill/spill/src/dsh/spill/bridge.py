"""Runs blocking code from async code, and async code from blocking code.

Use these in place of `asyncio.to_thread` and `asyncio.run`. They have threads of their own, so they work
when the host's executor is busy, after the main thread has returned, and in a forked child. They need no file
descriptor and no socket. Both pass on the caller's context variables.
"""

import asyncio
import contextvars
import math
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Executor, Future, InvalidStateError, wait
from contextlib import closing, suppress
from functools import partial
from typing import Any, ParamSpec, TypeVar, TypeVarTuple

from dsh.spill._loop import Loop
from dsh.spill._workers import JobQueue, shared_queue, threads

__all__ = ["run_blocking", "run_sync"]

_P = ParamSpec("_P")
_T = TypeVar("_T")
_Args = TypeVarTuple("_Args")

# A waiter wakes by itself after the first of these seconds, and then less and less often, up to the second.
_FIRST_CHECK, _LONGEST_CHECK = 0.01, 0.25
# How long cancelled tasks may clean up when they hold up the caller's own thread.
_CLEANUP_SECONDS = 2.0


def run_blocking(function: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs) -> asyncio.Future[_T]:
    """Start `function` on a worker thread, and return a future of the running loop to await.

    Sixteen functions run at a time, not counting any that are stuck, and the rest wait their turn. Cancelling
    the future drops a function that has not started; one that has started runs on. For cleanup that must run,
    await `asyncio.shield(run_blocking(...))`. If no thread can be started, the function runs in this one.
    """
    return _submit(shared_queue, partial(function, *args, **kwargs))


def _submit(queue: JobQueue, function: Callable[[], _T]) -> asyncio.Future[_T]:
    loop = asyncio.get_running_loop()
    context = contextvars.copy_context()
    outcome: Future[_T] = Future()
    future = asyncio.wrap_future(outcome, loop=loop)

    def job() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(context.run(function))
            except StopIteration as error:  # An asyncio future refuses it, and would never finish.
                outcome.set_exception(RuntimeError(f"the function raised {error!r}"))
            except BaseException as error:
                outcome.set_exception(error)

    timer: asyncio.TimerHandle

    def check(delay: float) -> None:
        # The timer also wakes a host's loop that other threads cannot wake, because `send` is forbidden.
        nonlocal timer
        timer = loop.call_later(delay, check, min(delay * 2, _LONGEST_CHECK))
        queue.bypass_stuck_jobs()

    timer = loop.call_later(_FIRST_CHECK, check, _FIRST_CHECK)
    future.add_done_callback(lambda _: timer.cancel())
    queue.submit(job)
    return future


def run_sync(work: Coroutine[Any, Any, _T], /, *, timeout: float | None = None) -> _T:
    """Run `work` on an event loop of its own, and return its result. Any thread may call this.

    After `timeout` seconds it raises `TimeoutError`, even if `work` blocks its loop or ignores cancellation.
    Then, and on an interrupt, `work` is cancelled and left to clean up in the background.

    The loop runs on a worker thread. If none can be started it runs in this one, where a blocking call
    cannot be timed out, and `RuntimeError` is raised if this thread is running a loop already.
    """
    try:
        loop = _BridgeLoop()
    except BaseException:
        work.close()
        raise
    outcome: Future[_T] = Future()
    run: Callable[..., None] = partial(contextvars.copy_context().run, partial(_run, loop, work, outcome))
    try:
        if not threads.start(partial(run, None, None)):
            if _in_a_loop():
                work.close()
                loop.close()
                raise RuntimeError("cannot start a thread, and this one is running an event loop")
            run(timeout, _CLEANUP_SECONDS)
        shared_queue.give_up_slot()
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        # In short waits, since Ctrl-C does not end a wait on Windows.
        while not outcome.done() and (left := deadline - time.monotonic()) > 0:
            wait([outcome], min(left, _LONGEST_CHECK))
    finally:
        outcome.cancel()
    if outcome.cancelled():
        raise TimeoutError(f"no answer within {timeout:g} s")
    return outcome.result()


class _BridgeLoop(Loop):
    """Runs `asyncio.to_thread` on our threads, in a queue of its own, so a hung store delays no other."""

    def __init__(self) -> None:
        super().__init__()
        self._job_queue = JobQueue()

    def run_in_executor(
        self, executor: Executor | None, func: Callable[[*_Args], _T], *args: *_Args
    ) -> asyncio.Future[_T]:
        if executor is None:
            return _submit(self._job_queue, partial(func, *args))
        return super().run_in_executor(executor, func, *args)


def _run(
    loop: asyncio.AbstractEventLoop,
    work: Coroutine[Any, Any, _T],
    outcome: Future[_T],
    timeout: float | None,
    cleanup_seconds: float | None,
) -> None:
    """Run `work` until it ends or the caller cancels `outcome`. Report first, and then clean up the loop."""
    with closing(loop):
        task = loop.create_task(work)
        caller_left = loop.create_future()

        def on_done(_: object) -> None:
            if outcome.cancelled():
                with suppress(RuntimeError):  # The loop has closed.
                    loop.call_soon_threadsafe(caller_left.cancel)

        outcome.add_done_callback(on_done)
        either = asyncio.wait([task, caller_left], timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        with suppress(InvalidStateError):  # The caller has left.
            try:
                loop.run_until_complete(either)
                if task.done():
                    outcome.set_result(task.result())
                outcome.cancel()
            except BaseException as error:
                if not outcome.done():
                    outcome.set_exception(error)
        with suppress(BaseException):  # Nobody is left to tell.
            loop.run_until_complete(_clean_up(task, cleanup_seconds))


async def _clean_up(main: asyncio.Task[Any], seconds: float | None) -> None:
    if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=seconds)
    if main.done() and not main.cancelled():
        main.exception()  # Or asyncio would log that nobody saw it.
    await asyncio.get_running_loop().shutdown_asyncgens()


def _in_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
