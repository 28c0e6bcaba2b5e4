"""Makes the settings that a user pastes into a host. Nothing here reads or writes a host's files."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from dsh.spill_cli import _os
from dsh.spill_cli._defaults import STORE_VARIABLE
from dsh.spill_cli._invocation import find_script, program


class Host(NamedTuple):
    files: str
    """Where its MCP servers are listed."""
    key: str = "mcpServers"
    is_toml: bool = False


HOSTS = {
    "claude-code": Host(".mcp.json in your project"),
    "claude-desktop": Host(
        "claude_desktop_config.json, in ~/Library/Application Support/Claude on macOS"
        " or %APPDATA%\\Claude on Windows"
    ),
    "codex": Host("~/.codex/config.toml", "mcp_servers", is_toml=True),
    "cursor": Host("~/.cursor/mcp.json, or .cursor/mcp.json for one project"),
    "gemini": Host("~/.gemini/settings.json, or .gemini/settings.json for one project"),
    "vscode": Host(".vscode/mcp.json in your project", "servers"),
    "windsurf": Host("~/.codeium/windsurf/mcp_config.json"),
    "zed": Host("Zed's settings.json, or .zed/settings.json for one project", "context_servers"),
}


class Config(NamedTuple):
    text: str
    """What to paste."""
    notes: list[str]
    """Where it goes, and what else to know."""


def config_for(host: str, server: Sequence[str], name: str, store: str | None) -> Config:
    """Return a host's settings. Given a `server`'s command, they are its entry behind the proxy."""
    config = _claude_code(store) if host == "claude-code" and not server else _mcp(host, server, name, store)
    if re.search(r"/archive-v\d+/|/pipx/\.cache/|/\.cache/pipx/", program()[0]):
        config.notes.append(
            "This copy of dsh-spill is in a cache, and the settings stop working when that is cleared. "
            "Install it with `uv tool install` or `pipx install`, and run this again."
        )
    return config


def _claude_code(store: str | None) -> Config:
    notes = ["Merge this into ~/.claude/settings.json, or .claude/settings.local.json for one project."]
    environment = {} if store is None else {STORE_VARIABLE: store}
    prefix = find_script("dsh-spill-shell")
    if not _os.HAS_SHELL_PREFIX:
        problem = "it does not work on Windows"
    elif prefix is None:
        problem = "dsh-spill-shell is not installed"
    elif " -" in prefix:
        problem = "the host would split its path at ' -'"
    else:
        problem, environment["CLAUDE_CODE_SHELL_PREFIX"] = "", prefix
    if problem:
        notes.append(f"The shell prefix is left out, since {problem}. Commands that fail are not bounded.")
    hook = {"type": "command", "command": _os.shell_line([*program(), "hook", "claude-code"])}
    hooks = {"hooks": {"PostToolUse": [{"matcher": "Bash|mcp__.*", "hooks": [hook]}]}}
    return Config(json.dumps({"env": environment, **hooks} if environment else hooks, indent=2), notes)


def _mcp(host: str, server: Sequence[str], name: str, store: str | None) -> Config:
    files, key, is_toml = HOSTS[host]
    command, *arguments = program()
    options = [] if store is None else ["--store", store]
    arguments += ["mcp", *options, "--", *server] if server else ["serve", *options]
    notes = [f"Merge this into {files}."]
    if server:
        notes.append("It replaces the server's own entry. Keep that entry's `env`.")
    else:
        notes.append(
            "It adds only the read-back tools. To bound a server's results, "
            f"run `dsh-spill config {host} --name NAME -- SERVER...`."
        )
    if is_toml:
        lines = [f"[{key}.{_toml(name)}]", f"command = {_toml(command)}", f"args = {_toml(arguments)}"]
        return Config("\n".join(lines), notes)
    return Config(json.dumps({key: {name: {"command": command, "args": arguments}}}, indent=2), notes)


def _toml(value: str | list[str]) -> str:
    # JSON's strings are TOML's, except that TOML refuses a character escaped as two surrogates.
    return json.dumps(value, ensure_ascii=False)
