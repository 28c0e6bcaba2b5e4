import dataclasses
import io
import logging
import pickle

import pytest

from dsh.spill_policy import SpillPolicy, ToolCall

WANTED = "line 9000 recalibrates the flux capacitor"
# This is prose. In a log, a line that is unlike the others would be shown with no intent.
FILLER = "This is line {} of the story, and it is much like the one before it."
BIG = "".join(f"{WANTED if number == 9000 else FILLER.format(number)}\n" for number in range(1, 20_001))
WORDS = "hunter2secret: where is the flux capacitor recalibrated?"
INTENTS = [{"task": WORDS}, {"reason": WORDS}, {"arguments": {"query": {"text": [WORDS]}}}]


@pytest.mark.parametrize("intent", INTENTS, ids=lambda intent: next(iter(intent)))
async def test_each_field_steers_the_preview_unless_the_policy_ignores_them(store, call, parse, intent):
    asked, policy = dataclasses.replace(call, **intent), SpillPolicy(store, preview_bytes=2048)
    assert WANTED in await policy.bound_text(asked, BIG)
    assert WANTED in policy.bound_text_sync(asked, BIG)
    assert WANTED in await policy.bound_file(asked, io.BytesIO(BIG.encode()))
    blind = parse(await policy.bound_text(call, BIG)).preview
    assert WANTED not in blind
    ignoring = SpillPolicy(store, preview_bytes=2048, use_intent=False)
    assert parse(await ignoring.bound_text(asked, BIG)).preview == blind


@pytest.mark.parametrize("intent", INTENTS, ids=lambda intent: next(iter(intent)))
async def test_the_intent_is_not_shown_stored_logged_or_reported(store, call, caplog, intent):
    caplog.set_level(logging.DEBUG)
    asked, events, sent = dataclasses.replace(call, **intent), [], []
    assert (asked, hash(asked), repr(asked)) == (call, hash(call), repr(call))
    for settings in ({"store": store}, {"store": None}, {"store": store, "preview": lambda *_: 1 / 0}):
        policy = SpillPolicy(**settings, on_failure="preview", max_history_bytes=1024, on_spill=events.append)
        sent += [await policy.bound_text(asked, BIG), *await policy.bound_history([(asked, BIG)] * 2)]
    stored = [f"{path}".encode() + path.read_bytes() for path in store.root.rglob("*") if path.is_file()]
    assert len(events) == 3
    assert stored
    assert caplog.text
    assert b"hunter2" not in pickle.dumps([sent, stored, events, caplog.text])


async def test_no_arguments_can_spoil_a_spill(store, call, parse, caplog):
    loop = {}
    loop["again"] = [loop, loop]
    for arguments in (
        loop,
        {"pattern": "(a+)+$[", 3: object(), "text": "\udce9 " * 500_000},
        "not a mapping",
    ):
        seen = parse(await SpillPolicy(store).bound_text(dataclasses.replace(call, arguments=arguments), BIG))
        assert seen.stored.decode() == BIG
    assert not caplog.records


def test_a_task_that_is_not_text_is_refused_without_quoting_it():
    with pytest.raises(TypeError, match=r"^task must be a str or None, not list$"):
        ToolCall(session_id="s", tool_name="bash", call_id="c", task=[WORDS])
