"""JSON-RPC messages, read and written so that every value survives the trip."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, SupportsFloat

from dsh.spill_agents.mcp import dump_json, parse_json

Json = dict[str, Any]

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"

_STRING = r'"(?>(?:[^"\\]|\\.)*)"'
_MEMBER = rf"\s*+{_STRING}\s*+:\s*+(?:{_STRING}|[-+.\w]++)\s*+"
_LEADING = re.compile(rf"\ufeff?\s*+\{{((?:{_MEMBER},)*)")
_TRAILING = re.compile(rf"((?>(?:,{_MEMBER})+))\}}\s*\Z")
_BATCH_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*+\[(?=\s*+\{)")
# A string may lack its closing quote, so that a broken line is still scanned only once.
_TOKEN = re.compile(rb'"(?>[^"\\]++|\\.)*+"?|(?P<open>[\[{]++)|(?P<close>[\]}]++)|(?P<comma>,)')


def parse(line: bytes) -> Any:
    """Return the line's value, or `None` if it is not JSON. Deep nesting raises `RecursionError`."""
    try:
        return parse_json(line.decode(errors="surrogateescape").removeprefix("\ufeff"))
    except ValueError:
        return None


def serialize(message: object) -> bytes:
    # Python's escape for a lone surrogate is also JSON's.
    return dump_json(message).encode(errors="backslashreplace") + b"\n"


def is_batch(line: bytes) -> bool:
    return _BATCH_START.match(line) is not None


def split_batch(line: bytes) -> list[bytes]:
    """Return the text of each message in a batch, however deeply nested, or nothing for any other line."""
    if not (opening := _BATCH_START.match(line)):
        return []
    parts: list[bytes] = []
    start, depth = opening.end(), 1
    for token in _TOKEN.finditer(line, start):
        if token.lastgroup == "open":
            depth += len(token[0])
        elif token.lastgroup == "close":
            depth -= len(token[0])
            if depth <= 0:
                is_whole = depth == 0 and line[token.end() - 1 :].strip() == b"]"
                return [*parts, line[start : token.end() - 1]] if is_whole else []
        elif token.lastgroup == "comma" and depth == 1:
            parts.append(line[start : token.start()])
            start = token.end()
    return []


def messages_from_client(lines: Iterable[bytes], send: Callable[[bytes], None]) -> Iterator[Json]:
    """Yield each message, for a server of our own. Whatever is not one is answered with an error."""
    for line in filter(bytes.strip, lines):
        for part in split_batch(line) or [line]:
            try:
                message = parse(part)
            except RecursionError:
                message = None
            if message is None:
                send(serialize(error_reply(None, "Parse error", PARSE_ERROR)))
            elif isinstance(message, dict) and (
                string(message, "method") or message.keys() & {"result", "error"}
            ):
                yield message
            else:
                request_id = message.get("id") if isinstance(message, dict) else None
                send(serialize(error_reply(request_id, "Invalid Request", INVALID_REQUEST)))


def is_reply(message: Json) -> bool:
    """Tell a reply from a request or notification. Some servers write their unused fields as null."""
    return not string(message, "method") or message.get("result") is not None or bool(message.get("error"))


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


def result_reply(request_id: object, result: Json, *, stateless: bool, cacheable: bool = False) -> Json:
    """Return a reply. The stateless era needs a result's type, and for a list, how long it may be cached."""
    if stateless:
        result = (
            result | {"resultType": "complete"} | ({"ttlMs": 0, "cacheScope": "private"} if cacheable else {})
        )
    return {"jsonrpc": "2.0", "id": request_id, "result": result}


def error_reply(request_id: object, text: str, code: int = INTERNAL_ERROR) -> Json:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": text}}


def stateless_meta(request: Json) -> Json | None:
    """Return what a request of the stateless era carries in place of a handshake, or `None`."""
    meta = member(member(request, "params"), "_meta")
    if VERSION_KEY not in meta:
        return None
    return {name: value for name, value in meta.items() if name.startswith("io.modelcontextprotocol/")}
