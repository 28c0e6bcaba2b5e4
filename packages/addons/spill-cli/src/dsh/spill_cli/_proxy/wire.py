"""JSON-RPC messages, read and written so that every value survives the trip."""

import json
import re
import secrets
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

INTERNAL_ERROR = -32603

# The encoder cannot write raw text, so it writes a string between marks that no message holds.
_MARK = secrets.token_hex(8)
_STRING = r'"(?>(?:[^"\\]|\\.)*)"'
_MEMBER = rf"\s*+{_STRING}\s*+:\s*+(?:{_STRING}|[-+.\w]++)\s*+"
_LEADING = re.compile(rf"\s*+\{{((?:{_MEMBER},)*)")
_TRAILING = re.compile(rf"((?>(?:,{_MEMBER})+))\}}\s*\Z")


@dataclass(frozen=True, slots=True)
class _Number:
    """A number as it was written, since a float would round it."""

    text: str


def _integer(text: str) -> int | _Number:
    return int(text) if len(text) < 100 and text != "-0" else _Number(text)


loads = json.JSONDecoder(parse_float=_Number, parse_int=_integer).decode
_encode = json.JSONEncoder(
    ensure_ascii=False, separators=(",", ":"), default=lambda number: f"{_MARK}<{number.text}>{_MARK}"
).encode


def dumps(value: object) -> str:
    return _encode(value).replace(f'"{_MARK}<', "").replace(f'>{_MARK}"', "")


def parse(line: bytes) -> Any:
    """Return the line's value, or `None` if it is not JSON. Deep nesting raises `RecursionError`."""
    try:
        return loads(line.decode(errors="surrogateescape").removeprefix("\ufeff"))
    except ValueError:
        return None


def serialize(message: object) -> bytes:
    # Python's escape for a lone surrogate is also JSON's.
    return dumps(message).encode(errors="backslashreplace") + b"\n"


def envelope(head: bytes, tail: bytes) -> Json:
    """Return `id`, `method` and the like from the two ends of a message that cannot be parsed whole.

    A message has one member that can be large, so the others stand before it or after it.
    """
    leading = _LEADING.match(head.decode(errors="replace"))
    trailing = _TRAILING.search(tail.decode(errors="replace"))
    members = [match[1].strip(",") for match in (leading, trailing) if match and match[1]]
    return parse(f"{{{','.join(members)}}}".encode()) or {}


def id_key(request_id: object) -> Hashable:
    """Return a dictionary key for an id, or `None` if it is not one."""
    if isinstance(request_id, (int, str)):
        return request_id
    return float(request_id.text) if isinstance(request_id, _Number) else None


def member(parent: Json, name: str) -> Json:
    """Return the object under `name`, or an empty one if something else is there."""
    value = parent.get(name)
    return value if isinstance(value, dict) else {}


def string(parent: Json, name: str) -> str:
    """Return the string under `name`, or an empty one if something else is there."""
    value = parent.get(name)
    return value if isinstance(value, str) else ""


def error_reply(request_id: object, text: str) -> Json:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": INTERNAL_ERROR, "message": text}}


def stateless_meta(request: Json) -> Json | None:
    """Return what a request of the stateless era carries in place of a handshake, or `None`."""
    meta = member(member(request, "params"), "_meta")
    if "io.modelcontextprotocol/protocolVersion" not in meta:
        return None
    return {name: value for name, value in meta.items() if name.startswith("io.modelcontextprotocol/")}
