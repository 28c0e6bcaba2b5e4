"""Pydantic AI, with a scripted model."""

import pydantic_ai
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from dsh.spill_agents.pydantic_ai import SpillCapability

from .base import PNG, Host, Seen, in_a_thread_with_a_loop


class PydanticAI(Host):
    name = "pydantic_ai"

    def tool(self, name, function):
        return pydantic_ai.Tool(function, name=name)

    def fail(self, message):
        raise pydantic_ai.exceptions.ToolFailed(message)

    def with_image(self, text):
        return [text, pydantic_ai.BinaryContent(PNG, media_type="image/png")]

    def results(self, messages):
        return [
            Seen(
                part.model_response_str_and_user_content()[0],
                part.outcome != "success",
                len(part.files),
                part.tool_call_id,
            )
            for message in messages
            for part in message.parts
            if isinstance(part, pydantic_ai.ToolReturnPart)
        ]

    def model(self, script):
        def respond(messages, info):
            calls = script.respond([tool.name for tool in info.function_tools], self.results(messages))
            parts = [pydantic_ai.ToolCallPart(name, arguments, id) for id, name, arguments in calls]
            text = script.says if calls else "done"
            return pydantic_ai.ModelResponse([pydantic_ai.TextPart(text), *parts] if text else parts)

        async def stream(messages, info):
            for index, part in enumerate(respond(messages, info).parts):
                if isinstance(part, pydantic_ai.TextPart):
                    yield part.content
                else:
                    call = DeltaToolCall(
                        part.tool_name, part.args_as_json_str(), tool_call_id=part.tool_call_id
                    )
                    yield {index: call}

        return FunctionModel(respond, stream_function=stream)

    async def _run(self, script, tools, policy, session, extra, options):
        capabilities = [*extra.get("capabilities", ()), SpillCapability(policy, **options)]
        settings = {"openai_previous_response_id": "auto"} if extra.get("held_by_server") else None
        agent = pydantic_ai.Agent(
            self.model(script), tools=tools, capabilities=capabilities, model_settings=settings
        )
        run_options = {
            "conversation_id": session,
            "usage_limits": pydantic_ai.UsageLimits(request_limit=None),
        }
        for prompt in script.prompts:
            result = await self._run_once(agent, prompt, run_options)
            run_options["message_history"] = result.all_messages()
        script.stored = self.results(result.all_messages())
        return result

    async def _run_once(self, agent, prompt, options):
        async def consume(ctx, events):
            async for _ in events:
                pass

        if self.mode == "sync":
            return await in_a_thread_with_a_loop(lambda: agent.run_sync(prompt, **options))
        return await agent.run(
            prompt, event_stream_handler=consume if self.mode == "stream" else None, **options
        )
