"""`--url`, between the official client and real servers on 127.0.0.1."""

import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import mcp_types as types
import pytest
from mcp import MCPError

CAP = 16_384
both_eras = pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])


@contextmanager
def running(kind, port=0):
    command = [sys.executable, Path(__file__).with_name("http_server.py"), kind, str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield int(process.stdout.readline()), process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def port_of():
    """Return a function that gives the port of a server that the tests share."""
    ports = {}
    with ExitStack() as stack:

        def port_of(kind):
            if kind not in ports:
                ports[kind], _ = stack.enter_context(running(kind))
            return ports[kind]

        yield port_of


@pytest.fixture
def remote(connect):
    def remote(port, path="/mcp", **settings):
        options = ["--url", f"http://127.0.0.1:{port}{path}", "--header", "Authorization: Bearer ${TOKEN}"]
        return connect([], *options, env={"TOKEN": "sesame\n"}, **settings)

    return remote


@both_eras
@pytest.mark.parametrize("kind", ["sdk", "sdk-json", "fastmcp"])
async def test_a_result_over_a_mib_is_bounded_and_read_back(
    remote, port_of, tmp_path, locators, saved, kind, mode, version
):
    async with remote(port_of(kind), mode=mode) as client:
        assert client.protocol_version == version
        # Before any listing, and with an argument that the stateless era repeats in a header.
        assert (await client.call_tool("locate", {"region": "Köln"})).content[0].text == "in Köln"
        assert (await client.call_tool("add", {"a": 2**70, "b": 1})).content[0].text == str(2**70 + 1)
        result = await client.call_tool("log", {"lines": 100_000})
        [block] = result.content
        search = {"locator": locators(block.text)[0], "pattern": "step 54321 "}
        found = await client.call_tool("spill_grep", search)
    assert (len(block.text.encode()) <= CAP, result.structured_content) == (True, None)
    assert len(saved(block.text)) > 2**20
    assert saved(block.text).count("\n") == 100_000
    assert f"step 54321 gave {54321 * 7919 % 10007}" in found.content[0].text
    assert (tmp_path / "stderr").read_text() == ""


@pytest.mark.parametrize("kind", ["sdk", "fastmcp"])
async def test_a_real_server_s_list_is_saved_once(remote, port_of, saved, kind):
    async with remote(port_of(kind), mode="legacy") as client:
        result = await client.call_tool("rows", {"count": 2000})
    [block] = result.content
    assert (saved(block.text).count("weight"), result.structured_content) == (2000, None)


@both_eras
async def test_the_server_can_ask_the_client_and_its_own_errors_pass(remote, port_of, mode, version):
    async def answer(context, params):
        return types.ElicitResult(action="accept", content={"name": "Ada"})

    # The server redirects this path to its own /mcp.
    async with remote(port_of("sdk"), "/mcp/", mode=mode, elicitation_callback=answer) as client:
        assert (await client.call_tool("greet", {"times": 1})).content[0].text == "Hello, Ada.\n"
        assert (await client.get_prompt("review", {"topic": "it"})).messages[0].content.text == "Review it."
        assert (await client.read_resource("sample://log")).contents[0].text.count("\n") == 5000
        with pytest.raises(MCPError, match="sample://nothing"):
            await client.read_resource("sample://nothing")


@both_eras
async def test_a_dropped_connection_fails_one_call_and_the_next_works_after_a_restart(remote, mode, version):
    with running("sdk") as (port, process):
        async with remote(port, mode=mode) as client:
            with pytest.raises(MCPError, match=r"broke the connection|ended without a response"):
                await client.call_tool("crash", {})
            process.wait()
            with pytest.raises(MCPError, match=f"the server at http://127.0.0.1:{port} cannot be reached"):
                await client.call_tool("add", {"a": 1, "b": 2})
            with running("sdk", port):
                for _ in range(2):
                    assert (await client.call_tool("add", {"a": 1, "b": 2})).content[0].text == "3"


def test_a_401_says_that_oauth_is_not_supported_and_shows_no_secret(launch, port_of):
    url = f"http://127.0.0.1:{port_of('sdk')}/mcp?key=hunter2"
    proxy = launch([], "--url", url, "--header", "Authorization: Bearer hunter2")
    proxy.client.send({"id": 1, "method": "initialize", "params": {}})
    for text in (proxy.client.receive()["error"]["message"], proxy.log()):
        assert "HTTP 401" in text
        assert "OAuth is not supported" in text
        assert "hunter2" not in text
