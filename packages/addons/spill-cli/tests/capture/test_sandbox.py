"""The command in a coding agent's sandbox, where `send` is forbidden and the cache cannot be written."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

FORBID_SEND = """
import socket

def refuse(*args):
    raise PermissionError(1, "Operation not permitted")

socket.socket.send = refuse
"""


@pytest.fixture(autouse=True)
def _default_store(root, monkeypatch):
    monkeypatch.delenv("DSH_SPILL_STORE")


@pytest.fixture
def sandbox(tmp_path):
    """The environment inside. A file stands where the home folder should, since modes do not stop root."""
    (tmp_path / "sitecustomize.py").write_text(FORBID_SEND, encoding="utf-8")
    (tmp_path / "blocked").touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"], str(tmp_path / "blocked"))
    return {**os.environ, **homes, "PYTHONPATH": str(tmp_path)}


@pytest.mark.parametrize("reader", ["inside", "outside"])
def test_every_subcommand_finds_what_the_sandbox_saved(spill, cat, locator_in, sandbox, reader):
    data = json.dumps([{"id": number} for number in range(3000)] + [{"id": "zebra"}], indent=1).encode()
    result = spill("run", *cat, input=data, env=sandbox)
    assert (result.returncode, result.stderr) == (0, b"")
    locator = locator_in(result.stdout)
    assert Path(locator).parents[2].samefile(os.environ["TMPDIR"])

    def output(*args):
        return spill(*args, env=sandbox if reader == "inside" else None, check=True).stdout

    assert output("cat", locator) == data
    for command in (["find", "zebra"], ["grep", "zeb"], ["query", ".[-1]"], ["read", "--tail", "5"]):
        assert b"zebra" in output(*command, locator)
    assert [artifact["locator"] for artifact in json.loads(output("ls", "--json"))] == [locator]
    assert json.loads(output("stats", "--json"))["bytes"] == len(data)
    assert output("prune", "--session", "cli").startswith(b"Removed 1 artifact ")
    assert b"expired" in spill("cat", locator).stderr
    shutil.rmtree(Path(locator).parents[1])
    assert b"expired" in spill("cat", locator).stderr


def test_outside_the_sandbox_saves_go_to_the_cache_and_both_folders_are_listed(spill, locator_in, sandbox):
    locators = [locator_in(spill("pipe", input=b"x" * 20_000, env=env).stdout) for env in (sandbox, None)]
    assert not Path(locators[1]).is_relative_to(os.environ["TMPDIR"])
    assert [artifact["locator"] for artifact in json.loads(spill("ls", "--json").stdout)] == locators
    assert spill("cat", locators[1]).stdout == b"x" * 20_000
    assert b"not from this store" in spill("cat", __file__).stderr


def test_a_store_that_the_user_chose_is_never_swapped(spill, sandbox, tmp_path):
    result = spill("pipe", "--store", tmp_path / "blocked/store", input=b"x" * 20_000, env=sandbox)
    assert result.stdout == b"x" * 20_000
    assert os.listdir(os.environ["TMPDIR"]) == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs a temporary folder that users share")
def test_the_folder_is_private_and_a_link_in_its_place_is_refused(spill, locator_in, sandbox, tmp_path):
    folder = Path(locator_in(spill("pipe", input=b"x" * 20_000, env=sandbox).stdout)).parents[1]
    assert folder.stat().st_mode & 0o777 == 0o700
    folder.rename(tmp_path / "target")
    folder.symlink_to(tmp_path / "target")
    result = spill("pipe", input=b"x" * 20_000, env=sandbox)
    assert result.stdout == b"x" * 20_000
    assert b"pass --store" in result.stderr
    assert json.loads(spill("ls", "--json").stdout) == []
