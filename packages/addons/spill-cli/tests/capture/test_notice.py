"""The commands that the notice names, run as a model would run them."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

RECORDS = json.dumps(
    [{"id": number, "name": "zebra" if number == 700 else "horse"} for number in range(1500)], indent=1
).encode()


def commands_in(output):
    return re.findall(r"`([^`]+)`", output.decode().rpartition("Full text:")[2])


@pytest.fixture
def follow(locator_in, tmp_path_factory):
    """Return a function that fills in a command from a notice, and runs it in another folder."""

    def run(command, output):
        values = {"QUESTION": "zebra", "PATTERN": "zebra", "JQ_FILTER": ".[700]", "N": "2804"}
        values["LOCATOR"] = locator_in(output)
        words = [values.get(word, word) for word in shlex.split(command)]
        return subprocess.check_output(words, cwd=tmp_path_factory.mktemp("elsewhere"))

    return run


@pytest.fixture
def off_path(monkeypatch):
    """Take the command off PATH, and return its path."""
    script = shutil.which("dsh-spill")
    others = [folder for folder in os.get_exec_path() if not shutil.which("dsh-spill", path=folder)]
    monkeypatch.setenv("PATH", os.pathsep.join(others))
    return script


def test_the_notice_names_four_commands_that_work_as_given(spill, follow, tmp_path, monkeypatch):
    monkeypatch.delenv("DSH_SPILL_STORE")
    output = spill("pipe", "--store", "it's $mine", input=RECORDS, cwd=tmp_path).stdout
    commands = commands_in(output)
    assert [command.split()[:2] for command in commands] == [
        ["dsh-spill", name] for name in ("find", "grep", "query", "read")
    ]
    for command in commands:
        assert b"zebra" in follow(command, output)


def test_a_small_cap_holds_with_a_long_path(spill, follow, tmp_path, off_path):
    command = [off_path, "pipe", "--max-inline-bytes", "1024", "--store", tmp_path / ("x" * 50)]
    output = subprocess.check_output(command, input=RECORDS)
    assert len(output) <= 1024
    [find] = commands_in(output)
    assert b"zebra" in follow(find, output)
    assert re.search(rb"grep PATTERN.*query JQ_FILTER.*read --line N", output)


@pytest.mark.parametrize("how", ["script", "module", "uvx"])
def test_off_path_the_notice_names_this_installation(follow, off_path, how):
    command = [sys.executable, "-m", "dsh.spill_cli"] if how == "module" else [off_path]
    environment = dict(os.environ)
    if how == "uvx":
        environment |= {"UV": "uv", "PATH": f"{Path(off_path).parent}{os.pathsep}{os.environ['PATH']}"}
    output = subprocess.check_output([*command, "pipe"], input=RECORDS, env=environment)
    grep = commands_in(output)[1]
    assert Path(shlex.split(grep)[0]).samefile(off_path)
    assert b"zebra" in follow(grep, output)


def test_another_program_of_our_name_is_not_suggested(off_path, tmp_path, monkeypatch):
    shutil.copy(off_path, tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    output = subprocess.check_output([off_path, "pipe"], input=RECORDS)
    assert Path(shlex.split(commands_in(output)[0])[0]).samefile(off_path)
