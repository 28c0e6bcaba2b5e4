import asyncio
import dataclasses
import json
import os
import random

import pytest
from tokenizers import Tokenizer

from dsh.spill_policy import SpillPolicy, TextBlock, ToolResult

BIG = "".join(f"line {number}\n" for number in range(1, 20_001))


@pytest.fixture(scope="module")
def count_tokens():
    try:
        tokenizer = Tokenizer.from_pretrained("openai-community/gpt2").compile()
    except Exception as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"cannot download GPT-2's tokenizer: {error}")
    return lambda text: len(tokenizer.encode(text).ids)


async def test_preview_bytes_shrinks_the_replacement_but_not_the_threshold(store, call):
    policy = SpillPolicy(store, preview_bytes=2000, preview="head-tail")
    assert await policy.bound_text(call, BIG[:16_384]) == BIG[:16_384]
    assert 1800 < len(await policy.bound_text(call, BIG[:16_385])) <= 2000


async def test_a_budget_too_small_for_a_preview_gives_the_notice_alone(store, call, parse):
    seen = parse(await SpillPolicy(store, preview_bytes=50).bound_text(call, BIG))
    assert (seen.preview, seen.omitted) == ("", len(BIG))


@pytest.mark.parametrize("preview", ["auto", "head-tail"])
@pytest.mark.parametrize("cap", [200, 500, 2000])
async def test_the_token_cap_is_hard_with_a_real_tokenizer(store, call, parse, count_tokens, cap, preview):
    rng = random.Random(cap)
    policy = SpillPolicy(store, max_inline_tokens=cap, count_tokens=count_tokens, preview=preview)
    for text in (
        BIG,
        "the cat sat on the mat. " * 3000,
        "鬱🙂" * 1500,  # Within the byte cap, and over the token cap.
        "caf\udce9 " * 1000,
        rng.randbytes(6000).hex(),
        json.dumps([{"id": rng.getrandbits(64), "名": "値"} for _ in range(2000)], ensure_ascii=False),
        BIG + "Traceback (most recent call last):\nValueError: 鬱\n" * 50 + BIG,
    ):
        result = await policy.bound_text(call, text)
        assert count_tokens(result) <= cap
        assert parse(result).stored == text.encode(errors="backslashreplace")
        if preview == "head-tail":
            assert count_tokens(result) > 0.75 * cap


async def test_text_within_both_caps_is_untouched(store, call, count_tokens):
    text = "the cat sat on the mat. " * 100
    policy = SpillPolicy(store, max_inline_tokens=count_tokens(text), count_tokens=count_tokens)
    assert await policy.bound_text(call, text) is text
    assert "[dsh-spill:" in await policy.bound_text(call, text + "more words")


async def test_labels_share_the_token_cap(store, call, count_tokens):
    result = ToolResult(content=[TextBlock("鬱" * 1000), TextBlock(BIG, label="other")])
    policy = SpillPolicy(store, max_inline_tokens=600, count_tokens=count_tokens)
    blocks = (await policy.post_execute(call, result)).content
    assert count_tokens("\n".join(block.text for block in blocks)) <= 600


async def test_a_tokenizer_that_raises_still_gives_a_hard_cap(store, call):
    def refuses_special_tokens(text):
        if "<|endoftext|>" in text:
            raise ValueError("special token")
        return len(text) // 4

    policy = SpillPolicy(store, max_inline_tokens=1000, count_tokens=refuses_special_tokens)
    assert len((await policy.bound_text(call, "<|endoftext|>" * 200)).encode()) <= 1000


async def test_parallel_calls_just_under_the_cap_share_the_turns_budget(store, call, parse):
    policy = SpillPolicy(store, max_turn_bytes=32_768)
    text, batched = BIG[:16_000], dataclasses.replace(call, batch_size=20)
    assert await policy.bound_text(call, text) is text
    results = await asyncio.gather(*(policy.bound_text(batched, text) for _ in range(20)))
    assert sum(len(result.encode()) for result in results) <= 32_768
    assert {parse(result).stored for result in results} == {text.encode()}


async def test_a_result_shorter_than_its_notice_is_not_replaced(store, call, parse):
    policy = SpillPolicy(store, max_turn_bytes=1024)
    crowded = dataclasses.replace(call, batch_size=100)
    assert await policy.bound_text(crowded, "x" * 50) == "x" * 50
    assert parse(await policy.bound_text(crowded, BIG)).preview == ""


async def test_per_tool_overrides_apply_to_that_tool_alone(store, call):
    policy = SpillPolicy(
        store,
        preview_bytes=8000,
        preview="head-tail",
        per_tool={"bash": {"max_inline_bytes": 2000}, "fetch": {"max_inline_bytes": 1_000_000}},
    )
    sizes = [
        len(await policy.bound_text(dataclasses.replace(call, tool_name=name), BIG))
        for name in ("bash", "fetch", "other")
    ]
    assert 1800 < sizes[0] <= 2000
    assert sizes[1] == len(BIG)
    assert 7800 < sizes[2] <= 8000


@pytest.mark.parametrize(
    "text", ['"\n' * 800, "\x00" * 100_000, BIG], ids=["fits-unquoted", "controls", "lines"]
)
async def test_the_cap_holds_for_what_a_quoting_host_sends(store, call, parse, text):
    def as_sent(result):
        return [json.dumps({"error": block.text}) for block in result.content]

    policy = SpillPolicy(store, max_inline_bytes=2048, preview="head-tail")
    result = await policy.post_execute(call, ToolResult(content=[TextBlock(text)]), as_sent=as_sent)
    assert 1700 < len(as_sent(result)[0]) <= 2048
    assert parse(result.content[0].text).stored == text.encode()


@pytest.mark.parametrize("labels", [3, 12, 40])
async def test_many_labels_in_each_call_keep_to_the_turns_budget(store, call, parse, labels):
    policy, batched = SpillPolicy(store, max_turn_bytes=16_384), dataclasses.replace(call, batch_size=8)
    result = ToolResult(content=[TextBlock(BIG[:5000], label=str(number)) for number in range(labels)])
    results = await asyncio.gather(*(policy.post_execute(batched, result) for _ in range(8)))
    assert sum(len(block.text.encode()) for each in results for block in each.content) <= 16_384
    assert b"\n".join(parse(block.text).stored for block in results[0].content).decode() == "\n".join(
        [BIG[:5000]] * labels
    )
