"""JSON-RPC messages, read and written so that every value survives the trip."""

import re
from collections.abc import Hashable
from typing import Any, SupportsFloat

from dsh.spill_agents.mcp import dump_json, parse_json

Json = dict[str, Any]

INTERNAL_ERROR = -32603

_STRING = r'"(?>(?:[^"\\]|\\.)*)"'
_MEMBER = rf"\s*+{_STRING}\s*+:\s*+(?:{_STRING}|[-+.\w]++)\s*+"
_LEADING = re.compile(rf"\s*+\{{((?:{_MEMBER},)*)")
_TRAILING = re.compile(rf"((?>(?:,{_MEMBER})+))\}}\s*\Z")


def parse(line: bytes) -> Any:
    """Return the line's value, or `None` if it is not JSON. Deep nesting raises `RecursionError`."""
    try:
        return parse_json(line.decode(errors="surrogateescape").removeprefix("\ufeff"))
    except ValueError:
        return None


def serialize(message: object) -> bytes:
    # Python's escape for a lone surrogate is also JSON's.
    return dump_json(message).encode(errors="backslashreplace") + b"\n"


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
    return float(request_id) if isinstance(request_id, SupportsFloat) else None


def member(parent: Json, name: str) -> Json:
    """Return the object under `name`, or an empty one if something else is there."""
    value = parent.get(name)
    return value if isinstance(value, dict) else {}


def string(parent: Json, name: str) -> str:
    """Return the string under `name`, or an empty one if something else is there."""
    value = parent.get(name)
    return value if isinstance(value, str) else ""


def result_reply(request: Json, result: Json) -> Json:
    """Return a reply in the form of the request's protocol version."""
    if stateless_meta(request):
        result = result | {"resultType": "complete"}
    return {"jsonrpc": "2.0", "id": request["id"], "result": result}


def error_reply(request_id: object, text: str) -> Json:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": INTERNAL_ERROR, "message": text}}


def stateless_meta(request: Json) -> Json | None:
    """Return what a request of the stateless era carries in place of a handshake, or `None`."""
    meta = member(member(request, "params"), "_meta")
    if "io.modelcontextprotocol/protocolVersion" not in meta:
        return None
    return {name: value for name, value in meta.items() if name.startswith("io.modelcontextprotocol/")}
