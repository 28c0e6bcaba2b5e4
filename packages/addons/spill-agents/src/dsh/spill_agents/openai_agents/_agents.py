"""`with_spill`: copies an agent and every agent that it can hand off to.

The SDK has no one hook for all tools, so each copy gets guarded copies of its tools, the read-back tools, and
hooks that watch the model's turns. The copy's class also guards tools that appear during a run.
"""

import copy
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

from agents import (
    Agent,
    AgentHooks,
    FunctionTool,
    FunctionToolResult,
    Handoff,
    ModelResponse,
    RunContextWrapper,
    Tool,
    TResponseInputItem,
)

from dsh.spill_agents.adapter import Adapter, Authorize
from dsh.spill_agents.openai_agents._guard import Guard
from dsh.spill_policy import SpillPolicy

_Agent = TypeVar("_Agent", bound=Agent[Any])


def with_spill(
    agent: _Agent,
    policy: SpillPolicy,
    *,
    session_id: str | Callable[[RunContextWrapper[Any]], str | None] | None = None,
    authorize: Authorize | None = None,
    prefix: str = "spill_",
) -> _Agent:
    """Return a copy of the agent that bounds its tool results and has the read-back tools.

    The same goes for the agents that it hands off to, and for its clones. The originals, with their tools
    and MCP servers, do not change.

    Args:
        agent: The agent, with all its tools and handoffs.
        policy: What to spill, and where.
        session_id: Replaces `RunConfig.group_id`: a string, or a function of the `RunContextWrapper`.
        authorize: Decides whether a session may read an artifact, as in `SpillTools`.
        prefix: The start of the read-back tools' names.
    """
    if not isinstance(agent, Agent):
        raise TypeError(f"with_spill takes an Agent and then a policy, not a {type(agent).__name__}")
    if isinstance(agent, _Spilling):
        raise ValueError(f"agent {agent.name!r} came from with_spill already; pass the original")
    adapter = Adapter(policy, session_id=session_id, authorize=authorize, prefix=prefix)
    return _Copier(Guard(adapter)).copy(agent)


class _Spilling:
    """Mixed into a copy's class, for its clones and for the tools that it gains from MCP or a sandbox."""

    _spill_copier: "_Copier"

    async def get_all_tools(self, run_context: RunContextWrapper[Any]) -> list[Tool]:
        tools = await super().get_all_tools(run_context)  # type: ignore[misc]
        # A copy that is not in `self.tools` would miss the second check of `is_enabled` before a call,
        # and unless it is a function tool, its approval could not be resumed.
        guard = self._spill_copier.guard.guard
        return [guard(t) if isinstance(t, FunctionTool) and t.is_enabled is True else t for t in tools]

    def clone(self, **kwargs: Any) -> Any:
        clone = super().clone(**kwargs)  # type: ignore[misc]
        self._spill_copier.branch().equip(clone)
        return clone


class _Copier:
    """Copies a graph of agents, each of them once, since handoffs may form a cycle."""

    def __init__(self, guard: Guard) -> None:
        self.guard = guard
        # Holding the original stops Python from reusing its id.
        self._copies: dict[int, tuple[Agent[Any], Any]] = {}

    def branch(self) -> "_Copier":
        """Return a copier for short-lived agents, such as clones, so that this one does not hold them."""
        branch = _Copier(self.guard)
        branch._copies = dict(self._copies)
        return branch

    def copy(self, agent: _Agent) -> _Agent:
        if isinstance(agent, _Spilling):
            return agent
        if id(agent) not in self._copies:
            kind = type(type(agent).__name__, (_Spilling, type(agent)), {"_spill_copier": self})
            twin: Agent[Any] = object.__new__(kind)
            vars(twin).update(vars(agent))
            self._copies[id(agent)] = (agent, twin)
            self.equip(twin)
        found: _Agent = self._copies[id(agent)][1]
        return found

    def equip(self, agent: Agent[Any]) -> None:
        agent.tools = [*map(self.guard.guard, agent.tools), *self.guard.read_back_tools(agent.tools)]
        agent.handoffs = [
            self._handoff(to) if isinstance(to, Handoff) else self.copy(to) for to in agent.handoffs
        ]
        if not isinstance(agent.hooks, _Hooks):
            agent.hooks = _Hooks(self.guard, agent.hooks or AgentHooks())
        if callable(agent.tool_use_behavior):
            agent.tool_use_behavior = self._with_whole_outputs(agent.tool_use_behavior)

    def _handoff(self, handoff: Handoff[Any, Any]) -> Handoff[Any, Any]:
        async def invoke(context: RunContextWrapper[Any], arguments: str) -> Any:
            return self.branch().copy(await handoff.on_invoke_handoff(context, arguments))

        twin = copy.copy(handoff)
        twin.on_invoke_handoff = invoke
        # A saved run finds its agent again through this reference, which has no public name.
        reference = getattr(handoff, "_agent_ref", None)
        if isinstance(target := reference and reference(), Agent):
            twin._agent_ref = weakref.ref(self.copy(target))
        return twin

    def _with_whole_outputs(self, decide: Callable[..., Any]) -> Callable[..., Any]:
        def run(context: RunContextWrapper[Any], results: list[FunctionToolResult]) -> Any:
            return decide(context, [self.guard.restore(context, result) for result in results])

        return run


class _Hooks(AgentHooks[Any]):
    """Runs the agent's own hooks, bounds the history of each request, and records each turn."""

    def __init__(self, guard: Guard, theirs: AgentHooks[Any]) -> None:
        self._guard, self._theirs = guard, theirs
        for name in dir(_Hooks):
            if name.startswith("on_") and not name.startswith("on_llm_"):
                setattr(self, name, getattr(theirs, name))

    async def on_llm_start(
        self,
        context: RunContextWrapper[Any],
        agent: Agent[Any],
        system_prompt: str | None,
        input_items: list[TResponseInputItem],
    ) -> None:
        # The SDK makes this list for one request and then sends it, so editing it changes nothing stored.
        await self._guard.runs.bound_history(context, input_items)
        await self._theirs.on_llm_start(context, agent, system_prompt, input_items)

    async def on_llm_end(
        self, context: RunContextWrapper[Any], agent: Agent[Any], response: ModelResponse
    ) -> None:
        await self._theirs.on_llm_end(context, agent, response)
        self._guard.runs.note_turn(context, response.output)
