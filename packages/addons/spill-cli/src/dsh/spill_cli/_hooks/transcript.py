"""Finds the user's request and the model's reason for a call, at the end of Claude Code's transcript.

The transcript is JSON Lines. Rows of type `user` and `assistant` hold the messages, with a row for each block
of the model's. Its form is not promised and it is written late, so what cannot be read is done without.
"""

import glob
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from dsh.spill_agents.adapter import Conversation, Message
from dsh.spill_policy import ToolCall

_END_BYTES = 2 * 1024 * 1024
# The host writes some rows in the user's role: reminders, a summary, a command's echo, an interruption.
_HOST_FLAGS = ("isMeta", "isCompactSummary")
_HOST_STARTS = (
    "<system-reminder",
    "<task-notification",
    "<command-",
    "<local-command",
    "<bash-",
    "[Request i",
)


def of_event(event: Mapping[str, Any]) -> str | None:
    """Return the path of the transcript that has this event's call. A subagent has its own."""
    match event:
        case {"transcript_path": str(path), "agent_id": str(agent)}:
            return os.path.join(os.path.splitext(path)[0], "subagents", f"agent-{agent}.jsonl")
        case {"transcript_path": str(path)}:
            return path
    return None


def of_session(session: str) -> str | None:
    """Return the path of a session's transcript, for the prefix, which gets no event."""
    home = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    return next(glob.iglob(f"{glob.escape(home)}/projects/*/{glob.escape(session)}.jsonl"), None)


def with_intent(call: ToolCall, path: str | None) -> ToolCall:
    """Return the call with as much of its task and reason as the transcript's end gives."""
    messages: list[Message] = []
    prompt, turn_end, arguments = None, None, call.arguments
    for row in _last_rows(path):
        match row:
            # The host repeats the start of the request, which may itself be too far back.
            case {"type": "last-prompt", "lastPrompt": str(text)}:
                prompt = prompt or text
            case {"type": "user" | "assistant" as role, "message": {"content": str() | list() as content}}:
                blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
                if role == "assistant":
                    messages.append(Message("model", _text(blocks)))
                    if (given := _input_of(call, blocks)) is not None:
                        turn_end, arguments = len(messages), given
                elif "tool_result" in (block.get("type") for block in blocks if isinstance(block, dict)):
                    messages.append(Message("tool"))
                elif not any(map(row.get, _HOST_FLAGS)) and (text := _text(blocks)):
                    messages.append(Message("user", text))
                    prompt, turn_end = text, None
    # Until the host has written this call down, the model's latest words are about another.
    reply = "" if turn_end is None else None
    conversation = Conversation(messages[:turn_end], lambda message: message, prompt, reply)
    return replace(call, task=conversation.task(), reason=conversation.reason(), arguments=arguments)


def _last_rows(path: str | None) -> Iterator[Any]:
    lines: list[bytes] = []
    with suppress(OSError):
        # Opening a named pipe would wait for ever.
        if path is not None and os.path.isfile(path):
            with open(path, "rb") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - _END_BYTES, 0))
                lines = file.read(_END_BYTES).split(b"\n")
    for line in lines:
        # The first line may be cut, and the last half written.
        with suppress(ValueError, RecursionError):
            yield json.loads(line)


def _text(blocks: list[Any]) -> str:
    texts = (block.get("text") for block in blocks if isinstance(block, dict))
    return "\n".join(text for text in texts if isinstance(text, str) and not text.startswith(_HOST_STARTS))


def _input_of(call: ToolCall, blocks: list[Any]) -> dict[str, Any] | None:
    """Return the input of the block that is this call. The prefix knows a call only by its command."""
    command = (call.arguments or {}).get("command")
    for block in blocks:
        match block:
            case {"type": "tool_use", "id": call.call_id, "input": dict(given)}:
                return given
            case {"type": "tool_use", "name": "Bash", "input": {"command": str(text)} as given}:
                if text == command:
                    return dict(given)
    return None
