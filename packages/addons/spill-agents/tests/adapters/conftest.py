"""The four real frameworks behind one interface. Only the model is scripted, and nothing is traced."""

import asyncio
import base64
import itertools
import json
import sys
from dataclasses import dataclass, field
from pathlib import Path

import agents
import pydantic_ai
import pytest
import strands
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import StructuredTool, ToolException
from pydantic_ai.models.function import FunctionModel
from strands.models import Model
from strands.session import SnapshotSessionManager
from strands.storage import LocalFileStorage

from dsh.spill import SpillRef, SpillStorageError, SpillStore
from dsh.spill_agents.langchain import SpillMiddleware
from dsh.spill_agents.openai_agents import with_spill
from dsh.spill_agents.pydantic_ai import SpillCapability
from dsh.spill_agents.strands import SpillPlugin
from dsh.spill_local import LocalSpillStore
from dsh.spill_policy import SpillPolicy

PNG = b"\x89PNG\r\n\x1a\n" + bytes(30_000)
PNG_URL = "data:image/png;base64," + base64.b64encode(PNG).decode()
EVENTS = []
"""What `on_spill` has reported in the current test."""


@pytest.fixture(autouse=True)
def events():
    EVENTS.clear()
    return EVENTS


@pytest.fixture(autouse=True)
def _no_tracing(monkeypatch):
    for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    monkeypatch.setattr(pydantic_ai.models, "ALLOW_MODEL_REQUESTS", False)
    agents.set_trace_processors([])
    agents.set_tracing_disabled(True)


@dataclass
class Seen:
    """One tool result, as the model got it."""

    text: str
    is_error: bool = False
    images: int = 0

    @property
    def size(self):
        return len(self.text.encode())

    @property
    def locators(self):
        """The reported locators that this result gives the model."""
        reported = [ref.locator for event in EVENTS for ref in event.refs]
        return [locator for locator in reported if f"Full text: {locator}" in self.text]

    @property
    def saved(self):
        [locator] = self.locators
        return Path(locator).read_bytes().decode()


@dataclass
class Script:
    """Plays the model, and records what it is sent.

    A step is a list of calls, each a name and perhaps arguments, or a function of the results so far.
    """

    steps: list
    ids: object
    results: list = field(default_factory=list)
    offers: list = field(default_factory=list)
    outcome: object = None

    @property
    def tools(self):
        return self.offers[-1]

    def respond(self, tools, results):
        self.offers.append(tools)
        self.results = results
        step = self.steps.pop(0) if self.steps else []
        calls = [(c, {}) if isinstance(c, str) else c for c in (step(results) if callable(step) else step)]
        return [(f"call-{next(self.ids)}", name, arguments) for name, arguments in calls]


class Host:
    """Runs an agent. `tools` maps names to values or functions, and `native` holds the framework's own."""

    def __init__(self, store, sync, folder):
        self.store, self.sync, self.folder = store, sync, folder
        self.policy = self.new_policy()
        self._ids = itertools.count()

    def new_policy(self, store=None, **options):
        return SpillPolicy(store or self.store, on_spill=EVENTS.append, **options)

    def script(self, *steps):
        return Script(list(steps), self._ids)

    async def run(self, tools, *steps, policy=None, session=None, native=(), agent=None, **options):
        script = self.script(*steps)
        made = [self.tool(name, self._function(value)) for name, value in tools.items()]
        arguments = (script, [*made, *native], policy or self.policy, session, agent or {}, options)
        script.outcome = await self._run(*arguments)
        return script

    @staticmethod
    def _function(value):
        def function():
            """A tool."""
            return value() if callable(value) else value

        return function


class LangChainModel(BaseChatModel):
    script: object
    offered: list = []  # noqa: RUF012

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **kwargs):
        return self.model_copy(update={"offered": [tool.name for tool in tools]})

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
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
                results.append(Seen("\n".join(texts), message.status == "error", len(images)))
        calls = [{"id": i, "name": n, "args": a} for i, n, a in self.script.respond(self.offered, results)]
        return ChatResult(
            generations=[ChatGeneration(message=AIMessage("" if calls else "done", tool_calls=calls))]
        )


class LangChain(Host):
    def tool(self, name, function):
        return StructuredTool.from_function(function, name=name, handle_tool_error=True)

    def fail(self, message):
        raise ToolException(message)

    def with_image(self, text):
        return [{"type": "text", "text": text}, {"type": "image_url", "image_url": {"url": PNG_URL}}]

    async def _run(self, script, tools, policy, session, extra, options):
        middleware = [SpillMiddleware(policy, **options), *extra.get("middleware", ())]
        agent = create_agent(LangChainModel(script=script), tools, middleware=middleware)
        arguments = {"messages": ["go"]}, {"configurable": {"thread_id": session}} if session else None
        return agent.invoke(*arguments) if self.sync else await agent.ainvoke(*arguments)


class PydanticAI(Host):
    def tool(self, name, function):
        return pydantic_ai.Tool(function, name=name)

    def fail(self, message):
        raise pydantic_ai.exceptions.ToolFailed(message)

    def with_image(self, text):
        return [text, pydantic_ai.BinaryContent(PNG, media_type="image/png")]

    def model(self, script):
        def respond(messages, info):
            results = [
                Seen(
                    part.model_response_str_and_user_content()[0], part.outcome != "success", len(part.files)
                )
                for message in messages
                for part in message.parts
                if isinstance(part, pydantic_ai.ToolReturnPart)
            ]
            calls = script.respond([tool.name for tool in info.function_tools], results)
            parts = [pydantic_ai.ToolCallPart(name, arguments, id) for id, name, arguments in calls]
            return pydantic_ai.ModelResponse(parts or [pydantic_ai.TextPart("done")])

        return FunctionModel(respond)

    async def _run(self, script, tools, policy, session, extra, options):
        capabilities = [*extra.get("capabilities", ()), SpillCapability(policy, **options)]
        agent = pydantic_ai.Agent(self.model(script), tools=tools, capabilities=capabilities)
        if self.sync:
            return await in_a_thread_with_a_loop(lambda: agent.run_sync("go", conversation_id=session))
        return await agent.run("go", conversation_id=session)


class OpenAIAgents(Host):
    def tool(self, name, function, **options):
        return agents.function_tool(
            function, name_override=name, failure_error_function=lambda _, error: f"Error: {error}", **options
        )

    def fail(self, message):
        raise RuntimeError(message)

    def with_image(self, text):
        return [agents.ToolOutputText(text=text), agents.ToolOutputImage(image_url=PNG_URL)]

    def model(self, script):
        """A call whose arguments are a function is made by it, from the call's id."""

        def respond(call):
            results = []
            for item in call.input:
                if item.get("type", "").endswith("call_output"):
                    blocks = [{"text": item["output"]}] if isinstance(item["output"], str) else item["output"]
                    texts = [b[key] for b in blocks for key in ("text", "stdout", "stderr") if b.get(key)]
                    images = sum(b.get("image_url") == PNG_URL for b in blocks)
                    # A function's output has no status.
                    failed = "".join(texts).startswith("Error: ")
                    results.append(Seen("\n".join(texts), failed, images))
            calls = script.respond([tool.name for tool in call.tools], results)
            output = [a(id) if callable(a) else function_call(name, a, call_id=id) for id, name, a in calls]
            return output or [assistant_message("done")]

        return ScriptedModel([ModelStep.respond(respond)] * 10)

    async def _run(self, script, tools, policy, session, extra, options):
        agent = with_spill(
            agents.Agent("main", model=self.model(script), tools=tools, **extra), policy, **options
        )
        config = agents.RunConfig(group_id=session)
        if self.sync:
            return await in_a_thread_with_a_loop(
                lambda: agents.Runner.run_sync(agent, "go", run_config=config)
            )
        return await agents.Runner.run(agent, "go", run_config=config)


class StrandsModel(Model):
    def __init__(self, script, answer="done"):
        self.script, self.answer = script, answer

    def update_config(self, **config):
        pass

    def get_config(self):
        return {}

    def structured_output(self, *args, **kwargs):
        raise NotImplementedError

    async def stream(self, messages, tool_specs=None, system_prompt=None, **kwargs):
        results = []
        for result in (b["toolResult"] for m in messages for b in m["content"] if "toolResult" in b):
            blocks = [b for b in result["content"] if "image" not in b]
            texts = [b["text"] if "text" in b else json.dumps(b.get("json", b)) for b in blocks]
            results.append(
                Seen("\n".join(texts), result["status"] == "error", len(result["content"]) - len(blocks))
            )
        calls = self.script.respond([spec["name"] for spec in tool_specs or ()], results)
        yield {"messageStart": {"role": "assistant"}}
        for id, name, arguments in calls:
            yield {"contentBlockStart": {"start": {"toolUse": {"toolUseId": id, "name": name}}}}
            yield {"contentBlockDelta": {"delta": {"toolUse": {"input": json.dumps(arguments)}}}}
            yield {"contentBlockStop": {}}
        if not calls:
            yield {"contentBlockDelta": {"delta": {"text": self.answer}}}
            yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": "tool_use" if calls else "end_turn"}}


class Strands(Host):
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
        return strands.Agent(
            StrandsModel(script), tools=tools, plugins=plugins, callback_handler=None, **extra or {}
        )

    async def _run(self, script, tools, policy, session, extra, options):
        if session:
            storage = LocalFileStorage(str(self.folder / "sessions"))
            extra = {**extra, "session_manager": SnapshotSessionManager(session, storage=storage)}
        agent = self.agent(script, tools, policy, extra, **options)
        return agent("go") if self.sync else await agent.invoke_async("go")


async def in_a_thread_with_a_loop(function):
    """Call a `run_sync`, which cannot be called under a running loop and never closes one that it makes."""

    def call():
        with asyncio.Runner():
            return function()

    return await asyncio.to_thread(call)


HOSTS = {"langchain": LangChain, "pydantic_ai": PydanticAI, "openai_agents": OpenAIAgents, "strands": Strands}


@pytest.fixture
def store(tmp_path):
    return LocalSpillStore(tmp_path / "spill")


@pytest.fixture
def artifacts(tmp_path):
    """Return a function that lists what has been saved."""
    return lambda: list((tmp_path / "spill").glob("session-*/*.txt"))


@pytest.fixture
def make_host(store, tmp_path):
    return lambda name, sync=False: HOSTS[name](store, sync, tmp_path)


@pytest.fixture(params=[*HOSTS, "langchain-sync"])
def host(request, make_host):
    """Each framework, and the one whose sync path is separate code."""
    name, _, sync = request.param.partition("-")
    return make_host(name, bool(sync))


@pytest.fixture(scope="session")
def log():
    """2 MB of lines with quotes, and one in the middle that no preview has a reason to show."""
    lines = [f'{n:06} GET "/items/{n}" 200 in {n % 97} ms, served from the cache' for n in range(36_000)]
    lines[17_321] = lines[17_321].replace("the cache", "the attic")
    return "\n".join(lines)


@pytest.fixture(scope="session")
def rows():
    return {"rows": [{"id": n, "name": f"café {n}", "ok": True, "note": None} for n in range(5_000)]}


@pytest.fixture
def save_only_store():
    class SaveOnly(SpillStore):
        async def save_text(self, request, /):
            return SpillRef(locator="vault:1", bytes=len(request.content), retrieval_hint="Ask the operator.")

    return SaveOnly()


@pytest.fixture
def broken_store():
    class Broken(SpillStore):
        attempts = 0

        async def save_text(self, request, /):
            self.attempts += 1
            raise SpillStorageError("the disk is full")

    return Broken()


@pytest.fixture
def mcp_command(tmp_path):
    """The command of a real MCP server on stdio."""
    server = tmp_path / "server.py"
    server.write_text(
        "from mcp.server.mcpserver import MCPServer\n"
        "server = MCPServer('logs')\n"
        "@server.tool()\n"
        "def dump() -> str:\n"
        "    return 'a line from the server\\n' * 50_000\n"
        "server.run()\n"
    )
    return {"command": sys.executable, "args": [str(server)]}
