"""`dsh-spill hook claude-code`: reads a `PostToolUse` event, and prints a smaller result if one is needed.

To print nothing is to change nothing. That is the answer to a result that fits, to one that is not ours to
bound, and to any failure. This module decides, with no slow import, and `replace` does the work.
"""

import json
import os
import re
import sys
from typing import Any

from dsh.spill_cli._defaults import CAP
from dsh.spill_cli._hooks import recognise
from dsh.spill_cli._terminal import warn

# What the host puts in place of an MCP result that is over its own limit.
_SAVED_START = "Error: result ("
_SAVED_PATH = r"[^\n]{0,200}? Output has been saved to ([^\n]+)\.\n"


def answer_event(location: str | None, max_inline_bytes: int = CAP, preview_bytes: int | None = None) -> int:
    """Answer the event on stdin. The status is always 0, since the host takes others for an objection."""
    try:
        event = json.loads(sys.stdin.buffer.read())
        if event["hook_event_name"] != "PostToolUse" or not _is_ours(event):
            return 0
        saved = _saved_by_host(event)
        if saved is None and _most_bytes(event["tool_response"]) <= max_inline_bytes:
            return 0
        from dsh.spill_cli._capture import Settings
        from dsh.spill_cli._hooks.replace import replace_response

        response = replace_response(event, saved, Settings(location, max_inline_bytes, preview_bytes))
        if response is not None:
            answer = {"hookEventName": "PostToolUse", "updatedToolOutput": response}
            print(json.dumps({"hookSpecificOutput": answer}), flush=True)
    except Exception as error:
        warn(f"the hook left the result as it is: {type(error).__name__}: {error}")
    return 0


def _is_ours(event: dict[str, Any]) -> bool:
    match event:
        case {"tool_name": "Bash", "tool_response": {"stdout": str()} as response}:
            command = event.get("tool_input", {}).get("command", "")
            return not response.get("isImage") and not recognise.is_read_back_command(command)
        case {"tool_name": str(name), "tool_response": str() | list() | {"content": list()}}:
            return name.startswith("mcp__") and not recognise.is_read_back_tool(name)
    return False


def _saved_by_host(event: dict[str, Any]) -> str | None:
    """Return the file that holds the whole result, if the host has cut it already."""
    response = event["tool_response"]
    if event["tool_name"] == "Bash":
        return response.get("persistedOutputPath") or None
    if not isinstance(response, str) or not response.startswith(_SAVED_START):
        return None
    if (match := re.match(_SAVED_PATH, response)) is None:
        return None
    # A server could have written these words, so only a file among this session's results is believed.
    results = os.path.join(os.path.splitext(event["transcript_path"])[0], "tool-results")
    path = os.path.realpath(match[1])
    return path if os.path.dirname(path) == os.path.realpath(results) else None


def _most_bytes(response: Any) -> int:
    """Return a size that the response's text does not exceed."""
    match response:
        case str(text) | {"type": "text", "text": str(text)}:
            return len(text.encode(errors="surrogatepass"))
        case {"type": "image"}:
            return 0
        case {"stdout": str(stdout)}:
            return _most_bytes(stdout) + _most_bytes(response.get("stderr") or "")
        case list():
            return sum(map(_most_bytes, response))
    return len(json.dumps(response))
