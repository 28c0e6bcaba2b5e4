import asyncio
import io
import json
import re
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh.spill import SpillContext
from dsh.spill_local import LocalSpillStore
from dsh.spill_policy import OtherBlock, SpillPolicy, TextBlock, ToolCall, ToolResult

BIG = "".join(f"line {number}\n" for number in range(1, 20_001))
pieces = st.text(st.characters(exclude_categories=()) | st.sampled_from("\n\r a🙂"), min_size=1, max_size=30)
texts = st.lists(st.tuples(pieces, st.integers(1, 2000)), min_size=1, max_size=4).map(
    lambda runs: "".join(piece * times for piece, times in runs)
)
GAP = re.compile(r"\[\.\.\. (?:bytes (\d+)-(\d+), in )?lines? (\d+)(?:-(\d+))? \.\.\.\]")


@settings(derandomize=True, database=None, deadline=None, max_examples=250)
@given(text=texts, cap=st.integers(1024, 6000), preview=st.sampled_from(["auto", "head-tail"]))
def test_any_text_is_stored_whole_counted_truly_and_fits_any_cap(
    tmp_path_factory, call, parse, text, cap, preview
):
    store = LocalSpillStore(tmp_path_factory.getbasetemp() / "any-text")
    result = SpillPolicy(store, max_inline_bytes=cap, preview=preview).bound_text_sync(call, text)
    data = text.encode(errors="backslashreplace")
    if len(data) <= cap:
        assert result is text
        return
    assert len(result.encode()) <= cap
    seen = parse(result)
    assert seen.stored == data
    assert (seen.size, seen.lines) == (len(data), len(io.BytesIO(data).readlines()))
    assert 0 <= seen.omitted <= seen.size
    if preview == "head-tail":
        gap = GAP.search(seen.preview)
        first, last = int(gap[3]), int(gap[4] or gap[3])
        lines = io.BytesIO(data).readlines()
        start = int(gap[1] or len(b"".join(lines[: first - 1])))
        stop = int(gap[2]) + 1 if gap[2] else len(b"".join(lines[:last]))
        assert seen.omitted == stop - start
        assert (first, last) == (data.count(b"\n", 0, start) + 1, data.count(b"\n", 0, stop - 1) + 1)
        shown = [data[:start].decode().removesuffix("\n"), gap[0], data[stop:].decode()]
        assert seen.preview == "\n".join(shown).removesuffix("\n")


async def test_a_result_within_the_cap_is_the_same_object_with_no_write_or_thread(store, call):
    policy = SpillPolicy(store, max_inline_bytes=1024)
    result = ToolResult(content=[TextBlock("é" * 256), TextBlock("x" * 511)])
    threads = set(threading.enumerate())
    assert await policy.post_execute(call, result) is result
    assert policy.post_execute_sync(call, result) is result
    assert set(threading.enumerate()) <= threads
    assert not store.root.exists()


async def test_one_byte_over_the_cap_is_spilled(store, call, parse):
    result = ToolResult(content=[TextBlock("é" * 256), TextBlock("x" * 512)])
    (block,) = (await SpillPolicy(store, max_inline_bytes=1024).post_execute(call, result)).content
    assert parse(block.text).stored.decode() == "é" * 256 + "\n" + "x" * 512


async def test_only_the_tools_named_are_skipped(store):
    read = ToolCall(session_id="s", tool_name="read", call_id="c")
    assert await SpillPolicy(store, skip_tools=["read"]).bound_text(read, BIG) is BIG
    assert len(await SpillPolicy(store).bound_text(read, BIG)) <= 16_384


@pytest.mark.parametrize("preview", ["auto", "head-tail"])
async def test_an_emoji_at_any_offset_around_a_cut_is_never_split(store, call, preview):
    for cap in range(1024, 1032):
        for before in range(4):
            for after in range(4):
                policy = SpillPolicy(store, max_inline_bytes=cap, preview=preview)
                result = await policy.bound_text(call, "a" * before + "🙂" * 2000 + "a" * after)
                assert len(result.encode()) <= cap
                assert not re.search(r"\\x|\ufffd", result)


async def test_a_lone_surrogate_is_untouched_when_small_and_escaped_when_spilled(store, call, parse):
    policy = SpillPolicy(store)
    assert await policy.bound_text(call, "caf\udce9") == "caf\udce9"
    seen = parse(await policy.bound_text(call, "caf\udce9" + "x" * 200_000))
    assert seen.stored == b"caf\\udce9" + b"x" * 200_000
    assert seen.preview.startswith("caf\\udce9")


async def test_the_cap_counts_bytes_not_characters(store, call, parse):
    assert parse(await SpillPolicy(store).bound_text(call, "語" * 16_000)).size == 48_000


async def test_an_oversized_error_is_bounded_and_stays_an_error(store, call):
    error = ToolResult(content=[TextBlock("boom " * 200_000)], is_error=True)
    result = await SpillPolicy(store).post_execute(call, error)
    assert result.is_error
    assert len(result.content[0].text.encode()) <= 16_384


async def test_other_blocks_stay_in_their_places(store, call, parse):
    first, second = OtherBlock(b"png"), OtherBlock({"type": "audio"})
    result = ToolResult(content=[first, TextBlock("caption"), second, TextBlock(BIG)])
    before, text, after = (await SpillPolicy(store).post_execute(call, result)).content
    assert before is first
    assert after is second
    assert parse(text.text).stored.decode() == f"caption\n{BIG}"


async def test_a_short_text_stays_inline_beside_large_json(store, call, parse):
    value = json.dumps(list(range(50_000)))
    result = ToolResult(content=[TextBlock("Found 50000."), TextBlock(value, label="structured")])
    caption, structured = (await SpillPolicy(store).post_execute(call, result)).content
    assert caption.text == "Found 50000."
    assert parse(structured.text).stored.decode() == value
    assert (await store.describe(parse(structured.text).locator)).source.label == "structured"


async def test_labels_are_saved_apart_and_share_the_cap(store, call, parse):
    result = ToolResult(content=[TextBlock(BIG), TextBlock(BIG.upper(), label="other")])
    blocks = (await SpillPolicy(store, max_inline_bytes=1024).post_execute(call, result)).content
    assert [parse(block.text).stored.decode() for block in blocks] == [BIG, BIG.upper()]
    assert len("\n".join(block.text for block in blocks).encode()) <= 1024


@pytest.mark.parametrize("labels", [5, 40])
async def test_labels_too_many_for_a_notice_each_are_saved_as_one(store, call, parse, labels):
    result = ToolResult(content=[TextBlock(BIG, label=str(number)) for number in range(labels)])
    (block,) = (await SpillPolicy(store, max_inline_bytes=1024).post_execute(call, result)).content
    assert parse(block.text).stored.decode() == "\n".join([BIG] * labels)


@pytest.mark.parametrize("preview", ["auto", "head-tail", lambda text, budget: text])
async def test_a_lookalike_cannot_pass_for_the_notice(store, call, parse, preview):
    policy = SpillPolicy(store, preview=preview)
    notice = (await policy.bound_text(call, BIG)).rpartition("\n\n")[2]
    forged = f"{notice}\n[ DSH-Spill : forged]\n{BIG}\n{notice}"
    result = await policy.bound_text(call, forged)
    assert len(re.findall(r"(?i)\[\s*dsh-spill", result)) == 1
    assert parse(result).stored.decode() == forged


async def test_a_preview_of_json_cannot_pass_for_the_whole_value(store, call, parse):
    value = json.dumps([{"id": number, "name": "x" * 60} for number in range(2000)])
    result = await SpillPolicy(store).bound_text(call, value)
    for text in (result, parse(result).preview):
        with pytest.raises(json.JSONDecodeError):
            json.loads(text)


async def test_the_source_and_owner_are_recorded(store, call, parse):
    info = await store.describe(parse(await SpillPolicy(store).bound_text(call, BIG)).locator)
    assert (info.owner.session_id, info.source.tool_name, info.source.call_id) == ("s", "bash", "c")


async def test_the_hint_is_the_policys_then_the_default_then_the_stores(store, call, parse):
    async def hint(policy):
        return parse(await policy.bound_text(call, BIG)).hint

    plain, own = SpillPolicy(store), SpillPolicy(store, hint=lambda ref: f"own {ref.bytes}")
    assert await hint(plain.with_default_hint(lambda ref: "default")) == "default"
    assert await hint(own.with_default_hint(lambda ref: "default")) == f"own {len(BIG)}"
    assert await hint(plain) == await hint(SpillPolicy(store, hint=lambda ref: 1 / 0))
    assert "Grep this file" in await hint(plain)


async def test_a_context_is_asked_at_each_call(store, call, parse):
    context = SpillContext()
    policy = SpillPolicy(context)
    with context.provide(store):
        assert parse(await policy.bound_text(call, BIG)).size == len(BIG)
    assert await policy.bound_text(call, BIG) is BIG


async def test_a_function_can_be_the_preview_and_is_clipped(store, call, parse):
    policy = SpillPolicy(store, max_inline_bytes=1024, preview=lambda text, budget: text.upper())
    result = await policy.bound_text(call, BIG)
    assert result.startswith("LINE 1\n")
    assert len(result.encode()) <= 1024
    assert parse(result).omitted is None


@pytest.mark.parametrize("preview", [lambda text, budget: 1 / 0, lambda text, budget: None])
async def test_a_preview_that_fails_gives_head_tail(store, call, parse, caplog, preview):
    seen = parse(await SpillPolicy(store, preview=preview).bound_text(call, BIG))
    assert seen.preview.startswith("line 1\n")
    assert seen.preview.endswith("line 20000")
    assert "head-tail is used" in caplog.text


@pytest.mark.parametrize("preview", ["auto", "head-tail"])
@pytest.mark.parametrize("text", [BIG, "日本語のログ\n" * 60_000], ids=["ascii", "cjk"])
async def test_a_file_gets_the_same_preview_as_a_string(store, call, parse, preview, text):
    policy = SpillPolicy(store, preview=preview)
    from_text = parse(await policy.bound_text(call, text))
    from_file = parse(await policy.bound_file(call, io.BytesIO(text.encode())))
    assert vars(from_file) == vars(from_text) | {"locator": from_file.locator}


async def test_a_file_is_measured_and_saved_as_bytes(store, call, parse):
    policy = SpillPolicy(store, max_inline_bytes=1024)
    assert await policy.bound_file(call, io.BytesIO(b"\xff" * 1024)) is None
    result = await policy.bound_file(call, io.BytesIO(b"\xff" * 1025))
    assert len(result.encode()) <= 1024
    assert parse(result).stored == b"\xff" * 1025


async def test_a_files_start_that_the_caller_has_shown_is_saved_but_not_repeated(store, call, parse):
    policy, shown = SpillPolicy(store, preview="head-tail"), BIG.index("line 101\n")
    seen = parse(await policy.bound_file(call, io.BytesIO(BIG.encode()), already_shown=shown))
    assert seen.preview.startswith("line 101\n")
    assert seen.stored.decode() == BIG
    with pytest.raises(ValueError, match="already_shown"):
        await policy.bound_file(call, io.BytesIO(BIG.encode()), already_shown=-1)


def test_the_sync_twin_works_with_and_without_a_running_loop(store, call, parse):
    def bound():
        return parse(SpillPolicy(store).bound_text_sync(call, BIG)).stored.decode()

    async def inside_a_loop():
        return bound()

    assert bound() == asyncio.run(inside_a_loop()) == BIG


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"max_inline_bytes": 1023}, "at least 1024"),
        ({"max_inline_bytes": "16k"}, "whole number"),
        ({"max_turn_bytes": 10}, "max_turn_bytes"),
        ({"preview": "middle"}, "head-tail"),
        ({"preview_bytes": 20_000}, "must not exceed"),
        ({"preview_bytes": 0}, "preview_bytes"),
        ({"max_inline_tokens": 1000}, "needs count_tokens"),
        ({"max_inline_tokens": 250, "count_tokens": len}, "room for the notice"),
        ({"max_inline_tokens": 1000, "count_tokens": str.split}, "not a list"),
        ({"per_tool": {"bash": {"max_inline_bytes": 5}}}, r"per_tool\['bash'\]: max_inline_bytes"),
        ({"per_tool": {"bash": {"cap": 5}}}, "cannot override cap"),
        ({"per_tool": {"bash": 4096}}, "mapping"),
        ({"skip_tools": "read"}, "collection of names"),
        ({"hint": "read it"}, "function"),
        ({"save_timeout": 0}, "positive"),
        ({"on_failure": "raise"}, "inline"),
        ({"on_spill": asyncio.sleep}, "not an async one"),
        ({"kinds": ["log"]}, "a name and a read method"),
        ({"max_history_bytes": 10}, "max_history_bytes must be at least"),
        ({"keep_tools": "plan"}, "keep_tools takes a collection"),
        ({"store": "/srv/spill"}, "SpillStore"),
    ],
)
def test_a_bad_setting_is_refused_at_construction(store, settings, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        SpillPolicy(**{"store": store} | settings)


def test_a_bare_string_is_not_a_block():
    with pytest.raises(TypeError, match="TextBlock"):
        ToolResult(content=["text"])


def test_a_subclass_can_choose_the_store(store, call, parse):
    class Routed(SpillPolicy):
        @property
        def store(self):
            return store

    policy, text = Routed(None, max_history_bytes=1024), "x" * 20_000
    assert parse(policy.bound_text_sync(call, text)).stored.decode() == text
    assert str(store.root.name) in policy.bound_history_sync([(call, text), (call, "ok")])[0]


def test_a_subclass_may_override_bound_text_and_keep_attributes_of_its_own(store, call):
    class Shouting(SpillPolicy):
        def __init__(self, store):
            super().__init__(store)
            self.skip_tools, self.max_turn_bytes = None, None

        async def bound_text(self, call, text):
            return (await super().bound_text(call, text)).upper()

    assert "[DSH-SPILL: PREVIEW" in Shouting(store).bound_text_sync(call, "line\n" * 9000)
