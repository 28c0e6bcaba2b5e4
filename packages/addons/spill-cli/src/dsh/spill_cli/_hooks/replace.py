"""Saves an oversized result of Claude Code's, and replaces it with a preview in the same shape."""

import io
import os
from collections.abc import Mapping
from typing import Any, BinaryIO

from dsh.spill import CallId, SessionId
from dsh.spill.bridge import run_sync
from dsh.spill_agents.mcp import ToolOutput
from dsh.spill_cli._capture import Settings
from dsh.spill_cli._capture.replacement import make_policy
from dsh.spill_cli._defaults import MAX_ARTIFACT_BYTES, PREFIX_CAP, SESSION
from dsh.spill_cli._hooks import transcript
from dsh.spill_cli._os import print_bytes
from dsh.spill_cli._store import default_location
from dsh.spill_policy import ToolCall
from dsh.spill_policy.text import encode

# The host adds remarks of its own as stderr, such as that it reset the folder. They stay if this short.
_MOST_REMARK_BYTES = 512
# The host shows the model a picture for output that starts so.
_IMAGE = b"data:image/"


def replace_response(event: dict[str, Any], saved: str | None, settings: Settings) -> object:
    """Return the event's `tool_response`, bounded, or `None` to leave it. `saved` is the host's copy."""
    response, arguments = event["tool_response"], event.get("tool_input")
    call_id = str(event.get("tool_use_id", ""))
    call = transcript.with_intent(
        ToolCall(
            session_id=SessionId(event.get("session_id") or SESSION),
            tool_name=event["tool_name"],
            call_id=CallId(call_id),
            arguments=arguments if isinstance(arguments, dict) else None,
        ),
        transcript.of_event(event),
    )
    if event["tool_name"] == "Bash":
        return _shell_response(call, response, saved, settings)
    if isinstance(response, str):
        with _open(saved, response) as file:
            return _preview(call, file, settings)
    result = response if isinstance(response, dict) else {"content": response}
    bounded = run_sync(ToolOutput(result).bound(make_policy(settings, settings.max_inline_bytes), call))
    if bounded is result:
        return None
    return bounded if isinstance(response, dict) else bounded["content"]


def replace_stdout_file(output: BinaryIO, command: str, session: str) -> None:
    """Replace the content of the file that is our stdout, which `output` reads. It is saved first."""
    if output.read(len(_IMAGE)) == _IMAGE:
        return
    call = ToolCall(
        session_id=SessionId(session),
        tool_name="Bash",
        call_id=CallId(str(os.getpid())),
        arguments={"command": command},
    )
    call = transcript.with_intent(call, transcript.of_session(session))
    size = output.seek(0, os.SEEK_END)
    text = _preview(call, output, Settings(default_location(), PREFIX_CAP), reserved=len("\n"))
    if text is None:
        return
    # A job that the command left running may have written more while we saved.
    output.seek(size)
    later = output.read(PREFIX_CAP)
    if len(later) == PREFIX_CAP:
        raise ValueError("a background job is still writing a lot")
    os.ftruncate(1, 0)
    os.lseek(1, 0, os.SEEK_SET)
    print_bytes(f"{text}\n".encode() + later)


def _shell_response(
    call: ToolCall, response: Mapping[str, Any], saved: str | None, settings: Settings
) -> dict[str, Any] | None:
    stdout, stderr = response["stdout"], response.get("stderr") or ""
    kept = len(encode(stderr))
    if kept > _MOST_REMARK_BYTES and saved is not None:
        return None
    if kept > _MOST_REMARK_BYTES or (saved is None and len(encode(stdout)) <= settings.max_inline_bytes):
        stdout, stderr, kept = "\n".join(filter(None, [stdout, stderr])), "", 0
    with _open(saved, stdout) as file:
        is_cut = saved is not None and response.get("persistedOutputSize", 0) > file.seek(0, os.SEEK_END)
        remark = "The host kept only this much of the output." if is_cut else ""
        text = _preview(call, file, settings, reserved=kept and kept + len("\n"), remark=remark)
    if text is None:
        return None
    # While these name a file, the host shows its own preview and not `stdout`.
    others = {name: value for name, value in response.items() if not name.startswith("persistedOutput")}
    return others | {"stdout": text} | ({"stderr": stderr} if "stderr" in response else {})


def _preview(
    call: ToolCall, file: BinaryIO, settings: Settings, *, reserved: int = 0, remark: str = ""
) -> str | None:
    if file.seek(0, os.SEEK_END) > MAX_ARTIFACT_BYTES:
        raise ValueError(f"it is over {MAX_ARTIFACT_BYTES} bytes")
    policy = make_policy(settings, settings.max_inline_bytes - reserved, remark)
    return run_sync(policy.bound_file(call, file))


def _open(saved: str | None, text: str) -> BinaryIO:
    if saved is None:
        return io.BytesIO(encode(text))
    # Opening a named pipe would wait for ever.
    if not os.path.isfile(saved):
        raise ValueError("the host's copy of it is not a file")
    return open(saved, "rb")
