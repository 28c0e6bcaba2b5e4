"""`dsh-spill ls` and `dsh-spill prune`."""

import asyncio
import json
import os
import subprocess
import time

import pytest

from dsh.spill import SaveTextSpill, SpillOwner, SpillSource
from dsh.spill_local import LocalSpillStore


@pytest.fixture
def spill(tmp_path):
    def run(command, *args):
        line = ["dsh-spill", command, "--store", tmp_path / "root", *args]
        return subprocess.run(line, capture_output=True, text=True)

    return run


@pytest.fixture
def save(tmp_path):
    def save(size=1500, days=0, session="s", tool="bash", call="c1"):
        source = SpillSource(tool_name=tool, call_id=call, label="result")
        owner = SpillOwner(session_id=session)
        request = SaveTextSpill(owner=owner, source=source, suggested_name=tool, content="x" * size)
        locator = asyncio.run(LocalSpillStore(tmp_path / "root").save_text(request)).locator
        os.utime(locator, (time.time() - days * 86400,) * 2)
        return locator

    return save


def test_ls_shows_a_table(spill, save):
    locator = save(days=3)
    assert [line.split() for line in spill("ls").stdout.splitlines()] == [
        ["LOCATOR", "TOOL", "CALL", "SIZE", "AGE"],
        [locator, "bash", "c1", "1.5", "kB", "3d"],
    ]


def test_ids_cannot_put_control_codes_on_the_terminal_and_json_keeps_them_exact(spill, save):
    nasty = "\x1b]0;x\x07\r\n\x9b\x7f\u202e\udce9" + "c" * 1400
    save(tool=nasty, call=nasty, session=nasty)
    table, listing = spill("ls").stdout, spill("ls", "--json").stdout
    assert len(table.splitlines()) == 2
    assert (table + listing).replace("\n", "").isprintable()
    (fields,) = json.loads(listing)
    assert [fields[key] for key in ("tool_name", "call_id", "session_id", "bytes")] == [nasty] * 3 + [1500]


def test_ls_of_an_empty_store_is_empty(spill):
    assert (spill("ls").stdout, spill("ls", "--json").stdout) == ("", "[]\n")


def test_ls_can_show_one_session(spill, save):
    wanted, _ = save(session="a"), save(session="b")
    assert [row["locator"] for row in json.loads(spill("ls", "--json", "--session", "a").stdout)] == [wanted]


@pytest.mark.parametrize(
    ("args", "left", "report"),
    [
        ([], [0, 1, 2], "Removed 0 artifacts and freed 0 B."),
        (["--older-than", "30d"], [1, 2], "Removed 1 artifact and freed 1.5 kB."),
        (["--max-bytes", "2KB"], [2], "Removed 2 artifacts and freed 3.0 kB."),
        (["--session", "b"], [0], "Removed 2 artifacts and freed 3.0 kB."),
        (["--session", "b", "--older-than", "1w"], [0, 2], "Removed 1 artifact and freed 1.5 kB."),
        (["--older-than", "0s", "--dry-run"], [0, 1, 2], "Would remove 3 artifacts and free 4.5 kB."),
        (["--session", "a", "--dry-run"], [0, 1, 2], "Would remove 1 artifact and free 1.5 kB."),
    ],
)
def test_prune_reports_what_it_freed(spill, save, args, left, report):
    paths = [save(days=40, session="a"), save(days=10, session="b"), save(session="b")]
    assert spill("prune", *args).stdout == report + "\n"
    assert [number for number, path in enumerate(paths) if os.path.exists(path)] == left


@pytest.mark.parametrize("age", ["30", "3M", "-1d", "soon"])
def test_an_unclear_age_is_refused_and_removes_nothing(spill, save, age):
    path = save(days=400)
    result = spill("prune", "--older-than", age)
    assert (result.returncode, os.path.exists(path)) == (2, True)
    assert "is not an age" in result.stderr


@pytest.mark.parametrize("command", ["ls", "prune"])
def test_a_remote_store_is_refused(spill, command):
    assert "local stores only" in spill(command, "--store", "s3://bucket/prefix").stderr


def test_reading_a_pruned_locator_says_what_to_do(spill, save):
    locator = save()
    spill("prune", "--max-bytes", "0")
    result = spill("read", locator)
    assert result.returncode == 2
    assert "expired or miscopied" in result.stderr
    assert "rerun the tool" in result.stderr


def test_pruning_a_mistyped_store_says_so(spill):
    assert "there is no store at" in spill("prune", "--older-than", "1d").stderr


def test_stats_counts_spills_and_bytes_by_tool_with_the_most_bytes_first(spill, save):
    save(1500, tool="bash")
    save(2500, tool="bash", session="other")
    save(9000, tool="fetch\x1b[2J")
    assert spill("stats").stdout.splitlines() == [
        "TOOL          SPILLS  SIZE     LARGEST",
        "fetch\\x1b[2J  1       9.0 kB   9.0 kB",
        "bash          2       4.0 kB   2.5 kB",
        "(total)       3       13.0 kB  9.0 kB",
    ]
    assert json.loads(spill("stats", "--json", "--session", "s").stdout) == {
        "spills": 2,
        "bytes": 10_500,
        "largest_bytes": 9000,
        "tools": [
            {"tool_name": "fetch\x1b[2J", "spills": 1, "bytes": 9000, "largest_bytes": 9000},
            {"tool_name": "bash", "spills": 1, "bytes": 1500, "largest_bytes": 1500},
        ],
    }


def test_stats_of_an_empty_store_says_so(spill):
    result = spill("stats")
    assert (result.returncode, result.stdout) == (0, "")
    assert "no artifacts in" in result.stderr
    assert json.loads(spill("stats", "--json").stdout) == {
        "spills": 0,
        "bytes": 0,
        "largest_bytes": 0,
        "tools": [],
    }
