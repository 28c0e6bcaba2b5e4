"""A spill to the local store, in a process that is short of something. Each script runs in its own."""

import subprocess
import sys
import textwrap

import pytest

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and resource limits")
PRELUDE = """
import asyncio, logging, os, socket, sys, threading
from pathlib import Path
from dsh.spill_local import LocalSpillStore
from dsh.spill_policy import SpillPolicy, ToolCall

BIG = "".join(f"line {number}\\n" for number in range(3000))
call = ToolCall(session_id="s", tool_name="bash", call_id="c")
events = []
store = LocalSpillStore(sys.argv[1])
policy = SpillPolicy(store, max_history_bytes=1024, on_spill=events.append)

def check():
    assert len(policy.bound_text_sync(call, BIG)) <= 16_384
    assert Path(events.pop().refs[0].locator).read_text() == BIG
    assert "Full text" in policy.bound_history_sync([(call, os.urandom(999).hex()), (call, "")])[0]
    print("ok", flush=True)
"""
SCRIPTS = {
    "500 threads and 1,024 descriptors": """
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
        policy = SpillPolicy(store, preview="head-tail", save_timeout=None)
        together, sizes = threading.Barrier(500), []
        def spill():
            together.wait()
            sizes.append(len(policy.bound_text_sync(call, BIG)))
        threads = [threading.Thread(target=spill) for _ in range(500)]
        for step in (threading.Thread.start, threading.Thread.join):
            for thread in threads:
                step(thread)
        print("ok" if len(sizes) == 500 and max(sizes) <= 16_384 else sizes)
    """,
    "no descriptor at all": """
        import resource
        logging.disable()
        usual = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, usual[1]))
        assert policy.bound_text_sync(call, BIG) is BIG
        assert "Too many open files" in str(events.pop().error)
        assert "not saved" in SpillPolicy(store, on_failure="preview").bound_text_sync(call, BIG)
        resource.setrlimit(resource.RLIMIT_NOFILE, usual)
        check()
    """,
    "a fork": """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        policy.bound_text_sync(call, BIG)
        os.wait() if os.fork() else check()
    """,
    "a busy default executor": """
        async def main():
            release = threading.Event()
            tools = [asyncio.get_running_loop().run_in_executor(None, release.wait) for _ in range(40)]
            try:
                print("ok" if len(await policy.bound_text(call, BIG)) <= 16_384 else "inline")
            finally:
                release.set()
            await asyncio.gather(*tools)
        asyncio.run(main())
    """,
    "a main thread that has returned": """
        threading.Thread(target=lambda: (threading.main_thread().join(), check())).start()
    """,
    "socket.send forbidden": """
        def refuse(*args):
            raise PermissionError
        socket.socket.send = refuse
        check()
    """,
    "no new threads": """
        def refuse(self):
            raise RuntimeError("can't start new thread")
        threading.Thread.start = refuse
        check()
    """,
}
POSIX = {"500 threads and 1,024 descriptors", "no descriptor at all", "a fork", "socket.send forbidden"}


def output_of(script, *args):
    result = subprocess.run(
        [sys.executable, "-c", script, *args], capture_output=True, text=True, timeout=300
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.split()


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[posix_only] * (name in POSIX)) for name in SCRIPTS]
)
def test_a_spill_neither_hangs_nor_fails_with(name, tmp_path):
    assert output_of(PRELUDE + textwrap.dedent(SCRIPTS[name]), str(tmp_path / "root")) == ["ok"]


def test_importing_the_packages_loads_neither_asyncio_nor_the_previews():
    loaded = output_of("import sys, dsh.spill, dsh.spill_policy.text; print(*sys.modules)")
    assert "dsh.spill_policy._policy" in loaded
    assert not {"asyncio", "dsh.spill_policy.preview"} & set(loaded)
