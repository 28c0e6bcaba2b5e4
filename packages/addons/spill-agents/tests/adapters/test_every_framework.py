"""What every adapter promises."""

import json
import subprocess
import sys

import pytest

from dsh.spill import SpillContext
from dsh.spill_agents.adk import SpillPlugin as AdkPlugin
from dsh.spill_agents.langchain import SpillMiddleware
from dsh.spill_agents.pydantic_ai import SpillCapability
from dsh.spill_agents.strands import SpillPlugin
from dsh.spill_policy import SpillPolicy

from .hosts.base import read_back

CAP = 16_384
EXTRAS = {
    "langchain": ("langchain", "langchain"),
    "pydantic_ai": ("pydantic_ai", "pydantic-ai"),
    "openai_agents": ("agents", "openai-agents"),
    "strands": ("strands", "strands"),
    "adk": ("google.adk", "adk"),
}


async def test_the_model_finds_the_answer_in_two_megabytes(host_in_each_mode, log):
    run = await host_in_each_mode.run({"logs": log}, ["logs"], read_back("spill_grep", pattern="attic"))
    preview, answer = run.results
    assert len(log) > 2_000_000
    assert preview.size <= CAP
    assert "attic" not in preview.text
    assert preview.saved == log
    assert '017321 GET "/items/17321" 200 in 55 ms, served from the attic' in answer.text
    assert not preview.is_error
    assert not answer.is_error


async def test_each_oversized_result_is_reported_once(host, events, log):
    tools = {"small": "ok", "logs": log, "build": lambda: host.fail(log)}
    run = await host.run(tools, ["small"], ["logs"], ["build"], session="chat-1")
    assert [(event.call.session_id, event.call.tool_name, event.call.call_id) for event in events] == [
        ("chat-1", "logs", "call-1"),
        ("chat-1", "build", "call-2"),
    ]
    assert [seen.locators for seen in run.results] == [[], *([event.refs[0].locator] for event in events)]
    assert len(log) <= events[0].bytes_in < 1.1 * len(log)
    assert run.results[1].size <= events[0].bytes_out <= CAP
    assert events[0].error is None


async def test_a_failed_save_is_reported(host, events, broken_store, log):
    await host.run({"logs": log}, ["logs"], policy=host.new_policy(broken_store))
    [event] = events
    assert not event.refs
    assert "the disk is full" in str(event.error)


async def test_a_result_at_the_cap_is_untouched(host, artifacts):
    exact = "x" * (CAP - len(host.wrapping))
    run = await host.run({"exact": exact, "over": exact + "x"}, ["exact"], ["over"])
    assert run.results[0].text == exact
    assert run.results[1].size <= CAP
    assert len(artifacts()) == 1


async def test_a_structured_value_is_stored_as_json_and_can_be_queried(host, rows):
    query = read_back("spill_query", filter=".rows[] | select(.id == 4321) | .name")
    preview, answer = (await host.run({"rows": rows}, ["rows"], query)).results
    assert preview.size <= CAP
    assert json.loads(preview.saved) == rows
    assert "café 4321" in answer.text


async def test_an_image_survives_beside_bounded_text(host, log):
    [seen] = (await host.run({"shot": host.with_image(log)}, ["shot"])).results
    assert seen.images == 1
    assert seen.size <= CAP
    assert seen.saved == log


async def test_an_image_does_not_count_towards_the_cap(host, artifacts):
    [seen] = (await host.run({"shot": host.with_image("a caption")}, ["shot"])).results
    assert seen.images == 1
    assert "a caption" in seen.text
    assert not artifacts()


async def test_a_large_error_is_bounded_and_stays_an_error(host, log):
    [seen] = (await host.run({"build": lambda: host.fail(log)}, ["build"])).results
    assert seen.is_error
    assert seen.size <= CAP
    assert seen.saved.endswith(log)
    assert "035999 GET" in seen.text


async def test_a_lone_surrogate_is_spilled_without_a_crash(host):
    tools = {"text": "caf\udce9\n" * 40_000, "value": {"names": ["caf\udce9"] * 40_000}}
    text, value = (await host.run(tools, ["text"], ["value"])).results
    assert max(text.size, value.size) <= CAP
    assert json.loads(value.saved) == tools["value"]


async def test_parallel_calls_share_the_turn_budget(host):
    policy = host.new_policy(max_turn_bytes=40_000)
    run = await host.run({"page": "word " * 3_200}, ["page"] * 20, ["page"], policy=policy)
    *flood, alone = run.results
    assert len({seen.locators[0] for seen in flood}) == 20
    assert sum(seen.size for seen in flood) <= 40_000
    assert alone.text == "word " * 3_200


async def test_read_back_answers_are_not_spilled_again(host, artifacts):
    # The default cap sizes a page, and the tool's own cap would spill one that went through the policy.
    policy = host.new_policy(per_tool={"spill_read": {"max_inline_bytes": 2_048}})
    text = "\n".join(letter * 20_000 for letter in "abcde")
    steps = [read_back("spill_read", line=line) for line in (1, 2)]
    _, first, second = (await host.run({"wide": text}, ["wide"], *steps, policy=policy)).results
    assert "a" * 3_000 in first.text
    assert "b" * 3_000 in second.text
    assert max(first.size, second.size) <= CAP
    assert len(artifacts()) == 1


async def test_read_back_answers_keep_the_policys_cap(host, log):
    policy = host.new_policy(max_inline_bytes=2_000)
    run = await host.run({"logs": log}, ["logs"], read_back("spill_read"), policy=policy)
    assert all(500 < seen.size <= 2_000 for seen in run.results)


async def test_a_tool_that_only_shares_our_name_is_bounded(host, log):
    run = await host.run(
        {"spill_read": log}, ["spill_read"], read_back("saved_grep", pattern="attic"), prefix="saved_"
    )
    assert run.results[0].size <= CAP
    assert "saved_grep" in run.results[0].text
    assert "the attic" in run.results[1].text


@pytest.mark.parametrize("name", ["langchain", "openai_agents", "strands", "adk"])
async def test_the_agents_own_tool_keeps_its_name_and_is_bounded(make_host, name, log, caplog):
    run = await make_host(name).run({"spill_read": log}, ["spill_read"])
    assert run.results[0].saved == log
    assert run.tools.count("spill_read") == 1
    assert "another prefix" in caplog.text


async def test_skip_tools_exempts_a_tool(host, log):
    run = await host.run({"read": log}, ["read"], policy=host.new_policy(skip_tools=["read"]))
    assert run.results[0].text == log


async def test_the_notice_names_only_tools_that_the_agent_has_and_search_first(host, log):
    run = await host.run({"logs": log}, ["logs"])
    hint = run.results[0].text.rpartition(run.results[0].locators[0])[2]
    assert set(run.tools) == {"logs", *host.read_back_names}
    assert 0 <= hint.find("spill_grep") < hint.find("spill_read")


async def test_a_save_only_store_adds_no_tools_and_keeps_its_hint(host, save_only_store, log):
    run = await host.run({"logs": log}, ["logs"], policy=host.new_policy(save_only_store))
    assert run.tools == ["logs"]
    assert "Ask the operator." in run.results[0].text
    assert "spill_grep" not in run.results[0].text


async def test_the_policys_own_hint_wins(host, log):
    run = await host.run({"logs": log}, ["logs"], policy=host.new_policy(hint=lambda ref: "Use less."))
    assert run.results[0].text.endswith("Use less.]")


async def test_the_tools_come_and_go_with_a_contexts_store(host, store, log):
    context, registrations = SpillContext(), []
    tools = {
        "provide": lambda: registrations.append(context.provide(store)) or "ok",
        "release": lambda: registrations[0].__exit__() or "ok",
        "logs": log,
    }

    def grep(results):
        return [("spill_grep", {"locator": results[1].locators[0], "pattern": "attic"})]

    run = await host.run(tools, ["provide"], ["logs"], grep, ["release"], policy=host.new_policy(context))
    assert [set(names) >= host.read_back_names for names in run.offers] == [False, True, True, True, False]
    assert "the attic" in run.results[2].text


async def test_a_failed_save_changes_nothing(host, broken_store, log, rows, caplog):
    tools = {"rows": rows, "shot": host.with_image(log), "build": lambda: host.fail(log)}
    steps = ["rows"], ["shot"], ["build"]
    failed = await host.run(tools, *steps, policy=host.new_policy(broken_store))
    exempt = await host.run(tools, *steps, policy=host.new_policy(broken_store, skip_tools=tools))
    assert failed.results == exempt.results
    assert all(seen.size > CAP for seen in failed.results)
    assert broken_store.attempts == 3
    assert "the disk is full" in caplog.text


async def test_a_failed_save_can_leave_a_preview(host, broken_store, log):
    policy = host.new_policy(broken_store, on_failure="preview")
    [seen] = (await host.run({"build": lambda: host.fail(log)}, ["build"], policy=policy)).results
    assert seen.size <= CAP
    assert "not saved" in seen.text


async def test_mistakes_by_the_model_are_tool_errors_and_the_run_goes_on(host, log):
    run = await host.run(
        {"logs": log},
        ["logs"],
        [("spill_grep", {"locator": "nowhere", "pattern": "x"})],
        read_back("spill_grep", pattern="("),
        read_back("spill_grep"),
        read_back("spill_grep", pattern="x", self=1, ctx=2, config=3),
        read_back("spill_grep", pattern="attic"),
    )
    assert [seen.is_error for seen in run.results] == [False, True, True, True, True, False]
    assert "not from this store" in run.results[1].text


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        (None, "chat-1"),
        ("mine", "mine"),
        (lambda context: "found", "found"),
        (lambda context: None, "chat-1"),
    ],
)
async def test_the_session_comes_from_the_framework_or_the_override(host, store, log, override, expected):
    run = await host.run({"logs": log}, ["logs"], session="chat-1", session_id=override)
    info = await store.describe(run.results[0].locators[0])
    assert (info.owner.session_id, info.source.tool_name, info.source.call_id) == (expected, "logs", "call-0")


@pytest.mark.parametrize(
    ("name", "find"),
    [
        ("langchain", lambda runtime: runtime.config["configurable"]["thread_id"] + "!"),
        ("pydantic_ai", lambda ctx: ctx.conversation_id + "!"),
        ("openai_agents", lambda context: context.run_config.group_id + "!"),
        ("strands", lambda agent: agent.session_id + "!"),
        ("adk", lambda context: context.session.id + "!"),
    ],
)
async def test_a_session_function_gets_the_frameworks_context(make_host, store, log, name, find):
    run = await make_host(name).run({"logs": log}, ["logs"], session="chat-1", session_id=find)
    assert (await store.describe(run.results[0].locators[0])).owner.session_id == "chat-1!"


async def test_a_session_function_that_fails_does_not_fail_the_call(host, log, artifacts, caplog):
    run = await host.run({"logs": log}, ["logs"], session_id=lambda context: context.no_such_thing)
    assert run.results[0].text == log
    assert not artifacts()
    assert "no_such_thing" in caplog.text


async def test_authorize_keeps_a_made_up_session_to_itself(host, log):
    def same_session(session, info):
        return session == info.owner.session_id

    owner = await host.run(
        {"logs": log}, ["logs"], read_back("spill_grep", pattern="attic"), authorize=same_session
    )
    grep = [("spill_grep", {"locator": owner.results[0].locators[0], "pattern": "attic"})]
    stranger = await host.run({}, grep, authorize=same_session)
    bearer = await host.run({}, grep)
    assert "the attic" in owner.results[1].text
    assert stranger.results[0].is_error
    assert "the attic" in bearer.results[0].text


@pytest.mark.parametrize("adapter", [SpillMiddleware, SpillCapability, SpillPlugin, AdkPlugin])
def test_bad_options_are_refused_at_once(adapter, store):
    with pytest.raises(TypeError, match=r"must be a SpillPolicy\(store\)"):
        adapter(store)
    with pytest.raises(TypeError, match="session_id must be"):
        adapter(SpillPolicy(store), session_id=7)


@pytest.mark.parametrize("module", EXTRAS)
def test_a_missing_framework_is_an_import_error_that_names_the_extra(module):
    package, extra = EXTRAS[module]
    code = f"import sys; sys.modules[{package!r}] = None; import dsh.spill_agents.{module}"
    last_line = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    ).stderr.splitlines()[-1]
    assert last_line.startswith("ImportError")
    assert f"dsh-spill-agents[{extra}]" in last_line
