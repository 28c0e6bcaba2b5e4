"""The hook, given events that were recorded from Claude Code."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

CAP = 16_384


def size(*texts):
    return len("".join(texts).encode())


@pytest.mark.parametrize("shape", ["shell", "shell, background", "text", "structured", "picture"])
def test_a_result_at_the_cap_is_left_alone(hook, recorded, root, shape):
    assert hook(recorded("events", shape, text="é" * (8192 if shape != "picture" else 8000))) is None
    assert not root.exists()


def test_shell_output_is_replaced_in_the_same_shape(hook, recorded, orders, stored):
    event = recorded("events", "shell", text=orders)
    event["tool_response"]["stderr"] = "\nShell cwd was reset to /project"
    response = hook(event)
    assert response | {"stdout": orders} == event["tool_response"]
    assert size(response["stdout"], "\n", response["stderr"]) <= CAP
    assert stored(response["stdout"]) == orders
    (artifact,) = json.loads(subprocess.check_output(["dsh-spill", "ls", "--json", "--session", "session"]))
    assert {"Bash", "toolu_01"} <= set(map(str, artifact.values()))


@pytest.mark.parametrize(("out", "err"), [(10, 40_000), (CAP, 1), (40_000, 40_000)])
def test_stderr_counts_towards_the_cap(hook, recorded, stored, out, err):
    event = recorded("events", "shell", text="o" * out)
    event["tool_response"]["stderr"] = "e" * err
    response = hook(event)
    assert size(response["stdout"], response["stderr"]) <= CAP
    assert stored(response["stdout"]) == "o" * out + "\n" + "e" * err


@pytest.mark.parametrize("lost", [0, 1])
def test_output_that_the_host_has_cut_is_taken_from_its_file(hook, recorded, orders, stored, lost):
    event = recorded("events", "shell, saved", text=orders[:30_000])
    event["tool_response"]["persistedOutputSize"] = size(orders) + lost
    Path(event["tool_response"]["persistedOutputPath"]).write_bytes(orders.encode())
    response = hook(event)
    assert response.keys() == recorded("events", "shell", "tool_response").keys()
    assert "order 2999 shipped" in response["stdout"]
    assert ("The host kept only this much" in response["stdout"]) == bool(lost)
    assert stored(response["stdout"]) == orders


def test_an_mcp_results_text_is_replaced_and_its_picture_stays(hook, recorded, orders, stored):
    event = recorded("events", "picture", text=orders)
    text, picture = hook(event)
    assert picture == event["tool_response"][1]
    assert size(text["text"]) <= CAP
    assert stored(text["text"]) == orders + "\n" + event["tool_response"][2]["text"]


def test_a_structured_result_stays_a_string(hook, recorded, orders, stored):
    value = json.dumps({"result": orders})
    response = hook(recorded("events", "structured", text=value), "--preview-bytes", "4KiB")
    assert size(response) <= 4096
    assert stored(response) == value


def test_an_mcp_result_that_the_host_saved_is_read_only_from_the_sessions_folder(
    hook, recorded, orders, stored, tmp_path
):
    event = recorded("events", "text, saved")
    path = re.search(r"saved to (.+)\.\n", event["tool_response"])[1]
    Path(path).write_bytes(orders.encode())
    assert stored(hook(event)) == orders

    (tmp_path / "home/private.txt").write_bytes(orders.encode())
    for other in (f"{tmp_path}/home/private.txt", f"{Path(path).parent}/../../../../../private.txt"):
        assert hook(event | {"tool_response": event["tool_response"].replace(path, other)}) is None


@pytest.mark.parametrize(
    "tool", ["Read", "Grep", "mcp__spill__spill_read", "mcp__files__spill2_grep", "mcp__a__b__spill_find"]
)
def test_the_hosts_own_tools_and_ours_are_left_alone(hook, recorded, orders, tool):
    assert hook(recorded("events", "text", text=orders) | {"tool_name": tool}) is None


@pytest.mark.parametrize(
    ("command", "is_left"),
    [
        ("dsh-spill read L --max-inline-bytes 25000", True),
        ("cd /x && '/my tools/dsh-spill' grep 'a|b;c' L 2>&1\ndsh-spill find why L", True),
        ("C:/Python/python.exe -m dsh.spill_cli query . L", True),
        ("dsh-spill grep a L; make", False),
        ("dsh-spill cat L", False),
        ("grep dsh-spill read", False),
        ("make # dsh-spill's", False),
    ],
)
def test_only_a_command_that_just_reads_back_is_left_alone(hook, recorded, orders, command, is_left):
    event = recorded("events", "shell", text=orders) | {"tool_input": {"command": command}}
    assert (hook(event) is None) == is_left


def test_a_picture_from_the_shell_and_other_events_are_left_alone(hook, recorded, orders):
    event = recorded("events", "shell", text=orders)
    assert hook(event | {"tool_response": event["tool_response"] | {"isImage": True}}) is None
    assert hook(event | {"hook_event_name": "PostToolUseFailure"}) is None
    assert hook(event | {"tool_response": orders}) is None


@pytest.mark.parametrize("data", [b"", b"\xff", b"[]", b"{}", b'{"a": ', b"[" * 100_000], ids=range(6))
def test_what_is_not_an_event_changes_nothing(hook, data):
    assert hook(data, quiet=False) is None


def test_a_failure_changes_nothing(hook, recorded, orders, root, monkeypatch):
    assert hook(recorded("events", "shell, saved", text=orders), quiet=False) is None
    root.write_text("a file in the store's place")
    for shape in ("shell", "text", "structured"):
        assert hook(recorded("events", shape, text=orders), quiet=False) is None
    monkeypatch.setenv("DSH_SPILL_STORE", "ftp://host/path")
    assert hook(recorded("events", "shell", text=orders), quiet=False) is None


def test_a_wrong_option_does_not_get_the_status_that_objects_to_the_result():
    result = subprocess.run(["dsh-spill", "hook", "claude-code", "--wrong"], input=b"", capture_output=True)
    assert (result.returncode, result.stdout) == (1, b"")
    assert b"--wrong" in result.stderr


def test_the_cap_can_come_from_the_environment(hook, recorded, monkeypatch):
    monkeypatch.setenv("DSH_SPILL_MAX_INLINE_BYTES", "2KiB")
    assert size(hook(recorded("events", "shell", text="x\n" * 2000))["stdout"]) <= 2048


def test_the_input_the_task_and_the_reason_steer_the_preview(hook, recorded, write_transcript, orders):
    event = recorded("events", "shell", text=orders)

    def shown(event):
        preview = hook(event, "--preview-bytes", "2KiB")["stdout"]
        return [word for word in ("Köln", "Tromso") if word in preview]

    rows = json.dumps(recorded("transcript")).replace("Why is the VAT wrong?", "Which order went to Köln?")
    assert shown(event) == []
    assert shown(event | {"tool_input": {"command": "orders", "description": "Look for Tromso"}}) == [
        "Tromso"
    ]
    write_transcript(json.loads(rows.replace("I will look.", "Tromso may matter too.")))
    assert shown(event) == ["Köln", "Tromso"]


@pytest.mark.parametrize(("shape", "tool"), [("shell", "Bash"), ("picture", "mcp__a__b"), ("text", "Read")])
def test_a_result_that_stays_imports_nothing_slow(recorded, shape, tool):
    event = recorded("events", shape, text='"\n' * (20_000 if tool == "Read" else 8000)) | {"tool_name": tool}
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules))\n"
    command = [sys.executable, "-c", f"{code}from dsh.spill_cli import main; main()", "hook", "claude-code"]
    modules = set(subprocess.check_output(command, input=json.dumps(event), text=True).split())
    assert "dsh.spill_cli._hooks.hook" in modules
    assert not modules & {"click", "asyncio", "dataclasses", "subprocess", "dsh.spill"}
