"""An MCP server with no tools of its own. `dsh-spill serve` is the proxy in front of it."""

from collections.abc import Iterator
from importlib.metadata import version

from dsh.spill_cli._proxy import wire
from dsh.spill_cli._proxy.thread_server import Send
from dsh.spill_cli._proxy.wire import Json, member, string

_HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_STATELESS_VERSION = "2026-07-28"
_UNSUPPORTED_VERSION = -32022
_CAPABILITIES: Json = {"tools": {}}


def serve_no_tools(lines: Iterator[bytes], send: Send) -> None:
    for request in wire.messages_from_client(lines, send):
        if "id" in request and not wire.is_reply(request):
            send(wire.serialize(_answer(request)))


def _answer(request: Json) -> Json:
    request_id, method, params = request["id"], request["method"], member(request, "params")
    meta = wire.stateless_meta(request)
    if meta and (asked := meta[wire.VERSION_KEY]) != _STATELESS_VERSION:
        reply = wire.error_reply(request_id, "Unsupported protocol version", _UNSUPPORTED_VERSION)
        reply["error"]["data"] = {"supported": [_STATELESS_VERSION, *_HANDSHAKE_VERSIONS], "requested": asked}
        return reply
    identity = {"name": "dsh-spill", "version": version("dsh-spill-cli")}
    result: Json
    match method:
        case "initialize":
            asked = string(params, "protocolVersion")
            agreed = asked if asked in _HANDSHAKE_VERSIONS else _HANDSHAKE_VERSIONS[-1]
            result = {"protocolVersion": agreed, "capabilities": _CAPABILITIES, "serverInfo": identity}
        case "server/discover":
            result = {
                "supportedVersions": [_STATELESS_VERSION],
                "capabilities": _CAPABILITIES,
                "_meta": {"io.modelcontextprotocol/serverInfo": identity},
            }
        case "tools/list":
            result = {"tools": []}
        case "ping":
            result = {}
        case "tools/call":
            text = f"Unknown tool: {string(params, 'name')[:100]}"
            return wire.error_reply(request_id, text, wire.INVALID_PARAMS)
        case _:
            return wire.error_reply(request_id, "Method not found", wire.METHOD_NOT_FOUND)
    return wire.result_reply(request_id, result, stateless=bool(meta), cacheable=method != "ping")
