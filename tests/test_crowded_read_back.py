"""From a spill to its read-back, with the default store, in a process that is short of something."""

import subprocess
import sys
import textwrap

import pytest

ROUND_TRIP = """
import asyncio, socket, threading
from dsh.spill_agents import SpillTools
from dsh.spill_local import LocalSpillStore
from dsh.spill_policy import SpillPolicy, ToolCall

TEXT = "".join(f"line {number}\\n" for number in range(3000))
CALL = ToolCall(session_id="s", tool_name="bash", call_id="c")
store, events = LocalSpillStore(), []
policy = SpillPolicy(store, preview="head-tail", save_timeout=None, on_spill=events.append)
tools = SpillTools(store, max_seconds=250)

def search():
    return "spill_grep", {"locator": events[-1].refs[0].locator, "pattern": "^line 1234$", "context": 0}

def round_trip():
    policy.bound_text_sync(CALL, TEXT)
    return "line 1234" in tools.call_sync(*search())
"""
CONDITIONS = {
    "few descriptors": """
        import resource
        from concurrent.futures import ThreadPoolExecutor
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        together = threading.Barrier(150)
        with ThreadPoolExecutor(150) as threads:
            print(all(threads.map(lambda _: (together.wait(), round_trip())[1], range(150))))
    """,
    "busy executor": """
        async def main():
            release = threading.Event()
            for _ in range(40):
                asyncio.get_running_loop().run_in_executor(None, release.wait)
            try:
                await policy.bound_text(CALL, TEXT)
                print("line 1234" in await tools.call(*search()))
            finally:
                release.set()
        asyncio.run(main())
    """,
    "main thread returned": """
        threading.Thread(target=lambda: (threading.main_thread().join(), print(round_trip()))).start()
    """,
    "send forbidden": """
        def refuse(*args):
            raise PermissionError
        socket.socket.send = refuse
        print(round_trip())
    """,
}


@pytest.mark.skipif(sys.platform == "win32", reason="needs resource limits and XDG_CACHE_HOME")
@pytest.mark.parametrize("condition", CONDITIONS.values(), ids=list(CONDITIONS))
def test_a_spilled_line_is_found_again(condition):
    command = [sys.executable, "-c", ROUND_TRIP + textwrap.dedent(condition)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (result.stdout, result.stderr) == ("True\n", "")
