"""LangChain, with a scripted model."""

import json

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool, ToolException

from dsh.spill_agents.langchain import SpillMiddleware

from .base import PNG_URL, Host, Seen


class LangChainModel(BaseChatModel):
    script: object
    use_previous_response_id: bool = False
    offered: list = []  # noqa: RUF012

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **kwargs):
        names = [tool["function"]["name"] if isinstance(tool, dict) else tool.name for tool in tools]
        return self.model_copy(update={"offered": names})

    @staticmethod
    def results(messages):
        results = []
        for message in messages:
            if isinstance(message, ToolMessage):
                blocks = [message.content] if isinstance(message.content, str) else message.content
                images = [b for b in blocks if isinstance(b, dict) and b["type"] == "image_url"]
                texts = [
                    b if isinstance(b, str) else b.get("text") or json.dumps(b)
                    for b in blocks
                    if b not in images
                ]
                results.append(
                    Seen("\n".join(texts), message.status == "error", len(images), message.tool_call_id)
                )
        return results

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        results = self.results(messages)
        calls = [{"id": i, "name": n, "args": a} for i, n, a in self.script.respond(self.offered, results)]
        return ChatResult(
            generations=[
                ChatGeneration(message=AIMessage(self.script.says if calls else "done", tool_calls=calls))
            ]
        )


class LangChain(Host):
    name = "langchain"

    def tool(self, name, function):
        return StructuredTool.from_function(function, name=name, handle_tool_error=True)

    def fail(self, message):
        raise ToolException(message)

    def with_image(self, text):
        return [{"type": "text", "text": text}, {"type": "image_url", "image_url": {"url": PNG_URL}}]

    async def _run(self, script, tools, policy, session, extra, options):
        middleware = [
            *extra.get("before", ()),
            SpillMiddleware(policy, **options),
            *extra.get("middleware", ()),
        ]
        model = LangChainModel(script=script, use_previous_response_id=extra.get("held_by_server", False))
        agent = create_agent(model, tools, middleware=middleware, checkpointer=extra.get("checkpointer"))
        config, state = {"configurable": {"thread_id": session}} if session else None, {"messages": []}
        for prompt in script.prompts:
            given = {"messages": [*state["messages"], prompt]}
            if self.mode == "stream":
                state = [values async for values in agent.astream(given, config, stream_mode="values")][-1]
            else:
                state = (
                    agent.invoke(given, config) if self.mode == "sync" else await agent.ainvoke(given, config)
                )
        script.stored = model.results(state["messages"])
        return state
