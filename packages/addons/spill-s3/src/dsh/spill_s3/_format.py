"""The stored format: two objects below the prefix.

session-<hash>/<token>-<safe name>   the content, and nothing else
session-<hash>/.<token>.json         the record

The record is an object of its own because ids may be any length, and S3's metadata holds 2 KB.
"""

import json
from datetime import UTC, datetime

from dsh.spill import SaveStreamSpill, SaveTextSpill, SpillInfo, SpillNotFoundError, SpillOwner, SpillSource

VERSION = 1


def record_key(key: str) -> str:
    session, name = key.split("/")
    return f"{session}/.{name[:16]}.json"


def encode_record(request: SaveTextSpill | SaveStreamSpill) -> bytes:
    fields = {
        "format": VERSION,
        "created": datetime.now(UTC).isoformat(),
        "session_id": request.owner.session_id,
        "tool_name": request.source.tool_name,
        "call_id": request.source.call_id,
        "label": request.source.label,
    }
    return json.dumps(fields).encode() + b"\n"


def decode_record(record: bytes, size: int) -> SpillInfo:
    """Describe an artifact of `size` bytes. A record that is damaged or of another version counts as gone."""
    try:
        fields = json.loads(record)
        if fields["format"] != VERSION:
            raise SpillNotFoundError.gone()
        return SpillInfo(
            bytes=size,
            owner=SpillOwner(session_id=fields["session_id"]),
            source=SpillSource(
                tool_name=fields["tool_name"], call_id=fields["call_id"], label=fields["label"]
            ),
            created=datetime.fromisoformat(fields["created"]),
        )
    except (ValueError, KeyError, TypeError):
        raise SpillNotFoundError.gone() from None
