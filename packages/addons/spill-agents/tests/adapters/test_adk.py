import datetime
import json

import pydantic
import pytest
from google.adk.agents import LlmAgent
from google.adk.plugins import BasePlugin
from google.adk.tools import AgentTool, LongRunningFunctionTool, ToolContext
from google.adk.tools.mcp_tool import McpToolset, StdioConnectionParams
from google.genai.types import FunctionResponse, Part
from mcp import StdioServerParameters

from .hosts.base import pages

CAP = 16_384


@pytest.fixture
def host(make_host):
    return make_host("adk")


def response(events, index=0):
    return [found for event in events for found in event.get_function_responses()][index].response


async def test_the_agents_callback_sees_the_whole_result_and_what_it_redacts_is_never_saved(host, log):
    def redact(tool, args, tool_context, tool_response):
        return {"result": tool_response.replace("attic", "*****")}

    run = await host.run({"logs": log}, ["logs"], agent={"after_tool_callback": redact})
    assert run.results[0].saved == log.replace("attic", "*****")


async def test_the_session_and_later_plugins_get_the_preview(host, log):
    seen = []

    class Recorder(BasePlugin):
        async def on_event_callback(self, *, invocation_context, event):
            seen.extend(found.response["result"] for found in event.get_function_responses())

    run = await host.run({"logs": log}, ["logs"], agent={"plugins": [Recorder("recorder")]})
    assert seen == [run.results[0].text] == [run.stored[0].text]
    assert run.results[0].saved == log


@pytest.mark.parametrize("text", ['"' * 99_000, "\x01" * 9_000, "é\n" * 99_000], ids=range(3))
async def test_the_response_fits_the_cap_as_json(host, text):
    run = await host.run({"page": text}, ["page"])
    assert len(json.dumps(response(run.outcome), ensure_ascii=False).encode()) <= CAP
    assert run.results[0].saved == text


async def test_the_history_fits_its_budget_as_json(host):
    sent = []

    def measure(callback_context, llm_request):
        found = [part.function_response for content in llm_request.contents for part in content.parts]
        sent.append(sum(len(json.dumps(each.response)) for each in found if each))

    page, policy = pages(), host.new_policy(max_history_bytes=16_384)
    tools = {"page": lambda: page().replace(" ", '"')}
    await host.run(tools, *[["page"]] * 8, policy=policy, agent={"before_model_callback": measure})
    assert 12_000 < max(sent) <= 16_384


async def test_records_dates_and_lists_are_stored_as_json(host):
    class Row(pydantic.BaseModel):
        day: datetime.date

    [seen] = (await host.run({"rows": [Row(day=datetime.date(2024, 1, 1))] * 2_000}, ["rows"])).results
    assert json.loads(seen.saved) == [{"day": "2024-01-01"}] * 2_000


@pytest.mark.parametrize("mark", [{"error": "the build failed"}, {"status": "error"}])
async def test_an_error_beside_other_keys_stays_an_error(host, log, mark):
    value = {**mark, "log": log}
    [seen] = (await host.run({"build": value}, ["build"])).results
    assert seen.is_error
    assert json.loads(seen.saved) == value


async def test_a_result_that_ends_the_run_is_whole(host, log, artifacts):
    def report(tool_context: ToolContext):
        """Write the report."""
        tool_context.actions.skip_summarization = True
        return log

    run = await host.run({}, ["report"], native=[report])
    assert response(run.outcome) == {"result": log}
    assert not artifacts()


async def test_a_structured_answer_is_whole(host, log):
    class Report(pydantic.BaseModel):
        text: str

    run = await host.run(
        {"small": "ok"}, [("set_model_response", {"text": log})], agent={"output_schema": Report}
    )
    assert json.loads(run.outcome[-1].content.parts[0].text) == {"text": log}


async def test_a_long_running_tools_result_is_bounded(host, log):
    def start():
        """Start the build."""

    later = Part(function_response=FunctionResponse(id="call-0", name="start", response={"result": log}))
    run = await host.run({}, ["start"], native=[LongRunningFunctionTool(start)], prompts=["go", later])
    assert run.results[0].saved == log
    assert later.function_response.response == {"result": log}


@pytest.mark.filterwarnings("ignore:The `plugins` argument is deprecated")  # From inside `AgentTool`.
@pytest.mark.parametrize("kind", ["sub-agent", "tool"])
async def test_other_agents_are_bounded_and_can_read_back(host, log, kind):
    def grep(results):
        return [("spill_grep", {"locator": results[-1].locators[0], "pattern": "attic"})]

    script = host.script(["logs"], grep)
    expert = LlmAgent(name="expert", model=host.model(script=script), tools=[host.tool("logs", lambda: log)])
    if kind == "tool":
        await host.run({}, [("expert", {"request": "look"})], native=[AgentTool(expert)])
    else:
        await host.run({}, [("transfer_to_agent", {"agent_name": "expert"})], agent={"sub_agents": [expert]})
    assert script.results[0].saved == log
    assert "the attic" in script.results[1].text


async def test_an_mcp_servers_text_is_saved_as_text(host, mcp_command):
    connection = StdioConnectionParams(server_params=StdioServerParameters(**mcp_command), timeout=120)
    [seen] = (await host.run({}, ["dump"], native=[McpToolset(connection_params=connection)])).results
    assert seen.size <= CAP
    assert seen.saved == "a line from the server\n" * 50_000
