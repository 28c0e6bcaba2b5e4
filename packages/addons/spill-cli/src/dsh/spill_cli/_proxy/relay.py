"""Decides what becomes of each message. Most are passed on as the bytes that they came in."""

import asyncio
import secrets
from collections.abc import Callable, Coroutine, Hashable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from dsh.spill import CallId, SessionId
from dsh.spill_agents.mcp import ErrorOutput, Output, ToolList, ToolOutput
from dsh.spill_cli._proxy import wire
from dsh.spill_cli._proxy.pipes import MAX_MESSAGE_BYTES, Ends, Outlet
from dsh.spill_cli._proxy.requests import OpenRequests
from dsh.spill_cli._proxy.wire import Json, id_key, member, string
from dsh.spill_cli._terminal import warn
from dsh.spill_policy import ToolCall

_LIST_SECONDS = 10
_STRAY_BYTES = 1000

# Gets a message and, unless it came in a batch, its line. Returns True if it takes over the delivery.
_Handler = Callable[[Json, bytes | None], bool]


class Relay:
    """`from_client` and `from_server` each run in a reading thread, and leave slow work to the loop."""

    def __init__(self, client: Outlet, server: Outlet, tools: ToolList, session: SessionId) -> None:
        self._client = client
        self._server = server
        self._policy = tools.policy
        self._tools = tools
        self._session = session
        self._loop = asyncio.get_running_loop()
        self._requests = OpenRequests()
        self._jobs: dict[Future[None], Hashable] = {}
        self._asked: dict[Hashable, Future[Json]] = {}
        self._listing = asyncio.Lock()

    def from_client(self, line: bytes | Ends) -> None:
        _receive(line, "client", self._on_client_line, self._client)

    def from_server(self, line: bytes | Ends) -> None:
        _receive(line, "server", self._on_server_line, self._server)

    def fail_open_requests(self, text: str) -> None:
        """Answer with an error whatever still waits for the server."""
        for request in self._requests.close_all():
            self._client.send(wire.serialize(wire.error_reply(request.id, text)))
        for key in self._asked.copy():
            if asked := self._asked.pop(key, None):
                asked.set_result(wire.error_reply(key, text))

    async def finish_jobs(self) -> None:
        """Wait for the saves and searches that are under way."""
        while jobs := [asyncio.wrap_future(job) for job in self._jobs.copy() if not job.done()]:
            await asyncio.wait(jobs)

    def _on_client_line(self, line: bytes) -> None:
        _pass_on(line, wire.parse(line), self._on_client_message, self._server)

    def _on_server_line(self, line: bytes) -> None:
        value = wire.parse(line)
        if _is_protocol(value):
            _pass_on(line, value, self._on_server_message, self._client)
        elif stray := line[:_STRAY_BYTES].decode(errors="replace").strip():
            warn(f"the server wrote a line that is not MCP: {stray}")

    def _on_client_message(self, message: Json, line: bytes | None) -> bool:
        method = message.get("method")
        params = member(message, "params")
        if method == "notifications/cancelled":
            self._cancel(params.get("requestId"))
        elif method and "id" in message:
            if method == "tools/call" and self._tools.may_own(string(params, "name")):
                self._start(self._serve(message, line or wire.serialize(message)), message["id"])
                return True
            self._requests.open(message)
        return False

    def _on_server_message(self, message: Json, line: bytes | None) -> bool:
        if "method" in message:
            if not string(message, "method").startswith("notifications/tasks"):
                return False
            task = member(message, "params")
            return self._bound(message, line, task, self._requests.tool_of(task), None)
        if self._asked and (asked := self._asked.pop(id_key(message.get("id")), None)):
            asked.set_result(message)
            return True
        request = self._requests.close(message)
        if request is None:
            return False
        if request.method == "tools/list":
            page = member(message, "result")
            if (shown := self._tools.rewrite(page)) is not page:
                self._client.send(wire.serialize(message | {"result": shown}))
                return True
        if request.method in ("tools/call", "tasks/result"):
            return self._bound(message, line, message, request.tool, request.id)
        if request.method == "tasks/get":
            return self._bound(message, line, member(message, "result"), request.tool, request.id)
        return False

    def _bound(self, message: Json, line: bytes | None, holder: Json, tool: str, request_id: object) -> bool:
        """If the output in `holder`, a part of `message`, is over the cap, start to spill it."""
        # No text outgrows the ASCII line that it came in. Most results take this short cut.
        if line and len(line) <= self._policy.max_inline_bytes and line.isascii():
            return False
        call_id = CallId("" if request_id is None else str(id_key(request_id)))
        call = ToolCall(session_id=self._session, tool_name=tool, call_id=call_id)
        field = "error" if member(holder, "error") else "result"
        output = (ErrorOutput if field == "error" else ToolOutput)(member(holder, field))
        if output.fits(self._policy, call):
            return False
        line = line or wire.serialize(message)
        self._start(self._spill(message, line, holder, field, output, call), request_id)
        return True

    async def _spill(
        self, message: Json, line: bytes, holder: Json, field: str, output: Output, call: ToolCall
    ) -> None:
        try:
            if (bounded := await output.bound(self._policy, call)) is not holder[field]:
                holder[field] = bounded
                line = wire.serialize(message)
        except Exception as error:
            warn(f"could not spill the output of {call.tool_name!r}, so it stays inline, whole: {error!r}")
        self._client.send(line)

    async def _serve(self, request: Json, line: bytes) -> None:
        await self._complete_tool_list(request)
        if not self._tools.may_own(request["params"]["name"]):
            self._requests.open(request)
            self._server.send(line)
            return
        try:
            params = request["params"]
            result = await self._tools.call(params["name"], params.get("arguments"), session=self._session)
            reply = wire.result_reply(request, result)
        except Exception as error:
            warn(f"{request['params']['name']} failed: {error!r}")
            reply = wire.error_reply(request["id"], "dsh-spill failed; its log has the cause.")
        self._client.send(wire.serialize(reply))

    async def _complete_tool_list(self, request: Json) -> None:
        """List the server's tools if the client has not, to learn whose tool `request` calls."""
        params: Json = {"_meta": meta} if (meta := wire.stateless_meta(request)) else {}
        async with self._listing:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LIST_SECONDS):
                    while not self._tools.complete:
                        page = member(await self._ask("tools/list", params), "result")
                        self._tools.rewrite(page)
                        if not page.get("nextCursor"):
                            break
                        params["cursor"] = page.get("nextCursor")
            self._tools.complete = True

    async def _ask(self, method: str, params: Json) -> Json:
        request_id = f"dsh-spill-{secrets.token_hex(8)}"
        reply = self._asked[request_id] = Future[Json]()
        # A running future cannot be cancelled, so a late reply is still swallowed.
        reply.set_running_or_notify_cancel()
        self._server.send(
            wire.serialize({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
        )
        return await asyncio.wrap_future(reply)

    def _start(self, work: Coroutine[Any, Any, None], request_id: object) -> None:
        try:
            job = asyncio.run_coroutine_threadsafe(work, self._loop)
        except RuntimeError:  # The loop is closed, and the process is on its way out.
            work.close()
            return
        self._jobs[job] = id_key(request_id)
        job.add_done_callback(self._jobs.pop)

    def _cancel(self, request_id: object) -> None:
        self._requests.cancel(request_id)
        for job, key in self._jobs.copy().items():
            if key is not None and key == id_key(request_id):
                job.cancel()


def _receive(line: bytes | Ends, sender: str, handle: Callable[[bytes], None], back: Outlet) -> None:
    """Handle the line, or refuse it with an error to whichever side would be left waiting."""
    fault = f"is over the limit of {MAX_MESSAGE_BYTES // 2**20} MiB"
    if isinstance(line, bytes):
        try:
            return handle(line)
        except RecursionError:
            fault, line = "is nested too deeply", Ends.of(line)
    text = f"refused a message from the {sender}, which {fault}"
    warn(text)
    envelope = wire.envelope(*line)
    if "id" in envelope:
        deliver = back.send if "method" in envelope else handle
        deliver(wire.serialize(wire.error_reply(envelope["id"], f"dsh-spill {text}.")))
    return None


def _is_protocol(value: Any) -> bool:
    if isinstance(value, list) and value:
        return all(isinstance(message, dict) and "jsonrpc" in message for message in value)
    return isinstance(value, dict) and "jsonrpc" in value


def _pass_on(line: bytes, value: Any, handle: _Handler, outlet: Outlet) -> None:
    """Send on the messages of a line, less those that `handle` takes over."""
    if isinstance(value, dict) and handle(value, line):
        return
    if isinstance(value, list):
        rest = [message for message in value if not (isinstance(message, dict) and handle(message, None))]
        if len(rest) < len(value):
            line = wire.serialize(rest) if rest else b""
    outlet.send(line)
