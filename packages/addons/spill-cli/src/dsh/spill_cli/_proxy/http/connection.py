"""Carries the relay's lines to a Streamable HTTP server and back, through the official SDK's transport.

A client on stdio knows nothing of HTTP, so this adds the headers that each protocol version asks for.
Up to 2025-11-25 that is the version that `initialize` agreed on. From 2026-07-28 each request repeats
its version, method and name, and the arguments that the tool's schema marks.
"""

import asyncio
import json
import logging
from collections.abc import AsyncIterable, Callable, Hashable, Iterator
from contextlib import suppress

from mcp.client.streamable_http import streamable_http_client
from mcp.shared import inbound
from mcp.shared.message import ClientMessageMetadata, SessionMessage
from mcp_types import jsonrpc_message_adapter

from dsh.spill.bridge import run_blocking
from dsh.spill_agents.mcp import dump_json
from dsh.spill_cli._proxy import wire
from dsh.spill_cli._proxy.http.address import Address
from dsh.spill_cli._proxy.http.client import Client
from dsh.spill_cli._proxy.pipes import MAX_MESSAGE_BYTES
from dsh.spill_cli._proxy.thread_server import Send
from dsh.spill_cli._proxy.wire import Json, id_key, member, string

# How long replies may take once the client's input has ended. The session is ended after that.
_LAST_REPLY_SECONDS = 3


def serve_over_http(address: Address, lines: Iterator[bytes], send: Send) -> None:
    # The SDK's warnings are shown as ours are, one line each. Its lower levels quote messages, and stay off.
    logging.getLogger("mcp").handlers += logging.getLogger("dsh").handlers
    asyncio.run(_Connection(send).run(address, lines))


class _Connection:
    def __init__(self, send: Send) -> None:
        self._send = send
        self._open: dict[Hashable, str] = {}
        """The method of each request that waits for its reply."""
        self._replied = asyncio.Event()
        self._agreed_version = ""
        self._header_arguments: dict[str, dict[tuple[str, ...], str]] = {}

    async def run(self, address: Address, lines: Iterator[bytes]) -> None:
        # A bad line is refused on the reading thread. Each line is one write, so lines never mix.
        messages = wire.messages_from_client(lines, self._send)
        async with (
            Client(address) as client,
            streamable_http_client(
                address.url, http_client=client, max_sse_event_size=MAX_MESSAGE_BYTES
            ) as ends,
            asyncio.TaskGroup() as tasks,
        ):
            incoming, outgoing = ends
            receiving = tasks.create_task(self._receive(incoming))
            while (message := await run_blocking(next, messages, None)) is not None:
                if message.get("method") == "initialize":
                    client.handshake = message
                elif not wire.is_reply(message):
                    # Only the reply to `initialize` gives the session id that later messages need.
                    await self._until(lambda: "initialize" not in self._open.values())
                if prepared := self._prepare(message):
                    await outgoing.send(prepared)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._until(lambda: not self._open), _LAST_REPLY_SECONDS)
            receiving.cancel()

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._replied.clear()
            await self._replied.wait()

    def _prepare(self, message: Json) -> SessionMessage | None:
        """Return the message in the SDK's form. If it is not valid, refuse it and return `None`."""
        is_request = "id" in message and not wire.is_reply(message)
        try:
            text = dump_json(message)
            parsed = jsonrpc_message_adapter.validate_json(text)
            if is_request and not hasattr(parsed, "id"):
                raise ValueError("the id is neither a string nor an integer")
            headers = self._headers(json.loads(text))
        except (ValueError, RecursionError):
            if is_request:
                error = wire.error_reply(message["id"], "Invalid Request", wire.INVALID_REQUEST)
                self._send(wire.serialize(error))
            return None
        if is_request:
            self._open[id_key(message["id"])] = message["method"]
        elif message.get("method") == "notifications/cancelled":
            self._open.pop(id_key(member(message, "params").get("requestId")), None)
        return SessionMessage(parsed, ClientMessageMetadata(headers=headers))

    def _headers(self, message: Json) -> dict[str, str]:
        method, params = string(message, "method"), member(message, "params")
        if not (meta := wire.stateless_meta(message)):
            agreed = self._agreed_version and method != "initialize"
            values = {inbound.MCP_PROTOCOL_VERSION_HEADER: self._agreed_version} if agreed else {}
        else:
            values = {
                inbound.MCP_PROTOCOL_VERSION_HEADER: string(meta, wire.VERSION_KEY),
                inbound.MCP_METHOD_HEADER: method,
            }
            name_field = "taskId" if method.startswith("tasks/") else inbound.NAME_BEARING_METHODS.get(method)
            if name_field and (name := string(params, name_field)):
                values[inbound.MCP_NAME_HEADER] = name
        headers = {header: inbound.encode_header_value(value) for header, value in values.items()}
        if meta and method == "tools/call":
            marked = self._header_arguments.get(string(params, "name"), {})
            headers |= inbound.mcp_param_headers(marked, member(params, "arguments"))
        return headers

    async def _receive(self, incoming: AsyncIterable[SessionMessage | Exception]) -> None:
        async for item in incoming:
            if isinstance(item, Exception):  # The SDK has logged it, and no request waits for it.
                continue
            message = item.message.model_dump(by_alias=True, mode="json", exclude_unset=True)
            if wire.is_reply(message):
                self._note_reply(self._open.pop(id_key(message.get("id")), ""), member(message, "result"))
            self._send(wire.serialize(message))
            self._replied.set()

    def _note_reply(self, method: str, result: Json) -> None:
        if method == "initialize":
            self._agreed_version = string(result, "protocolVersion")
        elif method == "tools/list" and isinstance(tools := result.get("tools"), list):
            for tool in tools:
                if isinstance(tool, dict) and not inbound.find_invalid_x_mcp_header(tool.get("inputSchema")):
                    marked = inbound.x_mcp_header_map(tool.get("inputSchema"))
                    self._header_arguments[string(tool, "name")] = marked
