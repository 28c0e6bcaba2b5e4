"""OpenAI Agents, with a scripted model."""

import agents
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from openai.types.responses import ResponseFunctionShellToolCall

from dsh.spill_agents.openai_agents import with_spill

from .base import PNG_URL, Host, Seen, in_a_thread_with_a_loop


class OpenAIAgents(Host):
    name = "openai_agents"

    def tool(self, name, function, **options):
        return agents.function_tool(
            function, name_override=name, failure_error_function=lambda _, error: f"Error: {error}", **options
        )

    def fail(self, message):
        raise RuntimeError(message)

    def with_image(self, text):
        return [agents.ToolOutputText(text=text), agents.ToolOutputImage(image_url=PNG_URL)]

    def results(self, items):
        results = []
        for item in items:
            if item.get("type", "").endswith("call_output"):
                blocks = [{"text": item["output"]}] if isinstance(item["output"], str) else item["output"]
                texts = [b[key] for b in blocks for key in ("text", "stdout", "stderr") if b.get(key)]
                images = sum(b.get("image_url") == PNG_URL for b in blocks)
                # A function's output has no status.
                failed = "".join(texts).startswith("Error: ")
                results.append(Seen("\n".join(texts), failed, images, item.get("call_id")))
        return results

    def model(self, script):
        """A call whose arguments are a function is made by it, from the call's id."""

        def respond(call):
            calls = script.respond([tool.name for tool in call.tools], self.results(call.input))
            output = [a(id) if callable(a) else function_call(name, a, call_id=id) for id, name, a in calls]
            text = script.says if calls else "done"
            return (
                [assistant_message(text, item_id=f"text-{len(script.offers)}"), *output] if text else output
            )

        return ScriptedModel([ModelStep.respond(respond)] * (len(script.steps) + 10))

    async def _run(self, script, tools, policy, session, extra, options):
        extra = dict(extra)
        run_options = {"run_config": agents.RunConfig(group_id=session), "max_turns": 1_000}
        if extra.pop("held_by_server", False):
            run_options["conversation_id"] = "conversation-1"
        agent = with_spill(
            agents.Agent("main", model=self.model(script), tools=tools, **extra), policy, **options
        )
        history = []
        for prompt in script.prompts:
            result = await self._run_once(agent, [*history, {"role": "user", "content": prompt}], run_options)
            history = result.to_input_list()
        script.stored = self.results(history)
        return result

    async def _run_once(self, agent, items, options):
        if self.mode == "sync":
            return await in_a_thread_with_a_loop(lambda: agents.Runner.run_sync(agent, items, **options))
        if self.mode == "async":
            return await agents.Runner.run(agent, items, **options)
        result = agents.Runner.run_streamed(agent, items, **options)
        async for _ in result.stream_events():
            pass
        return result


def shell_call(id):
    action = {"commands": ["make"]}
    return ResponseFunctionShellToolCall(
        type="shell_call", id=id, call_id=id, status="completed", action=action
    )
