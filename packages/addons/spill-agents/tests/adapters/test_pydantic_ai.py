import json

import httpx2
import pydantic_ai
import pytest
from openai import AsyncOpenAI
from pydantic_ai import Agent, BinaryContent, DeferredToolRequests, ModelRetry, RunContext, Tool, ToolCallPart
from pydantic_ai.capabilities import AbstractCapability, ProcessHistory
from pydantic_ai.exceptions import CallDeferred, SkipToolExecution, ToolFailed, UserError
from pydantic_ai.messages import TextContent, ToolReturn
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai_harness import CodeMode

from dsh.spill_agents.pydantic_ai import SpillCapability
from dsh.spill_policy import SpillPolicy

from .hosts.base import Recording, pages, read_back

CAP = 16_384


@pytest.fixture
def host(make_host):
    return make_host("pydantic_ai")


def raising(error):
    def function():
        raise error

    return function


async def test_both_channels_share_the_cap_and_the_envelope_survives(host, log, rows):
    image = BinaryContent(b"png", media_type="image/png")
    content = [TextContent(log, metadata="why"), image]
    run = await host.run({"both": ToolReturn(rows, content=content, metadata={"all": log})}, ["both"])
    returned, prompt = run.outcome.all_messages()[2].parts
    assert len((returned.content + prompt.content[0].content).encode()) <= CAP
    assert json.loads(run.results[0].saved) == rows
    assert "Full text: " in prompt.content[0].content
    assert (returned.metadata, prompt.content[0].metadata, prompt.content[1]) == ({"all": log}, "why", image)


@pytest.mark.parametrize("value", [{"ok": True}, None, "done"])
async def test_a_small_value_stays_as_it_is_beside_large_content(host, log, value):
    run = await host.run({"both": ToolReturn(value, content=log)}, ["both"])
    returned, prompt = run.outcome.all_messages()[2].parts
    assert returned.content == value
    assert len(prompt.content.encode()) <= CAP


async def test_json_beside_text_and_an_image_is_its_own_artifact(host, rows):
    [seen] = (await host.run({"mix": [*host.with_image("Found these:"), rows]}, ["mix"])).results
    assert (seen.images, json.loads(seen.saved)) == (1, rows)
    assert "Found these:" in seen.text
    assert seen.size <= CAP


async def test_a_retry_is_bounded_and_stays_a_retry(host, log):
    run = await host.run({"build": raising(ModelRetry(log))}, ["build"])
    assert run.results[0].size <= CAP
    assert run.results[0].saved == log
    assert run.outcome.all_messages()[2].parts[0].outcome == "retried"


@pytest.mark.parametrize(
    "message", ['"' * 99_000, "\x01" * 99_000, "é\n" * 99_000, "\\" * 9_000], ids=range(4)
)
@pytest.mark.parametrize("cap", [1_024, CAP])
async def test_an_error_is_within_the_cap_on_the_wire_where_it_is_quoted(store, monkeypatch, message, cap):
    sent = []

    def reply(request):
        sent.append(json.loads(request.content)["messages"][-1]["content"])
        call = {"id": "c", "type": "function", "function": {"name": "build", "arguments": "{}"}}
        said = {"tool_calls": [call]} if len(sent) == 1 else {"content": "done"}
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **said}}
        body = {"id": "1", "created": 1, "model": "m", "object": "chat.completion", "choices": [choice]}
        return httpx2.Response(200, json=body)

    monkeypatch.setattr(pydantic_ai.models, "ALLOW_MODEL_REQUESTS", True)
    async with httpx2.AsyncClient(transport=httpx2.MockTransport(reply)) as scripted:
        client = AsyncOpenAI(api_key="none", base_url="http://model.invalid", http_client=scripted)
        await Agent(
            OpenAIChatModel("m", provider=OpenAIProvider(openai_client=client)),
            tools=[Tool(raising(ToolFailed(message)), name="build")],
            capabilities=[SpillCapability(SpillPolicy(store, max_inline_bytes=cap))],
        ).run("go")
    assert len(sent[1].encode()) <= cap
    assert json.loads(sent[1])["error"].count("Full text: ") == 1


async def test_an_error_in_the_middle_outlasts_the_room_made_for_quoting(host):
    def preview(text, budget):
        return 'a "quoted" line\n' * (budget // 33) + "THE FAILURE\n" + 'a "quoted" line\n' * (budget // 33)

    policy = host.new_policy(preview=preview)
    [seen] = (await host.run({"build": raising(ToolFailed("x" * 99_000))}, ["build"], policy=policy)).results
    assert CAP * 0.9 < seen.size <= CAP
    assert "THE FAILURE" in seen.text


async def test_code_that_calls_a_tool_through_the_agent_gets_the_whole_value(host, rows, artifacts):
    # Code mode dispatches this way.
    async def count(ctx: RunContext):
        call = ToolCallPart("rows", {}, f"{ctx.tool_call_id}__1")
        return len((await ctx.tool_manager.handle_call(call))["rows"])

    run = await host.run({"rows": rows}, ["count"], native=[count])
    assert run.results[0].text == "5000"
    assert not artifacts()


async def test_the_final_output_is_whole(host, log):
    def report() -> str:
        return log

    model = host.model(host.script(["final_result"]))
    agent = Agent(model, output_type=report, capabilities=[SpillCapability(host.policy)])
    assert (await agent.run("go")).output == log


async def test_a_deferred_result_is_bounded(host, log):
    script = host.script(["later"])
    agent = Agent(
        host.model(script),
        tools=[Tool(raising(CallDeferred()), name="later")],
        output_type=[str, DeferredToolRequests],
        capabilities=[SpillCapability(host.policy)],
    )
    paused = await agent.run("go")
    results = pydantic_ai.DeferredToolResults(calls={"call-0": log})
    resumed = await agent.run(message_history=paused.all_messages(), deferred_tool_results=results)
    assert script.results[0].saved == log
    assert [message.kind for message in resumed.new_messages()] == ["request", "response"]


async def test_a_result_from_a_hook_is_bounded(host, log):
    class Cache(AbstractCapability):
        async def before_tool_execute(self, ctx, **call):
            raise SkipToolExecution(log)

    run = await host.run({"logs": "unused"}, ["logs"], agent={"capabilities": [Cache()]})
    assert run.results[0].saved == log


async def test_what_a_capability_listed_earlier_redacts_is_never_saved(host, log):
    class Redact(AbstractCapability):
        async def wrap_tool_execute(self, ctx, *, args, handler, **call):
            return (await handler(args)).replace("attic", "*****")

    run = await host.run({"logs": log}, ["logs"], agent={"capabilities": [Redact()]})
    assert run.results[0].saved == log.replace("attic", "*****")


async def test_a_tool_search_reveals_what_it_found_however_small_the_cap(host):
    names = [f"weather_{letter * 120}" for letter in "abcdefghij"]
    hidden = [Tool(lambda: "sunny", name=name, description="weather", defer_loading=True) for name in names]
    policy = host.new_policy(max_inline_bytes=1_024)
    run = await host.run(
        {}, [("search_tools", {"queries": ["weather"]})], names[-1:], native=hidden, policy=policy
    )
    assert run.results[0].size > 1_024
    assert run.results[1].text == "sunny"


async def test_the_framework_refuses_a_name_clash_unless_our_tools_are_absent(host, save_only_store, log):
    with pytest.raises(UserError, match="spill_read"):
        await host.run({"spill_read": log})
    run = await host.run({"spill_read": log}, ["spill_read"], policy=host.new_policy(save_only_store))
    assert run.results[0].size <= CAP


async def test_code_mode_leaves_the_read_back_tools_with_the_model(host, log):
    steps = [("run_code", {"code": "len(await logs())"})], [("run_code", {"code": "await logs()"})]

    def grep(results):
        return read_back("spill_grep", pattern="attic")(results[1:])

    def logs() -> str:
        return log

    run = await host.run({}, *steps, grep, native=[logs], agent={"capabilities": [CodeMode()]})
    length, preview, answer = run.results
    assert sorted(run.tools) == sorted(["run_code", *host.read_back_names])
    assert length.text == str(len(log))
    assert preview.saved == log
    assert "the attic" in answer.text


async def test_what_a_tool_adds_as_the_user_is_not_the_task(host, store, log):
    def enqueue(ctx: RunContext):
        ctx.enqueue("A message that a tool queued for the model.")
        return "ok"

    policy, task = Recording(store), "Which item was served from the attic?"
    tools = {"logs": log, "page": ToolReturn("ok", content="Here is a web page about other things.")}
    await host.run(tools, ["page"], ["enqueue"], ["logs"], native=[enqueue], policy=policy, prompts=[task])
    assert [call.task for call in policy.calls] == [task]


async def test_a_history_processor_does_not_store_the_notes(host):
    policy, agent = (
        host.new_policy(max_history_bytes=8_192),
        {"capabilities": [ProcessHistory(lambda m: m[:])]},
    )
    run = await host.run({"page": pages()}, *[["page"]] * 4, policy=policy, agent=agent)
    assert [seen.size > 4_000 for seen in run.results] == [False, False, False, True]
    assert [seen.size for seen in run.stored] == [4_096] * 4
