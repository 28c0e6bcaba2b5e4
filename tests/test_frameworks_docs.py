"""Runs the snippets of docs/frameworks.md, each with a model that calls the tool and then answers."""

import asyncio
from pathlib import Path
from types import SimpleNamespace

import agents
import pydantic_ai
import pytest
from agents.testing import ScriptedModel, assistant_message, function_call
from google.adk.models import BaseLlm, LlmResponse
from google.genai.types import Content, Part
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from pydantic_ai.models.test import TestModel as PydanticModel
from strands.models import Model


class LangChainModel(GenericFakeChatModel):
    def bind_tools(self, tools, **kwargs):
        return self


class StrandsModel(Model):
    update_config = structured_output = None

    def get_config(self):
        return {}

    async def stream(self, messages, *args, **kwargs):
        first = len(messages) == 1
        yield {"messageStart": {"role": "assistant"}}
        if first:
            yield {"contentBlockStart": {"start": {"toolUse": {"toolUseId": "1", "name": "build_log"}}}}
        yield {"contentBlockDelta": {"delta": {"toolUse": {"input": "{}"}} if first else {"text": "Yes."}}}
        yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": "tool_use" if first else "end_turn"}}


class AdkModel(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        first = len(llm_request.contents) == 1
        part = Part.from_function_call(name="build_log", args={}) if first else Part(text="Yes.")
        yield LlmResponse(content=Content(role="model", parts=[part]))


# For each snippet, by a line in it: a model, and where the run leaves the tool's result.
FRAMEWORKS = {
    "SpillMiddleware(policy)": (
        lambda: LangChainModel(
            messages=iter([AIMessage("", tool_calls=[{"id": "1", "name": "build_log", "args": {}}]), "Yes."])
        ),
        lambda names: names["result"]["messages"][2].content,
    ),
    "SpillCapability(policy)": (
        lambda: PydanticModel(call_tools=["build_log"]),
        lambda names: names["result"].all_messages()[2].parts[0].content,
    ),
    "with_spill(": (
        lambda: ScriptedModel([[function_call("build_log", {}, call_id="1")], [assistant_message("Yes.")]]),
        lambda names: names["result"].to_input_list()[2]["output"],
    ),
    "InMemoryRunner(": (
        lambda: AdkModel(model="scripted"),
        lambda names: names["result"][1].get_function_responses()[0].response["result"],
    ),
    "from strands import": (
        StrandsModel,
        lambda names: names["agent"].messages[2]["content"][0]["toolResult"]["content"][0]["text"],
    ),
}


@pytest.fixture
def run_snippet(doc_blocks, monkeypatch, tmp_path):
    """Return a function that runs the page's shared snippet and then the one that holds `line`."""
    for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    monkeypatch.setenv("HOME", str(tmp_path))
    agents.set_trace_processors([])
    agents.set_tracing_disabled(True)
    shared, *snippets = doc_blocks("docs/frameworks.md")
    assert len(snippets) == len(FRAMEWORKS) + 1, "a snippet has no test"

    def run(line, **names):
        [snippet] = [snippet for snippet in snippets if line in snippet]
        with asyncio.Runner():  # A `run_sync` never closes a loop that it makes.
            exec(shared + snippet, names)
        return names

    return run


@pytest.mark.parametrize("line", FRAMEWORKS)
def test_a_frameworks_snippet_bounds_the_log(run_snippet, line):
    make_model, find_result = FRAMEWORKS[line]
    names = run_snippet(line, model=make_model())
    text = find_result(names)
    assert len(text.encode()) <= 16_384
    locator = names["events"][0].refs[0].locator
    assert f"Full text: {locator}" in text
    assert Path(locator).read_text() == names["build_log"]()


def test_the_session_snippet_saves_under_the_users_id(run_snippet):
    names = run_snippet("authorize=")
    model = PydanticModel(call_tools=["build_log"])
    agent = pydantic_ai.Agent(model, tools=[names["build_log"]], capabilities=[names["capability"]])
    asyncio.run(agent.run("go", deps=SimpleNamespace(user_id="user-7")))
    locator = names["events"][0].refs[0].locator
    assert asyncio.run(names["policy"].store.describe(locator)).owner.session_id == "user-7"
