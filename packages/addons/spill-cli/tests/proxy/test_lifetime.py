"""How the proxy and its server end."""

import json
import os
import signal
import subprocess

import pytest

READY = b'{"jsonrpc":"2.0","method":"ready"}\n'
# Neither it nor its child reads stdin or heeds SIGTERM. Both hold the FIFO open for as long as they live.
STUBBORN = 'trap "" TERM; exec 3>"$1"; sleep 600 & printf %s "$2"; sleep 600'


@pytest.fixture
def stubborn(launch, tmp_path):
    """The proxy of a stubborn server, and a file that ends when no child is left."""
    os.mkfifo(tmp_path / "alive")
    proxy = launch(["sh", "-c", STUBBORN, "sh", tmp_path / "alive", READY])
    with (tmp_path / "alive").open("rb") as alive:
        assert proxy.client.line() == READY
        yield proxy, alive


def test_open_requests_get_an_error_when_the_server_dies(proxy):
    proxy.ping()
    for id in (1, "two", "cancelled"):
        proxy.request("tools/call", {"name": "fetch"}, id=id)
    proxy.client.send({"method": "notifications/cancelled", "params": {"requestId": "cancelled"}})
    proxy.server.line()
    os.kill(proxy.server_pid, signal.SIGKILL)
    replies = [json.loads(line) for line in proxy.client.hears]
    assert [reply["id"] for reply in replies] == [1, "two"]
    assert all("exited with status 137" in reply["error"]["message"] for reply in replies)
    assert proxy.process.wait() == 137
    assert proxy.log() == "dsh-spill: the server exited with status 137\n"


def test_a_call_that_waits_for_the_tool_list_is_answered_when_the_server_dies(proxy):
    proxy.client.send({"id": 1, "method": "tools/call", "params": {"name": "spill_read"}})
    assert proxy.server.receive()["method"] == "tools/list"
    os.kill(proxy.server_pid, signal.SIGKILL)
    assert [json.loads(line)["id"] for line in proxy.client.hears] == [1]
    assert proxy.process.wait() == 137


@pytest.mark.parametrize(("status", "ours"), [(0, 1), (3, 3)])
def test_a_server_that_quits_first_is_a_failure_and_its_last_words_arrive(launch, status, ours):
    proxy = launch(["sh", "-c", f'read _; echo bye >&2; printf %s "$1"; exit {status}', "sh", READY.strip()])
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
    proxy, alive = stubborn
    for _ in range(3):
        proxy.client.send({"method": "notifications/message", "params": {"data": "x" * 2**20}})
    proxy.client.says.close()
    assert alive.read() == b""
    assert proxy.process.wait() == 0


def test_the_server_is_closed_when_the_client_stops_listening(proxy):
    proxy.client.hears.close()
    proxy.server.send(READY)
    assert proxy.server.line() == b""
    assert proxy.process.wait() == 0
    assert proxy.log() == ""


@pytest.mark.parametrize(("signum", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_no_child_is_left_when_the_proxy_is_signalled(stubborn, signum, status):
    proxy, alive = stubborn
    proxy.process.send_signal(signum)
    assert alive.read() == b""
    assert proxy.process.wait() == status
    assert proxy.log() == ""


def test_requests_can_come_from_a_file_and_replies_go_to_one(store, tmp_path, long_log, saved):
    reply = {"jsonrpc": "2.0", "id": 1, "result": {"content": [{"type": "text", "text": long_log}]}}
    (tmp_path / "reply").write_text(json.dumps(reply))
    (tmp_path / "in").write_text('{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a"}}')
    # Without `--`, the options after the server's name are still the server's.
    command = ["dsh-spill", "mcp", "--store", store, "sh", "-c", "cat >/dev/null; cat reply"]
    with (tmp_path / "in").open("rb") as stdin, (tmp_path / "out").open("wb") as stdout:
        subprocess.run(command, stdin=stdin, stdout=stdout, cwd=tmp_path, check=True)
    assert saved(json.loads((tmp_path / "out").read_text())["result"]["content"][0]["text"]) == long_log
