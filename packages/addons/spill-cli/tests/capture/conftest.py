import re
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch, _own_environment):
    monkeypatch.setenv("DSH_SPILL_STORE", str(tmp_path / "root"))
    return tmp_path / "root"


@pytest.fixture(scope="session")
def big():
    """Output that is too large to be held in memory."""
    return b"".join(b"line %d\r\n" % number for number in range(300_000))


@pytest.fixture(scope="session")
def spill():
    """Return a function that runs `dsh-spill` to its end."""

    def run(*args, input=b"", **options):
        return subprocess.run(["dsh-spill", *map(str, args)], input=input, capture_output=True, **options)

    return run


@pytest.fixture(scope="session")
def python():
    """Return a function that gives the end of a `run` command line, for some Python code."""
    return lambda code: ["--", sys.executable, "-c", code]


@pytest.fixture(scope="session")
def cat(python):
    return python("import shutil, sys; shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)")


@pytest.fixture(scope="session")
def locator_in():
    return lambda output: re.search(rb"^Full text: (.+?)\r?$", output, re.M)[1].decode()


@pytest.fixture(scope="session")
def stored(locator_in):
    """Return a function that reads the artifact that an output names."""
    return lambda output: Path(locator_in(output)).read_bytes()
