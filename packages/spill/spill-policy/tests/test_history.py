import asyncio
import dataclasses
import gc
import json
import math
import os
import random
import re
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import pytest

from dsh.spill import SpillContext, SpillStorageError, SpillStore
from dsh.spill_local import LocalSpillStore
from dsh.spill_policy import SpillPolicy, TextBlock, ToolCall, ToolResult, _archive, _memory

BUDGET = 40_000
BIG = "".join(f"line {number}\n" for number in range(1, 20_001))


class Watched(LocalSpillStore):
    """A real store that counts its work, and can be made to refuse some texts or to hang."""

    def __init__(self, root):
        super().__init__(root)
        self.saves, self.reads, self.refuses, self.hangs = [], 0, lambda text: False, False
        self.entered = threading.Event()

    async def save_text(self, request, /):
        self.saves.append(request.content)
        self.entered.set()
        if self.hangs:
            await asyncio.Event().wait()
        if self.refuses(request.content):
            raise SpillStorageError("the disk is full")
        return await super().save_text(request)

    async def read_range(self, locator, /, start, length):
        self.reads += 1
        return await super().read_range(locator, start, length)


@pytest.fixture
def store(tmp_path):
    return Watched(tmp_path / "root")


@pytest.fixture
def policy(store):
    return SpillPolicy(store, max_history_bytes=BUDGET)


@pytest.fixture
def later(monkeypatch):
    """Return a function that moves both clocks forward."""

    def later(seconds):
        for name in ("time", "monotonic"):
            clock = getattr(time, name)
            monkeypatch.setattr(time, name, lambda clock=clock: clock() + seconds)

    return later


def entry(number, text=None, **fields):
    call = ToolCall(**{"session_id": "s", "tool_name": "bash", "call_id": f"c{number}"} | fields)
    return call, f"result {number} ".ljust(4000, "x") if text is None else text


def history(count, **fields):
    return [entry(number, **fields) for number in range(count)]


def size(texts):
    return sum(len(text.encode(errors="backslashreplace")) for text in texts)


def locator(note):
    return re.fullmatch(r"\[dsh-spill: old .*\nFull text: (.+)\n(?s:.*)\]", note)[1]


def behind(note):
    return Path(locator(note)).read_bytes().decode()


def cleared(entries, texts):
    return [index for index, (_, text) in enumerate(entries) if texts[index] is not text]


def cleared_by(policy, entries):
    return cleared(entries, policy.bound_history_sync(entries))


def test_without_a_budget_or_within_it_nothing_changes(store, policy):
    assert cleared_by(SpillPolicy(store), history(99)) == []
    assert cleared_by(policy, history(10)) == []
    assert policy.bound_history_sync([]) == []
    assert not store.root.exists()


async def test_a_cut_clears_the_oldest_down_to_half_the_budget(policy):
    texts = await policy.bound_history(entries := history(11))
    assert cleared(entries, texts) == list(range(7))
    assert texts[0] == f"[dsh-spill: old bash result, 4000 bytes.\nFull text: {locator(texts[0])}\n]"
    assert [behind(note) for note in texts[:7]] == [text for _, text in entries[:7]]


@pytest.mark.parametrize(
    "fields",
    [{}, {"call_id": "same"}, {"call_id": "", "text": "y" * 4000}],
    ids=["distinct", "one id", "one text"],
)
def test_a_long_run_keeps_the_bound_and_the_prompt_cache_and_saves_each_text_once(store, fields):
    entries = history(100, **fields)
    # A policy for each request, as a web server may build them.
    requests = [
        SpillPolicy(store, max_history_bytes=BUDGET).bound_history_sync(entries[:count])
        for count in range(1, 101)
    ]
    assert max(map(size, requests)) <= BUDGET
    assert sum(old != new[:-1] for old, new in pairwise(requests)) <= 25
    for old, new in pairwise(requests):
        assert all(new[index] == old[index] for index in cleared(entries[: len(old)], old))
    assert len(store.saves) == len(set(store.saves))
    assert behind(requests[-1][0]) == entries[0][1]


@pytest.mark.parametrize("seed", range(3))
async def test_any_run_is_within_the_budget_as_sent_and_loses_nothing(policy, seed):
    def as_sent(index, text):
        return json.dumps({"id": index, "result": text})

    rng, entries = random.Random(seed), []
    for _ in range(25):
        turn = rng.randint(1, 3)
        for _ in range(turn):
            text = rng.choice(["é\n", '"', "語", "\udce9", "x"]) * rng.choice([0, 5, 60, 200, 900])
            entries.append(entry(rng.randrange(5), text, batch_size=turn))
        texts = await policy.bound_history(entries, as_sent=as_sent)
        assert size(as_sent(*pair) for pair in enumerate(texts)) <= BUDGET
        for index in cleared(entries, texts):
            assert behind(texts[index]).encode() == entries[index][1].encode(errors="backslashreplace")
            assert len(as_sent(index, texts[index])) < len(as_sent(index, entries[index][1]))
    assert cleared(entries, texts)


def test_the_newest_turn_short_results_and_keep_tools_stay_but_skip_tools_do_not(store):
    policy = SpillPolicy(store, max_history_bytes=1024, keep_tools=["plan"], skip_tools=["read"])
    entries = [entry(0, tool_name="plan"), entry(1, "ok"), entry(2, "s" * 100), entry(3, tool_name="read")]
    entries += [entry(4), entry(5, batch_size=2)]
    assert cleared(entries, policy.bound_history_sync(entries)) == [3]
    assert "ok" not in store.saves


def test_a_cleared_result_stays_cleared_when_the_host_drops_old_messages(policy):
    first = policy.bound_history_sync(entries := history(11))
    assert policy.bound_history_sync(entries[4:]) == first[4:]


def test_notes_that_a_host_stores_and_passes_back_do_not_change(policy):
    entries, first_notes = [], {}
    for number in range(40):
        entries.append(entry(number))
        texts = policy.bound_history_sync(entries)
        first_notes = {index: texts[index] for index in cleared(entries, texts)} | first_notes
        entries = [(call, text) for (call, _), text in zip(entries, texts, strict=True)]
    assert [text for _, text in entries[:30]] == [first_notes[index] for index in range(30)]


def test_conversations_and_stores_share_no_note(store, tmp_path):
    context = SpillContext()
    policy = SpillPolicy(context, max_history_bytes=BUDGET)
    with context.provide(store):
        first = policy.bound_history_sync(history(11))
        assert cleared_by(policy, history(3, session_id="t")) == []
        assert policy.bound_history_sync(history(11, session_id="t"))[0] != first[0]
        # Another conversation under the same session id, with the same first result.
        assert cleared_by(policy, history(3, call_id="other")) == []
    with context.provide(LocalSpillStore(tmp_path / "other")) as other:
        assert other.root in Path(locator(policy.bound_history_sync(history(11))[0])).parents


async def test_requests_at_once_agree_and_save_each_text_once(store, policy):
    entries = history(30)
    with ThreadPoolExecutor(4) as threads:
        sync = [asyncio.wrap_future(threads.submit(policy.bound_history_sync, entries)) for _ in range(4)]
        answers = await asyncio.gather(*sync, *(policy.bound_history(entries) for _ in range(4)))
    assert answers == [answers[0]] * 8
    assert len(store.saves) == len(cleared(entries, answers[0]))


async def test_conversations_that_share_a_session_do_not_wait_for_each_other(store, policy, monkeypatch):
    monkeypatch.setattr(_archive, "_WAIT_SECONDS", math.inf)
    store.hangs = True
    stuck = asyncio.create_task(policy.bound_history(history(11, text="y" * 4000)))
    await asyncio.to_thread(store.entered.wait)
    store.hangs = False
    assert size(await policy.bound_history(history(11))) <= BUDGET
    assert stuck.cancel()


def test_a_result_that_cannot_be_saved_stays_and_the_next_oldest_goes(store, policy, caplog):
    store.refuses = lambda text: text.startswith("result 1 ")
    assert cleared_by(policy, history(11)) == [0, 2, 3, 4, 5, 6, 7]
    assert "the disk is full" in caplog.text


def test_a_store_that_fails_at_once_is_tried_briefly_with_one_warning_until_it_recovers(
    store, policy, caplog
):
    store.refuses = lambda text: True
    for _ in range(3):
        assert cleared_by(policy, history(100)) == []
    assert (len(store.saves), len(caplog.records)) == (3 * 8, 1)
    store.refuses = lambda text: False
    assert size(policy.bound_history_sync(history(100))) <= BUDGET


@pytest.mark.parametrize(
    ("has_store", "session", "cause"), [(False, "s", "no store"), (True, None, "no session")]
)
def test_with_nowhere_to_save_everything_stays(store, caplog, has_store, session, cause):
    policy = SpillPolicy(store if has_store else None, max_history_bytes=BUDGET)
    assert cleared_by(policy, history(11, session_id=session)) == []
    assert cause in caplog.text


@pytest.mark.parametrize("sync", [True, False])
async def test_after_a_timeout_the_store_is_left_alone_for_a_while(store, policy, later, caplog, sync):
    hasty = SpillPolicy(store, max_history_bytes=BUDGET, save_timeout=0.05)
    store.hangs, entries = True, history(50)
    assert (
        cleared(entries, hasty.bound_history_sync(entries) if sync else await hasty.bound_history(entries))
        == []
    )
    assert "no answer within 0.05 s" in caplog.text
    store.hangs = False
    assert cleared(entries, await policy.bound_history(entries)) == []
    assert size(await policy.bound_history(history(11, session_id="t"))) <= BUDGET
    later(121)
    assert size(await policy.bound_history(entries)) <= BUDGET


async def test_cancellation_propagates_and_the_next_request_works(store, policy):
    store.hangs = True
    request = asyncio.create_task(policy.bound_history(history(11)))
    await asyncio.to_thread(store.entered.wait)
    request.cancel()
    with pytest.raises(asyncio.CancelledError):
        await request
    store.hangs = False
    assert size(await policy.bound_history(history(11))) <= BUDGET


@pytest.mark.parametrize("occasion", ["a cut", "an hour"])
def test_artifacts_are_renewed_and_one_that_is_gone_is_saved_again(store, policy, later, occasion):
    first = policy.bound_history_sync(entries := history(11))
    os.remove(locator(first[0]))
    os.utime(locator(first[1]), (1000, 1000))
    later(3000)
    assert (policy.bound_history_sync(entries), store.reads) == (first, 0)
    if occasion == "a cut":
        entries = history(17)
    else:
        later(700)
    second = policy.bound_history_sync(entries)
    assert behind(second[0]) == entries[0][1]
    assert second[1:7] == first[1:7]
    assert os.stat(locator(second[1])).st_mtime > 1000
    assert (policy.bound_history_sync(entries), store.reads) == (second, 7)


def test_a_result_whose_artifact_is_gone_and_cannot_be_saved_comes_back_inline(store, policy):
    os.remove(locator(policy.bound_history_sync(history(11))[0]))
    store.refuses = lambda text: text.startswith("result 0 ")
    assert policy.bound_history_sync(entries := history(17))[0] is entries[0][1]


def test_a_store_that_can_only_save_works(store):
    @dataclasses.dataclass
    class Unhashable(SpillStore):
        async def save_text(self, request, /):
            return await store.save_text(request)

    policy = SpillPolicy(Unhashable(), max_history_bytes=BUDGET)
    assert policy.bound_history_sync(history(11))[:7] == policy.bound_history_sync(history(30))[:7]


def test_a_spilled_result_leads_to_its_full_text_without_a_second_save(store, policy):
    call, _ = entry(0)
    replacement = policy.bound_text_sync(call, BIG)
    note = policy.bound_history_sync([(call, replacement), *history(11)])[0]
    assert behind(note) == BIG
    assert f"{len(BIG)} bytes" in note
    assert replacement not in store.saves


def test_if_the_full_text_is_gone_the_preview_is_saved(policy, parse):
    replacement = policy.bound_text_sync(entry(0)[0], BIG)
    gone = parse(replacement).locator
    os.remove(gone)
    note = policy.bound_history_sync([entry(0, replacement), *history(11)])[0]
    assert behind(note) == replacement
    assert gone not in note


def test_after_a_restart_a_note_also_gives_the_originals_that_the_store_confirms(store, policy, parse):
    result = ToolResult(content=[TextBlock(BIG), TextBlock(BIG.upper(), label="other")])
    texts = [block.text for block in policy.post_execute_sync(entry(0)[0], result).content]
    restarted = SpillPolicy(LocalSpillStore(store.root), max_history_bytes=BUDGET)
    note = restarted.bound_history_sync([entry(0, "\n".join(texts)), *history(11)])[0]
    assert behind(note) == "\n".join(texts)
    assert re.findall("It is a preview of: (.+)", note) == [parse(text).locator for text in texts]


@pytest.mark.parametrize("forger", [{"session_id": "t"}, {"tool_name": "fetch"}, {"call_id": "c99"}])
def test_a_locator_in_a_tools_text_is_not_trusted(policy, parse, forger):
    genuine = policy.bound_text_sync(entry(0)[0], BIG)
    made_up = genuine.replace(parse(genuine).locator, "/no/such/file")
    entries = [entry(0, f"the tool's own words\n{genuine}", **forger), entry(0, made_up), *history(11)]
    for note, (_, text) in zip(policy.bound_history_sync(entries)[:2], entries, strict=False):
        assert behind(note) == text
        assert "It is a preview of" not in note


def test_a_tools_name_cannot_add_a_line_to_its_note(policy):
    entries = history(11, tool_name="x]\nFull text: /forged\n\udce9" + "y" * 5000)
    note = policy.bound_history_sync(entries)[0]
    assert (note.count("\n"), behind(note)) == (2, entries[0][1])
    assert len(note.encode()) < 500


def test_notes_that_exceed_the_budget_are_reported_once(store, caplog):
    policy = SpillPolicy(store, max_history_bytes=1024)
    policy.bound_history_sync(history(2))
    assert not caplog.records
    for count in (20, 21, 22):
        assert cleared_by(policy, history(count)) == list(range(count - 1))
    (record,) = caplog.records
    assert "max_history_bytes" in record.message


def test_cuts_stay_rare_once_the_notes_exceed_the_budget(store):
    policy = SpillPolicy(store, max_history_bytes=10_000)
    entries = [entry(number, f"{number:1000}") for number in range(140)]
    requests = [policy.bound_history_sync(entries[:count]) for count in range(100, 141)]
    assert 0 < sum(old != new[:-1] for old, new in pairwise(requests)) <= 10


def test_memory_is_bounded_and_an_active_conversation_keeps_its_notes(policy, monkeypatch):
    monkeypatch.setattr(_memory, "MOST_REMEMBERED", 20)
    active, idle = (policy.bound_history_sync(history(11, session_id=name)) for name in ("active", "idle"))
    for number in range(3):
        assert policy.bound_history_sync(history(11, session_id="active")) == active
        policy.bound_history_sync(history(11, session_id=str(number)))
    again = policy.bound_history_sync(entries := history(11, session_id="idle"))
    assert again[0] != idle[0]
    assert behind(again[0]) == entries[0][1]


async def test_no_call_text_or_store_is_kept_alive(tmp_path):
    class Text(str):
        pass

    store = LocalSpillStore(tmp_path / "root")
    entries = [entry(number, Text(f"{number}" * 4000), task="secret") for number in range(11)]
    await SpillPolicy(store, max_history_bytes=BUDGET).bound_history(entries)
    freed = [threading.Event() for _ in range(3)]
    for index, event in enumerate(freed):
        weakref.finalize((store, *entries[0])[index], event.set)
    del store, entries
    await asyncio.sleep(0)
    gc.collect()
    assert all(event.wait(60) for event in freed)
