import asyncio
import contextvars
import gc
import math
import subprocess
import sys
import textwrap
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from dsh.spill import _workers
from dsh.spill.bridge import run_blocking, run_sync

posix_only = pytest.mark.skipif(
    sys.platform == "win32", reason="needs fork, resource limits or a selector loop"
)
PRELUDE = """
import asyncio, os, socket, sys, threading, time
from dsh.spill.bridge import run_blocking, run_sync

async def both():
    return await run_blocking(str, 4) + await asyncio.to_thread(str, 2)
"""


def output_of(script):
    """Run a script in a process of its own, where it may break whatever it likes."""
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.split()


@pytest.fixture
def release():
    event = threading.Event()
    yield event
    event.set()


async def blocking(function, *args):
    return await run_blocking(function, *args)


async def test_results_errors_and_context_variables_cross_both_ways():
    variable = contextvars.ContextVar("variable")
    variable.set("the caller's")
    assert await run_blocking(int, "ff", base=16) == 255
    assert await run_blocking(threading.get_ident) != threading.get_ident()
    assert run_sync(blocking(variable.get)) == "the caller's"
    with pytest.raises(KeyError):
        run_sync(blocking({}.pop, "missing"))
    with pytest.raises(RuntimeError, match="StopIteration"):
        await run_blocking(next, iter(()))


@pytest.mark.parametrize("error", [SystemExit(3), asyncio.CancelledError(), TimeoutError("its own")])
def test_any_exception_reaches_the_sync_caller(error):
    async def fail():
        raise error

    with pytest.raises(type(error)):
        run_sync(fail())


async def test_a_busy_default_executor_delays_nothing(release):
    loop = asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(1))
    hog = loop.run_in_executor(None, release.wait)
    assert await run_blocking(str, 42) == "42"
    release.set()
    await hog


async def test_stuck_functions_do_not_hold_up_the_rest_and_a_cancelled_one_never_starts(release):
    ran = []
    stuck = [run_blocking(release.wait) for _ in range(20)]
    run_blocking(ran.append, "cancelled").cancel()
    asyncio.shield(run_blocking(release.set)).cancel()
    await asyncio.gather(*stuck)
    assert ran == []


@pytest.fixture
def no_rescue(monkeypatch):
    """Turn off the rescue from stuck jobs, so that whatever would need it hangs."""
    monkeypatch.setattr(_workers, "_STUCK_SECONDS", math.inf)


async def test_nested_calls_do_not_wait_for_the_threads_that_their_callers_hold(no_rescue):
    def nest(depth):
        return depth and 1 + run_sync(blocking(nest, depth - 1), timeout=60)

    assert nest(18) == 18
    assert await asyncio.gather(*(run_blocking(nest, 1) for _ in range(40))) == [1] * 40


def test_one_callers_stuck_threads_delay_no_other_caller(no_rescue, release):
    started = threading.Barrier(17)

    def hang():
        started.wait()
        release.wait()

    async def hanging_store():
        await asyncio.gather(*(asyncio.to_thread(hang) for _ in range(16)))

    threading.Thread(target=run_sync, args=(hanging_store(),)).start()
    started.wait()
    assert run_sync(blocking(str, 42), timeout=60) == "42"


@pytest.mark.parametrize("how", ["awaits", "blocks its loop", "ignores cancellation"])
def test_a_timeout_returns_at_once_and_the_work_is_cancelled(release, how):
    cancelled = threading.Event()

    async def work():
        if how == "blocks its loop":
            release.wait()
        try:
            await asyncio.Event().wait()
        finally:
            if how == "ignores cancellation":
                await run_blocking(release.wait)
            cancelled.set()

    with pytest.raises(TimeoutError, match=r"no answer within 0\.05 s"):
        run_sync(work(), timeout=0.05)
    release.set()
    assert cancelled.wait(60)


def test_the_loop_has_sockets_and_subprocesses():
    async def greet(reader, writer):
        writer.write(await run_blocking(bytes, b"socket"))
        writer.close()

    async def work():
        async with await asyncio.start_server(greet, "127.0.0.1", 0) as server:
            reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
            greeting = await reader.read()
            writer.close()
        child = await asyncio.create_subprocess_exec(sys.executable, "-c", "print(42)", stdout=-1)
        return greeting, (await child.communicate())[0].strip()

    assert run_sync(work()) == (b"socket", b"42")


def test_an_idle_thread_keeps_no_argument_alive():
    argument, freed = threading.Event(), threading.Event()
    weakref.finalize(argument, freed.set)
    run_sync(blocking(id, argument))
    del argument
    gc.disable()
    try:
        assert freed.wait(60)
    finally:
        gc.enable()


@posix_only
def test_no_file_descriptor_is_needed():
    script = """
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
        print(run_sync(both()))
    """
    assert output_of(script) == ["42"]


@posix_only
def test_no_socket_is_needed_to_wake_our_loop_or_the_hosts():
    script = """
        def refuse(*args):
            raise PermissionError
        socket.socket.send = refuse

        async def slowly():
            await run_blocking(time.sleep, 0.05)
            return 42

        async def woken_by_a_thread(watches_a_file):
            loop, woken = asyncio.get_running_loop(), asyncio.Event()
            if watches_a_file:
                loop.add_reader(os.pipe()[0], print)
            threading.Timer(0.05, loop.call_soon_threadsafe, [woken.set]).start()
            return await woken.wait() and 42
        print(run_sync(both()), asyncio.run(slowly()), *(run_sync(woken_by_a_thread(w)) for w in (0, 1)))
    """
    assert output_of(script) == ["42"] * 4


def test_calls_work_after_the_main_thread_has_returned_and_at_exit():
    script = """
        import atexit
        def late():
            threading.main_thread().join()
            print(run_sync(both()))
        atexit.register(lambda: print(run_sync(both())))
        threading.Thread(target=late).start()
    """
    assert output_of(script) == ["42"] * 2


@posix_only
def test_a_forked_child_gets_threads_of_its_own():
    script = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        print(run_sync(both()), flush=True)
        if os.fork():
            os.wait()
        print(run_sync(both()))
    """
    assert output_of(script) == ["42"] * 3


def test_with_no_threads_the_work_runs_in_the_callers():
    script = """
        def refuse(self):
            raise RuntimeError("can't start new thread")
        threading.Thread.start = refuse

        async def inside_a_loop():
            try:
                run_sync(both())
            except RuntimeError:
                return await run_blocking(str, "refused")
        print(run_sync(both()), asyncio.run(inside_a_loop()))
        try:
            run_sync(asyncio.sleep(600), timeout=0.01)
        except TimeoutError:
            print("timeout")
    """
    assert output_of(script) == ["42", "refused", "timeout"]


def test_an_interrupt_cancels_the_work_and_the_exit_waits_for_its_cleanup():
    script = """
        import _thread
        async def work():
            try:
                _thread.interrupt_main()
                await asyncio.sleep(600)
            finally:
                await run_blocking(print, "cleaned")
        try:
            run_sync(work())
        except KeyboardInterrupt:
            pass
    """
    assert output_of(script) == ["cleaned"]


def test_a_stuck_function_does_not_keep_the_process_alive():
    script = """
        async def work():
            await run_blocking(time.sleep, 600)
        try:
            run_sync(work(), timeout=0.05)
        except TimeoutError:
            print("timeout")
    """
    assert output_of(script) == ["timeout"]
