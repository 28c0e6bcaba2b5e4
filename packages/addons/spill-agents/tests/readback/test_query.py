import asyncio
import ctypes
import json
import random
import subprocess
import sys

import pytest

from dsh.spill import SpillError, SpillRef
from dsh.spill_agents import SpillTools

UNDER_WINE = sys.platform == "win32" and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")
LINES = '{"id": 9007199254740992}\n{"id": 9007199254740993}\n{"id": 18446744073709551615}\n'


@pytest.mark.parametrize(
    ("document", "arguments", "result"),
    [
        ('{"items": [{"id": 7, "é": "語"}]}', {"filter": ".items[] | select(.id == 7)"}, '{"id":7,"é":"語"}'),
        (LINES, {"filter": "select(.id == 9007199254740993)"}, '{"id":9007199254740993}'),
        (LINES, {"filter": "last.id # a comment", "slurp": True}, "18446744073709551615"),
        ('\ufeff{"a": 1}\r\n\r\n{"a": 2}\r\n', {"filter": ".a"}, "1\n2"),
        (b'["caf\xe9s", 1]', {"filter": ".[1]"}, "1"),
        (r'["cut \ud83d", "\\ud83d", "\ud83d\ude00"]', {"filter": "."}, '["cut \ufffd","\\\\ud83d","😀"]'),
        ('\x1b[1;39m{\x1b[0m"a": 1}', {"filter": ".a"}, "1"),
        ('[\n{"a": 1},\n{"a": 2}\n]\n', {"filter": "length"}, "2"),
        ('{"a": {}\n,"b": 2}\n', {"filter": ".b"}, "2"),
        ('{\n "a": 1\n}\n{"a": 2}\n', {"filter": ".a"}, "1\n2"),
        ("[1]", {"filter": " "}, "[1]"),
        ("[1]", {"filter": "empty"}, "[The filter gave no result.]"),
    ],
)
async def test_filters_give_compact_exact_json(document, arguments, result, shelf):
    assert (
        await SpillTools(shelf).call("spill_query", {"locator": shelf.put(document), **arguments}) == result
    )


async def test_following_the_continuations_returns_the_whole_result_once(shelf, follow):
    rng = random.Random(1)
    values = ["".join(rng.choices("aé語😀", k=rng.choice([3, 100, 700]))) for _ in range(12)]
    arguments = {"locator": shelf.put(json.dumps(values)), "filter": ".[]"}
    pages = await follow(SpillTools(shelf, max_bytes=1024), "spill_query", arguments, 1024)
    text = "".join("".join(page.body) for page in pages) + pages[-1].footer
    assert text == "".join(json.dumps(value, ensure_ascii=False) for value in values)


async def test_an_endless_result_is_paged(shelf):
    answer = await SpillTools(shelf).query(shelf.put("1"), "repeat(1)")
    assert answer.startswith("1\n1\n")
    assert "Next: spill_query" in answer


async def test_a_filter_sees_no_environment(shelf, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "private")
    assert await SpillTools(shelf).query(shelf.put("1"), "[env, $ENV]") == "[{},{}]"


@pytest.mark.parametrize(
    "filter",
    [
        'import "data" as $d {search: "DIR"}; $d',
        'include "code" {search: "DIR"}; private',
        'import "DIR/data" as $d; $d',
        '"DIR/code" | modulemeta',
    ],
)
async def test_a_filter_loads_no_file(filter, shelf, tmp_path):
    (tmp_path / "data.json").write_text('"private"')
    (tmp_path / "code.jq").write_text('def private: "private";')
    with pytest.raises(SpillError, match="modules cannot be loaded"):
        await SpillTools(shelf).query(shelf.put("1"), filter.replace("DIR", tmp_path.as_posix()))


@pytest.mark.parametrize(
    ("document", "filter", "message"),
    [
        ("{}", ".[", "Bad filter: syntax error"),
        ("{}", "nope", "Bad filter: nope/0 is not defined"),
        ("{}", "[inputs]", "set slurp"),
        ("1", ".a", "The filter failed: Cannot index number"),
        ("1", 'error("語" * 99999)', "The filter failed: 語"),
        ("{}", ".a == 'b'", "double quotes"),
        ("{}", ".a |", "ends too soon"),
        ("{}", '"bad id" | halt_error', "The filter failed: bad id"),
        (LINES, ".[0]", "line 1 and 2 more: Cannot index object.* slurp"),
        ("plain text", ".a", "Read as plain text.* line 1: Cannot index string"),
        ('{"a": [1, 2', ".", "not JSON"),
        ('[\n  {"a": 1},\n  {"a" 2}\n]', ".", "not JSON"),
        ("[1, 2,, 3]", ".", "not JSON"),
    ],
)
async def test_a_failure_says_what_to_do(document, filter, message, shelf):
    with pytest.raises(SpillError, match=message) as caught:
        await SpillTools(shelf).query(shelf.put(document), filter)
    assert len(str(caught.value).encode()) < 300


async def test_the_results_before_a_cut_off_last_line_are_kept(shelf):
    answer = await SpillTools(shelf).answer(
        "spill_query", {"locator": shelf.put('{"a":1}\n{"a'), "filter": ".a"}
    )
    assert answer.text.startswith("1\n[Skipped line 2: not JSON")
    assert answer.status == 2


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ({"filter": ".m"}, '"a"\nnull\n"ab"\n[Skipped line 1 and 1 more: not JSON'),
        ({"filter": "length", "slurp": True}, "3\n[Skipped line 1 and 1 more: not JSON"),
        ({"filter": '.m | test("b")'}, "false\ntrue\n[Skipped line 3 and 2 more: null (null) cannot be"),
    ],
)
async def test_an_odd_line_hides_none_of_the_records_after_it(arguments, text, shelf):
    log = 'starting\n{"m":"a"}\n{"m":null}\n{"m":"cut\n\n{"m":"ab"}\n'
    answer = await SpillTools(shelf).answer("spill_query", {"locator": shelf.put(log), **arguments})
    assert answer.text.startswith(text)
    assert answer.status == 2


async def test_a_full_last_page_has_room_for_the_longest_failure(shelf, follow):
    locator, tools = (
        shelf.put('{"a":1}\n{"a":2}\n'),
        SpillTools(shelf, max_bytes=1024, format_call=lambda *_: ""),
    )
    fail = 'error("e" * 999)'
    for size in range(760, 800, 7):
        answer = await tools.query(locator, f'if .a == 1 then "x" * {size} else {fail} end')
        assert len(answer.encode()) < 1024


async def test_a_filter_that_loops_is_stopped(shelf, processes):
    with pytest.raises(SpillError, match=r"stopped after 0\.3 s"):
        await SpillTools(shelf, max_seconds=0.3).query(shelf.put("1"), "repeat(1) | empty")
    assert processes[0].returncode is not None


@pytest.mark.skipif(sys.platform == "darwin" or UNDER_WINE, reason="needs a system that caps memory")
async def test_a_filter_that_grows_is_stopped(shelf):
    tools = SpillTools(shelf, max_query_memory=128 * 2**20, max_seconds=60)
    with pytest.raises(SpillError, match="stopped at 128 MiB"):
        await tools.query(shelf.put('"x"'), "reduce range(29) as $i (.; . + .) | length")


@pytest.mark.skipif(sys.platform != "win32" or UNDER_WINE, reason="needs job objects that keep their limits")
def test_the_limits_reach_the_job_object():
    code = """
import ctypes
from dsh.spill_agents._readback._os import windows
windows.limit_this_process(7, 2**28)
limits = windows.JobLimits()
query = ctypes.windll.kernel32.QueryInformationJobObject
assert query(None, 9, ctypes.byref(limits), ctypes.sizeof(limits), None)
print(limits.process_time, limits.process_memory)
"""
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"70000000", b"268435456"]


async def test_a_document_over_the_limit_is_refused_unread(shelf):
    tools, locator = SpillTools(shelf, max_query_bytes=4), shelf.put("[1,2]")
    with pytest.raises(SpillError, match="5 bytes, and a query takes at most 4"):
        await tools.query(locator, ".")
    assert shelf.requests == []
    assert "query" not in tools.hint(SpillRef(locator=locator, bytes=5, retrieval_hint=""))


async def test_queries_run_one_at_a_time_across_threads(shelf, processes):
    tools, arguments = SpillTools(shelf), {"locator": shelf.put("1"), "filter": "."}
    running = [asyncio.create_task(tools.call("spill_query", arguments)) for _ in range(3)]
    running += [asyncio.create_task(asyncio.to_thread(tools.call_sync, "spill_query", arguments))]
    while not processes:
        await asyncio.sleep(0)
    # This blocks the loop on which the running query was asked for.
    assert tools.call_sync("spill_query", arguments) == "1"
    assert await asyncio.gather(*running) == ["1"] * 4
    assert [process.rivals for process in processes] == [0] * 5


async def test_cancelling_a_query_ends_its_process(shelf, processes):
    tools, locator = SpillTools(shelf, max_seconds=3600), shelf.put("1")
    endless = asyncio.create_task(tools.query(locator, "repeat(1) | empty"))
    while not processes:
        await asyncio.sleep(0)
    endless.cancel()
    assert await tools.query(locator, ".") == "1"
    assert endless.cancelled()
    assert processes[0].returncode not in (None, 0)


async def test_without_jq_the_tool_is_not_offered(shelf, monkeypatch):
    monkeypatch.setitem(sys.modules, "jq", None)
    tools, locator = SpillTools(shelf), shelf.put("1")
    assert [tool.name for tool in tools.definitions] == ["spill_grep", "spill_read", "spill_find"]
    assert "query" not in tools.hint(SpillRef(locator=locator, bytes=1, retrieval_hint=""))
    with pytest.raises(SpillError, match="jq extra"):
        await tools.query(locator, ".")


async def test_odd_lines_in_a_long_log_cost_no_record_and_repeat_none(shelf):
    lines = [json.dumps({"n": n, "m": None if n == 7777 else "x" * 20}) for n in range(1, 9001)]
    lines[2345] = lines[2345][:-5]
    answer = await SpillTools(shelf).query(
        shelf.put("\n".join(lines)), 'select(.m | test("x")).n | select(. % 9 == 0)'
    )
    *results, footer = answer.split("\n")
    assert results == [str(n) for n in range(9, 9001, 9)]
    assert footer.startswith("[Skipped line 7777 and 1 more: null")
