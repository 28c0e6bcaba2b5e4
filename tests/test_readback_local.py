"""The read-back tools over the real local store, with the policy."""

import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from dsh.spill import SpillNotFoundError
from dsh.spill_agents import SpillTools
from dsh.spill_local import LocalSpillStore
from dsh.spill_policy import SpillPolicy, ToolCall

CALL = ToolCall(session_id="s1", tool_name="bash", call_id="c1")
CALLS = [("spill_read", {}), ("spill_grep", {"pattern": "."}), ("spill_query", {"filter": "."})]


@pytest.fixture
def store(tmp_path):
    return LocalSpillStore(tmp_path / "store")


@pytest.fixture
def tools(store):
    return SpillTools(store)


@pytest.fixture
def policy(store, tools):
    return SpillPolicy(store, hint=tools.hint)


def locator_in(replacement):
    return re.search(r"Full text: (.*)\n", replacement)[1]


async def test_the_notice_names_the_tools_search_first(policy):
    notice = (await policy.bound_text(CALL, "line\n" * 9000)).rpartition("[dsh-spill:")[2]
    assert re.findall(r"\bspill_(?:grep|read|query)", notice) == ["spill_grep", "spill_read", "spill_query"]


async def test_preview_read_and_grep_number_lines_as_grep_does(store, tools, require_program):
    rng = random.Random(0)
    noise = ["\r", "\f", "\v", "\x1c", "\x85", "\u2028", " "]
    text = "".join(f"a{rng.choice(noise)}b{rng.choice(noise)}id{n}.\n" for n in range(1, 5001))
    preview = await SpillPolicy(store, preview="head-tail").bound_text(CALL, text)
    locator = locator_in(preview)
    line, word = re.search(r"\[\.\.\. lines \d+-(\d+) \.\.\.\]\n[^\n]*?(id\d+\.)", preview).groups()

    system = subprocess.check_output([require_program("grep"), "-anF", word, locator]).decode()
    assert system.startswith(f"{int(line) + 1}:")
    assert (await tools.read(locator, line=int(line) + 1, count=1)).startswith(system)
    assert (await tools.grep(locator, word, literal=True, context=0)).startswith(system)


async def test_reading_long_lines_back_is_never_spilled_again(policy, tools):
    locator = locator_in(await policy.bound_text(CALL, "".join(letter * 20_000 + "\n" for letter in "ÄÖÜÉÑ")))
    arguments, seen = {}, ""
    while arguments is not None:
        answer = await tools.read(locator, **arguments)
        assert await policy.bound_text(CALL, answer) is answer
        rows, footer = answer.rsplit("\n", 1)
        seen += "".join(re.findall("[ÄÖÜÉÑ]+", rows))
        place = re.search(r'"(line|byte)": (\d+)', footer)
        arguments = place and {place[1]: int(place[2])}
    assert seen == "".join(letter * 20_000 for letter in "ÄÖÜÉÑ")


@pytest.mark.parametrize(("name", "arguments"), CALLS)
async def test_a_pruned_artifact_is_reported_as_expired(name, arguments, store, policy, tools):
    arguments = {"locator": locator_in(await policy.bound_text(CALL, "1\n" * 9000)), **arguments}
    await tools.call(name, arguments)
    await store.delete_session("s1")
    with pytest.raises(SpillNotFoundError, match=r"expired or miscopied.*rerun the tool"):
        await tools.call(name, arguments)


@pytest.mark.parametrize(("name", "arguments"), CALLS)
async def test_a_locator_opens_nothing_but_an_artifact(name, arguments, policy, tools, tmp_path):
    outside = tmp_path / "outside.json"
    outside.write_text("1\n" * 9000)
    kept, linked, piped = [Path(locator_in(await policy.bound_text(CALL, "1\n" * 9000))) for _ in range(3)]
    for path in (linked, piped):
        await tools.read(str(path))
        path.unlink()
    linked.symlink_to(outside)
    if sys.platform == "win32":  # It has no FIFO, so a directory stands in.
        piped.mkdir()
    else:
        os.mkfifo(piped)
    record = next(kept.parent.glob(f".{kept.name[:16]}*"))
    for locator in (
        outside,
        kept.parent / "../../outside.json",
        linked,
        piped,
        record,
        kept.parent,
        "",
        "\0",
    ):
        with pytest.raises(SpillNotFoundError):
            await tools.call(name, {"locator": f'"{locator}"', **arguments})
    assert "1" in await tools.call(name, {"locator": f'"{kept}"', **arguments})
