"""Decides what becomes of each message.

Most are passed on as the bytes that they came in. The exceptions are a tool list, a call of a read-back
tool, and a reply that is over the cap. Each side's reading thread makes the decision, and leaves saves
and searches to the event loop, so that other messages do not wait for them.
"""

import asyncio
import secrets
from collections.abc import Hashable
from concurrent.futures import Future
from contextlib import suppress

from dsh.spill import CallId, SessionId
from dsh.spill_agents.mcp import ErrorOutput, Output, ResourceOutput, ToolList, ToolOutput
from dsh.spill_cli._proxy import wire
from dsh.spill_cli._proxy.jobs import Jobs
from dsh.spill_cli._proxy.lines import Direction
from dsh.spill_cli._proxy.pipes import Outlet
from dsh.spill_cli._proxy.requests import OpenRequests, Request
from dsh.spill_cli._proxy.wire import Json, id_key, member, string
from dsh.spill_cli._terminal import warn
from dsh.spill_policy import ToolCall

_LIST_SECONDS = 10


class Relay:
    """Stands between the outlets to a client and to a server. Create it on the event loop.

    Args:
        bound_resources: Bound `resources/read` too.
        list_before_calls: In the stateless era, fetch the tool list before the first call if the client
            has not. Over HTTP, a tool's schema says which arguments must be repeated as headers.
    """

    def __init__(
        self,
        client: Outlet,
        server: Outlet,
        *,
        tools: ToolList,
        session: SessionId,
        bound_resources: bool = False,
        list_before_calls: bool = False,
    ) -> None:
        self._client = client
        self._server = server
        self._tools = tools
        self._policy = tools.policy
        self._session = session
        self._bound_resources = bound_resources
        self._list_before_calls = list_before_calls
        self._requests = OpenRequests()
        self._own_requests: dict[Hashable, Future[Json]] = {}
        self._listing = asyncio.Lock()
        self.jobs = Jobs()
        self.from_client = Direction(
            "client",
            self._on_client_message,
            back=client,
            onward=server,
            on_lost_batch=lambda text: client.send(wire.serialize(wire.error_reply(None, text))),
        ).receive
        self.from_server = Direction(
            "server",
            self._on_server_message,
            back=server,
            onward=client,
            on_lost_batch=self.fail_open_requests,
        ).receive

    def fail_open_requests(self, text: str) -> None:
        """Answer with an error whatever still waits for the server."""
        for request in self._requests.close_all():
            self._client.send(wire.serialize(wire.error_reply(request.id, text)))
        for key in self._own_requests.copy():
            if reply := self._own_requests.pop(key, None):
                reply.set_result(wire.error_reply(key, text))

    def _on_client_message(self, message: Json, line: bytes) -> bool:
        method = message.get("method")
        params = member(message, "params")
        if method == "notifications/cancelled":
            self._requests.cancel(params.get("requestId"))
            self.jobs.cancel(params.get("requestId"))
        elif method and "id" in message:
            if method == "tools/call" and (
                self._tools.may_own(string(params, "name"))
                or (self._list_before_calls and not self._tools.complete and wire.stateless_meta(message))
            ):
                self.jobs.start(self._route_call(message, line), message["id"])
                return True
            self._requests.open(message)
        return False

    def _on_server_message(self, message: Json, line: bytes) -> bool:
        if not wire.is_reply(message):
            if not message["method"].startswith("notifications/tasks"):
                return False
            task = member(message, "params")
            return self._bound(message, line, task, self._requests.about_task(None, message["method"], task))
        if self._own_requests and (reply := self._own_requests.pop(id_key(message.get("id")), None)):
            reply.set_result(message)
            return True
        request = self._requests.close(message)
        if request is None:
            return False
        match request.method:
            case "tools/call" | "tasks/result":
                return self._bound(message, line, message, request)
            case "tasks/get":
                return self._bound(message, line, member(message, "result"), request)
            case "resources/read" if self._bound_resources:
                return self._bound(message, line, message, request)
            case "tools/list":
                return self._rewrite_tool_list(message, request)
            case "initialize" | "server/discover" if self._bound_resources:
                return self._announce_tools(message)
        return False

    def _rewrite_tool_list(self, reply: Json, request: Request) -> bool:
        if self._bound_resources and member(reply, "error").get("code") == wire.METHOD_NOT_FOUND:
            reply = wire.result_reply(request.id, {"tools": []}, stateless=request.stateless, cacheable=True)
        page = member(reply, "result")
        if (shown := self._tools.rewrite(page)) is page:
            return False
        self._client.send(wire.serialize(reply | {"result": shown}))
        return True

    def _announce_tools(self, reply: Json) -> bool:
        """Make the client list the read-back tools even if the server has only resources."""
        capabilities = member(reply, "result").get("capabilities")
        if not isinstance(capabilities, dict) or capabilities.get("tools") is not None:
            return False
        capabilities["tools"] = {}
        self._client.send(wire.serialize(reply))
        return True

    def _bound(self, message: Json, line: bytes, holder: Json, request: Request) -> bool:
        """Start to spill the `result` or `error` of `holder`, a part of `message`, if it is over the cap."""
        # No text outgrows the ASCII line that it came in. Most results take this short cut.
        if len(line) <= self._policy.max_inline_bytes and line.isascii():
            return False
        if not self._tools.is_bounded(request.tool):
            return False
        call = ToolCall(
            session_id=self._session,
            tool_name=request.tool,
            call_id=CallId("" if request.id is None else str(id_key(request.id))),
            arguments=request.arguments,
        )
        result_output = ResourceOutput if request.method == "resources/read" else ToolOutput
        outputs: dict[str, Output] = {
            "result": result_output(member(holder, "result")),
            "error": ErrorOutput(member(holder, "error")),
        }
        oversized = {name: output for name, output in outputs.items() if not output.fits(self._policy, call)}
        if oversized:
            self.jobs.start(self._spill(message, line, holder, oversized, call), request.id)
        return bool(oversized)

    async def _spill(
        self, message: Json, line: bytes, holder: Json, outputs: dict[str, Output], call: ToolCall
    ) -> None:
        try:
            for name, output in outputs.items():
                if (bounded := await output.bound(self._policy, call)) is not holder[name]:
                    holder[name] = bounded
                    line = wire.serialize(message)
        except Exception as error:
            warn(f"could not spill the output of {call.tool_name!r}, so it stays inline, whole: {error!r}")
        self._client.send(line)

    async def _route_call(self, request: Json, line: bytes) -> None:
        """Answer a call if the tool proves to be ours, and otherwise send it to the server."""
        meta, params = wire.stateless_meta(request), member(request, "params")
        name = string(params, "name")
        await self._complete_tool_list(meta)
        if not self._tools.may_own(name):
            self._requests.open(request)
            self._server.send(line)
            return
        try:
            result = await self._tools.call(name, params.get("arguments"), session=self._session)
            reply = wire.result_reply(request["id"], result, stateless=bool(meta))
        except Exception as error:
            warn(f"{name} failed: {error!r}")
            reply = wire.error_reply(request["id"], "dsh-spill failed; its log has the cause.")
        self._client.send(wire.serialize(reply))

    async def _complete_tool_list(self, meta: Json | None) -> None:
        """List the server's tools if the client has not."""
        params: Json = {"_meta": meta} if meta else {}
        async with self._listing:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LIST_SECONDS):
                    while not self._tools.complete:
                        page = member(await self._ask("tools/list", params), "result")
                        self._tools.rewrite(page)
                        # A failure has no cursor, and one that leads to itself would never end.
                        if page.get("nextCursor") in (None, params.get("cursor")):
                            break
                        params["cursor"] = page["nextCursor"]
            self._tools.complete = True

    async def _ask(self, method: str, params: Json) -> Json:
        """Send the server a request of our own, and return its reply, which the client never sees."""
        request_id = f"dsh-spill-{secrets.token_hex(8)}"
        reply = self._own_requests[request_id] = Future[Json]()
        # A running future cannot be cancelled, so a late reply is still kept from the client.
        reply.set_running_or_notify_cancel()
        self._server.send(
            wire.serialize({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
        )
        return await asyncio.wrap_future(reply)
