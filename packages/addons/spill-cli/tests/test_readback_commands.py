"""`dsh-spill find`, `grep`, `read`, `query` and `cat`, as a shell runs them."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest

from dsh.spill import SaveStreamSpill, SpillOwner, SpillSource
from dsh.spill_local import LocalSpillStore

FOLDER = "it's a $store"


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DSH_SPILL_STORE", FOLDER)

    async def saved(content, root=tmp_path / FOLDER):
        async def chunks():
            yield content.encode() if isinstance(content, str) else content

        source = SpillSource(tool_name="bash", call_id="c1", label="result")
        request = SaveStreamSpill(
            owner=SpillOwner(session_id="s1"), source=source, suggested_name="out", chunks=chunks()
        )
        return (await LocalSpillStore(root).save_stream(request)).locator

    return saved


def dsh_spill(*arguments):
    return subprocess.run(["dsh-spill", *arguments], capture_output=True, check=False)


def rows_of_every_page(command, *arguments):
    """Run a command, and paste each next one into a shell in another folder, with no store set."""
    output = dsh_spill(command, "--max-inline-bytes", "2000", *arguments).stdout
    environment = {name: value for name, value in os.environ.items() if name != "DSH_SPILL_STORE"}
    rows, pages = [], 1
    while True:
        assert 0 < len(output) <= 2000
        rows += [row for row in output.decode().splitlines() if not row.startswith("[")]
        if not (then := re.search(r"Next: (.*) \]$", output.decode())):
            assert pages > 1
            return rows
        # On Windows the line is written for Git Bash, which splits words as `shlex` does.
        line = shlex.split(then[1]) if sys.platform == "win32" else ["sh", "-c", then[1]]
        output, pages = subprocess.check_output(line, cwd="/", env=environment), pages + 1


async def test_reads_continue_with_exact_commands(save):
    locator = await save("".join(f"line {n}\n" for n in range(1, 251)))
    expected = [f"{n}:line {n}" for n in range(1, 251)]
    assert rows_of_every_page("read", locator) == expected
    assert sorted(rows_of_every_page("read", "--tail", "500", locator)) == sorted(expected)


async def test_a_search_continues_with_its_pattern_quoted(save):
    pattern = """-x 'a' "$(echo b)" `c` \\"""
    locator = await save(f"{pattern.upper()}\nother\n" * 100)
    rows = rows_of_every_page("grep", "-inF", "-C", "0", "--", pattern, locator)
    assert rows == [f"{n}:{pattern.upper()}" for n in range(1, 200, 2)]


async def test_a_query_continues_with_exact_commands(save):
    ids = [2**63 + n for n in range(150)]
    locator = await save("".join(json.dumps({"the id": n}) + "\n" for n in ids))
    assert rows_of_every_page("query", "-s", '.[]."the id"', locator) == list(map(str, ids))


@pytest.mark.parametrize(
    ("arguments", "output", "status"),
    [
        (["grep", "-c", ",5"], "2\n", 0),
        (["grep", "-c", "nothing"], "0\n", 1),
        (["grep", "-vc", "^/a"], "2\n", 0),
        (["grep", "-v", "^/a"], "1:path,status\n3:/b,503\n[No more matches.]\n", 0),
        (["grep", "--tally", r"^(/\w)"], "2 /a\n1 /b\n[3 matches, 2 distinct.]\n", 0),
    ],
)
async def test_grep_inverts_counts_and_tallies(arguments, output, status, save):
    done = dsh_spill(*arguments, await save("path,status\n/a,200\n/b,503\n/a,500\n"))
    assert (done.stdout.decode(), done.returncode) == (output, status)


async def test_a_tally_continues_with_exact_commands(save):
    locator = await save("".join(f"value-{n}\n" for n in range(200)))
    assert rows_of_every_page("grep", "--tally", ".+", locator) == [f"1 value-{n}" for n in range(200)]


async def test_a_query_reads_a_table(save):
    locator = await save("item,price\n" + "".join(f"item {n},{n}\n" for n in range(101)))
    assert dsh_spill("query", "-s", "map(.price) | add", locator).stdout.startswith(b"5050\n[Read as CSV")


async def test_find_prints_the_passage_and_its_line(save):
    locator = await save("Nothing to see.\n\n" * 900 + "The VAT is rounded down.\n\n" + "The end.\n\n" * 900)
    done = dsh_spill("find", "how is the VAT rounded?", locator)
    assert done.returncode == 0
    assert b"The VAT is rounded down." in done.stdout
    assert dsh_spill("find", "zebra", locator).returncode == 1


async def test_the_default_store_needs_no_option(save, monkeypatch):
    monkeypatch.delenv("DSH_SPILL_STORE")
    locator = await save("a\nb\nc\n", root=None)
    output = dsh_spill("read", locator, "--line", "2", "--count", "1").stdout.decode()
    assert output == f"2:b\n[2 more bytes follow. Next: dsh-spill read --count 1 --line 3 {locator} ]\n"


@pytest.mark.parametrize(("pattern", "status"), [("b", 0), ("z", 1), ("(?=b)", 2)])
async def test_grep_exits_as_grep_does(pattern, status, save):
    done = dsh_spill("grep", pattern, await save("a\nb\n"))
    assert done.returncode == status
    assert bool(done.stderr) == (status == 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["read", "LOCATOR", "--line", "9"], "The last line is 1"),
        (["read", "LOCATOR", "--line", "1", "--tail", "1"], "does not go with"),
        (["query", ".a", "LOCATOR"], "Read as plain text"),
        (["grep", "--tally", "-v", "a", "LOCATOR"], "does not go with"),
        (["grep", "a", "elsewhere"], "not from this store"),
        (["cat", "LOCATORx"], "expired or miscopied"),
    ],
)
async def test_a_mistake_gets_one_line_and_status_2(arguments, message, save):
    locator = await save("text\n")
    done = dsh_spill(*(argument.replace("LOCATOR", locator) for argument in arguments))
    assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (2, b"", 1)
    assert message in done.stderr.decode()


async def test_cat_gives_every_byte(save):
    content = bytes(range(256)) * 20_000
    assert dsh_spill("cat", await save(content)).stdout == content


@pytest.mark.skipif(sys.platform == "win32", reason="needs sh")
async def test_cat_is_quiet_when_its_reader_leaves(save):
    command = ["sh", "-c", 'dsh-spill cat "$0" | head -n 1', await save("line\n" * 10**6)]
    done = subprocess.run(command, capture_output=True, check=True)
    assert (done.stdout, done.stderr) == (b"line\n", b"")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pty")
async def test_a_terminal_is_shown_control_codes_as_text(save):
    import pty

    locator = await save("\x1b]0;title\x07\ttext\n")
    ours, theirs = pty.openpty()
    try:
        subprocess.run(["dsh-spill", "read", locator], stdout=theirs, check=True)
        assert os.read(ours, 1000).startswith(b"1:\\x1b]0;title\\x07\ttext\r\n")
    finally:
        os.close(ours)
        os.close(theirs)
    assert dsh_spill("read", locator).stdout.startswith(b"1:\x1b]0;title\x07\ttext\n")
