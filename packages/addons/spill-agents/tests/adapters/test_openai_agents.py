"""OpenAI Agents: each kind of tool and of output."""

import dataclasses
import datetime
import json

import agents
import pydantic
import pytest
from agents import ToolGuardrailFunctionOutput
from agents.testing import function_call
from openai.types.responses import ResponseCustomToolCall
from openai.types.responses.response_function_tool_call import CallerProgram
from openai.types.responses.response_output_item import LocalShellCall, Program

from .hosts.base import Recording, pages, read_first_note
from .hosts.openai_agents import shell_call

CAP = 16_384


@pytest.fixture
def host(make_host):
    return make_host("openai_agents")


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


@pytest.mark.parametrize("arguments", ["{", "[]", ""])
async def test_arguments_that_are_no_json_object_are_a_tool_error(host, arguments):
    [seen] = (await host.run({}, [("spill_read", arguments)])).results
    assert seen.is_error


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


async def test_a_shells_commands_are_its_arguments(host, store, log):
    policy = Recording(store)
    await host.run(
        {}, [("", shell_call)], native=[agents.ShellTool(executor=lambda request: log)], policy=policy
    )
    assert policy.calls[0].arguments == {"command": ["make"]}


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
