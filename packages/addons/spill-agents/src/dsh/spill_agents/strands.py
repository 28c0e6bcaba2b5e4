"""The adapter for Strands Agents. It needs the `strands` extra.

A plugin bounds each tool result as it enters the agent's history, which is what the model reads. Code that
calls a tool directly, and a delegate's final answer, do not read the history and get the whole result.
Old results are cleared by a middleware, from the copy of the history that goes to the model.
"""

from collections.abc import Callable
from typing import Any, cast
from weakref import WeakKeyDictionary

from dsh.spill import SpillError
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
    from strands import Agent
    from strands.hooks import (
        AfterInvocationEvent,
        BeforeInvocationEvent,
        BeforeModelCallEvent,
        HookOrder,
        MessageAddedEvent,
    )
    from strands.middleware import InvokeModelContext, InvokeModelStage
    from strands.plugins import Plugin
    from strands.tools.tools import PythonAgentTool
    from strands.types.content import Message as StrandsMessage
    from strands.types.tools import ToolResult, ToolResultContent, ToolResultStatus, ToolSpec, ToolUse
except ImportError as error:
    raise ImportError(f"install dsh-spill-agents[strands]: {error}", name=error.name) from error

__all__ = ["SpillPlugin"]


class SpillPlugin(Plugin):
    """Bounds an agent's tool results as they enter its history, and adds the read-back tools.

    Args:
        policy: What to spill, and where.
        session_id: Replaces the agent's `session_id`: a string, or a function of the `Agent`.
        authorize: Decides whether a session may read an artifact, as in `SpillTools`.
        prefix: The start of the read-back tools' names.
    """

    name = "dsh-spill"

    def __init__(
        self,
        policy: SpillPolicy,
        *,
        session_id: str | Callable[[Agent], str | None] | None = None,
        authorize: Authorize | None = None,
        prefix: str = "spill_",
    ) -> None:
        super().__init__()
        self._adapter = Adapter(policy, session_id=session_id, authorize=authorize, prefix=prefix)
        self._prompts: WeakKeyDictionary[object, str] = WeakKeyDictionary()

    def init_agent(self, agent: Agent) -> None:
        tools = [_ReadBackTool(self._adapter, tool) for tool in self._adapter.definitions(agent.tool_names)]
        self._offer(agent, tools)
        agent.add_hook(lambda event: self._offer(event.agent, tools), BeforeModelCallEvent)
        # This order puts the hook before those of a session manager and a context manager.
        agent.add_hook(self._bound, MessageAddedEvent, order=HookOrder.DEFAULT - 1)
        agent.add_hook(self._note_prompt, BeforeInvocationEvent)
        agent.add_hook(self._forget_prompt, AfterInvocationEvent)
        agent.add_middleware(InvokeModelStage.Input, self._bound_history)

    def _note_prompt(self, event: BeforeInvocationEvent) -> None:
        last = _describe(event.messages[-1]) if event.messages else None
        self._prompts[event.agent] = last.text if last and last.role == "user" else ""

    def _forget_prompt(self, event: AfterInvocationEvent) -> None:
        self._prompts.pop(event.agent, None)

    def _offer(self, agent: Agent, tools: "list[_ReadBackTool]") -> None:
        registered = agent.tool_registry.registry
        for tool in tools:
            if self._adapter.readable and tool.tool_name not in registered:
                agent.tool_registry.register_tool(tool)
            elif not self._adapter.readable and registered.get(tool.tool_name) is tool:
                del registered[tool.tool_name]

    async def _bound(self, event: MessageAddedEvent) -> None:
        agent, content = event.agent, event.message["content"]
        results = {index: block["toolResult"] for index, block in enumerate(content) if "toolResult" in block}
        unanswered: list[ToolUse] = []
        for index, result in results.items():
            use_id = result["toolUseId"]
            if not (use := _pop_use(unanswered, use_id)):
                use = _pop_use(unanswered := _turn(agent.messages, use_id), use_id)
            name = use["name"] if use else "tool"
            if not isinstance(agent.tool_registry.registry.get(name), _ReadBackTool):
                session = self._adapter.session(agent, agent.session_id)
                bounded = await self._adapter.bound(
                    tool_call(session, name, use_id, len(results), use["input"] if use else None),
                    result,
                    _Blocks(),
                    is_error=result.get("status") == "error",
                    conversation=Conversation(agent.messages, _describe, self._prompts.get(agent)),
                )
                if bounded is result:
                    continue
                result = bounded
            if getattr(agent, "context_manager", None):
                result = _marked_as_offloaded(result)
            content[index] = {**content[index], "toolResult": result}

    async def _bound_history(self, context: InvokeModelContext) -> InvokeModelContext:
        if not self._adapter.bounds_history(held_by_server=context.model.stateful):
            return context
        agent = cast(Agent, context.agent)
        session = self._adapter.session(agent, agent.session_id)
        unanswered: list[ToolUse] = []
        blocks, results = [], []
        for message in context.messages:
            unanswered = _uses(message) or unanswered
            turn = [block for block in message["content"] if "toolResult" in block]
            blocks += turn
            for result in (block["toolResult"] for block in turn):
                use = _pop_use(unanswered, use_id := result["toolUseId"])
                results.append(
                    (tool_call(session, use["name"] if use else "tool", use_id, len(turn)), result)
                )
        # The context's messages are a deep copy, so the agent's own do not change.
        for block, result in zip(blocks, await self._adapter.bound_history(results, _Blocks()), strict=True):
            block["toolResult"] = result
        return context


class _ReadBackTool(PythonAgentTool):
    def __init__(self, adapter: Adapter[Agent], definition: ToolDefinition) -> None:
        async def run(use: ToolUse, /, **state: Any) -> ToolResult:
            session = adapter.session(state["agent"], state["agent"].session_id)
            turn = _turn(state["agent"].messages[-1:], use["toolUseId"])
            status: ToolResultStatus = "success"
            try:
                text = await adapter.tools.call(
                    definition.name, use["input"], session=session, batch_size=len(turn) or 1
                )
            except SpillError as error:
                text, status = str(error), "error"
            return {"toolUseId": use["toolUseId"], "status": status, "content": [{"text": text}]}

        spec: ToolSpec = {
            "name": definition.name,
            "description": definition.description,
            "inputSchema": {"json": definition.parameters},
        }
        super().__init__(definition.name, spec, run)


def _uses(message: StrandsMessage) -> list[ToolUse]:
    return [block["toolUse"] for block in message["content"] if "toolUse" in block]


def _turn(messages: list[StrandsMessage], use_id: str) -> list[ToolUse]:
    """Return all the calls of the turn that made one call."""
    turns = map(_uses, reversed(messages))
    return next((uses for uses in turns if any(use["toolUseId"] == use_id for use in uses)), [])


def _pop_use(uses: list[ToolUse], use_id: str) -> ToolUse | None:
    """Remove and return the first call with this id. Some models give one id to several calls."""
    index = next((index for index, use in enumerate(uses) if use["toolUseId"] == use_id), None)
    return None if index is None else uses.pop(index)


def _describe(message: StrandsMessage) -> Message | None:
    if any("toolResult" in block for block in message["content"]):
        return Message("tool")
    texts = [block["text"] for block in message["content"] if "text" in block]
    if message["role"] == "assistant":
        return Message("model", "\n".join(texts))
    # Strands records a direct call to a tool as a user message.
    return None if texts and texts[-1].startswith("agent.tool.") else Message("user", "\n".join(texts))


def _marked_as_offloaded(result: ToolResult) -> ToolResult:
    """Tell Strands' context manager that the text stands for saved content, so that it is not cut again."""
    mark = {"offloaded": {"method": "truncate"}}
    content: list[Any] = [{**block, **mark} if "text" in block else block for block in result["content"]]
    return {**result, "content": content}


class _Blocks(Shape[ToolResult]):
    def split(self, output: ToolResult) -> Channels:
        # Bedrock refuses text beside search results, and the model can cite only those that it sees.
        if any("searchResult" in block for block in output["content"]):
            return {"result": output["content"]}
        return {"result": [_part(block) for block in output["content"]]}

    def join(self, output: ToolResult, channels: Channels) -> ToolResult:
        return {**output, "content": list(channels["result"])}


def _part(block: ToolResultContent) -> object:
    if "text" in block:
        return Text(block["text"], lambda new: {**block, "text": new})
    if "json" in block:
        return Text.from_json(block["json"], lambda new: {"text": new})
    return block
