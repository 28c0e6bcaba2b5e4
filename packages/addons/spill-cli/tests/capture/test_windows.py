"""`run` with what only Windows has: batch files, job objects and console events."""

import json
import os
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}


@pytest.fixture
def batch_file(tmp_path, monkeypatch):
    """Put `show.cmd` on PATH. Like npm's launchers, it has a twin for bash, and hands its arguments on."""
    folder = tmp_path / "my tools"
    folder.mkdir()
    (folder / "show.py").write_bytes(b"import json, sys; print(json.dumps(sys.argv[1:])); sys.exit(4)")
    (folder / "show.cmd").write_text(f'@"{sys.executable}" "%~dp0show.py" %*\n', encoding="utf-8")
    (folder / "show").write_bytes(b"#!/bin/sh\n")
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    return folder / "show.cmd"


@pytest.mark.parametrize("name", ["show", "SHOW.CMD", None])
def test_a_batch_file_gets_its_arguments_as_text(spill, batch_file, name):
    words = [
        "-y",
        "@scope/name@1",
        "a b",
        "",
        "a&b",
        "x|y>z",
        "(a)",
        "^",
        "a=b;c,d",
        "*",
        "C:\\a b\\",
        "語!",
    ]
    result = spill("run", "--", name or batch_file, *words)
    assert (result.returncode, json.loads(result.stdout)) == (4, words)


@pytest.mark.parametrize(
    ("word", "cause"),
    [('a"b', "double quote"), ("%PATH%", "percent sign"), ("a\nb", "line break"), ("x" * 9000, "8191")],
    ids=["quote", "variable", "newline", "long"],
)
def test_an_argument_that_a_batch_file_would_change_is_refused(spill, batch_file, word, cause):
    result = spill("run", "--", "show", word)
    assert (result.returncode, result.stdout) == (126, b"")
    assert cause in result.stderr.decode()


def test_a_program_in_the_current_folder_needs_its_path(spill, tmp_path):
    (tmp_path / "here.cmd").write_bytes(b"@exit /b 5\r\n")
    assert spill("run", "--", "here", cwd=tmp_path).returncode == 127
    assert spill("run", "--", "./here", cwd=tmp_path).returncode == 5


def test_a_crash_keeps_its_code(spill, python):
    assert spill("run", *python("import os; os._exit(-1073741819)")).returncode == 0xC0000005


@pytest.mark.parametrize("ending", ["the command exits", "we are killed"])
def test_no_process_is_left_behind(python, ending):
    import _winapi

    code = (
        "import subprocess, sys\n"
        "job = 'import os, time; print(os.getpid(), flush=True); time.sleep(3000)'\n"
        "subprocess.Popen([sys.executable, '-c', job], stdin=subprocess.DEVNULL)\n"
        "input()"
    )
    # The launcher has a job of its own, so we run and kill the very process that holds ours.
    ours = "import os; print(os.getpid(), flush=True); from dsh.spill_cli import main; main()"
    with subprocess.Popen([sys.executable, "-c", ours, "run", "--stream", *python(code)], **PIPES) as process:
        pid = int(process.stdout.readline())
        grandchild = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, int(process.stdout.readline()))
        if ending == "we are killed":
            os.kill(pid, signal.SIGTERM)
        else:
            process.communicate(b"\n")
        assert _winapi.WaitForSingleObject(grandchild, 120_000) == _winapi.WAIT_OBJECT_0
        _winapi.CloseHandle(grandchild)


# Runs in a console of its own, and presses Ctrl-C there once the command is ready.
PRESSES_CTRL_C = """
import ctypes, os, signal, subprocess, sys
ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)
signal.signal(signal.SIGINT, lambda *_: None)
process = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
process.stdout.readline()
os.kill(0, signal.CTRL_C_EVENT)
sys.stdout.buffer.write(process.stdout.read())
sys.exit(process.wait())
"""


def test_ctrl_c_reaches_the_command_and_its_last_words_are_kept(python, stored):
    code = (
        "import os, time\n"
        "try:\n    os.write(1, b'ready\\n')\n    while True: time.sleep(0.01)\n"
        "except KeyboardInterrupt:\n    print('x' * 50_000, 'bye', end='')\n    exit(3)"
    )
    command = [sys.executable, "-c", PRESSES_CTRL_C, "dsh-spill", "run", "--stream", *python(code)]
    result = subprocess.run(
        command, input=b"", capture_output=True, creationflags=subprocess.CREATE_NO_WINDOW
    )
    assert (result.returncode, result.stderr) == (3, b"")
    assert stored(result.stdout).endswith(b"x bye")
