"""What each command imports, and that bypassing click changes nothing else."""

import os
import re
import subprocess
import sys

import pytest

SLOW = {"asyncio", "logging", "dataclasses", "tempfile", "dsh.spill_local", "dsh.spill_policy", "dsh.spill"}
READ_BACK = {"dsh.spill_agents", "re2", "jq"}
RARE = {"mcp", "obstore", "dsh.spill_cli._proxy"}


@pytest.fixture
def imports():
    def run(*args, input=b""):
        code = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
        command = [sys.executable, "-c", f"{code}from dsh.spill_cli import main; main()", *args]
        result = subprocess.run(command, input=input, capture_output=True, check=True)
        modules = set(result.stderr.decode().split())
        assert "dsh.spill_cli._main" in modules
        return modules

    return run


def test_a_plain_run_whose_output_fits_imports_neither_click_nor_anything_slow(imports, cat):
    assert not imports("run", *cat, input=b"x" * 16_384) & {"click", *SLOW, *READ_BACK, *RARE}


def test_output_that_fits_needs_no_store_or_preview_with_options_either(imports, cat):
    unused = {"asyncio", "dsh.spill_local", "dsh.spill_policy", *READ_BACK, *RARE}
    assert not imports("run", "--for", "x", "--stream", *cat, input=b"x") & unused
    assert not imports("pipe", input=b"x") & unused


def test_other_commands_import_only_what_they_use(imports, cat):
    assert not imports("run", *cat, input=b"x" * 16_385) & {"click", *READ_BACK, *RARE}
    for command in ("ls", "stats", "prune"):
        assert not imports(command) & {"dsh.spill_policy", *READ_BACK, *RARE}


@pytest.mark.parametrize("store", ["root", "", "ftp://host/path", "~/store"])
@pytest.mark.parametrize("code", ["print('x' * 100); exit(3)", "print('x\\n' * 20_000)", None])
def test_a_plain_run_behaves_as_click_would_have_it(spill, python, tmp_path, store, code):
    command = python(code) if code else ["--", "--help"]
    home = dict.fromkeys(["HOME", "USERPROFILE"], str(tmp_path))

    def outcome(*options):
        result = spill(
            "run", *options, *command, cwd=tmp_path, env={**os.environ, **home, "DSH_SPILL_STORE": store}
        )
        # Only the random part of the artifact's name may differ.
        return result.returncode, re.sub(rb"(session-\w+/)\w+", rb"\1", result.stdout), result.stderr

    assert outcome() == outcome("--session", "cli")
