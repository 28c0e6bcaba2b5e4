import runpy
from pathlib import Path

import pytest

# The command's tests start real processes and read the docs, as the tests that cross packages do.
_shared = runpy.run_path(str(Path(__file__).parents[4] / "tests/conftest.py"))
_own_environment = _shared["_own_environment"]
doc_blocks = _shared["doc_blocks"]
repo = _shared["repo"]
require_program = _shared["require_program"]


@pytest.fixture(autouse=True)
def _own_folders(tmp_path_factory, monkeypatch):
    """The default store is under $TMPDIR too, and on Windows under %LOCALAPPDATA%."""
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path_factory.mktemp("local")))
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("tmp")))
