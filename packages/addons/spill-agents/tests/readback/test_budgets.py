import json
import re

import pytest

from dsh.spill import SpillError
from dsh.spill_agents import SpillTools
from dsh.spill_policy import SpillPolicy

RECORDS = "".join(
    json.dumps({"id": n, "state": f"queued on shard {n}", "ok": n % 19 > 0}) + "\n" for n in range(3000)
)
CALLS = [
    ("spill_read", {"count": 9999}),
    ("spill_read", {"tail": 9999}),
    ("spill_grep", {"pattern": "queued"}),
    ("spill_query", {"filter": "."}),
    ("spill_grep", {"pattern": "absent", "invert": True}),
    ("spill_grep", {"pattern": r"shard \d+", "output": "tally", "skip": 1}),
    ("spill_find", {"question": "false"}),
]


def count_tokens(text):
    return len(re.findall(r"\w{1,4}|\S", text))


@pytest.mark.parametrize(("name", "arguments"), CALLS)
@pytest.mark.parametrize(("calls", "budget"), [(20, 65_536), (3, 2048)])
async def test_parallel_answers_share_the_turn(name, arguments, calls, budget, shelf):
    tools = SpillTools(shelf, policy=SpillPolicy(None, max_turn_bytes=budget))
    answer = await tools.call(name, {"locator": shelf.put(RECORDS), **arguments}, batch_size=calls)
    assert budget // 3 < calls * len(answer.encode()) <= budget
    assert "Next: " in answer


@pytest.mark.parametrize(("name", "arguments"), CALLS)
@pytest.mark.parametrize("tokens", [250, 2000])
async def test_answers_keep_to_the_token_cap(name, arguments, tokens, shelf):
    policy = SpillPolicy(None, max_inline_tokens=tokens, count_tokens=count_tokens, skip_tools=[name])
    answer = await SpillTools(shelf, policy=policy).call(name, {"locator": shelf.put(RECORDS), **arguments})
    assert tokens // 2 < count_tokens(answer) <= tokens
    assert "Next: " in answer


async def test_pages_under_a_token_cap_lose_no_line(shelf, follow):
    lines = ["word " * 9 if n // 40 % 2 else "!?" * 20 for n in range(300)]
    tools = SpillTools(shelf, policy=SpillPolicy(None, max_inline_tokens=400, count_tokens=count_tokens))
    pages = await follow(tools, "spill_read", {"locator": shelf.put("\n".join(lines))})
    assert max(count_tokens(page.text) for page in pages) <= 400
    assert [row.text for page in pages for row in page.rows] == lines


def test_a_share_too_small_for_an_answer_asks_for_fewer_calls(shelf):
    tools = SpillTools(shelf, policy=SpillPolicy(None, max_turn_bytes=4096))
    with pytest.raises(SpillError, match="Send fewer"):
        tools.call_sync("spill_read", {"locator": shelf.put(RECORDS)}, batch_size=40)


async def test_the_smaller_of_the_two_byte_caps_holds(shelf):
    for ours, theirs in ((2000, 9000), (9000, 2000)):
        tools = SpillTools(shelf, max_bytes=ours, policy=SpillPolicy(None, max_inline_bytes=theirs))
        assert 1000 < len(await tools.read(shelf.put(RECORDS))) < 2000
