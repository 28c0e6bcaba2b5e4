"""`SpillMiddleware`, which wraps each tool call and each request to the model.

Around a tool call, it bounds the messages that the tool adds. Around a request, it offers the read-back tools
and clears old results from a copy of the messages, so the graph's state keeps them.
"""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields
from typing import Any, Self

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.tools import BaseTool, ToolException
from langgraph.config import get_config

from dsh.spill import SessionId, SpillError
from dsh.spill_agents import SpillTools
from dsh.spill_agents.adapter import (
    Adapter,
    Authorize,
    Conversation,
    Message,
    tool_call,
)
from dsh.spill_agents.langchain._shapes import AddedMessages, OneMessage, Result
from dsh.spill_policy import SpillPolicy, ToolCall

# Carries a call's session and batch size to a read-back tool, past any middleware on the way.
_caller: ContextVar[tuple[SessionId | None, int]] = ContextVar("dsh_spill_caller", default=(None, 1))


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
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Result]
    ) -> Result:
        if isinstance(request.tool, _ReadBackTool):
            with self._as_caller(request):
                return handler(request)
        result = handler(request)
        if _ends_the_run(request):
            return result
        return self._adapter.bound_sync(self._call(request), result, **_details(request, result))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Result]]
    ) -> Result:
        if isinstance(request.tool, _ReadBackTool):
            with self._as_caller(request):
                return await handler(request)
        result = await handler(request)
        if _ends_the_run(request):
            return result
        return await self._adapter.bound(self._call(request), result, **_details(request, result))

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        if results := self._results(request):
            request = _with_results(request, self._adapter.bound_history_sync(results, OneMessage()))
        return handler(self._offer(request))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        if results := self._results(request):
            request = _with_results(request, await self._adapter.bound_history(results, OneMessage()))
        return await handler(self._offer(request))

    def _offer(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        others = [tool for tool in request.tools if not isinstance(tool, _ReadBackTool)]
        if not self._adapter.readable:
            return request.override(tools=others)
        taken = {tool.name for tool in others if isinstance(tool, BaseTool)}
        if any(tool.name in taken for tool in self.tools):
            self._adapter.definitions(taken)  # It warns of the clash.
        if any(map(_has_notice, request.messages)):
            return _RequestWithTools.of(request, [tool for tool in self.tools if tool.name not in taken])
        return request

    def _results(self, request: ModelRequest[Any]) -> list[tuple[ToolCall, BaseMessage]]:
        """Return the request's tool results, or none if its history is not to be bounded."""
        if not self._adapter.bounds_history(held_by_server=_held_by_server(request)):
            return []
        session = self._session(_tool_runtime(request))
        results: list[tuple[ToolCall, BaseMessage]] = []
        for asked, turn in _results_by_turn(request.messages):
            names = {call["id"]: call["name"] for call in asked.tool_calls} if asked else {}
            for message in turn:
                name = message.name or names.get(message.tool_call_id) or "tool"
                results.append((tool_call(session, name, message.tool_call_id, len(turn)), message))
        return results

    def _session(self, runtime: ToolRuntime[Any, Any]) -> SessionId | None:
        return self._adapter.session(runtime, runtime.config.get("configurable", {}).get("thread_id"))

    def _call(self, request: ToolCallRequest) -> ToolCall:
        call, session = request.tool_call, self._session(request.runtime)
        return tool_call(session, call["name"], call["id"], len(_turn(request)), call["args"])

    @contextmanager
    def _as_caller(self, request: ToolCallRequest) -> Iterator[None]:
        call = self._call(request)
        token = _caller.set((call.session_id, call.batch_size))
        try:
            yield
        finally:
            _caller.reset(token)


class _ReadBackTool(BaseTool):
    spill_tools: SpillTools

    def _run(self, /, **arguments: Any) -> str:
        session, batch_size = _caller.get()
        try:
            return self.spill_tools.call_sync(self.name, arguments, session=session, batch_size=batch_size)
        except SpillError as error:
            raise ToolException(str(error)) from error

    async def _arun(self, /, **arguments: Any) -> str:
        session, batch_size = _caller.get()
        try:
            return await self.spill_tools.call(self.name, arguments, session=session, batch_size=batch_size)
        except SpillError as error:
            raise ToolException(str(error)) from error


class _RequestWithTools(ModelRequest[Any]):
    """A request that keeps the tools that its notices name, when other middleware narrows the tool list."""

    _kept: Sequence[BaseTool] = ()

    @classmethod
    def of(cls, request: ModelRequest[Any], kept: Sequence[BaseTool]) -> Self:
        values = {field.name: getattr(request, field.name) for field in fields(request)}
        # An empty list is how middleware makes the model give its final answer.
        if request.tools:
            names = set(map(_name, request.tools))
            values["tools"] = [*request.tools, *(tool for tool in kept if tool.name not in names)]
        twin = cls(**values)
        object.__setattr__(twin, "_kept", kept)
        return twin

    def override(self, **overrides: Any) -> ModelRequest[Any]:
        return self.of(super().override(**overrides), self._kept)


def _name(tool: BaseTool | dict[str, Any]) -> object:
    return tool.name if isinstance(tool, BaseTool) else tool.get("function", tool).get("name")


def _has_notice(message: BaseMessage) -> bool:
    return isinstance(message, ToolMessage) and any("[dsh-spill:" in t for t in OneMessage().as_sent(message))


def _results_by_turn(messages: Sequence[BaseMessage]) -> list[tuple[AIMessage | None, list[ToolMessage]]]:
    """Return each of the model's messages with the results that follow it. Their ids may repeat."""
    turns: list[tuple[AIMessage | None, list[ToolMessage]]] = [(None, [])]
    for message in messages:
        if isinstance(message, AIMessage):
            turns.append((message, []))
        elif isinstance(message, ToolMessage):
            turns[-1][1].append(message)
    return turns


def _with_results(request: ModelRequest[Any], results: Sequence[Any]) -> ModelRequest[Any]:
    pending = iter(results)
    return request.override(
        messages=[next(pending) if isinstance(m, ToolMessage) else m for m in request.messages]
    )


def _held_by_server(request: ModelRequest[Any]) -> bool:
    settings = {**(getattr(request.model, "model_kwargs", None) or {}), **request.model_settings}
    chained = getattr(request.model, "use_previous_response_id", False)
    return bool(chained or settings.get("previous_response_id") or settings.get("conversation"))


def _tool_runtime(request: ModelRequest[Any]) -> ToolRuntime[Any, Any]:
    """Return what a `session_id` function expects, at a time when no tool is running."""
    runtime = request.runtime
    return ToolRuntime(
        state=request.state,
        context=runtime.context,
        config=get_config(),
        stream_writer=runtime.stream_writer,
        tool_call_id=None,
        store=runtime.store,
        execution_info=runtime.execution_info,
        server_info=runtime.server_info,
    )


def _details(request: ToolCallRequest, result: Result) -> dict[str, Any]:
    """Return the keywords that `bound` and `bound_sync` share."""

    def describe(message: BaseMessage) -> Message | None:
        if isinstance(message, ToolMessage):
            # A `return_direct` result or a structured response ends a run, as the model's answer does.
            ordinary = any(
                tool.name == message.name and not tool.return_direct for tool in request.runtime.tools
            )
            return Message("tool" if ordinary else "model")
        if isinstance(message, AIMessage):
            return Message("model", message.text)
        # LangChain's middleware marks what it writes, such as a summary, with `lc_source`.
        if isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs:
            return Message("user", message.text)
        return None

    return {
        "shape": AddedMessages(request.tool_call["id"], _history(request)),
        "is_error": isinstance(result, ToolMessage) and result.status == "error",
        "conversation": Conversation(_history(request), describe),
    }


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
