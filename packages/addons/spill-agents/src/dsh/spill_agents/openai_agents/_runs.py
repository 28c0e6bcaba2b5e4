"""What the adapter remembers about each run, and its work on each request to the model.

A guardrail sees one call. The other calls of its turn, and what the model wrote with them, show only in the
agent's hooks, so they are recorded there. The record goes when the run does.
"""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from agents import RunContextWrapper, get_current_trace
from agents.tool_context import ToolContext

from dsh.spill import SessionId
from dsh.spill_agents.adapter import Adapter, Conversation, tool_call
from dsh.spill_agents.openai_agents._items import ResultItem, describe, from_program, past_results


@dataclass
class Run:
    turns: dict[str, Sequence[Any]] = field(default_factory=dict)
    """For each call id, all the calls of that turn."""
    originals: dict[str, object] = field(default_factory=dict)
    """By call id, the whole outputs that the user's code has yet to get."""
    reply: str = ""
    """What the model wrote in its latest turn."""
    session: SessionId | None = None
    """The session of the latest call that showed the run's config."""

    def batch_size(self, call_id: str) -> int:
        return sum(not from_program(call) for call in self.turns.get(call_id, ())) or 1


class Runs:
    """The runs in progress, for any number of agents that share one adapter."""

    def __init__(self, adapter: Adapter[RunContextWrapper[Any]]) -> None:
        self._adapter = adapter
        self._runs: dict[int, Run] = {}

    def of(self, context: RunContextWrapper[Any]) -> Run:
        # Each call gets a new context, but all the contexts of one run share their `usage`.
        key = id(context.usage)
        if key not in self._runs:
            self._runs[key] = Run()
            weakref.finalize(context.usage, self._runs.pop, key)
        return self._runs[key]

    def session(self, context: RunContextWrapper[Any]) -> SessionId | None:
        run = self.of(context)
        if isinstance(context, ToolContext) and context.run_config:
            run.session = self._adapter.session(context, context.run_config.group_id)
            return run.session
        # Other contexts do not show `group_id`. The trace does, if tracing is on.
        return run.session or self._adapter.session(context, getattr(get_current_trace(), "group_id", None))

    def conversation(self, context: RunContextWrapper[Any]) -> Conversation:
        # Tools cannot add user messages, so the person's are all in the run's input.
        given = context.turn_input
        last = describe(given[-1]) if given else None
        prompt = last.text if last and last.role == "user" else None
        return Conversation(given, describe, prompt, self.of(context).reply)

    def note_turn(self, context: RunContextWrapper[Any], output: Sequence[Any]) -> None:
        calls = [item for item in output if item.type.endswith("_call") and getattr(item, "call_id", None)]
        run = self.of(context)
        run.turns.update({call.call_id: calls for call in calls})
        run.reply = "\n".join(message.text for message in map(describe, output) if message)

    async def bound_history(self, context: RunContextWrapper[Any], items: list[Any]) -> None:
        """Put copies with notes in place of the old results in a request's list of items."""
        past = past_results(items) if self._adapter.bounds_history() else []
        if not past or not self._adapter.bounds_history(held_by_server=any(r.name is None for r in past)):
            return
        session = self.session(context)
        results = [
            (tool_call(session, name or "", items[position].get("call_id"), size), items[position])
            for position, name, size in past
        ]
        for result, item in zip(past, await self._adapter.bound_history(results, ResultItem()), strict=True):
            items[result.position] = item
