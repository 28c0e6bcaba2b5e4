import asyncio
import json
import random
import re

import pytest

from dsh.spill import SpillError
from dsh.spill_agents import SpillTools

GREP = "dsh.spill_agents._readback.grep"
LOG = "".join(f"GET /item/{n} {500 if n % 7 == 0 else 200}\n" for n in range(7000))


@pytest.mark.parametrize(
    ("text", "pattern", "rows"),
    [
        ("src/a.py:1:x\nsrc/b.py:2:x\nsrc/b.py:3:x\n", "^([^:]+):", ["2 src/b.py", "1 src/a.py"]),
        ("error: a\nerror: b\nerror: b\n", "error: .*", ["2 error: b", "1 error: a"]),
        ("a=1 b=2 b=1\n", r"a=(\d)|b=(\d)", ["2 1", "1 2"]),
        ("\x1b[31mFAIL\x1b[0m\r\nFAIL\r\n", r"^\w+$", ["2 FAIL"]),
        ("x" * 400 + "a\n" + "x" * 400 + "b\n", ".+", [f"1 {'x' * 300}[...]"] * 2),
        (json.dumps(["Köln", "Köln", "Bonn"]), r'"(\pL+)"', ["2 Köln", "1 Bonn"]),
        (json.dumps({"out": "a.py:1\na.py:2\n"}), r"(\w+\.py):", ["2 a.py"]),
        ("C:\\new\\table\n", r"\w\w+", ["1 new", "1 table"]),
    ],
    ids=range(8),
)
async def test_a_tally_counts_each_match_or_first_group(text, pattern, rows, shelf):
    assert (await SpillTools(shelf).grep(shelf.put(text), pattern, output="tally")).split("\n")[:-1] == rows


@pytest.mark.parametrize("pattern", ["500", "5[0]0"])
async def test_matches_in_a_long_line_are_counted_too(pattern, shelf, small_blocks):
    small_blocks(random.Random(0), [4096])
    tools, locator = SpillTools(shelf), shelf.put("500 500\n" + json.dumps([{"status": 500}] * 3000))
    assert re.findall(r"\d+", await tools.grep(locator, pattern, output="count")) == ["2", "3001"]
    assert "3001 matches in 2 lines in all" in await tools.grep(locator, pattern)


@pytest.mark.parametrize("output", ["lines", "count", "tally"])
@pytest.mark.parametrize("text", ["", "a\n"])
async def test_finding_nothing_is_status_1(output, text, shelf):
    arguments = {"locator": shelf.put(text), "output": output}
    assert (await SpillTools(shelf).answer("spill_grep", {**arguments, "pattern": "b"})).status == 1
    if output != "tally":
        inverted = {**arguments, "pattern": "a", "invert": True}
        assert (await SpillTools(shelf).answer("spill_grep", inverted)).status == 1


@pytest.mark.parametrize(("invert", "total"), [(False, 10), (True, 60)])
async def test_a_count_that_runs_out_of_time_says_so_and_its_parts_add_up(invert, total, shelf):
    tools, counts = SpillTools(shelf, max_seconds=1e-9), []
    locator, byte = shelf.put("".join(LOG.splitlines(keepends=True)[:70])), 0
    while byte is not None:
        answer = await tools.grep(locator, " 50+$", output="count", invert=invert, byte=byte)
        counts.append(int(answer.split("\n")[0]))
        stopped = re.search(r"Incomplete: .* at byte (\d+)", answer)
        byte = stopped and int(stopped[1])
    assert len(counts) > 1
    assert sum(counts) == total


async def test_a_total_or_a_tally_that_runs_out_of_time_says_where_it_stopped(shelf):
    tools, locator = SpillTools(shelf, max_seconds=1e-9), shelf.put(LOG * 9)
    answer = await tools.answer("spill_grep", {"locator": locator, "pattern": "5.0", "output": "tally"})
    assert answer.status == 2
    assert "at byte" in answer.text
    assert "where counting stopped" in await tools.grep(locator, "absent", invert=True)


async def test_too_many_distinct_values_are_dropped_and_the_error_is_stated(shelf, monkeypatch):
    monkeypatch.setattr(f"{GREP}.tally._MEMORY", 50_000)
    monkeypatch.setattr(f"{GREP}.steps._STEP", 8192)
    answer = await SpillTools(shelf).grep(shelf.put(LOG), r"\d+", output="tally")
    assert len(answer) < 2000
    shortfall = int(re.search(r"14000 matches; too many .* up to (\d+) too low", answer)[1])
    (first, ok), (second, failed) = (row.split() for row in answer.split("\n")[:2])
    assert (ok, failed) == ("200", "500")
    assert 6001 - shortfall <= int(first) <= 6001
    assert 1001 - shortfall <= int(second) <= 1001
    assert shortfall < 100


@pytest.mark.parametrize(("output", "start"), [("count", "1000"), ("tally", "1000 500\n")])
async def test_a_starved_thread_hands_over_to_a_child(output, start, shelf, processes, monkeypatch):
    monkeypatch.setattr(f"{GREP}.worker._PATIENCE_SECONDS", 0)
    monkeypatch.setattr(f"{GREP}.steps._STEP", 32_768)
    monkeypatch.setattr(f"{GREP}.worker.scan", None)
    answer = await SpillTools(shelf, max_seconds=600).grep(shelf.put(LOG), r" (5\d\d)$", output=output)
    assert answer.startswith(start)
    (child,) = processes
    assert child.returncode is not None


async def test_a_count_goes_on_without_a_child_that_cannot_start(shelf, monkeypatch):
    monkeypatch.setattr(f"{GREP}.worker._PATIENCE_SECONDS", -1)
    monkeypatch.setattr("dsh.spill_agents._readback._os.python_program", lambda: "/no/such/python")
    assert await SpillTools(shelf, max_seconds=600).grep(shelf.put(LOG), r" 5\d\d$", output="count") == "1000"


async def test_cancelling_a_count_ends_its_child(shelf, processes, monkeypatch):
    monkeypatch.setattr(f"{GREP}.worker._PATIENCE_SECONDS", 0)
    counting = asyncio.create_task(SpillTools(shelf).grep(shelf.put(LOG * 200), ".", output="tally"))
    while not processes:
        await asyncio.sleep(0)
    counting.cancel()
    await asyncio.wait([counting])
    assert processes[0].returncode is not None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"output": "files"}, "one of lines, count, tally"),
        ({"output": "tally", "invert": True}, "cannot be inverted"),
        ({"skip": 3}, "continues a tally"),
    ],
)
async def test_arguments_that_do_not_go_together_are_explained(arguments, message, shelf):
    with pytest.raises(SpillError, match=message):
        await SpillTools(shelf).call("spill_grep", {"locator": shelf.put("a"), "pattern": "a", **arguments})
