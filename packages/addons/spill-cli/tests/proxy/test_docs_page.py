"""The configuration and code in docs/mcp.md, run as they are written."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

PAGE = "docs/mcp.md"


@pytest.fixture
def filesystem_server_on_path(require_program, monkeypatch):
    folder = Path(require_program("mcp-server-filesystem")).parent
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{folder}")


@pytest.mark.usefixtures("filesystem_server_on_path")
async def test_each_client_configuration_works(doc_blocks, connect, store, tmp_path, long_log, saved):
    entries = [json.loads(block)["mcpServers"]["files"] for block in doc_blocks(PAGE, "json")]
    entries += [tomllib.loads(block)["mcp_servers"]["files"] for block in doc_blocks(PAGE, "toml")]
    assert len(entries) == 3
    (tmp_path / "dsh-spill").mkdir()
    (tmp_path / "dsh-spill/.venv").symlink_to(sys.prefix)
    (tmp_path / "project").mkdir()
    (tmp_path / "project/long.log").write_text(long_log)
    for entry in entries:
        command = [word.replace("/path/to", str(tmp_path)) for word in [entry["command"], *entry["args"]]]
        # The client passes on little of its environment, and the developer's own store must stay clean.
        async with connect(["env", f"DSH_SPILL_STORE={store}", *command], direct=True) as client:
            result = await client.call_tool("read_text_file", {"path": str(tmp_path / "project/long.log")})
        assert saved(result.content[0].text) == long_log


@pytest.mark.parametrize("number", [0, 1], ids=["client", "fastmcp"])
def test_each_python_example_works(doc_blocks, tmp_path, request, monkeypatch, number):
    if number == 0:
        request.getfixturevalue("filesystem_server_on_path")
    monkeypatch.setenv("FASTMCP_CHECK_FOR_UPDATES", "off")
    monkeypatch.setenv("FASTMCP_TELEMETRY_MODE", "off")
    example = doc_blocks(PAGE)[number]
    subprocess.run([sys.executable, "-c", example], cwd=tmp_path, check=True)
    assert any((tmp_path / "spills").iterdir())


def test_the_page_lists_every_option(repo):
    usage = subprocess.check_output(["dsh-spill", "mcp", "--help"], text=True)
    listed = re.findall(r"^\| `(--[a-z-]+)", (repo / PAGE).read_text(encoding="utf-8"), re.M)
    assert set(listed) == set(re.findall(r"^  (--[a-z-]+)", usage, re.M))
