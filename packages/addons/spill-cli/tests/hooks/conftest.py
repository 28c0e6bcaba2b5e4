import json
import os
import random
import re
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch, _own_environment):
    """The store. These tests may be run from inside a coding agent, whose session they must not see."""
    for name in list(os.environ):
        if name.startswith("CLAUDE"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "home/.claude"))
    monkeypatch.setenv("DSH_SPILL_STORE", str(tmp_path / "root"))
    return tmp_path / "root"


@pytest.fixture
def recorded(tmp_path):
    """Return a function that gives a recorded line or event, under `tmp_path` and with this text in it."""
    (tmp_path / "tmp").mkdir()
    (tmp_path / "home/.claude/projects/project/session/tool-results").mkdir(parents=True)

    def load(*keys, text=""):
        data = Path(__file__).with_name("recorded.json").read_text()
        value = json.loads(data.replace("@ROOT@", tmp_path.as_posix()).replace('"@TEXT@"', json.dumps(text)))
        for key in keys:
            value = value[key]
        return value

    return load


@pytest.fixture
def write_transcript(recorded):
    def write(rows):
        path = Path(recorded("events", "shell", "transcript_path"))
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    return write


@pytest.fixture(scope="session")
def hook():
    """Return a function that gives the hook an event, and returns the new result or `None`."""

    def run(event, *options, quiet=True):
        data = event if isinstance(event, bytes) else json.dumps(event, ensure_ascii=False).encode()
        result = subprocess.run(
            ["dsh-spill", "hook", "claude-code", *options], input=data, capture_output=True
        )
        assert result.returncode == 0
        assert not result.stderr if quiet else result.stderr.startswith(b"dsh-spill: ")
        if not result.stdout:
            return None
        answer = json.loads(result.stdout)["hookSpecificOutput"]
        assert answer["hookEventName"] == "PostToolUse"
        return answer["updatedToolOutput"]

    return run


@pytest.fixture(scope="session")
def orders():
    """About 100 KB, with two lines that a preview shows only if it is asked for them."""
    letters = random.Random(1)
    depots = ["".join(letters.choices("bcdfghjklm", k=6)).title() for _ in range(3000)]
    depots[1111], depots[1888] = "Köln", "Tromso"
    return "".join(f"order {n} shipped from depot {depot}\n" for n, depot in enumerate(depots))


@pytest.fixture(scope="session")
def locator_in():
    return lambda text: re.search(r"^Full text: (.+)$", text, re.M)[1]


@pytest.fixture(scope="session")
def stored(locator_in):
    return lambda text: Path(locator_in(text)).read_bytes().decode()
