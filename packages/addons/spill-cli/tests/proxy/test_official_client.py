"""Direct against proxied, with the official Python client."""

import asyncio
import json
import subprocess
from pathlib import Path

import mcp_types as types
import pytest
from mcp import MCPError

CAP = 16_384
OWN_TOOLS = {"spill_grep", "spill_read", "spill_query", "spill_find"}
both_eras = pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])


def text_of(result):
    return "\n".join(block.text for block in result.content if block.type == "text")


def visible_bytes(result):
    structured = "" if result.structured_content is None else json.dumps(result.structured_content)
    return len((text_of(result) + structured).encode())


async def answer_ada(context, params):
    return types.ElicitResult(action="accept", content={"name": "Ada"})


async def assert_same_server(direct, proxied):
    for name in ("protocol_version", "server_info", "server_capabilities", "instructions"):
        assert getattr(proxied, name) == getattr(direct, name)
    theirs, shown = await direct.list_tools(), await proxied.list_tools()
    assert any(tool.output_schema for tool in theirs.tools)
    assert {tool.name for tool in shown.tools[len(theirs.tools) :]} == OWN_TOOLS
    del shown.tools[len(theirs.tools) :]
    for tool in theirs.tools:
        tool.output_schema = None
    assert shown.model_dump() == theirs.model_dump()


async def assert_same_calls(direct, proxied, *calls):
    for call in calls:
        assert await proxied.call_tool(*call) == await direct.call_tool(*call)


async def progress_of(client, *call, count):
    # The client runs each callback as a task, which may start after the call has returned.
    steps = asyncio.Queue()

    async def note(progress, total, message):
        steps.put_nowait((progress, total))

    await client.call_tool(*call, progress_callback=note)
    return [await steps.get() for _ in range(count)]


@both_eras
async def test_answers_differ_only_where_intended(connect, sdk_server, saved, mode, version):
    settings = {"mode": mode, "elicitation_callback": answer_ada}
    async with (
        connect(sdk_server, direct=True, **settings) as direct,
        connect(sdk_server, **settings) as proxied,
    ):
        assert proxied.protocol_version == version
        await assert_same_calls(
            direct,
            proxied,
            ("add", {"a": 2**70, "b": 1}),
            ("add", {"a": "not a number"}),
            ("log", {"lines": 20}),
            ("table", {"rows": 3}),
            ("screenshot", {"lines": 3}),
            ("fail", {"lines": 3}),
            ("greet", {"times": 1}),
            ("missing", {}),
        )
        await assert_same_server(direct, proxied)
        assert await proxied.list_resources() == await direct.list_resources()
        assert await proxied.read_resource("sample://log") == await direct.read_resource("sample://log")
        assert await proxied.list_prompts() == await direct.list_prompts()
        prompt = ("review", {"topic": "café"})
        assert await proxied.get_prompt(*prompt) == await direct.get_prompt(*prompt)
        assert await progress_of(proxied, "count", count=3) == [(0, 3), (1, 3), (2, 3)]
        with pytest.raises(MCPError, match="sample://nothing"):
            await proxied.read_resource("sample://nothing")

        lines = {"lines": 9000}
        for call in [("log", lines), ("screenshot", lines), ("fail", lines), ("greet", {"times": 9000})]:
            whole, bounded = await direct.call_tool(*call), await proxied.call_tool(*call)
            assert visible_bytes(bounded) <= CAP < visible_bytes(whole)
            assert saved(text_of(bounded)) == text_of(whole)
            whole.content[0].text, whole.structured_content = text_of(bounded), None
            assert bounded.model_dump() == whole.model_dump()


@both_eras
async def test_a_locator_from_the_notice_works_in_a_later_proxy(connect, sdk_server, locators, mode, version):
    async with connect(sdk_server, mode=mode) as client:
        notice = text_of(await client.call_tool("log", {"lines": 100_000}))
    [locator] = locators(notice)
    wanted = f"step 54321 gave {54321 * 7919 % 10007}"
    assert wanted not in notice
    assert "spill_grep" in notice

    async with connect(sdk_server, mode=mode) as client:
        found = await client.call_tool("spill_grep", {"locator": locator, "pattern": "step 54321 "})
        page = await client.call_tool("spill_read", {"locator": locator, "line": 54322, "count": 99_999})
        mistake = await client.call_tool("spill_grep", {"locator": locator, "pattern": "("})
    assert wanted in text_of(found)
    assert wanted in text_of(page)
    assert visible_bytes(page) <= CAP
    assert [found.is_error, page.is_error, mistake.is_error] == [False, False, True]


@both_eras
async def test_structured_content_cannot_bypass_the_cap(connect, sdk_server, locators, mode, version):
    async with connect(sdk_server, mode=mode) as client:
        result = await client.call_tool("table", {"rows": 30_000})
        [locator] = locators(text_of(result))
        query = {"locator": locator, "filter": ".rows[] | select(.id == 23456) | .name"}
        assert "item-00023456" in text_of(await client.call_tool("spill_query", query))
    assert visible_bytes(result) <= CAP
    assert result.content[0].text == "30000 rows"
    assert Path(locator).stat().st_size > 1_000_000
    assert len(json.loads(Path(locator).read_bytes())["rows"]) == 30_000


@both_eras
async def test_resources_are_bounded_on_request(connect, sdk_server, saved, mode, version):
    async with connect(sdk_server, "--bound-resources", mode=mode) as client:
        [resource] = (await client.read_resource("sample://log")).contents
    assert len(resource.text.encode()) <= CAP
    assert saved(resource.text).count("\n") == 5000


@both_eras
async def test_serve_reads_what_another_command_saved(connect, store, long_log, locators, mode, version):
    notice = subprocess.check_output(["dsh-spill", "pipe", "--store", store], input=long_log.encode())
    [locator] = locators(notice.decode())
    async with connect(["dsh-spill", "serve", "--store", str(store)], direct=True, mode=mode) as client:
        assert (client.protocol_version, client.server_info.name) == (version, "dsh-spill")
        found = await client.call_tool("spill_grep", {"locator": locator, "pattern": "line 2500 "})
        assert "line 2500 of" in text_of(found)
        assert {tool.name for tool in (await client.list_tools()).tools} == OWN_TOOLS
        assert (await client.call_tool("spill_read", {"locator": "nowhere"})).is_error
        with pytest.raises(MCPError, match="Unknown tool: spill_write"):
            await client.call_tool("spill_write", {})


async def test_a_skipped_tool_keeps_its_schema_and_its_result(connect, sdk_server):
    async with connect(sdk_server, "--skip-tool", "table", "--skip-tool", "add") as client:
        tools = (await client.list_tools()).tools
        result = await client.call_tool("table", {"rows": 2000})
    assert {tool.name for tool in tools if tool.output_schema} == {"table", "add"}
    assert len(result.structured_content["rows"]) == 2000


async def test_server_filesystem(connect, require_program, tmp_path, long_log, locators, saved):
    files = tmp_path / "files"
    files.mkdir()
    (files / "short.txt").write_text("café\n", encoding="utf-8")
    (files / "long.log").write_text(long_log * 20)
    server = [require_program("mcp-server-filesystem"), str(files)]
    async with connect(server, direct=True) as direct, connect(server) as proxied:
        assert proxied.protocol_version == "2025-11-25"
        await assert_same_server(direct, proxied)
        await assert_same_calls(
            direct,
            proxied,
            ("list_directory", {"path": str(files)}),
            ("read_text_file", {"path": str(files / "short.txt")}),
            ("read_text_file", {"path": str(files / "absent.txt")}),
        )
        result = await proxied.call_tool("read_text_file", {"path": str(files / "long.log")})
        [locator] = locators(text_of(result))
        found = await proxied.call_tool("spill_grep", {"locator": locator, "pattern": "line 2500 "})
    assert visible_bytes(result) <= CAP
    assert saved(text_of(result)) == long_log * 20
    assert "line 2500 of the log" in text_of(found)


async def test_server_everything(connect, require_program, long_log, saved):
    async def sample(context, params):
        return types.CreateMessageResult(
            role="assistant", model="none", content=types.TextContent(text="Hi.")
        )

    # Only the tools named here are called: another of this server's tools fetches from the network.
    server = [require_program("mcp-server-everything"), "stdio"]
    async with (
        connect(server, direct=True, sampling_callback=sample) as direct,
        connect(server, sampling_callback=sample) as proxied,
    ):
        await assert_same_calls(
            direct,
            proxied,
            ("echo", {"message": "héllo"}),
            ("get-sum", {"a": 0.1, "b": 0.2}),
            ("get-tiny-image", {}),
            ("get-structured-content", {"location": "Chicago"}),
            ("get-annotated-message", {"messageType": "error", "includeImage": True}),
            ("get-resource-links", {"count": 3}),
            ("trigger-sampling-request", {"prompt": "Say hi."}),
        )
        await assert_same_server(direct, proxied)
        assert await proxied.list_prompts() == await direct.list_prompts()
        assert await proxied.list_resources() == await direct.list_resources()
        slow = ("trigger-long-running-operation", {"duration": 0.1, "steps": 2})
        assert await progress_of(proxied, *slow, count=2) == [(1, 2), (2, 2)]
        result = await proxied.call_tool("echo", {"message": long_log})
    assert visible_bytes(result) <= CAP
    assert saved(text_of(result)) == f"Echo: {long_log}"


def test_a_task_of_server_everything_is_bounded(launch, require_program, long_log, saved):
    # The Python client has no calls for tasks.
    client = launch([require_program("mcp-server-everything"), "stdio"]).client

    def ask(method, **params):
        client.send({"id": method, "method": method, "params": params})
        return next(reply for reply in iter(client.receive, None) if reply.get("id") == method)["result"]

    ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo={"name": "t", "version": "1"})
    client.send({"method": "notifications/initialized"})
    task = ask("tools/call", name="simulate-research-query", arguments={"topic": long_log}, task={})["task"]
    result = ask("tasks/result", taskId=task["taskId"])
    [block] = result["content"]
    assert len(block["text"].encode()) <= CAP
    assert long_log in saved(block["text"])
    assert result["_meta"]["io.modelcontextprotocol/related-task"] == {"taskId": task["taskId"]}
