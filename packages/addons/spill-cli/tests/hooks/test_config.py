import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from dsh.spill_cli._hooks import config as module

ON_WINDOWS = sys.platform == "win32"
SERVER = [sys.executable, str(Path(__file__).with_name("log_server.py"))]


def config(*arguments, **options):
    result = subprocess.run(
        ["dsh-spill", "config", *arguments], capture_output=True, encoding="utf-8", check=True, **options
    )
    return result.stdout, result.stderr


def test_claude_codes_hook_runs_without_our_folder_on_the_path(recorded, orders, stored, root):
    text, notes = config("claude-code")
    settings = json.loads(text)
    ((hook,),) = (entry["hooks"] for entry in settings["hooks"]["PostToolUse"])
    event = json.dumps(recorded("events", "shell", text=orders))
    answer = subprocess.check_output(
        hook["command"].split() if ON_WINDOWS else hook["command"],
        shell=not ON_WINDOWS,
        input=event.encode(),
        env=os.environ | {"PATH": os.defpath},
    )
    assert stored(json.loads(answer)["hookSpecificOutput"]["updatedToolOutput"]["stdout"]) == orders
    assert Path(settings["env"]["DSH_SPILL_STORE"]).samefile(root)
    assert "~/.claude/settings.json" in notes


@pytest.mark.skipif(ON_WINDOWS, reason="the prefix does not work on Windows")
def test_claude_codes_prefix_is_a_full_path_that_the_host_will_not_split(monkeypatch):
    prefix = json.loads(config("claude-code")[0])["env"]["CLAUDE_CODE_SHELL_PREFIX"]
    assert subprocess.check_output([prefix, "echo hi"], env={}, cwd="/") == b"hi\n"
    monkeypatch.setattr(module, "find_script", lambda name: f"/my -tools/{name}")
    text, notes = module.config_for("claude-code", [], "spill", None)
    assert "env" not in json.loads(text)
    assert "left out" in notes[-1]


@pytest.mark.skipif(not ON_WINDOWS, reason="only Windows lacks the prefix")
def test_on_windows_the_prefix_says_that_it_does_not_work_and_is_left_out():
    text, notes = config("claude-code")
    assert "CLAUDE_CODE_SHELL_PREFIX" not in text
    assert "does not work on Windows" in notes
    result = subprocess.run(["dsh-spill-shell", "echo hi"], input=b"", capture_output=True)
    assert (result.returncode, result.stdout) == (2, b"")
    assert b"does not work on Windows" in result.stderr


@pytest.mark.parametrize(
    ("host", "key", "file"),
    [
        ("claude-code", "mcpServers", ".mcp.json"),
        ("claude-desktop", "mcpServers", "claude_desktop_config.json"),
        ("codex", "mcp_servers", "config.toml"),
        ("cursor", "mcpServers", ".cursor/mcp.json"),
        ("gemini", "mcpServers", ".gemini/settings.json"),
        ("vscode", "servers", ".vscode/mcp.json"),
        ("windsurf", "mcpServers", "mcp_config.json"),
        ("zed", "context_servers", ".zed/settings.json"),
    ],
)
def test_each_host_gets_its_own_form_and_no_file_is_written(tmp_path, host, key, file):
    server = ["npx", "-y", 'C:\\a "b" 🙂']
    home = dict.fromkeys(["HOME", "USERPROFILE", "APPDATA"], str(tmp_path))
    text, notes = config(host, "--name", "my.files", "--", *server, cwd=tmp_path, env=os.environ | home)
    entry = (tomllib if host == "codex" else json).loads(text)[key]["my.files"]
    assert Path(entry["command"]).is_file()
    assert entry["args"][-4:] == ["--", *server]
    assert file in notes
    assert not list(tmp_path.iterdir())


async def test_a_client_can_spill_through_one_entry_and_read_through_the_other(locator_in):
    def connect(*server):
        return Client(
            StdioServerParameters(**json.loads(config("cursor", *server)[0])["mcpServers"]["spill"])
        )

    async with connect("--", *SERVER) as client:
        notice = (await client.call_tool("text", {"count": 3000})).content[0].text
    async with connect() as client:
        answer = await client.call_tool(
            "spill_grep", {"locator": locator_in(notice), "pattern": "order 1500 "}
        )
    assert "order 1500 shipped" in answer.content[0].text


def test_a_copy_in_uvs_cache_gets_a_warning(monkeypatch):
    monkeypatch.setattr(module, "program", lambda: ["/cache/uv/archive-v0/abc/bin/dsh-spill"])
    assert "uv tool install" in module.config_for("cursor", [], "spill", None).notes[-1]
