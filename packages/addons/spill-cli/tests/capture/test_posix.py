"""`run` and `pipe` with what only POSIX has: signals, terminals, descriptors and resource limits."""

import contextlib
import os
import re
import select
import signal
import subprocess
import sys

import pytest

pty = pytest.importorskip("pty", reason="needs POSIX")
resource = pytest.importorskip("resource", reason="needs POSIX")

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def test_inherited_descriptors_reach_the_command():
    assert subprocess.check_output(["bash", "-c", "dsh-spill run -- cat <(echo hi)"]) == b"hi\n"


def test_a_background_job_is_heard_out_but_cannot_hold_the_command_open(spill):
    result = spill("run", "--", "sh", "-c", "(sleep 0.3; echo late) & sleep 300 & echo $!")
    pid, late = result.stdout.split()
    os.kill(int(pid), signal.SIGKILL)
    assert (result.returncode, late) == (0, b"late")
    assert b"background jobs" in result.stderr


@pytest.fixture
def started(tmp_path):
    """Return a function that runs Python code under `run`, and returns once it has printed 100 KB."""

    def start(setup="", wrapper=()):
        os.mkfifo(tmp_path / "ready")
        code = (
            f"import signal, sys, time\n{setup}\nprint('x' * 100_000, flush=True)\nopen('ready', 'w').close()"
        )
        command = ["dsh-spill", "run", "--", *wrapper, sys.executable, "-c", f"{code}\ntime.sleep(300)"]
        # A test runner that was started in the background hands down an ignored SIGINT.
        reset = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
        process = subprocess.Popen(command, cwd=tmp_path, preexec_fn=reset, process_group=0, **PIPES)
        (tmp_path / "ready").read_bytes()
        return process

    return start


@pytest.mark.parametrize("signum", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
def test_a_signal_is_passed_on_and_what_came_is_still_printed(stored, started, signum):
    process = started()
    process.send_signal(signum)
    assert stored(process.communicate()[0]).startswith(b"x" * 100_000)
    assert process.returncode == 128 + signum


def test_a_command_that_handles_the_signal_has_the_last_word(stored, started):
    process = started("signal.signal(signal.SIGTERM, lambda *_: (print('bye'), sys.exit(3)))")
    process.terminate()
    assert stored(process.communicate()[0]).endswith(b"bye\n")
    assert process.returncode == 3


def test_a_command_that_ignores_repeated_signals_is_killed(stored, started):
    process = started("signal.signal(signal.SIGTERM, signal.SIG_IGN)")
    # All of these come before the grace ends. A later one could hit `run` itself, on its way out.
    for _ in range(3):
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.7)
    assert len(stored(process.communicate()[0])) == 100_001
    assert process.returncode == 137


COUNTS_SIGNALS = """
seen = []
def count(*_):
    seen.append(1)
    if len(seen) == 1:
        time.sleep(0.6)
        sys.exit(f"got {len(seen)}")
for number in (signal.SIGINT, signal.SIGTERM): signal.signal(number, count)
"""


@pytest.mark.parametrize("signum", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_to_us_or_to_the_group_reaches_the_command_once(stored, started, send, signum):
    process = started(COUNTS_SIGNALS)
    send(process.pid, signum)
    assert stored(process.communicate()[0]).endswith(b"got 1\n")


def test_a_program_that_outlives_its_shell_is_heard_out_after_a_signal(stored, started):
    process = started(COUNTS_SIGNALS, wrapper=["sh", "-c", '"$@"; echo next', "sh"])
    os.killpg(process.pid, signal.SIGTERM)
    assert stored(process.communicate()[0]).endswith(b"got 1\n")
    assert process.returncode == 143


def test_a_non_blocking_stdout_gets_everything(big, tmp_path):
    (tmp_path / "input").write_bytes(big)
    ours, theirs = os.pipe()
    os.set_blocking(theirs, False)
    with subprocess.Popen(
        ["dsh-spill", "pipe", "--max-inline-bytes", "9MB", tmp_path / "input"], stdout=theirs
    ):
        os.close(theirs)
        with open(ours, "rb") as output:
            assert output.read() == big


@pytest.mark.parametrize(
    ("closing", "expected"), [("2>&-", (0, b"\xff", 0)), ("<&-", (0, b"", 0)), (">&-", (2, b"", 1))]
)
def test_a_closed_stream_neither_crashes_nor_mixes_warnings_into_the_output(closing, expected):
    result = subprocess.run(f"dsh-spill pipe {closing}", shell=True, input=b"\xff", **PIPES)
    assert (result.returncode, result.stdout, result.stderr.count(b"\n")) == expected


def test_pipe_prints_what_it_has_after_a_signal(big, stored):
    with subprocess.Popen(["dsh-spill", "pipe"], stdin=subprocess.PIPE, **PIPES) as process:
        process.stdin.write(big)
        process.stdin.flush()
        process.terminate()
        assert stored(process.stdout.read()) == big
    assert process.returncode == 143


def test_on_a_terminal_progress_shows_and_ctrl_c_reaches_the_command_once(python, stored):
    code = (
        "import signal, time\nseen = []\nsignal.signal(signal.SIGINT, lambda *_: seen.append(1))\n"
        "print('x' * 49_999, flush=True)\nwhile not seen: time.sleep(0.01)\n"
        "time.sleep(0.5)\nprint('got', len(seen))"
    )
    terminal, device = pty.openpty()

    def take_terminal():
        os.login_tty(device)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(["dsh-spill", "run", *python(code)], preexec_fn=take_terminal) as process:
        screen = b""
        for awaited, keys in ((rb"dsh-spill: 50\.0 kB in \d+ s", b"\x03"), (rb"--line N`\.\]", b"")):
            while not re.search(awaited, screen):
                assert select.select([terminal], [], [], 60)[0], screen[-300:]
                screen += os.read(terminal, 65536)
            os.write(terminal, keys)
    os.close(terminal)
    os.close(device)
    assert process.returncode == 0
    assert stored(screen).endswith(b"got 1\n")


@pytest.mark.parametrize(
    ("size", "limit"),
    [(900_000, 100_000), (None, 100_000), (None, 2_000_001)],
    ids=["store", "spool", "later"],
)
@pytest.mark.parametrize("command", [["pipe"], ["run", "--stream", "cat"]], ids=["pipe", "stream"])
def test_a_write_that_fails_midway_loses_nothing(spill, big, root, command, size, limit):
    result = spill(
        *command,
        input=big[:size],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert (result.returncode, result.stdout) == (0, big[:size])
    assert re.fullmatch(rb"dsh-spill: .*File too large\n", result.stderr)
    assert [path for path in root.rglob("*") if path.is_file()] == []


def test_a_command_that_a_signal_kills_has_a_shells_status(spill):
    assert spill("run", "--", "sh", "-c", "kill -9 $$").returncode == 137


def test_a_store_that_cannot_even_be_opened_loses_nothing(spill, tmp_path):
    (tmp_path / "gone").mkdir()
    result = spill(
        "run", "--store", "relative", "sh", "-c", "rmdir $PWD; seq 9999; exit 5", cwd=tmp_path / "gone"
    )
    assert (result.returncode, len(result.stdout.split())) == (5, 9999)
    assert b"could not spill" in result.stderr
