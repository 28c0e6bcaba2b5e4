"""The shell prefix, given lines that were recorded from Claude Code, and a new file as its stdout."""

import json
import os
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the prefix does not work on Windows")

CAP = 9000
BUILD = """for n in $(seq 30000); do echo "[$n/30000] compiling module_$n.c"
[ $n = 15000 ] && echo 'vat.c:41:7: error: rate undeclared' >&2; done; exit 3"""
NUMBERS = "".join(f"{n}\n" for n in range(1, 5001))


@pytest.fixture
def line(recorded, monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/bash")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "session")
    return lambda command, shape="shell": recorded("lines", shape).replace("@COMMAND@", shlex.quote(command))


@pytest.fixture
def output(tmp_path):
    return tmp_path / "task.output"


@pytest.fixture
def start(output, tmp_path):
    def run(line, mode="ab", **options):
        output.unlink(missing_ok=True)
        with output.open(mode) as file:
            return subprocess.Popen(
                ["dsh-spill-shell", line], stdout=file, stderr=file, cwd=tmp_path, **options
            )

    return run


@pytest.fixture
def shell(line, start, output):
    """Return a function that runs a command as the shell tool does, and gives its status and output."""
    return lambda command, *shape, **options: (
        start(line(command, *shape), **options).wait(),
        output.read_text(),
    )


@pytest.fixture
def fifo(tmp_path):
    """A command and its test meet here: whichever opens it first waits for the other."""
    os.mkfifo(tmp_path / "fifo")
    return tmp_path / "fifo"


@pytest.mark.parametrize(
    ("shape", "mode"),
    [("shell", "ab"), ("shell, with a here-document", "wb"), ("shell, with no snapshot", "ab")],
)
def test_a_failure_in_the_middle_is_shown_and_the_status_stays(shell, stored, shape, mode):
    status, text = shell(BUILD, shape, mode=mode)
    assert status == 3
    assert len(text.encode()) <= CAP
    assert text.startswith("[1/30000]")
    assert "vat.c:41:7: error: rate undeclared" in text
    assert stored(text).count("\n") == 30_001


def test_output_at_the_cap_is_untouched(shell, root):
    assert shell(f"printf %{CAP - 1}s; printf x >&2") == (0, " " * (CAP - 1) + "x")
    assert not root.exists()
    assert "Full text: " in shell(f"printf %{CAP + 1}s")[1]


def test_the_host_learns_the_new_folder(shell, tmp_path):
    (tmp_path / "sub").mkdir()
    assert shell("cd sub; seq 5000")[0] == 0
    (record,) = (tmp_path / "tmp").glob("claude-*-cwd")
    assert Path(record.read_text().strip()).samefile(tmp_path / "sub")


def test_the_line_runs_in_the_shell_that_the_host_chose(shell, line, start, output, tmp_path, monkeypatch):
    zsh = tmp_path / "zsh"
    zsh.write_text("#!/bin/sh\necho chosen\n")
    zsh.chmod(0o755)
    unknown_form = line("true") + " # a later version"
    monkeypatch.setenv("SHELL", str(zsh))
    assert shell("true") == (0, "chosen\n")
    assert (start(unknown_form).wait(), output.read_text()) == (0, "chosen\n")
    assert (start("echo hook").wait(), output.read_text()) == (0, "hook\n")


def test_all_output_is_visible_while_the_command_runs(line, start, output, fifo, stored):
    with start(line("seq 5000; echo >fifo; exec cat fifo")) as process:
        fifo.read_text()
        assert output.read_text() == NUMBERS
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert stored(output.read_text()) == NUMBERS


def test_a_job_that_is_left_running_can_go_on_writing(shell, output, fifo, tmp_path):
    os.mkfifo(tmp_path / "done")
    status, text = shell("seq 5000; { cat fifo; echo >done; } &")
    fifo.write_text("later\n")
    (tmp_path / "done").read_text()
    assert (status, output.read_text()) == (0, text + "later\n")
    assert "Full text: " in text


def test_read_back_has_the_same_cap_and_is_not_spilled_again(shell, locator_in, root):
    locator = shlex.quote(locator_in(shell("printf %050000d 1")[1]))
    for ending, most in (("", CAP), (" | cat", CAP), (" --max-inline-bytes 20000", 20_000)):
        status, text = shell(f"dsh-spill read {locator} --byte 0{ending}")
        assert status == 0
        assert most - 1000 < len(text.encode()) <= most
    assert len(list(root.glob("*/*.txt"))) == 1


def test_the_hook_leaves_the_prefixs_replacement_alone(shell, hook, recorded):
    assert hook(recorded("events", "shell", text=shell("seq 100000")[1])) is None


def test_the_transcript_steers_the_preview(shell, recorded, write_transcript, orders, tmp_path):
    (tmp_path / "orders").write_text(orders)
    assert "Tromso" not in shell("cat 'orders'")[1]
    rows = json.dumps(recorded("transcript")).replace("seq 5000", "cat 'orders'")
    write_transcript(json.loads(rows.replace("I will look.", "Which went to Tromso?")))
    assert "Tromso" in shell("cat 'orders'")[1]


def test_a_picture_stays_whole(shell):
    assert shell("printf 'data:image/png;base64,%020000d' 0")[1] == "data:image/png;base64," + "0" * 20_000


@pytest.mark.parametrize("store", ["ftp://host/path", "/dev/null/store"])
def test_if_the_store_fails_the_command_runs_and_its_output_stays(shell, line, monkeypatch, store):
    monkeypatch.setenv("DSH_SPILL_STORE", store)
    status, text = shell("seq 5000; exit 3")
    assert status == 3
    assert text.startswith(NUMBERS + "dsh-spill: ")
    piped = subprocess.run(["dsh-spill-shell", line("seq 5000; exit 3")], capture_output=True, text=True)
    assert (piped.returncode, piped.stdout) == (3, NUMBERS)


def test_a_pipe_gets_the_start_at_once_and_then_a_preview(line, fifo, tmp_path):
    command = ["dsh-spill-shell", line(f"echo listening; cat fifo; {BUILD}")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=tmp_path) as process:
        assert process.stdout.readline() == b"listening\n"
        fifo.write_text("")
        rest = process.stdout.read()
    assert process.returncode == 3
    assert len(b"listening\n" + rest) <= CAP
    assert b"rate undeclared" in rest


def test_a_file_that_has_other_content_keeps_it(line, output):
    output.write_text("earlier\n")
    with output.open("ab") as file:
        subprocess.run(["dsh-spill-shell", line("seq 5000")], stdout=file, stderr=file, check=True)
    assert output.read_text().startswith("earlier\n1\n2\n")


def test_the_monitor_tools_socket_gets_every_line(line):
    ours, its = socket.socketpair()
    with its:
        process = subprocess.Popen(["dsh-spill-shell", line("seq 5000")], stdout=its)
    with process, ours, ours.makefile() as reader:
        assert reader.read() == NUMBERS


@pytest.mark.parametrize(("shape", "program"), [("hook", "hook"), ("server", "log_server.py")])
def test_a_hook_or_server_takes_our_place_with_its_streams_untouched(recorded, tmp_path, shape, program):
    script = "#!/bin/sh\necho $$ $DSH_SPILL_MAX_INLINE_BYTES >&2; cat; yes | head -n0; exit 2\n"
    for name in (program, "python"):
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(["dsh-spill-shell", recorded("lines", shape)], env=environment, **pipes) as process:
        stdout, stderr = process.communicate(NUMBERS.encode())
    assert (process.returncode, stdout.decode()) == (2, NUMBERS)
    # `yes` would complain here if SIGPIPE were still ignored.
    assert stderr == b"%d\n" % process.pid


@pytest.mark.parametrize(
    "line",
    [
        "exit 3",
        "A=1 printenv A",
        "echo 'a\\tb'",
        "env printf %s, 'a b' 'it'\"'\"'s' c\\=d '$(echo;)' ''",
        "env false || echo 'a' # b",
        "env true\necho second",
        "! env true",
        "",
    ],
)
def test_any_other_line_does_what_it_does_in_sh(line):
    ours, plain = (
        subprocess.run([*sh, line], capture_output=True) for sh in (["dsh-spill-shell"], ["sh", "-c"])
    )
    assert (ours.returncode, ours.stdout, ours.stderr) == (plain.returncode, plain.stdout, plain.stderr)


def test_output_that_fits_imports_nothing_slow(line, output):
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules))\n"
    code += "from dsh.spill_cli._hooks.prefix import main; main()"
    with output.open("ab") as file:
        subprocess.run([sys.executable, "-c", code, line("true")], stdout=file, stderr=file, check=True)
    modules = set(output.read_text().split())
    assert "dsh.spill_cli._hooks.prefix" in modules
    assert not modules & {"click", "asyncio", "dataclasses", "json", "tempfile", "dsh.spill"}


@pytest.mark.parametrize("arguments", [[], ["make", "test"]])
def test_anything_but_one_argument_is_a_mistake(arguments):
    result = subprocess.run(["dsh-spill-shell", *arguments], capture_output=True)
    assert (result.returncode, result.stdout) == (2, b"")
    assert b"takes one argument" in result.stderr
