"""The middleware in a real FastMCP server, with FastMCP's own client."""

import asyncio
import json
import os
import re
import socket
import sys
from contextlib import asynccontextmanager
from datetime import date
from pathlib import Path

import pytest
import uvicorn

os.environ.update(FASTMCP_CHECK_FOR_UPDATES="off", FASTMCP_TELEMETRY_MODE="off")

from fastmcp import Client, Context, FastMCP
from fastmcp.client.transports import StdioTransport
from fastmcp.exceptions import ToolError
from fastmcp.server.auth.providers.jwt import StaticTokenVerifier
from fastmcp.server.middleware import Middleware
from fastmcp.tools import ToolResult
from fastmcp.utilities.types import Image
from mcp_types import TextContent

from dsh.spill_agents.fastmcp import SpillMiddleware
from dsh.spill_local import LocalSpillStore
from dsh.spill_policy import SpillPolicy

CAP = 16_384
LOG = "".join(f"line {number} of the log\n" for number in range(5000))
both_eras = pytest.mark.parametrize("mode", ["legacy", "auto"])


def make_rows(count):
    return [{"id": number, "name": f"item{number}x", "weight": 1e-7} for number in range(count)]


@pytest.fixture
def events():
    return []


@pytest.fixture
def make_server(tmp_path, events):
    def make(*, limits=None, auth=None, **options):
        server = FastMCP("sample", auth=auth)
        policy = SpillPolicy(LocalSpillStore(tmp_path / "store"), on_spill=events.append, **(limits or {}))
        server.add_middleware(SpillMiddleware(policy, **options))

        @server.tool
        def log() -> str:
            return LOG

        @server.tool
        def rows(count: int, wanted: str = "") -> list[dict]:
            return make_rows(count)

        return server

    return make


@asynccontextmanager
async def over_http(server):
    web = uvicorn.Server(uvicorn.Config(server.http_app(), log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(web.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            web.should_exit = True
            await serving


def saved(event):
    [ref] = event.refs
    return Path(ref.locator).read_text(encoding="utf-8")


def is_owner(session, info):
    return session == info.owner.session_id


async def read(client, event):
    result = await client.call_tool("spill_read", {"locator": event.refs[0].locator}, raise_on_error=False)
    assert result.is_error != ("line 0 of the log" in result.content[0].text)
    return result.content[0].text if result.is_error else "allowed"


@both_eras
async def test_a_long_result_is_bounded_and_each_tool_that_the_notice_names_is_listed(
    make_server, events, mode
):
    async with Client(make_server(), mode=mode) as client:
        tools = await client.list_tools()
        result = await client.call_tool("log")
        [event] = events
        found = await client.call_tool(
            "spill_grep", {"locator": event.refs[0].locator, "pattern": "line 2500 "}
        )
    [block] = result.content
    assert (len(block.text.encode()) <= CAP, result.structured_content) == (True, None)
    assert (event.call.tool_name, saved(event)) == ("log", LOG)
    assert "line 2500 of" in found.content[0].text
    assert {tool.name for tool in tools} == {
        "log",
        "rows",
        *re.findall(r"spill_[a-z]+\b", block.text.split("\n")[-1]),
    }
    assert not any(tool.output_schema for tool in tools)


@both_eras
async def test_a_list_is_saved_at_most_once_and_previewed_by_its_arguments(make_server, events, mode):
    async with Client(make_server(limits={"preview_bytes": 2048}), mode=mode) as client:
        assert (await client.call_tool("rows", {"count": 3})).data == make_rows(3)
        only_text_fits = await client.call_tool("rows", {"count": 300})
        assert (json.loads(only_text_fits.content[0].text), events) == (make_rows(300), [])
        assert only_text_fits.structured_content is None
        result = await client.call_tool("rows", {"count": 3000, "wanted": "item1717x"})
    assert "item1717x" in result.content[0].text
    assert json.loads(saved(*events)) == make_rows(3000)


async def test_images_metadata_and_short_structured_content_survive(make_server, events):
    server, image = make_server(), Image(data=bytes(50_000), format="png").to_image_content()

    @server.tool
    def shot():
        text = TextContent(text=LOG, meta={"on": date(2026, 1, 2)})
        return ToolResult([image, text], structured_content={"ratio": 0.5}, meta={"trace": 1}, is_error=True)

    async with Client(server) as client:
        result = await client.call_tool("shot", raise_on_error=False)
    assert (result.content[0], result.structured_content) == (image, {"ratio": 0.5})
    assert (result.meta["trace"], result.is_error, saved(*events)) == (1, True, LOG)
    assert (len(result.content[1].text) <= CAP, result.content[1].meta) == (True, {"on": "2026-01-02"})


@pytest.mark.parametrize("error", [ToolError, ValueError])
async def test_a_long_error_is_bounded_and_stays_an_error(make_server, events, error):
    server = make_server()

    @server.tool
    def fail():
        raise error(LOG)

    async with Client(server) as client:
        result = await client.call_tool("fail", raise_on_error=False)
    assert (result.is_error, len(result.content[0].text) <= CAP) == (True, True)
    assert saved(*events).endswith(LOG)


async def test_text_that_is_not_unicode_is_spilled(make_server, events):
    server = make_server()

    @server.tool
    def odd():
        return ToolResult([TextContent(text=f"caf\udce9 {LOG}")])

    async with Client(server) as client:
        assert len((await client.call_tool("odd")).content[0].text.encode()) <= CAP
    assert saved(*events) == f"caf\\udce9 {LOG}"


async def test_code_apps_and_skipped_tools_get_the_whole_value(make_server, events):
    server = make_server(limits={"skip_tools": ["rows"]})

    @server.tool
    async def size(ctx: Context) -> int:
        return len((await ctx.fastmcp.call_tool("log")).content[0].text)

    @server.tool(meta={"ui": {"visibility": ["app"]}})
    def for_app() -> str:
        return LOG

    assert (await server.call_tool("log")).content[0].text == LOG
    async with Client(server) as client:
        assert {tool.name for tool in await client.list_tools() if tool.output_schema} == {"rows", "for_app"}
        assert (await client.call_tool("size")).data == len(LOG)
        assert (await client.call_tool("for_app")).data == LOG
        assert len((await client.call_tool("rows", {"count": 3000})).data) == 3000
    assert events == []


async def test_a_mounted_server_s_result_is_bounded_once(make_server, events):
    server = make_server()
    server.mount(make_server(prefix="inner_"), namespace="child")
    async with Client(server) as client:
        result = await client.call_tool("child_log")
    assert (saved(*events), "spill_grep" in result.content[0].text) == (LOG, True)


async def test_a_failed_save_keeps_the_result(make_server, tmp_path):
    (tmp_path / "store").write_text("A file is in the way.")
    async with Client(make_server()) as client:
        assert (await client.call_tool("log")).data == LOG


async def test_the_server_s_own_tool_keeps_its_name(make_server, caplog):
    server = make_server()

    @server.tool
    def spill_read() -> str:
        return "the server's own"

    async with Client(server) as client:
        assert (await client.call_tool("spill_read")).data == "the server's own"
        assert [tool.name for tool in await client.list_tools()].count("spill_read") == 1
    assert caplog.text.count("another prefix") == 1


async def test_a_mounted_server_s_tool_keeps_a_read_back_name(make_server, caplog):
    server, mounted = make_server(), FastMCP("mounted")

    @mounted.tool
    def spill_read() -> str:
        return "the mounted server's own"

    server.mount(mounted)
    async with Client(server) as client:
        assert (await client.call_tool("spill_read")).data == "the mounted server's own"
    assert caplog.text.count("another prefix") == 1


async def test_a_mounted_server_s_read_back_tools_do_not_bypass_authorize(make_server, events):
    server = make_server(authorize=lambda session, info: False)
    server.mount(make_server())
    async with Client(server) as client:
        await client.call_tool("log")
        with pytest.raises(ToolError, match="expired"):
            await client.call_tool("spill_read", {"locator": events[0].refs[0].locator})


async def test_later_middleware_sees_the_read_back_calls(make_server):
    class Closed(Middleware):
        async def on_call_tool(self, context, call_next):
            raise ToolError("closed")

    server = make_server()
    server.add_middleware(Closed())
    async with Client(server) as client:
        with pytest.raises(ToolError, match="closed"):
            await client.call_tool("spill_read", {"locator": "any"})


@both_eras
async def test_authorize_keeps_one_user_s_output_from_another(make_server, events, mode):
    users = {name: {"client_id": "one app", "sub": name, "scopes": []} for name in ("ada", "bob")}
    server = make_server(auth=StaticTokenVerifier(users), authorize=is_owner)
    async with over_http(server) as url:
        async with Client(url, auth="ada", mode=mode) as ada:
            await ada.call_tool("log")
        async with Client(url, auth="ada", mode=mode) as ada, Client(url, auth="bob", mode=mode) as bob:
            assert await read(ada, *events) == "allowed"
            denied = await read(bob, *events)
            Path(events[0].refs[0].locator).unlink()
            assert denied == await read(ada, *events) != "allowed"


@pytest.mark.parametrize(
    ("mode", "options", "readers"),
    [
        ("auto", {}, ["owner", "other"]),
        ("legacy", {"authorize": is_owner}, ["owner"]),
        ("auto", {"authorize": is_owner}, []),
        ("auto", {"authorize": is_owner, "session_id": lambda ctx: "one tenant"}, ["owner", "other"]),
    ],
)
async def test_who_may_read_when_nobody_is_signed_in(make_server, events, mode, options, readers):
    server = make_server(**options)
    async with Client(server, mode=mode) as owner, Client(server, mode=mode) as other:
        await owner.call_tool("log")
        clients = {"owner": owner, "other": other}
        assert [name for name in clients if await read(clients[name], *events) == "allowed"] == readers


async def test_the_one_client_on_stdio_owns_its_output_across_stateless_requests(tmp_path):
    code = """import sys
from fastmcp import FastMCP
from dsh.spill_agents.fastmcp import SpillMiddleware
from dsh.spill_local import LocalSpillStore
from dsh.spill_policy import SpillPolicy

server = FastMCP("sample")
is_owner = lambda session, info: session == info.owner.session_id
server.add_middleware(SpillMiddleware(SpillPolicy(LocalSpillStore(sys.argv[1])), authorize=is_owner))
server.tool(lambda: "a line\\n" * 9000, name="log")
server.run(show_banner=False)"""
    settings = {name: value for name, value in os.environ.items() if name.startswith("FASTMCP_")}
    arguments = ["-c", code, str(tmp_path / "store")]
    transport = StdioTransport(
        sys.executable, arguments, env=settings, keep_alive=False, log_file=tmp_path / "log"
    )
    async with Client(transport) as client:
        [locator] = re.findall(r"^Full text: (.+)$", (await client.call_tool("log")).content[0].text, re.M)
        assert "a line" in (await client.call_tool("spill_read", {"locator": locator})).content[0].text
