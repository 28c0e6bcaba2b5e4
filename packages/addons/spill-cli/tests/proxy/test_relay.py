"""Messages that the proxy only carries, or cannot carry."""

import json
import os
import sys
from pathlib import Path

import pytest

LIMIT = 256 * 2**20


@pytest.fixture
def gate(listener):
    """Return a function that waits for the store to get stuck, as it stays until the result is closed."""
    return lambda: listener.accept()[0]


@pytest.fixture
def gated(start, listener):
    """A proxy whose store waits at `gate`."""
    port = str(listener.getsockname()[1])
    return start(program=[sys.executable, Path(__file__).with_name("gated_proxy.py"), port])


@pytest.fixture
def long_result(long_log):
    return {"content": [{"type": "text", "text": long_log}]}


def test_other_messages_pass_byte_for_byte_both_ways(proxy, long_log):
    lines = [
        b'{ "method" : "roots/list", "id":7,"jsonrpc":"2.0"}\r\n',
        b'{"jsonrpc":"2.0","id":7,"result":{"n":[1.10,1e400,-0],"s":"\\u00e9\\/\xc3\xa9\xff\\ud83d"}}\n',
        b'{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1,"progress":0.50}}\n',
        b'{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}\n',
        b'{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}\n',
        b'\xef\xbb\xbf{"jsonrpc":"2.0","method":"future/thing","a":1,"a":2}\n',
        b'[{"jsonrpc":"2.0","method":"a"}, {"jsonrpc":"2.0","method":"b"}]\n',
        b'{"jsonrpc":"2.0","id":{"odd":[]},"method":["tools/call"],"params":7}\n',
        b'{"jsonrpc":"2.0","method":"notifications/message","params":%s}\n' % json.dumps(long_log).encode(),
    ]
    for sender, receiver in ((proxy.client, proxy.server), (proxy.server, proxy.client)):
        for line in lines:
            sender.send(line)
            assert receiver.line() == line


def test_replies_with_nothing_to_bound_pass_byte_for_byte(proxy, long_log, long_result):
    for method, result in [
        ("tools/call", {"content": [{"type": "text", "text": "é"}], "structuredContent": {"n": 1.0}}),
        ("tools/call", {"resultType": "input_required", "requestState": long_log, **long_result}),
        ("tools/call", {"content": [7, {"type": "text"}, {"type": "resource", "resource": 7}, {"type": []}]}),
        ("tools/call", {"content": 7}),
        ("tools/call", None),
        ("tools/list", {"tools": None}),
        ("tools/list", {"tools": [{"name": "a"}, 7], "nextCursor": "2"}),
        ("resources/read", {"contents": [{"uri": "a:1", "text": long_log}]}),
        ("future/thing", long_result),
    ]:
        proxy.request(method, {"name": "fetch"})
        sent = proxy.server.send({"id": 1, "result": result})
        assert proxy.client.line() == sent


def test_ids_count_per_direction(proxy, long_result, long_log, saved):
    proxy.request("tools/call", {"name": "fetch"})
    asked = proxy.server.send({"id": 1, "method": "sampling/createMessage"})
    assert proxy.client.line() == asked
    answered = proxy.client.send({"id": 1, "result": long_result})
    assert proxy.server.line() == answered
    proxy.server.send({"id": 1, "result": long_result})
    assert saved(proxy.client.receive()["result"]["content"][0]["text"]) == long_log


@pytest.mark.parametrize(("asked", "answered"), [(0, 0), ("", ""), (7, "7"), (7.0, 7)])
def test_a_reply_is_matched_as_clients_match_it(proxy, long_result, locators, asked, answered):
    proxy.request("tools/call", {"name": "fetch"}, id=asked)
    proxy.server.send({"id": answered, "result": long_result})
    reply = proxy.client.receive()
    assert reply["id"] == answered
    assert locators(reply["result"]["content"][0]["text"])


def test_calls_in_a_batch_are_bounded_and_answered(proxy, long_result, locators):
    def batch(*messages):
        return json.dumps([{"jsonrpc": "2.0", **message} for message in messages]).encode() + b"\n"

    proxy.list_tools()
    theirs = [{"id": 1, "method": "tools/call", "params": {"name": "fetch"}}, {"id": 2, "method": "ping"}]
    proxy.client.send(batch(*theirs, {"id": 3, "method": "tools/call", "params": {"name": "spill_read"}}))
    assert proxy.server.receive() == json.loads(batch(*theirs))
    assert proxy.client.receive()["id"] == 3
    proxy.server.send(batch({"id": 1, "result": long_result}, {"id": 2, "result": {}}))
    replies = {type(reply): reply for reply in (proxy.client.receive(), proxy.client.receive())}
    assert replies[list] == [{"jsonrpc": "2.0", "id": 2, "result": {}}]
    assert locators(replies[dict]["result"]["content"][0]["text"])


def test_the_server_s_stray_output_goes_to_stderr(proxy):
    proxy.server.send(b'Listening \x1b[31m\xff\n\n{"level":30,"msg":"up"}\n42\n[]\n{"jsonrpc":\n')
    proxy.ping()
    assert proxy.log().count("not MCP") == 5
    assert "Listening \\x1b[31m" in proxy.log()


def test_the_client_s_bad_line_is_the_server_s_to_answer(proxy):
    for line in (b"not json \xff\n", b"\n", b"[]\n", b"[1, null]\n"):
        proxy.client.send(line)
        assert proxy.server.line() == line
    proxy.ping()


def test_a_slow_save_or_search_holds_up_nothing(gated, gate, long_result, locators):
    gated.list_tools()
    gated.request("tools/call", {"name": "fetch"}, id="save")
    gated.server.send({"id": "save", "result": long_result})
    with gate():
        gated.ping()
    [locator] = locators(gated.client.receive()["result"]["content"][0]["text"])

    search = {"name": "spill_grep", "arguments": {"locator": locator, "pattern": "line 2500 "}}
    gated.client.send({"id": "search", "method": "tools/call", "params": search})
    with gate():
        gated.ping()
    assert "line 2500 of" in gated.client.receive()["result"]["content"][0]["text"]


@pytest.mark.parametrize("tool", ["fetch", "spill_read"])
def test_a_cancelled_save_or_search_is_not_answered(gated, gate, long_result, tool):
    gated.list_tools()
    gated.client.send(
        {"id": 5, "method": "tools/call", "params": {"name": tool, "arguments": {"locator": "a"}}}
    )
    if tool == "fetch":
        gated.server.line()
        gated.server.send({"id": 5, "result": long_result})
    with gate():
        gated.ping()
        sent = gated.client.send({"method": "notifications/cancelled", "params": {"requestId": 5}})
        assert gated.server.line() == sent
    gated.client.says.close()
    assert gated.client.line() == b""
    assert gated.process.wait() == 0


def test_a_late_reply_to_a_cancelled_call_is_bounded(proxy, long_result, locators):
    proxy.request("tools/call", {"name": "fetch"})
    proxy.client.send({"method": "notifications/cancelled", "params": {"requestId": 1}})
    proxy.server.line()
    proxy.server.send({"id": 1, "result": long_result})
    assert locators(proxy.client.receive()["result"]["content"][0]["text"])


def test_a_save_under_way_is_delivered_after_the_server_dies(gated, gate, long_result, locators):
    gated.request("tools/call", {"name": "fetch"}, id="saved")
    gated.request("tools/call", {"name": "fetch"}, id="lost")
    gated.server.send({"id": "saved", "result": long_result})
    with gate():
        os.kill(gated.server_pid, 9)
        assert gated.client.receive()["id"] == "lost"
    assert locators(gated.client.receive()["result"]["content"][0]["text"])


def test_many_calls_at_once_each_get_their_own_answer(proxy, long_log, saved):
    for number in range(40):
        proxy.request("tools/call", {"name": "fetch"}, id=number)
    bodies = {number: f"{number}\n" + long_log[: 20_000 * (number % 2)] for number in reversed(range(40))}
    for number, body in bodies.items():
        proxy.server.send({"id": number, "result": {"content": [{"type": "text", "text": body}]}})
    for reply in [proxy.client.receive() for _ in bodies]:
        shown = reply["result"]["content"][0]["text"]
        assert (saved(shown) if reply["id"] % 2 else shown) == bodies.pop(reply["id"])


def send_padded(end, opening, closing, size):
    end.send(opening)
    padding = size - len(opening) - len(closing)
    for _ in range(padding // 2**20):
        end.send(b"x" * 2**20)
    end.send(b"x" * (padding % 2**20) + closing + b"\n")


def test_a_message_over_256_mib_is_refused_and_the_relay_goes_on(proxy):
    proxy.request("tools/call", {"name": "fetch"}, id="big")
    send_padded(
        proxy.server, b'{"result":{"id":1,"text":"', b'","id":2},"jsonrpc":"2.0","id":"big"}', LIMIT + 1
    )
    reply = proxy.client.receive()
    assert reply["id"] == "big"
    assert "from the server, which is over the limit of 256 MiB" in reply["error"]["message"]

    send_padded(proxy.client, b'{"id":9,"method":"tools/call","params":{"a":"', b'"}}', LIMIT + 100_000)
    reply = proxy.client.receive()
    assert reply["id"] == 9
    assert "from the client, which is over the limit of 256 MiB" in reply["error"]["message"]
    proxy.ping()


def test_a_batch_over_256_mib_leaves_no_request_waiting(proxy):
    for id in (1, 2):
        proxy.request("tools/call", {"name": "fetch"}, id=id)
    send_padded(proxy.server, b'[{"id":1,"result":"', b'"},{"id":2,"result":{}}]', LIMIT + 1)
    for id in (1, 2):
        reply = proxy.client.receive()
        assert (reply["id"], "over the limit" in reply["error"]["message"]) == (id, True)
    proxy.ping()


def test_a_message_nested_too_deeply_is_refused_to_the_side_that_waits(proxy):
    deep = b"[" * 200_000 + b"]" * 200_000
    for sender, receiver in ((proxy.client, proxy.server), (proxy.server, proxy.client)):
        sender.send(b'{"jsonrpc":"2.0","params":%s,"method":"a","id":"q\\"}"}\n' % deep)
        sender.send(b'{"jsonrpc":"2.0","method":"a","params":%s}\n' % deep)
        sender.send(b' { "id" : 4 , "result" : %s , "jsonrpc" : "2.0" }\r\n' % deep)
        for end, id in ((sender, 'q"}'), (receiver, 4)):
            reply = end.receive()
            assert reply["id"] == id
            assert "nested too deeply" in reply["error"]["message"]
    proxy.ping()


def test_a_message_nested_too_deeply_does_not_take_its_batch_with_it(proxy, long_result, locators):
    for id in (1, 2, 3, 4):
        proxy.request("tools/call", {"name": "fetch"}, id=id)
    small = b'{"jsonrpc":"2.0","id":%d,"result":{"s":"]},\\"[{"}}'
    deep = b'{"jsonrpc":"2.0","result":{"a":%b},"id":2}' % (b"[" * 200_000 + b"]" * 200_000)
    long = json.dumps({"jsonrpc": "2.0", "id": 3, "result": long_result}).encode()
    proxy.server.send(b"[%b]\r\n" % b",".join([small % 1, deep, long, small % 4]))
    lines = [proxy.client.line() for _ in range(3)]
    lines.remove(b"[%b,%b]\n" % (small % 1, small % 4))
    refused, bounded = map(json.loads, lines)
    assert (refused["id"], bounded["id"]) == (2, 3)
    assert "nested too deeply" in refused["error"]["message"]
    assert locators(bounded["result"]["content"][0]["text"])


@pytest.mark.parametrize("unused", [None, "", 0])
def test_a_field_that_a_reply_does_not_use_is_no_way_past_the_cap(
    proxy, long_result, long_log, saved, unused
):
    for extra in ({"method": unused}, {"error": unused}, {"method": "tools/call", "params": unused}):
        reply = proxy.exchange("tools/call", {"name": "fetch"}, result=long_result, **extra)
        assert saved(reply.pop("result")["content"][0]["text"]) == long_log
        assert reply == {"jsonrpc": "2.0", "id": 1, **extra}
    for field in ("resultType", "task", "taskId", "isError"):
        assert saved(proxy.result_of({**long_result, field: unused})["content"][0]["text"]) == long_log
    error = {"code": 1, "message": long_log}
    reply = proxy.exchange("tools/call", {"name": "fetch"}, method=unused, result=None, error=error)
    assert saved(reply["error"]["message"]) == long_log


def test_a_server_s_request_with_null_fields_is_not_taken_for_a_reply(proxy, long_result, locators):
    proxy.request("tools/call", {"name": "fetch"})
    asked = proxy.server.send({"id": 1, "method": "roots/list", "result": None, "error": None})
    assert proxy.client.line() == asked
    proxy.server.send({"id": 1, "result": long_result})
    assert locators(proxy.client.receive()["result"]["content"][0]["text"])


def test_every_depth_near_the_recursion_limit_gets_a_reply(proxy):
    for depth in range(970, 1001):
        proxy.request("tools/call", {"name": "fetch"})
        value = b"[" * depth + b"1.5" + b"]" * depth
        proxy.server.send(b'{"jsonrpc":"2.0","id":1,"result":{"structuredContent":%s}}\n' % value)
        assert proxy.client.line().startswith(b'{"jsonrpc":"2.0","id":1,')
