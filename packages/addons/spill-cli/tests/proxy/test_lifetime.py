"""How the proxy and its server start and end."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

WINDOWS = sys.platform == "win32"
KILLED = 9 if WINDOWS else 137
READY = b'{"jsonrpc":"2.0","method":"ready"}\n'
# It and its child read nothing and ignore SIGTERM. Each holds a connection open for as long as it lives.
STUBBORN = """
import signal, socket, subprocess, sys, time

signal.signal(signal.SIGTERM, signal.SIG_IGN)
alive = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
if len(sys.argv) == 2:
    subprocess.Popen([sys.executable, *sys.argv, "child"])
time.sleep(600)
"""


def python(code, *arguments):
    return [sys.executable, "-c", f"import sys; {code}", *arguments]


@pytest.fixture
def stubborn(launch, listener, tmp_path):
    """The proxy of a stubborn server, and a function that returns once the server and its child are gone."""
    (tmp_path / "stubborn.py").write_text(STUBBORN)
    proxy = launch([sys.executable, tmp_path / "stubborn.py", str(listener.getsockname()[1])])
    with listener.accept()[0] as server, listener.accept()[0] as child:

        def wait_until_gone():
            for connection in (server, child):
                with suppress(ConnectionResetError):
                    assert connection.recv(1) == b""

        # The refusal of this line shows that the proxy is relaying, and so that it is catching signals.
        proxy.client.send(b'{"id":1,"method":"a","params":%b}\n' % (b"[" * 200_000 + b"]" * 200_000))
        assert "error" in proxy.client.receive()
        yield proxy, wait_until_gone


def test_open_requests_get_an_error_when_the_server_dies(proxy):
    proxy.ping()
    for id in (1, "two", "cancelled"):
        proxy.request("tools/call", {"name": "fetch"}, id=id)
    proxy.client.send({"method": "notifications/cancelled", "params": {"requestId": "cancelled"}})
    proxy.server.line()
    os.kill(proxy.server_pid, 9)
    replies = [json.loads(line) for line in proxy.client.hears]
    assert [reply["id"] for reply in replies] == [1, "two"]
    assert all(f"exited with status {KILLED}" in reply["error"]["message"] for reply in replies)
    assert proxy.process.wait() == KILLED
    assert proxy.log() == f"dsh-spill: the server exited with status {KILLED}\n"


def test_a_call_that_waits_for_the_tool_list_is_answered_when_the_server_dies(proxy):
    proxy.client.send({"id": 1, "method": "tools/call", "params": {"name": "spill_read"}})
    assert proxy.server.receive()["method"] == "tools/list"
    os.kill(proxy.server_pid, 9)
    assert [json.loads(line)["id"] for line in proxy.client.hears] == [1]
    assert proxy.process.wait() == KILLED


@pytest.mark.parametrize(("status", "ours"), [(0, 1), (3, 3)])
def test_a_server_that_quits_first_is_a_failure_and_its_last_words_arrive(launch, status, ours):
    code = f"input(); print('bye', file=sys.stderr); print(sys.argv[1], end=''); sys.exit({status})"
    proxy = launch(python(code, READY.decode().strip()))
    proxy.client.send({"id": 1, "method": "ping"})
    assert proxy.client.line() == READY
    assert "error" in proxy.client.receive()
    assert proxy.process.wait() == ours
    assert proxy.log().startswith("bye\n")


def test_a_server_that_cannot_start_gets_one_line(launch, tmp_path):
    proxy = launch([tmp_path / "absent"])
    assert proxy.process.wait() == 127
    assert proxy.client.line() == b""
    assert proxy.log() == f"dsh-spill: cannot run {tmp_path / 'absent'}: command not found\n"


def test_no_child_is_left_when_the_client_goes_while_the_server_is_not_reading(stubborn):
    proxy, wait_until_gone = stubborn
    for _ in range(3):
        proxy.client.send({"method": "notifications/message", "params": {"data": "x" * 2**20}})
    proxy.client.says.close()
    wait_until_gone()
    assert proxy.process.wait() == 0


def test_the_server_is_closed_when_the_client_stops_listening(proxy):
    proxy.client.hears.close()
    proxy.server.send(READY)
    assert proxy.server.line() == b""
    assert proxy.process.wait() == 0
    assert proxy.log() == ""


@pytest.mark.skipif(WINDOWS, reason="needs POSIX signals")
@pytest.mark.parametrize("signum", [signal.SIGTERM, signal.SIGINT])
def test_no_child_is_left_when_the_proxy_is_asked_to_stop(stubborn, signum):
    proxy, wait_until_gone = stubborn
    log = proxy.log()
    proxy.process.send_signal(signum)
    wait_until_gone()
    assert proxy.process.wait() == 128 + signum
    assert proxy.log() == log


@pytest.mark.skipif(not WINDOWS, reason="needs a Windows console")
def test_ctrl_c_reaches_the_server_and_ends_the_proxy(store, tmp_path):
    # This runs in a console of its own, and presses Ctrl-C once the proxy has relayed a line.
    user = """import ctypes, os, signal, subprocess, sys
ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)
signal.signal(signal.SIGINT, lambda *_: None)
proxy = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=sys.stderr)
proxy.stdout.readline()
os.kill(0, signal.CTRL_C_EVENT)
sys.exit(proxy.wait())"""
    server = f"""import os, signal, time
signal.signal(signal.SIGINT, lambda *_: os.write(2, b"interrupted"))
os.write(1, {READY})
while True: time.sleep(0.01)"""
    command = [sys.executable, "-c", user, "dsh-spill", "mcp", "--store", store, "--", *python(server)]
    # The server ignores the request to stop, and stderr ends only when it is gone.
    done = subprocess.run(command, input=b"", capture_output=True, creationflags=subprocess.CREATE_NO_WINDOW)
    assert (done.returncode, done.stderr) == (130, b"interrupted")


def test_no_child_is_left_when_the_proxy_is_killed(stubborn):
    proxy, wait_until_gone = stubborn
    log = proxy.log()
    proxy.process.kill()
    wait_until_gone()
    assert proxy.log() == log


def test_requests_can_come_from_a_file_and_replies_go_to_one(store, tmp_path, long_log, saved):
    reply = {"jsonrpc": "2.0", "id": 1, "result": {"content": [{"type": "text", "text": long_log}]}}
    (tmp_path / "reply").write_text(json.dumps(reply))
    (tmp_path / "in").write_text('{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a"}}')
    # Without `--`, the options after the server's name are still the server's.
    command = ["dsh-spill", "mcp", "--store", store, *python("sys.stdin.read(); print(open('reply').read())")]
    with (tmp_path / "in").open("rb") as stdin, (tmp_path / "out").open("wb") as stdout:
        subprocess.run(command, stdin=stdin, stdout=stdout, cwd=tmp_path, check=True)
    assert saved(json.loads((tmp_path / "out").read_text())["result"]["content"][0]["text"]) == long_log


@pytest.mark.skipif(WINDOWS, reason="only POSIX sandboxes forbid it")
def test_the_proxy_works_where_sending_on_a_socket_is_forbidden(start, long_log, locators):
    sandboxed = """import socket
def forbidden(*arguments):
    raise PermissionError(1, "Operation not permitted")
socket.socket.send = socket.socket.sendall = forbidden
from dsh.spill_cli import main
main()"""
    proxy = start(program=[sys.executable, "-c", sandboxed])
    proxy.list_tools()
    [block] = proxy.result_of({"content": [{"type": "text", "text": long_log}]})["content"]
    found = proxy.read_back("spill_grep", locator=locators(block["text"])[0], pattern="line 2500 ")
    assert "line 2500 of" in found
    proxy.client.says.close()
    assert proxy.process.wait() == 0


@pytest.mark.skipif(not WINDOWS, reason="needs cmd.exe")
def test_a_cmd_program_is_found_by_its_bare_name_and_gets_its_arguments_as_text(
    launch, tmp_path, monkeypatch
):
    (tmp_path / "echo.py").write_text(
        "import json, sys; print(json.dumps({'jsonrpc': '2.0', 'method': 'a', 'params': sys.argv[1:]}))"
    )
    (tmp_path / "launcher.cmd").write_text(f'@"{sys.executable}" "%~dp0echo.py" %*\n')
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    arguments = ["-y", "@scope/server", "C:\\two words\\", "a&b|c"]
    assert launch(["launcher", *arguments]).client.receive()["params"] == arguments
