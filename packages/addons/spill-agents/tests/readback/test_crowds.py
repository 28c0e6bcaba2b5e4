"""Read-back in a process that is busy, blocked or forking."""

import asyncio
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from dsh.spill_agents import SpillTools

TURNS = "dsh.spill_agents._readback.turns"
TEXT = "".join(f'{{"word": "w{n}"}}\n' for n in range(20_000))
CALLS = [
    ("spill_grep", {"pattern": "w19999"}),
    ("spill_grep", {"pattern": "w19999", "output": "tally"}),
    ("spill_read", {"line": 20_000}),
    ("spill_find", {"question": "w19999"}),
    ("spill_query", {"filter": 'select(.word == "w19999")'}),
]


@pytest.fixture
def readers(shelf, monkeypatch):
    """Hold up every read until `go` is set, and record the artifacts that were asked for."""
    read_range = shelf.read_range

    class Readers(set):
        go = threading.Event()

    async def held(locator, start, length):
        seen.add(locator)
        while not seen.go.is_set():
            await asyncio.sleep(0.001)
        return await read_range(locator, start, length)

    seen = Readers()
    monkeypatch.setattr(shelf, "read_range", held)
    return seen


async def settle():
    for _ in range(50):
        await asyncio.sleep(0)


@pytest.mark.parametrize(("name", "arguments"), CALLS)
async def test_no_tool_needs_the_default_executor(name, arguments, shelf):
    refusing = ThreadPoolExecutor(1)
    refusing.shutdown()
    asyncio.get_running_loop().set_default_executor(refusing)
    assert "w19999" in await SpillTools(shelf).call(name, {"locator": shelf.put(TEXT), **arguments})


@pytest.mark.parametrize(("name", "arguments"), CALLS)
async def test_waiting_calls_fetch_nothing(name, arguments, shelf, readers):
    locators = [shelf.put(TEXT * 3) for _ in range(6)]
    arguments = {"byte": len(TEXT) - 20} if name == "spill_read" else arguments
    calls = [
        asyncio.create_task(SpillTools(shelf).call(name, {"locator": at, **arguments})) for at in locators
    ]
    await settle()
    at_once = 1 if name == "spill_query" else 4
    assert readers == set(locators[:at_once])
    calls[0].cancel()
    while len(readers) == at_once:
        await asyncio.sleep(0)
    assert readers == set(locators[: at_once + 1])
    readers.go.set()
    assert all("w19999" in answer for answer in await asyncio.gather(*calls[1:]))


async def test_a_sync_call_does_not_wait_for_turns_held_by_the_loop_that_it_blocks(
    shelf, readers, monkeypatch
):
    monkeypatch.setattr(f"{TURNS}._BLOCKED_SECONDS", 0.1)
    monkeypatch.setattr(f"{TURNS}._LONGEST_SECONDS", 10**6)
    tools, arguments = SpillTools(shelf), {"locator": shelf.put("a\n"), "pattern": "a", "output": "count"}
    calls = [asyncio.create_task(tools.call("spill_grep", arguments)) for _ in range(9)]
    await settle()
    readers.go.set()
    assert tools.call_sync("spill_grep", arguments) == "1"
    assert await asyncio.gather(*calls) == ["1"] * 9


async def test_a_store_that_never_answers_holds_up_others_only_for_a_while(shelf, readers, monkeypatch):
    monkeypatch.setattr(f"{TURNS}._LONGEST_SECONDS", 0.1)
    stuck = asyncio.create_task(SpillTools(shelf).query(shelf.put("1"), "."))
    await settle()
    other = type(shelf)()
    assert await SpillTools(other).query(other.put("2"), ".") == "2"
    readers.go.set()
    assert await stuck == "1"


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
async def test_a_child_forked_during_a_query_can_query(shelf, processes):
    import signal

    tools, locator = SpillTools(shelf, max_seconds=3600), shelf.put("1")
    endless = asyncio.create_task(tools.query(locator, "repeat(1) | empty"))
    while not processes:
        await asyncio.sleep(0)
    if (pid := os.fork()) == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(50)
            os._exit(int(tools.call_sync("spill_query", {"locator": locator, "filter": ". + 6"})))
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    endless.cancel()
    assert await tools.query(locator, ".") == "1"
    assert status == 7


@pytest.mark.skipif(sys.platform != "linux", reason="needs LD_LIBRARY_PATH")
async def test_the_child_starts_with_the_library_path_and_nothing_else(shelf, tmp_path, monkeypatch):
    python = tmp_path / "python"
    needed = f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    python.write_text(
        f'#!/bin/sh\n[ "$LD_LIBRARY_PATH$SOME_TOKEN" = "{needed}" ] && exec "{sys.executable}" "$@"'
    )
    python.chmod(0o700)
    monkeypatch.setenv("LD_LIBRARY_PATH", needed)
    monkeypatch.setenv("SOME_TOKEN", "private")
    monkeypatch.setattr(sys, "executable", str(python))
    assert await SpillTools(shelf).query(shelf.put("1"), "[env, $ENV]") == "[{},{}]"
