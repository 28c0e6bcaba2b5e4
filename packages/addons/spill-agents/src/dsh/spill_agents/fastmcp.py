"""The middleware for the author of a FastMCP server. It needs the `fastmcp` extra.

It writes each result as the JSON that a client would get, and applies the rules of
`dsh.spill_agents.mcp` to that. The read-back tools are injected, so other middleware sees their calls.
"""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

from dsh.spill import CallId, SessionId, SpillError
from dsh.spill_agents import ToolDefinition
from dsh.spill_agents.adapter import Adapter, Authorize
from dsh.spill_agents.mcp import ToolOutput, is_for_model
from dsh.spill_policy import SpillPolicy, ToolCall

try:
    from fastmcp import Context
    from fastmcp.exceptions import FastMCPError, ToolError
    from fastmcp.server.dependencies import get_context
    from fastmcp.server.middleware import CallNext, MiddlewareContext
    from fastmcp.server.middleware.tool_injection import ToolInjectionMiddleware
    from fastmcp.server.providers import Provider
    from fastmcp.server.providers.addressing import parse_hashed_backend_name
    from fastmcp.server.sessions import current_principal
    from fastmcp.tools import Tool, ToolResult
    from mcp_types import CallToolRequestParams, CallToolResult, ListToolsRequest, ToolAnnotations
    from pydantic_core import to_jsonable_python
except ImportError as error:
    raise ImportError(f"this middleware needs the extra dsh-spill-agents[fastmcp]: {error}") from error

__all__ = ["SpillMiddleware"]

# The request that is being answered, while its tool runs. A call under the same request comes from code.
_answering: ContextVar[object] = ContextVar("dsh_spill_answering", default=None)


class SpillMiddleware(ToolInjectionMiddleware):
    """Bounds the tool results that a server sends to its clients, and adds the read-back tools.

    Add it before other middleware, so that it bounds what they return.

    Args:
        policy: What to spill, and where.
        session_id: Names the owner of a caller's artifacts: a string, or a function of FastMCP's `Context`.
            The default is the authenticated user, or else the MCP session.
        authorize: Decides whether a session may read an artifact, as in `SpillTools`. By default, any
            client that has a locator may read it.
        prefix: The start of the read-back tools' names.
    """

    def __init__(
        self,
        policy: SpillPolicy,
        *,
        session_id: str | Callable[[Context], str | None] | None = None,
        authorize: Authorize | None = None,
        prefix: str = "spill_",
    ) -> None:
        self._adapter = Adapter(policy, session_id=session_id, authorize=authorize, prefix=prefix)
        self._read_back = {tool.name: self._make_tool(tool) for tool in self._adapter.definitions()}
        super().__init__([])

    @property
    def injected_tools(self) -> Sequence[Tool]:
        return list(self._read_back.values()) if self._adapter.readable else []

    def get_injected_tool(self, name: str) -> Tool | None:
        return self._read_back.get(name) if self._adapter.readable else None

    async def on_list_tools(
        self,
        context: MiddlewareContext[ListToolsRequest],
        call_next: CallNext[ListToolsRequest, Sequence[Tool]],
    ) -> Sequence[Tool]:
        await self._give_way(get_context())
        # A client rejects a result that breaks the schema, as one without its structured value does.
        return [
            tool.model_copy(update={"output_schema": None})
            if is_for_model(tool.meta) and tool.name not in self._adapter.policy.skip_tools
            else tool
            for tool in await call_next(context)
        ]

    async def on_call_tool(
        self,
        context: MiddlewareContext[CallToolRequestParams],
        call_next: CallNext[CallToolRequestParams, ToolResult],
    ) -> ToolResult:
        ctx, name = get_context(), context.message.name
        if name in self._read_back:
            await self._give_way(ctx)
        request = ctx.request_context
        if request is None or request is _answering.get() or name in self._read_back:
            return await call_next(context)
        policy = self._adapter.policy
        call = ToolCall(
            session_id=self._session(ctx),
            tool_name=name,
            call_id=CallId(ctx.request_id),
            arguments=context.message.arguments,
        )
        token = _answering.set(request)
        try:
            result = await call_next(context)
        except FastMCPError as error:
            # FastMCP sends the message of such an error as the result.
            if policy.fits(call, str(error)) or not await _is_for_model(ctx, name):
                raise
            raise ToolError(await policy.bound_text(call, str(error))) from error
        finally:
            _answering.reset(token)
        # An extension may answer with something else, such as a task's handle.
        return await self._bound(ctx, call, result) if isinstance(result, ToolResult) else result

    async def _bound(self, ctx: Context, call: ToolCall, result: ToolResult) -> ToolResult:
        parts = {"content": result.content, "structuredContent": result.structured_content}
        original = to_jsonable_python(parts, by_alias=True, exclude_none=True)
        output = ToolOutput(original)
        if output.fits(self._adapter.policy, call) or not await _is_for_model(ctx, call.tool_name):
            return result
        bounded = await output.bound(self._adapter.policy, call)
        if bounded is original:
            return result
        content = CallToolResult.model_validate({"content": bounded["content"]}).content
        structured = result.structured_content if "structuredContent" in bounded else None
        return result.model_copy(update={"content": content, "structured_content": structured})

    def _session(self, ctx: Context) -> SessionId | None:
        # The stateless protocol makes each request a session. On stdio, all are one client's.
        has_session = ctx.request_context is not None and ctx.transport != "stdio"
        return self._adapter.session(ctx, current_principal() or (ctx.session_id if has_session else None))

    async def _give_way(self, ctx: Context) -> None:
        """Withdraw any read-back tool whose name the server uses, since an injected tool would hide it."""
        taken = []
        for name, ours in self._read_back.items():
            # The base class's lookup covers mounted servers, and leaves out what we inject.
            theirs = await Provider.get_tool(ctx.fastmcp, name)
            # A mounted server's own read-back tools stay hidden, or calls would bypass our `authorize`.
            if theirs and theirs.description != ours.description:
                taken.append(name)
        if taken:
            free = {tool.name for tool in self._adapter.definitions(taken)}
            self._read_back = {name: tool for name, tool in self._read_back.items() if name in free}

    def _make_tool(self, definition: ToolDefinition) -> Tool:
        adapter, session = self._adapter, self._session

        class ReadBackTool(Tool):
            async def run(self, arguments: dict[str, Any]) -> ToolResult:
                try:
                    return ToolResult(
                        await adapter.tools.call(self.name, arguments, session=session(get_context()))
                    )
                except SpillError as error:
                    return ToolResult(str(error), is_error=True)

        return ReadBackTool(
            name=definition.name,
            description=definition.description,
            parameters=definition.parameters,
            annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False),
        )


async def _is_for_model(ctx: Context, name: str) -> bool:
    if tool := await ctx.fastmcp.get_tool(name):
        return is_for_model(tool.meta)
    # A FastMCP app calls its own tools by hashed names, which no model is shown.
    return parse_hashed_backend_name(name) is None
