"""Each distribution installs outside the checkout with only what it declares, and does its job."""

import json
import os
import subprocess
import sys

import pytest

PRELUDE = """
import asyncio, importlib.resources, pathlib, sys
from dsh.spill import *

class Store(SpillStore):
    async def save_text(self, request, /):
        pathlib.Path("saved").write_text(request.content)
        return SpillRef(locator=SpillLocator("saved"), bytes=len(request.content), retrieval_hint="Open it.")

text = "line\\n" * 10_000
source = SpillSource(tool_name="t", call_id="c", label="result")
request = SaveTextSpill(owner=SpillOwner(session_id="s"), source=source, suggested_name="n", content=text)
"""
# For each folder: all that its install may bring, and code that does its job.
CORE = {
    "spill": (
        {"dsh-spill"},
        """
import dsh.spill as module
context = SpillContext()
with context.provide(Store()):
    assert asyncio.run(context.spill_store.save_text(request)).bytes == 50_000
try:
    import dsh.spill.testing
    sys.exit("the contract suite imported without pytest")
except ImportError as error:
    assert "dsh-spill[testing]" in str(error)
""",
    ),
    "spill-local": (
        {"dsh-spill", "dsh-spill-local", "platformdirs"},
        """
import dsh.spill_local as module
ref = asyncio.run(module.LocalSpillStore("root").save_text(request))
assert pathlib.Path(ref.locator).read_text() == text
""",
    ),
    "spill-policy": (
        {"dsh-spill", "dsh-spill-policy"},
        """
import dsh.spill_policy as module
call = module.ToolCall(session_id="s", tool_name="t", call_id="c")
result = module.SpillPolicy(Store(), max_inline_bytes=1024).bound_text_sync(call, text)
assert len(result) <= 1024 and "Full text: saved" in result and pathlib.Path("saved").read_text() == text
""",
    ),
}
EPILOGUE = """
assert module.__file__.startswith(sys.prefix), module.__file__
assert (importlib.resources.files(module) / "py.typed").is_file()
assert sys.modules["dsh"].__file__ is None
"""


@pytest.fixture
def run(tmp_path, require_program):
    """Return a function that runs a command with a new, empty environment active."""
    require_program("uv")
    venv = tmp_path / "venv"
    env = os.environ | {
        "VIRTUAL_ENV": str(venv),
        "UV_TOOL_DIR": str(tmp_path / "tools"),
        "UV_TOOL_BIN_DIR": str(venv / "bin"),
        # Without the workspace's own environment, so that nothing can be borrowed from it.
        "PATH": os.pathsep.join(
            [str(venv / "bin"), *(p for p in os.get_exec_path() if not p.startswith(sys.prefix))]
        ),
    }

    def run(*command, **more_env):
        result = subprocess.run(command, cwd=tmp_path, env=env | more_env, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    run("uv", "venv", "--python", sys.executable, venv)
    return run


@pytest.mark.parametrize("origin", ["wheel", "git"])
@pytest.mark.parametrize("folder", CORE)
def test_a_core_package_works_alone(clone, run, tmp_path, folder, origin):
    expected, job = CORE[folder]
    if origin == "git":
        run(
            "uv",
            "pip",
            "install",
            f"dsh-{folder} @ git+{clone.as_uri()}#subdirectory=packages/spill/{folder}",
        )
    else:
        for name in {"spill", folder}:
            run("uv", "build", "--no-sources", "--out-dir", "wheels", clone / "packages/spill" / name)
        run("uv", "pip", "install", *(tmp_path / "wheels").glob("*.whl"))
    clone.rename(tmp_path / "gone")
    assert {item["name"] for item in json.loads(run("uv", "pip", "list", "--format", "json"))} == expected
    run("python", "-I", "-c", PRELUDE + job + EPILOGUE)


USES = {
    "core": ["python", "-c", "import dsh.spill_local, dsh.spill_policy"],
    "agents": [
        "python",
        "-c",
        "from dsh.spill_agents.pydantic_ai import SpillCapability; import jq, dsh.spill_local",
    ],
    "command": ["sh", "-c", "dsh-spill run -- seq 99999 | grep -o '/.*seq.txt' | xargs dsh-spill grep 54321"],
}


@pytest.mark.parametrize("installer", ["uv", "pip"])
@pytest.mark.parametrize("what", USES)
def test_the_documented_installs_work(clone, run, doc_blocks, installer, what):
    (command,) = doc_blocks("docs/install.md", f"sh {installer}-{what}")
    if installer == "pip":
        run("uv", "pip", "install", "pip")
    run("bash", "-euc", command, REPO=clone.as_uri())
    run(*USES[what])


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_the_readmes_installs_work(clone, run, doc_blocks, installer):
    (command,) = doc_blocks("README.md", f"sh {installer}")
    if installer == "pip":
        run("uv", "pip", "install", "pip")
    run("bash", "-euc", f'cd "$CLONE"\n{command}', CLONE=str(clone))
    run("python", "-c", doc_blocks("README.md")[0])
