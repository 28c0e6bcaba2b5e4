"""Strands, with a scripted model."""

import json

import strands
from strands.models import Model
from strands.session import SnapshotSessionManager
from strands.storage import LocalFileStorage

from dsh.spill_agents.strands import SpillPlugin

from .base import PNG, Host, Seen


class StrandsModel(Model):
    stateful = False

    def __init__(self, script, answer="done", stateful=False):
        self.script, self.answer, self.stateful = script, answer, stateful

    def update_config(self, **config):
        pass

    def get_config(self):
        return {"context_window_limit": 1_000_000}

    def structured_output(self, *args, **kwargs):
        raise NotImplementedError

    @staticmethod
    def results(messages):
        results = []
        for result in (b["toolResult"] for m in messages for b in m["content"] if "toolResult" in b):
            blocks = [b for b in result["content"] if "image" not in b]
            texts = [b["text"] if "text" in b else json.dumps(b.get("json", b)) for b in blocks]
            results.append(
                Seen(
                    "\n".join(texts),
                    result["status"] == "error",
                    len(result["content"]) - len(blocks),
                    result["toolUseId"],
                )
            )
        return results

    async def stream(self, messages, tool_specs=None, system_prompt=None, **kwargs):
        assert "'offloaded':" not in str(messages[-1]), "a provider would refuse this key"
        results = self.results(messages)
        calls = self.script.respond([spec["name"] for spec in tool_specs or ()], results)
        yield {"messageStart": {"role": "assistant"}}
        if text := self.script.says if calls else self.answer:
            yield {"contentBlockDelta": {"delta": {"text": text}}}
            yield {"contentBlockStop": {}}
        for id, name, arguments in calls:
            yield {"contentBlockStart": {"start": {"toolUse": {"toolUseId": id, "name": name}}}}
            yield {"contentBlockDelta": {"delta": {"toolUse": {"input": json.dumps(arguments)}}}}
            yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": "tool_use" if calls else "end_turn"}}


class Strands(Host):
    name = "strands"

    model = StrandsModel

    def tool(self, name, function):
        return strands.tool(name=name)(function)

    def fail(self, message):
        raise RuntimeError(message)

    def with_image(self, text):
        image = {"image": {"format": "png", "source": {"bytes": PNG}}}
        return {"status": "success", "content": [{"text": text}, image]}

    def agent(self, script, tools, policy=None, extra=None, **options):
        plugins = [SpillPlugin(policy or self.policy, **options)]
        extra = dict(extra or {})
        model = StrandsModel(script, stateful=extra.pop("held_by_server", False))
        return strands.Agent(model, tools=tools, plugins=plugins, callback_handler=None, **extra)

    async def _run(self, script, tools, policy, session, extra, options):
        if session:
            storage = LocalFileStorage(str(self.folder / "sessions"))
            extra = {**extra, "session_manager": SnapshotSessionManager(session, storage=storage)}
        if policy.max_history_bytes:
            extra = {"context_manager": False, **extra}  # The default drops all but 40 messages after a run.
        agent = self.agent(script, tools, policy, extra, **options)
        for prompt in script.prompts:
            if self.mode == "stream":
                result = [event async for event in agent.stream_async(prompt)][-1]["result"]
            else:
                result = agent(prompt) if self.mode == "sync" else await agent.invoke_async(prompt)
        script.stored = StrandsModel.results(agent.messages)
        return result
