import os
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from pathlib import Path

import pytest

from dsh.spill import SaveStreamSpill, SaveTextSpill, SpillOwner, SpillSource
from dsh.spill_local import LocalSpillStore

CHILD_PRELUDE = """
import asyncio, sys
from dsh.spill import *
from dsh.spill_local import LocalSpillStore
root = sys.argv[1]
def about(session="s"):
    source = SpillSource(tool_name="bash", call_id="c", label="result")
    return dict(owner=SpillOwner(session_id=session), source=source, suggested_name="out.txt")
"""


@pytest.fixture
def root(tmp_path):
    return tmp_path / "root"


@pytest.fixture
def store(root):
    return LocalSpillStore(root)


@pytest.fixture(scope="session")
def save():
    """Return a function that saves text or an async iterable of bytes, and gives the locator."""

    async def save(store, content="content", *, session="s", name="out.txt", call="c"):
        about = {
            "owner": SpillOwner(session_id=session),
            "source": SpillSource(tool_name="bash", call_id=call, label="result"),
            "suggested_name": name,
        }
        if isinstance(content, str):
            return (await store.save_text(SaveTextSpill(content=content, **about))).locator
        return (await store.save_stream(SaveStreamSpill(chunks=content, **about))).locator

    return save


@pytest.fixture
def files(root):
    """Return a function that lists the path of every file under the root."""
    return lambda: sorted(
        Path(folder, name).as_posix() for folder, _, names in os.walk(root) for name in names
    )


@pytest.fixture(scope="session")
def link():
    """Return a function that makes a symlink, or on Windows a junction if the target is a directory."""

    def link(path, target):
        if sys.platform != "win32":
            path.symlink_to(target)
            return
        import _winapi

        with suppress(OSError):
            _winapi.CreateJunction(str(target), str(path)) if target.is_dir() else path.symlink_to(target)
        if not (os.path.lexists(path) and path.lstat().st_reparse_tag):
            pytest.skip("needs links, which Wine lacks and Windows may forbid")

    return link


@pytest.fixture
def child(root):
    """Return a function that runs Python code in another process, with `root` and `about()` defined."""
    started = []

    def start(code, *args, stdout=subprocess.PIPE):
        command = [sys.executable, "-u", "-c", CHILD_PRELUDE + textwrap.dedent(code), root, *args]
        started.append(subprocess.Popen(command, stdout=stdout, text=True))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def eventually():
    """Return a function that waits for a background thread or process to make a condition true."""

    def wait(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(0.005)

    return wait
