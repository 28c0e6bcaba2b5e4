"""The stored format: the names of an artifact's files, and the record beside it.

<token>-<safe name>   the content, and nothing else; its mtime is its last use
.<token>.json         the record
.<token>.part         the content while it is written, locked by its writer
"""

import json
import os
import re
from dataclasses import dataclass
from datetime import datetime

from dsh.spill import SpillInfo, SpillOwner, SpillSource
from dsh.spill_local._files import read_at
from dsh.spill_local._os import Directory

VERSION = 1
SESSION = re.compile(r"session-[0-9a-f]{16}")
ARTIFACT = re.compile(r"([0-9a-f]{16})-[A-Za-z0-9._-]+")
RECORD_OR_PARTIAL = re.compile(r"\.([0-9a-f]{16})\.(?:json|part)")


def token_of(name: str) -> str:
    return name[:16]


def record_name(token: str) -> str:
    return f".{token}.json"


def partial_name(token: str) -> str:
    return f".{token}.part"


@dataclass(frozen=True)
class Record:
    name: str
    info: SpillInfo

    def encode(self) -> bytes:
        fields = {
            "format": VERSION,
            "name": self.name,
            "bytes": self.info.bytes,
            "created": self.info.created.isoformat(),
            "session_id": self.info.owner.session_id,
            "tool_name": self.info.source.tool_name,
            "call_id": self.info.source.call_id,
            "label": self.info.source.label,
        }
        return json.dumps(fields).encode() + b"\n"


def read_record(session: Directory, token: str) -> Record | None:
    """Return an artifact's record, or `None` if it is missing, damaged or of another format version."""
    try:
        with session.open(record_name(token)) as fd:
            fields = json.loads(read_at(fd, 0, os.fstat(fd).st_size))
        if fields["format"] != VERSION or not ARTIFACT.fullmatch(fields["name"]):
            return None
        info = SpillInfo(
            bytes=fields["bytes"],
            owner=SpillOwner(session_id=fields["session_id"]),
            source=SpillSource(
                tool_name=fields["tool_name"], call_id=fields["call_id"], label=fields["label"]
            ),
            created=datetime.fromisoformat(fields["created"]),
        )
        return Record(fields["name"], info)
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
