import json

import pytest
from mcp import StdioServerParameters, stdio_client
from strands import Agent
from strands.hooks import AfterToolCallEvent, HookOrder, MessageAddedEvent
from strands.tools.mcp import MCPClient

from .hosts.base import Recording, read_back

CAP = 16_384


@pytest.fixture
def host(make_host):
    return make_host("strands")


def result(*blocks, **envelope):
    return {"status": "success", "content": list(blocks), **envelope}


async def test_json_beside_text_is_its_own_artifact(host, rows):
    [seen] = (await host.run({"rows": result({"text": "Found these:"}, {"json": rows})}, ["rows"])).results
    assert seen.text.startswith("Found these:\n")
    assert seen.size <= CAP
    assert json.loads(seen.saved) == rows


async def test_many_json_blocks_are_one_array(host, rows):
    [seen] = (await host.run({"rows": result(*({"json": row} for row in rows["rows"]))}, ["rows"])).results
    assert seen.size <= CAP
    assert json.loads(seen.saved) == rows["rows"]


async def test_the_envelope_and_documents_survive(host, log):
    document = {"document": {"format": "pdf", "name": "a", "source": {"bytes": "pdf"}}}
    whole = result({"text": log}, document, metadata={"ms": 3}, structuredContent={"all": log})
    agent = host.agent(host.script(["all"]), [host.tool("all", lambda: whole)])
    await agent.invoke_async("go")
    kept = agent.messages[2]["content"][0]["toolResult"]
    assert len(kept["content"][0]["text"].encode()) <= CAP
    assert {**kept, "content": kept["content"][1:]} == {**whole, "content": [document]}


async def test_search_results_stay_whole(host, log, artifacts):
    found = {"searchResult": {"source": "s", "title": "t", "content": [{"text": log}]}}
    [seen] = (await host.run({"search": result(found, {"text": log})}, ["search"])).results
    assert seen.text.endswith(log)
    assert not artifacts()


def test_a_direct_call_gets_the_whole_value_and_the_model_a_preview(host, rows):
    script = host.script()
    agent = host.agent(script, [host.tool("rows", lambda: rows)])
    assert json.loads(agent.tool.rows()["content"][0]["text"]) == rows
    agent("go")
    assert script.results[0].size <= CAP
    assert json.loads(script.results[0].saved) == rows


async def test_a_call_from_inside_a_tool_gets_the_whole_value(host, rows, artifacts):
    def count():
        return len(json.loads(agent.tool.rows(record_direct_tool_call=False)["content"][0]["text"])["rows"])

    script = host.script(["count"])
    agent = host.agent(script, [host.tool("rows", lambda: rows), host.tool("count", count)])
    await agent.invoke_async("go")
    assert script.results[0].text == "5000"
    assert not artifacts()


async def test_a_delegates_answer_is_whole(host, log):
    expert = Agent(host.model(host.script(), answer=log), name="expert", callback_handler=None)
    run = await host.run({}, [("expert", {"input": "report"})], native=[expert.as_tool(delegate=True)])
    assert str(run.outcome).strip() == log


async def test_a_background_tasks_result_is_bounded(host, log):
    run = await host.run({"logs": log}, ["logs"], agent={"background_tasks": {"always": ["logs"]}})
    assert run.results[-1].size <= CAP
    assert log in run.results[-1].saved


async def test_what_the_last_tool_hook_redacts_is_never_saved(host, log):
    def redact(event):
        event.result = {**event.result, "content": [{"text": log.replace("attic", "*****")}]}

    script = host.script(["logs"])
    agent = host.agent(script, [host.tool("logs", lambda: log)])
    agent.add_hook(redact, AfterToolCallEvent, order=HookOrder.SDK_LAST)
    await agent.invoke_async("go")
    assert script.results[0].saved == log.replace("attic", "*****")


async def test_a_restored_session_holds_the_preview_and_can_read_back(host, log):
    def grep(results):
        return [("spill_grep", {"locator": results[0].locators[0], "pattern": "attic"})]

    await host.run({"logs": log}, ["logs"], session="chat-1")
    preview, answer = (await host.run({}, grep, session="chat-1")).results
    assert preview.size <= CAP
    assert "the attic" in answer.text


async def test_a_session_manager_never_sees_the_whole_result(host, log):
    sizes = []

    class Recorder:
        # Session managers listen in this way.
        def register_hooks(self, registry):
            registry.add_callback(MessageAddedEvent, lambda event: sizes.append(len(str(event.message))))

    await host.run({"logs": log}, ["logs"], agent={"hooks": [Recorder()]})
    assert 5_000 < max(sizes) < 2 * CAP


def test_an_mcp_servers_tools_are_bounded(host, mcp_command):
    script = host.script(["dump"])
    with MCPClient(lambda: stdio_client(StdioServerParameters(**mcp_command)), startup_timeout=120) as client:
        host.agent(script, client.list_tools_sync())("go")
    assert script.results[0].size <= CAP
    assert script.results[0].saved == "a line from the server\n" * 50_000


@pytest.mark.parametrize("preset", ["auto", "agentic"])
async def test_a_context_manager_cuts_neither_previews_nor_pages(host, log, preset):
    steps = ["logs"], read_back("spill_read", count=1_000), ["other"]
    tools, policy = (
        {"logs": log, "other": "word " * 10_000},
        host.new_policy(max_inline_bytes=60_000, preview="head-tail"),
    )
    run = await host.run(tools, *steps, policy=policy, agent={"context_manager": preset})
    preview, page, other = run.results
    assert min(preview.size, page.size) > 55_000
    assert max(preview.size, page.size) <= 60_000
    assert other.size < 10_000, "the manager still cuts what we left alone"


def test_a_direct_calls_record_is_not_the_task(host, store, log):
    policy, task = Recording(store), "Which item was served from the attic?"
    tools = [host.tool("logs", lambda: log), host.tool("small", lambda: "ok")]
    agent = host.agent(host.script([], ["logs"]), tools, policy)
    agent.tool.small()
    agent(task)
    agent.tool.logs()
    agent("go on")
    assert [call.task for call in policy.calls] == [task, f"{task}\ngo on"]
