"""The adapter for Google's Agent Development Kit. It needs the `adk` extra.

A plugin bounds the function responses in each event before the session stores it. That is after the agent's
own tool callbacks, which ADK would skip if a plugin replaced the result in `after_tool_callback`. Before each
request to the model, the plugin adds the read-back tools and clears old results.
"""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from dsh.spill import SessionId, SpillError
from dsh.spill_agents import ToolDefinition
from dsh.spill_agents.adapter import (
    Adapter,
    Authorize,
    Channels,
    Conversation,
    Message,
    Shape,
    Text,
    tool_call,
)
from dsh.spill_policy import SpillPolicy

try:
    from google.adk.agents import InvocationContext
    from google.adk.agents.callback_context import CallbackContext
    from google.adk.agents.readonly_context import ReadonlyContext
    from google.adk.events import Event
    from google.adk.models.llm_request import LlmRequest
    from google.adk.plugins import BasePlugin
    from google.adk.tools.base_tool import BaseTool
    from google.adk.tools.tool_context import ToolContext
    from google.genai.types import Content, FunctionCall, FunctionDeclaration, FunctionResponse, Part
    from pydantic_core import to_jsonable_python
except ImportError as error:
    raise ImportError(f"install dsh-spill-agents[adk]: {error}", name=error.name) from error

__all__ = ["SpillPlugin"]

# ADK reads these responses itself: a run's structured answer, and its requests for input or approval.
_FOR_ADK = ("set_model_response", "adk_request_")
_ENCODER = json.JSONEncoder(
    ensure_ascii=False, default=partial(to_jsonable_python, fallback=str, bytes_mode="base64")
)


class SpillPlugin(BasePlugin):
    """Bounds the tool results of an app's agents, and adds the read-back tools.

    Args:
        policy: What to spill, and where.
        session_id: Replaces the id of the ADK session: a string, or a function of the `ReadonlyContext`.
        authorize: Decides whether a session may read an artifact, as in `SpillTools`.
        prefix: The start of the read-back tools' names.
    """

    def __init__(
        self,
        policy: SpillPolicy,
        *,
        session_id: str | Callable[[ReadonlyContext], str | None] | None = None,
        authorize: Authorize | None = None,
        prefix: str = "spill_",
    ) -> None:
        super().__init__("dsh-spill")
        self._adapter = Adapter(policy, session_id=session_id, authorize=authorize, prefix=prefix)

    async def on_event_callback(self, *, invocation_context: InvocationContext, event: Event) -> None:
        # The event is changed in place, since returning one would stop later plugins from seeing it.
        if event.content and event.get_function_responses():
            context = ReadonlyContext(invocation_context)
            event.content = await self._bound(context, event.content, final=event.is_final_response())

    async def on_user_message_callback(
        self, *, invocation_context: InvocationContext, user_message: Content
    ) -> Content | None:
        # The result of a long-running tool arrives as a user message.
        bounded = await self._bound(ReadonlyContext(invocation_context), user_message, final=False)
        return None if bounded is user_message else bounded

    async def before_model_callback(
        self, *, callback_context: CallbackContext, llm_request: LlmRequest
    ) -> None:
        if self._adapter.readable:
            definitions = self._adapter.definitions(llm_request.tools_dict)
            llm_request.append_tools([_ReadBackTool(self._adapter, tool) for tool in definitions])
        if not self._adapter.bounds_history(held_by_server=bool(llm_request.previous_interaction_id)):
            return
        session = _session(self._adapter, callback_context)
        parts, results = [], []
        for content in llm_request.contents:
            turn = [(part, part.function_response) for part in _parts(content) if part.function_response]
            for part, response in turn:
                parts.append(part)
                results.append(
                    (tool_call(session, response.name or "tool", response.id, len(turn)), response)
                )
        # ADK copies each part for the request, so that its fields can be set. The responses are shared.
        for part, response in zip(
            parts, await self._adapter.bound_history(results, _Response()), strict=True
        ):
            part.function_response = response

    async def _bound(self, context: ReadonlyContext, content: Content, *, final: bool) -> Content:
        responses = _responses(content)
        for index, response in enumerate(responses):
            name, value = response.name or "tool", response.response or {}
            if isinstance(answer := value.get("result"), _Answer):
                responses[index] = response.model_copy(update={"response": {"result": str(answer)}})
            elif not final and not name.startswith(_FOR_ADK):
                events, calls = _turn(context, response.id)
                arguments = next((made.args for made in calls if made.id == response.id), None)
                call = tool_call(_session(self._adapter, context), name, response.id, len(calls), arguments)
                responses[index] = await self._adapter.bound(
                    call,
                    response,
                    _Response(),
                    is_error=_failed(value),
                    conversation=Conversation(events, _describe, _text(context.user_content)),
                )
        return _with_responses(content, responses)


class _Answer(str):
    """Marks a read-back answer on its way to the event. The name cannot: an agent's own tool may share it."""


class _ReadBackTool(BaseTool):
    def __init__(self, adapter: Adapter[ReadonlyContext], definition: ToolDefinition) -> None:
        super().__init__(name=definition.name, description=definition.description)
        self._adapter, self._parameters = adapter, definition.parameters

    def _get_declaration(self) -> FunctionDeclaration:
        return FunctionDeclaration(
            name=self.name, description=self.description, parameters_json_schema=self._parameters
        )

    async def run_async(self, *, args: dict[str, Any], tool_context: ToolContext) -> dict[str, str]:
        _, calls = _turn(tool_context, tool_context.function_call_id)
        session = _session(self._adapter, tool_context)
        try:
            text = await self._adapter.tools.call(
                self.name, args, session=session, batch_size=len(calls) or 1
            )
        except SpillError as error:
            return {"error": str(error)}
        return {"result": _Answer(text)}


def _session(adapter: Adapter[ReadonlyContext], context: ReadonlyContext) -> SessionId | None:
    return adapter.session(context, context.session.id)


def _turn(context: ReadonlyContext, call_id: str | None) -> tuple[Sequence[Event], list[FunctionCall]]:
    """Return the events up to the turn that made a call, and all the calls of that turn."""
    events = context.session.events
    # Agents that run in parallel add to one list, so that turn need not be the last.
    for index in reversed(range(len(events))):
        calls = events[index].get_function_calls()
        if any(call.id == call_id for call in calls):
            return (events if index + 1 == len(events) else events[: index + 1]), calls
    return events, []


def _describe(event: Event) -> Message | None:
    if event.get_function_responses():
        return Message("tool")
    if event.content is None:
        return None
    if event.author == "user":
        return Message("user", _text(event.content))
    return Message("model", _text(event.content)) if event.content.role == "model" else None


def _text(content: Content | None) -> str:
    return "\n".join(part.text for part in _parts(content) if part.text and not part.thought)


def _parts(content: Content | None) -> list[Part]:
    return (content and content.parts) or []


def _responses(content: Content) -> list[FunctionResponse]:
    return [part.function_response for part in _parts(content) if part.function_response]


def _with_responses(content: Content, responses: Sequence[FunctionResponse]) -> Content:
    """Return `content` itself if these are its responses, or else a copy that holds them."""
    if all(new is old for new, old in zip(responses, _responses(content), strict=True)):
        return content
    pending = iter(responses)
    parts = [
        part.model_copy(update={"function_response": next(pending)}) if part.function_response else part
        for part in _parts(content)
    ]
    return content.model_copy(update={"parts": parts})


def _failed(value: dict[str, Any]) -> bool:
    # ADK has no error flag. These are the keys that it, its MCP tools and its examples use.
    return bool(value.get("error") or value.get("isError")) or value.get("status") == "error"


def _json(value: object) -> Text:
    return Text(_ENCODER.encode(value), is_json=True)


class _Response(Shape[FunctionResponse]):
    """A function response, whose value is always a dict. Its media are in `parts`, and stay there."""

    def split(self, output: FunctionResponse) -> Channels:
        value = output.response or {}
        match value:
            case {"result": inner, **rest} | {"error": inner, **rest} if not rest:
                return {"result": [Text(inner) if isinstance(inner, str) else _json(inner)]}
            case {"content": [{"type": "text", "text": str(text)}], **rest} if _adds_nothing(rest, text):
                return {"result": [Text(text)]}
        return {"result": [_json(value)]}

    def join(self, output: FunctionResponse, channels: Channels) -> FunctionResponse:
        key = "error" if _failed(output.response or {}) else "result"
        return output.model_copy(update={"response": {key: channels["result"][0]}})

    def as_sent(self, output: FunctionResponse) -> list[str]:
        # Measure the longest form that any provider sends: LiteLLM sends the dict as JSON.
        return [_ENCODER.encode(output.response or {})]


def _adds_nothing(rest: dict[str, Any], text: str) -> bool:
    """Tell whether the other keys of an MCP tool's result only repeat its text or give its status."""
    data = {key: value for key, value in rest.items() if key not in ("isError", "resultType")}
    return data in ({}, {"structuredContent": {"result": text}})
