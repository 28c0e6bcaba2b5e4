"""A preview shows what the intent asks for, and is left alone by an intent that has nothing to do with it."""

import io
import json
import random
import re
import subprocess
import sys
import tracemalloc

import pytest

from dsh.spill_policy import SpillPolicy, ToolCall
from dsh.spill_policy.preview import Quote, Reading, find_passages, preview_text

WORDS = "river stone garden window market letter bridge winter candle harbour meadow engine basket"


def filler(sentences, seed=0, end="\n"):
    rng = random.Random(seed)
    return "".join(
        f"The {' and the '.join(rng.sample(WORDS.split(), 4))} are here.{end}" for _ in range(sentences)
    )


def hidden(needle, sentences=600, end="\n"):
    return filler(sentences, 1, end) + needle + end + filler(sentences, 2, end)


@pytest.mark.parametrize(
    ("intent", "needle"),
    [
        ("where is parse_header called?", "It calls parseHeader twice."),
        ("where is parseHeader called?", "It calls parse_header twice."),
        ("parse header", "Use HTTPParseHeader for that."),
        ("what is QuerySet?", "A queryset is lazy."),
        ("open shop.cart.totals", "See shop/cart/totals for it."),
        ("what became of order 48213?", "Number 48213 was sent back."),
        ("status of ak18247005", "So ak18247005 is done."),
        ("commit 9fceb02d0a", "It came with 9fceb02d0ae598e95dc970b74767f19372d61af8 in May."),
        ("who cancelled the subscriptions?", "Ida is cancelling her subscription."),
        ("retries", "We retry once."),
        ("how many headers?", "See _MAXHEADERS."),
        ("Wo liegt KÖLN?", "Die Stadt köln liegt am Rhein."),
        ("Köln", json.dumps("Es war\nKöln")),
        ("zebra", json.dumps("one\nzebra")),
        ("где доставка?", "Срок доставки: два дня."),
        ("返金の期限はいつですか", "返金は購入から三十日以内に限ります。期限を過ぎると無効です。"),
        ("退款政策是什么", "本店的退款政策为七天无理由。"),
        ("환불 규정은?", "환불은 칠일 이내에 가능합니다."),
    ],
)
@pytest.mark.parametrize("sentences", [600, 6000])
def test_the_intents_words_are_found_however_they_are_written(intent, needle, sentences):
    text = hidden(needle, sentences)
    assert needle not in preview_text(text, max_bytes=1500)
    assert needle in preview_text(text, max_bytes=1500, intent=intent)


@pytest.mark.parametrize(
    ("intent", "text"), [("the cat", "We concatenate a catalogue."), ("order 482", "Number 148213 is late.")]
)
def test_a_word_inside_another_is_no_match(intent, text):
    assert find_passages(hidden(text), intent).text == ""


def test_a_word_starts_after_a_colour_code():
    assert "One lamp is lit." in find_passages(hidden("One \x1b[01;34mlamp is lit."), "lamp").text


def test_a_match_is_found_inside_one_line_of_3_mb():
    text = hidden("The refund takes nine days.", 22_000, end=" ")
    shown = preview_text(text, max_bytes=1500, intent="how long does a refund take?")
    assert "The refund takes nine days." in shown
    end = int(re.search(r"\[\.\.\. bytes \d+-(\d+), in line 1", shown)[1]) + 1
    assert text[end : end + 50] in shown


@pytest.mark.parametrize("shift", range(-8, 2))
@pytest.mark.parametrize("edge", [3 * 128 * 1024 - 128, 3 * 128 * 1024])
def test_a_match_across_the_edge_of_a_block_is_found(edge, shift):
    text = filler(12_000)
    text = f"{text[: edge + shift]} zanzibar {text[edge + shift :]}"
    assert "zanzibar" in preview_text(text, max_bytes=1500, intent="zanzibar")


def test_two_words_side_by_side_beat_the_same_two_apart():
    apart, together = "A policy on dogs, and one refund.", "On dogs, and one refund policy too."
    text = hidden(apart) + hidden(together) + hidden(apart)
    assert together in find_passages(text, "refund policy", max_bytes=330).text


@pytest.mark.parametrize(
    "intent",
    [
        "Please book a table for dinner on Friday with my sister.",
        "Please book a table for dinner on Friday, by the lake, with my sister.",
        "the river and the garden",
        "",
        "(?P<x>a+)+$ [z-a] \\",
    ],
)
def test_a_weak_match_leaves_the_preview_as_it_was(intent):
    text = hidden("A lake lies beyond.")
    assert preview_text(text, max_bytes=1500, intent=intent) == preview_text(text, max_bytes=1500)


def test_matches_that_are_left_out_are_counted():
    text = "".join(filler(40, n) + f"Parcel {n} was refunded.\n" for n in range(50))
    shown = preview_text(text, max_bytes=1500, intent="which were refunded?")
    count = len(re.findall(r"was refunded", shown))
    assert 1 < count < 50
    assert re.search(r"^\[(\d+) of at least 50 matching passages shown\]$", shown, re.M)[1] == str(count)


def test_a_selection_that_is_complete_says_nothing_of_more():
    assert "matching" not in preview_text(hidden("Zebras doze."), max_bytes=1500, intent="zebras")


def test_a_failure_comes_before_the_matches():
    steps = "".join(f"INFO uploading invoice batch {n}\n" + "INFO idle\n" * 30 for n in range(200))
    shown = preview_text(steps + "error: disk is full\n" + steps, max_bytes=900, intent="invoice batch 77")
    assert "error: disk is full" in shown
    assert "invoice batch 77" in shown


def test_a_kind_of_the_users_own_gets_the_intent_for_nothing():
    class Plain:
        name = "plain"

        def read(self, content, max_bytes):
            return Reading(content, [Quote(0, 500)])

    assert "Zebras doze." in preview_text(hidden("Zebras doze."), intent="zebras", kinds=[Plain()])


@pytest.mark.parametrize(
    "intent",
    [
        {"task": "do zebras doze?"},
        {"reason": "I want the zebras."},
        {"arguments": {"options": {"words": ["zebras", "doze"]}}},
        {"task": "zebras doze " + "so " * 500_000},
        {"task": "so " * 500_000 + "zebras doze"},
    ],
    ids=["task", "reason", "arguments", "start", "end"],
)
def test_each_part_of_a_call_steers_the_policy(intent, store):
    call, text = ToolCall(session_id="s", tool_name="t", call_id="c", **intent), hidden("Zebras doze.")
    assert "Zebras doze." in SpillPolicy(store, max_inline_bytes=2048).bound_text_sync(call, text)
    assert "Zebras" not in SpillPolicy(store, max_inline_bytes=2048, use_intent=False).bound_text_sync(
        call, text
    )


def test_a_path_among_the_arguments_is_not_searched_for(store):
    arguments = {"path": "zoo/zebras/doze.txt", "loop": []}
    arguments["loop"].append(arguments)
    call = ToolCall(session_id="s", tool_name="t", call_id="c", arguments=arguments)
    assert "Zebras" not in SpillPolicy(store, max_inline_bytes=2048).bound_text_sync(
        call, hidden("Zebras doze.")
    )


def test_the_ranking_does_not_depend_on_the_hash_seed(tmp_path, monkeypatch):
    (tmp_path / "text").write_text("".join(filler(99, n) + f"Parcel {n} is late.\n" for n in range(99)))
    call = "preview_text(open('text').read(), intent='late parcel 7')"
    program = f"from dsh.spill_policy.preview import preview_text; print({call})"
    outputs = set()
    for seed in "123":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        outputs.add(subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path))
    assert len(outputs) == 1


def test_find_numbers_each_line_and_pages_through_every_match_once():
    text = "".join(filler(40, n) + f"Parcel {n} was refunded.\n" for n in range(50))
    lines, seen, skip, more = text.split("\n"), [], 0, True
    while more:
        page, shown, more = find_passages(io.BytesIO(text.encode()), "refunded", max_bytes=1500, skip=skip)
        assert len(page.encode()) <= 1500
        for number, line in re.findall(r"^(\d+):(.*)$", page, re.M):
            assert lines[int(number) - 1] == line
        seen += re.findall(r"Parcel (\d+)", page)
        skip += shown
    assert sorted(map(int, seen)) == list(range(50))


def test_find_gives_the_offset_of_a_part_of_a_line():
    text = hidden("The refund takes nine days.", end=" ")
    offset, part = re.search(
        r"^1 \[from byte (\d+)\]:(.*)…$", find_passages(text, "refund").text, re.M
    ).groups()
    assert "nine days" in part
    assert text.startswith(part, int(offset))


def test_a_large_file_is_ranked_in_little_memory():
    file = io.BytesIO(filler(2000).encode() * 150)
    tracemalloc.start()
    try:
        assert find_passages(file, "river stone garden window").text
        assert tracemalloc.get_traced_memory()[1] < len(file.getvalue()) / 2
    finally:
        tracemalloc.stop()


def test_find_labels_each_passage_once_if_the_lines_have_numbers_of_their_own():
    lines = ["A file:", *(f"{n:6}\t{line}" for n, line in enumerate(hidden("Zebras doze.").splitlines(), 1))]
    label, *quoted = find_passages("\n".join(lines), "zebras").text.splitlines()
    first = int(re.fullmatch(r"\[from line (\d+)\]", label)[1])
    assert quoted == lines[first - 1 :][: len(quoted)]
    assert "   601\tZebras doze." in quoted
