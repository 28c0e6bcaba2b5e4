"""The policy, the tools, the adapters and the commands, unchanged, on S3."""

import json
import os
import re
import subprocess
import sys

import pytest
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from dsh.spill import SpillError
from dsh.spill.bridge import run_sync
from dsh.spill_agents import SpillTools
from dsh.spill_agents.langchain import SpillMiddleware
from dsh.spill_agents.pydantic_ai import SpillCapability
from dsh.spill_local import LocalSpillStore
from dsh.spill_policy import SpillPolicy, ToolCall
from dsh.spill_s3 import S3SpillStore

CALL = ToolCall(session_id="s1", tool_name="bash", call_id="c1")
LOG = "".join(f"row {number} holds {number * 7919 % 100_003} é\n" for number in range(1, 40_001))
ROW = LOG.splitlines()[20_122]
QUESTION = "^row 20123 "
DOCUMENT = json.dumps({"items": [{"id": number, "name": f"item-{number}"} for number in range(20_000)]})
FILTER = ".items[] | select(.id == 7777) | .name"


def locator_in(replacement):
    return re.search("Full text: (.*)", replacement)[1]


def command(*arguments, stdin=""):
    return subprocess.run(["dsh-spill", *arguments], input=stdin, capture_output=True, encoding="utf-8")


@pytest.fixture
def environment(server, url, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.endpoint)
    monkeypatch.setenv("DSH_SPILL_STORE", url)


async def test_the_tools_answer_as_they_do_on_local_files(store, tmp_path):
    async def answers(store):
        policy, tools = SpillPolicy(store), SpillTools(store)
        log, document = [locator_in(await policy.bound_text(CALL, text)) for text in (LOG, DOCUMENT)]
        replies = [
            await tools.grep(log, QUESTION),
            await tools.read(log, line=20_123, count=3),
            await tools.read(log, tail=3),
            await tools.read(document, byte=len(DOCUMENT) - 99),
            await tools.query(document, FILTER),
        ]
        return [reply.replace(log, "LOG").replace(document, "DOCUMENT") for reply in replies]

    found, page, tail, end, name = remote = await answers(store)
    assert remote == await answers(LocalSpillStore(tmp_path))
    assert ROW in found
    assert ROW in page
    assert "row 40000 " in tail
    assert "item-19999" in end
    assert "item-7777" in name


async def test_a_tail_of_100_mb_transfers_under_1_mb(store, relay, url, record_property):
    text = LOG * (100_000_000 // len(LOG) + 1) + "the last line\n"
    locator = locator_in(await SpillPolicy(store, save_timeout=None).bound_text(CALL, text))
    tools = SpillTools(S3SpillStore.from_url(url, endpoint=relay.endpoint))
    assert "the last line" in await tools.read(locator, tail=200)
    record_property("bytes_on_the_wire", relay.up + relay.down)
    assert 0 < relay.up + relay.down < 1_000_000


async def test_an_outage_while_reading_back_shows_the_model_no_endpoint(store, save, url, dead_endpoint):
    ref = await save(store, LOG)
    with pytest.raises(SpillError) as caught:
        await SpillTools(S3SpillStore.from_url(url, endpoint=dead_endpoint)).grep(ref.locator, QUESTION)
    assert not re.search("127.0.0.1|dummy|expired", str(caught.value) + ref.retrieval_hint)


def fetch_log() -> str:
    """Return the log."""
    return LOG


def next_call(results):
    """Script a model that fetches the log, searches what was spilled, and then stops."""
    if len(results) == 1:
        assert len(results[0].encode()) <= 16_384
        assert ROW not in results[0]
        return "spill_grep", {"locator": locator_in(results[0]), "pattern": QUESTION}
    return None if results else ("fetch_log", {})


class ScriptedChat(BaseChatModel):
    _llm_type = "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *args, **options):
        results = [message.content for message in messages if isinstance(message, ToolMessage)]
        if call := next_call(results):
            reply = AIMessage("", tool_calls=[{"name": call[0], "args": call[1], "id": f"c{len(results)}"}])
        else:
            reply = AIMessage(results[-1])
        return ChatResult(generations=[ChatGeneration(message=reply)])


@pytest.mark.parametrize("sync", [True, False], ids=["invoke", "ainvoke"])
async def test_a_langchain_agent_spills_and_searches(store, sync):
    agent = create_agent(ScriptedChat(), [fetch_log], middleware=[SpillMiddleware(SpillPolicy(store))])
    prompt = {"messages": "Go through it."}
    state = agent.invoke(prompt) if sync else await agent.ainvoke(prompt)
    assert ROW in state["messages"][-1].content


async def test_a_pydantic_ai_agent_spills_and_searches(store):
    def model(messages, info):
        results = [
            part.content for each in messages for part in each.parts if part.part_kind == "tool-return"
        ]
        call = next_call(results)
        return ModelResponse(parts=[ToolCallPart(*call) if call else TextPart(results[-1])])

    agent = Agent(FunctionModel(model), tools=[fetch_log], capabilities=[SpillCapability(SpillPolicy(store))])
    assert ROW in (await agent.run("Go through it.")).output


@pytest.mark.usefixtures("environment")
def test_one_process_saves_and_others_read(server, url, monkeypatch):
    ran = command("run", "--", "sh", "-c", "cat; exit 3", stdin=LOG)
    assert (ran.returncode, ran.stderr) == (3, "")
    assert len(ran.stdout.encode()) <= 16_384
    assert not re.search("127.0.0.1|dummy", ran.stdout)
    log = locator_in(ran.stdout)
    assert server.fetch(log) == LOG.encode()
    document = locator_in(command("pipe", stdin=DOCUMENT).stdout)

    monkeypatch.delenv("DSH_SPILL_STORE")
    assert command("cat", "--store", url, log).stdout == LOG
    assert ROW in command("grep", "--store", url, QUESTION, log).stdout
    assert ROW in command("read", "--store", url, log, "--line", "20123", "--count", "1").stdout
    assert "item-7777" in command("query", "--store", url, FILTER, document).stdout


@pytest.mark.usefixtures("environment")
async def test_the_mcp_proxy_spills_and_a_later_proxy_reads(server, require_program, tmp_path):
    (tmp_path / "log.txt").write_text(LOG, encoding="utf-8")
    arguments = ["mcp", "--", require_program("mcp-server-filesystem"), str(tmp_path)]

    async def call(name, **values):
        proxy = StdioServerParameters(command="dsh-spill", args=arguments, env=dict(os.environ))
        async with stdio_client(proxy, errlog=sys.__stderr__) as pipes, ClientSession(*pipes) as session:
            await session.initialize()
            return (await session.call_tool(name, values)).content[0].text

    locator = locator_in(await call("read_text_file", path=str(tmp_path / "log.txt")))
    assert server.fetch(locator) == LOG.encode()
    assert ROW in await call("spill_grep", locator=locator, pattern=QUESTION)


def test_a_command_prints_everything_when_the_server_is_down(url, dead_endpoint, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", dead_endpoint)
    ran = command("run", "--store", url, "--", "cat", stdin=LOG)
    assert (ran.returncode, ran.stdout) == (0, LOG)
    assert re.fullmatch("dsh-spill: .*the connection failed.*\n", ran.stderr)
    assert not re.search("127.0.0.1|dummy", ran.stderr)


def test_a_command_with_no_keys_names_the_opt_in(url, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    # Keep the input under the cap: then no request is sent, even if the refusal breaks.
    refused = command("pipe", "--store", url, stdin="short\n")
    assert refused.returncode == 2
    assert re.fullmatch("dsh-spill: .*DSH_SPILL_S3_MACHINE_CREDENTIALS=1.*\n", refused.stderr)


@pytest.mark.parametrize("name", ["ls", "prune"])
def test_upkeep_commands_refuse_an_s3_store(url, name):
    refused = command(name, "--store", url)
    assert refused.returncode == 2
    assert "local stores only" in refused.stderr


def test_old_results_are_cleared_to_the_bucket_and_keep_their_notes(store):
    policy = SpillPolicy(store, max_history_bytes=10_000)
    results = [(CALL, LOG[start : start + 3_000]) for start in range(0, 24_000, 3_000)]
    first, second = policy.bound_history_sync(results[:4]), policy.bound_history_sync(results)
    assert len("".join(second).encode()) <= 10_000
    assert second[0] == first[0]
    assert run_sync(store.read_range(locator_in(second[0]), 0, 10_000)).decode() == results[0][1]
