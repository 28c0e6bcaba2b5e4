import asyncio
import inspect
import json
import re
import subprocess
import sys
from dataclasses import asdict

import jsonschema
import pytest

from dsh.spill import SpillError, SpillNotFoundError, SpillRef
from dsh.spill_agents import SpillTools

CALLS = [
    ("spill_read", {}),
    ("spill_read", {"tail": 1}),
    ("spill_read", {"line": 99}),
    ("spill_read", {"byte": 99}),
    ("spill_grep", {"pattern": "1"}),
    ("spill_grep", {"pattern": "("}),
    ("spill_grep", {"pattern": "1", "output": "count"}),
    ("spill_query", {"filter": "."}),
    ("spill_find", {"question": "1"}),
]
GONE = re.escape(str(SpillNotFoundError.gone()))


def test_the_schemas_are_valid_and_name_the_methods_arguments(shelf):
    tools = SpillTools(shelf)
    assert [tool.name for tool in tools.definitions] == [
        "spill_grep",
        "spill_read",
        "spill_query",
        "spill_find",
    ]
    for tool in tools.definitions:
        jsonschema.Draft202012Validator.check_schema(tool.parameters)
        parameters = inspect.signature(getattr(tools, tool.name.removeprefix("spill_"))).parameters
        assert [*tool.parameters["properties"], "session"] == list(parameters)
        assert tool.parameters["required"] == [name for name, p in parameters.items() if p.default is p.empty]


def test_the_definitions_stay_under_3_kb(shelf):
    assert len(json.dumps([asdict(tool) for tool in SpillTools(shelf).definitions])) < 3000


def test_importing_the_package_loads_no_engine():
    code = "import sys, dsh.spill_agents; assert not {'asyncio', 're2', 'jq', 'yaml'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_prefix_with_a_dot_gets_a_warning(shelf, caplog):
    SpillTools(shelf, prefix="saved-")
    assert not caplog.records
    SpillTools(shelf, prefix="saved.")
    assert "reject a tool name with a dot" in caplog.text


@pytest.mark.parametrize("content", [b"", bytes(range(256)) * 20_000], ids=["empty", "5 MB"])
async def test_load_gives_a_program_every_byte_if_it_may_read(content, shelf):
    tools, locator = SpillTools(shelf, authorize=owners_only), shelf.put(content)
    assert await tools.load(locator, session="owner") == content
    with pytest.raises(SpillNotFoundError, match=GONE):
        await tools.load(locator, session="stranger")
    with pytest.raises(SpillError, match="no such tool"):
        await tools.call("spill_load", {"locator": locator}, session="owner")
    del shelf.artifacts[locator]
    with pytest.raises(SpillNotFoundError, match=GONE):
        await tools.load(locator, session="owner")


async def test_a_prefix_renames_the_tools_everywhere(shelf, follow):
    tools, locator = SpillTools(shelf, prefix="saved_"), shelf.put("a\n" * 300)
    names = [tool.name for tool in tools.definitions]
    assert re.findall(r"\w+_\w+", tools.hint(SpillRef(locator=locator, bytes=1, retrieval_hint=""))) == names
    first, _ = await follow(tools, "saved_read", {"locator": locator})
    assert first.next == ("saved_read", {"locator": locator, "line": 201})
    with pytest.raises(SpillError, match="saved_grep, saved_read"):
        await tools.call("spill_read", {"locator": locator})


@pytest.mark.parametrize("form", [" {} \n", '"{}"', "'{}'", "`{}`.", "<{}>", "Full text: {}", "“{}”"])
async def test_a_wrapped_locator_is_unwrapped(form, shelf):
    assert (await SpillTools(shelf).read(form.format(shelf.put("text")))).startswith("1:text")


async def test_a_locator_that_looks_wrapped_is_taken_as_it_is(shelf):
    assert (await SpillTools(shelf).read(shelf.put("text", locator="(odd)."))).startswith("1:text")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (None, "as an object"),
        ({}, "Send locator too"),
        ({"locator": ["a"]}, "Send locator as a string"),
        ({"locator": "a", "offset" * 9999: 1}, "Send only these: locator, line, count, tail, byte"),
        ({"locator": "a", "line": "ten"}, "Send line as a whole number"),
        ({"locator": "a", "line": 1.5}, "Send line as a whole number"),
        ({"locator": "a", "line": "nan"}, "Send line as a whole number"),
        ({"locator": "a", "tail": True}, "Send tail as a whole number"),
    ],
)
async def test_bad_arguments_get_a_short_message_that_says_what_to_send(arguments, message, shelf):
    with pytest.raises(SpillError, match=message) as caught:
        await SpillTools(shelf).call("spill_read", arguments)
    assert len(str(caught.value)) < 200


async def test_a_lone_surrogate_in_a_pattern_finds_its_stored_escape(shelf, follow):
    arguments = {"locator": shelf.put("caf\\udce9\n" * 2000), "pattern": "caf\udce9", "literal": True}
    pages = await follow(SpillTools(shelf), "spill_grep", arguments)
    assert sum(len(page.rows) for page in pages) == 2000


@pytest.mark.parametrize("content", ["1\n", ""])
@pytest.mark.parametrize(("name", "arguments"), CALLS)
async def test_a_removed_artifact_is_never_served_from_the_cache(name, arguments, content, shelf):
    tools, locator = SpillTools(shelf), shelf.put(content)
    await tools.read(locator)
    del shelf.artifacts[locator]
    with pytest.raises(SpillNotFoundError, match=GONE):
        await tools.call(name, {"locator": locator, **arguments})


def owners_only(session, info):
    return session == info.owner.session_id


async def owners_only_async(session, info):
    return owners_only(session, info)


@pytest.mark.parametrize("authorize", [owners_only, owners_only_async])
@pytest.mark.parametrize(("name", "arguments"), CALLS)
async def test_a_denial_looks_like_absence_whether_cached_or_not(name, arguments, authorize, shelf):
    tools, locator = SpillTools(shelf, authorize=authorize), shelf.put("1\n", session="owner")
    for _ in range(2):
        for caller in ("stranger", None):
            with pytest.raises(SpillNotFoundError, match=f"^{GONE}$"):
                await tools.call(name, {"locator": locator, "session": "owner", **arguments}, session=caller)
        assert (await tools.read(locator, session="owner")).startswith("1:1")


async def test_by_default_a_fork_reads_its_parents_spills(shelf):
    locator = shelf.put("text", session="parent")
    assert (await SpillTools(shelf).read(locator, session="fork")).startswith("1:text")


async def test_threads_and_loops_share_one_instance(shelf, block_sizes):
    block_sizes(64, 100)
    tools, locator = SpillTools(shelf), shelf.put("".join(f"{n}\n" for n in range(1, 50_001)))

    def read(line):
        return tools.call_sync("spill_read", {"locator": locator, "line": line}).split("\n")[0]

    lines = range(49_000, 0, -3000)
    assert await asyncio.gather(*(asyncio.to_thread(read, n) for n in lines)) == [f"{n}:{n}" for n in lines]
    assert read(7) == "7:7"


@pytest.mark.parametrize(
    "setting",
    [
        {"max_bytes": 1023},
        {"max_bytes": 2048.5},
        {"max_seconds": 0},
        {"max_query_memory": 1000},
        {"max_query_bytes": 0},
        {"prefix": "two words"},
        {"authorize": True},
        {"store": object()},
        {"policy": 4096},
    ],
)
def test_bad_settings_raise_at_construction(setting, shelf):
    with pytest.raises((ValueError, TypeError), match=next(iter(setting))):
        SpillTools(**{"store": shelf, **setting})
