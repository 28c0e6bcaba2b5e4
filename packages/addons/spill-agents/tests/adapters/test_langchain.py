import json

import pytest
from langchain.agents.middleware import (
    LLMToolSelectorMiddleware,
    before_model,
    wrap_model_call,
    wrap_tool_call,
)
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from langchain_core.messages import HumanMessage, RemoveMessage, ToolMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command

from .hosts.base import Recording, pages, read_back

CAP = 16_384


@pytest.fixture(params=["async", "sync"])
def host(request, make_host):
    return make_host("langchain", request.param)


def returning(make, name="make"):
    @tool(name)
    def function(runtime: ToolRuntime):
        """A tool."""
        return make(runtime)

    return function


async def test_the_envelope_survives(host, log):
    def message(runtime):
        content = host.with_image(log)
        content[0]["cache_control"] = {"type": "ephemeral"}
        envelope = {"artifact": {"all": log}, "response_metadata": {"ms": 3}, "status": "error", "id": "m1"}
        return ToolMessage(content, tool_call_id=runtime.tool_call_id, **envelope)

    run = await host.run({}, ["make"], native=[returning(message)])
    kept = run.outcome["messages"][2]
    assert (kept.artifact, kept.response_metadata, kept.id) == ({"all": log}, {"ms": 3}, "m1")
    assert kept.content[0]["cache_control"] == {"type": "ephemeral"}
    assert (run.results[0].images, run.results[0].is_error, run.results[0].saved) == (1, True, log)


async def test_json_beside_text_is_its_own_artifact(host, rows):
    blocks = [{"type": "text", "text": "Found these:"}, {"type": "json", "json": rows}]
    [seen] = (await host.run({"rows": blocks}, ["rows"])).results
    assert seen.text.startswith("Found these:\n")
    assert seen.size <= CAP
    assert json.loads(seen.saved) == rows


@pytest.mark.parametrize(
    "block",
    [
        lambda text: {"type": "text-plain", "text": text, "mime_type": "text/plain"},
        lambda text: {"type": "custom_tool_call_output", "output": text},
        lambda text: {"type": "document", "source": {"type": "text", "data": text}},
        lambda text: {"type": "search_result", "title": "t", "content": [{"type": "text", "text": text}]},
    ],
)
async def test_text_in_other_kinds_of_block_is_bounded(host, block):
    make = returning(lambda runtime: ToolMessage([block("z" * 99_000)], tool_call_id=runtime.tool_call_id))
    [seen] = (await host.run({}, ["make"], native=[make])).results
    assert seen.text.count("z") < CAP
    assert "z" * 99_000 in seen.saved


@pytest.mark.parametrize(
    "wrap",
    [
        lambda text, id: Command(update={"messages": [ToolMessage(text, tool_call_id=id)]}),
        lambda text, id: Command(
            update={"messages": [{"role": "tool", "content": text, "tool_call_id": id}]}
        ),
        lambda text, id: [
            Command(update={}),
            Command(update={"messages": [ToolMessage(text, tool_call_id=id)]}),
        ],
        lambda text, id: [Command(update={}), ToolMessage(text, tool_call_id=id)],
    ],
    ids=["command", "dict", "commands", "mixed"],
)
async def test_a_message_inside_commands_is_bounded(host, log, wrap):
    run = await host.run({}, ["make"], native=[returning(lambda runtime: wrap(log, runtime.tool_call_id))])
    assert run.results[0].size <= CAP
    assert run.results[0].saved == log


async def test_a_command_keeps_its_other_updates_and_its_messages_share_the_cap(host, log):
    def command(runtime):
        messages = [ToolMessage(log, tool_call_id=runtime.tool_call_id), HumanMessage(log)]
        return Command(update={"messages": messages, "structured_response": log})

    run = await host.run({}, ["make"], native=[returning(command)])
    texts = [message.content for message in run.outcome["messages"][2:4]]
    assert all("Full text: " in text for text in texts)
    assert len("".join(texts).encode()) <= CAP
    assert run.outcome["structured_response"] == log


async def test_more_messages_than_there_is_room_for_notices_are_saved_as_one(host):
    def command(runtime):
        pages = [HumanMessage(f"page {n}\n" * 200) for n in range(200)]
        return Command(update={"messages": [ToolMessage("ok", tool_call_id=runtime.tool_call_id), *pages]})

    run = await host.run({}, ["make"], native=[returning(command)])
    assert [message.type for message in run.outcome["messages"]] == ["human", "ai", "tool", "ai"]
    assert run.results[0].size <= CAP
    assert run.results[0].saved.count("page") == 40_000


async def test_the_history_that_a_command_carries_is_left_alone(host, log, artifacts):
    def add(runtime):
        messages = [ToolMessage("ok", tool_call_id=runtime.tool_call_id), HumanMessage(log)]
        return Command(update={"messages": messages})

    def hand_over(runtime):
        own = ToolMessage("handed over", tool_call_id=runtime.tool_call_id)
        return Command(
            update={"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), *runtime.state["messages"], own]}
        )

    policy = host.new_policy(skip_tools=["add", "read"])
    native = [returning(add, "add"), returning(hand_over)]
    run = await host.run({"read": log}, ["add"], ["read"], ["make"], native=native, policy=policy)
    assert [message.content for message in run.outcome["messages"]].count(log) == 2
    assert not artifacts()


async def test_a_return_direct_result_is_whole_only_if_it_ends_the_run(host, log):
    direct = host.tool("report", host._function(log))
    direct.return_direct = True
    alone = await host.run({}, ["report"], native=[direct])
    beside = await host.run({"other": "ok"}, ["report", "other"], native=[direct])
    assert alone.outcome["messages"][-1].content == log
    assert beside.results[0].saved == log


async def test_code_that_calls_a_tool_gets_the_whole_value(host, rows):
    inner = host.tool("rows", host._function(rows))
    run = await host.run({"count": lambda: str(len(inner.invoke({})["rows"]))}, ["count"], native=[inner])
    assert run.results[0].text == "5000"


async def test_what_later_middleware_redacts_is_never_saved(make_host, log):
    @wrap_tool_call
    def redact(request, handler):
        message = handler(request)
        return message.model_copy(update={"content": message.content.replace("attic", "*****")})

    run = await make_host("langchain", "sync").run({"logs": log}, ["logs"], agent={"middleware": [redact]})
    assert run.results[0].saved == log.replace("attic", "*****")


@pytest.mark.parametrize("kind", ["file", "image", "text"])
async def test_records_that_only_look_like_blocks_are_bounded_and_saved_as_json(host, kind):
    records = [{"type": kind, "name": f"entry {number}"} for number in range(3000)]
    [seen] = (await host.run({"listing": records}, ["listing"])).results
    assert seen.size <= CAP
    assert json.loads(seen.saved) == records


class Selector(FakeListChatModel):
    def with_structured_output(self, schema, **options):
        return RunnableLambda(lambda messages: {"tools": self.responses})


@pytest.mark.parametrize("place", ["before", "middleware"])
@pytest.mark.parametrize("chosen", [["logs"], ["logs", "spill_grep"]])
async def test_a_tool_selector_cannot_drop_the_tools_that_a_notice_names(host, log, place, chosen):
    agent = {place: [LLMToolSelectorMiddleware(model=Selector(responses=chosen))]}
    run = await host.run(
        {"logs": log, "other": "ok"}, ["logs"], read_back("spill_grep", pattern="attic"), agent=agent
    )
    assert sorted(run.offers[0]) == chosen
    assert sorted(run.offers[1]) == sorted(["logs", *host.read_back_names])
    assert "the attic" in run.results[1].text


async def test_middleware_can_still_take_every_tool_away(make_host, log):
    @wrap_model_call
    def answer_now(request, handler):
        return handler(request.override(tools=[]) if len(request.messages) > 1 else request)

    run = await make_host("langchain", "sync").run(
        {"logs": log}, ["logs"], agent={"middleware": [answer_now]}
    )
    assert run.results[0].locators
    assert run.tools == []


async def test_tools_that_middleware_turns_into_dicts_are_offered_once(make_host, log):
    @wrap_model_call
    def convert(request, handler):
        return handler(request.override(tools=[convert_to_openai_tool(tool) for tool in request.tools]))

    host = make_host("langchain", "sync")
    run = await host.run({"logs": log}, ["logs"], agent={"middleware": [convert]})
    assert sorted(run.tools) == sorted(["logs", *host.read_back_names])


async def test_what_tools_and_middleware_add_as_the_user_is_not_the_task(host, store, log):
    def add(runtime):
        messages = [ToolMessage("ok", tool_call_id=runtime.tool_call_id), HumanMessage("Here is a web page.")]
        return Command(update={"messages": messages})

    @before_model
    def remind(state, runtime):
        marks = {"lc_source": "reminder"} if len(state["messages"]) == 1 else {}
        return {"messages": [HumanMessage("Remember to keep your answers short.", additional_kwargs=marks)]}

    policy, task = Recording(store), "Which item was served from the attic?"
    options = {"native": [returning(add)], "agent": {"middleware": [remind]}}
    await host.run({"logs": log}, ["make"], ["logs"], policy=policy, prompts=[task], **options)
    assert [call.task for call in policy.calls] == [task]


async def test_a_message_after_a_return_direct_result_is_the_persons(host, store, log):
    direct = host.tool("report", host._function("a report"))
    direct.return_direct = True
    policy, prompts = (
        Recording(store),
        ["Give me the report for this week.", "Which item came from the attic?"],
    )
    await host.run({"logs": log}, ["report"], ["logs"], native=[direct], policy=policy, prompts=prompts)
    assert [call.task for call in policy.calls] == prompts[1:]


async def test_checkpoints_hold_no_notes(host):
    saver, policy = InMemorySaver(), host.new_policy(max_history_bytes=8_192)
    run = await host.run(
        {"page": pages()}, *[["page"]] * 4, policy=policy, session="chat", agent={"checkpointer": saver}
    )
    saved = str([entry.checkpoint for entry in saver.list(None)])
    assert "Full text: " in run.results[0].text
    assert "the code of page 0" in saved
    assert "Full text: " not in saved


async def test_a_session_function_gets_a_tool_runtime_for_the_history_too(host, store, artifacts):
    def find(runtime):
        return runtime.config["configurable"]["thread_id"] + "!"

    policy = host.new_policy(max_history_bytes=8_192)
    await host.run({"page": pages()}, *[["page"]] * 3, policy=policy, session="chat", session_id=find)
    assert (await store.describe(str(artifacts()[0]))).owner.session_id == "chat!"
