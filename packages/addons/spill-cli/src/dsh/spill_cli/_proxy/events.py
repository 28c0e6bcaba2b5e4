"""`--events FILE`: appends a line of JSON for each event that the policy reports."""

import json
import os
from collections.abc import Callable

from dsh.spill_cli._errors import UsageError
from dsh.spill_policy import SpillEvent


def event_writer(path: str) -> Callable[[SpillEvent], None]:
    """Return a function for `on_spill`. The file is opened for each event, so it can be rotated."""

    def append(data: bytes) -> None:
        # A locator lets its holder read the artifact, so a new file is private.
        with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)

    def write(event: SpillEvent) -> None:
        record = {
            "session_id": event.call.session_id,
            "tool_name": event.call.tool_name,
            "call_id": event.call.call_id,
            "locators": [ref.locator for ref in event.refs],
            "bytes_in": event.bytes_in,
            "bytes_out": event.bytes_out,
            "kind": event.kind,
            "seconds": round(event.seconds, 6),
            "error": None if event.error is None else str(event.error),
        }
        append(json.dumps(record).encode() + b"\n")

    try:
        append(b"")
    except OSError as error:
        raise UsageError(f"--events: cannot write to {path}: {error.strerror}") from error
    return write
