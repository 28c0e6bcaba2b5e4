"""The adapter for LangChain's `create_agent`. It needs the `langchain` extra.

A middleware wraps each tool call, and bounds the messages that the tool adds to the conversation.
"""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, TypeAlias

from dsh.spill import SessionId, SpillError
from dsh.spill_agents import SpillTools
from dsh.spill_agents.adapter import Adapter, Authorize, Channels, Shape, Text, tool_call
from dsh.spill_policy import SpillPolicy, ToolCall

try:
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
    from langchain.tools import ToolRuntime
    from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage, convert_to_messages
    from langchain_core.tools import BaseTool, ToolException
    from langgraph.types import Command
except ImportError as error:
    raise ImportError(f"install dsh-spill-agents[langchain]: {error}", name=error.name) from error

__all__ = ["SpillMiddleware"]

_Result: TypeAlias = ToolMessage | Command[Any]

# Carries the session from the middleware to a read-back tool, past any middleware between them.
_session: ContextVar[SessionId | None] = ContextVar("dsh_spill_session", default=None)


class SpillMiddleware(AgentMiddleware[Any, Any]):
    """Bounds an agent's tool results and adds the read-back tools.

    List it first, so that it sees what the other middleware lets through.

    Args:
        policy: What to spill, and where.
        session_id: Replaces the run's `thread_id`: a string, or a function of the `ToolRuntime`.
        authorize: Decides whether a session may read an artifact, as in `SpillTools`.
        prefix: The start of the read-back tools' names.
    """

    def __init__(
        self,
        policy: SpillPolicy,
        *,
        session_id: str | Callable[[ToolRuntime[Any, Any]], str | None] | None = None,
        authorize: Authorize | None = None,
        prefix: str = "spill_",
    ) -> None:
        self._adapter = Adapter(policy, session_id=session_id, authorize=authorize, prefix=prefix)
        self.tools = [
            _ReadBackTool(
                name=tool.name,
                description=tool.description,
                args_schema=dict(tool.parameters),
                handle_tool_error=True,
                spill_tools=self._adapter.tools,
            )
            for tool in self._adapter.definitions()
        ]

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Result]
    ) -> _Result:
        if isinstance(request.tool, _ReadBackTool):
            with self._in_session(request):
                return handler(request)
        result = handler(request)
        if _ends_the_run(request):
            return result
        shape = _Messages(request)
        return self._adapter.bound_sync(self._call(request), result, shape, is_error=_failed(result))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        if isinstance(request.tool, _ReadBackTool):
            with self._in_session(request):
                return await handler(request)
        result = await handler(request)
        if _ends_the_run(request):
            return result
        shape = _Messages(request)
        return await self._adapter.bound(self._call(request), result, shape, is_error=_failed(result))

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(self._offer(request))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        return await handler(self._offer(request))

    def _offer(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        others = [tool for tool in request.tools if not isinstance(tool, _ReadBackTool)]
        if not self._adapter.readable:
            return request.override(tools=others)
        taken = {tool.name for tool in others if isinstance(tool, BaseTool)}
        if any(tool.name in taken for tool in self.tools):
            self._adapter.definitions(taken)  # It warns of the clash.
        return request

    def _call(self, request: ToolCallRequest) -> ToolCall:
        thread_id = request.runtime.config.get("configurable", {}).get("thread_id")
        session = self._adapter.session(request.runtime, thread_id)
        return tool_call(session, request.tool_call["name"], request.tool_call["id"], len(_turn(request)))

    @contextmanager
    def _in_session(self, request: ToolCallRequest) -> Iterator[None]:
        token = _session.set(self._call(request).session_id)
        try:
            yield
        finally:
            _session.reset(token)


class _ReadBackTool(BaseTool):
    spill_tools: SpillTools

    def _run(self, /, **arguments: Any) -> str:
        try:
            return self.spill_tools.call_sync(self.name, arguments, session=_session.get())
        except SpillError as error:
            raise ToolException(str(error)) from error

    async def _arun(self, /, **arguments: Any) -> str:
        try:
            return await self.spill_tools.call(self.name, arguments, session=_session.get())
        except SpillError as error:
            raise ToolException(str(error)) from error


def _history(request: ToolCallRequest) -> Sequence[BaseMessage]:
    messages: Sequence[BaseMessage] = request.state.get("messages", ())
    return messages


def _turn(request: ToolCallRequest) -> list[str]:
    """Return the name of each tool that the model called in this turn."""
    last = next((m for m in reversed(_history(request)) if isinstance(m, AIMessage)), None)
    return [call["name"] for call in last.tool_calls] if last else []


def _ends_the_run(request: ToolCallRequest) -> bool:
    # A `return_direct` result ends the run only if every call in the turn is `return_direct`.
    direct = {tool.name: tool.return_direct for tool in request.runtime.tools}
    name = request.tool_call["name"]
    return direct.get(name, False) and all(direct.get(other, True) for other in _turn(request))


def _failed(result: _Result) -> bool:
    return isinstance(result, ToolMessage) and result.status == "error"


class _Messages(Shape[_Result]):
    """A `ToolMessage`, a `Command` or a list of them. Each message that the tool adds is a channel."""

    def __init__(self, request: ToolCallRequest) -> None:
        self._request = request

    def split(self, output: _Result) -> Channels:
        channels = {}

        def note(channel: str, message: BaseMessage) -> BaseMessage:
            content = message.content
            channels[channel] = [_part(b) for b in ([content] if isinstance(content, str) else content)]
            return message

        self._map(output, note)
        return channels

    def join(self, output: _Result, channels: Channels) -> _Result:
        def fill(channel: str, message: BaseMessage) -> BaseMessage | None:
            blocks = list(channels[channel])
            if not blocks and isinstance(message, HumanMessage):
                return None  # Its text was saved with another's, and providers refuse an empty message.
            content = "".join(blocks) if isinstance(message.content, str) else blocks
            return message.model_copy(update={"content": content})

        return self._map(output, fill)

    def _map(self, output: _Result, change: Callable[[str, BaseMessage], BaseMessage | None]) -> _Result:
        count = 0

        def visit(item: Any) -> Any:
            nonlocal count
            if isinstance(item, list):
                return [kept for kept in map(visit, item) if kept is not None]
            if isinstance(item, Command) and isinstance(item.update, dict) and "messages" in item.update:
                added = item.update["messages"]
                messages = convert_to_messages(added if isinstance(added, list | tuple) else [added])
                return replace(item, update={**item.update, "messages": visit(messages)})
            if not self._is_output(item):
                return item
            count += 1
            return change("result" if count == 1 else f"result-{count}", item)

        changed: _Result = visit(output)
        return changed

    def _is_output(self, item: object) -> bool:
        # A handoff's `Command` carries the whole conversation, which is not the tool's output.
        if isinstance(item, ToolMessage):
            return item.tool_call_id == self._request.tool_call["id"]
        if isinstance(item, HumanMessage):
            return item.id is None or all(item.id != message.id for message in _history(self._request))
        return False


# Where LangChain's blocks, and the providers' own, hold or point to an image, a sound or a file.
_MEDIA_KEYS = frozenset(
    [
        "base64",
        "data",
        "document",
        "file",
        "file_data",
        "file_id",
        "file_uri",
        "file_url",
        "image",
        "image_url",
        "input_audio",
        "source",
        "source_type",
        "url",
        "video",
    ]
)


def _part(block: str | dict[str, Any]) -> object:
    def text_block(text: str) -> dict[str, str]:
        return {"type": "text", "text": text}

    match block:
        case str():
            return Text(block)
        case {"type": "text" | "text-plain", "text": str(text)}:
            return Text(text, lambda new: {**block, "text": new})
        case {"type": "custom_tool_call_output", "output": str(text)}:
            return Text(text, lambda new: {**block, "output": new})
        case {"type": "document", "source": {"type": "text", "data": str(text)}}:
            return Text(text, lambda new: {**block, "source": {**block["source"], "data": new}})
        case {"type": "json", "json": value}:
            return Text.from_json(value, text_block)
        case {"type": "tool_reference"} | {"cachePoint": _}:
            return block
    if block.get("type") not in ("json", "search_result", "text") and not _MEDIA_KEYS.isdisjoint(block):
        return block
    # LangChain takes any record whose `type` is "file", "image" or "text" for a block, as in a file listing.
    return Text.from_json(block, text_block)
