"""`dsh-spill run` and `dsh-spill pipe`, as real processes."""

import contextlib
import os
import pty
import re
import resource
import select
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

BIG = b"".join(b"line %d\r\n" % number for number in range(300_000))
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch, _own_environment):
    monkeypatch.setenv("DSH_SPILL_STORE", str(tmp_path / "root"))
    return tmp_path / "root"


def spill(*args, input=b"", **options):
    return subprocess.run(["dsh-spill", *map(str, args)], input=input, **PIPES, **options)


def stored(output):
    return Path(re.search(rb"^Full text: (.+?)\r?$", output, re.M)[1].decode()).read_bytes()


def python(code):
    return ["--", sys.executable, "-c", code]


@pytest.mark.parametrize("data", [b"", b"no newline", b"\xef\xbb\xbfa\r\n\x1b[31m\x00\r", b"x" * 16_384])
@pytest.mark.parametrize("command", [["pipe"], ["run", "--", "cat"]], ids=["pipe", "run"])
def test_output_within_the_cap_passes_byte_for_byte(root, command, data):
    result = spill(*command, input=data)
    assert (result.returncode, result.stdout, result.stderr) == (0, data, b"")
    assert not root.exists()


@pytest.mark.parametrize("data", [BIG, b"x" * 16_385], ids=["large", "one-over"])
@pytest.mark.parametrize("command", [["pipe"], ["pipe", "input"], ["run", "--", "cat"]], ids=" ".join)
def test_larger_output_is_stored_unchanged_and_bounded(tmp_path, command, data):
    (tmp_path / "input").write_bytes(data)
    result = spill(*command, input=b"" if "input" in command else data, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, b"")
    assert len(result.stdout) <= 16_384
    assert stored(result.stdout) == data


def test_the_commands_in_the_notice_work_as_given(tmp_path, monkeypatch):
    monkeypatch.delenv("DSH_SPILL_STORE")
    output = spill("pipe", "--store", "it's $mine", input=BIG, cwd=tmp_path).stdout.decode()
    locator = shlex.quote(re.search(r"^Full text: (.+)$", output, re.M)[1])
    grep, read = re.findall(r"`(dsh-spill [^`]+)`", output)
    for command in (grep.replace("PATTERN", "'line 123456'"), read.replace(" N", " 123457")):
        assert b"line 123456" in subprocess.check_output(command.replace("LOCATOR", locator), shell=True)


def test_stdout_and_stderr_are_merged_in_order():
    result = spill("run", *python("import os\nfor n in range(9000): os.write(1 + n % 2, b'%d ' % n)"))
    assert stored(result.stdout).split() == [b"%d" % number for number in range(9000)]


@pytest.mark.parametrize(
    ("command", "status"),
    [
        (["sh", "-c", "exit 7"], 7),
        (["sh", "-c", "kill -9 $$"], 137),
        (["no-such-program"], 127),
        (["/"], 126),
    ],
)
def test_the_status_is_the_commands(command, status):
    result = spill("run", "--", *command)
    assert result.returncode == status
    assert result.stderr.count(b"dsh-spill: cannot run") == (status in (126, 127))


def test_arguments_reach_the_command_as_text():
    assert spill("run", "echo", "$(id)", "--store", "*").stdout == b"$(id) --store *\n"


def test_inherited_descriptors_reach_the_command():
    assert subprocess.check_output(["bash", "-c", "dsh-spill run -- cat <(echo hi)"]) == b"hi\n"


def test_a_background_job_is_heard_out_but_cannot_hold_the_command_open():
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
def test_a_signal_is_passed_on_and_what_came_is_still_printed(started, signum):
    process = started()
    process.send_signal(signum)
    assert stored(process.communicate()[0]).startswith(b"x" * 100_000)
    assert process.returncode == 128 + signum


def test_a_command_that_handles_the_signal_has_the_last_word(started):
    process = started("signal.signal(signal.SIGTERM, lambda *_: (print('bye'), sys.exit(3)))")
    process.terminate()
    assert stored(process.communicate()[0]).endswith(b"bye\n")
    assert process.returncode == 3


def test_a_command_that_ignores_repeated_signals_is_killed(started):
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
def test_a_signal_to_us_or_to_the_group_reaches_the_command_once(started, send, signum):
    process = started(COUNTS_SIGNALS)
    send(process.pid, signum)
    assert stored(process.communicate()[0]).endswith(b"got 1\n")


def test_a_program_that_outlives_its_shell_is_heard_out_after_a_signal(started):
    process = started(COUNTS_SIGNALS, wrapper=["sh", "-c", '"$@"; echo next', "sh"])
    os.killpg(process.pid, signal.SIGTERM)
    assert stored(process.communicate()[0]).endswith(b"got 1\n")
    assert process.returncode == 143


def test_a_non_blocking_stdout_gets_everything(tmp_path):
    (tmp_path / "input").write_bytes(BIG)
    ours, theirs = os.pipe()
    os.set_blocking(theirs, False)
    with subprocess.Popen(
        ["dsh-spill", "pipe", "--max-inline-bytes", "9MB", tmp_path / "input"], stdout=theirs
    ):
        os.close(theirs)
        with open(ours, "rb") as output:
            assert output.read() == BIG


@pytest.mark.parametrize(
    ("closing", "expected"), [("2>&-", (0, b"\xff", 0)), ("<&-", (0, b"", 0)), (">&-", (2, b"", 1))]
)
def test_a_closed_stream_neither_crashes_nor_mixes_warnings_into_the_output(closing, expected):
    result = subprocess.run(f"dsh-spill pipe {closing}", shell=True, input=b"\xff", **PIPES)
    assert (result.returncode, result.stdout, result.stderr.count(b"\n")) == expected


def test_pipe_prints_what_it_has_after_a_signal():
    with subprocess.Popen(["dsh-spill", "pipe"], stdin=subprocess.PIPE, **PIPES) as process:
        process.stdin.write(BIG)
        process.stdin.flush()
        process.terminate()
        assert stored(process.stdout.read()) == BIG
    assert process.returncode == 143


def test_on_a_terminal_progress_shows_and_ctrl_c_reaches_the_command_once():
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


def test_a_store_that_fails_prints_everything_with_a_warning_and_no_locator(root):
    root.touch()
    result = spill("run", "--", "sh", "-c", "cat; exit 5", input=BIG)
    assert (result.returncode, result.stdout) == (5, BIG)
    assert re.fullmatch(rb"dsh-spill: could not spill .* Not a directory\n", result.stderr)


@pytest.mark.parametrize(
    ("size", "limit"),
    [(900_000, 100_000), (None, 100_000), (None, 2_000_001)],
    ids=["store", "spool", "later"],
)
def test_a_write_that_fails_midway_loses_nothing(root, size, limit):
    result = spill(
        "pipe", input=BIG[:size], preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    )
    assert (result.returncode, result.stdout) == (0, BIG[:size])
    assert re.fullmatch(rb"dsh-spill: .*File too large\n", result.stderr)
    assert [path for path in root.rglob("*") if path.is_file()] == []


def test_bytes_that_grow_on_decoding_stay_within_the_cap_and_are_stored_as_they_came():
    result = spill("pipe", "--max-inline-bytes", 2000, input=b"\xff" * 3000)
    assert len(result.stdout) <= 2000
    assert result.stdout.decode().startswith("\\xff\\xff")
    assert stored(result.stdout) == b"\xff" * 3000
    assert re.fullmatch(rb"dsh-spill: the output is not UTF-8 \(byte 0xff.*--encoding.*\n", result.stderr)


def test_a_few_bytes_that_are_not_utf_8_pass_through_with_the_warning():
    result = spill("pipe", "--max-inline-bytes", 2000, input=b"\xff" * 2000)
    assert result.stdout == b"\xff" * 2000
    assert b"--encoding" in result.stderr


def test_a_character_split_between_reads_is_no_cause_for_a_warning():
    assert spill("pipe", input="語".encode() * 1_000_000).stderr == b""


@pytest.mark.parametrize("encoding", ["utf-16", "cp932", "utf-8-sig"])
@pytest.mark.parametrize("lines", [1, 200_000])
def test_encoding_converts_to_utf_8(encoding, lines):
    text = "日本語 log\r\n" * lines
    result = spill("pipe", "--encoding", encoding, input=text.encode(encoding))
    assert (result.stdout if lines == 1 else stored(result.stdout), result.stderr) == (text.encode(), b"")


@pytest.mark.parametrize(
    ("encoding", "data"), [("utf-16", b"no mark!"), ("ascii", b"caf\xe9"), ("cp932", b"a\x93")]
)
def test_what_does_not_decode_is_kept_as_it_came(encoding, data):
    result = spill("pipe", "--encoding", encoding, input=data)
    assert result.stdout == data
    assert f"not all {encoding}".encode() in result.stderr


def test_endless_output_is_cut_kept_and_reported():
    result = spill("run", "--max-artifact-bytes", "3MB", "--", "yes")
    assert result.returncode == 125
    assert stored(result.stdout) == b"y\n" * 1_500_000
    assert b"Reading stopped" in result.stdout
    assert b"stopped reading at 3000000 bytes" in result.stderr


def test_output_of_exactly_the_limit_is_whole():
    assert spill("pipe", "--max-artifact-bytes", len(BIG), input=BIG).returncode == 0


def test_a_reader_that_leaves_causes_no_traceback():
    command = "head -c 5000000 /dev/zero | dsh-spill pipe --max-inline-bytes 9MB | head -c 1"
    assert subprocess.run(command, shell=True, **PIPES).stderr == b""


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["pipe", "missing\x1b[2J"], "No such file"),
        (["pipe", "/"], "directory"),
        (["pipe", "--max-inline-bytes", "100"], "the least is 1024"),
        (["pipe", "--max-artifact-bytes", "lots"], "not a size"),
        (["pipe", "--encoding", "hex"], "not a text encoding"),
        (["pipe", "--store", "ftp://host/path"], "directory or an s3://"),
        (["pipe", "--store", ""], "must name a directory"),
        (["run"], "Missing argument"),
        (["frobnicate"], "No such command"),
    ],
)
def test_a_mistake_gets_one_line(args, cause):
    result = spill(*args)
    assert (result.returncode, result.stdout) == (2, b"")
    (line,) = result.stderr.decode().splitlines()
    assert cause in line
    assert line.isprintable()
