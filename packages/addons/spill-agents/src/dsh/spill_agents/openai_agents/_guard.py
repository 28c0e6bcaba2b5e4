"""Makes copies of tools whose output is bounded, and makes the read-back tools.

A function tool gets an output guardrail, which replaces an oversized result by rejecting it. Custom tools and
shells have no guardrails, so the function that runs them is wrapped.
"""

import copy
import inspect
import json
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from agents import (
    Agent,
    CustomTool,
    FunctionTool,
    FunctionToolResult,
    Handoff,
    LocalShellTool,
    RunContextWrapper,
    ShellResult,
    ShellTool,
    Tool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
)
from agents.tool_context import ToolContext

from dsh.spill import SessionId, SpillError
from dsh.spill_agents import ToolDefinition
from dsh.spill_agents.adapter import Adapter, Shape, tool_call
from dsh.spill_agents.openai_agents._shapes import FunctionOutput, PlainOutput, ShellOutput

_Guardrail = TypeVar("_Guardrail", ToolInputGuardrail[Any], ToolOutputGuardrail[Any])

# Set on a tool that needs no guard, or no second one. The SDK's copies of the tool keep it.
_DONE = "_dsh_spill_done"


@dataclass
class _Run:
    turns: dict[str, Sequence[Any]] = field(default_factory=dict)
    """For each call id, all the calls of that turn."""
    originals: dict[str, object] = field(default_factory=dict)
    """By call id, the whole outputs that a `tool_use_behavior` function has yet to get."""


class Guard:
    """Applies one adapter to tools, for any number of agents and runs."""

    def __init__(self, adapter: Adapter[RunContextWrapper[Any]]) -> None:
        self._adapter = adapter
        self._runs: dict[int, _Run] = {}

    def note_turn(self, context: RunContextWrapper[Any], output: Sequence[Any]) -> None:
        calls = [item for item in output if item.type.endswith("_call") and getattr(item, "call_id", None)]
        self._run(context).turns.update({call.call_id: calls for call in calls})

    def restore(self, context: RunContextWrapper[Any], result: FunctionToolResult) -> FunctionToolResult:
        """Return the result with its whole output."""
        raw = result.run_item and result.run_item.raw_item
        call_id = str(raw.get("call_id")) if isinstance(raw, dict) else ""
        return replace(result, output=self._run(context).originals.pop(call_id, result.output))

    def read_back_tools(self, present: Sequence[Tool]) -> list[Tool]:
        """Return the read-back tools that are not among `present`."""
        ours = {tool.name for tool in present if isinstance(tool, _ReadBackTool)}
        definitions = self._adapter.definitions({tool.name for tool in present} - ours)
        return [self._read_back_tool(tool) for tool in definitions if tool.name not in ours]

    def guard(self, tool: Tool) -> Tool:
        """Return a copy of the tool whose output is bounded, or the tool itself if it needs none."""
        kinds = FunctionTool | CustomTool | ShellTool | LocalShellTool
        if not isinstance(tool, kinds) or hasattr(tool, _DONE):
            return tool
        tool = copy.copy(tool)
        setattr(tool, _DONE, True)
        if isinstance(tool, FunctionTool):
            tool.tool_input_guardrails = list(
                map(self._bounding_rejections, tool.tool_input_guardrails or ())
            )
            theirs = map(self._bounding_rejections, tool.tool_output_guardrails or ())
            tool.tool_output_guardrails = [*theirs, self._guardrail(FunctionOutput(tool))]
        elif isinstance(tool, CustomTool):
            tool.on_invoke_tool = self._executor(tool.name, tool.on_invoke_tool)
        elif isinstance(tool, ShellTool | LocalShellTool) and tool.executor is not None:
            tool.executor = self._executor(tool.name, tool.executor)
        return tool

    def _guardrail(self, shape: FunctionOutput) -> ToolOutputGuardrail[Any]:
        async def run(data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
            bounded = await self._bound_function_output(data, data.output, shape)
            if bounded is data.output:
                return ToolGuardrailFunctionOutput.allow()
            # The SDK takes the message for the output, so a list of text and images works too.
            return ToolGuardrailFunctionOutput.reject_content(bounded)

        return ToolOutputGuardrail(run, name="dsh-spill")

    def _bounding_rejections(self, guardrail: _Guardrail) -> _Guardrail:
        # A rejection's message goes to the model, and then our own guardrail does not run.
        async def run(data: Any) -> ToolGuardrailFunctionOutput:
            verdict = await guardrail.run(data)
            if verdict.behavior["type"] != "reject_content":
                return verdict
            bounded = await self._bound_function_output(data, verdict.behavior["message"], FunctionOutput())
            return ToolGuardrailFunctionOutput.reject_content(bounded, verdict.output_info)

        return replace(guardrail, guardrail_function=run, name=guardrail.get_name())

    async def _bound_function_output(
        self, data: ToolInputGuardrailData, output: Any, shape: FunctionOutput
    ) -> Any:
        context = data.context
        call_id, run = context.tool_call_id, self._run(context)
        turn = run.turns.get(call_id, [context.tool_call])
        if _from_program(context.tool_call) or _final_call_id(data.agent, turn) == call_id:
            return output
        bounded = await self._bound(context, context.tool_name, call_id, output, shape)
        if bounded is not output and callable(data.agent.tool_use_behavior):
            run.originals[call_id] = output
        return bounded

    def _executor(self, name: str, execute: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap a tool that has no guardrails: a custom tool, which gets a context, or a shell."""

        async def run(first: Any, *rest: Any) -> Any:
            if isinstance(first, ToolContext):
                context, call_id = first, first.tool_call_id
            else:
                context, call_id = first.ctx_wrapper, first.data.call_id
            try:
                output = execute(first, *rest)
                output = await output if inspect.isawaitable(output) else output
            except Exception as error:
                # The SDK sends the model an exception's message.
                bounded = await self._bound(context, name, call_id, error, PlainOutput())
                if bounded is error:
                    raise
                raise RuntimeError(bounded) from error
            shape = ShellOutput() if isinstance(output, ShellResult) else PlainOutput()
            return await self._bound(context, name, call_id, output, shape)

        return run

    async def _bound(
        self, context: RunContextWrapper[Any], name: str, call_id: str, output: Any, shape: Shape[Any]
    ) -> Any:
        turn = self._run(context).turns.get(call_id, ())
        if any(call.call_id == call_id and _from_program(call) for call in turn):
            return output
        call = tool_call(self._session(context), name, call_id, sum(not _from_program(c) for c in turn))
        return await self._adapter.bound(call, output, shape, is_error=isinstance(output, Exception))

    def _read_back_tool(self, definition: ToolDefinition) -> FunctionTool:
        async def run(context: ToolContext[Any], arguments: str) -> str:
            try:
                parsed = json.loads(arguments)
            except (ValueError, RecursionError):
                parsed = None
            if not isinstance(parsed, dict):
                return "Error: Send the arguments as one JSON object."
            try:
                return await self._adapter.tools.call(definition.name, parsed, session=self._session(context))
            except SpillError as error:
                return f"Error: {error}"

        return _ReadBackTool(
            name=definition.name,
            description=definition.description,
            params_json_schema=dict(definition.parameters),
            on_invoke_tool=run,
            strict_json_schema=False,
            is_enabled=lambda context, agent: self._adapter.readable,
        )

    def _session(self, context: RunContextWrapper[Any]) -> SessionId | None:
        config = context.run_config if isinstance(context, ToolContext) else None
        return self._adapter.session(context, config and config.group_id)

    def _run(self, context: RunContextWrapper[Any]) -> _Run:
        # Each call gets a new context, but all the contexts of one run share their `usage`.
        key = id(context.usage)
        if key not in self._runs:
            self._runs[key] = _Run()
            weakref.finalize(context.usage, self._runs.pop, key)
        return self._runs[key]


class _ReadBackTool(FunctionTool):
    _dsh_spill_done = True


def _from_program(call: Any) -> bool:
    return getattr(getattr(call, "caller", None), "type", None) == "program"


def _final_call_id(agent: Agent[Any], turn: Sequence[Any]) -> str | None:
    """Return the id of the call whose output will be the run's final output, if the agent names one."""
    behavior = agent.tool_use_behavior
    calls = [call for call in turn if call.type == "function_call"]
    handoffs = {
        to.tool_name if isinstance(to, Handoff) else Handoff.default_tool_name(to) for to in agent.handoffs
    }
    if any(call.name in handoffs for call in calls):
        return None
    if isinstance(behavior, dict):
        stops = set(behavior.get("stop_at_tool_names", ()))
        calls = [call for call in calls if {call.name, f"{call.namespace}.{call.name}"} & stops]
    elif behavior != "stop_on_first_tool":
        return None
    return calls[0].call_id if calls else None
