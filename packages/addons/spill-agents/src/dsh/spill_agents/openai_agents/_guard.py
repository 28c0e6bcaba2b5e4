"""Makes copies of tools whose output is bounded, and makes the read-back tools.

A function tool gets an output guardrail, which replaces an oversized result by rejecting it. Custom tools and
shells have no guardrails, so the function that runs them is wrapped.
"""

import copy
import inspect
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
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

from dsh.spill import SpillError
from dsh.spill_agents import ToolDefinition
from dsh.spill_agents.adapter import Adapter, Shape, tool_call
from dsh.spill_agents.openai_agents._items import field, from_program
from dsh.spill_agents.openai_agents._runs import Runs
from dsh.spill_agents.openai_agents._shapes import FunctionOutput, PlainOutput, ShellOutput

_Guardrail = TypeVar("_Guardrail", ToolInputGuardrail[Any], ToolOutputGuardrail[Any])

# Set on a tool that needs no guard, or no second one. The SDK's copies of the tool keep it.
_DONE = "_dsh_spill_done"


class Guard:
    """Applies one adapter to tools, for any number of agents and runs."""

    def __init__(self, adapter: Adapter[RunContextWrapper[Any]]) -> None:
        self._adapter = adapter
        self.runs = Runs(adapter)

    def restore(self, context: RunContextWrapper[Any], result: FunctionToolResult) -> FunctionToolResult:
        """Return the result with its whole output."""
        raw = result.run_item and result.run_item.raw_item
        call_id = str(raw.get("call_id")) if isinstance(raw, dict) else ""
        return replace(result, output=self.runs.of(context).originals.pop(call_id, result.output))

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
        extract = getattr(tool, "custom_data_extractor", None)
        if extract and isinstance(tool, FunctionTool | CustomTool):
            tool.custom_data_extractor = self._with_whole_output(extract)
        if isinstance(tool, FunctionTool):
            keep = bool(extract)
            tool.tool_input_guardrails = [
                self._bounding_rejections(g, False) for g in tool.tool_input_guardrails or ()
            ]
            theirs = [self._bounding_rejections(g, keep) for g in tool.tool_output_guardrails or ()]
            tool.tool_output_guardrails = [*theirs, self._guardrail(FunctionOutput(tool), keep)]
        elif isinstance(tool, CustomTool):
            tool.on_invoke_tool = self._executor(tool.name, tool.on_invoke_tool, bool(extract))
        elif isinstance(tool, ShellTool | LocalShellTool) and tool.executor is not None:
            tool.executor = self._executor(tool.name, tool.executor, False)
        return tool

    def _with_whole_output(self, extract: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """Wrap a `custom_data_extractor`, which the SDK calls with the output that the model gets."""

        def run(data: Any) -> Any:
            context = data.tool_context
            originals, is_function = self.runs.of(context).originals, isinstance(data.tool, FunctionTool)
            if context.tool_call_id not in originals:
                return extract(data)
            whole = originals[context.tool_call_id]
            # A `tool_use_behavior` function gets it next.
            if not (is_function and callable(context.agent.tool_use_behavior)):
                del originals[context.tool_call_id]
            return extract(replace(data, output=whole if is_function else str(whole)))

        return run

    def _guardrail(self, shape: FunctionOutput, keep: bool) -> ToolOutputGuardrail[Any]:
        async def run(data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
            bounded = await self._bound_function_output(data, data.output, shape, keep)
            if bounded is data.output:
                return ToolGuardrailFunctionOutput.allow()
            # The SDK takes the message for the output, so a list of text and images works too.
            return ToolGuardrailFunctionOutput.reject_content(bounded)

        return ToolOutputGuardrail(run, name="dsh-spill")

    def _bounding_rejections(self, guardrail: _Guardrail, keep: bool) -> _Guardrail:
        # A rejection's message goes to the model, and then our own guardrail does not run.
        async def run(data: Any) -> ToolGuardrailFunctionOutput:
            verdict = await guardrail.run(data)
            if verdict.behavior["type"] != "reject_content":
                return verdict
            bounded = await self._bound_function_output(
                data, verdict.behavior["message"], FunctionOutput(), keep
            )
            return ToolGuardrailFunctionOutput.reject_content(bounded, verdict.output_info)

        return replace(guardrail, guardrail_function=run, name=guardrail.get_name())

    async def _bound_function_output(
        self, data: ToolInputGuardrailData, output: Any, shape: FunctionOutput, keep: bool
    ) -> Any:
        context = data.context
        call_id, run = context.tool_call_id, self.runs.of(context)
        turn = run.turns.get(call_id, [context.tool_call])
        if from_program(context.tool_call) or _final_call_id(data.agent, turn) == call_id:
            return output
        keep = keep or callable(data.agent.tool_use_behavior)
        return await self._bound(context, context.tool_name, call_id, output, shape, keep)

    def _executor(self, name: str, execute: Callable[..., Any], keep: bool) -> Callable[..., Any]:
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
                bounded = await self._bound(context, name, call_id, error, PlainOutput(), False)
                if bounded is error:
                    raise
                raise RuntimeError(bounded) from error
            shape = ShellOutput() if isinstance(output, ShellResult) else PlainOutput()
            return await self._bound(context, name, call_id, output, shape, keep)

        return run

    async def _bound(
        self,
        context: RunContextWrapper[Any],
        name: str,
        call_id: str,
        output: Any,
        shape: Shape[Any],
        keep: bool,
    ) -> Any:
        """Bound an output. With `keep`, the whole of it is held for the user's code."""
        run = self.runs.of(context)
        made = next((call for call in run.turns.get(call_id, ()) if call.call_id == call_id), None)
        if from_program(made):
            return output
        session, arguments = self.runs.session(context), _arguments(context, made)
        bounded = await self._adapter.bound(
            tool_call(session, name, call_id, run.batch_size(call_id), arguments),
            output,
            shape,
            is_error=isinstance(output, Exception),
            conversation=self.runs.conversation(context),
        )
        if keep and bounded is not output:
            run.originals[call_id] = output
        return bounded

    def _read_back_tool(self, definition: ToolDefinition) -> FunctionTool:
        async def run(context: ToolContext[Any], arguments: str) -> str:
            try:
                parsed = json.loads(arguments)
            except (ValueError, RecursionError):
                parsed = None
            if not isinstance(parsed, dict):
                return "Error: Send the arguments as one JSON object."
            session, size = self.runs.session(context), self.runs.of(context).batch_size(context.tool_call_id)
            try:
                return await self._adapter.tools.call(
                    definition.name, parsed, session=session, batch_size=size
                )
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


class _ReadBackTool(FunctionTool):
    _dsh_spill_done = True


def _arguments(context: RunContextWrapper[Any], call: Any) -> Any:
    if isinstance(context, ToolContext):
        return context.tool_arguments
    action = field(call, "action")
    return {"command": field(action, "commands") or field(action, "command")}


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
