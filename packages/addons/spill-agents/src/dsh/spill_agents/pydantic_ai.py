"""The adapter for Pydantic AI. It needs the `pydantic-ai` extra.

A capability wraps each tool's execution and bounds what it returns. Results that arrive in other ways are
bounded just before the next request to the model.
"""

import copy
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any, Self

from dsh.spill import SpillError
from dsh.spill_agents import ToolDefinition as ReadBackDefinition
from dsh.spill_agents.adapter import Adapter, Authorize, Channels, Shape, Text, tool_call
from dsh.spill_policy import SpillPolicy, ToolCall

try:
    from pydantic_ai import FunctionToolset, RunContext, Tool, ToolDefinition
    from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
    from pydantic_ai.exceptions import ToolFailed
    from pydantic_ai.messages import (
        ModelMessage,
        ModelRequest,
        ModelResponse,
        TextContent,
        ToolCallPart,
        ToolReturn,
        ToolReturnPart,
        ToolSearchReturnPart,
        is_multi_modal_content,
    )
    from pydantic_ai.tools import ToolDenied
    from pydantic_core import PydanticSerializationError
except ImportError as error:
    raise ImportError(f"install dsh-spill-agents[pydantic-ai]: {error}", name=error.name) from error

__all__ = ["SpillCapability"]

_READ_BACK = "dsh_spill_read_back"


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
        self._toolset = FunctionToolset([self._tool(tool) for tool in self._adapter.definitions()])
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
        result = await handler(args)
        # A call that the model did not make comes from code, as in code mode.
        from_model = any(call.tool_call_id == made.tool_call_id for made in _turn(ctx.messages))
        if not from_model or _exempt(tool_def) or isinstance(result, ToolDenied):
            return result
        self._bounded.add(call.tool_call_id)
        whole = result if isinstance(result, ToolReturn) else ToolReturn(result)
        part = ToolReturnPart(call.tool_name, None, call.tool_call_id)
        bounded = await self._adapter.bound(self._call(ctx, part), whole, _Return(part))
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

    async def _bound_part(self, ctx: RunContext[Any], part: ToolReturnPart) -> ToolReturnPart:
        done = part.tool_call_id in self._bounded and part.outcome == "success"
        if done or _exempt(ctx.tools.get(part.tool_name)):
            return part
        whole: ToolReturn[Any] = ToolReturn(part.content)
        bounded = await self._adapter.bound(
            self._call(ctx, part), whole, _Return(part), is_error=part.outcome != "success"
        )
        return part if bounded is whole else replace(part, content=bounded.return_value)

    def _call(self, ctx: RunContext[Any], part: ToolReturnPart) -> ToolCall:
        session = self._adapter.session(ctx, ctx.conversation_id)
        return tool_call(session, part.tool_name, part.tool_call_id, len(_turn(ctx.messages)))

    def _tool(self, definition: ReadBackDefinition) -> Tool[Any]:
        async def run(ctx: RunContext[Any], /, **arguments: Any) -> str:
            session = self._adapter.session(ctx, ctx.conversation_id)
            try:
                return await self._adapter.tools.call(definition.name, arguments, session=session)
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
        return tool


def _turn(messages: Sequence[ModelMessage]) -> list[ToolCallPart]:
    return next((m.tool_calls for m in reversed(messages) if isinstance(m, ModelResponse)), [])


def _exempt(tool: ToolDefinition | None) -> bool:
    if tool is None:
        return False
    # The framework reads a tool search's result from the history, to learn which tools were found.
    return _READ_BACK in (tool.metadata or {}) or tool.tool_kind == ToolSearchReturnPart.tool_kind


class _Return(Shape[ToolReturn[Any]]):
    """A tool's return value and its extra `content`. `part` is the message part that will carry the value."""

    def __init__(self, part: ToolReturnPart) -> None:
        self._part = part

    def split(self, output: ToolReturn[Any]) -> Channels:
        part = replace(self._part, content=output.return_value)
        items = part.content_items() if part.files else [part.content]
        return {
            "result": [item if is_multi_modal_content(item) else self._value(item) for item in items],
            "content": _content(output),
        }

    def join(self, output: ToolReturn[Any], channels: Channels) -> ToolReturn[Any]:
        blocks = list(channels["result"])
        value = blocks if any(map(is_multi_modal_content, blocks)) else blocks[0]
        content = "".join(channels["content"]) if isinstance(output.content, str) else channels["content"]
        return replace(output, return_value=value, content=content or None)

    def as_sent(self, output: ToolReturn[Any]) -> list[str]:
        # Measure the longest form that any provider sends: some quote an error, or text beside files.
        part = replace(self._part, content=output.return_value)
        try:
            value = part.model_response_str_and_user_content()[0]
        except PydanticSerializationError:
            return super().as_sent(output)
        return [value, *(block.text for block in _content(output) if isinstance(block, Text))]

    def _value(self, value: Any) -> Text:
        if isinstance(value, str):
            return Text(value)
        try:
            text = ToolReturnPart(self._part.tool_name, value).model_response_str()
        except PydanticSerializationError:  # Such as a lone surrogate.
            text = Text.from_json(value).text
        return Text(text, lambda new: value if new == text else new, is_json=True)


def _content(output: ToolReturn[Any]) -> list[object]:
    def block(item: object) -> object:
        if isinstance(item, TextContent):
            return Text(item.content, lambda new: TextContent(new, metadata=item.metadata))
        return Text(item) if isinstance(item, str) else item

    content = output.content or []
    return [block(item) for item in ([content] if isinstance(content, str) else content)]
