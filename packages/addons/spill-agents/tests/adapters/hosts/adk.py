"""Google's Agent Development Kit, with a scripted model."""

import asyncio
import json

from google.adk.agents import LlmAgent, RunConfig
from google.adk.agents.run_config import StreamingMode
from google.adk.apps import App
from google.adk.models import BaseLlm, LlmResponse
from google.adk.plugins import BasePlugin
from google.adk.runners import InMemoryRunner
from google.adk.tools import FunctionTool
from google.genai.types import Content, FunctionCall, Part

from dsh.spill_agents.adk import SpillPlugin

from .base import PNG, Host, Seen


def results(contents):
    found = []
    for response in (part.function_response for content in contents for part in content.parts or ()):
        if response:
            value, *others = response.response.values()
            text = value if isinstance(value, str) and not others else json.dumps(response.response)
            found.append(Seen(text, "error" in response.response, len(response.parts or ()), response.id))
    return found


class AdkModel(BaseLlm):
    model: str = "scripted"
    script: object

    async def generate_content_async(self, llm_request, stream=False):
        offered = [d.name for tool in llm_request.config.tools or () for d in tool.function_declarations]
        calls = self.script.respond(offered, results(llm_request.contents))
        parts = [Part(function_call=FunctionCall(id=id, name=name, args=args)) for id, name, args in calls]
        if text := self.script.says if calls else "done":
            parts.insert(0, Part(text=text))
            if stream:
                yield LlmResponse(content=Content(role="model", parts=parts[:1]), partial=True)
        yield LlmResponse(content=Content(role="model", parts=parts))


class HeldByServer(BasePlugin):
    """Sets what ADK sets for Gemini's Interactions API."""

    async def before_model_callback(self, *, callback_context, llm_request):
        llm_request.previous_interaction_id = "interaction-1"


class Adk(Host):
    name = "adk"

    model = AdkModel
    wrapping = '{"result": ""}'

    def tool(self, name, function):
        function.__name__ = name
        return FunctionTool(function)

    def fail(self, message):
        raise RuntimeError(message)

    def with_image(self, text):
        return {"result": text, "image": Part.from_bytes(data=PNG, mime_type="image/png")}

    def runner(self, script, tools, policy=None, extra=None, **options):
        def report(tool, args, tool_context, error):
            return {"error": str(error)}

        extra = dict(extra or {})
        plugins = [SpillPlugin(policy or self.policy, **options), *extra.pop("plugins", ())]
        if extra.pop("held_by_server", False):
            plugins.insert(0, HeldByServer("server"))
        agent = LlmAgent(
            name="main", model=AdkModel(script=script), tools=tools, on_tool_error_callback=report, **extra
        )
        return InMemoryRunner(app=App(name="app", root_agent=agent, plugins=plugins))

    async def _run(self, script, tools, policy, session, extra, options):
        async with self.runner(script, tools, policy, extra, **options) as runner:
            user = {"app_name": "app", "user_id": "user"}
            chat = await runner.session_service.create_session(**user, session_id=session)
            for prompt in script.prompts:
                events = await self._run_once(runner, chat.id, prompt)
            chat = await runner.session_service.get_session(**user, session_id=chat.id)
        script.stored = results(event.content for event in chat.events if event.content)
        return events

    async def _run_once(self, runner, session, prompt):
        config = RunConfig(streaming_mode=StreamingMode.SSE if self.mode == "stream" else StreamingMode.NONE)
        message = Content(role="user", parts=[Part(text=prompt) if isinstance(prompt, str) else prompt])
        given = {"user_id": "user", "session_id": session, "new_message": message, "run_config": config}
        if self.mode == "sync":
            return await asyncio.to_thread(lambda: list(runner.run(**given)))
        return [event async for event in runner.run_async(**given)]
