"""The adapter for Strands Agents. It needs the `strands` extra.

A plugin bounds each tool result as it enters the agent's history, which is what the model reads. Code that
calls a tool directly, and a delegate's final answer, do not read the history and get the whole result.
"""

from collections.abc import Callable
from typing import Any

from dsh.spill import SpillError
from dsh.spill_agents import ToolDefinition
from dsh.spill_agents.adapter import Adapter, Authorize, Channels, Shape, Text, tool_call
from dsh.spill_policy import SpillPolicy

try:
    from strands import Agent
    from strands.hooks import BeforeModelCallEvent, HookOrder, MessageAddedEvent
    from strands.plugins import Plugin
    from strands.tools.tools import PythonAgentTool
    from strands.types.content import Message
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

    def init_agent(self, agent: Agent) -> None:
        tools = [_ReadBackTool(self._adapter, tool) for tool in self._adapter.definitions(agent.tool_names)]
        self._offer(agent, tools)
        agent.add_hook(lambda event: self._offer(event.agent, tools), BeforeModelCallEvent)
        # This order puts the hook before a session manager's, which stores the message.
        agent.add_hook(self._bound, MessageAddedEvent, order=HookOrder.DEFAULT - 1)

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
        for index, result in results.items():
            name = _tool_name(agent.messages, result["toolUseId"])
            if isinstance(agent.tool_registry.registry.get(name), _ReadBackTool):
                continue
            # Bedrock refuses text beside search results, and the model can cite only those that it sees.
            if any("searchResult" in block for block in result["content"]):
                continue
            session = self._adapter.session(agent, agent.session_id)
            call = tool_call(session, name, result["toolUseId"], len(results))
            bounded = await self._adapter.bound(
                call, result, _Blocks(), is_error=result.get("status") == "error"
            )
            content[index] = {**content[index], "toolResult": bounded}


class _ReadBackTool(PythonAgentTool):
    def __init__(self, adapter: Adapter[Agent], definition: ToolDefinition) -> None:
        async def run(use: ToolUse, /, **state: Any) -> ToolResult:
            session = adapter.session(state["agent"], state["agent"].session_id)
            status: ToolResultStatus = "success"
            try:
                text = await adapter.tools.call(definition.name, use["input"], session=session)
            except SpillError as error:
                text, status = str(error), "error"
            return {"toolUseId": use["toolUseId"], "status": status, "content": [{"text": text}]}

        spec: ToolSpec = {
            "name": definition.name,
            "description": definition.description,
            "inputSchema": {"json": definition.parameters},
        }
        super().__init__(definition.name, spec, run)


def _tool_name(messages: list[Message], use_id: str) -> str:
    uses = (block["toolUse"] for m in reversed(messages) for block in m["content"] if "toolUse" in block)
    return next((use["name"] for use in uses if use["toolUseId"] == use_id), "tool")


class _Blocks(Shape[ToolResult]):
    def split(self, output: ToolResult) -> Channels:
        return {"result": [_part(block) for block in output["content"]]}

    def join(self, output: ToolResult, channels: Channels) -> ToolResult:
        return {**output, "content": list(channels["result"])}


def _part(block: ToolResultContent) -> object:
    if "text" in block:
        return Text(block["text"], lambda new: {**block, "text": new})
    if "json" in block:
        return Text.from_json(block["json"], lambda new: {"text": new})
    return block
