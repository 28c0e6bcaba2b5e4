"""The read-back tools, and the names that they go by."""

import json
import re
import subprocess
from functools import partial

import pytest

STATELESS = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


def own(prefix):
    return {f"{prefix}grep", f"{prefix}read", f"{prefix}query", f"{prefix}find"}


def call(name, id=1, **params):
    return {"id": id, "method": "tools/call", "params": {"name": name, **params}}


def test_a_list_loses_only_its_output_schemas(proxy):
    tool = {"name": "a", "inputSchema": {"properties": {"outputSchema": {}}}, "future": 1.5}
    page = {"tools": [{**tool, "outputSchema": {}}], "nextCursor": "2", "ttlMs": 9, "cacheScope": "public"}
    assert proxy.exchange("tools/list", {}, result=page)["result"] == {**page, "tools": [tool]}


def test_the_tools_are_added_once_to_each_listing(proxy):
    for _ in range(2):
        assert proxy.list_tools("a", nextCursor="2") == ["a"]
        assert sorted(proxy.list_tools("b")) == sorted({"b"} | own("spill_"))


def test_an_empty_cursor_is_not_the_end_of_a_list(proxy):
    assert proxy.list_tools("a", nextCursor="") == ["a"]
    assert set(proxy.list_tools("spill_read", nextCursor=None)) == {"spill_read"} | own("spill2_")


def test_a_tool_that_only_an_app_calls_keeps_its_schema_and_its_result(proxy, long_log, locators):
    callers = {"app": ["app"], "nobody": [], "both": ["model", "app"], "unsaid": None}
    tools = [
        {"name": name, "outputSchema": {}, "_meta": {"ui": {"visibility": callers[name]}}} for name in callers
    ]
    listed = proxy.exchange("tools/list", {}, result={"tools": tools})["result"]["tools"]
    assert [tool["name"] for tool in listed if "outputSchema" in tool] == ["app", "nobody"]
    result = {"content": [{"type": "text", "text": long_log}]}
    assert [name for name in callers if proxy.result_of(result, tool=name) == result] == ["app", "nobody"]

    proxy.list_tools("app")
    assert locators(proxy.result_of(result, tool="app")["content"][0]["text"])


def test_a_clash_on_any_page_renames_our_tools_and_the_hint(proxy, long_log, locators):
    proxy.list_tools("spill_read", nextCursor="2")
    assert set(proxy.list_tools("spill2_grep")) == {"spill2_grep"} | own("spill3_")

    notice = proxy.result_of({"content": [{"type": "text", "text": long_log}]}, tool="spill_read")
    notice = notice["content"][0]["text"]
    assert "spill3_grep" in notice
    assert "spill_grep" not in notice
    proxy.client.send(
        call("spill3_grep", arguments={"locator": locators(notice)[0], "pattern": "line 2500 "})
    )
    assert "line 2500 of" in proxy.client.receive()["result"]["content"][0]["text"]


def test_a_clash_that_comes_later_is_avoided_too(proxy):
    assert set(proxy.list_tools()) == own("spill_")
    assert set(proxy.list_tools("spill_query")) == {"spill_query"} | own("spill2_")


@pytest.mark.parametrize("meta", [{}, {"_meta": STATELESS}], ids=["handshake", "stateless"])
def test_a_call_before_any_listing_reaches_the_tool_s_owner(proxy, meta):
    sent = proxy.client.send(call("spill_read", **meta))
    pages = [({}, {"tools": [], "nextCursor": ""}), ({"cursor": ""}, {"tools": [{"name": "spill_read"}]})]
    for cursor, page in pages:
        asked = proxy.server.receive()
        assert (asked["method"], asked["params"]) == ("tools/list", {**meta, **cursor})
        proxy.server.send({"id": asked["id"], "result": page})
    assert proxy.server.line() == sent

    proxy.client.send(call("spill2_read", id=2, **meta))
    reply = proxy.client.receive()
    assert (reply["id"], reply["result"]["isError"]) == (2, True)
    assert reply["result"].get("resultType") == ("complete" if meta else None)


def test_a_server_that_cannot_list_leaves_the_names_to_us(proxy):
    proxy.client.send(call("spill_read", arguments={"locator": "nowhere"}))
    proxy.server.send({"id": proxy.server.receive()["id"], "error": {"code": -32601, "message": "No."}})
    assert "not from this store" in proxy.client.receive()["result"]["content"][0]["text"]
    proxy.ping()


def test_a_cursor_that_leads_to_itself_ends_our_own_listing(proxy):
    proxy.client.send(call("spill_read"))
    for _ in range(2):
        proxy.server.send({"id": proxy.server.receive()["id"], "result": {"tools": [], "nextCursor": ""}})
    assert proxy.client.receive()["result"]["isError"]
    proxy.ping()


def test_find_and_grep_s_counts_are_offered_and_answered(proxy, locators):
    listed = proxy.exchange("tools/list", {}, result={"tools": []})["result"]["tools"]
    [grep] = (tool for tool in listed if tool["name"] == "spill_grep")
    assert {"invert", "output"} <= grep["inputSchema"]["properties"].keys()
    lines = [f"GET /item/{number} status={500 if number % 8 == 0 else 200}" for number in range(4000)]
    lines[2001] = "The certificate of the payment gateway has expired."
    [block] = proxy.result_of({"content": [{"type": "text", "text": "\n".join(lines)}]})["content"]
    ask = partial(proxy.read_back, locator=locators(block["text"])[0])
    assert lines[2001] in ask("spill_find", question="which certificates expired?")
    assert lines[2001] in ask("spill_grep", pattern="^GET", invert=True, context=0)
    assert re.search(r"\b3,?499\b", ask("spill_grep", pattern="status=200", output="count"))
    assert re.search(
        r"\b3,?499\s+200\n\s*500\s+500", ask("spill_grep", pattern=r"status=(\d+)", output="tally")
    )


def test_a_file_that_is_no_artifact_cannot_be_read(proxy, tmp_path):
    (tmp_path / "notes.txt").write_text("private words")
    proxy.list_tools()
    for arguments in ({"locator": str(tmp_path / "notes.txt")}, {"locator": 1.5}, {"line": "x"}, [], None):
        proxy.client.send(call("spill_read", arguments=arguments))
        result = proxy.client.receive()["result"]
        assert result["isError"]
        assert "private words" not in json.dumps(result)


def test_a_whole_number_may_be_written_as_a_float(proxy, long_log, locators):
    proxy.list_tools()
    [locator] = locators(
        proxy.result_of({"content": [{"type": "text", "text": long_log}]})["content"][0]["text"]
    )
    proxy.client.send(call("spill_read", arguments={"locator": locator, "line": 2501.0, "count": 1.0}))
    assert "line 2500 of" in proxy.client.receive()["result"]["content"][0]["text"]


def test_the_prefix_can_be_chosen(start):
    proxy = start("--tool-prefix", "files_spill_")
    assert set(proxy.list_tools()) == own("files_spill_")


@pytest.mark.parametrize(
    "arguments",
    [[], ["--tool-prefix", "a b", "cat"], ["--max-inline-bytes", "9", "cat"], ["--events", ".", "cat"]],
)
def test_a_mistake_on_the_command_line_gets_one_line(arguments):
    done = subprocess.run(["dsh-spill", "mcp", *arguments], capture_output=True, stdin=subprocess.DEVNULL)
    assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (2, b"", 1)
