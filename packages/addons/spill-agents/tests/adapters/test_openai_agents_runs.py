"""OpenAI Agents: handoffs, clones, hooks, sessions and resumed runs."""

import gc
import weakref

import agents
import pydantic
import pytest
from agents import Agent, Runner, RunState, handoff
from agents.mcp import MCPServerStdio
from agents.sandbox import SandboxAgent, SandboxRunConfig
from agents.sandbox.capabilities import Shell
from agents.sandbox.sandboxes.unix_local import UnixLocalSandboxClient

from dsh.spill_agents.openai_agents import with_spill

from .hosts.base import Recording, pages
from .hosts.openai_agents import shell_call

CAP = 16_384


@pytest.fixture
def host(make_host):
    return make_host("openai_agents")


@pytest.fixture
def logs(host, log):
    return host.tool("logs", lambda: log)


async def test_a_result_beside_a_handoff_is_not_final(host, log):
    script = host.script()
    options = {
        "tool_use_behavior": "stop_on_first_tool",
        "handoffs": [Agent("next", model=host.model(script))],
    }
    await host.run({"logs": log}, ["logs", "transfer_to_next"], agent=options)
    assert script.results[0].saved == log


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


def test_misuse_is_refused(host):
    agent = with_spill(Agent("main", model=host.model(host.script())), host.policy)
    with pytest.raises(ValueError, match="already"):
        with_spill(agent, host.policy)
    with pytest.raises(TypeError, match="an Agent and then a policy"):
        with_spill(host.policy, agent)


def test_the_two_private_attributes_that_we_use_are_still_there(host):
    # The SDK has no public way to either, so the extra's upper bound rises only while this holds.
    class Page(pydantic.BaseModel):
        text: str

    target = Agent("target")
    assert handoff(target)._agent_ref() is target
    adapter = host.tool("page", lambda: None, output_type=Page)._output_type_adapter
    assert adapter.validate_python({"text": "a"}) == Page(text="a")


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
