"""The store in a process that has run out of something, has forked, or is ending."""

import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform == "win32", reason="needs resource limits")
def test_with_too_few_descriptors_each_call_fails_plainly_and_loses_nothing(child, files):
    process = child("""
        import contextlib, os, resource
        from dsh.spill.bridge import run_sync
        store = LocalSpillStore(root)
        async def chunks():
            yield b"text"
        first = run_sync(store.save_text(SaveTextSpill(content="text", **about()))).locator
        calls = {
            "save": lambda: store.save_text(SaveTextSpill(content="text", **about())),
            "stream": lambda: store.save_stream(SaveStreamSpill(chunks=chunks(), **about())),
            "read": lambda: store.read_range(first, 0, 9),
            "prune": lambda: store.prune(max_age=3600),
        }
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        held = []
        with contextlib.suppress(OSError):
            while True:
                held.append(os.dup(1))
        for _ in range(5):
            for name, call in calls.items():
                try:
                    run_sync(call())
                    print(name, "worked")
                except SpillStorageError as error:
                    print(str(error).rpartition(": ")[2])
            os.close(held.pop())
    """)
    lines = process.communicate()[0].splitlines()
    worked = ["save worked", "stream worked", "read worked", "prune worked"]
    assert (lines[:4], lines[-4:]) == (["Too many open files"] * 4, worked)
    assert set(lines) == {"Too many open files", *worked}
    saved = 1 + lines.count("save worked") + lines.count("stream worked")
    assert sorted(Path(path).suffix for path in files()) == [".json"] * saved + [".txt"] * saved


SAVE_THREE = """
        import os, threading, time
        from dsh.spill.bridge import run_sync
        store = LocalSpillStore(root, max_bytes=10)
        async def chunks():
            yield b"0123456789"
        def save_three():
            first = run_sync(store.save_text(SaveTextSpill(content="0123456789", **about())))
            run_sync(store.save_text(SaveTextSpill(content="0123456789", **about())))
            last = run_sync(store.save_stream(SaveStreamSpill(chunks=chunks(), **about())))
            while os.path.exists(first.locator):
                time.sleep(0.005)
            print(run_sync(store.read_range(last.locator, 0, 99)).decode())
"""
SITUATIONS = {
    "after the main thread has returned": """
        threading.Thread(target=lambda: (threading.main_thread().join(), save_three())).start()
    """,
    "when no thread can be started": """
        def refuse(thread):
            raise RuntimeError("can't start new thread")
        threading.Thread.start = refuse
        save_three()
    """,
    "after a fork while another thread holds the sweeper's lock": """
        import warnings
        warnings.simplefilter("ignore")
        run_sync(store.save_text(SaveTextSpill(content="", **about())))
        holder = threading.Thread(target=store._sweeper._changed.acquire)
        holder.start()
        holder.join()
        if os.fork() == 0:
            save_three()
        else:
            os.wait()
        os._exit(0)
    """,
}


@pytest.mark.parametrize("situation", SITUATIONS)
def test_the_store_saves_sweeps_and_reads(child, situation):
    if "fork" in situation and sys.platform == "win32":
        pytest.skip("needs fork")
    process = child(SAVE_THREE + SITUATIONS[situation])
    assert process.communicate(timeout=120)[0] == "0123456789\n"
