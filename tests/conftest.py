import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPO = Path(__file__).resolve().parent.parent
# uv follows XDG_CACHE_HOME too, and would download everything again for each test.
UV_CACHE = os.environ.get("UV_CACHE_DIR") or str(
    Path(os.environ.get("XDG_CACHE_HOME", "~/.cache")).expanduser() / "uv"
)


@pytest.fixture(autouse=True)
def _own_environment(tmp_path_factory, monkeypatch):
    """Keep every test, and each process that it starts, away from the developer's own store and cloud."""
    monkeypatch.setenv("UV_CACHE_DIR", UV_CACHE)
    cache = tmp_path_factory.mktemp("cache")
    for name in ("XDG_CACHE_HOME", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(cache))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    for name in list(os.environ):
        if name.startswith(("AWS_", "DSH_SPILL_")):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def repo():
    return REPO


@pytest.fixture(scope="session")
def require_program():
    """Return a function that finds a program. Without it the test skips, or in CI fails."""

    def find(name):
        path = shutil.which(name, path=f"{REPO / '.tools/bin'}{os.pathsep}{os.environ['PATH']}")
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is missing; .ci/run installs it")
        return path

    return find


@pytest.fixture(scope="session")
def doc_blocks():
    """Return a function that gives a page's code blocks whose fence says exactly `info`."""

    def blocks(page, info="python"):
        fences = re.findall(r"^```(.*)\n((?s:.*?))^```$", (REPO / page).read_text(encoding="utf-8"), re.M)
        return [code for said, code in fences if said == info]

    return blocks


@pytest.fixture
def clone(tmp_path):
    """A git repository outside the checkout, whose one commit holds the working tree's packages."""
    folder = tmp_path / "clone"
    for name in ("packages", "scripts"):
        shutil.copytree(REPO / name, folder / name, ignore=shutil.ignore_patterns("tests", "__pycache__"))
    shutil.copy(REPO / "pyproject.toml", folder)
    for command in (
        "init",
        "config user.name Test",
        "config user.email test@example.com",
        "add .",
        "commit -m 1",
    ):
        subprocess.run(["git", *command.split()], cwd=folder, check=True, capture_output=True)
    return folder
