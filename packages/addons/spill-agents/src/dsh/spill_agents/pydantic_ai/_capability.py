"""`SpillCapability`, which hooks into each tool's execution and each request to the model.

It bounds what a tool returns. Results that arrive in other ways are bounded just before the next request, and
old results are then cleared from a copy of the messages.

Under durable execution the hooks run in workflow code, which may do no I/O and is replayed. So all that
touches the store is in a durable operation or a tool. Without a durable engine those are plain calls.
"""

import copy
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from pydantic_ai import FunctionToolset, RunContext, Tool, ToolDefinition
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering, durable_operation
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    ToolCallPart,
    ToolReturn,
    ToolReturnPart,
    ToolSearchReturnPart,
    UserContent,
)
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.tools import ToolAnnotations, ToolDenied

from dsh.spill import SessionId, SpillError
from dsh.spill_agents import ToolDefinition as ReadBackDefinition
from dsh.spill_agents.adapter import Adapter, Authorize, Conversation, tool_call
from dsh.spill_agents.pydantic_ai._shapes import Part, Return, describe, prompt_text
from dsh.spill_policy import SpillPolicy

_READ_BACK = "dsh_spill_read_back"
# A durable tool cannot see the messages, so the size of its turn travels with its arguments.
_BATCH_SIZE = "dsh_spill_batch_size"
# The model settings with which a provider's server holds the conversation.
_SERVER_SETTINGS = ("openai_previous_response_id", "openai_conversation_id", "xai_previous_response_id")


@dataclass
class _Oversized:
    """A result and its call, in a form that a durable engine can serialize."""

    part: ToolReturnPart
    content: str | Sequence[UserContent] | None
    batch_size: int
    task: str = field(repr=False)
    reason: str = field(repr=False)
    arguments: dict[str, Any] | str | None = field(repr=False)


class SpillCapability(AbstractCapability[Any]):
    """Bounds an agent's tool results and adds the read-back tools.

    Args:
        policy: What to spill, and where.
        session_id: Replaces the run's `conversation_id`: a string, or a function of the `RunContext`.
        authorize: Decides whether a session may read an artifact, as in `SpillTools`.
        prefix: The start of the read-back tools' names.
    """

    def __init__(
        self,
        policy: SpillPolicy,
        *,
        session_id: str | Callable[[RunContext[Any]], str | None] | None = None,
        authorize: Authorize | None = None,
        prefix: str = "spill_",
    ) -> None:
        self._adapter = Adapter(policy, session_id=session_id, authorize=authorize, prefix=prefix)
        # Durable engines record these ids and the operations' names, so they must never change.
        self.id = self.id or f"dsh_{prefix}".rstrip("_")
        self._toolset = FunctionToolset(
            [self._tool(tool) for tool in self._adapter.definitions()], id=self.id
        )
        self._bounded: set[str] = set()

    @classmethod
    def get_serialization_name(cls) -> None:
        return None

    def get_ordering(self) -> CapabilityOrdering:
        return CapabilityOrdering(position="outermost")

    def get_toolset(self) -> FunctionToolset[Any]:
        return self._toolset

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        twin = copy.copy(self)
        twin._bounded = set()
        return twin

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: Callable[[dict[str, Any]], Awaitable[Any]],
    ) -> Any:
        turn = _turn(ctx.messages)
        if _is_read_back(tool_def):
            return await handler({**args, _BATCH_SIZE: len(turn) or 1})
        result = await handler(args)
        # A call that the model did not make comes from code, as in code mode.
        from_model = any(call.tool_call_id == made.tool_call_id for made in turn)
        if not from_model or _exempt(tool_def) or isinstance(result, ToolDenied):
            return result
        self._bounded.add(call.tool_call_id)
        whole = result if isinstance(result, ToolReturn) else ToolReturn(result)
        bounded = await self._bound(ctx, ToolReturnPart(call.tool_name, None, call.tool_call_id), whole)
        return result if bounded is whole else bounded

    async def process_history(self, ctx: RunContext[Any], messages: list[ModelMessage]) -> list[ModelMessage]:
        # Errors, deferred results and results that a hook supplies do not pass `wrap_tool_execute`.
        messages = list(messages)
        for index, message in reversed(list(enumerate(messages))):
            if not isinstance(message, ModelRequest):
                break
            parts = [
                await self._bound_part(ctx, part) if isinstance(part, ToolReturnPart) else part
                for part in message.parts
            ]
            if any(new is not old for new, old in zip(parts, message.parts, strict=True)):
                messages[index] = replace(message, parts=parts)
        self._bounded.clear()
        return messages

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        # An edit in `before_model_request` would be stored by a later capability's `process_history`.
        settings = {**(request_context.model.settings or {}), **(request_context.model_settings or {})}
        if not self._adapter.bounds_history(held_by_server=any(map(settings.get, _SERVER_SETTINGS))):
            return request_context
        turns = _results_by_turn(request_context.messages)
        if not turns:
            return request_context
        parts = [part for turn in turns for part in turn]
        cleared = {id(parts[index]): note for index, note in await self._clear(ctx, turns)}
        request_context.messages = [
            replace(message, parts=[cleared.get(id(part), part) for part in message.parts])
            if isinstance(message, ModelRequest) and any(id(part) in cleared for part in message.parts)
            else message
            for message in request_context.messages
        ]
        return request_context

    async def _bound_part(self, ctx: RunContext[Any], part: ToolReturnPart) -> ToolReturnPart:
        done = part.tool_call_id in self._bounded and part.outcome == "success"
        if done or _exempt(ctx.tools.get(part.tool_name)):
            return part
        whole: ToolReturn[Any] = ToolReturn(part.content)
        bounded = await self._bound(ctx, part, whole)
        return part if bounded is whole else replace(part, content=bounded.return_value)

    async def _bound(
        self, ctx: RunContext[Any], part: ToolReturnPart, whole: ToolReturn[Any]
    ) -> ToolReturn[Any]:
        turn = _turn(ctx.messages)
        call = tool_call(None, part.tool_name, part.tool_call_id, len(turn))
        if self._adapter.fits(call, whole, Return(part)):
            return whole
        conversation = Conversation(ctx.messages, describe, prompt_text(ctx.prompt))
        oversized = _Oversized(
            replace(part, content=whole.return_value, metadata=None),
            whole.content,
            len(turn),
            conversation.task(),
            conversation.reason(),
            next((made.args for made in turn if made.tool_call_id == part.tool_call_id), None),
        )
        if (bounded := await self._spill(ctx, oversized)) is None:
            return whole
        return replace(whole, return_value=bounded[0].content, content=bounded[1])

    @durable_operation("spill")
    async def _spill(
        self, ctx: RunContext[Any], oversized: _Oversized
    ) -> tuple[ToolReturnPart, str | Sequence[UserContent] | None] | None:
        """Return the bounded part and content, or `None` if the result stays as it is."""
        part = oversized.part
        call = tool_call(
            self._session(ctx), part.tool_name, part.tool_call_id, oversized.batch_size, oversized.arguments
        )
        whole: ToolReturn[Any] = ToolReturn(part.content, content=oversized.content)
        bounded = await self._adapter.bound(
            replace(call, task=oversized.task or None, reason=oversized.reason or None),
            whole,
            Return(part),
            is_error=part.outcome != "success",
        )
        return None if bounded is whole else (replace(part, content=bounded.return_value), bounded.content)

    @durable_operation("clear")
    async def _clear(
        self, ctx: RunContext[Any], turns: list[list[ToolReturnPart]]
    ) -> list[tuple[int, ToolReturnPart]]:
        """Return the parts that are cleared, each with its place among all the results."""
        session = self._session(ctx)
        results = [
            (tool_call(session, part.tool_name, part.tool_call_id, len(turn)), part)
            for turn in turns
            for part in turn
        ]
        parts = await self._adapter.bound_history(results, Part())
        return [(index, part) for index, part in enumerate(parts) if part is not results[index][1]]

    def _session(self, ctx: RunContext[Any]) -> SessionId | None:
        return self._adapter.session(ctx, ctx.conversation_id)

    def _tool(self, definition: ReadBackDefinition) -> Tool[Any]:
        async def run(ctx: RunContext[Any], /, **arguments: Any) -> str:
            batch_size = arguments.pop(_BATCH_SIZE, 1)
            try:
                return await self._adapter.tools.call(
                    definition.name, arguments, session=self._session(ctx), batch_size=batch_size
                )
            except SpillError as error:
                # `ModelRetry` would end the run at the model's second mistake.
                raise ToolFailed(str(error)) from error

        async def prepare(ctx: RunContext[Any], tool_def: ToolDefinition) -> ToolDefinition | None:
            return tool_def if self._adapter.readable else None

        tool: Tool[Any] = Tool.from_schema(
            run, definition.name, definition.description, dict(definition.parameters), takes_ctx=True
        )
        tool.prepare = prepare
        tool.metadata = {_READ_BACK: True}
        # Code mode hides a tool from the model unless it is model-facing.
        tool.annotations = ToolAnnotations(model_facing=True, read_only=True)
        return tool


def _turn(messages: Sequence[ModelMessage]) -> list[ToolCallPart]:
    return next((m.tool_calls for m in reversed(messages) if isinstance(m, ModelResponse)), [])


def _results_by_turn(messages: Sequence[ModelMessage]) -> list[list[ToolReturnPart]]:
    turns: list[list[ToolReturnPart]] = [[]]
    for message in messages:
        if isinstance(message, ModelResponse):
            turns.append([])
        else:
            # A subclass, such as a tool search's result, has typed content that the framework reads.
            turns[-1] += [part for part in message.parts if type(part) is ToolReturnPart]
    return [turn for turn in turns if turn]


def _is_read_back(tool: ToolDefinition) -> bool:
    return _READ_BACK in (tool.metadata or {})


def _exempt(tool: ToolDefinition | None) -> bool:
    if tool is None:
        return False
    # The framework reads a tool search's result from the history, to learn which tools were found.
    return _is_read_back(tool) or tool.tool_kind == ToolSearchReturnPart.tool_kind
