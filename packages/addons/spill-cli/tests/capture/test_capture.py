"""`dsh-spill run` and `dsh-spill pipe`, as real processes, on every system."""

import contextlib
import json
import re
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    "data",
    [b"", b"no newline", b"\xef\xbb\xbfa\r\n\x1b[31m\x00\r", "a\nb\x1ac\né語".encode(), b"x" * 16_384],
    ids=["empty", "no-newline", "codes", "end-of-file-mark", "at-the-cap"],
)
@pytest.mark.parametrize("command", ["pipe", "run"])
def test_output_within_the_cap_passes_byte_for_byte(spill, cat, root, command, data):
    result = spill(command, *(cat if command == "run" else []), input=data)
    assert (result.returncode, result.stdout, result.stderr) == (0, data, b"")
    assert not root.exists()


@pytest.mark.parametrize("size", [None, 16_385], ids=["large", "one-over"])
@pytest.mark.parametrize("command", [["pipe"], ["pipe", "input"], ["run"]], ids=" ".join)
def test_larger_output_is_stored_unchanged_and_bounded(spill, cat, big, stored, tmp_path, command, size):
    data = (b"\n\x1a" + big)[:size]
    command = ["run", *cat] if command == ["run"] else command
    (tmp_path / "input").write_bytes(data)
    result = spill(*command, input=b"" if "input" in command else data, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, b"")
    assert len(result.stdout) <= 16_384
    assert stored(result.stdout) == data


def test_stdout_and_stderr_are_merged_in_order(spill, python, stored):
    result = spill("run", *python("import os\nfor n in range(9000): os.write(1 + n % 2, b'%d ' % n)"))
    assert stored(result.stdout).split() == [b"%d" % number for number in range(9000)]


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ([sys.executable, "-c", "exit(7)"], 7),
        (["no-such-program"], 127),
        (["/"], 126),
    ],
)
def test_the_status_is_the_commands(spill, command, status):
    result = spill("run", "--", *command)
    assert result.returncode == status
    assert result.stderr.count(b"dsh-spill: cannot run") == (status in (126, 127))


def test_arguments_reach_the_command_as_text(spill):
    words = ["$(id)", "--store", "*", "~", "%PATH%", 'a "b" c\\', "", "語"]
    echo = [sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"]
    assert json.loads(spill("run", *echo, *words).stdout) == words
    assert json.loads(spill("run", "--", *echo, *words).stdout) == words


def test_a_store_that_fails_prints_everything_with_a_warning_and_no_locator(spill, python, cat, big, root):
    root.touch()
    result = spill("run", *python(f"{cat[-1]}; sys.exit(5)"), input=big)
    assert (result.returncode, result.stdout) == (5, big)
    assert re.fullmatch(
        rb"dsh-spill: could not spill .*cannot use spill root .* directory.*\n", result.stderr
    )


def test_bytes_that_grow_on_decoding_stay_within_the_cap_and_are_stored_as_they_came(spill, stored):
    result = spill("pipe", "--max-inline-bytes", 2000, input=b"\xff" * 3000)
    assert len(result.stdout) <= 2000
    assert result.stdout.decode().startswith("\\xff\\xff")
    assert stored(result.stdout) == b"\xff" * 3000
    assert re.fullmatch(rb"dsh-spill: the output is not UTF-8 \(byte 0xff.*--encoding.*\n", result.stderr)


def test_a_few_bytes_that_are_not_utf_8_pass_through_with_the_warning(spill):
    result = spill("pipe", "--max-inline-bytes", 2000, input=b"\xff" * 2000)
    assert result.stdout == b"\xff" * 2000
    assert b"--encoding" in result.stderr


def test_a_character_split_between_reads_is_no_cause_for_a_warning(spill):
    assert spill("pipe", input="語".encode() * 1_000_000).stderr == b""


@pytest.mark.parametrize("encoding", ["utf-16", "cp932", "utf-8-sig"])
@pytest.mark.parametrize("lines", [1, 200_000])
def test_encoding_converts_to_utf_8(spill, stored, encoding, lines):
    text = "日本語 log\r\n" * lines
    result = spill("pipe", "--encoding", encoding, input=text.encode(encoding))
    assert (result.stdout if lines == 1 else stored(result.stdout), result.stderr) == (text.encode(), b"")


@pytest.mark.parametrize(
    ("encoding", "data"), [("utf-16", b"no mark!"), ("ascii", b"caf\xe9"), ("cp932", b"a\x93")]
)
def test_what_does_not_decode_is_kept_as_it_came(spill, encoding, data):
    result = spill("pipe", "--encoding", encoding, input=data)
    assert result.stdout == data
    assert f"not all {encoding}".encode() in result.stderr


def test_endless_output_is_cut_kept_and_reported(spill, python, stored):
    result = spill(
        "run", "--max-artifact-bytes", "3MB", *python("import os\nwhile True: os.write(1, b'y\\n' * 4096)")
    )
    assert result.returncode == 125
    assert stored(result.stdout) == b"y\n" * 1_500_000
    assert b"Reading stopped" in result.stdout
    assert b"stopped reading at 3000000 bytes" in result.stderr


def test_output_of_exactly_the_limit_is_whole(spill, big):
    assert spill("pipe", "--max-artifact-bytes", len(big), input=big).returncode == 0


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["pipe", "missing"], "No such file"),
        (["pipe", "missing\x1b[2J"], r"missing\x1b[2J"),
        (["pipe", "/"], "Permission denied" if sys.platform == "win32" else "directory"),
        (["pipe", "--preview-bytes", "5000", "--max-inline-bytes", "4096"], "over the cap of 4096"),
        (["pipe", "--preview-bytes", "0"], "too small"),
        (["pipe", "--max-inline-bytes", "100"], "the least is 1024"),
        (["pipe", "--max-artifact-bytes", "lots"], "not a size"),
        (["pipe", "--encoding", "hex"], "not a text encoding"),
        (["pipe", "--store", "ftp://host/path"], "directory or an s3://"),
        (["pipe", "--store", ""], "must name a directory"),
        (["run"], "Missing argument"),
        (["run", "--"], "Missing argument"),
        (["frobnicate"], "No such command"),
    ],
)
def test_a_mistake_gets_one_line(spill, args, cause):
    result = spill(*args)
    assert (result.returncode, result.stdout) == (2, b"")
    (line,) = result.stderr.decode().splitlines()
    assert cause in line
    assert line.isprintable()


@pytest.mark.parametrize(
    "command", [["pipe", "--max-inline-bytes", "9MB"], ["pipe"], ["run"], ["run", "--stream"]], ids=" ".join
)
def test_a_reader_that_leaves_gets_status_141_and_no_message(cat, big, command):
    command = [*command, *cat] if "run" in command else command
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(["dsh-spill", *command], **pipes) as process:
        process.stdout.close()
        with contextlib.suppress(OSError), process.stdin:
            process.stdin.write(big)
        assert process.stderr.read() == b""
    assert process.returncode == 141


# Starts the job that it is given, and exits once that job is running.
LEAVES_A_JOB = """
import subprocess, sys
job = subprocess.Popen([sys.executable, "-c", "import os, time\\n" + sys.argv[1]], stderr=subprocess.PIPE)
job.stderr.read(1)
sys.exit(3)
"""


@pytest.mark.parametrize(("lines", "pause"), [(1, 0.01), (10_000, 0)], ids=["slowly", "flat-out"])
def test_a_background_job_that_keeps_writing_is_left_behind_and_reported(spill, python, stored, lines, pause):
    job = (
        f"os.write(1, b'tick\\n' * 4000); os.write(2, b'.')\nwhile True: os.write(1, b'tick\\n' * {lines}); "
    )
    result = spill("run", *python(LEAVES_A_JOB), f"{job}time.sleep({pause})")
    assert result.returncode == 3
    assert b"output was still coming" in result.stderr
    assert b"output was still coming" in result.stdout
    assert stored(result.stdout).startswith(b"tick\n" * 4000)


@pytest.mark.parametrize("command", ["pipe", "run"])
def test_preview_bytes_makes_the_replacement_smaller_than_the_cap(spill, cat, big, stored, command):
    line = [command, "--preview-bytes", "2KiB", *(cat if command == "run" else [])]
    assert spill(*line, input=big[:16_384]).stdout == big[:16_384]
    output = spill(*line, input=big[:16_385]).stdout
    assert 1024 < len(output) <= 2048
    assert stored(output) == big[:16_385]


@pytest.fixture
def source(tmp_path):
    """A module of 2,000 like functions, with one that differs in the middle."""
    functions = [f"def step_{number}(state):\n    return state + {number}\n\n\n" for number in range(2000)]
    functions[1234] = "def vat_rate(country):\n    return RATES[country] / 100\n\n\n"
    (tmp_path / "module").write_bytes("".join(functions).encode())
    return tmp_path / "module"


@pytest.mark.parametrize("command", ["pipe", "run"])
def test_for_steers_the_preview_and_is_never_stored(spill, cat, root, source, command):
    end = ["--preview-bytes", 2048, *(cat if command == "run" else [])]
    assert b"RATES[country]" not in spill(command, *end, input=source.read_bytes()).stdout
    output = spill(command, "--for", "why is vat_rate wrong? hunter2", *end, input=source.read_bytes()).stdout
    assert b"RATES[country]" in output
    assert not any(b"hunter2" in path.read_bytes() for path in root.rglob("*") if path.is_file())


def test_the_command_line_steers_the_preview(spill, cat, source):
    output = spill("run", "--preview-bytes", 2048, *cat, "vat_rate", input=source.read_bytes()).stdout
    assert b"RATES[country]" in output
