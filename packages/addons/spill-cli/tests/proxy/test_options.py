"""Intent, the preview's size, resources, and `serve`."""

import base64
import json

import pytest

CAP = 16_384
STATELESS = {"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}}
CUSTOMERS = [
    {"id": 7000 + number, "name": f"Customer {number}", "city": f"Town {number}"} for number in range(3000)
]
CUSTOMERS[1717] |= {"name": "Marguerite Okonkwo", "city": "Tromsø"}
RESULT = {"content": [{"type": "text", "text": json.dumps(CUSTOMERS, ensure_ascii=False)}]}
SEARCH = {"name": "search", "arguments": {"filter": {"names": ["Okonkwo"]}, "limit": 0.5}}


def test_the_arguments_steer_the_preview_and_are_not_kept(start, store, tmp_path):
    proxy = start("--preview-bytes", "2KiB", "--events", tmp_path / "events")
    assert "Tromsø" not in proxy.result_of(RESULT)["content"][0]["text"]
    call = {"name": "search", "arguments": {**SEARCH["arguments"], "token": "hunter2"}}
    shown = proxy.exchange("tools/call", call, result=RESULT)["result"]["content"][0]["text"]
    assert "Tromsø" in shown
    assert len(shown.encode()) <= 2048
    files = [tmp_path / "events", *filter(lambda path: path.is_file(), store.rglob("*"))]
    assert not any("hunter2" in text for text in [shown, *(file.read_text("utf-8") for file in files)])


def test_a_task_s_preview_follows_the_arguments_of_its_call(start):
    proxy = start("--preview-bytes", "2KiB")
    proxy.exchange("tools/call", SEARCH, result={"task": {"taskId": "t"}})
    reply = proxy.exchange("tasks/result", {"taskId": "t"}, result=RESULT)
    assert "Tromsø" in reply["result"]["content"][0]["text"]


def test_a_smaller_preview_does_not_lower_the_cap(start):
    result = {"content": [{"type": "text", "text": "é" * (CAP // 2)}]}
    assert start("--preview-bytes", "2KiB").result_of(result) == result


def test_bound_resources_bounds_text_and_leaves_the_rest(start, long_log, saved):
    proxy = start("--bound-resources")
    encoded = base64.b64encode(long_log.encode()).decode()
    kept = [
        {"uri": "a:3", "mimeType": "image/png", "blob": encoded},
        {"uri": "ui://page", "mimeType": "text/html;profile=mcp-app", "text": long_log},
    ]
    contents = [
        {"uri": "a:1", "text": long_log},
        {"uri": "a:2", "mimeType": "text/plain", "blob": encoded},
        *kept,
    ]
    result = proxy.exchange("resources/read", {"uri": "a:"}, result={"contents": contents, "ttlMs": 5})[
        "result"
    ]
    one, two = (item["text"] for item in result["contents"][:2])
    bounded = [{"uri": "a:1", "text": one}, {"uri": "a:2", "mimeType": "text/plain", "text": two}]
    assert result == {"contents": [*bounded, *kept], "ttlMs": 5}
    assert saved(one) == saved(two) == long_log
    assert len((one + two).encode()) <= CAP


def test_hundreds_of_contents_become_one_resource(start, saved):
    contents = [{"uri": f"a:{number}", "text": f"body {number} " * 50} for number in range(300)]
    reply = start("--bound-resources").exchange("resources/read", {}, result={"contents": contents})
    [merged] = reply["result"]["contents"]
    assert (merged["uri"], len(merged["text"]) <= CAP) == ("a:0", True)
    assert saved(merged["text"]).split("\n")[1::2] == [item["text"] for item in contents]


@pytest.mark.parametrize(("opening", "params"), [("initialize", {}), ("server/discover", STATELESS)])
def test_a_server_with_only_resources_gains_the_read_back_tools(start, opening, params):
    proxy = start("--bound-resources")
    reply = proxy.exchange(opening, params, result={"capabilities": {"resources": {}}})
    assert reply["result"] == {"capabilities": {"resources": {}, "tools": {}}}
    page = proxy.exchange("tools/list", params, error={"code": -32601, "message": "No."})["result"]
    assert "spill_read" in [tool["name"] for tool in page.pop("tools")]
    assert page == ({"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} if params else {})


def test_serve_answers_every_request_however_wrong(launch):
    served = launch([], "--tool-prefix", "logs_", command="serve")

    def ask(message):
        served.client.send(message)
        return served.client.receive()

    for asked, agreed in [("2024-11-05", "2024-11-05"), ("1999-01-01", "2025-11-25")]:
        reply = ask({"id": 1, "method": "initialize", "params": {"protocolVersion": asked}})
        assert reply["result"]["protocolVersion"] == agreed
    served.client.send({"method": "notifications/initialized"})
    assert ask(b'[{"jsonrpc":"2.0","id":2,"method":"ping"}]\r\n') == {"jsonrpc": "2.0", "id": 2, "result": {}}
    assert ask({"id": 3, "method": "tools/list"})["result"]["tools"][0]["name"].startswith("logs_")
    future = {"_meta": {"io.modelcontextprotocol/protocolVersion": "2099-01-01"}}
    for message, id, code in [
        (b"not json\n", None, -32700),
        (b"[]\n", None, -32600),
        ({"id": 4, "method": 7}, 4, -32600),
        ({"id": 5, "method": "prompts/list"}, 5, -32601),
        ({"id": 6, "method": "tools/call", "params": []}, 6, -32602),
        ({"id": 7, "method": "server/discover", "params": future}, 7, -32022),
    ]:
        reply = ask(message)
        assert (reply["id"], reply["error"]["code"]) == (id, code)
    served.client.says.close()
    assert (served.process.wait(), served.log()) == (0, "")
