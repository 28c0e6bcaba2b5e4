"""`--url`, before a scripted server on 127.0.0.1 that records what it gets and misbehaves on request."""

import json
import queue
import subprocess
import sys
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

SECRET = ("--header", "X-Api-Key: hunter2")
VERSION = "io.modelcontextprotocol/protocolVersion"


class Handler(BaseHTTPRequestHandler):
    """Answers a request as its `params` say, by default with an empty result."""

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.seen.put((message.get("method"), self.headers))
        script = message.get("params", {})
        if script.get("hang"):
            self.rfile.read()
            self.server.seen.put(("hung up", None))
            return
        if script.get("drop"):
            return
        reply = {"jsonrpc": "2.0", "id": message.get("id"), "result": script.get("result", {})}
        body = script.get("body", json.dumps(reply)).encode()
        self.send_response(script.get("status", 200 if "id" in message else 202))
        headers = {
            "content-type": "application/json",
            "content-length": len(body),
            **script.get("headers", {}),
        }
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_DELETE(self):
        self.server.seen.put(("DELETE", self.headers))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def serve():
            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            server.seen, server.url = queue.Queue(), f"http://127.0.0.1:{server.server_port}/mcp"
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield serve


def ask(proxy, method="ping", **script):
    proxy.client.send({"id": 1, "method": method, "params": script})
    return proxy.client.receive()


def test_each_failure_gets_an_error_that_names_it_and_the_proxy_goes_on(launch, serve):
    proxy = launch([], "--url", serve().url, *SECRET)
    stream = {"content-type": "text/event-stream"}
    own_error = json.dumps({"jsonrpc": "2.0", "id": None, "error": {"code": -32602, "message": "Its own."}})
    for script, cause in [
        ({"drop": True}, "broke the connection"),
        ({"headers": {"content-length": 999}}, "broke the connection"),
        ({"headers": stream, "body": 'data: {"jsonrpc":'}, "ended without a response"),
        ({"status": 503, "body": "<h1>hunter2</h1>"}, "HTTP 503 Service Unavailable"),
        ({"status": 404, "body": '{"error": "no"}'}, "HTTP 404 Not Found"),
        ({"status": 401, "body": own_error}, "OAuth is not supported"),
        ({"status": 400, "body": own_error}, "Its own."),
        ({"headers": {"content-type": "text/html"}}, "text/html"),
        ({"body": "{"}, "Failed to parse"),
    ]:
        assert cause in ask(proxy, **script)["error"]["message"]
    proxy.client.send({"method": "notifications/lost", "params": {"drop": True}})
    for line, code in [(b"not json\n", -32700), ({"id": [], "method": "ping"}, -32600)]:
        proxy.client.send(line)
        assert proxy.client.receive()["error"]["code"] == code
    assert ask(proxy) == {"jsonrpc": "2.0", "id": 1, "result": {}}
    assert "hunter2" not in proxy.log()
    assert all(line.startswith("dsh-spill: ") for line in proxy.log().splitlines())


def test_headers_go_to_no_other_origin(launch, serve, monkeypatch):
    server, other = serve(), serve()
    monkeypatch.setenv("HTTP_PROXY", other.url.removesuffix("/mcp"))
    monkeypatch.setenv("NO_PROXY", "")
    monkeypatch.setenv("no_proxy", "")
    proxy = launch([], "--url", server.url, *SECRET)
    for status in (301, 302, 303, 307, 308):
        reply = ask(proxy, status=status, headers={"location": other.url})
        assert f"Redirect to {other.url} not followed" in reply["error"]["message"]
        assert server.seen.get()[1]["x-api-key"] == "hunter2"
    assert other.seen.empty()


def test_a_script_s_messages_wait_for_the_session_which_is_ended_after_the_last_reply(launch, serve):
    server = serve()
    proxy = launch([], "--url", server.url)
    opening = {"headers": {"mcp-session-id": "s1"}, "result": {"protocolVersion": "2025-06-18"}}
    proxy.client.send({"id": 1, "method": "initialize", "params": opening})
    proxy.client.send({"id": 2, "method": "ping"})
    proxy.client.says.close()
    assert [json.loads(line).keys() - {"jsonrpc"} for line in proxy.client.hears] == [{"id", "result"}] * 2
    seen = [server.seen.get() for _ in range(3)]
    assert [
        (method, headers["mcp-session-id"], headers["mcp-protocol-version"]) for method, headers in seen
    ] == [
        ("initialize", None, None),
        ("ping", "s1", "2025-06-18"),
        ("DELETE", "s1", "2025-06-18"),
    ]
    assert proxy.process.wait() == 0


def test_cancelling_a_stateless_request_closes_its_connection(launch, serve):
    server = serve()
    proxy = launch([], "--url", server.url)
    params = {"hang": True, "taskId": "t\n1", "_meta": {VERSION: "2026-07-28"}}
    proxy.client.send({"id": 1, "method": "tasks/get", "params": params})
    _, headers = server.seen.get()
    assert (headers["mcp-method"], headers["mcp-name"]) == ("tasks/get", "=?base64?dAox?=")
    proxy.client.send({"method": "notifications/cancelled", "params": {"requestId": 1}})
    assert server.seen.get() == ("hung up", None)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--url", "ftp://hunter2@127.0.0.1"], "http:// or https://"),
        (["--url", "http://127.0.0.1:hunter2"], "http:// or https://"),
        (["--header", "Bearer hunter2"], "NAME: VALUE"),
        (["--header", "Key: hunter2\r\nOther: 1"], "one line"),
        (["--header", "Key: hunter2${NOT_SET_ANYWHERE}"], "NOT_SET_ANYWHERE, which is not set"),
        (["--header", "Key:", "hunter2"], "either the command"),
    ],
)
def test_a_mistake_in_the_address_gets_one_line_that_shows_no_secret(arguments, cause):
    command = ["dsh-spill", "mcp", "--url", "http://127.0.0.1/mcp", *arguments]
    done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr
    assert "hunter2" not in done.stderr


def test_without_the_sdk_the_error_names_the_extra(launch):
    program = [sys.executable, "-c", "import sys; sys.modules['mcp'] = None; import dsh.spill_cli.__main__"]
    proxy = launch([], "--url", "http://127.0.0.1/mcp", program=program)
    assert proxy.process.wait() == 2
    assert "install dsh-spill-cli[http]" in proxy.log()
