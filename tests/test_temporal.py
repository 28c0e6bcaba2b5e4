"""Pydantic AI's adapter in a Temporal workflow, on a real development server at 127.0.0.1."""

import importlib
import sys
from datetime import timedelta

import pytest
from pydantic_ai.durable_exec.temporal import PydanticAIPlugin
from temporalio.testing import WorkflowEnvironment
from temporalio.worker import Replayer, Worker

AGENT = """
import re

from pydantic_ai import Agent, BinaryContent, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.durable_exec.temporal import TemporalDurability
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import ToolReturn, ToolReturnPart
from pydantic_ai.models.function import FunctionModel

from dsh.spill_agents.pydantic_ai import SpillCapability
from dsh.spill_local import LocalSpillStore
from dsh.spill_policy import SpillPolicy

LOG = "\\n".join(f"step {n}: took {n % 97} ms" for n in range(5_000))
PNG = b"\\x89PNG\\xff"
events, requests = [], []


async def logs() -> ToolReturn:
    return ToolReturn([LOG, BinaryContent(PNG, media_type="image/png")], metadata={"ms": 3})


async def build() -> str:
    raise ToolFailed(LOG)


async def page() -> str:
    return "a line of the page\\n" * 700


async def respond(messages, info):
    results = [part for message in messages for part in message.parts if isinstance(part, ToolReturnPart)]
    requests.append(results)
    if len(results) < 3:
        return ModelResponse([ToolCallPart(["logs", "build", "page"][len(results)], {})])
    if len(results) == 3:
        read = {"locator": re.search(r"Full text: (.+?txt)", str(results[0].content))[1], "line": 2_501}
        return ModelResponse([ToolCallPart("spill_read", read) for _ in range(4)])
    return ModelResponse([TextPart("done")])


budgets = {"max_turn_bytes": 16_384, "max_history_bytes": 20_000}
policy = SpillPolicy(LocalSpillStore(), preview="head-tail", on_spill=events.append, **budgets)
capabilities = [SpillCapability(policy), TemporalDurability()]
agent = Agent(FunctionModel(respond), name="builds", tools=[logs, build, page], capabilities=capabilities)
"""
WORKFLOW = """
from pydantic_ai.durable_exec.temporal import PydanticAIWorkflow
from temporalio import workflow

with workflow.unsafe.imports_passed_through():
    from builds_agent import agent


@workflow.defn
class Builds(PydanticAIWorkflow):
    __pydantic_ai_agents__ = [agent]

    @workflow.run
    async def run(self, prompt: str) -> list[str]:
        result = await agent.run(prompt)
        parts = [part for message in result.all_messages() for part in message.parts]
        return [str(part.content) for part in parts if part.part_kind == "tool-return"]
"""


@pytest.fixture
def modules(tmp_path, monkeypatch):
    """The agent and its workflow, as modules that the workflow's sandbox can import."""
    sources = {"builds_agent": AGENT, "builds_workflow": WORKFLOW}
    for name, source in sources.items():
        (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    monkeypatch.setenv("HOME", str(tmp_path))
    yield [importlib.import_module(name) for name in sources]
    for name in sources:
        del sys.modules[name]


async def test_a_workflow_spills_clears_and_reads_back_and_its_replay_saves_nothing(require_program, modules):
    app, workflows = modules
    server = await WorkflowEnvironment.start_local(
        ip="127.0.0.1",
        dev_server_existing_path=require_program("temporal"),
        dev_server_startup_timeout=timedelta(minutes=2),
        plugins=[PydanticAIPlugin()],
    )
    # Debug mode turns off the two-second deadlock detector, which a loaded machine would trip.
    options = {"workflows": [workflows.Builds], "debug_mode": True}
    failing = {"workflow_failure_exception_types": [Exception]}
    async with server, Worker(server.client, task_queue="builds", **options, **failing):
        handle = await server.client.start_workflow("Builds", "Did it pass?", id="1", task_queue="builds")
        stored = await handle.result()
        history = await handle.fetch_history()

    spills = list(app.events)
    logs, build = app.requests[1][0], app.requests[2][1]
    assert [event.call.tool_name for event in spills[:2]] == ["logs", "build"]
    assert f"Full text: {spills[0].refs[0].locator}" in logs.content[0]
    assert (logs.files[0].data, logs.metadata, build.outcome) == (app.PNG, {"ms": 3}, "failed")
    assert len(build.model_response_str()) <= 16_384
    for request in app.requests:
        assert sum(len(part.model_response_str()) for part in request) <= 20_000
    assert app.requests[-1][0].files[0].data == app.PNG
    reads = [part.content for part in app.requests[-1][3:]]
    assert ["step 2500: took 75 ms" in read for read in reads] == [True] * 4
    assert sum(map(len, reads)) <= 16_384
    assert min(map(len, stored[:3])) > 13_000

    await Replayer(plugins=[PydanticAIPlugin()], **options).replay_workflow(history)
    assert app.events == spills
