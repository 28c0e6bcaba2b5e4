"""`dsh-spill run --stream`."""

import random
import re
import subprocess

import pytest


def test_a_ready_line_appears_while_the_command_still_runs(python):
    server = python("import os; os.write(1, b'listening\\n'); os.read(0, 1); os.write(1, b'bye')")
    command = ["dsh-spill", "run", "--stream", *server]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"listening\n"
        process.stdin.close()
        assert process.stdout.read() == b"bye"
    assert process.returncode == 0


@pytest.mark.parametrize("size", [0, 8191, 8192, 8193, 16_384])
def test_output_within_the_cap_is_unchanged(spill, cat, big, root, size):
    result = spill("run", "--stream", *cat, input=big[:size])
    assert (result.stdout, result.stderr) == (big[:size], b"")
    assert not root.exists()


def test_a_preview_of_the_rest_follows_the_first_half_and_fills_the_cap(spill, cat, stored):
    # No two lines are alike, since a preview leaves out repeats even when it has room.
    rng = random.Random(0)
    words = ["".join(rng.choices("ghijklmnopqrstuvwxyz", k=7)) for _ in range(500)]
    lines = [f"{number} {' '.join(rng.choices(words, k=5))}\n" for number in range(1, 4001)]
    lines[2000] = "2001 error: the disk is full\n"
    data = "".join(lines).encode()
    output = spill("run", "--stream", *cat, input=data).stdout
    assert output.startswith(data[: data.rindex(b"\n", 0, 8192) + 1])
    assert 15_000 < len(output) <= 16_384
    assert stored(output) == data
    assert b"error: the disk is full" in output
    shown = [int(number) for number in re.findall(rb"^(\d+) ", output, re.M)]
    assert shown == sorted(set(shown))
    before, first_left_out = re.search(rb"^(\d+) .*\n\[\.\.\. lines (\d+)-", output, re.M).groups()
    assert int(first_left_out) == int(before) + 1


@pytest.mark.parametrize("cap", [1024, 2000])
@pytest.mark.parametrize("shift", range(4))
def test_one_long_line_is_cut_between_characters_and_the_cap_holds(spill, cat, stored, cap, shift):
    data = ("x" * shift + "🙂" * 1000).encode()
    output = spill("run", "--stream", "--max-inline-bytes", cap, *cat, input=data).stdout
    assert len(output) <= cap
    assert output.decode().startswith("x" * shift + "🙂" * (cap // 8 - 1))
    assert stored(output) == data


def test_a_character_that_comes_in_two_writes_is_printed_once(python):
    code = "import os; os.write(1, b'a\\n\\xe8\\xaa'); os.read(0, 1); os.write(1, b'\\x9e\\n\\xe8')"
    command = ["dsh-spill", "run", "--stream", *python(code)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"a\n"
        process.stdin.close()
        assert process.stdout.read() == "語\n".encode() + b"\xe8"


def test_preview_bytes_limits_what_follows_the_first_half(spill, cat, big):
    output = spill("run", "--stream", "--preview-bytes", 2048, *cat, input=big).stdout
    assert 8192 + 1024 < len(output) <= 8192 + 2048


def test_if_the_save_fails_the_rest_is_printed_and_nothing_twice(spill, cat, big, root):
    root.touch()
    result = spill("run", "--stream", *cat, input=big)
    assert result.stdout == big
    assert b"could not spill" in result.stderr
