import dataclasses
import datetime
import gc
import json
import weakref

import agents
import pydantic
import pytest
from agents import Agent, Runner, RunState, ToolGuardrailFunctionOutput, handoff
from agents.mcp import MCPServerStdio
from agents.sandbox import SandboxAgent, SandboxRunConfig
from agents.sandbox.capabilities import Shell
from agents.sandbox.sandboxes.unix_local import UnixLocalSandboxClient
from agents.testing import function_call
from openai.types.responses import ResponseCustomToolCall, ResponseFunctionShellToolCall
from openai.types.responses.response_function_tool_call import CallerProgram
from openai.types.responses.response_output_item import LocalShellCall, Program

from dsh.spill_agents.openai_agents import with_spill

from .hosts.base import Recording, pages, read_first_note

CAP = 16_384


@pytest.fixture
def host(make_host):
    return make_host("openai_agents")


@pytest.fixture
def logs(host, log):
    return host.tool("logs", lambda: log)


def shell_call(id):
    action = {"commands": ["make"]}
    return ResponseFunctionShellToolCall(
        type="shell_call", id=id, call_id=id, status="completed", action=action
    )


async def test_a_value_whose_json_fits_is_sent_as_json_and_not_saved(host, artifacts):
    days = [datetime.date(2024, 1, 1)] * 1_000
    [seen] = (await host.run({"days": days}, ["days"])).results
    assert len(str(days)) > CAP
    assert json.loads(seen.text) == ["2024-01-01"] * 1_000
    assert not artifacts()


async def test_a_small_value_reaches_the_model_as_the_sdk_prints_it(host):
    assert (await host.run({"small": {"ok": True}}, ["small"])).results[0].text == "{'ok': True}"


async def test_records_are_stored_as_json_without_what_their_printed_form_hides(host):
    @dataclasses.dataclass
    class User:
        name: str
        token: str = dataclasses.field(repr=False)

    @dataclasses.dataclass
    class Card:
        number: str

        def __repr__(self):
            return "<card>"

    class Page(pydantic.BaseModel):
        items: list
        key: str = pydantic.Field(repr=False)

    page = Page(items=[User("a", "secret"), Card("secret")] * 2_000, key="secret")
    [seen] = (await host.run({"page": page}, ["page"])).results
    assert json.loads(seen.saved) == {"items": [{"name": "a"}, "<card>"] * 2_000}


async def test_a_value_with_no_json_form_is_stored_as_printed(host):
    value = {(n, n): n for n in range(5_000)}
    assert (await host.run({"grid": value}, ["grid"])).results[0].saved == str(value)


async def test_an_iterator_in_a_value_is_not_read(host):
    value = {"text": "x" * 99_000, "rest": iter(["unread"]), "raw": b"\xff"}
    [seen] = (await host.run({"page": value}, ["page"])).results
    assert json.loads(seen.saved) == {**value, "rest": repr(value["rest"]), "raw": repr(b"\xff")}
    assert list(value["rest"]) == ["unread"]


async def test_a_typed_output_is_stored_as_its_declared_type(host):
    class Public(pydantic.BaseModel):
        text: str

    tool = host.tool("page", lambda: {"text": "x" * 99_000, "key": "secret"}, output_type=Public)
    [seen] = (await host.run({}, ["page"], native=[tool])).results
    assert json.loads(seen.saved) == {"text": "x" * 99_000}
    assert seen.size <= CAP


async def test_files_survive_beside_text(host, log):
    file = agents.ToolOutputFileContent(file_id="file-1", filename="a.pdf")
    run = await host.run({"both": [{"type": "text", "text": log}, file]}, ["both"])
    sent = run.outcome.to_input_list()[2]["output"]
    assert sent[1] == {"type": "input_file", "file_id": "file-1", "filename": "a.pdf"}
    assert run.results[0].saved == log


async def test_guardrails_see_the_whole_output_and_what_they_send_instead_is_bounded(host, log):
    @agents.tool_output_guardrail
    def redact(data):
        return ToolGuardrailFunctionOutput.reject_content(data.output.replace("attic", "*****"), "found one")

    tool = host.tool("logs", lambda: log, tool_output_guardrails=[redact])
    run = await host.run({}, ["logs"], native=[tool])
    [verdict] = run.outcome.tool_output_guardrail_results
    assert run.results[0].saved == log.replace("attic", "*****")
    assert (verdict.guardrail.get_name(), verdict.output.output_info) == ("redact", "found one")


@pytest.mark.parametrize(
    ("behavior", "whole"), [("stop_on_first_tool", 0), ({"stop_at_tool_names": ["second"]}, 1)]
)
async def test_only_the_final_output_is_whole(host, log, behavior, whole):
    run = await host.run(
        {"first": log, "second": log}, ["first", "second"], agent={"tool_use_behavior": behavior}
    )
    outputs = [item["output"] for item in run.outcome.to_input_list() if "output" in item]
    assert run.outcome.final_output == outputs[whole] == log
    assert len(outputs[1 - whole].encode()) <= CAP


async def test_a_result_beside_a_handoff_is_not_final(host, log):
    script = host.script()
    options = {
        "tool_use_behavior": "stop_on_first_tool",
        "handoffs": [Agent("next", model=host.model(script))],
    }
    await host.run({"logs": log}, ["logs", "transfer_to_next"], agent=options)
    assert script.results[0].saved == log


@pytest.mark.parametrize("final", [True, False])
async def test_a_tool_use_behavior_function_gets_the_whole_value(host, rows, final):
    got = []

    def decide(context, results):
        got.append(results[0].output)
        return agents.ToolsToFinalOutputResult(final, results[0].output)

    run = await host.run({"rows": rows}, ["rows"], agent={"tool_use_behavior": decide})
    assert got == [rows]
    assert run.outcome.final_output == str(rows) if final else run.results[0].size <= CAP


async def test_a_program_gets_the_whole_value(host, rows, artifacts):
    def program(id):
        return Program(type="program", id="p", call_id="p", code="rows()", fingerprint="f")

    def call(id):
        caller = CallerProgram(type="program", caller_id="p")
        return function_call("rows", {}, call_id=id).model_copy(update={"caller": caller})

    native = [
        host.tool("rows", lambda: rows, allowed_callers=["programmatic"]),
        agents.ProgrammaticToolCallingTool(),
    ]
    run = await host.run({}, [("", program), ("", call)], native=native)
    assert json.loads(run.results[0].text) == rows
    assert not artifacts()


async def test_a_shells_streams_share_the_cap_and_each_outcome_survives(host, log):
    failed = agents.ShellCallOutcome(type="exit", exit_code=2)
    commands = [{"stdout": log}, agents.ShellCommandOutput("more", "no rule", failed)]
    shell = agents.ShellTool(executor=lambda request: agents.ShellResult(commands))
    run = await host.run({}, [("", shell_call)], native=[shell])
    sent = run.outcome.to_input_list()[2]["output"]
    assert run.results[0].size <= CAP
    assert run.results[0].saved == log + "\nmore"
    assert (sent[1]["stderr"], sent[1]["outcome"]["exit_code"]) == ("no rule", 2)


async def test_a_shells_exception_is_bounded_and_stays_a_failure(host, log):
    shell = agents.ShellTool(executor=lambda request: host.fail(log))
    run = await host.run({}, [("", shell_call)], native=[shell])
    assert run.results[0].saved == log
    assert run.outcome.new_items[1].raw_item["status"] == "failed"


async def test_custom_tools_and_local_shells_are_bounded(host, log, rows):
    def custom(id):
        return ResponseCustomToolCall(type="custom_tool_call", call_id=id, name="sql", input="select")

    def local(id):
        action = {"type": "exec", "command": ["make"], "env": {}}
        return LocalShellCall(type="local_shell_call", id=id, call_id=id, status="completed", action=action)

    async def sql(context, text):
        return rows

    native = [agents.CustomTool("sql", "Runs SQL.", sql), agents.LocalShellTool(lambda request: log)]
    first, second = (await host.run({}, [("", custom)], [("", local)], native=native)).results
    assert (json.loads(first.saved), second.saved) == (rows, log)


async def test_an_mcp_servers_tools_are_bounded_for_this_agent_alone(host, mcp_command):
    server = MCPServerStdio(mcp_command, client_session_timeout_seconds=120)
    plain, spilling = host.script(["dump"]), host.script(["dump"])
    agent = with_spill(Agent("main", model=host.model(spilling), mcp_servers=[server]), host.policy)
    async with server:
        await Runner.run(agent, "go")
        await Runner.run(Agent("plain", model=host.model(plain), mcp_servers=[server]), "go")
    assert spilling.results[0].size <= CAP < plain.results[0].size
    assert spilling.results[0].saved == plain.results[0].text


@pytest.mark.parametrize("link", [lambda agent: agent, handoff], ids=["agent", "handoff"])
async def test_handoff_targets_are_bounded_even_in_a_cycle(host, logs, log, link):
    script = host.script(["transfer_to_b"], ["logs"], ["transfer_to_a"], ["logs"])
    a, b = (Agent(name, model=host.model(script), tools=[logs]) for name in "ab")
    a.handoffs, b.handoffs = [link(b)], [link(a)]
    agent = with_spill(a, host.policy)
    assert (await Runner.run(agent, "go")).last_agent is agent
    assert script.results[1].saved == script.results[3].saved == log
    assert (a.tools, b.tools, logs.tool_output_guardrails, a.hooks) == ([logs], [logs], None, None)


async def test_a_target_chosen_during_the_run_is_bounded(host, logs, log):
    script = host.script(["logs"])

    async def choose(context, arguments):
        return Agent("new", model=host.model(script), tools=[logs])

    await host.run({}, ["go"], agent={"handoffs": [agents.Handoff("go", "Go on.", {}, choose, "new")]})
    assert script.results[-1].saved == log


async def test_a_target_keeps_a_policy_of_its_own(host, logs):
    script = host.script(["logs"])
    target = Agent("next", model=host.model(script), tools=[logs])
    own = with_spill(target, host.new_policy(max_inline_bytes=1_024))
    await host.run({}, ["transfer_to_next"], agent={"handoffs": [own]})
    assert script.results[-1].size <= 1_024


async def test_a_saved_run_resumes_in_a_handoff_target_with_its_approval_and_its_bound(host, log):
    script = host.script(["transfer_to_b"], ["logs"])
    b = Agent("b", model=host.model(script), tools=[host.tool("logs", lambda: log, needs_approval=True)])
    a = Agent("a", model=host.model(script), handoffs=[handoff(b)])
    paused = await Runner.run(with_spill(a, host.policy), "go")
    fresh = with_spill(a, host.policy)
    state = await RunState.from_json(fresh, paused.to_state().to_json())
    [approval] = state.get_interruptions()
    state.approve(approval)
    await Runner.run(fresh, state)
    assert script.results[-1].saved == log


@pytest.mark.parametrize("appended", [False, True])
@pytest.mark.parametrize("kind", ["function", "shell"])
async def test_an_approved_call_runs_and_is_bounded_unless_it_is_a_shell_added_later(
    host, log, kind, appended
):
    if kind == "shell":
        tool, call = agents.ShellTool(executor=lambda request: log, needs_approval=True), ("", shell_call)
    else:
        tool, call = host.tool("logs", lambda: log, needs_approval=True), "logs"
    script = host.script([call])
    agent = with_spill(Agent("main", model=host.model(script), tools=[] if appended else [tool]), host.policy)
    if appended:
        agent.tools.append(tool)
    state = await RunState.from_json(agent, (await Runner.run(agent, "go")).to_state().to_json())
    state.approve(state.get_interruptions()[0])
    await Runner.run(agent, state)
    [seen] = script.results
    assert (seen.text if appended and kind == "shell" else seen.saved) == log


@pytest.mark.parametrize("appended", [False, True])
async def test_a_tool_that_is_disabled_during_the_turn_does_not_run(host, appended):
    script = host.script(["risky"])
    tool = host.tool("risky", lambda: "ran", is_enabled=lambda context, agent: not script.offers)
    agent = with_spill(Agent("main", model=host.model(script), tools=[] if appended else [tool]), host.policy)
    if appended:
        agent.tools.append(tool)
    with pytest.raises(agents.ModelBehaviorError, match="disabled"):
        await Runner.run(agent, "go")


async def test_a_sandboxs_tools_are_bounded(host):
    script = host.script([("exec_command", {"cmd": "seq 1 20000"})])
    agent = with_spill(SandboxAgent("main", model=host.model(script), capabilities=[Shell()]), host.policy)
    await Runner.run(agent, "go", run_config={"sandbox": SandboxRunConfig(client=UnixLocalSandboxClient())})
    assert script.results[0].size <= CAP
    assert "\n20000" in script.results[0].saved
    assert "spill_grep" in script.tools


async def test_a_clone_with_other_tools_is_bounded_once(host, logs, log, artifacts):
    script = host.script(["logs"])
    agent = with_spill(Agent("main", model=host.model(script)), host.policy)
    await Runner.run(agent.clone(tools=[logs]).clone(name="again"), "go")
    assert script.results[0].saved == log
    assert sorted(script.tools) == sorted(["logs", *host.read_back_names])
    assert len(artifacts()) == 1


async def test_a_streamed_run_shares_the_turn_budget(host):
    script = host.script(["page"] * 4)
    agent = Agent("main", model=host.model(script), tools=[host.tool("page", lambda: "word\n" * 3_000)])
    result = Runner.run_streamed(
        with_spill(agent, host.new_policy(max_turn_bytes=20_000, preview="head-tail")), "go"
    )
    async for _ in result.stream_events():
        pass
    assert 10_000 < sum(seen.size for seen in script.results) <= 20_000


async def test_the_agents_own_hooks_still_run(host):
    events = []

    class Hooks(agents.AgentHooks):
        async def on_llm_end(self, context, agent, response):
            events.append("model")

        async def on_tool_end(self, context, agent, tool, result):
            events.append(result)

    await host.run({"small": "ok"}, ["small"], agent={"hooks": Hooks()})
    assert events == ["model", "ok", "model"]


async def test_a_long_lived_agent_keeps_nothing_of_a_finished_run(host, logs):
    calls = []

    class Hooks(agents.RunHooks):
        async def on_llm_end(self, context, agent, response):
            calls.extend(map(weakref.ref, response.output))

    agent = with_spill(Agent("main", tools=[logs]), host.policy)
    await Runner.run(agent, "go", hooks=Hooks(), run_config={"model": host.model(host.script(["logs"]))})
    await Runner.run(agent, "go", run_config={"model": host.model(host.script())})
    gc.collect()
    assert calls[0]() is None


@pytest.mark.parametrize("arguments", ["{", "[]", ""])
async def test_arguments_that_are_no_json_object_are_a_tool_error(host, arguments):
    [seen] = (await host.run({}, [("spill_read", arguments)])).results
    assert seen.is_error


def test_misuse_is_refused(host):
    agent = with_spill(Agent("main", model=host.model(host.script())), host.policy)
    with pytest.raises(ValueError, match="already"):
        with_spill(agent, host.policy)
    with pytest.raises(TypeError, match="an Agent and then a policy"):
        with_spill(host.policy, agent)


async def test_an_input_guardrails_rejection_is_bounded(host, log):
    @agents.tool_input_guardrail
    def refuse(data):
        return ToolGuardrailFunctionOutput.reject_content(log)

    run = await host.run(
        {}, ["logs"], native=[host.tool("logs", lambda: "ok", tool_input_guardrails=[refuse])]
    )
    assert (run.results[0].size <= CAP, run.results[0].saved) == (True, log)


async def test_a_set_is_saved_as_json(host):
    [seen] = (await host.run({"ids": set(range(9000))}, ["ids"])).results
    assert sorted(json.loads(seen.saved)) == list(range(9000))


@pytest.mark.parametrize("decides", [False, True])
async def test_a_custom_data_extractor_gets_the_whole_value(host, rows, decides):
    got = []

    def decide(context, results):
        got.append(results[0].output)
        return agents.ToolsToFinalOutputResult(False)

    tool = host.tool("rows", lambda: rows, custom_data_extractor=lambda data: {"n": len(data.output["rows"])})
    run = await host.run({}, ["rows"], native=[tool], agent={"tool_use_behavior": decide} if decides else {})
    assert run.outcome.new_items[1].custom_data == {"n": 5_000}
    assert run.results[0].size <= CAP
    assert got == [rows] * decides


async def test_a_custom_tools_extractor_gets_the_whole_text(host, store, log):
    def custom(id):
        return ResponseCustomToolCall(type="custom_tool_call", call_id=id, name="sql", input="select")

    tool = agents.CustomTool(
        "sql",
        "Runs SQL.",
        lambda context, text: log,
        custom_data_extractor=lambda data: {"n": len(data.output)},
    )
    policy = Recording(store)
    run = await host.run({}, [("", custom)], native=[tool], policy=policy)
    assert run.outcome.new_items[1].custom_data == {"n": len(log)}
    assert run.results[0].saved == log
    assert policy.calls[0].arguments == {"input": "select"}


def test_the_two_private_attributes_that_we_use_are_still_there(host):
    # The SDK has no public way to either, so the extra's upper bound rises only while this holds.
    class Page(pydantic.BaseModel):
        text: str

    target = Agent("target")
    assert handoff(target)._agent_ref() is target
    adapter = host.tool("page", lambda: None, output_type=Page)._output_type_adapter
    assert adapter.validate_python({"text": "a"}) == Page(text="a")


async def test_a_shells_commands_are_its_arguments(host, store, log):
    policy = Recording(store)
    await host.run(
        {}, [("", shell_call)], native=[agents.ShellTool(executor=lambda request: log)], policy=policy
    )
    assert policy.calls[0].arguments == {"command": ["make"]}


async def test_a_message_after_a_final_tool_result_is_the_persons(host, store, log):
    policy, prompts = (
        Recording(store),
        ["Give me the report for this week.", "Which item came from the attic?"],
    )
    agent = {"tool_use_behavior": {"stop_at_tool_names": ["report"]}}
    await host.run(
        {"report": "ok", "logs": log}, ["report"], ["logs"], policy=policy, prompts=prompts, agent=agent
    )
    assert [call.task for call in policy.calls] == prompts[1:]


async def test_a_cleared_shell_result_keeps_each_outcome(host):
    page, failed = pages(), agents.ShellCallOutcome(type="exit", exit_code=2)
    commands = [agents.ShellCommandOutput(""), agents.ShellCommandOutput(page(), "no rule", failed)]
    shell = agents.ShellTool(executor=lambda request: agents.ShellResult(commands))
    policy = host.new_policy(max_history_bytes=8_192)
    steps = [("", shell_call)], ["page"], ["page"], read_first_note
    run = await host.run({"page": page}, *steps, native=[shell], policy=policy)
    sent = run.outcome.last_agent.model.calls[-1].input[2]["output"]
    assert [(command["stderr"], command["outcome"]["exit_code"]) for command in sent] == [("", None), ("", 2)]
    assert run.results[0].size < 500
    assert "the code of page 0" in run.results[-1].text


@pytest.mark.parametrize("mode", ["async", "stream"])
async def test_a_session_stores_no_notes_and_a_run_configs_model_and_filter_still_apply(make_host, mode):
    host, filtered = make_host("openai_agents", mode), []
    script = host.script(*[["page"]] * 3, [], ["page"])
    agent = Agent("main", tools=[host.tool("page", pages())])
    agent = with_spill(agent, host.new_policy(max_history_bytes=8_192))
    config = agents.RunConfig(
        model=host.model(script), call_model_input_filter=lambda data: filtered.append(1) or data.model_data
    )
    session = agents.SQLiteSession("chat")
    for prompt in ("go", "go on"):
        await host._run_once(agent, prompt, {"session": session, "run_config": config})
    stored = host.results(await session.get_items())
    session.close()
    assert [seen.size > 4_000 for seen in script.results] == [False, False, False, True]
    assert [seen.size for seen in stored] == [4_096] * 4
    assert len(filtered) == 6
